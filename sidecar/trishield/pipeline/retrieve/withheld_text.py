"""Finds a document's withheld text in a caller's candidate, however the caller cut or reformatted it."""

import re
from collections.abc import Callable, Sequence

from trishield.domain.documents import Withheld, merged
from trishield.domain.passages import Passage
from trishield.domain.records import replace

_WINDOW = 20
"""Letters and digits that two texts share before one is taken to repeat the other."""
_CONTEXT_CHARS = 400
_LETTER = re.compile(r"[^\W_]")
_NOT_LETTERS = re.compile(r"[\W_]+")
_CLOSING = re.compile(r"[^\w\s]*")


def letters(text: str) -> str:
    """One for each letter and digit. Only "İ" grows when it is lowered."""
    return _NOT_LETTERS.sub("", text).replace("İ", "i").lower().replace("ς", "σ")


class WithheldText:
    def __init__(self, text: str, parts: Sequence[Withheld], is_served: Callable[[str], bool]) -> None:
        """`is_served` says whether the part of the document that is in service has those `letters` too."""
        self._is_served = is_served
        self._parts = [(part, letters(part.text)) for part in parts]
        # Windows reach over each edge of a part, so that a candidate that ends just inside it is seen.
        self._windows: dict[str, tuple[int, int, str]] = {}
        for part, own in self._parts:
            before = after = ""
            if part.field == "text":
                before = letters(text[max(0, part.start - _CONTEXT_CHARS) : part.start])[1 - _WINDOW :]
                after = letters(text[part.end : part.end + _CONTEXT_CHARS])[: _WINDOW - 1]
            whole, first, last = before + own + after, len(before), len(before) + len(own)
            for at in range(len(whole) - _WINDOW + 1):
                self._windows[whole[at : at + _WINDOW]] = max(0, first - at), min(_WINDOW, last - at), part.finding

    def within(self, passage: Passage) -> tuple[Withheld, ...]:
        found = self._in_text(passage.text)
        labels = [("title", "", passage.title), *(("metadata", key, value) for key, value in passage.metadata.items())]
        for field, key, value in labels:
            if value and (inside := self._in_text(value, label=True)):
                found.append(replace(inside[0], field=field, start=0, end=len(value), text=value, key=key))
        return tuple(found)

    def _in_text(self, text: str, *, label: bool = False) -> list[Withheld]:
        own = letters(text)
        if len(own) < _WINDOW:
            # A short label, such as "en", is inside many a paragraph by chance.
            name = next((p.finding for p, its in self._parts if own and (own == its if label else own in its)), "")
            return [Withheld(name, end=len(text), text=text)] if name and not self._is_served(own) else []
        hits = [(at, hit) for at in range(len(own) - _WINDOW + 1) if (hit := self._windows.get(own[at : at + _WINDOW]))]
        # A phrase that the served text has too says nothing of where the candidate came from.
        runs = [run for run in merged((at, at + _WINDOW) for at, _ in hits) if not self._is_served(own[slice(*run)])]
        repeated = {at for run in runs for at in range(*run)}
        inside = [(at + first, at + last) for at, (first, last, _) in hits if at in repeated]
        offsets = [match.start() for match in _LETTER.finditer(text)] if inside else []
        found = []
        for first, last in merged(inside):
            start, closing = offsets[first], _CLOSING.match(text, offsets[last - 1] + 1)
            while start and not text[start - 1].isspace() and not text[start - 1].isalnum():
                start -= 1
            end = closing.end() if closing else len(text)
            found.append(Withheld(hits[0][1][2], "text", start, end, text[start:end]))
        return found
