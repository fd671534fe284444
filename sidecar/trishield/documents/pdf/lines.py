"""A page's lines, and the breaks between them. A PDF records neither paragraphs nor which lines were wrapped."""

import ctypes
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import pypdfium2.raw as pdfium

from trishield.documents.builder import LINE, PARAGRAPH, SPACE
from trishield.documents.pdf import handles
from trishield.documents.pdf.handles import Handle
from trishield.documents.pdf.sight import Verdict

HYPHEN = "\ufffe"
"""PDFium's mark for a hyphen at the end of a line."""

_LINE = re.compile(rf"[^\s{HYPHEN}][^\r\n{HYPHEN}]*{HYPHEN}?")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef]")
_ITEM = re.compile(r"[•◦▪●■‣・\uf0b7\uf0a7]|(?:[-–*]|\(?\d{1,3}[.)])\s")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_NEEDS_CLEANING = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfffﬀ-ﬄ]")
_CONTROLS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f]")
_SHORTEST_HIDDEN_STRETCH = 3


class Piece(NamedTuple):
    text: str
    verdict: Verdict | None = None


class Line(NamedTuple):
    pieces: Sequence[Piece]
    shown: str
    start: float = 0
    end: float = 0
    level: float = 0
    """Its place across the direction of writing."""
    size: float = 0


def read_lines(page: Handle, verdicts: Mapping[int, Verdict]) -> list[Line]:
    text_page = pdfium.FPDFText_LoadPage(page)
    try:
        characters, probe = _characters(text_page), handles.Probe()
        lines = []
        for found in _LINE.finditer(characters):
            start, end = found.start(), found.start() + len(found[0].rstrip())
            spans = (
                list(_spans(text_page, characters, start, end, verdicts, probe)) if verdicts else [(start, end, None)]
            )
            pieces = [Piece(_clean(characters[first:last]), verdict) for first, last, verdict in spans]
            seen = [span for span in spans if span[2] is None]
            shown = "".join(piece.text for piece in pieces if piece.verdict is None).strip()
            lines.append(Line(pieces, shown, *(_place(text_page, seen[0][0], seen[-1][1] - 1, probe) if shown else ())))
        return lines
    finally:
        pdfium.FPDFText_ClosePage(text_page)


def _characters(text_page: Handle) -> str:
    """One for each of PDFium's indexes, so surrogates are left unpaired."""
    count = max(0, pdfium.FPDFText_CountChars(text_page))
    buffer = (ctypes.c_ushort * (2 * count + 1))()
    written = pdfium.FPDFText_GetText(text_page, 0, count, buffer) - 1
    text = bytes(buffer)[: 2 * max(0, written)].decode("utf-16-le", "surrogatepass")
    if written == len(text) == count:
        return text
    codes = (min(pdfium.FPDFText_GetUnicode(text_page, index), 0x10FFFF) for index in range(count))
    return "".join(map(chr, codes)).replace("\x02", HYPHEN)


def _clean(text: str) -> str:
    if not _NEEDS_CLEANING.search(text):
        return text
    return (
        _CONTROLS.sub("", text)
        .translate(_LIGATURES)
        .encode("utf-16-le", "surrogatepass")
        .decode("utf-16-le", "replace")
    )


def _spans(
    text_page: Handle, characters: str, start: int, end: int, verdicts: Mapping[int, Verdict], probe: handles.Probe
) -> Iterator[tuple[int, int, Verdict | None]]:
    judged: list[Verdict | None] = []
    verdict = None
    for index in range(start, end):
        if characters[index] != " ":  # A space has no ink, and goes with the letter before it.
            verdict = verdicts.get(handles.owner_address(text_page, index))
            if verdict and verdict.shown and verdict.shown.within(_core(probe.char_box(text_page, index))):
                verdict = None
        judged.append(verdict)
    for _, group in groupby(judged, lambda each: each and each[:2]):
        stretch = list(group)
        verdict, stop = stretch[0], start + len(stretch)
        # A faint comma or a letter under a rule is no concealment.
        if verdict and verdict.shown and sum(map(str.isalnum, characters[start:stop])) < _SHORTEST_HIDDEN_STRETCH:
            verdict = None
        yield start, stop, verdict
        start = stop


def _core(box: handles.Box) -> handles.Box:
    """Without the margins, into which the letters around it reach."""
    left, bottom, right, top = box
    across, up = (right - left) / 5, (top - bottom) / 5
    return left + across, bottom + up, right - across, top - up


def _place(text_page: Handle, first: int, last: int, probe: handles.Probe) -> tuple[float, float, float, float]:
    one, other = probe.char_box(text_page, first), probe.char_box(text_page, last)
    if abs(one[1] - other[1]) > max(abs(one[0] - other[0]), one[3] - one[1]):  # Written downwards, or turned.
        one, other = ((-box[3], box[0], -box[1], box[2]) for box in (one, other))
    size = min(one[3] - one[1], other[3] - other[1])
    return min(one[0], other[0]), max(one[2], other[2]), min(one[1], other[1]), size


def breaks(lines: Sequence[Line]) -> list[int]:
    """The break after each of these visible lines."""
    pitches = sorted(
        pitch
        for one, other in pairwise(lines)
        if one.size and 0.7 < (pitch := abs(one.level - other.level) / one.size) < 2.3
    )
    usual = pitches[len(pitches) // 4] if len(pitches) > 3 else 1.15
    found = []
    for index, (line, following) in enumerate(pairwise(lines)):
        size = max(line.size, following.size)
        drop = abs(line.level - following.level)
        wrapped = _is_wrapped(line, lines[max(0, index - 2) : index + 3], following)
        if line.shown.endswith(HYPHEN):
            found.append(0)
        elif drop < size / 2:
            found.append(SPACE)
        elif drop > usual * size * 1.25 and not (wrapped and _runs_on(line, following)):
            found.append(PARAGRAPH)
        elif _ITEM.match(following.shown) or not wrapped:
            indented = following.start > line.start + size / 2 and line.shown.endswith((".", "。"))
            found.append(PARAGRAPH if indented or line.size > 1.3 * following.size else LINE)
        else:
            found.append(0 if _UNSPACED.match(line.shown[-1]) and _UNSPACED.match(following.shown) else SPACE)
    return [*found, PARAGRAPH]


def _runs_on(line: Line, following: Line) -> bool:
    """The sentence is unfinished, so the gap is wide spacing or a new column."""
    if _UNSPACED.match(line.shown[-1]) and _UNSPACED.match(following.shown):
        return line.shown[-1].isalpha() and abs(line.level - following.level) < 2.3 * line.size
    return (line.shown[-1].isalpha() or line.shown[-1] == ",") and following.shown[0].islower()


def _is_wrapped(line: Line, neighbours: Sequence[Line], following: Line) -> bool:
    """The next word would not have fitted on the line."""
    width = line.end - line.start
    if width < 12 * line.size or (line.shown[-1].isdigit() and not following.shown[0].islower()):
        return False
    margin = max(other.end for other in neighbours if other.start <= line.end)
    word = 2 if _UNSPACED.match(following.shown) else len(following.shown.partition(" ")[0]) + 2
    return margin - line.end < 1.3 * word * width / len(line.shown)
