"""The `Store` of `pipeline/ports.py`, the same for both back ends."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, bindparam, func, or_, select, true

from trishield.domain.decisions import Decision
from trishield.domain.errors import InvalidInput
from trishield.domain.ids import DecisionId, DocumentId, Tenant, Vectors
from trishield.domain.ledger import (
    AccessSnapshot,
    Batch,
    DocumentRecord,
    Edition,
    Event,
    EventKind,
    Revocation,
    State,
    Subject,
    SubjectKind,
)
from trishield.domain.passages import Passage
from trishield.domain.records import replace
from trishield.domain.reports import DecisionFilter, Exposure
from trishield.domain.search import ListQuery, Search
from trishield.store.backend import Backend, embedder_label
from trishield.store.codec import decode_body, decode_event, decode_head, decode_revocation, decode_vectors
from trishield.store.columns import Among
from trishield.store.decisions import DecisionTable
from trishield.store.document_search import matching
from trishield.store.filter_keys import term, voice_term
from trishield.store.schema import KEY_BITS, documents, editions, events, passages, reviews, revocations, tenants
from trishield.store.search import Searcher, to_passage
from trishield.store.tenants import Tenants
from trishield.store.writer import LedgerWriter, finding_mark, marked_findings

_TENANT = select(tenants.c.key).where(tenants.c.name == bindparam("tenant")).scalar_subquery()
_DOCUMENT = (documents.c.tenant == _TENANT, documents.c.id == bindparam("id"))
_HEADS = select(documents.c.head).where(documents.c.tenant == bindparam("tenant"), Among(documents.c.id, "ids"))
_ITS_PASSAGES = (
    *_DOCUMENT,
    passages.c.key >= documents.c.first_passage,
    passages.c.key < documents.c.first_passage + documents.c.passages,
)
_PASSAGES = select(*passages.c["id", "text", "place"], documents.c.head).where(*_ITS_PASSAGES).order_by(passages.c.key)
_EMBEDDED = select(passages.c.digest, passages.c.vector).where(*_ITS_PASSAGES, passages.c.digest.is_not(None))
_LIVE = select(func.count()).where(documents.c.tenant == _TENANT, documents.c.state != State.DELETED.value)
_NAMED_BY = {kind: documents.c["id" if kind is SubjectKind.DOCUMENT else kind.value] for kind in SubjectKind}
_COUNT = {kind: _LIVE.where(column == bindparam("name")) for kind, column in _NAMED_BY.items()}
_REVOKED = or_(
    *(
        column.in_(select(revocations.c.name).where(revocations.c.tenant == _TENANT, revocations.c.kind == kind.value))
        for kind, column in _NAMED_BY.items()
    )
)
_REVIEWS = select(reviews.c.fingerprint, reviews.c.state).where(
    reviews.c.tenant == _TENANT, Among(reviews.c.fingerprint, "fingerprints")
)
_STATE = select(documents.c.state).where(documents.c.key == passages.c.document).scalar_subquery()
_SAMPLE = (
    select(passages.c.vector)
    .where(passages.c.tenant == _TENANT, _STATE.in_([State.ACTIVE.value]))
    .order_by(passages.c.rarity.desc(), passages.c.key.desc())
    .limit(bindparam("limit"))
)
_LISTING = (
    select(documents.c.id, documents.c.head)
    .where(documents.c.tenant == _TENANT, documents.c.id > bindparam("after"))
    .order_by(documents.c.id)
    .limit(bindparam("limit"))
)
_FIRST_VECTOR = select(passages.c.vector).where(passages.c.key == documents.c.first_passage).scalar_subquery()
_RECENT = (
    select(documents.c.id, _FIRST_VECTOR)
    .where(documents.c.voice == bindparam("voice"), documents.c.first_passage > 0)
    .order_by(documents.c.first_passage.desc())
    .limit(bindparam("limit"))
)
_HISTORY = select(editions.c.head).where(*_DOCUMENT, editions.c.document == documents.c.key)
_EDITION = _HISTORY.add_columns(editions.c.body).where(editions.c.number == bindparam("number"))
_EVENTS = (
    select(events.c.event)
    .where(events.c.key > bindparam("after"), events.c.key <= bindparam("last"))
    .order_by(events.c.key)
    .limit(bindparam("limit"))
)
_REVIEW_EVENTS = select(events.c.event).where(events.c.reviewed == bindparam("document")).order_by(events.c.key)
_QUEUED = (documents.c.state == State.QUARANTINED.value, documents.c.in_part == true())
_QUEUE_COUNTS = (
    select(documents.c.source, documents.c.findings, func.count())
    .where(documents.c.tenant == _TENANT)
    .group_by(documents.c.source, documents.c.findings)
)
_REVOCATIONS = select(revocations.c.revocation).where(revocations.c.tenant == _TENANT)
_NAMES = select(tenants.c.name).order_by(tenants.c.name)
_PING = select(tenants.c.key).limit(1)


_MOST_HITS = 4096


def _served(found: list[Passage], *, include_withheld: bool) -> list[Passage]:
    if include_withheld:
        return [replace(each, withheld=()) if each.withheld else each for each in found]
    return [each for each in found if not each.withheld]


class Ledger:
    def __init__(self, backend: Backend, embedder_identity: str, dimension: int) -> None:
        label = embedder_label(embedder_identity, dimension)
        self._backend = backend
        self._database = backend.ledger
        self._dimension = dimension
        self._read_heads = backend.ledger.prepare(_HEADS)
        self._tenants = Tenants(backend.ledger, label)
        self._audit = DecisionTable(backend.ledger, backend.log)
        self.call_counts = self._audit.counts
        self._index = backend.open_index(label, dimension)
        self._searcher = Searcher(backend.ledger, self._tenants, self._index)

    def write(
        self, tenant: Tenant, ids: Collection[DocumentId], plan: Callable[[Mapping[DocumentId, DocumentRecord]], Batch]
    ) -> Batch:
        with self._database.transaction() as connection:
            writer = LedgerWriter(self._database, connection, self._tenants.lock(connection, tenant), self._dimension)
            batch = plan(writer.heads(ids))
            try:
                writer.apply(batch)
            except UnicodeEncodeError:
                raise InvalidInput("document", "holds an unpaired surrogate; send valid Unicode") from None
            self._audit.insert(connection, [batch.decision])
            purged = [change.head.id for change in batch.changes if change.kind is EventKind.PURGED]
            erased = self._audit.erase_text(connection, tenant, purged) if purged else 0
        # Even with no change: "unchanged" may rest on another thread's write that the index has yet to take in.
        self._index.after_write(tenant)
        if purged:
            self._index.scrub_deleted(tenant)
            self._database.scrub_deleted()
            self._audit.scrub_deleted(erased)
        return batch

    def record(self, decisions: Sequence[Decision]) -> None:
        self._audit.record(decisions)

    def search(self, search: Search) -> list[Passage]:
        asked = search
        while True:
            found = self._searcher.search(asked)
            served = _served(found, include_withheld=search.include_quarantined)
            if asked is search and len(served) == len(found):
                return served
            if len(served) >= search.limit or len(found) < asked.limit or asked.limit >= _MOST_HITS:
                return served[: search.limit]
            # Withheld passages must not cost a search its top k.
            asked = replace(search, limit=2 * asked.limit)

    def access_snapshot(self, tenant: Tenant, ids: Collection[DocumentId]) -> AccessSnapshot:
        if (row := self._tenants.find(tenant)) is None:
            return AccessSnapshot({})
        rows = self._read_heads(tenant=row.key, ids=ids) if ids else ()
        heads = (decode_head(encoded) for (encoded,) in rows)
        return AccessSnapshot({head.id: head for head in heads}, self._tenants.revoked(row).subjects)

    def passages(self, tenant: Tenant, document_id: DocumentId, *, include_withheld: bool = False) -> list[Passage]:
        if not (rows := self._database.rows(_PASSAGES, tenant=tenant, id=document_id)):
            return []
        head = decode_head(rows[0][-1])
        found = [to_passage(passage_id, text, place, head) for passage_id, text, place, _ in rows]
        return _served(found, include_withheld=include_withheld)

    def embedded(self, tenant: Tenant, document_id: DocumentId) -> Mapping[bytes, Vectors]:
        rows = self._database.rows(_EMBEDDED, tenant=tenant, id=document_id)
        vectors = decode_vectors([vector for _, vector in rows], self._dimension)
        return {bytes(digest): vector for (digest, _), vector in zip(rows, vectors, strict=True)}

    def count(self, tenant: Tenant, subject: Subject, *, revoked: bool = False) -> int:
        statement = _COUNT[subject.kind].where(_REVOKED) if revoked else _COUNT[subject.kind]
        return int(self._database.rows(statement, tenant=tenant, name=subject.name)[0][0])

    def reviews(self, tenant: Tenant, fingerprints: Collection[str]) -> Mapping[str, State]:
        rows = self._database.rows(_REVIEWS, tenant=tenant, fingerprints=fingerprints)
        return {fingerprint: State(state) for fingerprint, state in rows}

    def sample_vectors(self, tenant: Tenant, limit: int) -> Vectors:
        rows = self._database.rows(_SAMPLE, tenant=tenant, limit=limit)
        return decode_vectors([vector for (vector,) in rows], self._dimension)

    def recent_vectors(self, tenant: Tenant, source: str, author: str, limit: int) -> Mapping[DocumentId, Vectors]:
        rows = self._database.rows(_RECENT, voice=voice_term(tenant, source, author), limit=limit)
        vectors = decode_vectors([vector for _, vector in rows], self._dimension)
        return {document_id: vector for (document_id, _), vector in zip(rows, vectors, strict=True)}

    def heads(self, listing: ListQuery, words: str = "") -> list[DocumentRecord]:
        found = matching(words, in_postgres=self._database.IS_POSTGRES) if words else true()
        return self._page(listing, [found & (documents.c.state == state.value) for state in listing.states] or [found])

    def awaiting_review(self, listing: ListQuery) -> list[DocumentRecord]:
        return self._page(listing, _QUEUED)

    def queue_counts(self, tenant: Tenant) -> Counter[tuple[str, tuple[str, ...]]]:
        counts: Counter[tuple[str, tuple[str, ...]]] = Counter()
        for queued in _QUEUED:
            for source, marks, count in self._database.rows(_QUEUE_COUNTS.where(queued), tenant=tenant):
                counts[source, marked_findings(marks)] += count
        return counts

    def _page(self, listing: ListQuery, ranges: Sequence[ColumnElement[bool]]) -> list[DocumentRecord]:
        """Each of `ranges` is one range of an index, so that no page sorts the whole tenant."""
        named = Among(documents.c.source, "sources")
        statement = _LISTING.where(~named if listing.sources.inverted else named)
        if listing.finding:
            without = func.replace(documents.c.findings, finding_mark(listing.finding), "")
            statement = statement.where(without != documents.c.findings)
        page = {"tenant": listing.tenant, "after": listing.after, "limit": listing.limit}
        statements = map(statement.where, ranges)
        rows = (row for one in statements for row in self._database.rows(one, sources=listing.sources.names, **page))
        return [decode_head(encoded) for _, encoded in sorted(dict(rows).items())[: listing.limit]]

    def history(self, tenant: Tenant, document_id: DocumentId) -> list[DocumentRecord]:
        rows = self._database.rows(_HISTORY.order_by(editions.c.number), tenant=tenant, id=document_id)
        return [decode_head(encoded) for (encoded,) in rows]

    def edition(self, tenant: Tenant, document_id: DocumentId, number: int) -> Edition | None:
        if number.bit_length() < 64:
            for head, body in self._database.rows(_EDITION, tenant=tenant, id=document_id, number=number):
                return Edition(decode_head(head), decode_body(body) if body else None)
        return None

    def events(self, tenant: Tenant, after: int, limit: int) -> list[Event]:
        if (row := self._tenants.find(tenant)) is None or after >= row.sequence:
            return []
        base = row.key << KEY_BITS
        rows = self._database.rows(_EVENTS, after=base + max(after, 0), last=base + row.sequence, limit=limit)
        return [decode_event(encoded) for (encoded,) in rows]

    def review_events(self, tenant: Tenant, document_id: DocumentId) -> list[Event]:
        rows = self._database.rows(_REVIEW_EVENTS, document=term(tenant, "document", document_id))
        return [decode_event(encoded) for (encoded,) in rows]

    def revocations(self, tenant: Tenant) -> list[Revocation]:
        found = (decode_revocation(encoded) for (encoded,) in self._database.rows(_REVOCATIONS, tenant=tenant))
        return sorted(found, key=lambda one: (one.time, one.subject.kind, one.subject.name))

    def decision(self, tenant: Tenant, decision_id: DecisionId) -> Decision | None:
        return self._audit.find(tenant, decision_id)

    def decisions(
        self,
        tenant: Tenant,
        limit: int,
        *,
        before: DecisionId | None = None,
        used: Subject | None = None,
        where: DecisionFilter | None = None,
    ) -> list[Decision]:
        return self._audit.newest(tenant, limit, before, used, where or DecisionFilter())

    def exposure(self, tenant: Tenant, subject: Subject) -> list[Exposure]:
        return self._audit.exposure(tenant, subject)

    def expire_decisions(self, before: datetime) -> int:
        return self._audit.expire(before)

    def tenants(self) -> list[Tenant]:
        return [name for (name,) in self._database.rows(_NAMES)]

    def ping(self) -> None:
        self._database.rows(_PING)

    def close(self) -> None:
        try:
            self._index.close()
        finally:
            self._backend.close()
