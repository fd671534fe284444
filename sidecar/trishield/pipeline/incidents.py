"""After an incident: follow changes, trace what was used, revoke it, and purge it."""

import asyncio
import re
from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import dataclass

from trishield.access.permissions import require
from trishield.domain import limits
from trishield.domain.decisions import Decision
from trishield.domain.errors import InvalidInput, NotFound, ShuttingDown
from trishield.domain.identity import Caller, Role
from trishield.domain.ids import DecisionId, DocumentId, Tenant
from trishield.domain.ledger import (
    Batch,
    Change,
    DocumentRecord,
    Event,
    EventKind,
    Revocation,
    State,
    Subject,
    SubjectKind,
)
from trishield.domain.records import replace
from trishield.domain.reports import DecisionFilter, Exposure
from trishield.domain.trust import Tier, TrustMap
from trishield.domain.validation import check_name, check_names
from trishield.pipeline.decision_log import DecisionLog
from trishield.pipeline.documents import deleted
from trishield.pipeline.executors import Executor
from trishield.pipeline.ports import Store

# Events are polled for, since another replica may have written them.
_EVENT_POLL_SECONDS = 0.25


@dataclass(slots=True)
class IncidentService:
    store: Store
    trust: TrustMap
    decisions: DecisionLog
    executor: Executor
    _draining: bool = False

    def end_streams(self) -> None:
        """Event streams never finish by themselves, so a drain would wait out its whole time for them."""
        self._draining = True

    async def decision(self, caller: Caller, tenant: Tenant, id_: DecisionId) -> Decision:
        require(caller, Role.ADMIN, tenant)
        check_name("decision_id", id_, required=True)
        decision = await self.executor.run(self.store.decision, tenant, id_)
        if decision is None:
            raise NotFound("decision_id: no such decision in this tenant; it may be past its retention")
        return decision

    async def traceback(
        self,
        caller: Caller,
        tenant: Tenant,
        subject: Subject | None,
        limit: int,
        before: str = "",
        where: DecisionFilter | None = None,
    ) -> list[Decision]:
        """Newest first: the decisions that used the subject or, with none, all of them."""
        require(caller, Role.ADMIN, tenant)
        if before and not re.fullmatch("[0-9a-f]{32}", before):
            raise InvalidInput("page_token", "is not one that a listing gave; start again from the first page")
        return await self.executor.run(
            self.store.decisions, tenant, limit, before=DecisionId(before) or None, used=subject, where=where
        )

    async def exposure(self, caller: Caller, tenant: Tenant, subject: Subject) -> list[Exposure]:
        require(caller, Role.ADMIN, tenant)
        return await self.executor.run(self.store.exposure, tenant, subject)

    async def revoke(self, caller: Caller, tenant: Tenant, subject: Subject, note: str = "") -> Decision:
        """If the subject is already revoked, that revocation and its note stay."""
        require(caller, Role.ADMIN, tenant)
        check_name("note", note)
        decision = self.decisions.decide(caller, tenant, "Revoke", f"revoked_{subject.kind}", [subject.record()])

        def plan(_: object) -> Batch:
            if subject in self.store.access_snapshot(tenant, ()).revoked:
                return Batch(decision)
            return Batch(decision, revoke=(Revocation(subject, decision.time, caller.name, note),))

        return (await self.executor.run(self.decisions.commit, tenant, (), plan)).decision

    async def restore(self, caller: Caller, tenant: Tenant, subject: Subject) -> Decision:
        """Undoes a revocation or, if there is none, the delete of an id that was never indexed."""
        require(caller, Role.ADMIN, tenant)
        revoked = subject in (await self.executor.run(self.store.access_snapshot, tenant, ())).revoked
        ids = [DocumentId(subject.name)] if subject.kind is SubjectKind.DOCUMENT else []
        decision = self.decisions.decide(caller, tenant, "Restore", f"restored_{subject.kind}", [subject.record()])

        def plan(heads: Mapping[DocumentId, DocumentRecord]) -> Batch:
            if revoked:
                return Batch(decision, restore=(subject,))
            head = heads.get(DocumentId(subject.name))
            if head is None or head.state is not State.DELETED:
                raise NotFound("subject: is not revoked in this tenant")
            if head.edition or head.purged:
                raise NotFound("subject: is not revoked, but deleted from the index or purged; index it again")
            return Batch(decision, forget=(head.id,))

        return (await self.executor.run(self.decisions.commit, tenant, ids, plan)).decision

    async def count(self, caller: Caller, tenant: Tenant, subject: Subject) -> int:
        require(caller, Role.ADMIN, tenant)
        return await self.executor.run(self.store.count, tenant, subject)

    async def still_revoked(self, caller: Caller, tenant: Tenant, subject: Subject) -> int:
        """How many of the subject's documents any revocation covers."""
        require(caller, Role.ADMIN, tenant)
        return await self.executor.run(self.store.count, tenant, subject, revoked=True)

    async def revocation(self, caller: Caller, tenant: Tenant, subject: Subject) -> Revocation | None:
        return next((each for each in await self.revocations(caller, tenant) if each.subject == subject), None)

    async def revocations(self, caller: Caller, tenant: Tenant) -> list[Revocation]:
        require(caller, Role.ADMIN, tenant)
        return await self.executor.run(self.store.revocations, tenant)

    async def purge(self, caller: Caller, tenant: Tenant, ids: Sequence[DocumentId]) -> Decision:
        require(caller, Role.ADMIN, tenant)
        check_names("document_ids", ids, required=True)

        def plan(heads: Mapping[DocumentId, DocumentRecord]) -> Batch:
            gone = [deleted(id_, heads.get(id_), caller, Tier.CURATED) for id_ in dict.fromkeys(ids)]
            changes = [Change(EventKind.PURGED, replace(head, title="", metadata={}, purged=True)) for head in gone]
            return self.decisions.batch(caller, tenant, "Purge", "purged", changes)

        return (await self.executor.run(self.decisions.commit, tenant, ids, plan)).decision

    async def events(
        self, caller: Caller, tenant: Tenant, after: int, *, everything: bool, follow: bool
    ) -> AsyncGenerator[Event, None]:
        """Changes to curated documents and new arrivals in the review queue, or everything."""
        require(caller, Role.ADMIN, tenant)
        while True:
            page = await self.executor.run(self.store.events, tenant, after, limits.MAX_PAGE)
            for event in page:
                after = event.sequence
                curated = self.trust.tier(event.source) is Tier.CURATED
                if everything or curated or event.kind in (EventKind.QUARANTINED, EventKind.WITHHELD):
                    yield event
            if not page:
                if not follow:
                    return
                if self._draining:
                    raise ShuttingDown("the server is shutting down; resume after the last sequence")
                await asyncio.sleep(_EVENT_POLL_SECONDS)
