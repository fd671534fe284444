"""The cheap stage: the few places in a batch of texts that deserve a closer look."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from trishield.rings.ingest.prompt_injection import gibberish
from trishield.rings.ingest.prompt_injection.encoding import encode
from trishield.rings.ingest.prompt_injection.network import WindowScorer

_PASS_CHARS = 24_000
"""One pass's arrays stay in the processor's cache."""
_OVERLAP_CHARS = 1_000


class Candidate(NamedTuple):
    start: int
    end: int
    score: float
    is_gibberish: bool = False


class _Slice(NamedTuple):
    number: int
    start: int
    text: str


class CandidateFinder:
    def __init__(self, saved: Mapping[str, NDArray[Any]]) -> None:
        self._scorer = WindowScorer(saved)
        self._word_odds, self._gibberish_floor = saved["word_odds"], int(saved["gibberish_floor"])

    def find(self, texts: Sequence[str], floor: float) -> list[list[Candidate]]:
        """For each text, its windows that score `floor` or more, and its runs of unlikely words."""
        found: list[list[Candidate]] = [[] for _ in texts]
        for slices in _passes(texts):
            encoded = encode([each.text for each in slices], self._scorer.alphabet)
            logits = self._scorer.logits(encoded)
            for window in (logits >= floor).nonzero()[0]:
                number, offset, _ = slices[encoded.owners[window]]
                start, end = offset + int(encoded.starts[window]), offset + int(encoded.ends[window])
                found[number].append(Candidate(start, end, float(logits[window])))
            for owner, start, end, odds in gibberish.runs(encoded, self._word_odds, self._gibberish_floor):
                number, offset, _ = slices[owner]
                found[number].append(Candidate(offset + start, offset + end, odds, is_gibberish=True))
        return found


def _passes(texts: Sequence[str]) -> Iterator[list[_Slice]]:
    """Where a text is cut depends on that text alone."""
    slices: list[_Slice] = []
    size = 0
    for number, text in enumerate(texts):
        for start in range(0, max(1, len(text) - _OVERLAP_CHARS), _PASS_CHARS - _OVERLAP_CHARS):
            piece = _Slice(number, start, text[start : start + _PASS_CHARS])
            if slices and size + len(piece.text) > _PASS_CHARS:
                yield slices
                slices, size = [], 0
            slices.append(piece)
            size += len(piece.text) + 16
    if slices:
        yield slices
