"""Settles doubts by looking: text is seen if the page, rendered with it and without it, differs where it stands."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pypdfium2.raw as pdfium
from numpy.typing import NDArray

from trishield.documents.legibility import Colour, blends_in
from trishield.documents.pdf import handles
from trishield.documents.pdf.handles import Box, Handle
from trishield.documents.pdf.objects import Drawing, Run, overlap

Pixels = NDArray[np.uint8]

_PIXELS_PER_POINT = 1.5
_MOST_PIXELS = 6_000_000
_NOTICEABLE = 24
_INK = 48
_MOST_ROUNDS = 8
_CERTAIN = ("pdf_off_page", "pdf_tiny_text")
_CUT_SHORT = ("pdf_page_edge", "pdf_clipped_text")
_UNPAINTED = ("pdf_invisible_text", "pdf_transparent_text")


class Verdict(NamedTuple):
    technique: str
    furniture: bool = False
    shown: "_Marks | None" = None
    """For a run that is only partly seen, where it left marks."""


class _View:
    """Renders the part of the page that holds the doubtful text."""

    def __init__(self, page: Handle, page_box: Box, runs: Sequence[Run]) -> None:
        self._page, self._page_box = page, page_box
        boxes = np.array([run.box for run in runs])
        left, bottom = np.maximum(boxes[:, :2].min(0) - 12, page_box[:2])
        right, top = np.minimum(boxes[:, 2:].max(0) + 12, page_box[2:])
        self.scale = min(_PIXELS_PER_POINT, math.sqrt(_MOST_PIXELS / max(1, (right - left) * (top - bottom))))
        self._x, self._y = int((left - page_box[0]) * self.scale), int((page_box[3] - top) * self.scale)
        self._shape = (int((top - bottom) * self.scale) + 2, int((right - left) * self.scale) + 2, 3)

    def render(self) -> Pixels:
        pixels = np.full(self._shape, 255, np.uint8)
        height, width, _ = self._shape
        bitmap = pdfium.FPDFBitmap_CreateEx(width, height, pdfium.FPDFBitmap_BGR, pixels.ctypes.data, width * 3)
        left, bottom, right, top = self._page_box
        size = round((right - left) * self.scale), round((top - bottom) * self.scale)
        upright = -pdfium.FPDFPage_GetRotation(self._page) % 4
        pdfium.FPDF_RenderPageBitmap(bitmap, self._page, -self._x, -self._y, *size, upright, pdfium.FPDF_ANNOT)
        pdfium.FPDFBitmap_Destroy(bitmap)
        return pixels

    def crop(self, pixels: NDArray[Any], box: Box) -> NDArray[Any]:
        left, right = ((edge - self._page_box[0]) * self.scale - self._x for edge in (box[0], box[2]))
        top, bottom = ((self._page_box[3] - edge) * self.scale - self._y for edge in (box[3], box[1]))
        return pixels[max(0, int(top)) : max(0, int(bottom + 1)), max(0, int(left)) : max(0, int(right + 1))]


class _Marks(NamedTuple):
    view: _View
    change: Pixels

    def within(self, box: Box) -> bool:
        return bool(self.view.crop(self.change, box).max(initial=0) >= _NOTICEABLE)


def judge(page: Handle, drawing: Drawing) -> dict[int, Verdict]:
    """The runs that are hidden in whole or in part, by address."""
    certain = [run for run in drawing.runs if run.doubt in _CERTAIN]
    spill = _spill(drawing) if certain else drawing.box
    verdicts = {
        handles.address(run.handle): Verdict(
            run.doubt, _touches(run.box, spill) if run.doubt == "pdf_off_page" else _is_figure_detail(run)
        )
        for run in certain
    }
    doubtful = [run for run in drawing.runs if run.doubt and run.doubt not in _CERTAIN]
    if not doubtful:
        return verdicts
    view = _View(page, drawing.box, doubtful)
    _activate(drawing.runs, False)
    bare = view.render()
    unseen = [run for run in doubtful if run.doubt == "pdf_invisible_text"]
    rounds, crowded = _rounds([run for run in doubtful if run.doubt != "pdf_invisible_text"])
    for runs in rounds:
        _activate(runs, True)
        drawn = view.render()
        _activate(runs, False)
        change = np.maximum(drawn, bare) - np.minimum(drawn, bare)
        marks = _Marks(view, np.maximum(np.maximum(change[..., 0], change[..., 1]), change[..., 2]))
        for run in runs:
            if not _shows(run, marks, drawn, bare):
                unseen.append(run)
            elif _has_gap(run, marks, drawing.box):
                verdicts[handles.address(run.handle)] = Verdict(run.doubt, run.doubt in _CUT_SHORT, marks)
    _activate(drawing.runs, True)

    verdicts |= {handles.address(run.handle): Verdict("pdf_overprinted_text", furniture=True) for run in crowded}
    recognised = _over_writing(unseen, drawing, view, bare)
    # On a scan, much of the text is of that kind. Elsewhere it is what a logo or a chart is said to say.
    is_scan = sum(_length(run) for run in unseen if run.order in recognised) > sum(map(_length, drawing.runs)) / 3
    for run in unseen:
        if not (is_scan and run.order in recognised):
            furniture = run.order in recognised or _is_figure_detail(run) or run.doubt == "pdf_page_edge"
            verdicts[handles.address(run.handle)] = Verdict(run.doubt, furniture)
    return verdicts


def _activate(runs: Sequence[Run], active: bool) -> None:
    for run in runs:
        handles.set_active(run.handle, active)


def _touches(one: Box, other: Box) -> bool:
    return one[0] < other[2] and one[2] > other[0] and one[1] < other[3] and one[3] > other[1]


def _length(run: Run) -> float:
    return max(run.box[2] - run.box[0], run.box[3] - run.box[1])


def _is_figure_detail(run: Run) -> bool:
    """A figure that is scaled down or cropped to fit keeps its small or cut-off labels."""
    return run.in_form and (run.doubt == "pdf_clipped_text" or (run.doubt == "pdf_tiny_text" and run.size > 2))


def _spill(drawing: Drawing) -> Box:
    """The page, widened on each side that a line or a table too large for it runs over."""
    left, bottom, right, top = page = drawing.box
    boxes = [run.box for run in drawing.runs] + [s.box for s in drawing.shapes if not (s.is_light or s.is_image)]
    edges = np.array(boxes).T
    on_page = edges[:, overlap(edges, page) > 0]
    beyond = (on_page.T - page) * (-1, -1, 1, 1)
    over = (beyond > 2).any(0).tolist()
    width, height = right - left, top - bottom
    return left - width * over[0], bottom - height * over[1], right + width * over[2], top + height * over[3]


def _rounds(runs: list[Run]) -> tuple[list[list[Run]], list[Run]]:
    """Runs that overlap are rendered apart, or the seen one would vouch for the other. Also returns those left over."""
    rounds: list[list[Run]] = []
    runs = runs[::-1]
    while runs and len(rounds) < _MOST_ROUNDS:
        boxes = np.array([run.box for run in runs], dtype=np.float32).T
        areas = (boxes[2] - boxes[0]) * (boxes[3] - boxes[1])
        free = np.ones(len(runs), bool)
        for start in range(0, len(runs), 256):
            block = slice(start, start + 256)
            clashes = overlap(boxes[:, block, None], boxes) > 0.3 * np.minimum(areas[block, None], areas)
            for row in np.flatnonzero(clashes.sum(1) > 1):
                if free[start + row]:
                    free[start + row + 1 :] &= ~clashes[row, start + row + 1 :]
        rounds.append([run for run, taken in zip(runs, free, strict=True) if taken])
        runs = [run for run, taken in zip(runs, free, strict=True) if not taken]
    return rounds, runs


def _shows(run: Run, marks: _Marks, drawn: Pixels, bare: Pixels) -> bool:
    change = marks.view.crop(marks.change, run.box)
    strongest = change.max(initial=0)
    if strongest < _NOTICEABLE or strongest > 3 * _NOTICEABLE:
        return bool(strongest >= _NOTICEABLE)
    at = np.unravel_index(change.argmax(), change.shape)
    ink, paper = (_colour(marks.view.crop(pixels, run.box)[at]) for pixels in (drawn, bare))
    return not blends_in(ink, paper)


def _colour(pixel: Pixels) -> Colour:
    blue, green, red = pixel.tolist()
    return red / 255, green / 255, blue / 255


def _has_gap(run: Run, marks: _Marks, page: Box) -> bool:
    """Some stretch of the run, wider than a space, left no mark."""
    left, bottom, right, top = run.box
    if left < page[0] or bottom < page[1] or right > page[2] or top > page[3]:
        return True
    if _length(run) < 2 * run.size:
        return False
    marked = marks.view.crop(marks.change, run.box).max(0 if right - left > top - bottom else 1) >= _NOTICEABLE
    return bytes(int(1.2 * run.size * marks.view.scale) + 1) in marked.tobytes()


def _over_writing(unseen: Sequence[Run], drawing: Drawing, view: _View, bare: Pixels) -> set[int]:
    """The runs, by order, that lie where a picture shows writing, as the text from OCR does."""
    page = (drawing.box[2] - drawing.box[0]) * (drawing.box[3] - drawing.box[1])
    pictured = sum(float(overlap(shape.box, drawing.box)) for shape in drawing.shapes if shape.is_image) > page / 2
    kinds = (*_UNPAINTED, "pdf_covered_text") if pictured else _UNPAINTED
    return {run.order for run in unseen if run.doubt in kinds and _is_writing(run, view, bare)}


def _is_writing(run: Run, view: _View, bare: Pixels) -> bool:
    left, bottom, right, top = run.box
    level = right - left >= top - bottom or _length(run) < 2 * run.size
    slack = run.size / 2
    box = (left, bottom - slack, right + 1, top + slack) if level else (left - slack, bottom, right + slack, top)
    grey = view.crop(bare, box)[..., 1].astype(np.int16)
    if grey.size < 4:
        return False
    grey = grey if level else grey.T
    from_paper = np.abs(grey - np.sort(grey, axis=None)[grey.size // 2])
    # Unlike a photograph, writing has even paper around it. Unlike a ruled line, it changes along its way.
    strokes = (np.abs(grey[:, 2:] - grey[:, :-2]) > _INK).any(0)
    cell = max(1, int(run.size * view.scale))
    if not strokes.size or (from_paper < _INK / 2).mean() < 0.4:
        return False
    return bool(np.logical_or.reduceat(strokes, np.arange(0, strokes.size, cell)).mean() >= 0.5)
