"""Whether a passage bears on the query."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from trishield.domain.embedding import Embedder
from trishield.domain.passages import Passage
from trishield.rings.retrieval.terms import Floats, Indices, Terms
from trishield.text.identifiers import holds, identifiers, spelling

RELEVANT = 0.5
UNRELATED = 0.25
# About 3% of unrelated English passages pass each bar, and the best passage for 95% of questions passes the first.
_RELEVANT_COVERAGE = 0.27
_RELEVANT_SOFT_COVERAGE = 0.55
_STATIC_CHARS = 2_000


class Relevance:
    """Scores from 0 to 1, scaled so that `RELEVANT` is the bar whichever measure gave them."""

    def __init__(self, embedder: Embedder, relevant_cosine: float) -> None:
        self._embedder = embedder
        self._relevant_cosine = relevant_cosine

    def of_hits(self, query: str, passages: Sequence[Passage], terms: Terms) -> Floats:
        """The index ranks by words and meaning together, so a hit is as relevant as any that it was ranked above."""
        by_cosine = _scaled(np.array([each.score or 0.0 for each in passages], np.float32), self._relevant_cosine)
        scores = np.maximum(by_cosine, (2 * by_cosine + _scaled(_coverage(terms), _RELEVANT_COVERAGE)) / 3)
        doubtful = (scores < RELEVANT).nonzero()[0].tolist()
        for position in doubtful if (wanted := identifiers(query)) else ():
            spelled = spelling(passages[position].text)
            if all(holds(spelled, each) for each in wanted):
                scores[position] = RELEVANT
        return np.maximum(scores, np.maximum.accumulate(np.minimum(scores, RELEVANT)[::-1])[::-1])

    def of_candidates(self, query: str, passages: Sequence[Passage], terms: Terms, leading: Indices) -> Floats:
        """By words. The `leading` ones are also judged by meaning, where their words alone would cost them a place."""
        scores = _scaled(_coverage(terms), _RELEVANT_COVERAGE)
        relevant = scores >= RELEVANT
        if relevant[leading].any():
            has_rival = relevant[leading[-1] + 1 :].any()
            leading = leading[(scores[leading] < UNRELATED) & has_rival]
        if len(leading):
            meaning = self._by_meaning(query, [passages[position] for position in leading])
            scores[leading] = np.where(meaning >= RELEVANT, meaning, scores[leading])
        return scores

    def _by_meaning(self, query: str, passages: Sequence[Passage]) -> Floats:
        """Coverage again, but by the embedder's static token vectors, so that a near synonym earns partial credit."""
        asked, *texts = self._embedder.token_ids([query[:_STATIC_CHARS], *(p.text[:_STATIC_CHARS] for p in passages)])
        # An embedder gives its least telling tokens the shortest vectors.
        weights = np.square(self._embedder.token_vectors[asked]).sum(axis=1)
        held, places = np.unique(np.concatenate(texts), return_inverse=True)
        (wanted, wanted_lengths), (found, found_lengths) = self._centred(asked), self._centred(held)
        cosines = found @ wanted.T / np.outer(found_lengths, wanted_lengths)
        each_text = np.split(places, np.cumsum([len(ids) for ids in texts[:-1]], dtype=np.intp))
        matches = np.array([cosines[own].max(axis=0, initial=0) for own in each_text])
        return _scaled(matches @ weights / (weights.sum() + 1e-9), _RELEVANT_SOFT_COVERAGE)

    def _centred(self, tokens: NDArray[np.int64]) -> tuple[Floats, Floats]:
        """Their vectors, and the length of each."""
        vectors = self._embedder.token_vectors.take(tokens, axis=0)
        vectors -= self._centre
        return vectors, np.sqrt(np.vecdot(vectors, vectors)) + 1e-9

    @cached_property
    def _centre(self) -> Floats:
        table = self._embedder.token_vectors
        return np.asarray(table[:: len(table) // 256 + 1].mean(axis=0))


def _coverage(terms: Terms) -> Floats:
    """The share of the query's terms that each passage holds."""
    weights = terms.weight[terms.asked]
    coverage = terms.in_query @ weights / (weights.sum() + 1e-6)
    return np.asarray(np.maximum(coverage, terms.echoes), dtype=np.float32)


def _scaled(values: Floats, bar: float) -> Floats:
    return np.interp(values, (0, bar, 1), (0, RELEVANT, 1)).astype(np.float32)
