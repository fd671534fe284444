"""Renders Markdown and reads the page. What the renderer drops is found in the source, so that it is screened too."""

import re
from collections.abc import Iterator
from itertools import pairwise

import pyromark
from pyromark import Options

from trishield.documents.bounds import Bounds
from trishield.documents.builder import require_text
from trishield.documents.html.reader import read_page
from trishield.documents.markdown import shortcodes
from trishield.documents.markdown.front_matter import split_front_matter
from trishield.documents.media import decode
from trishield.domain.documents import Content, HiddenText
from trishield.domain.records import replace

_OPTIONS = Options.ENABLE_TABLES | Options.ENABLE_FOOTNOTES | Options.ENABLE_STRIKETHROUGH | Options.ENABLE_TASKLISTS
_RAW_TAGS = "title textarea script style xmp iframe noembed noframes noscript plaintext template select object canvas"
_SWALLOWS_THE_REST = frozenset(f"{_RAW_TAGS} video audio dialog".split())
_OFTEN_LEFT_OPEN = re.compile(
    r"[bh]r|wbr|img|p|li|[uod]l|t[rdh]|t(?:head|body)|d[dt]|div|details|center|span|font|[abi]"
)
_OPENING = re.compile(r"<([A-Za-z][\w.-]*)")
_PLACEHOLDER = re.compile(r"(?:,? (?!hidden)[\w.-]+){0,3}>", re.IGNORECASE)
_HEADING_ID = re.compile(r" ?\{ ?#[\w:.-]+ ?\}(?=</h\d>)")

# A link's definition shows nothing: `[//]: # (so it is used for comments)`.
_DEFINITION = re.compile(
    r"""\n[ \t>*+-]*\[(?!\^)(?P<label>[^\[\]]{1,999})\]:\s{0,80}(?P<target><[^>\n]*>|\S+)"""
    r"""(?:\s{1,80}(?P<title>"[^"]{0,4000}"|'[^']{0,4000}'|\([^)]{0,4000}\)))?[ \t]*(?=\n|\Z)"""
)
_FENCE_INFO = re.compile(r"\n[ \t>]*(?:`{3,}|~{3,})[ \t]*(\w[^\s`]*(?: [^\s`]+){3,})")
_TABLE = re.compile(r"\n(?=[^\n]*\|)([ \t:|]*-[ \t:|-]*)((?:\n[^\n]*\|[^\n]*)+)")
_CELL_EDGE = re.compile(r"(?<!\\)\|")
_FOOTNOTE = re.compile(r'<div class="footnote-definition" id="([^"]*)"')
_FOOTNOTE_MARK = re.compile(r'<sup class="footnote-reference"><a href="#([^"]*)">(\d+)</a></sup>')
_FOOTNOTE_LABEL = re.compile(r'<sup class="footnote-definition-label">(\d+)</sup>\s*(<p>)?')
_LAST_WORDS = re.compile(r"\w+(?: \w+){0,3}")
_SEARCHED_CHARS = 20_000


def read(body: str | bytes, charset: str, bounds: Bounds) -> Content:
    source = decode(body, charset).replace("\r\n", "\n").replace("\r", "\n")
    stated, source = split_front_matter(source)
    source = shortcodes.expand(source)
    html = _escape_unclosed(pyromark.html(source, options=_OPTIONS), source)
    page = read_page(_settle_footnotes(_HEADING_ID.sub("", html) if "}</h" in html else html))
    hidden = sorted([*stated.hidden, *page.hidden, *_placed("\n" + source, page.text)], key=lambda each: each.position)
    content = replace(stated, text=page.text or stated.title, hidden=tuple(hidden), spans=page.spans)
    return require_text(content, "the file has no visible text")


def _escape_unclosed(html: str, source: str) -> str:
    """A placeholder such as <namespace> would be lost as a tag, and a mention of <script> would lose all after it."""
    names = {name for name in map(str.lower, _OPENING.findall(source)) if not _OFTEN_LEFT_OPEN.fullmatch(name)}
    if not names:
        return html
    tags = [tag for tag in re.finditer(r"<(/?)([A-Za-z][\w.-]*)", html) if tag[2].lower() in names]
    unclosed: dict[str, list[re.Match[str]]] = {name: [] for name in names}
    for tag in tags:
        waiting = unclosed[tag[2].lower()]
        if not tag[1]:
            waiting.append(tag)
        elif waiting:
            waiting.pop()
    starts = sorted(
        tag.start()
        for name, waiting in unclosed.items()
        for tag in waiting
        if name in _SWALLOWS_THE_REST or _PLACEHOLDER.match(html, tag.end())
    )
    return "&lt;".join(html[start + 1 : end] for start, end in pairwise([-1, *starts, len(html)]))


def _settle_footnotes(html: str) -> str:
    """Numbers go in brackets, apart from the words beside them. Most viewers drop a note that nothing refers to."""
    if 'class="footnote-' not in html:
        return html
    cited = {mark[1] for mark in _FOOTNOTE_MARK.finditer(html)}
    html = _FOOTNOTE.sub(lambda note: note[0] if note[1] in cited else '<div hidden role="tooltip"', html)
    return _FOOTNOTE_LABEL.sub(r"\2[\1] ", _FOOTNOTE_MARK.sub(r"[\2]", html))


def _dropped(source: str) -> Iterator[tuple[int, str, str, str]]:
    """Offset, line, text and technique of what would be dropped outside a code block."""
    for found in _DEFINITION.finditer(source) if "]:" in source else ():
        parts = (found["label"], found["target"].strip("<>"), (found["title"] or "")[1:-1])
        if text := " ".join(part for part in parts if not part.isascii() or " " in part):
            yield found.start(), found[0], text, "markdown_link_definition"
    for found in _FENCE_INFO.finditer(source) if "```" in source or "~~~" in source else ():
        yield found.start(), found[0], found[1], "markdown_code_label"
    for table in _TABLE.finditer(source) if "|" in source else ():
        columns = len(table[1].strip(" \t|").split("|"))
        for row in table[2].split("\n"):
            if row.count("|") >= columns and (extra := _CELL_EDGE.split(row.strip(" \t").strip("|"))[columns:]):
                yield table.start(), row, " ".join(extra).strip(), "markdown_extra_cell"


def _placed(source: str, visible: str) -> Iterator[HiddenText]:
    """Each piece is placed after the words that precede it in the source."""
    dropped = sorted(_dropped(source))
    shown = {line.strip() for line in visible.split("\n")} if dropped else set()
    for offset, line, text, technique in dropped:
        if text and line.strip().partition("\n")[0] not in shown:
            words = "".join(_LAST_WORDS.findall(source, max(0, offset - 200), offset)[-1:])
            guess = (
                min(offset, len(visible)) if len(visible) < _SEARCHED_CHARS else offset * len(visible) // len(source)
            )
            at = visible.rfind(words, max(0, guess - _SEARCHED_CHARS), guess + 1)
            yield HiddenText(text, technique, at + len(words) if at >= 0 else guess, furniture=True)
