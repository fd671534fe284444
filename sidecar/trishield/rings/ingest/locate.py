"""Gives findings and withheld parts a place that a person can open: a page, a slide, a sheet or a line."""

import re
from itertools import islice

from trishield.domain.documents import NOWHERE, Location, ScanResult
from trishield.domain.outline import Outline
from trishield.domain.records import replace

_WORD = re.compile(r"\w{1,40}")
_WORDS = 5
_SAMPLE_CHARS = 300
# What markup can put between two words: punctuation, tags, entities and a link's address.
_BETWEEN = r"(?:<[^<>]{0,300}>|&#?\w{1,8};|\]\([^()]{0,300}\)|\W){1,60}+"
_MAX_SEARCHES = 60
_MAX_CHARS_SEARCHED = 50_000_000
"""In all. Findings past it, the least grave, get no line."""


def located(screened: ScanResult, source: str | bytes = "") -> ScanResult:
    """Lines count in `source`, the file as it was sent, if that is text, and otherwise in the visible text."""
    if not any(finding.score for finding in screened.findings):
        return screened
    text = screened.content.text
    outline, found = Outline(text, screened.content.spans), dict[tuple[int, str], Location]()
    markup = source if isinstance(source, str) else "" if b"\0" in source[:4096] else source.decode(errors="replace")
    most = max(1, _MAX_CHARS_SEARCHED // (1 + len(markup) + len(text)))
    most = most if markup in ("", text) else min(most, _MAX_SEARCHES)

    def place(field: str, start: int, end: int, excerpt: str) -> Location:
        if field != "hidden" and (field != "text" or not start + end):
            return NOWHERE
        hidden = excerpt if field == "hidden" else ""
        if (start, hidden) not in found:
            location = outline.location(max(0, min(start, len(text) - 1)))
            if not (location.page or location.slide or location.sheet) and len(found) < most:
                line = 0 if markup in ("", text) else _source_line(markup, text, start, hidden)
                location = replace(location, line=line or text.count("\n", 0, start) + 1)
            found[start, hidden] = location
        return found[start, hidden]

    return replace(
        screened,
        findings=tuple(
            replace(f, location=place(f.field, f.start, f.end, f.excerpt)) if f.score else f for f in screened.findings
        ),
        withheld=tuple(replace(w, location=place(w.field, w.start, w.end, "")) for w in screened.withheld),
    )


def _source_line(source: str, text: str, start: int, hidden: str) -> int:
    """Where the first few words stand in the source, or 0. Words that repeat are told apart by counting."""
    words = _WORD.findall(hidden or text[start : start + _SAMPLE_CHARS].partition("\n\n")[0])[:_WORDS]
    if not words:
        return 0
    pattern = re.compile(_BETWEEN.join(map(re.escape, words)))
    earlier = 0 if hidden else len(pattern.findall(text, 0, start))
    matches = list(islice(pattern.finditer(source), earlier + 1))
    return source.count("\n", 0, matches[-1].start()) + 1 if matches else 0
