"""Vectors, documents and timing that the store's benchmarks share.

Embedding a million passages takes hours, so the corpus is grown from real embeddings. Each grown vector is one real
passage, half of another, and noise with the real covariance. It keeps the clusters and the uneven spread that make
real search harder or easier than search in uniform noise. The queries are real questions.
"""

import secrets
import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
from harness.data import read_rows

from trishield.domain.decisions import Decision, PassageUse, RingRecord, Ruling, Stage
from trishield.domain.ids import DEFAULT_TENANT, DecisionId, DocumentId, PassageId, Vectors
from trishield.domain.ledger import Batch, Body, Change, Chunks, DocumentRecord, EventKind, State
from trishield.domain.trust import Tier

BLOCK = 1000
DIMENSION = 384
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2@int8"
"""The server's default, so that it can open these stores."""
READERS = {"100%": "group:all", "10%": "group:tenth", "1%": "group:hundredth", "0.1%": "group:thousandth"}
"""One document in 1, 10, 100 and 1,000 names each."""


class Corpus:
    def __init__(self, data: Path, work: Path, per_document: int = 1, sources: int = 1) -> None:
        self.per_document = per_document
        self._sources = sources
        passages, questions = (read_rows(data / "corpus" / name) for name in ("wikipedia.jsonl", "questions.jsonl"))
        self._texts = [row["text"] for row in passages]
        self.questions = [row["question"] for row in questions]
        cached = work / "embeddings.npz"
        if not cached.exists():
            from trishield.inference.embedding import build_embedder
            from trishield.inference.embedding.settings import EmbedderSettings

            embed = build_embedder(EmbedderSettings()).embed
            work.mkdir(parents=True, exist_ok=True)
            np.savez(cached, real=embed(self._texts), queries=embed([row["question"] for row in questions]))
        with np.load(cached) as saved:
            self._real: Vectors = saved["real"]
            self.queries: Vectors = saved["queries"]
        variances, axes = np.linalg.eigh(np.cov(self._real.T))
        self._spread = (axes * np.sqrt(variances.clip(0))).T.astype(np.float32)

    def block(self, number: int) -> Vectors:
        """The real passages come first."""
        if (number + 1) * BLOCK <= len(self._real):
            return self._real[number * BLOCK : (number + 1) * BLOCK]
        random = np.random.default_rng(number)
        first, second = self._real[random.integers(len(self._real), size=(2, BLOCK))]
        grown = first + second / 2 + random.standard_normal((BLOCK, DIMENSION), np.float32) @ self._spread
        return np.asarray(grown / np.linalg.norm(grown, axis=1, keepdims=True), np.float32)

    def batch(self, number: int) -> Batch:
        """A passage's text starts with its position in the corpus."""
        changes, now, each = [], datetime.now(UTC), self.per_document
        for document, vectors in enumerate(self.block(number).reshape(-1, each, DIMENSION), number * BLOCK // each):
            texts = [
                f"{at} {self._texts[at % len(self._texts)]}" for at in range(document * each, (document + 1) * each)
            ]
            spans = tuple(pairwise([0, *accumulate(map(len, texts))]))
            readers = tuple(reader for power, reader in enumerate(READERS.values()) if document % 10**power == 0)
            author, digest = f"author{document % 997}", secrets.token_hex(32)
            source = f"wiki{(document + document // 10) % self._sources or ''}"
            head = DocumentRecord(DocumentId(str(document)), 1, 1, State.ACTIVE, source, author, "bench", now, readers,
                        title="A title", content_hash=digest, fingerprint=digest)  # fmt: skip
            changes.append(Change(EventKind.INDEXED, head, Body("".join(texts)), Chunks(spans, vectors)))
        return Batch(decision([]), tuple(changes))

    def nearest_texts(self, query: Vectors, count: int) -> list[str]:
        """What a retriever would find among the real passages."""
        return [self._texts[at] for at in np.argsort(-self._real @ query)[:count]]

    def nearest(self, queries: Vectors, allowed: np.ndarray) -> np.ndarray:
        """For each row of `allowed`, a mask, the true ten nearest to each query, by brute force in 32-bit floats."""
        shape = (len(allowed), len(queries), 10)
        scores, best = np.full(shape, -np.inf, np.float32), np.full(shape, -1)
        for number, positions in enumerate(np.arange(allowed.shape[1]).reshape(-1, BLOCK)):
            cosines = queries @ self.block(number).T
            for row, kept in enumerate(allowed[:, positions]):
                more = np.hstack([scores[row], cosines[:, kept]])
                theirs = np.hstack([best[row], np.tile(positions[kept], (len(queries), 1))])
                top = np.argpartition(-more, 9, axis=1)[:, :10]
                scores[row], best[row] = np.take_along_axis(more, top, 1), np.take_along_axis(theirs, top, 1)
        return best


def decision(documents: Iterable[int], rulings: int = 20) -> Decision:
    """As large as a Retrieve's: about 4 kB with five documents."""
    used = tuple(
        PassageUse(PassageId(f"{one:024x}"), DocumentId(str(one)), "wiki", f"author{one % 997}") for one in documents
    )
    scores = {"trust": 0.5, "relevance": 0.5}
    ruling = Ruling(DocumentId("123456"), True, PassageId("0" * 24), Tier.STANDARD, scores)
    rings = (RingRecord(Stage.RETRIEVAL, "selected", rulings=(ruling,) * rulings),) if used else ()
    decision_id = DecisionId(f"{time.time_ns() // 1000:014x}{secrets.token_hex(9)}")
    return Decision(decision_id, DEFAULT_TENANT, "Retrieve", datetime.now(UTC), "bench", "ok", rings=rings, used=used)


def timed(calls: Iterable[Callable[[], object]]) -> str:
    """Medians. The CPU time is this process's own, so it leaves out a database server's and any wait for the disk."""
    times = []
    for call in calls:
        wall, cpu = time.perf_counter(), time.process_time()
        call()
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    wall, cpu = np.median(times, axis=0) * 1000
    return f"{wall:.2f} ms wall, {cpu:.2f} ms CPU"


def recall(found: Iterable[Iterable[int]], truth: np.ndarray) -> float:
    return float(np.mean([len(set(some) & set(true)) / len(true) for some, true in zip(found, truth, strict=True)]))
