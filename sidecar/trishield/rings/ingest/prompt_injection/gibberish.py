"""Finds runs of words that look drawn from a model's vocabulary, as an optimiser leaves them, and not written."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from trishield.rings.ingest.prompt_injection.encoding import Encoded

TABLE_BITS = 19
RUN_WORDS = 16


def run_sums(encoded: Encoded, odds: NDArray[np.int8]) -> NDArray[np.int32]:
    """For the run that starts at each word, the log odds that its words were drawn evenly from a vocabulary."""
    weights = odds.take(encoded.words >> (32 - TABLE_BITS))
    # An honest list of rare words has commas or bullets between them.
    listed = encoded.word_starts[1:] - encoded.word_ends[:-1] > 1
    np.minimum(weights[1:], 0, out=weights[1:], where=listed)
    running = np.zeros(len(weights) + 1, np.int32)
    weights.cumsum(out=running[1:])
    return running[RUN_WORDS:] - running[:-RUN_WORDS]


def runs(encoded: Encoded, odds: NDArray[np.int8], floor: int) -> Iterator[tuple[int, int, int, int]]:
    """The text's number, the offsets and the sum of the likeliest run in each stretch of runs that reach `floor`."""
    sums = run_sums(encoded, odds)
    firsts = (sums >= floor).nonzero()[0]
    if not len(firsts):
        return
    starts, ends = encoded.word_starts[firsts], encoded.word_ends[firsts + RUN_WORDS - 1]
    owners = encoded.offsets.searchsorted(starts, "right") - 1
    inside = np.flatnonzero(ends < encoded.offsets[owners + 1])
    while len(inside):
        # Runs that overlap the first of them; none of another text does.
        overlapping = inside[:RUN_WORDS][firsts[inside[:RUN_WORDS]] < firsts[inside[0]] + RUN_WORDS]
        best = overlapping[sums[firsts[overlapping]].argmax()]
        base = encoded.offsets[owners[best]]
        yield int(owners[best]), int(starts[best] - base), int(ends[best] - base), int(sums[firsts[best]])
        inside = inside[len(overlapping) :]
