"""`Delete`, `SetReaders` and `ListDocuments`: what keeps the ledger in step with a source system."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from trishield.access.permissions import highest_tier, require, require_control
from trishield.domain.decisions import Decision
from trishield.domain.errors import NotFound
from trishield.domain.identity import Caller, Role
from trishield.domain.ids import DocumentId, Tenant
from trishield.domain.ledger import Batch, Change, DocumentRecord, EventKind, State
from trishield.domain.records import replace
from trishield.domain.search import ListQuery
from trishield.domain.trust import Tier, TrustMap
from trishield.domain.validation import check_name, check_names, check_readers
from trishield.pipeline.decision_log import DecisionLog
from trishield.pipeline.executors import Executor
from trishield.pipeline.ingest.service import require_revision
from trishield.pipeline.ports import Store


@dataclass(frozen=True, slots=True)
class DocumentService:
    store: Store
    trust: TrustMap
    decisions: DecisionLog
    executor: Executor

    async def delete(self, caller: Caller, tenant: Tenant, ids: Sequence[DocumentId]) -> Decision:
        require(caller, Role.WRITE, tenant)
        check_names("document_ids", ids, required=True)
        tier = highest_tier(caller, self.trust)

        def plan(heads: Mapping[DocumentId, DocumentRecord]) -> Batch:
            changes = []
            for id_ in dict.fromkeys(ids):
                if old := heads.get(id_):
                    require_control(caller, old, self.trust)
                head = deleted(id_, old, caller, tier)
                if not old or replace(head, revision=old.revision) != old:
                    changes.append(Change(EventKind.DELETED, head))
            return self.decisions.batch(caller, tenant, "Delete", "deleted", changes)

        return (await self.executor.run(self.decisions.commit, tenant, ids, plan)).decision

    async def set_readers(
        self, caller: Caller, tenant: Tenant, id_: DocumentId, readers: Sequence[str], expected_revision: int | None
    ) -> tuple[Decision, int]:
        """Returns the new revision too."""
        require(caller, Role.WRITE, tenant)
        check_name("document_id", id_, required=True)
        check_readers("readers", readers, required=True)

        def plan(heads: Mapping[DocumentId, DocumentRecord]) -> Batch:
            old = heads.get(id_)
            if old is None or old.state is State.DELETED:
                raise NotFound("document_id: no such document is indexed in this tenant; index it with its readers")
            require_control(caller, old, self.trust)
            require_revision(expected_revision, old)
            head = replace(old, revision=old.revision + 1, readers=tuple(sorted(set(readers))))
            changes = [Change(EventKind.READERS_CHANGED, head)]
            return self.decisions.batch(caller, tenant, "SetReaders", "readers_changed", changes)

        batch = await self.executor.run(self.decisions.commit, tenant, [id_], plan)
        return batch.decision, batch.changes[0].head.revision

    async def list_documents(self, caller: Caller, listing: ListQuery) -> list[DocumentRecord]:
        require(caller, Role.WRITE, listing.tenant)
        sources = listing.sources if caller.sources is None else listing.sources.among(caller.sources)
        states = listing.states or frozenset(State) - {State.DELETED}
        narrowed = replace(listing, sources=sources, states=states)
        return await self.executor.run(self.store.heads, narrowed) if sources else []


def deleted(id_: DocumentId, old: DocumentRecord | None, caller: Caller, tier: Tier) -> DocumentRecord:
    if old is None:
        return DocumentRecord(id_, 1, 0, State.DELETED, "", "", caller.name, datetime.now(UTC), deleted_by_tier=tier)
    return replace(old, revision=old.revision + 1, state=State.DELETED, deleted_by_tier=None if old.edition else tier)
