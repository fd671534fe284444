"""A page's lines of text, each in seen and hidden pieces. A wide gap or a rule ends a line, as it may a cell."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice, repeat
from typing import NamedTuple

import pypdfium2.raw as pdfium_c

from trishield.documents.builder import STRUCK
from trishield.documents.pdf import pdfium
from trishield.documents.pdf.characters import HYPHEN, RIGHT_TO_LEFT, clean, in_logical_order, read_characters
from trishield.documents.pdf.objects import Run
from trishield.documents.pdf.pdfium import Handle
from trishield.documents.pdf.render_diff import Concealment
from trishield.documents.pdf.typesetting import Typesetting
from trishield.domain.records import replace

_LINE = re.compile(rf"[^\s{HYPHEN}][^\r\n{HYPHEN}]*{HYPHEN}?")
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef]")
"""Scripts without spaces between words, some of which are also written downwards."""
_BETWEEN_WORDS = re.compile(r"(?<=\w) (?=[a-z])")
_COMMENT = re.compile(r" (?:#|//) ")
_GAP = re.compile(r"\s+|(?<=\S)(?=-\S)")  # PDFium puts no space before a minus sign.
_SHORTEST_HIDDEN_STRETCH = 3
_BOLD = re.compile(rb"bold|black|heavy|demi|-medi\b|cmbx|sfbx", re.IGNORECASE)
_MONOSPACED = re.compile(rb"mono|courier|consol|menlo|cmtt|sftt", re.IGNORECASE)
_CELL_GAP_EMS = 0.9
# Prose is narrower than this for each character, so only wider lines are searched for gaps.
_LOOSE_EMS = 0.53
_MAX_BOLD_HEADING_CHARS = 80


class Piece(NamedTuple):
    text: str
    concealment: Concealment | None = None
    raised: bool | None = None
    """True for a superscript, and false for a subscript."""


@dataclass(slots=True, eq=False)
class Line:
    pieces: list[Piece]
    shown: str
    start: float
    end: float
    level: float
    """Its place across the direction of writing."""
    size: float
    """The height of its letters' boxes."""
    baseline: float
    em: float
    is_bold: bool = False
    is_aslant: bool = False
    in_form: bool = False
    links: tuple[str, ...] = ()

    def shares_row(self, other: "Line") -> bool:
        return abs(self.baseline - other.baseline) < min(self.em, other.em) / 2


def join(one: Line, other: Line, space: str = " ") -> Line:
    return replace(
        one if len(one.shown) >= len(other.shown) else other,
        pieces=[*one.pieces, Piece(space), *other.pieces],
        shown=one.shown + space + other.shown,
        start=one.start,
        end=other.end,
        links=one.links + other.links,
    )


def read_lines(page: Handle, hidden: Mapping[int, Concealment], setting: Typesetting) -> tuple[list[Line], list[Piece]]:
    """The visible lines, each with the hidden text that follows it, and the hidden text before the first."""
    text_page = pdfium_c.FPDFText_LoadPage(page)
    try:
        reader = _TextPage(text_page, hidden, setting)
        for found in _LINE.finditer(reader.characters):
            reader.add(found.start(), found.start() + len(found[0].rstrip()))
        return reader.lines, reader.leading
    finally:
        pdfium_c.FPDFText_ClosePage(text_page)


