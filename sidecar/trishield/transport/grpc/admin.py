"""`AdminService`."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import asdict
from datetime import UTC, datetime

from trishield.app import App
from trishield.domain import limits
from trishield.domain.decisions import Decision
from trishield.domain.errors import InvalidInput
from trishield.domain.identity import Caller
from trishield.domain.ids import DecisionId, DocumentId
from trishield.domain.ledger import Body, DocumentRecord, Event, Subject, SubjectKind
from trishield.domain.reports import DecisionFilter, code
from trishield.domain.search import ListQuery
from trishield.domain.trust import SourceSet
from trishield.domain.validation import page_size
from trishield.pipeline.quarantine import ReviewTarget
from trishield.pipeline.queues import Lane
from trishield.transport.grpc import from_proto, to_proto
from trishield.transport.grpc.from_proto import tenant
from trishield.transport.offload import on_thread
from trishield.v1 import admin_pb2 as pb
from trishield.v1.rag_pb2 import DocumentInfo

SERVICE = pb.DESCRIPTOR.services_by_name["AdminService"]
# A stream of events may stay open for days, so it holds no turn.
LANES: dict[str, Lane | None] = {method.name: Lane.CONTROL for method in SERVICE.methods} | {"WatchEvents": None}


class AdminService:
    def __init__(self, app: App) -> None:
        self._review = app.quarantine
        self._incidents = app.incidents
        self._reports = app.reports
        self._trust = app.trust

    async def ListQuarantine(self, caller: Caller, request: pb.ListQuarantineRequest) -> pb.ListQuarantineResponse:
        size, sources = page_size(request.page_size), SourceSet.of([request.source])
        listing = ListQuery(tenant(request.tenant), size, request.page_token, sources=sources, finding=request.finding)
        heads = await self._review.quarantined(caller, listing)
        token = heads[-1].id if len(heads) == size else ""
        return await on_thread(
            lambda: pb.ListQuarantineResponse(documents=map(self._info, heads), next_page_token=token)
        )

    async def SearchDocuments(self, caller: Caller, request: pb.SearchDocumentsRequest) -> pb.SearchDocumentsResponse:
        narrowed = from_proto.states(request.states), SourceSet.of(request.sources)
        listing = ListQuery(tenant(request.tenant), page_size(request.page_size), request.page_token, *narrowed)
        heads = await self._review.search(caller, listing, request.words)
        token = heads[-1].id if len(heads) == listing.limit else ""
        return await on_thread(
            lambda: pb.SearchDocumentsResponse(documents=map(self._info, heads), next_page_token=token)
        )

    async def Inspect(self, caller: Caller, request: pb.InspectRequest) -> pb.InspectResponse:
        id_ = DocumentId(request.document_id)
        found = await self._review.inspect(caller, tenant(request.tenant), id_, request.edition)
        body, differences = found.body or Body(""), None
        if request.differences:
            differences = await self._review.differences(caller, tenant(request.tenant), found.head)
        return await on_thread(
            lambda: pb.InspectResponse(
                document=self._info(found.head),
                text=body.text,
                hidden=[pb.HiddenText(text=h.text, technique=h.technique, position=h.position) for h in body.hidden],
                findings=map(to_proto.finding, body.findings),
                history=map(self._info, found.history),
                revoked=found.revoked,
                withheld=map(to_proto.withheld, found.withheld),
                reviews=[_review(*each) for each in found.reviews],
                differences=[pb.Difference(kind=each.kind, text=each.text) for each in differences or ()],
            )
        )

    async def Release(self, caller: Caller, request: pb.ReleaseRequest) -> pb.ReleaseResponse:
        batch = await self._review.release(caller, tenant(request.tenant), _target(request.target))
        return pb.ReleaseResponse(decision_id=batch.decision.id, document_ids=[each.head.id for each in batch.changes])

    async def Reject(self, caller: Caller, request: pb.RejectRequest) -> pb.RejectResponse:
        reject = self._review.confirm if request.withheld_only else self._review.reject
        batch = await reject(caller, tenant(request.tenant), _target(request.target))
        return pb.RejectResponse(decision_id=batch.decision.id, document_ids=[each.head.id for each in batch.changes])

    async def WatchEvents(
        self, caller: Caller, request: pb.WatchEventsRequest
    ) -> AsyncGenerator[pb.WatchEventsResponse, None]:
        events = self._incidents.events(
            caller, tenant(request.tenant), request.after, everything=request.all, follow=not request.no_follow
        )
        async with aclosing(events):
            async for event in events:
                yield pb.WatchEventsResponse(event=pb.Event(**to_proto.same_fields(event)))

    async def GetReport(self, caller: Caller, request: pb.GetReportRequest) -> pb.GetReportResponse:
        report = await self._reports.report(caller, tenant(request.tenant), *_period(request))
        return pb.GetReportResponse(**asdict(report))

    async def GetDecision(self, caller: Caller, request: pb.GetDecisionRequest) -> pb.GetDecisionResponse:
        decision = await self._incidents.decision(caller, tenant(request.tenant), DecisionId(request.decision_id))
        return await on_thread(lambda: pb.GetDecisionResponse(decision=_decision(decision)))

    async def Traceback(self, caller: Caller, request: pb.TracebackRequest) -> pb.TracebackResponse:
        subject = from_proto.subject(request.subject) if request.subject.WhichOneof("kind") else None
        if request.totals and subject is None:
            raise InvalidInput("totals", "needs a subject; name a document, an author or a source")
        size, where = page_size(request.page_size), _filter(request.filter)
        found = await self._incidents.traceback(
            caller, tenant(request.tenant), subject, size, request.page_token, where
        )
        token = found[-1].id if len(found) == size else ""
        users = []
        if subject and request.totals and not request.page_token:
            users = await self._incidents.exposure(caller, tenant(request.tenant), subject)
        return await on_thread(
            lambda: pb.TracebackResponse(
                decisions=map(_decision, found),
                next_page_token=token,
                calls=sum(each.calls for each in users),
                users=[pb.AffectedUser(**to_proto.same_fields(each)) for each in users],
            )
        )

    async def Revoke(self, caller: Caller, request: pb.RevokeRequest) -> pb.RevokeResponse:
        subject = from_proto.subject(request.subject)
        decision = await self._incidents.revoke(caller, tenant(request.tenant), subject, request.note)
        count = await self._incidents.count(caller, tenant(request.tenant), subject)
        traced = await self.Traceback(
            caller, pb.TracebackRequest(tenant=request.tenant, subject=request.subject, page_size=limits.DEFAULT_PAGE)
        )
        return await on_thread(
            lambda: pb.RevokeResponse(
                decision_id=decision.id,
                affected=traced.decisions,
                next_page_token=traced.next_page_token,
                documents=count,
            )
        )

    async def Restore(self, caller: Caller, request: pb.RestoreRequest) -> pb.RestoreResponse:
        subject = from_proto.subject(request.subject)
        decision = await self._incidents.restore(caller, tenant(request.tenant), subject)
        count = await self._incidents.count(caller, tenant(request.tenant), subject)
        return pb.RestoreResponse(decision_id=decision.id, documents=count)

    async def ListRevocations(self, caller: Caller, request: pb.ListRevocationsRequest) -> pb.ListRevocationsResponse:
        revocations = await self._incidents.revocations(caller, tenant(request.tenant))
        return await on_thread(
            lambda: pb.ListRevocationsResponse(
                revocations=[
                    pb.Revocation(**to_proto.same_fields(each, subject=_subject(each.subject))) for each in revocations
                ]
            )
        )

    async def Purge(self, caller: Caller, request: pb.PurgeRequest) -> pb.PurgeResponse:
        ids = from_proto.document_ids(request.document_ids)
        return pb.PurgeResponse(decision_id=(await self._incidents.purge(caller, tenant(request.tenant), ids)).id)

    def _info(self, head: DocumentRecord) -> DocumentInfo:
        return to_proto.document_info(head, self._trust, for_admin=True)


def _target(message: pb.ReviewTarget) -> ReviewTarget:
    ids = from_proto.document_ids(message.document_ids)
    editions = {DocumentId(id_): edition for id_, edition in message.editions.items()}
    revisions = {DocumentId(id_): revision for id_, revision in message.revisions.items()}
    return ReviewTarget(ids, tuple(message.fingerprints), message.finding, message.source, editions, revisions)


def _period(message: pb.GetReportRequest | pb.DecisionFilter) -> tuple[datetime | None, datetime | None]:
    try:
        return (
            message.since.ToDatetime(UTC) if message.HasField("since") else None,
            message.until.ToDatetime(UTC) if message.HasField("until") else None,
        )
    except (ValueError, OverflowError):
        raise InvalidInput("since", "or until is not a valid time; use the years 1 to 9999") from None


def _filter(message: pb.DecisionFilter) -> DecisionFilter:
    held = code(message.reason), message.document_id, message.source, message.tool
    return DecisionFilter(message.user, code(message.outcome), message.changed, *held, *_period(message))


def _review(edition: int, event: Event) -> pb.Review:
    message = pb.Review(edition=edition, kind=event.kind, caller=event.caller)
    message.time.FromDatetime(event.time)
    return message


def _subject(subject: Subject) -> pb.Subject:
    return pb.Subject(**{"document_id" if subject.kind is SubjectKind.DOCUMENT else subject.kind.value: subject.name})


def _decision(decision: Decision) -> pb.Decision:
    message = pb.Decision(
        id=decision.id,
        operation=decision.operation,
        caller=decision.caller,
        user=decision.user,
        outcome=decision.outcome,
        report=to_proto.report(decision, decision.rings, explain=True),
        used=[pb.PassageUse(**to_proto.same_fields(use)) for use in decision.used],
        query=decision.query,
        answer=decision.answer,
        changed=bool(decision.interventions),
        interventions=[
            pb.Intervention(**to_proto.same_fields(each, tier=each.tier and f"TIER_{each.tier.name}"))
            for each in decision.interventions
        ],
    )
    message.time.FromDatetime(decision.time)
    return message
