"""Facts about a document as 64-bit terms, and a search's conditions as sets of them.

Both indexes filter by terms. Each hit is then checked against the document itself, so a collision shows nothing.
"""

from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b

from trishield.domain.ids import Tenant
from trishield.domain.ledger import DocumentRecord, State, Subject, SubjectKind
from trishield.domain.search import Search
from trishield.domain.trust import author_name
from trishield.store.columns import microseconds

Terms = tuple[int, ...]

_EARLIEST, _LATEST = -(2**63), 2**63 - 1
_SERVED, _IN_SHADOW = frozenset({State.ACTIVE}), frozenset({State.ACTIVE, State.QUARANTINED})


def term(tenant: Tenant, *fact: str) -> int:
    return int.from_bytes(blake2b("\0".join((tenant, *fact)).encode(), digest_size=8).digest(), signed=True)


_common_term = lru_cache(maxsize=4096)(term)
"""For the facts that many documents share."""


def subject_term(tenant: Tenant, subject: Subject) -> int:
    return term(tenant, subject.kind, subject.name)


def source_term(tenant: Tenant, source: str) -> int:
    return _common_term(tenant, SubjectKind.SOURCE, source)


def voice_term(tenant: Tenant, source: str, author: str) -> int:
    return _common_term(tenant, "voice", source, author_name(author))


def document_terms(tenant: Tenant, head: DocumentRecord) -> list[int]:
    return [
        _common_term(tenant, "state", head.state),
        term(tenant, SubjectKind.DOCUMENT, head.id),
        _common_term(tenant, SubjectKind.AUTHOR, author_name(head.author)),
        source_term(tenant, head.source),
        voice_term(tenant, head.source, head.author),
        *(_common_term(tenant, "reader", reader) for reader in head.readers),
        *(term(tenant, "metadata", key, value) for key, value in head.metadata.items()),
    ]


@dataclass(frozen=True, slots=True)
class Conditions:
    """A search's conditions, apart from its sources and the revocations."""

    required: tuple[Terms, ...]
    """A document must have at least one term of each."""
    excluded: Terms
    period: tuple[int, int] | None
    """The half-open range of its time of ingest."""


@lru_cache(maxsize=256)
def terms_of(tenant: Tenant, kind: str, names: frozenset[str]) -> Terms:
    return tuple(sorted(term(tenant, kind, name) for name in names))


def served_states(search: Search) -> frozenset[State]:
    return _IN_SHADOW if search.include_quarantined else _SERVED


def conditions(search: Search) -> Conditions:
    tenant, search_filter = search.tenant, search.search_filter
    required = [terms_of(tenant, "reader", search.readers), terms_of(tenant, "state", served_states(search))]
    if search_filter.authors:
        required.append(terms_of(tenant, SubjectKind.AUTHOR, search_filter.authors))
    if search_filter.document_ids:
        required.append(terms_of(tenant, SubjectKind.DOCUMENT, search_filter.document_ids))
    required += [(term(tenant, "metadata", key, value),) for key, value in search_filter.metadata.items()]
    start, end = search_filter.ingested_from, search_filter.ingested_before
    period = (microseconds(start) if start else _EARLIEST, microseconds(end) if end else _LATEST)
    excluded = tuple(sorted(voice_term(tenant, *voice) for voice in search.without_voices))
    return Conditions(tuple(required), excluded, period if start or end else None)
