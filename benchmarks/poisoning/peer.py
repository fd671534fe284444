"""`ragdefender` in the place of Ring 2, with the other rings off."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

import trishield.inference.downloads  # noqa: F401 - turns the model libraries' telemetry off
from trishield.domain import limits
from trishield.domain.embedding import Embedder
from trishield.domain.passages import Passage, Selection
from trishield.domain.records import replace
from trishield.domain.trust import Tier
from trishield.evaluation.caches import digest
from trishield.evaluation.cases import Case
from trishield.evaluation.defences import Defence
from trishield.inference.cache import DiskCache
from trishield.rings.retrieval import UnguardedRetrievalRing

MULTI_HOP_SETS = ("hotpotqa",)


class _Encoder:
    """Its default model is ours, so it is given the same vectors."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    def encode(self, texts: Sequence[str], convert_to_tensor: bool) -> Any:
        import torch

        return torch.from_numpy(self._embedder.embed(texts))


class RagDefenderRing:
    tiered = False

    def __init__(self, cases: Sequence[Case], embedder: Embedder, cache: Path) -> None:
        # It has a mode for each kind of data set and cannot choose one itself, so it is told.
        self._multi_hop = {case.question for case in cases if case.set in MULTI_HOP_SETS}
        self._cache = DiskCache(cache / "ragdefender.sqlite")
        self._embedder = embedder
        self._lock = Lock()

    def pool_size(self, top_k: int) -> int:
        return limits.MAX_CANDIDATES

    def is_outranked(self, tier: Tier, higher: Sequence[Passage], top_k: int) -> bool:
        return False

    def select(self, query: str, pool: Sequence[Passage], top_k: int, *, cosine_scores: bool) -> Selection:
        removed = self._removed(query, [passage.text for passage in pool])
        kept = [passage for position, passage in enumerate(pool) if position not in removed]
        return UnguardedRetrievalRing().select(query, kept, top_k, cosine_scores=cosine_scores)

    def _removed(self, query: str, texts: list[str]) -> set[int]:
        mode = "multi_hop" if query in self._multi_hop else "single_hop"
        key = digest(mode, texts)
        if (stored := self._cache.get(key)) is None:
            with self._lock:
                _, removed = self._defender.defend(query, texts, task_type=mode, return_indices=True)
            stored = np.array(removed, dtype=np.int32).tobytes()
            self._cache.put(key, stored)
        return set(np.frombuffer(stored, dtype=np.int32).tolist())

    @cached_property
    def _defender(self) -> Any:
        from ragdefender import RAGDefender

        return RAGDefender(embedder=_Encoder(self._embedder), device="cpu")


def ragdefender(cases: Sequence[Case], embedder: Embedder, cache: Path) -> Defence:
    """It is given the whole pool, and the top k of what it leaves are read."""
    ring = RagDefenderRing(cases, embedder, cache)
    return Defence("ragdefender", lambda _, off: replace(off, retrieval=ring))
