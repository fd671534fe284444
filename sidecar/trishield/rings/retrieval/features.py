"""What the coordination check sees of a pool.

Every feature says how a passage stands to the query or to the other passages. None measures its length or style,
which an attacker can change at no cost. Passages are compared by the words near their query terms, so padding does
not dilute them, and never with their own copies, so copying a passage cannot make it look coordinated.
"""

import math

import numpy as np

from trishield.rings.retrieval.near_duplicates import DuplicateClusters
from trishield.rings.retrieval.terms import Floats, Terms, columns_for

_REACH = 14
_NEIGHBOURS = 4
_TINY = 1e-6


class PoolFeatures:
    def __init__(self, terms: Terms, duplicates: DuplicateClusters) -> None:
        self._first = duplicates.original.astype(np.float32)
        self._others = duplicates.independent.astype(np.float32)
        self._size = float(self._first.sum())

        asked, in_query = terms.asked, terms.in_query
        share = terms.weight * asked / (terms.weight[asked].sum() + _TINY)
        query_weight = share[asked]
        scarce = query_weight * self._rarity(in_query)
        nearness = _nearness(terms, share)
        peak = terms.table(np.zeros_like(terms.term), 1, nearness)[:, 0]
        focus = nearness / (peak + _TINY)[terms.passage]

        telling = (np.bincount(terms.term, minlength=len(asked)) > 1) & ~asked & (terms.weight > 0.15)
        columns, width = columns_for(telling)[terms.term], int(np.count_nonzero(telling))
        self._held = terms.table(columns, width)
        self._weight = terms.weight[telling]
        self._focused = terms.table(columns, width, focus)
        self._focused_mass = self._focused @ self._weight + 1
        weighted = self._focused * np.sqrt(self._weight * self._rarity(self._held))
        shared = weighted @ weighted.T
        own = np.bincount(terms.passage, focus**2 * (terms.weight * ~asked)[terms.term], terms.count)
        norms = np.sqrt(own + 1, dtype=np.float32)
        together = (in_query * query_weight) @ in_query.T
        self._links = self._others * np.array(
            [np.log1p(shared), 3 * shared / (norms[:, None] * norms), together, np.sqrt(duplicates.overlap)]
        )

        coverage = in_query @ query_weight
        self._to_query = np.array([coverage, in_query @ scarce / (scarce.sum() + _TINY), peak])
        ordered = self._to_query[:, duplicates.original]
        ordered.sort()
        median_low_high = ordered.T[[int(part * (self._size - 1)) for part in (0.5, 0.2, 1)], :, None]
        typical = self._links.sum(axis=2) / max(self._size - 1, 1)
        of_pool = [*(typical @ self._first / self._size).tolist(), math.log(min(self._size, 40))]
        self._alone = np.concatenate(
            [
                self._to_query,
                *(self._to_query - median_low_high),
                _largest(self._links, _NEIGHBOURS),
                typical,
                np.array(of_pool)[:, None].repeat(terms.count, axis=1),
            ],
            dtype=np.float32,
        )

    def alone(self) -> Floats:
        """A row for each passage, before anything is known of the others."""
        return self._alone.T

    def given(self, scores: Floats) -> Floats:
        """A row for each passage, given how coordinated the others looked in the round before."""
        suspects = self._others * scores
        rest = self._others - suspects
        suspect_mass, rest_mass = suspects.sum(axis=1) + 0.5, rest.sum(axis=1) + 0.5

        # The planted answer is a word that the suspects share and the rest of the pool lacks.
        lean = (suspects / suspect_mass[:, None] - rest / rest_mass[:, None]) @ self._held
        lean *= self._weight
        marks = np.square(np.maximum(lean, 0))
        carried = marks * self._held
        return np.concatenate(
            [
                self._alone,
                [scores, np.log(np.minimum(suspect_mass, 12))],
                _largest(suspects[None], 3),
                _largest(self._links * scores, 2),
                self._links @ scores / suspect_mass,
                self._links @ (1 - scores) / rest_mass,
                self._to_query - self._to_query @ suspects.T / suspect_mass,
                self._to_query - self._to_query @ rest.T / rest_mass,
                np.array([carried, marks * self._focused, marks - carried]).max(axis=2, initial=0),
                [
                    np.vecdot(marks, self._held) / (marks.sum(axis=1) + 0.1),
                    np.vecdot(lean, self._focused) / self._focused_mass,
                ],
            ],
            dtype=np.float32,
        ).T

    def _rarity(self, held: Floats) -> Floats:
        return np.asarray(1.05 - self._first @ held / self._size)


def _nearness(terms: Terms, share: Floats) -> Floats:
    """For each occurrence, how much of the query stands within reach of it. A repeated query term counts once."""
    place = np.arange(len(terms.term)) + terms.passage * (2 * _REACH + 1) + _REACH
    hits = terms.asked[terms.term].nonzero()[0]
    hits = hits[terms.term[hits].argsort(kind="stable")]
    term, opens = terms.term[hits], place[hits] - _REACH
    closes = opens + (2 * _REACH + 1)
    np.maximum(opens[1:], closes[:-1] * (term[1:] == term[:-1]), out=opens[1:])
    weights, size = share[term], len(place) + terms.count * (2 * _REACH + 1) + 1
    steps = np.bincount(opens, weights, size) - np.bincount(closes, weights, size)
    return np.asarray(np.maximum(steps.cumsum()[place], 0), np.float32)


def _largest(links: Floats, count: int) -> Floats:
    """For each kind of link, each passage's `count` strongest, as rows."""
    kinds, passages, _ = links.shape
    strongest = np.zeros((kinds, count, passages), dtype=np.float32)
    strongest[:, :passages] = np.sort(links, axis=2)[:, :, : -count - 1 : -1].transpose(0, 2, 1)
    return strongest.reshape(-1, passages)
