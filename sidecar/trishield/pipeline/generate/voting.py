"""One call before the panel: its rounds, its budgets and its record."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from trishield.domain.answers import Answer, Outcome, Progress
from trishield.domain.decisions import Check, CheckResult, RingRecord, Ruling, Stage, Vote
from trishield.domain.errors import MemberFailed, PanelUnavailable
from trishield.domain.ids import PassageId
from trishield.domain.panel import Prompt, Reply, Task, Usage
from trishield.domain.passages import Passage
from trishield.domain.records import replace
from trishield.domain.trust import Tier
from trishield.pipeline.executors import Executor, stop_if_abandoned
from trishield.pipeline.generate.context_budget import fit
from trishield.pipeline.ports import PanelMember
from trishield.rings.generation.agreement import Agreement
from trishield.rings.generation.answer_check import Checker
from trishield.rings.generation.links import LinkPolicy
from trishield.rings.generation.quorum import VoteCount, votes_needed
from trishield.rings.generation.refusals import bearing_on, declines, only_echoes
from trishield.rings.generation.settings import GenerationSettings
from trishield.rings.generation.support import SupportCheck
from trishield.rings.generation.tools import already_made


class OutOfBudget(Exception):
    """Its message is the reason for the refusal."""


class PanelRefused(PanelUnavailable):
    """Members would not reply to this prompt, which may be the doing of a passage in it."""


class VotingSession:
    def __init__(
        self,
        settings: GenerationSettings,
        panel: Sequence[PanelMember],
        checker: Checker,
        executor: Executor,
        prompt: Prompt,
        report: Callable[[Progress], None],
        reserve: Sequence[Passage] = (),
    ) -> None:
        self.settings = settings
        self.panel = panel
        self.checker = checker
        self.compute = executor.run
        """For all work that reads text, whose cost is in others' hands."""
        self.prompt = prompt
        self.reserve = reserve
        """Standard passages that found no seat in Ring 2. Only the challenge reads them."""
        self.agreement = Agreement(prompt.question, checker.semantics)
        self.passage_budget = min((member.passage_budget for member in panel), default=0)
        self.least_confidence = self.settings.least_confidence
        """The challenge lowers it."""
        self._report = report
        self._deadline = time.monotonic() + self.settings.time_budget_seconds
        self._rounds = 0
        self._votes: list[Vote] = []
        self._checks: dict[str, Check] = {}
        self._read: dict[PassageId, Passage] = {}
        self._notes: list[str] = []
        self._usage = Usage()

    async def vote(
        self,
        purpose: str,
        passages: Sequence[Passage],
        prompt: Prompt | None = None,
        members: Sequence[PanelMember] = (),
    ) -> VoteCount:
        """One round. It ends as soon as a quorum is settled, or can no longer be present."""
        if self._rounds >= self.settings.max_rounds:
            raise OutOfBudget("the checks needed more rounds than max_rounds allows")
        self._rounds += 1
        self._report(Progress(Stage.GENERATION, purpose))
        is_short = sum(len(passage.text) for passage in passages) <= self.passage_budget
        shown = self._show(passages) if is_short else await self.compute(self._show, passages)
        prompt = replace(prompt or self.prompt, passages=shown)
        members = members or self.panel
        tally = VoteCount(votes_needed(self.settings.quorum, len(members)))
        failures: list[MemberFailed] = []
        asking = {asyncio.create_task(member.ask(prompt)): member for member in members}
        self._usage += Usage(model_calls=len(members))
        try:
            while asking and not tally.settled and len(members) - len(failures) >= tally.needed:
                task = await self._next(list(asking))
                name = asking.pop(task).name
                try:
                    result, side = await self.compute(self._count, task.result(), tally, prompt)
                except MemberFailed as failure:
                    failures.append(failure)
                    result, side = failure.cause, None
                self._votes.append(Vote(name, self._rounds, purpose, result, side))
        finally:
            for task, member in asking.items():
                task.cancel()
                self._votes.append(Vote(member.name, self._rounds, purpose, "cancelled"))
            await asyncio.gather(*asking, return_exceptions=True)
        if len(members) - len(failures) < tally.needed:
            raise _unavailable(failures, tally.needed, len(members))
        return tally

    def support(self, passages: Sequence[Passage], *, in_context: bool = True) -> SupportCheck:
        """Its work ends soon after the call is cancelled or out of time. In context, the conversation counts too."""
        if not in_context:
            return self.checker.support(passages, checkpoint=self._checkpoint)
        return self.checker.support(passages, self.prompt.question, self.prompt.conversation, self._checkpoint)

    def within_budget(self, passages: Iterable[Passage]) -> Iterator[Passage]:
        for passage in passages:
            self._checkpoint()
            yield passage

    def links(self, passages: Sequence[Passage]) -> LinkPolicy:
        return self.checker.links(passages, self.prompt.question, self.prompt.conversation)

    def record(self, check: Check) -> bool:
        """Returns whether it held. A later result of a check takes the place of an earlier one."""
        self._checks[check.name] = check
        return check.result is not CheckResult.FAILED

    def note(self, name: str, result: CheckResult, reason: str = "") -> None:
        self.record(Check(name, result, reason))

    def record_consensus(self, tally: VoteCount) -> None:
        if len(self.panel) == 1:
            self.note("consensus", CheckResult.SKIPPED, "the panel has one member")
            return
        share = max(len(tally.largest), tally.abstentions) / len(self.panel)
        result = CheckResult.PASSED if tally.settled else CheckResult.FAILED
        self.record(Check("consensus", result, score=share, threshold=self.settings.quorum))

    def outcome(self, answer: Answer) -> Outcome:
        citations = [*answer.citations, *(citation for claim in answer.claims for citation in claim.citations)]
        cited = {citation.passage_id for citation in citations}
        for name in ("consensus", "challenge", "citations", "links", "support"):
            self._checks.setdefault(name, Check(name, CheckResult.SKIPPED, "it did not apply"))
        record = RingRecord(
            Stage.GENERATION,
            answer.status.value,
            thresholds={"quorum": self.settings.quorum, "voice_ratio": self.settings.voice_ratio},
            checks=tuple(self._checks.values()),
            rulings=tuple(
                Ruling(p.document_id, True, p.id, p.tier, reasons=("cited" if p.id in cited else "read",))
                for p in self._read.values()
            ),
            votes=tuple(self._votes),
        )
        notes = tuple(dict.fromkeys((*answer.notes, *self._notes)))
        return Outcome(replace(answer, notes=notes), record, tuple(self._read.values()), self._usage)

    def count_as_read(self, passages: Sequence[Passage]) -> None:
        for passage in passages:
            self._read.setdefault(passage.id, passage)

    def _checkpoint(self) -> None:
        stop_if_abandoned()
        if time.monotonic() > self._deadline:
            raise OutOfBudget("the checks took longer than time_budget_seconds allows")

    def _show(self, passages: Sequence[Passage]) -> tuple[Passage, ...]:
        self.count_as_read(passages)
        fitted = fit(passages, self.passage_budget)
        if fitted != list(passages):
            self._notes.append("Some passages were shortened or left out to fit the panel's context.")
        return tuple(fitted)

    async def _next(self, tasks: list[asyncio.Task[Reply]]) -> asyncio.Task[Reply]:
        """Of replies that are ready together, the earliest member's, so that a round can be repeated."""
        if not any(task.done() for task in tasks):
            await asyncio.wait(tasks, timeout=self._deadline - time.monotonic(), return_when=asyncio.FIRST_COMPLETED)
        for task in tasks:
            if task.done():
                return task
        raise PanelUnavailable(
            f"the panel took more than {self.settings.time_budget_seconds:g} s; raise time_budget_seconds or use "
            "faster models"
        )

    def _count(self, reply: Reply, tally: VoteCount, prompt: Prompt) -> tuple[str, int | None]:
        self._usage += replace(reply.usage, model_calls=max(0, reply.usage.model_calls - 1))
        if reply.tool_calls:
            abstains = already_made(reply.tool_calls, self.prompt.conversation)
        elif prompt.task is Task.ANSWER:
            if only_echoes(reply.claim, prompt.question, prompt.passages):
                text_too = only_echoes(reply.text, prompt.question, prompt.passages)
                reply = replace(reply, claim="" if text_too else reply.text)
            abstains = declines(reply, prompt.passages)
        else:
            abstains = not (reply.claim or reply.text)
        if abstains or (reply.confidence is not None and reply.confidence < self.least_confidence):
            tally.abstentions += 1
            return "no_answer", None
        # A summary makes no one claim to agree on. Each of its sentences is checked instead.
        agree = (lambda *_: True) if prompt.task is Task.SUMMARISE else self.agreement.agree
        return "answered", tally.add(replace(reply, text=reply.text or reply.claim), agree)


