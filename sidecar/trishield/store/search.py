"""Asks the index by meaning and by words, and then checks each hit against the ledger."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from sqlalchemy import bindparam, select

from trishield.domain.documents import Withheld
from trishield.domain.ids import PassageId, Tenant, Vectors
from trishield.domain.ledger import AccessSnapshot, DocumentRecord
from trishield.domain.passages import Passage
from trishield.domain.records import replace
from trishield.domain.search import Search
from trishield.domain.trust import Tier, author_name
from trishield.store.codec import decode_head, decode_place
from trishield.store.columns import Among
from trishield.store.database import Database
from trishield.store.filter_keys import served_states
from trishield.store.schema import KEY_BITS, documents, passages, tenants
from trishield.store.tenants import Revoked, TenantRow, Tenants
from trishield.store.words import Postings, WordScorer, word_query

Hits = list[tuple[int, float]]
"""Passage keys and cosines, best first, ties by key."""
Candidates = list[tuple[int, str, float]]
"""Passage keys, indexed words and cosines."""

_ATTEMPTS = 4
_SHORTLIST = 3
"""Times the limit: how many passages that hold the query's words are scored in full."""

_HEAD = select(documents.c.head).where(documents.c.key == passages.c.document).scalar_subquery()
_REVOCATIONS = select(tenants.c.revocations).where(tenants.c.key == bindparam("tenant")).scalar_subquery()
_FOUND = select(*passages.c["key", "id", "text", "place"], _HEAD, _REVOCATIONS).where(Among(passages.c.key, "keys"))
_TEXTS = select(passages.c.key, passages.c.text).where(Among(passages.c.key, "keys"))


class PassageIndex(Protocol):
    def search(self, tenant: TenantRow, revoked: Revoked, search: Search) -> Hits:
        """The nearest by their vectors."""

    def postings(
        self, tenant: TenantRow, revoked: Revoked, search: Search, groups: Sequence[tuple[str, ...]]
    ) -> Postings: ...

    def candidates(self, tenant: TenantRow, keys: Sequence[int], vector: Vectors) -> Candidates:
        """One that has been deleted may be left out."""

    def catch_up(self, tenant: Tenant) -> None:
        """When it returns, searches reflect every write that was committed before it was called."""

    def after_write(self, tenant: Tenant) -> None:
        """Catches up, and does whatever upkeep is due."""

    def scrub_deleted(self, tenant: Tenant) -> None:
        """Removes what deleted passages left in the index's files."""

    def build(self) -> None:
        """Builds and stores whatever is missing, for every tenant."""

    def close(self) -> None: ...


def to_passage(
    passage_id: PassageId,
    text: bytes,
    encoded_place: bytes | None,
    head: DocumentRecord,
    score: float | None = None,
    tier: Tier = Tier.UNTRUSTED,
) -> Passage:
    """One that is withheld is marked so, for `Ledger` to drop."""
    place = decode_place(encoded_place)
    return Passage(
        passage_id,
        head.id,
        text.decode(),
        head.title,
        head.source,
        head.author,
        head.version,
        head.date,
        head.readers,
        head.metadata,
        score,
        head.edition,
        head.suspicion,
        tier,
        location=place.location,
        links=place.links,
        withheld=(Withheld(""),) if place.withheld and head.withheld else (),
    )


def _admits(search: Search, head: DocumentRecord, snapshot: AccessSnapshot) -> bool:
    return (
        head.state in served_states(search)
        and not search.readers.isdisjoint(head.readers)
        and head.source in search.sources
        and not snapshot.is_revoked(head.id, head.source, head.author)
        and not (search.without_voices and (head.source, author_name(head.author)) in search.without_voices)
        and search.search_filter.admits(head)
    )


class Searcher:
    def __init__(self, database: Database, tenants: Tenants, index: PassageIndex) -> None:
        self._read_found = database.prepare(_FOUND)
        self._read_texts = database.prepare(_TEXTS)
        self._tenants = tenants
        self._index = index

    def search(self, search: Search) -> list[Passage]:
        checked: list[Passage] = []
        for _ in range(_ATTEMPTS):
            tenant = self._tenants.find(search.tenant)
            if tenant is None or search.limit < 1 or not search.sources:
                break
            revoked = self._tenants.revoked(tenant)
            hits = self._index.search(tenant, revoked, search)
            if hits and search.turns:
                hits = self._with_words(tenant, revoked, search, hits)
            checked = self._check(tenant, search, hits)
            if len(checked) == len(hits):
                break
            # A write landed in between. Asking again fills the gap, with the new edition if there is one.
            self._index.catch_up(search.tenant)
        return checked

    def _with_words(self, tenant: TenantRow, revoked: Revoked, search: Search, nearest: Hits) -> Hits:
        if not (query := word_query(search.turns)).groups:
            return nearest
        scorer = WordScorer(query, self._index.postings(tenant, revoked, search, query.groups))
        keys = {*dict(nearest), *scorer.shortlist(_SHORTLIST * search.limit)}
        if len(found := self._index.candidates(tenant, sorted(keys), search.vector)) < len(keys):
            # One was deleted meanwhile. Its key fails the check, so the search is run again.
            return [*nearest[:-1], (min(keys - {key for key, _, _ in found}), 0.0)]
        own, indexed, cosines = zip(*found, strict=True)
        places = {own[position]: position for position in scorer.may_spell_out(indexed)}
        texts = {places[key]: text.decode() for key, text in self._read_texts(keys=places)} if places else {}
        ranked = np.lexsort((own, -scorer.fuse(indexed, np.array(cosines), texts)))
        return [(own[position], cosines[position]) for position in ranked[: search.limit].tolist()]

    def _check(self, tenant: TenantRow, search: Search, hits: Hits) -> list[Passage]:
        keys = [key for key, _ in hits if key >> KEY_BITS == tenant.key]
        if not (rows := self._read_found(keys=keys, tenant=tenant.key) if keys else ()):
            return []
        snapshot = AccessSnapshot({}, self._tenants.revoked(replace(tenant, revocations=rows[0][-1])).subjects)
        found = {row[0]: row for row in rows}
        checked = []
        for key, score in hits:
            if key in found:
                _, passage_id, text, place, encoded, _ = found[key]
                if _admits(search, head := decode_head(encoded), snapshot):
                    cosine = max(-1.0, min(1.0, score))
                    checked.append(to_passage(passage_id, text, place, head, cosine, search.trust.tier(head.source)))
        return checked
