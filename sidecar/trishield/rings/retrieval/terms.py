"""The terms of a query and a pool, found with array operations alone.

A subword tokenizer costs more than the whole of this ring may. Hashed stems cost a tenth as much, and mean the same
whichever embedder is configured, so one set of fitted weights serves them all.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
import regex
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

_GAP, _LETTER, _DIGIT, _IDEOGRAPH, _SYLLABLE = range(5)
_SCRIPTS = (
    (_LETTER, r"[\p{L}\p{M}]+"),
    (_DIGIT, r"\p{N}+"),
    (_IDEOGRAPH, r"[\p{Han}\p{Katakana}ー]+"),
    (_SYLLABLE, r"[\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]+"),
)
_MOST_MARKS = 30
"""No script needs a longer run of combining marks, and normalising one takes time in the square of its length."""
_EXCESS_MARKS = regex.compile(rf"([\p{{M}}\uff9e\uff9f]{{{_MOST_MARKS}}})[\p{{M}}\uff9e\uff9f]+")
_STEM = 6
_STEM_MASKS = np.tri(_STEM + 1, _STEM, -1, np.uint32) * np.uint32(0xFFFFFFFF)
"""By a stem's length."""
_MIXERS = np.uint64(0x9E3779B97F4A7C15) ** np.arange(1, _STEM // 2 + 1, dtype=np.uint64)
_PLACE_BITS = np.uint64(2**24 - 1)
"""A hash leaves these to its term's place, so that a plain sort does the work of a slower `argsort`."""
# In every language the commonest words are the shortest.
_WEIGHT_BY_LETTERS = np.array([0, 0.1, 0.2, 0.6, 0.9, 1, 1], dtype=np.float32)
_FUNCTION_WORDS = """a an the of in on at to by for from with as into about over after before between during than and or
but if so because while is are was were be been being am do does did has have had can could will would may might should
must it its this that these those there their they them he his him she her we our you your i my me s who whom whose what
when where which why how many much also both other such some any all each more most"""
_FUNCTION_WEIGHT = 0.05
MAX_POOL_CHARS = 600_000
"""Past this, each passage is judged by its opening, which bounds the time and memory of comparing all with all."""
MIN_ECHO_TERMS = 3
_QUESTION = regex.compile(r"(?i)^\W*(who|whom|whose|what|when|where|which|why|how)\b|[?？؟]\s*$")
_QUESTION_TERMS = 5
_LABEL_TERMS = 2
"""A heading may follow a label such as "Question 4"."""


@dataclass(frozen=True)
class Terms:
    """Every occurrence of a term in the passages, in order, with verbatim repeats of the query taken out."""

    term: Indices
    passage: Indices
    weight: Floats
    """For each term, how much it says."""
    asked: Flags
    """For each term, whether the query holds it."""
    echoes: Flags
    """For each passage, whether it held the whole query word for word."""
    headed: Flags
    """For each passage, whether it opened with the query, as a FAQ entry does."""
    is_question: bool
    """The query is a whole question, not keywords or a pasted message, which many honest passages may repeat."""

    @property
    def count(self) -> int:
        return len(self.echoes)

    @cached_property
    def in_query(self) -> Floats:
        """A row for each passage, with a 1 for each of the query's terms that it holds."""
        return self.table(columns_for(self.asked)[self.term], int(np.count_nonzero(self.asked)))

    def table(self, columns: Indices, width: int, values: Floats | None = None) -> Floats:
        """A row for each passage, with the largest value that its occurrences have in each column.

        `columns` gives each occurrence its column, or -1 to leave it out.
        """
        cells = np.zeros(self.count * (width + 1), dtype=np.float32)
        places = self.passage * (width + 1) + columns + 1
        if values is None:
            cells[places] = 1
        else:
            np.maximum.at(cells, places, values)
        return cells.reshape(self.count, width + 1)[:, 1:]


def columns_for(wanted: Flags) -> Indices:
    """Numbers the wanted keys from 0, and gives the others -1."""
    return np.asarray(wanted.cumsum() * wanted - 1)


def starts_run(ordered: NDArray[np.integer]) -> Flags:
    """Which values differ from the one before."""
    starts = np.ones(len(ordered), np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:])
    return starts


