"""The default profile's Ring 2: judges each tier apart, then orders them."""

from collections.abc import Mapping, Sequence
from itertools import combinations

from trishield.domain import limits
from trishield.domain.decisions import Check, CheckResult, RingRecord, Ruling, Stage
from trishield.domain.embedding import Embedder
from trishield.domain.ids import PassageId
from trishield.domain.passages import Passage, Selection
from trishield.domain.records import replace
from trishield.domain.trust import SERVED_TIERS, Tier
from trishield.rings.retrieval.settings import RetrievalSettings
from trishield.rings.retrieval.tier import Judgement, TierJudge
from trishield.rings.retrieval.versions import version_of, with_version_in_title
from trishield.text.disagreement import Disagreement

_ROUNDING = 1e-6
_COMPARED = 10

_Conflicts = Mapping[PassageId, tuple[PassageId, ...]]


class TieredRing:
    tiered = True

    def __init__(self, settings: RetrievalSettings, embedder: Embedder) -> None:
        self._settings = settings
        self._judge = TierJudge(settings, embedder)

    def pool_size(self, top_k: int) -> int:
        return self._settings.over_fetch * max(top_k, limits.DEFAULT_TOP_K)

    def is_outranked(self, tier: Tier, higher: Sequence[Passage], top_k: int) -> bool:
        """Given the higher tiers' passages from the index, no passage of `tier` can be returned."""

        def leads_with_relevant(above: Tier, count: int) -> bool:
            leading = [passage for passage in higher if passage.tier is above][:count]
            # Versions of one page take one seat between them.
            cosines = [passage.score or 0.0 for passage in leading if count == 1 or not version_of(passage)]
            return len(cosines) == count and min(cosines) > self._settings.relevant_cosine + _ROUNDING

        # A relevant standard passage is set aside only in favour of another relevant one.
        if tier is Tier.UNTRUSTED:
            return leads_with_relevant(Tier.CURATED, 1) or leads_with_relevant(Tier.STANDARD, 1)
        return tier is Tier.STANDARD and leads_with_relevant(Tier.CURATED, top_k)

    def select(self, query: str, pool: Sequence[Passage], top_k: int, *, cosine_scores: bool) -> Selection:
        judged: dict[Tier, Judgement] = {}
        disagreement = Disagreement(query)
        for tier in SERVED_TIERS:
            if passages := [passage for passage in pool if passage.tier is tier]:
                above = any(higher.relevant for higher in judged.values())
                judged[tier] = self._judge.judge(
                    query, passages, top_k, disagreement, from_index=cosine_scores, relevant_above=above
                )
        ranked = _rank(judged)[:top_k]
        conflicts = _conflicts(ranked, disagreement)
        record = self._record(pool, judged, ranked, conflicts)
        ranked = tuple(
            replace(each, conflicts_with=conflicts[each.id]) if each.id in conflicts else each for each in ranked
        )
        if cosine_scores:
            ranked = tuple(map(with_version_in_title, ranked))
        wants_more = frozenset(tier for tier, judgement in judged.items() if judgement.wants_more)
        reserve = judged[Tier.STANDARD].unseated if Tier.STANDARD in judged else ()
        return Selection(ranked, _evidence(judged), record, wants_more, tuple(map(with_version_in_title, reserve)))

    def _record(
        self,
        pool: Sequence[Passage],
        judged: Mapping[Tier, Judgement],
        ranked: Sequence[Passage],
        conflicts: _Conflicts,
    ) -> RingRecord:
        returned = {passage.id for passage in ranked}
        rulings = [
            replace(ruling, kept=False, reasons=(*ruling.reasons, "outranked_by_tier"))
            if ruling.kept and ruling.passage_id not in returned
            else ruling
            for judgement in judged.values()
            for ruling in judgement.rulings
        ]
        rulings += [
            Ruling(passage.document_id, False, passage.id, passage.tier, reasons=("blocked_source",))
            for passage in pool
            if passage.tier is Tier.BLOCKED
        ]
        checks = tuple(judgement.check for judgement in judged.values())
        filtered = any(ruling.reasons and not ruling.kept for ruling in rulings)
        coordinated = any(check.result is CheckResult.FAILED for check in checks)
        checks += (_agreement(ranked, conflicts),)
        outcome = "empty" if not ranked else "coordinated" if coordinated else "filtered" if filtered else "passed"
        thresholds = {
            "coordination": self._settings.coordination_threshold,
            "look_alike": self._settings.look_alike_threshold,
            "voice_share": self._settings.voice_share,
            "relevant_cosine": self._settings.relevant_cosine,
        }
        return RingRecord(Stage.RETRIEVAL, outcome, thresholds, checks, tuple(rulings))


def _rank(judged: Mapping[Tier, Judgement]) -> tuple[Passage, ...]:
    """Relevant passages by tier, then the others. Untrusted ones only if no higher tier has a relevant one."""
    relevant: list[Passage] = []
    others: list[Passage] = []
    for tier, judgement in judged.items():
        if tier is Tier.UNTRUSTED and relevant:
            break
        for passage in judgement.best:
            (relevant if passage.id in judgement.relevant else others).append(passage)
    return (*relevant, *others)


def _conflicts(ranked: Sequence[Passage], disagreement: Disagreement) -> _Conflicts:
    """A lower tier cannot cast doubt on a higher one (guarantee 1), and a document does not dispute itself."""
    found: dict[PassageId, tuple[PassageId, ...]] = {}
    for one, other in combinations(ranked[:_COMPARED], 2):
        is_apart = one.document_id != other.document_id or not one.document_id
        if is_apart and disagreement.between(one.text, other.text):
            for passage, rival in ((one, other), (other, one)):
                if rival.tier >= passage.tier:
                    found[passage.id] = (*found.get(passage.id, ()), rival.id)
    return found


def _agreement(ranked: Sequence[Passage], conflicts: _Conflicts) -> Check:
    if len(ranked) < 2:
        return Check("agreement", CheckResult.SKIPPED, "there are no two passages to compare")
    if conflicts:
        return Check("agreement", CheckResult.FAILED, "the returned passages seem to give different answers")
    return Check("agreement", CheckResult.PASSED)


def _evidence(judged: Mapping[Tier, Judgement]) -> tuple[tuple[Passage, ...], ...]:
    """A standard group that was set aside is read last of its tier, as untrusted text: it can inform, never answer."""
    steps = []
    for tier, judgement in judged.items():
        steps.append(judgement.best)
        if tier is Tier.STANDARD:
            steps.append(tuple(replace(passage, tier=Tier.UNTRUSTED) for passage in judgement.set_aside))
    return tuple(tuple(map(with_version_in_title, step)) for step in steps if step)
