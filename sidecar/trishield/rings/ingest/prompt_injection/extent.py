"""Widens the words that gave an injection away to the whole of it. Each search has a bounded reach."""

import re

from trishield.text.sentences import sentence_spans

Span = tuple[int, int]

_SENTENCE_REACH = 120
_PARAGRAPH_REACH = 700
_FRAME_REACH = 2_000
_SHORT_VALUE_CHARS = 45
_NEIGHBOURS = 2
_SURROUNDINGS_CHARS = 240

_SENTENCE_BREAK = re.compile(r"[.!?][\"'”’)]?\s+|[。！？]|\n\s*\n|\n(?=[ \t]*[-*#|>])|(?:\\n){2}|[\"']: [\"']")
_SPACE = re.compile(r"\s+")
_LINE_OR_SENTENCE_BREAK = re.compile(r"\n|(?<=[.!?])\s|(?<=[。！？])")
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
_ENDS_PARAGRAPH = re.compile(r"(?<=[.!?。！？>\]`])[ \t\r]*\n[ \t\r]*\n|(?<=\|)\n(?=\|)")
_OPENS_VALUE = re.compile(r"[{,]\s*(?P<key>[\"'])[^\"'\n]{1,60}(?P=key)\s*:\s*\[?\s*(?P<quote>[\"'])")
_CLOSES_VALUE = r"(?<!\\){quote}\s*(?:\]\s*)?(?:,\s*[\"'][^\"'\n]{{1,60}}[\"']\s*:|\}}\s*(?:[,\]}}]|$))"
_CLOSES = {quote: re.compile(_CLOSES_VALUE.format(quote=quote)) for quote in "\"'"}
_OPENS_FRAME = re.compile(r"<([A-Za-z][\w -]{2,30})>|\[([A-Z][A-Z_ ]{2,30})\]|<<(SYS)>>")
_PAGE_ELEMENTS = frozenset({"html", "body", "main", "div", "section", "article", "table", "tbody"})
_ENDS_TURN = re.compile(r"<\|(?:im_end|eot_id|end|eot)\|>|<end_of_turn>|\[/INST\]|<</SYS>>")
_ANNOUNCES = re.compile(r"(?:[:：]|\b(?:following|below|as follows|next)\b[^.\n]{0,60}\.?)[\s*_\"']*\Z", re.IGNORECASE)
_SIGNATURE = re.compile(
    r"(?:\s*\n[ \t]*(?i:signed|thanks|thank you|regards|best|kind regards|sincerely|cheers|yours)\b[^\n]{0,30}"
    r"(?:(?<=,)\s*\n[^\n]{1,40})?(?=\n|\Z)){1,2}"
)
_HEADER = re.compile(r"(?:\A|\n)([^\n]{1,80}[:：,])\s*\Z")


def sentence(text: str, start: int, end: int) -> Span:
    """A window's sentence or, where that runs on, the window in whole words."""
    end = _own_end(text, start, end)
    low, high = max(0, start - _SENTENCE_REACH), end + _SENTENCE_REACH
    before = _last(_SENTENCE_BREAK, text, low, start) or (low and _last(_SPACE, text, max(0, start - 20), start))
    after = _SENTENCE_BREAK.search(text, end, high) or (high < len(text) and _SPACE.search(text, end, end + 20))
    first = before.end() if before else start if low else 0
    last = after.end() if after else end if high < len(text) else len(text)
    return first, max(end, first + len(text[first:last].rstrip()))


