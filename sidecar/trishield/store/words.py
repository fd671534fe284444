"""Search by words, and its fusion with search by meaning. Both back ends only say which passages hold which words.

An engine's own BM25 would count words in every document. Here each statistic is taken over the passages that the
search may see, so no lower tier and no unreadable document can change a rank (guarantees 1 and 4).
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, repeat

import numpy as np
from numpy.typing import NDArray

from trishield.domain.search import Turns
from trishield.text.identifiers import holds, identifiers, spelling
from trishield.text.words import STOP_WORDS, stem, words

Scores = NDArray[np.float64]

COMMON = 1_000
"""A word that more passages hold finds none of them, and only adds to the score of those found otherwise."""
MOST_COUNTED = 20_000
"""Passages. Both limits bound a search's work, and together they give a common word a small weight."""

_LONGEST_WORD = 64
_MOST_STEMS = 24
_CHARS_READ = 2_000
# BM25's usual constants. Passages are cut to one size, so their typical length need not be measured.
_SATURATION, _LENGTH_SHARE, _TYPICAL_STEMS = 1.2, 0.75, 80
_PAIR_WEIGHT = 0.3
_MEANING_SHARE = 0.6
_EXACT_BONUS = 0.3
# A search whose best match is poorer than these is scaled as if it were that good.
_FAIR_COSINE, _FAIR_MATCH = 0.3, 0.5


def indexed_words(*texts: str) -> str:
    """Stems in order, each between spaces. They are stored, so a change here needs a migration."""
    return _joined([each for text in texts for each in _stems(text)])


def _stems(text: str) -> list[str]:
    return [stem(word) for word in words(text) if word not in STOP_WORDS and len(word) <= _LONGEST_WORD]


def _joined(stems: Sequence[str]) -> str:
    return f" {' '.join(stems)} "


@dataclass(frozen=True, slots=True)
class WordQuery:
    stems: dict[str, float]
    """With the weight of the turn that each is from."""
    pairs: tuple[tuple[str, str], ...]
    exact: tuple[tuple[str, str], ...]
    """Each identifier, and its indexed words."""
    groups: tuple[tuple[str, ...], ...]
    """What to look up: each stem alone, then each identifier's stems, and the whole of the last turn."""


@lru_cache(maxsize=64)
def word_query(turns: Turns) -> WordQuery:
    stems: dict[str, float] = {}
    split = [_stems(text[:_CHARS_READ]) for text, _ in turns]
    exact = [(each, own) for each in identifiers(turns[0][0][:_CHARS_READ]) if (own := _stems(each)[:_MOST_STEMS])]
    for own, (_, weight) in zip(split, turns, strict=True):
        for each in own:
            if len(stems) < _MOST_STEMS:
                stems.setdefault(each, weight)
    together = [*(own for _, own in exact), split[0][:_MOST_STEMS]]
    return WordQuery(
        stems,
        tuple(dict.fromkeys(pair for own in split for pair in pairwise(own) if stems.keys() >= {*pair})),
        tuple((each, _joined(own)) for each, own in exact),
        tuple(dict.fromkeys([*((each,) for each in stems), *(tuple(sorted({*own})) for own in together if own)])),
    )


@dataclass(frozen=True, slots=True)
class Postings:
    """Among the passages that one search may see."""

    passages: int
    """How many there are, up to `MOST_COUNTED`."""
    holders: Sequence[NDArray[np.int64]]
    """For each group of stems, the keys of those that hold all of it: all the keys, or any `COMMON` + 1."""


class WordScorer:
    def __init__(self, query: WordQuery, postings: Postings) -> None:
        self._query = query
        self._holders = postings.holders
        counts = [min(len(keys), postings.passages) for keys in postings.holders]
        rarities = [math.log(1 + (postings.passages - count + 0.5) / (count + 0.5)) for count in counts]
        self._rarities = [
            rarity * min(query.stems.get(each, 1.0) for each in group)
            for group, rarity in zip(query.groups, rarities, strict=True)
        ]
        self._weights = dict(zip(query.stems, self._rarities, strict=False))

    def shortlist(self, size: int) -> list[int]:
        """The keys of the passages that hold the rarest words. Ties go to the first written."""
        groups = zip(self._holders, self._rarities, strict=True)
        rare = [(keys, each) for keys, each in groups if 0 < len(keys) <= COMMON]
        if not rare:
            return []
        keys = np.concatenate([keys for keys, _ in rare])
        order = keys.argsort(kind="stable")
        keys = keys[order]
        starts = np.concatenate([[0], (keys[1:] != keys[:-1]).nonzero()[0] + 1])
        worth = np.array([each for _, each in rare]).repeat([len(keys) for keys, _ in rare])
        scores = np.add.reduceat(worth[order], starts)
        return list(keys[starts[(-scores).argsort(kind="stable")[:size]]].tolist())

    def may_spell_out(self, indexed: Sequence[str]) -> list[int]:
        """The positions of the passages that hold an identifier's stems. Only their text is needed."""
        exact = self._query.exact
        return sorted({position for _, stems in exact for position, own in enumerate(indexed) if stems in own})

    def fuse(self, indexed: Sequence[str], cosines: Scores, texts: Mapping[int, str]) -> Scores:
        """One score for each passage, from its indexed words and its cosine. `texts` is by position."""
        matches = self._matches(indexed)
        best_match = max(matches.max(), _FAIR_MATCH * sum(self._weights.values()), 1e-9)
        scores = _MEANING_SHARE * cosines / max(cosines.max(), _FAIR_COSINE)
        scores += (1 - _MEANING_SHARE) * matches / best_match
        for position, text in texts.items():
            spelled = spelling(text)
            held = sum(stems in indexed[position] and holds(spelled, each) for each, stems in self._query.exact)
            scores[position] += _EXACT_BONUS * held / len(self._query.exact)
        return np.asarray(scores)

    def _matches(self, indexed: Sequence[str]) -> Scores:
        weights, pairs = self._weights, self._query.pairs
        held = {each: list(map(str.count, indexed, repeat(f" {each} "))) for each in weights}
        rows = [list(map(str.count, indexed, repeat(" "))), *held.values()]
        for first, second in pairs:
            phrase, candidates = f" {first} {second} ", zip(indexed, held[first], held[second], strict=True)
            rows.append([one and other and own.count(phrase) for own, one, other in candidates])
        table = np.array(rows, np.float64)
        lengths, counts = table[0] - 1, table[1:]
        damping = _SATURATION * (1 - _LENGTH_SHARE + _LENGTH_SHARE * lengths / _TYPICAL_STEMS)
        worth = np.array([*weights.values(), *(_PAIR_WEIGHT * min(weights[a], weights[b]) for a, b in pairs)])
        return np.asarray((worth[:, None] * counts * (_SATURATION + 1) / (counts + damping)).sum(axis=0))
