"""Turns a batch of texts into hashed features and sentence windows, in one vectorised pass.

Only letters count, folded so that case, accents, look-alikes and leetspeak make no difference. Spacing and punctuation
only add hints (words, sentences), so taking them away or adding more hides nothing from the letter n-grams.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

BLOCK = 8
"""Letters pooled into one step of the network."""
WINDOW = 16
"""Blocks in the longest window. A longer sentence gets several, overlapping by half."""
SHORTEST_WINDOW = 36
"""Letters. A shorter sentence is read with the start of the next, so that full stops cannot break up an instruction."""
FIRST_IDEOGRAPH = 0x2E80
"""From here on a letter says about as much as a short word, and needs no spaces around it."""

Indices = NDArray[np.intp]
Hashes = NDArray[np.uint32]

_MIX = np.uint32(0x9E3779B1)
_WORD_MIX = np.uint32(0x85EBCA6B)
_LONGEST_GRAM = 9
_JSON_BREAKS = (("\\n\\n", "  \n\n"), ("\\n", " \n"), ('": "', "  \n\n"), ("': '", "  \n\n"))
"""A string's value starts a sentence, and an escaped line break is one. Lengths stay, and so do offsets."""


class Kind:
    """What a character does besides being a letter. The order matters: ranges are compared.

    It is no enum, since NumPy takes several times as long to compare an array with a member of one.
    """

    LETTER = 0
    """Or a mark that belongs to one."""
    GAP = 1
    BULLET = 2
    SPACE = 3
    NEWLINE = 4
    STOP = 5
    """Ends a sentence if white space follows."""
    FULL_STOP = 6
    STROKE = 7
    """An "i" if a letter follows ("!gnore"), and otherwise a stop."""


@dataclass(frozen=True, slots=True)
class Alphabet:
    """By code point. Those past the end take the last entry."""

    letters: NDArray[np.uint16]
    """The folded letter, or 0."""
    kinds: NDArray[np.uint8]


@dataclass(frozen=True, slots=True)
class Encoded:
    features: Hashes
    """(4, letters): three n-grams and a word feature at each letter, 0 where there is none."""
    first: Indices
    last: Indices
    """For each window, its first and last letter as columns of `features`."""
    owners: Indices
    """For each window, the number of its text."""
    starts: Indices
    ends: Indices
    """For each window, its character offsets in its text."""
    words: Hashes
    word_starts: Indices
    word_ends: Indices
    """Every word, and where it stands in the joined texts."""
    offsets: Indices
    """Where each text starts in the joined texts, and where another would."""


def encode(texts: Sequence[str], alphabet: Alphabet) -> Encoded:
    joined = "\n\n".join(["", *texts, ""])
    for mark, gap in _JSON_BREAKS:
        if mark[0] in joined:
            joined = joined.replace(mark, gap)
    points = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.intp)
    folded, kinds = alphabet.letters.take(points, mode="clip"), alphabet.kinds.take(points, mode="clip")
    stops = _find_stops(folded, kinds)
    at = (folded != 0).nonzero()[0]
    offsets = np.array([2, *(len(text) + 2 for text in texts)]).cumsum()

    # An empty block stands before each text, so that no n-gram reaches from one into the next.
    bounds = at.searchsorted(offsets)
    size = len(at) + (len(texts) + 1) * BLOCK
    slots = np.arange(len(at)) + np.arange(BLOCK, size - len(at), BLOCK).repeat(bounds[1:] - bounds[:-1])
    own = folded.take(at)
    letters = np.zeros(size + _LONGEST_GRAM, np.uint32)
    letters[slots] = own

    opens_sentence = np.zeros(len(at) + 1, np.bool_)
    opens_sentence[at.searchsorted(stops)] = True
    features = _grams(letters, size)
    words, edges = _add_words(features[3], own, slots, kinds.take(at - 1) != Kind.LETTER, opens_sentence)

    first, last = _windows(opens_sentence.nonzero()[0])
    owners = bounds.searchsorted(first, "right") - 1
    last = np.maximum(last, np.minimum(first + SHORTEST_WINDOW, bounds[owners + 1]) - 1)
    base = offsets[owners]
    windows = slots[first], slots[last], owners, at[first] - base, at[last] + 1 - base
    return Encoded(features, *windows, words, at[edges[:-1]], at[edges[1:] - 1] + 1, offsets)


