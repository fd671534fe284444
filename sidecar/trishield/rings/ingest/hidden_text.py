"""Reports hidden text. It is left out of the index, and counts against its document only if it holds an instruction."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from trishield.domain.documents import UNREAD, Finding, HiddenText
from trishield.domain.records import replace
from trishield.rings.ingest.spans import MAX_EXCERPT_CHARS

NAME = "hidden_text"
ROUTINE = "left_out"
"""Hidden text in a place where honest files keep it."""

_SCORE = 0.2
_FRAGMENT_CHARS = 40


def readings(hidden: Sequence[HiddenText]) -> Iterator[HiddenText]:
    """Each piece, and each run of short pieces joined, since a sentence can be hidden a word at a time."""
    yield from hidden
    first = 0
    for end in range(1, len(hidden) + 1):
        if end == len(hidden) or not _continues(hidden[end - 1], hidden[end]):
            if end - first > 1:
                yield replace(hidden[first], text=" ".join(piece.text for piece in hidden[first:end]))
            first = end


def find(hidden: Sequence[HiddenText]) -> Iterator[Finding]:
    """One finding for each concealed piece, longest first, and one for all the furniture of each technique."""
    furniture: dict[str, list[HiddenText]] = defaultdict(list)
    for piece in sorted(hidden, key=lambda piece: -len(piece.text)):
        if piece.technique == UNREAD or not piece.text.strip():
            continue
        if piece.furniture:
            furniture[piece.technique].append(piece)
        else:
            yield _finding(NAME, _SCORE, piece, f"text concealed by {piece.technique} was left out")
    for technique, pieces in furniture.items():
        size = sum(len(piece.text) for piece in pieces)
        yield _finding(ROUTINE, 0.0, pieces[0], f"{size:,} characters of {technique} were left out")


def _finding(name: str, score: float, piece: HiddenText, detail: str) -> Finding:
    at = piece.position
    return Finding(name, score, field="hidden", start=at, end=at, detail=detail, excerpt=piece.text[:MAX_EXCERPT_CHARS])


def _continues(before: HiddenText, after: HiddenText) -> bool:
    """Stray labels pages apart are not a sentence."""
    alike = (before.technique, before.furniture) == (after.technique, after.furniture)
    return alike and max(len(before.text), len(after.text), abs(after.position - before.position)) <= _FRAGMENT_CHARS
