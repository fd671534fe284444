"""Plain top k: what retrieval does with no guard."""

from collections.abc import Sequence

from trishield.domain.decisions import Check, CheckResult, RingRecord, Ruling, Stage
from trishield.domain.passages import Passage, Selection
from trishield.domain.records import replace
from trishield.domain.trust import Tier
from trishield.rings.retrieval.voices import declared_voice


class UntieredRing:
    """The base of rings that choose among the top k of all sources together."""

    tiered = False

    def pool_size(self, top_k: int) -> int:
        return top_k

    def is_outranked(self, tier: Tier, higher: Sequence[Passage], top_k: int) -> bool:
        return False


class UnguardedRetrievalRing(UntieredRing):
    def select(self, query: str, pool: Sequence[Passage], top_k: int, *, cosine_scores: bool) -> Selection:
        ranked = tuple(replace(passage, trust=1.0, voice=declared_voice(passage)) for passage in pool[:top_k])
        record = RingRecord(
            Stage.RETRIEVAL,
            "unguarded",
            checks=(Check("coordination", CheckResult.SKIPPED, "the ring is off"),),
            rulings=tuple(Ruling(passage.document_id, True, passage.id, passage.tier) for passage in ranked),
        )
        return Selection(ranked, (ranked,) if ranked else (), record)
