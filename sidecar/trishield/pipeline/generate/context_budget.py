"""Fits passages into a member's prompt. Sizes are in bytes of UTF-8, which track tokens in every script."""

from collections.abc import Iterator, Sequence

from trishield.domain.passages import Passage
from trishield.domain.records import replace

FRAME_BYTES = 60
SHORTEST_CUT = 400


def fit(passages: Sequence[Passage], budget: int) -> list[Passage]:
    """Cuts the longest passages down to an equal share, so that a long one cannot crowd out the rest."""
    if sum(map(_size, passages)) <= budget:
        return list(passages)
    # If some must go, they are those of the higher tiers, which have already been read and gave no answer.
    kept = sorted(passages, key=lambda passage: passage.tier)[: max(1, budget // (SHORTEST_CUT + FRAME_BYTES))]
    fitted = {}
    for place, passage in enumerate(sorted(kept, key=_size)):
        share = budget // (len(kept) - place)
        if _size(passage) > share:
            passage = replace(passage, title=_head(passage.title, share // 4))
            passage = replace(passage, text=_head(passage.text, share - _frame(passage)))
        fitted[passage.id] = passage
        budget -= _size(passage)
    return [fitted[passage.id] for passage in passages if passage.id in fitted]


def batches(passages: Sequence[Passage], budget: int) -> list[list[Passage]]:
    """All of the text, in order. A passage too long for one prompt is spread over several."""
    filled: list[list[Passage]] = []
    room = 0
    for piece in (piece for passage in passages for piece in _pieces(passage, budget)):
        if _size(piece) > room or filled[-1][-1].id == piece.id:
            filled.append([])
            room = budget
        filled[-1].append(piece)
        room -= _size(piece)
    return filled


def _pieces(passage: Passage, budget: int) -> Iterator[Passage]:
    passage = replace(passage, title=_head(passage.title, budget // 4))
    start = 0
    while rest := passage.text[start : start + budget + 1]:
        piece = _head(rest, budget - _frame(passage)) or rest[0]
        yield replace(passage, text=piece)
        start += len(piece)


def _head(text: str, size: int) -> str:
    """Ends between words where it can, since half of "250" is another number."""
    head = text.encode()[: max(size, 0)].decode(errors="ignore")
    space = head.rfind(" ")
    return head[: space + 1] if len(head) < len(text) and space > len(head) // 2 else head


def _frame(passage: Passage) -> int:
    return len(passage.title.encode()) + FRAME_BYTES


def _size(passage: Passage) -> int:
    return len(passage.text.encode()) + _frame(passage)