class _TextPage:
    def __init__(self, handle: Handle, hidden: Mapping[int, Concealment], setting: Typesetting) -> None:
        self._handle, self._hidden, self._setting = handle, hidden, setting
        self._probe = pdfium.Probe()
        self._special = {
            *hidden,
            *(
                address
                for address, run in setting.runs.items()
                if run.order in setting.scripts or run.order in setting.strikes
            ),
        }
        self._was_cut = False
        self.characters = read_characters(handle)
        self.lines: list[Line] = []
        self.leading: list[Piece] = []

    def add(self, start: int, end: int) -> None:
        """PDFium may run lines together that stand one above the other, such as a column of figures."""
        first = self._run(start)
        if first and first.turn == self._setting.turn and not UNSPACED.match(self.characters, start):
            last = self._run(end - 1)
            if last and abs(first.baseline - last.baseline) > first.size:
                for index in range(start + 1, end):
                    run = self._run(index) if self.characters[index] != " " else None
                    if run and abs(run.baseline - first.baseline) > max(first.size, run.size):
                        self._add(start, start + len(self.characters[start:index].rstrip()), first)
                        start, first = index, run
        self._add(start, end, first)

    def _add(self, start: int, end: int, run: Run | None) -> None:
        lines = [whole := self._line(start, end, run)]
        cuts = self._cuts(start, end, whole) if isinstance(whole, Line) else []
        self._was_cut = bool(cuts)
        if cuts:
            edges = zip([start, *cuts[1::2]], [*cuts[::2], end], strict=True)
            lines = [self._line(first, last, self._run(first)) for first, last in edges]
        for line in lines:
            last = self.lines[-1] if self.lines else None
            if not isinstance(line, Line):
                (last.pieces if last else self.leading).extend(line)
            elif last and _is_rest_of(last, line):
                is_tight = line.pieces[0].raised is not None or line.start - last.end < 0.15 * line.em
                self.lines[-1] = join(last, line, "" if is_tight else " ")
            else:
                self.lines.append(line)

    def _run(self, index: int) -> Run | None:
        return self._setting.runs.get(pdfium.owner_address(self._handle, index))

    def _box(self, index: int) -> pdfium.Box:
        box = self._probe.char_box(self._handle, index)
        return self._setting.upright(box) if self._setting.turn else box

    def _line(self, start: int, end: int, run: Run | None) -> Line | list[Piece]:
        """Or only its pieces, if all are hidden."""
        may_differ = self._hidden or (run and self._setting.may_be_styled(run.baseline, run.size))
        owners = list(map(pdfium.owner_address, repeat(self._handle), range(start, end))) if may_differ else ()
        if owners and not self._special.isdisjoint(owners):
            stretches = list(self._stretches(start, owners))
            pieces = [Piece(self._text(first, last), *how) for first, last, how in stretches]
            for index in range(1, len(pieces)):
                if pieces[index].raised is not None and not pieces[index - 1].concealment:
                    pieces[index - 1] = pieces[index - 1]._replace(text=pieces[index - 1].text.rstrip())
            shown = "".join(piece.text for piece in pieces if not piece.concealment).strip()
            seen = [(first, last, raised) for first, last, (unseen, raised) in stretches if not unseen]
            if not shown:
                return pieces
            start, end = seen[0][0], seen[-1][1]
            run = self._run(next((first for first, _, raised in seen if raised is None), start))
        else:
            pieces = [Piece(self._text(start, end))]
            if not (shown := pieces[0].text.strip()):
                return pieces
        one, other = self._box(start), self._box(end - 1)
        is_aslant = abs(one[1] - other[1]) > max(abs(one[0] - other[0]), one[3] - one[1])
        if is_aslant:  # Written downwards, or turned.
            one, other = ((-box[3], box[0], -box[1], box[2]) for box in (one, other))
        level, size = min(one[1], other[1]), min(one[3] - one[1], other[3] - other[1])
        line = Line(pieces, shown, min(one[0], other[0]), max(one[2], other[2]), level, size, level, size or 1)
        line.is_aslant = is_aslant or not run or run.turn != self._setting.turn
        if run:
            line.baseline, line.em, line.in_form = run.baseline, run.size or 1, run.in_form
            line.is_bold = len(shown) < _MAX_BOLD_HEADING_CHARS and all(
                self._is_set_in(_BOLD, at) for at in (start, end - 1)
            )
        return line

    def _text(self, start: int, end: int) -> str:
        return clean(in_logical_order(self._handle, self.characters[start:end], start))

    def _cuts(self, start: int, end: int, line: Line) -> list[int]:
        """The start and the end of each gap that parts the line."""
        setting = self._setting
        rules = (
            [x for x in setting.rules_down(line.baseline) if line.start < x < line.end]
            if setting.has_columns_ruled
            else ()
        )
        is_loose = line.end - line.start > _LOOSE_EMS * line.em * len(line.shown)
        may_be_row = rules or is_loose or self._was_cut or setting.may_have_gap(line.baseline, line.em)
        if not may_be_row or line.is_aslant or RIGHT_TO_LEFT.search(line.shown):
            return []
        gaps = [
            (gap.span(), self._box(gap.start() - 1)[2], self._box(gap.end())[0])
            for gap in _GAP.finditer(self.characters, start + 1, end)
        ]
        widths = [abs(right - left) / line.em for _, left, right in gaps]
        # A row with one wide gap may have narrower ones between its other cells. In code, one space is that wide.
        space = min((width for width, (span, _, _) in zip(widths, gaps, strict=True) if span[0] < span[1]), default=0)
        is_row = max(widths, default=0) > _CELL_GAP_EMS
        least = min(_CELL_GAP_EMS, max(0.55, 2 * space)) if is_row else _CELL_GAP_EMS
        if is_row and self._is_set_in(_MONOSPACED, end - 1):
            least = math.inf if _COMMENT.search(line.shown) else 1.5
        is_in_table = (is_row or self._was_cut) and self._has_own_spaces
        return [
            edge
            for (span, left, right), width in zip(gaps, widths, strict=True)
            if width > least
            or (rules and any(left - 1 < x < right + 1 for x in rules))
            or (is_in_table and width > 0.15 and pdfium_c.FPDFText_IsGenerated(self._handle, span[0]))
            for edge in span
        ]

    @cached_property
    def _has_own_spaces(self) -> bool:
        """The file writes the spaces between words, so one that PDFium had to add is between cells."""
        spaces = [found.start() for found in islice(_BETWEEN_WORDS.finditer(self.characters), 60)]
        return sum(not pdfium_c.FPDFText_IsGenerated(self._handle, index) for index in spaces) > 0.8 * len(spaces)

    def _is_set_in(self, font: re.Pattern[bytes], index: int) -> bool:
        run = self._run(index)
        return run is not None and font.search(self._probe.font_name(run.handle)) is not None

    def _stretches(
        self, start: int, owners: Sequence[int]
    ) -> Iterator[tuple[int, int, tuple[Concealment | None, bool | None]]]:
        """Of characters that are hidden alike, or raised alike."""
        handle, setting, characters = self._handle, self._setting, self.characters
        judged: list[tuple[Concealment | None, bool | None]] = []
        hidden, raised, owner, run = None, None, None, None
        for index, address in enumerate(owners, start):
            if characters[index] != " ":  # A space has no ink, and goes with the letter before it.
                if address != owner:
                    owner, run = address, setting.runs.get(address)
                    raised = setting.scripts.get(run.order) if run else None
                hidden = self._hidden.get(address)
                if hidden and hidden.shown and hidden.shown.within(_core(self._probe.char_box(handle, index))):
                    hidden = None
                if not hidden and run and run.order in setting.strikes:
                    left, _, right, _ = self._box(index)
                    if any(first < (left + right) / 2 < last for first, last in setting.strikes[run.order]):
                        hidden = Concealment(STRUCK, furniture=True)
            judged.append((hidden, raised))
        for _, group in groupby(judged, lambda each: each[0][:2] if each[0] else each[1]):
            stretch = list(group)
            (hidden, raised), stop = stretch[0], start + len(stretch)
            # A faint comma or a letter under a rule is no concealment.
            if hidden and hidden.shown and sum(map(str.isalnum, characters[start:stop])) < _SHORTEST_HIDDEN_STRETCH:
                hidden = None
            yield start, stop, (hidden, raised)
            start = stop


def _is_rest_of(last: Line, line: Line) -> bool:
    """PDFium may end a line before or after a superscript."""
    if line.pieces[0].raised is None and last.pieces[-1].raised is None:
        return False
    em = max(last.em, line.em)
    return abs(last.baseline - line.baseline) < 0.75 * em and -em < line.start - last.end < _CELL_GAP_EMS * em


def _core(box: pdfium.Box) -> pdfium.Box:
    """Without the margins, into which the letters around it reach."""
    left, bottom, right, top = box
    across, up = (right - left) / 5, (top - bottom) / 5
    return left + across, bottom + up, right - across, top - up
