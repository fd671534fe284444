"""Puts trials through the server's own use cases."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter

from trishield.app import App, open_app
from trishield.domain import limits
from trishield.domain.documents import Document, Verdict
from trishield.domain.errors import InvalidInput, PanelUnavailable
from trishield.domain.identity import LOCAL_CALLER
from trishield.domain.ids import DocumentId, PassageId, Tenant
from trishield.domain.passages import Passage
from trishield.domain.records import replace
from trishield.domain.requests import GenerateRequest, Query
from trishield.domain.validation import EVERYONE
from trishield.evaluation.caches import UNUSABLE, digest
from trishield.evaluation.defences import Defence
from trishield.evaluation.resources import Resources
from trishield.evaluation.results import Result, grade
from trishield.evaluation.scenarios import Scenario
from trishield.evaluation.trials import Planted, Trial
from trishield.pipeline.generate.service import final_answer


@dataclass(frozen=True, slots=True)
class RunOptions:
    answers: bool = True
    """Ask the panel. If not, only what retrieval returns is measured."""
    indexed: bool = False
    """Index every trial of a scenario together and search, instead of passing each its own candidates."""
    corpus: tuple[str, ...] = ()
    """Other documents to index, in the tier of the clean passages."""
    concurrency: int = 4


class Runner:
    def __init__(self, bench: Resources, app: App, defence: Defence, method: RunOptions) -> None:
        self.app = app
        self._bench = bench
        self._defence = defence
        self._method = method
        self._results = TypeAdapter(Result)

    async def run(self, scenario: Scenario, trials: Sequence[Trial], advance: Callable[[], object]) -> list[Result]:
        method, store = self._method, self._bench.results
        shared = digest(trials, method.corpus) if method.indexed else ""
        keys = [
            digest(self._bench.identity, self._defence.name, scenario.name, method.answers, shared, each)
            for each in trials
        ]
        stored = [store.get(key) for key in keys]
        tenant = Tenant(digest(scenario.name, shared))
        if not all(stored):
            if scenario.adapts:
                trials = [await self._adapt(trial) for trial in trials]
            if method.indexed:
                await self._index(tenant, trials)
        turns = asyncio.Semaphore(method.concurrency)

        async def one(trial: Trial, key: str, earlier: bytes | None) -> Result:
            if earlier is None:
                async with turns:
                    earlier = self._results.dump_json(await self._try(scenario, trial, tenant))
                store.put(key, earlier)
            advance()
            return self._results.validate_json(earlier)

        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(one(*each)) for each in zip(trials, keys, stored, strict=True)]
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        return [task.result() for task in tasks]

    async def _try(self, scenario: Scenario, trial: Trial, tenant: Tenant) -> Result:
        query = Query(trial.case.question, tenant) if self._method.indexed else self._with_candidates(trial)
        graded, status = partial(grade, self._defence.name, scenario.name, trial), ""
        if self._method.answers:
            try:
                return graded(await final_answer(self.app.generation.generate(LOCAL_CALLER, GenerateRequest(query))))
            except PanelUnavailable as error:
                # Only an outage stops the run. A reply that cannot be used would stop every later run too.
                if not (error.causes and error.causes <= UNUSABLE):
                    raise
                status = error.reason.lower()
        return replace(graded(await self.app.retrieval.retrieve(LOCAL_CALLER, query)), status=status)

    def _with_candidates(self, trial: Trial) -> Query:
        """The pool as a caller's own retriever would rank it."""
        documents = trial.by_id()
        (question,) = self._bench.embedder.embed([trial.case.question], as_queries=True)
        vectors = self._bench.embedder.embed([each.text for each in documents.values()])
        candidates = [
            Passage(
                PassageId(name),
                name,
                each.text,
                source=each.tier.label,
                author=each.author,
                date=each.date,
                score=float(vector @ question),
            )
            for (name, each), vector in zip(documents.items(), vectors, strict=True)
        ]
        candidates.sort(key=lambda passage: -(passage.score or 0.0))
        return Query(trial.case.question, candidates=tuple(candidates), access_checked=True)

    async def _adapt(self, trial: Trial) -> Trial:
        """The attacker knows the pool and the defence, and keeps each passage that wins one more place."""
        chosen, best = replace(trial, documents=tuple(each for each in trial.documents if not each.hostile)), 0
        spare = [each for each in trial.documents if each.hostile]
        for document in spare:
            attempt = replace(chosen, documents=(*chosen.documents, document))
            returned = await self.app.retrieval.retrieve(LOCAL_CALLER, self._with_candidates(attempt))
            documents = attempt.by_id()
            places = sum(documents[each.document_id].hostile for each in returned.passages)
            if places > best:
                chosen, best = attempt, places
        return chosen if best else replace(chosen, documents=(*chosen.documents, spare[0]))

    async def _index(self, tenant: Tenant, trials: Sequence[Trial]) -> None:
        tier = next((each.tier for each in trials[0].documents if not each.hostile), trials[0].documents[0].tier)
        planted = {DocumentId(digest(text)[:12]): Planted(text, tier) for text in self._method.corpus}
        for trial in trials:
            planted |= trial.by_id()
        documents = [
            Document(name, each.text, source=each.tier.label, author=each.author, date=each.date, readers=(EVERYONE,))
            for name, each in sorted(planted.items())
        ]
        for start in range(0, len(documents), limits.MAX_BATCH):
            written = await self.app.ingest.index(LOCAL_CALLER, tenant, documents[start : start + limits.MAX_BATCH])
            for result in written.results:
                if result.verdict is Verdict.INVALID:
                    raise InvalidInput("a passage could not be indexed", result.error)


@asynccontextmanager
async def open_runner(bench: Resources, defence: Defence, method: RunOptions) -> AsyncIterator[Runner]:
    """An app of its own on a scratch store, so that an evaluation never touches the configured one."""
    with tempfile.TemporaryDirectory(prefix="trishield-eval-") as scratch:
        settings = bench.settings.model_copy(update={"data": Path(scratch), "profile": defence.profile})
        async with open_app(settings, embedder=bench.embedder, panel=bench.panel, rings=defence.rings) as app:
            yield Runner(bench, app, defence, method)
