"""The quarantine queue: list, inspect, release, reject and confirm."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from trishield.access.permissions import require
from trishield.domain import limits
from trishield.domain.documents import Withheld
from trishield.domain.errors import InvalidInput, NotFound, StaleRevision
from trishield.domain.identity import Caller, Role
from trishield.domain.ids import DocumentId, Tenant
from trishield.domain.ledger import AccessSnapshot, Batch, Body, Change, DocumentRecord, Event, EventKind, State
from trishield.domain.records import replace
from trishield.domain.search import ListQuery
from trishield.domain.trust import SourceSet
from trishield.domain.validation import check_name, check_names
from trishield.pipeline.decision_log import DecisionLog
from trishield.pipeline.differences import Difference, differences
from trishield.pipeline.executors import Executor
from trishield.pipeline.ports import Store

_STATES = {EventKind.RELEASED: State.ACTIVE, EventKind.REJECTED: State.REJECTED}
"""The reviews that overrule Ring 1, and so are remembered by content."""


@dataclass(frozen=True, slots=True)
class Inspection:
    head: DocumentRecord
    body: Body | None
    history: list[DocumentRecord]
    snapshot: AccessSnapshot
    reviews: list[tuple[int, Event]]
    """Each release, rejection and confirmation, with the edition that it was about."""

    @property
    def revoked(self) -> bool:
        current = self.snapshot.heads[self.head.id]
        return self.snapshot.is_revoked(current.id, current.source, current.author)

    @property
    def withheld(self) -> tuple[Withheld, ...]:
        return self.body.withheld if self.body and self.head.withheld else ()


@dataclass(frozen=True, slots=True)
class QueueCounts:
    total: int
    by_finding: Counter[str]
    by_source: Counter[str]


@dataclass(frozen=True, slots=True)
class ReviewTarget:
    """The listed documents and fingerprints, or else every queued document with that finding and source."""

    document_ids: tuple[DocumentId, ...] = ()
    fingerprints: tuple[str, ...] = ()
    finding: str = ""
    source: str = ""
    editions: Mapping[DocumentId, int] = field(default_factory=dict)
    """The edition of each listed document that the admin saw."""
    revisions: Mapping[DocumentId, int] = field(default_factory=dict)
    """The same for its revision, which a change of readers and another admin's review raise too."""

    def __post_init__(self) -> None:
        check_names("target.document_ids", self.document_ids)
        check_names("target.fingerprints", self.fingerprints)
        if bool(self.document_ids or self.fingerprints) == bool(self.finding or self.source):
            raise InvalidInput("target", "give either document_ids and fingerprints, or a finding and a source")
        for name, seen in (("editions", self.editions), ("revisions", self.revisions)):
            if not seen.keys() <= set(self.document_ids):
                raise InvalidInput(f"target.{name}", "names a document that is not in document_ids; add it there")

    def require_as_seen(self, head: DocumentRecord) -> None:
        if self.editions.get(head.id, head.edition) != head.edition:
            raise StaleRevision(f"target.editions: {head.id} has been written since; inspect it again")
        if self.revisions.get(head.id, head.revision) != head.revision:
            raise StaleRevision(
                f"target.revisions: {head.id} has been rewritten, reviewed or given other readers since; "
                "nothing was changed, so look at it again"
            )


