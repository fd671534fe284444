"""`Retrieve` and `Filter`: access, Ring 1 and Ring 2. `Generate` and `Verify` start the same way."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from trishield.domain import interventions
from trishield.domain.decisions import Intervention, RingRecord, Ruling, Stage
from trishield.domain.identity import Caller
from trishield.domain.ids import DocumentId, PassageId, Vectors
from trishield.domain.passages import Passage, Selection
from trishield.domain.records import replace
from trishield.domain.requests import Query, RetrieveResult
from trishield.domain.trust import Tier, TrustMap, source_name
from trishield.pipeline.decision_log import DecisionLog
from trishield.pipeline.executors import Executor
from trishield.pipeline.ports import RetrievalRing
from trishield.pipeline.retrieve.authorization import Authorizer, authorise
from trishield.pipeline.retrieve.candidates import CandidateScreen
from trishield.pipeline.retrieve.search import IndexSearch, Pooling
from trishield.telemetry.observer import Observer


@dataclass(frozen=True, slots=True)
class RetrievalService:
    retrievers: Sequence["Retriever"]
    """The first makes the record and the last makes the response. Only shadow mode has two."""
    trust: TrustMap
    decisions: DecisionLog

    async def retrieve(self, caller: Caller, query: Query) -> RetrieveResult:
        """The best passages from the index or, if the query brings candidates, from those."""
        query = authorise(self.trust, caller, query)
        results = [await retriever.retrieve(caller, query, for_panel=False) for retriever in self.retrievers]
        passages = results[-1].ranked
        decision = self.decisions.decide(
            caller,
            query.tenant,
            "Retrieve" if query.candidates is None else "Filter",
            "passages" if passages else "empty",
            results[0].records,
            user=query.principal.user,
            used=passages,
            query=query.text,
            held_back=held_back(results[0], results[-1]),
        )
        await self.decisions.record(decision)
        return RetrieveResult(decision, passages)


@dataclass(frozen=True, slots=True)
class RetrievalResult:
    ranked: tuple[Passage, ...] = ()
    evidence: tuple[tuple[Passage, ...], ...] = ()
    records: tuple[RingRecord, ...] = ()
    reserve: tuple[Passage, ...] = ()
    offered: Sequence[Passage] = ()
    """What would have been used with no rings."""
    judged: tuple[RingRecord, ...] = ()
    """The records, with their rulings on passages that no authority was asked about."""


def held_back(guarded: RetrievalResult, served: RetrievalResult) -> tuple[Intervention, ...]:
    """The two differ only in shadow mode, which alone sees what the index keeps from the rings."""
    is_shadow, searched = served is not guarded, any(each.stage is Stage.RETRIEVAL for each in guarded.judged)
    return interventions.in_passages(served.offered, guarded.judged, from_index=is_shadow and searched)


@dataclass(frozen=True, slots=True)
class _Pool:
    """What Ring 2 chooses among: readable, and past Ring 1."""

    passages: Sequence[Passage]
    inaccessible: Sequence[Ruling]
    screening: RingRecord
    vector: Vectors | None
    widened: frozenset[Tier]
    unscreened: Sequence[Passage]


@dataclass(frozen=True, slots=True)
class Retriever:
    authorizer: Authorizer
    index: IndexSearch
    pooling: Pooling
    screen: CandidateScreen
    ring: RetrievalRing
    observer: Observer
    executor: Executor

    async def retrieve(self, caller: Caller, query: Query, *, for_panel: bool) -> RetrievalResult:
        pool, selection = await self.executor.run(self._select, caller, query, for_panel=for_panel)
        if not self.authorizer.authorities:
            records = (*_access_record(pool.inaccessible), pool.screening, selection.record)
            offered = pool.unscreened[: query.top_k]
            return RetrievalResult(selection.ranked, selection.evidence, records, selection.reserve, offered, records)

        # Live authorities are asked about the passages in use. Only if they refuse one are they asked about the rest
        # of the pool, to replace it.
        cleared: set[PassageId] = set()
        vetoed: dict[PassageId, Ruling] = {}
        steps = (*selection.evidence, selection.reserve) if for_panel else (selection.ranked,)
        asking = [each for step in steps for each in step]
        while asking:
            refused = await self.authorizer.ask_authorities(query, asking)
            vetoed |= refused
            cleared |= {passage.id for passage in asking} - refused.keys()
            if refused:
                pool, selection = await self.executor.run(
                    self._select, caller, query, pool, vetoed, for_panel=for_panel
                )
            asking = [each for each in pool.passages if vetoed and each.id not in cleared and each.id not in vetoed]

        # The response names no passage that the authorities have not cleared. Admins still see what Ring 1 refused.
        screening = pool.screening
        access = _access_record(
            [*pool.inaccessible, *(ruling for ruling in screening.rulings if not ruling.kept), *vetoed.values()]
        )
        if screening.rulings:
            screening = replace(_about_only(screening, cleared), outcome="screened")
        records = (*access, screening, _about_only(selection.record, cleared))
        offered = [each for each in pool.unscreened if each.id not in vetoed][: query.top_k]
        judged = (*_access_record(pool.inaccessible), pool.screening, selection.record)
        evidence, reserve = (selection.evidence, selection.reserve) if for_panel else ((), ())
        return RetrievalResult(selection.ranked, evidence, records, reserve, offered, judged)

    def _select(
        self,
        caller: Caller,
        query: Query,
        pool: _Pool | None = None,
        vetoed: Collection[PassageId] = (),
        *,
        for_panel: bool,
    ) -> tuple[_Pool, Selection]:
        """Ring 2's choice from a pool, which is fetched again, wider, while a tier has too little that is usable."""
        # Only the top k will be used, and nothing can remove a passage from it.
        ranking_only = not (for_panel or self.authorizer.authorities or query.tool_results)
        vector = pool.vector if pool else self.index.query_vector(query) if query.candidates is None else None
        size, from_index = self.ring.pool_size(query.top_k), vector is not None and not query.tool_results
        pool = pool or self._fetch(caller, query, vector, frozenset(), ranking_only)
        while True:
            usable = [passage for passage in pool.passages if passage.id not in vetoed]
            with self.observer.ring(Stage.RETRIEVAL) as conclude:
                selection = self.ring.select(query.text, usable, query.top_k, cosine_scores=from_index)
                selection = replace(selection, record=conclude(selection.record))
            lost = [passage.tier for passage in pool.passages if passage.id in vetoed]
            widened = pool.widened | selection.wants_more | {tier for tier in set(lost) if lost.count(tier) * 2 > size}
            if for_panel and from_index and _is_flooded(selection, size):
                widened |= {Tier.STANDARD}
            if self.pooling(query, size, widened) == self.pooling(query, size, pool.widened):
                return pool, selection
            pool = self._fetch(caller, query, vector, widened, ranking_only)

    def _fetch(
        self, caller: Caller, query: Query, vector: Vectors | None, widened: frozenset[Tier], ranking_only: bool
    ) -> _Pool:
        """Access, the index unless the query brings candidates, and then Ring 1."""

        def needless(tier: Tier, higher: Sequence[Passage]) -> bool:
            return ranking_only and self.ring.is_outranked(tier, higher, query.top_k)

        sizes = self.pooling(query, self.ring.pool_size(query.top_k), widened)
        supplied, inaccessible = self.authorizer.admit_supplied(caller, query)
        if vector is None:
            supplied = supplied[: sizes.get(None)]
        indexed = [] if vector is None else self.index.nearest(query, vector, sizes, needless)
        passages, screening = self.screen.screen(query, supplied, indexed)
        unscreened = [*self._with_quarantined(query, supplied, inaccessible), *indexed]
        return _Pool(passages, inaccessible, screening, vector, widened, unscreened)

    def _with_quarantined(self, query: Query, supplied: list[Passage], refused: Sequence[Ruling]) -> list[Passage]:
        """Access drops the candidates of a quarantined document, but it was Ring 1 that decided so."""
        held = {ruling.passage_id for ruling in refused if ruling.reasons == (interventions.QUARANTINED,)}
        if not held:
            return supplied
        known = {passage.id: passage for passage in supplied}
        for each in query.candidates or ():
            if each.id in held:
                source = source_name(each.source)
                known[each.id] = replace(each, source=source, tier=self.authorizer.trust.tier(source))
        return [known[each.id] for each in (*(query.candidates or ()), *query.tool_results) if each.id in known]

    async def whole_document(self, caller: Caller, query: Query, document_id: DocumentId) -> RetrievalResult:
        """Every passage of one document, from the candidates if there are any. One that cannot be read has none."""

        def load() -> tuple[Sequence[Passage], RingRecord | None]:
            if query.candidates is None:
                return self.index.document(query, document_id), None
            own = tuple(each for each in query.candidates if each.document_id == document_id)
            supplied, _ = self.authorizer.admit_supplied(caller, replace(query, candidates=own))
            served = [each for each in supplied if each.document_id == document_id and each.tier is not Tier.BLOCKED]
            return self.screen.screen(query, served, [])

        passages, screening = await self.executor.run(load)
        if await self.any_refused(query, passages):
            return RetrievalResult()
        records = (screening,) if screening else ()
        offered = [each for each in query.candidates or () if each.document_id == document_id]
        return RetrievalResult(tuple(passages), (tuple(passages),) if passages else (), records, (), offered, records)

    async def any_refused(self, query: Query, passages: Sequence[Passage]) -> bool:
        return await self.authorizer.any_refused(query, passages)


def _is_flooded(selection: Selection, size: int) -> bool:
    """Passages with no author fill the standard pool, so a rival may lie just past it (guarantee 3)."""
    standard = [
        each for step in (*selection.evidence, selection.reserve) for each in step if each.tier is Tier.STANDARD
    ]
    return bool(selection.reserve) and 3 * sum(not each.author for each in standard) > 2 * size


def _access_record(refused: Sequence[Ruling]) -> Iterable[RingRecord]:
    return [RingRecord(Stage.ACCESS, "refused", rulings=tuple(refused))] if refused else []


def _about_only(record: RingRecord, cleared: Collection[PassageId]) -> RingRecord:
    return replace(record, rulings=tuple(ruling for ruling in record.rulings if ruling.passage_id in cleared))