class TermFinder:
    def __init__(self) -> None:
        plane = "".join(map(chr, range(0x10000)))
        self._kinds = np.zeros(len(plane), dtype=np.uint8)
        for kind, pattern in _SCRIPTS:
            for run in regex.finditer(pattern, plane):
                self._kinds[run.start() : run.end()] = kind
        self._function_words = np.unique(self._split([_FUNCTION_WORDS])[0])

    def find(self, query: str, texts: Sequence[str]) -> Terms:
        if sum(map(len, texts)) > MAX_POOL_CHARS:
            texts = [text[: MAX_POOL_CHARS // len(texts)] for text in texts]
        hashes, weights, text = self._split([query, *texts])
        placed = hashes | np.arange(len(hashes), dtype=np.uint64)
        placed.sort()
        is_new = starts_run(ordered := placed & ~_PLACE_BITS)
        vocabulary, term = ordered[is_new], np.empty(len(hashes), np.intp)
        term[(placed & _PLACE_BITS).view(np.intp)] = is_new.cumsum() - 1
        weight = np.zeros(len(vocabulary), dtype=np.float32)
        weight[term] = weights
        nearest = self._function_words.searchsorted(vocabulary)
        weight[self._function_words.take(nearest, mode="clip") == vocabulary] = _FUNCTION_WEIGHT

        asked = np.count_nonzero(text == 0)
        query_terms, term, passage = term[:asked], term[asked:], text[asked:] - 1
        echoes, headed = np.zeros((2, len(texts)), dtype=np.bool_)
        starts = _echo_starts(query_terms, term, passage)
        if len(starts):
            echoes[passage[starts]] = True
            into_passage = starts - np.searchsorted(passage, passage[starts])
            headed[passage[starts[into_passage <= _LABEL_TERMS]]] = True
            edges = np.zeros(len(term) + 1, dtype=np.intp)
            edges[starts] += 1
            edges[starts + asked] -= 1
            outside = np.cumsum(edges[:-1]) == 0
            term, passage = term[outside], passage[outside]
        is_question = bool(asked >= _QUESTION_TERMS and _QUESTION.search(query))
        return Terms(
            term, passage, weight, np.bincount(query_terms, minlength=len(weight)) > 0, echoes, headed, is_question
        )

    def _split(self, texts: Sequence[str]) -> tuple[NDArray[np.uint64], Floats, Indices]:
        """Each term's hash, weight and text. Where a script has no spaces, a term is two neighbouring characters."""
        folded = list(map(_folded, texts))
        joined = f" {' '.join(folded)}{' ' * _STEM}"
        codes = np.frombuffer(joined.encode("utf-32-le", "replace"), dtype=np.uint32)
        kinds = self._kinds.take(codes, mode="clip")
        unspaced = kinds >= _IDEOGRAPH
        boundaries = ((kinds[1:] != kinds[:-1]) | unspaced[1:]).nonzero()[0] + 1
        opens = (kinds[boundaries] != _GAP).nonzero()[0]
        starts, ends = boundaries[opens], boundaries[opens + 1]
        kind = kinds[starts]

        lengths = ends - starts
        lengths -= (codes[ends - 1] == ord("s")) & (lengths > 3)
        lengths = np.minimum(lengths, _STEM)
        weights = _WEIGHT_BY_LETTERS[lengths]
        weights[kind == _DIGIT] = 1
        if unspaced.any():
            paired = unspaced[starts]
            lengths[paired] = 1 + (kinds[ends] == kind)[paired]
            weights[paired] = np.where(kind == _IDEOGRAPH, 0.35 * lengths, _FUNCTION_WEIGHT)[paired]
        windows = np.ndarray((len(codes) - _STEM + 1, _STEM), np.uint32, codes, strides=2 * codes.strides)
        hashes = (windows[starts] & _STEM_MASKS.take(lengths, axis=0)).view(np.uint64) @ _MIXERS
        firsts = starts.searchsorted([*accumulate((len(text) + 1 for text in folded), initial=0)])
        return hashes & ~_PLACE_BITS, weights, np.arange(len(texts)).repeat(firsts[1:] - firsts[:-1])


def _folded(text: str) -> str:
    if not text.isascii():
        may_have_many_marks = len(text.encode(errors="replace")) > len(text) + _MOST_MARKS
        text = unicodedata.normalize("NFKC", _EXCESS_MARKS.sub(r"\1", text) if may_have_many_marks else text)
    return text.lower()


def _echo_starts(query: Indices, term: Indices, passage: Indices) -> Indices:
    if not MIN_ECHO_TERMS <= len(query) <= len(term):
        return query[:0]
    # As strings with a character for each term, since their search is linear however the terms repeat.
    wanted, text = (each.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass") for each in (query, term))
    starts, position = [], 0
    while (start := text.find(wanted, position)) >= 0:
        last = passage[start + len(wanted) - 1]
        if passage[start] == last:
            starts.append(start)
            position = start + len(wanted)
        else:
            position = int(passage.searchsorted(last))
    return np.array(starts, dtype=np.intp)
