"""A page's links, comments and form fields."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium_c

from trishield.documents.pdf import pdfium
from trishield.documents.pdf.lines import Line, Piece
from trishield.documents.pdf.pdfium import Box, Handle
from trishield.documents.pdf.typesetting import Typesetting
from trishield.domain.records import replace

_NOT_DRAWN = (pdfium_c.FPDF_ANNOT_LINK, pdfium_c.FPDF_ANNOT_POPUP, pdfium_c.FPDF_ANNOT_TEXT)
_UNSEEN = pdfium_c.FPDF_ANNOT_FLAG_NOVIEW | pdfium_c.FPDF_ANNOT_FLAG_HIDDEN
_MAX_FIELDS = 1_000


class Annotation(NamedTuple):
    kind: int
    box: Box
    text: str = ""
    address: str = ""
    tick: str = ""
    """For a tick box or a radio button, "[x]" or "[ ]"."""


def read_annotations(document: pypdfium2.PdfDocument, page: Handle) -> Iterator[Annotation]:
    rectangle = pdfium_c.FS_RECTF()
    for index in range(pdfium_c.FPDFPage_GetAnnotCount(page)):
        handle = pdfium_c.FPDFPage_GetAnnot(page, index)
        kind = pdfium_c.FPDFAnnot_GetSubtype(handle)
        pdfium_c.FPDFAnnot_GetRect(handle, rectangle)
        (left, right), (bottom, top) = (
            sorted((rectangle.left, rectangle.right)),
            sorted((rectangle.bottom, rectangle.top)),
        )
        box = left, bottom, right, top
        if kind == pdfium_c.FPDF_ANNOT_LINK:
            yield Annotation(kind, box, address=pdfium.link_address(document, handle))
        else:
            is_field, unseen = kind == pdfium_c.FPDF_ANNOT_WIDGET, pdfium_c.FPDFAnnot_GetFlags(handle) & _UNSEEN
            state = _string(handle, b"AS") if is_field and not unseen else ""
            # Flattening would show the first, and would give a tick as whatever letter its font draws it with.
            if unseen or state:
                pdfium_c.FPDFAnnot_SetFlags(handle, pdfium_c.FPDF_ANNOT_FLAG_HIDDEN)
            if state:
                yield Annotation(kind, box, tick="[ ]" if state == "Off" else "[x]")
            else:
                yield Annotation(kind, box, _string(handle, b"V" if is_field else b"Contents"))
        pdfium_c.FPDFPage_CloseAnnot(handle)


def flatten(document: pypdfium2.PdfDocument, number: int, annotations: Sequence[Annotation]) -> bool:
    """Filled fields, stamps and boxes that cover text are drawn over the page. This makes them part of it."""
    if all(each.kind in _NOT_DRAWN for each in annotations):
        return False
    with closing(document[number]) as page:  # Loaded this way, its fields are given their appearance.
        return bool(pdfium_c.FPDFPage_Flatten(page, pdfium_c.FLAT_NORMALDISPLAY) == pdfium_c.FLATTEN_SUCCESS)


def with_links(lines: list[Line], annotations: Sequence[Annotation], setting: Typesetting) -> None:
    for link in (each for each in annotations if each.address):
        left, bottom, right, top = setting.upright(link.box)
        for line in lines:
            if bottom <= line.baseline + line.em / 3 <= top and line.start < right and line.end > left:
                line.links += (link.address,)
                break


def with_fields(lines: list[Line], annotations: Sequence[Annotation], setting: Typesetting) -> list[Line]:
    """A field's value is drawn after the whole page. It is moved to its label."""
    fields = [each for each in annotations if each.kind == pdfium_c.FPDF_ANNOT_WIDGET]
    values, labels = [], lines
    for field in fields:
        left, bottom, right, top = box = setting.upright(field.box)
        if field.tick:
            middle, em = (bottom + top) / 2, min(top - bottom, 10)
            value = [Line([Piece(field.tick)], field.tick, left, right, bottom, top - bottom, middle - em / 3, em)]
        else:
            value = [
                each
                for each in labels
                if each.in_form and left - 2 < each.start < right and bottom < each.baseline < top
            ]
            labels = [each for each in labels if each not in value] if value else labels
        if value:
            values.append((box, value, bool(field.tick)))
    if not labels or len(values) > _MAX_FIELDS:
        return [*labels, *(line for _, value, _ in values for line in value)]
    before: dict[Line, list[Line]] = {}
    after: dict[Line, list[Line]] = {}
    for box, value, is_tick in sorted(values, key=lambda each: (-round(each[0][3] / 4), each[0][0])):
        label = min(labels, key=partial(_distance, box, is_tick))
        if len(value) == 1 and box[1] - 2 < label.baseline < box[3]:
            value = [replace(value[0], baseline=label.baseline, level=label.level, size=label.size, em=label.em)]
        precedes = label.start >= box[2] - 1 and label.baseline < box[3]
        (before if precedes else after).setdefault(label, []).extend(value)
    return [line for label in labels for line in (*before.get(label, ()), label, *after.get(label, ()))]


def _distance(field: Box, is_tick: bool, label: Line) -> tuple[int, float]:
    """A label stands to the left of its field or else above it. A tick box's may also be to its right."""
    left, bottom, right, top = field
    aside = max(left - label.end, label.start - right, 0)
    beside = bottom - 2 < label.baseline < top
    if beside and (is_tick or label.start < left):
        return 0, aside
    return 1 if label.baseline >= top else 2, aside + 3 * abs(label.baseline - top)


def _string(annotation: Handle, key: bytes) -> str:
    return pdfium.wide_string(partial(pdfium_c.FPDFAnnot_GetStringValue, annotation, key))
