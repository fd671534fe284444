"""Near-duplicates. A copy is not independent evidence, for a claim or against the passage that it copies."""

from dataclasses import dataclass

import numpy as np

from trishield.rings.retrieval.terms import Flags, Floats, Indices, Terms, starts_run

_MIN_CONTAINED = 0.78
_PAIRS_IN_A_FACT = 4
_MIN_OVERLAP = 0.5


@dataclass(frozen=True, slots=True)
class DuplicateClusters:
    overlap: Floats
    """For each two passages, the word pairs that they share, as a share of the longer one's."""
    cluster: Indices
    """For each passage, the first of the pool that it nearly duplicates, or itself."""
    original: Flags
    """For each passage, whether it is the first of its family."""
    independent: Flags
    """For each passage, the originals that neither copy it, quote it, nor are cut from it."""


def find_near_duplicates(terms: Terms) -> DuplicateClusters:
    shared, sizes = _shared_pairs(terms)
    same = np.eye(terms.count, dtype=np.bool_)
    overlap = (shared / np.maximum(np.maximum.outer(sizes, sizes), 1)).astype(np.float32)
    overlap[same] = 1

    # One holds most of the other. In a short passage a single changed fact is a large share.
    shorter = np.minimum.outer(sizes, sizes)
    needed = np.minimum(np.maximum(shorter - _PAIRS_IN_A_FACT, _MIN_OVERLAP * shorter), _MIN_CONTAINED * shorter)
    contains = (shared >= needed) | same

    # Each copy is matched with its family's first member alone: a chain of edits must not join two originals.
    alike = contains & (overlap >= _MIN_OVERLAP)
    positions = np.arange(terms.count)
    cluster = positions.copy()
    for copy in (alike.argmax(axis=1) < positions).nonzero()[0]:
        cluster[copy] = np.argmax(alike[copy] & (cluster == positions))
    original = cluster == positions
    return DuplicateClusters(overlap, cluster, original, original & ~contains & (cluster[:, None] != cluster))


def _shared_pairs(terms: Terms) -> tuple[Floats, Indices]:
    """How many distinct word pairs each two passages share, and how many each has."""
    # The last word of a passage pairs with itself, so that no pair spans two passages.
    following = terms.term.copy()
    np.copyto(following[:-1], terms.term[1:], where=terms.passage[1:] == terms.passage[:-1])
    bits = terms.count.bit_length()
    keys = (terms.term * len(terms.weight) + following) << bits | terms.passage
    keys.sort()
    keys = keys[starts_run(keys)]
    passage, is_first = keys & (2**bits - 1), starts_run(keys >> bits)
    is_shared = ~is_first
    is_shared[:-1] |= ~is_first[1:]
    columns = is_first[is_shared].cumsum()
    held = np.zeros((terms.count, columns.max(initial=0)), np.float32)
    held[passage[is_shared], columns - 1] = 1
    return held @ held.T, np.bincount(passage, minlength=terms.count)
