"""One guarded call: check the request, check the reply, and store one decision however the call ends."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import TracebackType
from typing import Self

from trishield.access.permissions import end_user, require
from trishield.domain import interventions
from trishield.domain.decisions import Decision, RingRecord, Stage
from trishield.domain.errors import DomainError, Overloaded
from trishield.domain.exchange import Edits, ExchangeReport, ModelRequest, ReplyStatus
from trishield.domain.identity import Caller, Role
from trishield.domain.ids import PassageId
from trishield.domain.panel import Usage
from trishield.domain.records import replace
from trishield.pipeline.decision_log import DecisionLog
from trishield.pipeline.proxy.reply_check import ChoiceCheck, ReplyCheck, ReplyRules
from trishield.pipeline.proxy.request_check import FoundText, RequestCheck, ScreenedRequest
from trishield.pipeline.queues import FairQueue
from trishield.telemetry.observer import Observer

_log = logging.getLogger(__name__)
_SHADOW_BACKLOG = 256
_SHADOW_DRAIN_SECONDS = 10
_SCANNED_IN_PLACE_CHARS = 64_000


@dataclass(slots=True)
class ProxyService:
    requests: RequestCheck
    replies: ReplyRules
    queue: FairQueue
    decisions: DecisionLog
    observer: Observer
    _shadowing: set[asyncio.Task[None]] = field(default_factory=set)
    _open_calls: int = 0

    @contextmanager
    def open_call(self) -> Iterator[None]:
        """A call that waits for a model costs little but memory, so there is a limit and no queue."""
        if self._open_calls >= self.replies.settings.open_calls:
            raise Overloaded("too many calls and streams are open; retry shortly", retry_after=1)
        self._open_calls += 1
        try:
            yield
        finally:
            self._open_calls -= 1

    def exchange(self, caller: Caller, request: ModelRequest, operation: str) -> "Exchange":
        require(caller, Role.READ, request.tenant)
        source = request.source or self.replies.settings.pasted_source
        request = replace(request, principal=end_user(caller, request.principal), source=source)
        return Exchange(self, caller, request, operation)

    def in_shadow(self, exchange: "Exchange", check_reply: Callable[[], Awaitable[object]]) -> None:
        """Makes the record of a call whose request and reply have already passed as they were."""

        async def record() -> None:
            try:
                with self.observer.span("trishield.shadow"):
                    async with exchange:
                        await exchange.check_request()
                        if exchange.checks_reply:
                            await check_reply()
                        await exchange.finish()
            except DomainError as error:
                _log.info("shadow check failed: %s", error)

        if len(self._shadowing) >= _SHADOW_BACKLOG:
            exchange.abandon("skipped")
            return
        self._shadowing.add(task := asyncio.create_task(record()))
        task.add_done_callback(self._shadowing.discard)

    async def close(self) -> None:
        if self._shadowing:
            _, late = await asyncio.wait(self._shadowing, timeout=_SHADOW_DRAIN_SECONDS)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)


class Exchange:
    """`check_request`, then each `choice` of the reply, then `finish`. The steps may come in different calls.

    Leaving its `async with` block before `finish`, or calling `abandon`, stores what was decided until then.
    """

    def __init__(self, service: ProxyService, caller: Caller, request: ModelRequest, operation: str) -> None:
        self._service = service
        self._request = request
        self._caller = caller
        # The id goes out in a stream's headers, long before the outcome is known.
        self.draft = service.decisions.decide(caller, request.tenant, operation, "", user=request.principal.user)
        self._found = FoundText(request, [()] * len(request.prompt))
        self._screened: ScreenedRequest | None = None
        self._reply: ReplyCheck | None = None
        self._stored: asyncio.Task[ExchangeReport] | None = None
        self._ended = False

    @property
    def decision_id(self) -> str:
        return self.draft.id

    @property
    def checks_reply(self) -> bool:
        """If not, the request held no retrieved text, and the reply passes untouched."""
        return self._reply is not None

    @property
    def unscreened(self) -> tuple[str, ...]:
        return self._found.unscreened

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        failed = "failed" if isinstance(error, Exception) and not isinstance(error, ConnectionError) else "cancelled"
        self.abandon(error.reason.lower() if isinstance(error, DomainError) else failed)

    async def check_request(self) -> Edits:
        service, request = self._service, self._request
        size = sum(len(each.text) for each in request.prompt)
        if size <= _SCANNED_IN_PLACE_CHARS:
            self._found = service.requests.find(request)
        else:
            self._found = await service.requests.executor.run(service.requests.find, request)
        if not self._found:
            # Nothing more will be decided, so the decision is committed while the model works.
            self._ended, self._stored = True, asyncio.create_task(self._store_unchecked())
            return Edits()
        async with service.queue.turn(request.tenant, size, self._caller.deadline):
            self._screened = await service.requests.screen(self._caller, self._found)
        self._reply = ReplyCheck(service.replies, request, self._screened)
        return self._screened.edits

    def choice(self, number: int = 0) -> ChoiceCheck:
        assert self._reply
        return self._reply.choice(number)

    def discard_reply(self) -> None:
        """None of it was shown, and the model has been asked again. Its refused calls stay on record."""
        assert self._reply
        self._reply.choices.clear()

    async def finish(self) -> ExchangeReport:
        """It returns once the decision is stored (guarantee 6)."""
        if self._stored:
            return await asyncio.shield(self._stored)
        reply, screened = self._reply, self._screened
        assert reply and screened
        status, reason, sentences, record = await reply.conclude()
        with self._service.observer.ring(Stage.GENERATION, reply.seconds) as conclude:
            record = conclude(record)
        released = [each.result for each in sentences if not each.withheld]
        cited = {citation.passage_id for each in released if each.passed for citation in each.citations}
        decision = self._decide(status.value, [record], cited, "\n".join(each.text for each in released))
        self._ended = True
        await self._service.decisions.record(decision)
        usage = sum((outcome.usage for outcome in reply.challenges), Usage())
        refused = tuple(reply.refused_calls)
        return ExchangeReport(
            decision, status, reason, sentences, screened.cut, refused, self.unscreened, screened.skipped, usage
        )

    def abandon(self, outcome: str) -> None:
        if self._reply:
            self._reply.close()
        if not self._ended:
            self._ended = True
            self._service.decisions.record_later(self._decide(outcome))

    async def _store_unchecked(self) -> ExchangeReport:
        records = []
        for stage in (Stage.INGEST, Stage.RETRIEVAL, Stage.GENERATION):
            with self._service.observer.ring(stage) as conclude:
                records.append(conclude(RingRecord(stage, "nothing_to_screen")))
        decision = replace(self.draft, outcome=ReplyStatus.UNCHECKED.value, rings=tuple(records))
        await self._service.decisions.record(decision)
        return ExchangeReport(decision, ReplyStatus.UNCHECKED, unscreened=self.unscreened)

    def _decide(
        self, outcome: str, records: Iterable[RingRecord] = (), cited: Collection[PassageId] = (), answer: str = ""
    ) -> Decision:
        draft, screened = self.draft, self._screened
        if screened is None:
            return replace(draft, outcome=outcome)
        decision = self._service.decisions.decide(
            self._caller,
            draft.tenant,
            draft.operation,
            outcome,
            (*screened.records, *records),
            user=draft.user,
            used=screened.shown if draft.enforced else screened.given,
            cited=cited,
            query=screened.query.text,
            answer=answer,
            held_back=interventions.in_passages(screened.given, screened.records),
            tools=[each.place for each in self._reply.refused_calls] if self._reply else (),
        )
        return replace(decision, id=draft.id, time=draft.time, trace_id=draft.trace_id)
