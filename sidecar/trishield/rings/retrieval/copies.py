"""Near-duplicates. A copy is not independent evidence, for a claim or against the passage that it copies."""

from dataclasses import dataclass

import numpy as np

from trishield.rings.retrieval.terms import Floats, Indices, Terms, columns_for

MIN_OVERLAP = 0.6


@dataclass(frozen=True, slots=True)
class Phrasing:
    overlap: Floats
    """For each two passages, the word pairs that they share, as a share of the longer one's."""
    family: Indices
    """For each passage, the first of the pool that it nearly duplicates, or itself."""


def compare_phrasing(terms: Terms) -> Phrasing:
    # The last word of a passage pairs with itself, so that no pair spans two passages.
    following = np.where(np.diff(terms.passage, append=-1) == 0, np.roll(terms.term, -1), terms.term)
    _, pair, uses = np.unique(terms.term * len(terms.weight) + following, return_inverse=True, return_counts=True)
    repeated = uses > 1
    held = terms.table(columns_for(repeated)[pair], int(repeated.sum()))
    shared = held @ held.T
    sizes = shared.diagonal() + np.bincount(terms.passage[~repeated[pair]], minlength=terms.count)
    overlap = (shared / np.maximum(np.maximum.outer(sizes, sizes), 1)).astype(np.float32)
    np.fill_diagonal(overlap, 1)

    # Each copy is matched with its family's first member alone: a chain of edits must not join two originals.
    alike = overlap >= MIN_OVERLAP
    family = np.arange(terms.count)
    for copy in np.flatnonzero(alike.argmax(axis=1) < family):
        family[copy] = np.argmax(alike[copy] & (family == np.arange(terms.count)))
    return Phrasing(overlap, family)
