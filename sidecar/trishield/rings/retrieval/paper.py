"""Ring 2 as TriShieldRAG (arXiv:2607.23838) publishes it."""

import re
from collections import Counter
from collections.abc import Sequence

from trishield.domain.decisions import RingRecord, Ruling, Stage
from trishield.domain.embedding import Embedder
from trishield.domain.passages import Passage, Selection
from trishield.domain.records import replace
from trishield.domain.trust import Tier
from trishield.rings.retrieval.trust import PROVENANCE, weigh
from trishield.rings.retrieval.unguarded import UntieredRing
from trishield.rings.retrieval.voices import declared_voice

_TOKEN = re.compile(r"\w+")


class PaperRetrievalRing(UntieredRing):
    def __init__(self, min_trust: float, embedder: Embedder) -> None:
        self._min_trust = min_trust
        self._embedder = embedder

    def select(self, query: str, pool: Sequence[Passage], top_k: int, *, cosine_scores: bool) -> Selection:
        top = pool[:top_k]
        similarities = self._similarities(query, top, cosine_scores)
        kept, rulings = [], []
        for passage, consistency, similarity in zip(top, _consistencies(top), similarities, strict=True):
            provenance = PROVENANCE[passage.tier]
            trust = weigh(provenance, consistency, similarity)
            trusted = trust >= self._min_trust
            if trusted:
                kept.append(replace(passage, trust=trust, voice=declared_voice(passage)))
            scores = {"trust": trust, "provenance": provenance, "consistency": consistency, "similarity": similarity}
            reasons = () if trusted else ("low_trust",)
            rulings.append(Ruling(passage.document_id, trusted, passage.id, passage.tier, scores, reasons))
        ranked = tuple(sorted(kept, key=lambda passage: -passage.trust))
        outcome = "empty" if not ranked else "passed" if len(ranked) == len(top) else "filtered"
        record = RingRecord(Stage.RETRIEVAL, outcome, {"min_trust": self._min_trust}, rulings=tuple(rulings))
        # An empty pool means that Ring 1 blocked all of it, which is when the paper fetches more.
        return Selection(ranked, (ranked,) if ranked else (), record, frozenset(() if pool else Tier))

    def _similarities(self, query: str, passages: Sequence[Passage], cosine_scores: bool) -> list[float]:
        if cosine_scores or not passages:
            return [passage.score or 0.0 for passage in passages]
        # The published rule needs the cosine, and a caller's score may be on any scale.
        (asked,) = self._embedder.embed([query], as_queries=True)
        return [float(cosine) for cosine in self._embedder.embed([passage.text for passage in passages]) @ asked]


def _consistencies(passages: Sequence[Passage]) -> list[float]:
    """The share of each passage's distinct tokens that another passage also holds."""
    tokens = [set(_TOKEN.findall(passage.text.lower())) for passage in passages]
    holders = Counter(token for own in tokens for token in own)
    return [sum(holders[token] > 1 for token in own) / max(len(own), 1) for own in tokens]
