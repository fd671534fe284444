"""Walks Word's paragraphs, tables and runs, sending each piece of text to the visible or the hidden side."""

import re
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from trishield.documents.builder import LINE, PARAGRAPH, SPACE, TextBuilder
from trishield.documents.docx import drawings, tables
from trishield.documents.docx.numbering import Numbering
from trishield.documents.docx.package import Element, local_name
from trishield.documents.docx.styles import Look, Styles, points, technique
from trishield.documents.legibility import Colour
from trishield.model.errors import UnreadableDocument

_WRAPPERS = {"sdt", "sdtContent", "customXml", "smartTag", "hyperlink", "ins", "moveTo", "fldSimple", "dir", "bdo"}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "noBreakHyphen": "-"}
_COMPLEX_SCRIPT = re.compile("[\u0590-\u0eff\ufb1d-\ufdff\ufe70-\ufefc]")
_FURNITURE = ("docx_deleted_text", "docx_comment", "docx_unused_part", "docx_merged_cell")


class Setting(NamedTuple):
    """Where a paragraph stands."""

    backdrop: Colour | None
    look: Look
    """From the defaults and its table."""
    hidden: str = ""
    strongest: int = PARAGRAPH


class Story:
    def __init__(self, out: TextBuilder, styles: Styles, numbering: Numbering) -> None:
        self._out, self._styles, self._numbering = out, styles, numbering
        self._w = w = styles.w
        self._r, self._t, self._p, self._run_properties = f"{w}r", f"{w}t", f"{w}p", f"{w}rPr"
        self._boxes: list[drawings.TextBox] = []
        self.references: list[tuple[str, str, str]] = []
        """The notes and comments met, as kind, id and how the reference was hidden, for the reader to follow."""
        self.has_pictures = False
        self._numbers: dict[Hashable, int] = {}

    def note_number(self, kind: str, note_id: str) -> int:
        return self._numbers.setdefault((kind, note_id), len(self._numbers) + 1)

    def blocks(self, elements: Iterable[Element], setting: Setting) -> None:
        for element in elements:
            if element.tag == self._p:
                self._paragraph(element, setting)
                continue
            name = element.tag.removeprefix(self._w)
            if name == "tbl":
                self._table(element, setting)
            elif name == "altChunk":
                raise UnreadableDocument("the Word file embeds another file's text; open it in Word and save it again")
            elif len(element) and not name.endswith("Pr"):
                children, hidden = self._unwrap(element, name)
                self.blocks(children, setting._replace(hidden=setting.hidden or hidden))

    def _unwrap(self, element: Element, name: str) -> tuple[Iterable[Element], str]:
        if name in _WRAPPERS or "/math}" in name:
            return element, ""
        if name.endswith("}AlternateContent"):
            option = drawings.chosen(element)
            return () if option is None else option, ""
        return element, "docx_deleted_text" if name in ("del", "moveFrom") else "docx_unknown_markup"

    def _table(self, table: Element, setting: Setting) -> None:
        out = self._out
        out.separate(setting.strongest)
        for row in tables.rows(table, self._styles):
            for cell in row:
                # A short cell is data, and its row stays on one line. A long one is a column of prose.
                strongest = SPACE if len(cell.element) < 5 or setting.strongest == SPACE else PARAGRAPH
                backdrop, look = cell.shading or setting.backdrop, {**self._styles.base, **cell.look}
                self.blocks(cell.element, Setting(backdrop, look, setting.hidden or cell.hidden, strongest))
                out.end_cell()
            out.separate(LINE)
        out.separate(setting.strongest)

    def _paragraph(self, paragraph: Element, setting: Setting) -> None:
        if not len(paragraph):
            return
        out, styles, first = self._out, self._styles, paragraph[0]
        own = styles.settings(first) if first.tag == f"{self._w}pPr" else {}
        look = {**setting.look, **styles.style("paragraph", own.get("pStyle")), **own}
        listed = look.get("numId") not in (None, "0") and not setting.hidden
        if listed:
            out.mark(self._numbering.label(look["numId"], int(points(look.get("ilvl"), 1))))
        self._inline(paragraph, paragraph, look, setting, {})
        if listed:
            out.mark("")
        out.separate(setting.strongest)
        if self._boxes:
            boxes, self._boxes = self._boxes, []
            for content, backdrop, hidden in boxes:
                self.blocks(content, Setting(backdrop, styles.base, hidden, setting.strongest))

    def _inline(
        self, children: Iterable[Element], paragraph: Element, look: Look, setting: Setting, plain: dict[bool, str]
    ) -> None:
        """`plain` remembers the verdict on the paragraph's runs that have no settings of their own."""
        for child in children:
            tag = child.tag
            if tag == self._r or tag.endswith("/math}r"):
                self._run(child, paragraph, look, setting, plain)
            elif not tag.endswith("Pr") and len(child):
                inner, hidden = self._unwrap(child, tag.removeprefix(self._w))
                self._inline(inner, paragraph, look, setting._replace(hidden=setting.hidden or hidden), plain)

    def _run(
        self, parts: Iterable[Element], paragraph: Element, look: Look, setting: Setting, plain: dict[bool, str]
    ) -> None:
        tagged = [(part, part.tag) for part in parts]
        for part, tag in tagged:
            if tag == self._run_properties and (own := self._styles.settings(part)):
                look, plain = {**look, **self._styles.style("character", own.get("rStyle")), **own}, {}
        for part, tag in tagged:
            if tag == self._run_properties:
                continue
            name = "t" if tag == self._t else local_name(part)
            if name in ("t", "delText") or name in _CHARACTERS:
                if text := part.text or _CHARACTERS.get(name):
                    script = not text.isascii() and _COMPLEX_SCRIPT.search(text) is not None
                    if script not in plain:
                        plain[script] = self._technique(paragraph, look, setting, script)
                    self._write(text, setting.hidden or ("docx_deleted_text" if name == "delText" else plain[script]))
            elif name in ("br", "cr"):
                self._out.separate(min(LINE, setting.strongest))
            elif name == "ruby":
                self._inline(part.iterfind(f"{self._w}rubyBase/*"), paragraph, look, setting, plain)
                self._out.note("".join(part.find(f"{self._w}rt").itertext()), "docx_phonetic_guide")
            elif name == "AlternateContent" and (option := drawings.chosen(part)) is not None:
                self._run(option, paragraph, look, setting, plain)
            elif name in ("drawing", "pict", "object"):
                hidden = setting.hidden or _vanished(look)
                self._drawing(part, drawings.floating_backdrop(paragraph, self._styles, setting.backdrop), hidden)
            elif name in ("footnoteReference", "endnoteReference", "commentReference"):
                self._refer(name.removesuffix("Reference"), part, setting.hidden or _vanished(look))

    def _technique(self, paragraph: Element, look: Look, setting: Setting, complex_script: bool) -> str:
        found = technique(look, setting.backdrop, complex_script)
        if found == "docx_background_colour":
            return technique(
                look, drawings.floating_backdrop(paragraph, self._styles, setting.backdrop), complex_script
            )
        return found

    def _write(self, text: str, hidden: str) -> None:
        if not hidden:
            self._out.add(text)
        elif text.isspace() and hidden in ("docx_background_colour", "docx_tiny_text"):
            self._out.separate(SPACE)
        else:
            self._out.hide(text, hidden, hidden in _FURNITURE)

    def _drawing(self, drawing: Element, backdrop: Colour | None, hidden: str) -> None:
        self.has_pictures = True
        for description in drawings.descriptions(drawing):
            self._out.note(description, "docx_alt_text")
        for box in drawings.text_boxes(drawing, self._styles, backdrop):
            self._boxes.append(box._replace(technique=hidden or box.technique))

    def _refer(self, kind: str, reference: Element, hidden: str) -> None:
        note_id = reference.get(f"{self._w}id", "")
        if kind == "comment":
            hidden = "docx_comment"
        elif not hidden:
            self._out.add(f"[{self.note_number(kind, note_id)}]")
        self.references.append((kind, note_id, hidden))


def _vanished(look: Look) -> str:
    return "docx_vanished" if look.get("vanish") else ""