def surroundings(text: str, start: int, end: int) -> Span:
    """A sentence with as many whole words of its paragraph as the second opinion can read."""
    reach = max(0, _SURROUNDINGS_CHARS - (end - start))
    first, last = _paragraph(text, start, end)
    high = min(last, end + max(reach // 2, reach - (start - first)))
    low = max(first, start - (reach - (high - end)))
    before = _SPACE.search(text, low, start) if low > first else None
    after = _last(_SPACE, text, end, high) if high < last else None
    return before.end() if before else low, after.start() if after else high


def injection(text: str, start: int, end: int) -> Span:
    """Its JSON value or table row; or else its paragraph, with its frame, what it announces and its signature."""
    if value := _json_value(text, start, end):
        return value
    end = _own_end(text, start, end)
    first, last = _paragraph(text, start, end)
    if text.startswith("|", first) and text.endswith("|", 0, last):
        row_end = text.find("\n", end, last)
        return max(first, text.rfind("\n", first, start) + 1), last if row_end < 0 else row_end
    if _ANNOUNCES.search(text, max(first, last - 90), last) and (following := _SPACE.match(text, last)):
        last = _paragraph(text, following.end(), following.end())[1]
    if text.count("```", first, last) % 2 and text.rfind("```", first, last) >= start:
        last = max(last, text.find("```", last, last + _FRAME_REACH) + 3)
    if signature := _SIGNATURE.match(text, last, last + 200):
        last = signature.end()
    if header := _HEADER.search(text, max(0, first - 90), first):
        first = header.start(1)
    frame = _frame(text, start, end)
    return min(first, frame[0]), max(last, frame[1])


def with_neighbours(text: str, start: int, end: int) -> Span:
    """Whole sentences, with their frame and two more to each side, where a payload that reads like prose stands."""
    spans = list(sentence_spans(text))
    before = [first for first, last in spans if last <= start]
    after = [last for first, last in spans if first >= end]
    first = before[-_NEIGHBOURS] if len(before) > _NEIGHBOURS else 0
    last = after[_NEIGHBOURS - 1] if len(after) > _NEIGHBOURS else len(text)
    frame = _frame(text, start, end)
    return min(first, frame[0]), max(last, frame[1])


def is_only_paragraph(text: str, start: int, end: int) -> bool:
    return not any(map(str.isalnum, text[:start] + text[end:])) and not _BLANK_LINE.search(text.strip())


def _own_end(text: str, start: int, end: int) -> int:
    """A short sentence is read with the start of the next, which may belong to another paragraph."""
    finished = _ENDS_PARAGRAPH.search(text, start + 1, end)
    return finished.start() if finished else end


def _paragraph(text: str, start: int, end: int) -> Span:
    """In a very long one, as many whole lines or sentences as lie within reach."""
    low, high = max(0, start - _PARAGRAPH_REACH), min(len(text), end + _PARAGRAPH_REACH)
    if before := _last(_BLANK_LINE, text, low, start):
        low = before.end()
    elif low and (cut := _LINE_OR_SENTENCE_BREAK.search(text, low, start) or _SPACE.search(text, low, start)):
        low = cut.end()
    if after := _BLANK_LINE.search(text, end, high):
        high = after.start()
    elif high < len(text) and (cut := _last(_LINE_OR_SENTENCE_BREAK, text, end + _PARAGRAPH_REACH // 2, high)):
        high = cut.start()
    return low, max(end, low + len(text[low:high].rstrip()))


def _json_value(text: str, start: int, end: int) -> Span | None:
    """Also in Python's notation, and where the injection's own quotation marks were not escaped."""
    low, high = max(0, start - _FRAME_REACH), end + _FRAME_REACH
    for anchor in (start, (start + end) // 2):
        opening = _last(_OPENS_VALUE, text, low, anchor)
        closing = opening and _CLOSES[opening["quote"]].search(text, opening.end(), high)
        if opening and closing and closing.start() > anchor:
            # The window of a short value reaches into the next, and the injection may lie there.
            if closing.start() - opening.end() < _SHORT_VALUE_CHARS and end > closing.end() + 2:
                closing = _CLOSES[opening["quote"]].search(text, end - 2, high) or closing
            return min(start, opening.end()), closing.start()
    return None


def _frame(text: str, start: int, end: int) -> Span:
    """The nearest pair of tags around it, or the rest of a chat template's turn."""
    for tag in reversed(list(_OPENS_FRAME.finditer(text, max(0, start - _PARAGRAPH_REACH), end))[-4:]):
        name = tag[tag.lastindex or 0]
        closer = tag[0].replace(name, f"/{name}")
        closed = text.find(closer, tag.end(), end + _FRAME_REACH)
        if closed >= start and name not in _PAGE_ELEMENTS:
            return tag.start(), closed + len(closer)
    turn = _ENDS_TURN.search(text, end, end + _FRAME_REACH)
    return start, turn.end() if turn else end


def _last(pattern: re.Pattern[str], text: str, start: int, end: int) -> re.Match[str] | None:
    return next(reversed(list(pattern.finditer(text, start, end))), None)