def _find_stops(folded: NDArray[np.uint16], kinds: NDArray[np.uint8]) -> Indices:
    """Where sentences end. Strokes that turn out to be letters are written into both arrays."""
    at = (kinds[:-1] >= Kind.NEWLINE).nonzero()[0]
    kind, following = kinds[at], kinds[at + 1]
    as_letter = (kind == Kind.STROKE) & (following == Kind.LETTER) & (folded[at + 1] < FIRST_IDEOGRAPH)
    folded[at[as_letter]], kinds[at[as_letter]] = ord("i"), Kind.LETTER
    # A lone line break is only a wrapped line.
    new_paragraph = (following == Kind.NEWLINE) | (following == Kind.BULLET)
    spaced = (following == Kind.SPACE) | (following == Kind.NEWLINE)
    stops: Indices = at[np.where(kind == Kind.NEWLINE, new_paragraph, (kind == Kind.FULL_STOP) | spaced)]
    return stops


def _grams(letters: Hashes, size: int) -> Hashes:
    """The 4, 6 and 9 letters that start at each letter; for ideographs 2, 3 and 4."""

    def join(left: Hashes, right: Hashes, gap: int) -> Hashes:
        mixed: Hashes = (left[: len(right) - gap] ^ (left[: len(right) - gap] >> 15)) * _WORD_MIX
        return (mixed + right[gap:]) * _MIX

    two = join(letters * _MIX, letters, 1)
    three, four = join(two, letters, 2), join(two, two, 2)
    six = join(three, three, 3)
    features = np.zeros((4, size), np.uint32)
    features[0], features[1], features[2] = four[:size], six[:size], join(six, three, 6)[:size]
    dense = letters[:size] >= FIRST_IDEOGRAPH
    if dense.any():
        for row, shorter in enumerate((two, three, four)):
            np.copyto(features[row], shorter[:size], where=dense)
    features[:3] *= letters[:size] != 0
    return features


def _add_words(
    row: Hashes,
    letters: NDArray[np.uint16],
    slots: Indices,
    after_gap: NDArray[np.bool_],
    opens_sentence: NDArray[np.bool_],
) -> tuple[Hashes, Indices]:
    """Puts each word at its first letter, and its pair with the word before at its last. Returns words and edges."""
    dense = letters >= FIRST_IDEOGRAPH
    opens_word = opens_sentence.copy()
    opens_word[:-1] |= after_gap | dense
    opens_word[1:] |= dense
    edges = opens_word.nonzero()[0]
    first, lengths = edges[:-1], edges[1:] - edges[:-1]
    place = (np.arange(len(letters)) - first.repeat(lengths)).astype(np.uint32)
    mixed = ((place << 16) + letters) * _MIX
    words = np.add.reduceat((mixed ^ (mixed >> 15)) * _WORD_MIX, first, dtype=np.uint32)
    before = np.concatenate((words[:1], words[:-1]))
    before[opens_sentence[first]] = 1
    row[slots[edges[1:] - 1]] = (before * _WORD_MIX + words) * _MIX
    # Letters s p a c e d out are not words.
    row[slots[first]] = words * ((lengths > 1) | dense[first])
    return words, edges


def _windows(edges: Indices) -> tuple[Indices, Indices]:
    """The first and last letter of each window, given where sentences open and the last one closes."""
    longest = WINDOW * BLOCK
    step = longest // 2
    lengths = edges[1:] - edges[:-1]
    counts = np.maximum(1, -(-lengths // step) - 1)
    number = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
    first = edges[:-1].repeat(counts) + number * step
    return first, np.minimum(first + longest, edges[1:].repeat(counts)) - 1
