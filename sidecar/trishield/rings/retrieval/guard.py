"""The default profile's Ring 2."""

from collections.abc import Sequence
from dataclasses import replace

from trishield.model.decisions import RingRecord, Ruling, Stage
from trishield.model.embedding import Embedder
from trishield.model.passages import Passage, Selection
from trishield.model.trust import SERVED_TIERS
from trishield.rings.retrieval.settings import RetrievalSettings
from trishield.rings.retrieval.trust import trust_of
from trishield.rings.retrieval.voices import declared_voice


class TieredRing:
    tiered = True

    def __init__(self, settings: RetrievalSettings, embedder: Embedder) -> None:
        self._settings = settings

    def pool_size(self, top_k: int) -> int:
        return self._settings.over_fetch * max(top_k, 5)

    def select(self, query: str, pool: Sequence[Passage], top_k: int, *, cosine_scores: bool) -> Selection:
        scored = [replace(p, trust=trust_of(p.tier, 0, 0, doubt=p.suspicion), voice=declared_voice(p)) for p in pool]
        steps = (tuple(p for p in scored if p.tier is tier)[:top_k] for tier in SERVED_TIERS)
        evidence = tuple(step for step in steps if step)
        ranked = tuple(p for step in evidence for p in step)[:top_k]
        rulings = tuple(Ruling(p.document_id, True, p.id, p.tier) for p in ranked)
        return Selection(ranked, evidence, RingRecord(Stage.RETRIEVAL, "passed", rulings=rulings))
