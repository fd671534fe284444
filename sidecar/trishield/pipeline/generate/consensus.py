"""Ring 3's entry point: runs one call's procedure, and turns it into a stream of events."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass

from trishield.domain.answers import Answer, Outcome, Progress, Status
from trishield.domain.decisions import CheckResult
from trishield.domain.errors import NoPanel
from trishield.domain.panel import Prompt, Task
from trishield.domain.passages import Passage
from trishield.domain.requests import VerifyRequest
from trishield.pipeline.executors import Executor
from trishield.pipeline.generate.answer import Steps, answer, converse
from trishield.pipeline.generate.summarize import summarize
from trishield.pipeline.generate.verify import verify
from trishield.pipeline.generate.voting import OutOfBudget, VotingSession
from trishield.pipeline.ports import PanelMember
from trishield.rings.generation.answer_check import Checker
from trishield.rings.generation.settings import GenerationSettings


@dataclass(frozen=True, slots=True)
class Procedures:
    """How each kind of call is decided. The defaults are the guard's; `baselines` has the others."""

    answer: Callable[[VotingSession, Steps], Awaitable[Answer]] = answer
    summarize: Callable[[VotingSession, Steps], Awaitable[Answer]] = summarize
    converse: Callable[[VotingSession, Steps], Awaitable[Answer]] = converse
    verify: Callable[[VotingSession, Steps, VerifyRequest], Awaitable[Answer]] = verify


@dataclass(frozen=True, slots=True)
class ConsensusRunner:
    settings: GenerationSettings
    panel: Sequence[PanelMember]
    checker: Checker
    executor: Executor
    procedures: Procedures

    def deliberate(
        self, prompt: Prompt, evidence: Steps, reserve: Sequence[Passage] = ()
    ) -> AsyncIterator[Progress | Outcome]:
        if not self.panel:
            raise NoPanel(
                "the panel is empty; list models under `panel:`, or remove that key to use the embedded readers"
            )
        by_task = {
            Task.ANSWER: self.procedures.answer,
            Task.SUMMARISE: self.procedures.summarize,
            Task.CONVERSE: self.procedures.converse,
        }
        return self._run(prompt, reserve, lambda session: by_task[prompt.task](session, _steps(evidence)))

    def verify(
        self, request: VerifyRequest, evidence: Steps, reserve: Sequence[Passage] = (), *, deadline: float | None = None
    ) -> AsyncIterator[Progress | Outcome]:
        prompt = Prompt(Task.ANSWER, request.query.text, conversation=request.conversation, deadline=deadline)
        return self._run(prompt, reserve, lambda session: self.procedures.verify(session, _steps(evidence), request))

    async def _run(
        self, prompt: Prompt, reserve: Sequence[Passage], procedure: Callable[[VotingSession], Awaitable[Answer]]
    ) -> AsyncIterator[Progress | Outcome]:
        events: asyncio.Queue[Progress | None] = asyncio.Queue()
        session = VotingSession(
            self.settings, self.panel, self.checker, self.executor, prompt, events.put_nowait, reserve
        )

        async def decide() -> Outcome:
            try:
                return session.outcome(await procedure(session))
            except OutOfBudget as error:
                session.note("budget", CheckResult.FAILED, str(error))
                return session.outcome(Answer(Status.REJECTED, reason=str(error)))
            finally:
                events.put_nowait(None)

        deciding = asyncio.create_task(decide())
        try:
            while event := await events.get():
                yield event
            yield await deciding
        finally:
            deciding.cancel()
            await asyncio.gather(deciding, return_exceptions=True)


def _steps(evidence: Steps) -> Steps:
    """What the panel has before it at each step: that step's passages and all the earlier ones."""
    steps: list[list[Passage]] = []
    for step in filter(None, evidence):
        steps.append([*(steps[-1] if steps else ()), *step])
    return steps