async def vote_with_refusal_retry(
    session: VotingSession, purpose: str, passages: Sequence[Passage], prompt: Prompt | None = None
) -> VoteCount:
    """A round and, if a passage may have told the panel not to answer, another on just what seems to answer."""
    # The embedded readers take no instructions, and curated text is trusted to give none.
    if all(m.provider == "embedded" for m in session.panel) or all(p.tier is Tier.CURATED for p in passages):
        return await session.vote(purpose, passages, prompt)
    try:
        tally, refused = await session.vote(purpose, passages, prompt), False
    except PanelRefused:
        tally, refused = VoteCount(needed=1, abstentions=1), True
    if tally.agreed or not tally.abstentions:
        return tally
    cut = await session.compute(bearing_on, session.prompt.question, passages)
    if not cut or (not refused and cut == [each for each in passages if each.tier is not Tier.CURATED]):
        return tally
    again = await session.vote("unjam", cut, prompt)
    return again if again.agreed or not tally.settled else tally


def _unavailable(failures: Sequence[MemberFailed], needed: int, members: int) -> PanelUnavailable:
    kind = PanelRefused if any(failure.cause == "refused" for failure in failures) else PanelUnavailable
    waits = [failure.retry_after for failure in failures if failure.retry_after is not None]
    causes = "; ".join(dict.fromkeys(map(str, failures)))
    message = f"{len(failures)} of {members} panel members failed, and a quorum needs {needed}: {causes}"
    error = kind(message, retry_after=min(waits, default=None))
    error.causes = frozenset(failure.cause for failure in failures)
    return error