@dataclass(frozen=True, slots=True)
class QuarantineService:
    store: Store
    decisions: DecisionLog
    executor: Executor

    async def quarantined(self, caller: Caller, listing: ListQuery) -> list[DocumentRecord]:
        require(caller, Role.ADMIN, listing.tenant)
        return await self.executor.run(self.store.awaiting_review, listing)

    async def counts(self, caller: Caller, listing: ListQuery) -> QueueCounts:
        """Of all that match, on any page."""
        require(caller, Role.ADMIN, listing.tenant)
        by_finding, by_source = Counter[str](), Counter[str]()
        for (source, findings), count in (await self.executor.run(self.store.queue_counts, listing.tenant)).items():
            if source in listing.sources and listing.finding in ("", *findings):
                by_source[source] += count
                by_finding.update(dict.fromkeys(findings, count))
        return QueueCounts(by_source.total(), by_finding, by_source)

    async def search(self, caller: Caller, listing: ListQuery, words: str) -> list[DocumentRecord]:
        require(caller, Role.ADMIN, listing.tenant)
        check_name("words", words)
        return await self.executor.run(self.store.heads, listing, words.strip())

    async def differences(self, caller: Caller, tenant: Tenant, head: DocumentRecord) -> list[Difference] | None:
        """From the edition before. It is `None` if there is none, or its text was purged."""
        require(caller, Role.ADMIN, tenant)

        def compare() -> list[Difference] | None:
            old, new = (self.store.edition(tenant, head.id, number) for number in (head.edition - 1, head.edition))
            return differences(old, new) if old and old.body and new and new.body else None

        return await self.executor.run(compare) if head.edition > 1 else None

    async def inspect(self, caller: Caller, tenant: Tenant, id_: DocumentId, edition: int = 0) -> Inspection:
        require(caller, Role.ADMIN, tenant)
        check_name("document_id", id_, required=True)
        return await self.executor.run(self._inspect, tenant, id_, edition)

    async def snapshot(self, caller: Caller, tenant: Tenant, ids: Collection[DocumentId]) -> AccessSnapshot:
        require(caller, Role.ADMIN, tenant)
        return await self.executor.run(self.store.access_snapshot, tenant, ids)

    async def release(self, caller: Caller, tenant: Tenant, target: ReviewTarget) -> Batch:
        return await self._settle(caller, tenant, target, "Release", EventKind.RELEASED)

    async def reject(self, caller: Caller, tenant: Tenant, target: ReviewTarget) -> Batch:
        return await self._settle(caller, tenant, target, "Reject", EventKind.REJECTED)

    async def confirm(self, caller: Caller, tenant: Tenant, target: ReviewTarget) -> Batch:
        """Rejects only what is withheld: the rest stays in service, and the document leaves the queue."""
        if target.fingerprints:
            raise InvalidInput("target.fingerprints", "only an indexed document's withheld parts can be confirmed")
        return await self._settle(caller, tenant, target, "Reject", EventKind.CONFIRMED)

    def _inspect(self, tenant: Tenant, id_: DocumentId, number: int) -> Inspection:
        snapshot = self.store.access_snapshot(tenant, [id_])
        head = snapshot.heads.get(id_)
        if head is None:
            raise NotFound("document_id: no such document in this tenant")
        if not 0 <= number <= head.edition:
            raise NotFound(f"edition: the document has editions 1 to {head.edition}")
        edition = self.store.edition(tenant, id_, number or head.edition)
        history = self.store.history(tenant, id_)
        reviews = [
            (max((each.edition for each in history if each.revision < event.revision), default=0), event)
            for event in self.store.review_events(tenant, id_)
        ]
        return Inspection(
            edition.head if edition and edition.head.edition != head.edition else head,
            edition.body if edition else None,
            history,
            snapshot,
            reviews,
        )

    async def _settle(
        self, caller: Caller, tenant: Tenant, target: ReviewTarget, operation: str, kind: EventKind
    ) -> Batch:
        require(caller, Role.ADMIN, tenant)
        matching = await self.executor.run(self._matching, tenant, target)

        def plan(heads: Mapping[DocumentId, DocumentRecord]) -> Batch:
            for id_ in target.document_ids:
                if id_ not in heads or heads[id_].state is State.DELETED:
                    raise NotFound(f"target.document_ids: {id_} is not in this tenant; nothing was changed")
                target.require_as_seen(heads[id_])
                if kind is EventKind.CONFIRMED and not heads[id_].is_served_in_part:
                    raise InvalidInput("target.document_ids", f"{id_} is not served in part; nothing was changed")
            # An edition written since the listing has not been seen, so it stays in the queue.
            chosen = [heads[id_] for id_ in dict.fromkeys(target.document_ids)]
            listed = frozenset(target.document_ids)
            chosen += [head for head in matching.values() if heads.get(head.id) == head and head.id not in listed]
            settled = [(head, self._settled(tenant, head, kind)) for head in chosen]
            changes = [Change(kind, replace(new, revision=old.revision + 1)) for old, new in settled if new != old]
            marks = [*target.fingerprints, *(change.head.fingerprint for change in changes)]
            reviews = dict.fromkeys(marks, _STATES[kind]) if kind in _STATES else {}
            return replace(self.decisions.batch(caller, tenant, operation, kind.value, changes), reviews=reviews)

        return await self.executor.run(self.decisions.commit, tenant, [*target.document_ids, *matching], plan)

    def _settled(self, tenant: Tenant, head: DocumentRecord, kind: EventKind) -> DocumentRecord:
        if kind is EventKind.CONFIRMED:
            return replace(head, confirmed=True) if head.is_served_in_part else head
        state, head = _STATES[kind], replace(head, confirmed=False)
        edition = self.store.edition(tenant, head.id, head.edition) if head.withheld and state is State.ACTIVE else None
        if edition is None or edition.body is None:
            return replace(head, state=state)
        parts = edition.body.withheld
        title = next((part.text for part in parts if part.field == "title"), head.title)
        metadata = {**head.metadata, **{part.key: part.text for part in parts if part.field == "metadata"}}
        return replace(head, state=state, withheld=0, title=title, metadata=metadata, suspicion=edition.body.suspicion)

    def _matching(self, tenant: Tenant, target: ReviewTarget) -> dict[DocumentId, DocumentRecord]:
        if target.document_ids and not target.fingerprints:
            return {}
        states = frozenset(State) - {State.DELETED}
        pages = self.store.heads if target.fingerprints else self.store.awaiting_review
        listing = ListQuery(tenant, limits.MAX_PAGE, "", states, SourceSet.of([target.source]), target.finding)
        fingerprints = frozenset(target.fingerprints)
        found: dict[DocumentId, DocumentRecord] = {}
        while page := pages(listing):
            found |= {head.id: head for head in page if not fingerprints or head.fingerprint in fingerprints}
            listing = replace(listing, after=page[-1].id)
        return found
