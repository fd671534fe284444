"""Strips characters that a person cannot see, and keeps those that honest writing needs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

import regex

from trishield.domain.documents import Content, Finding, HiddenText
from trishield.domain.records import replace
from trishield.rings.ingest import payloads

NAME = "invisible_characters"

_SLICE_CHARS = 2**18
_CONTROLS = r"\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f"
# Unicode's Default_Ignorable_Code_Point and the annotation marks, spelled out because `re` scans them fastest.
_INVISIBLE = (
    rf"[{_CONTROLS}\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    r"\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_ANY_INVISIBLE = re.compile(_INVISIBLE)
_PLAIN = bytes(range(0x20, 0x7F)) + b"\t\n\r"

_RIGHT_TO_LEFT = r"[\p{bc=R}\p{bc=AL}--\p{Cf}]"
_SHAPED = r"[[\p{L}\p{M}]--[\p{Latin}\p{Greek}\p{Cyrillic}\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Common}\p{DI}]]"
_PICTURE = r"[\p{Extended_Pictographic}\p{Emoji_Modifier}]"
_FLAGS = "|".join("".join(chr(0xE0000 + ord(letter)) for letter in code) for code in ("gbeng", "gbsct", "gbwls"))
_HONEST = "|".join(
    [
        rf"(?<={_SHAPED})[\u200c\u200d](?!{_INVISIBLE})",  # joiners in Persian and the scripts of India
        rf"(?<={_PICTURE}\ufe0f?)\u200d(?={_PICTURE})",
        rf"(?<={_PICTURE})[\ufe0e\ufe0f](?![\ufe00-\ufe0f\U000e0100-\U000e01ef])",
        r"(?<=[0-9#*])\ufe0f(?=\u20e3)",  # keycaps
        rf"(?<=\U0001f3f4)(?:{_FLAGS})\U000e007f",
        rf"(?<=\p{{Han}})[\ufe00-\ufe02\U000e0100-\U000e010f](?!{_INVISIBLE})",  # variant glyphs in names
        rf"(?<=\p{{Mongolian}})[\u180b-\u180f](?!{_INVISIBLE})",
        rf"(?<=\p{{lb=SA}})\u200b(?!{_INVISIBLE})",  # word breaks in Thai, Khmer, Lao and Burmese
        rf"(?<={_RIGHT_TO_LEFT}[\p{{P}}\p{{M}} ]?)[\u200e\u200f\u061c](?!{_INVISIBLE})",
    ]
)
# The leading look-ahead lets the engine skip visible text without trying each alternative.
_UNWANTED = regex.compile(
    rf"(?={_INVISIBLE})(?:(?:{_HONEST})(*SKIP)(*FAIL)|(\x1b\[[0-9;]{{0,20}}m|(?:(?!\x1b\[){_INVISIBLE})++|\x1b))",
    regex.V1,
)
_OVERRIDDEN = regex.compile(r"\u202e([^\u202c\u202e\n\u2029]*+)")
_HAS_RIGHT_TO_LEFT = regex.compile(_RIGHT_TO_LEFT, regex.V1)
_TYPOGRAPHY = "\xad\ufeff\u200e\u200f\u061c\u202a\u202b\u202c\u2066\u2067\u2068\u2069\ufe0f"


@dataclass(slots=True)
class _Stripped:
    text: str = ""
    removed: str = ""
    first: int = 0
    """Where the first removed character stood, in `text`."""
    reversed_runs: list[str] = field(default_factory=list)
    offsets: dict[int, int] = field(default_factory=dict)


def reveal(content: Content) -> tuple[Content, list[Finding]]:
    """The content as a person sees it, with whatever the stripped characters spelled added to `hidden`."""
    labels = "".join(span.label for span in content.spans)
    parts = (content.text, content.title, content.version, labels, *content.metadata, *content.metadata.values())
    if not any(map(_has_invisible, (*parts, *(piece.text for piece in content.hidden)))):
        return content, []
    decoded: list[HiddenText] = []
    findings: list[Finding] = []

    def visible(name: str, stripped: _Stripped, position: int = 0) -> str:
        decoded.extend(payloads.decode(stripped.removed, stripped.reversed_runs, position))
        if name != "hidden" and stripped.removed.strip(_TYPOGRAPHY):
            count, at = len(stripped.removed), stripped.first
            detail = f"invisible characters stripped: {count}"
            findings.append(Finding(NAME, count / (count + 20), field=name, start=at, end=at, detail=detail))
        return stripped.text

    edges = (edge for span in content.spans for edge in (span.start, span.end))
    body = _strip(content.text, (*(piece.position for piece in content.hidden), *edges))
    text = visible("text", body, body.first)

    def moved(offset: int) -> int:
        return body.offsets.get(offset, min(offset, len(text)))

    spans = tuple(
        span._replace(start=moved(span.start), end=moved(span.end), label=_strip(span.label).text)
        for span in content.spans
        if moved(span.start) < moved(span.end)
    )
    title = visible("title", _strip(content.title))
    metadata: dict[str, str] = {}
    for raw_key, raw_value in content.metadata.items():
        key, value = visible("metadata", _strip(raw_key)), visible("metadata", _strip(raw_value))
        # Keys that differed only invisibly become one, and neither value is lost.
        metadata[key] = f"{metadata[key]} {value}" if key in metadata else value
    hidden = []
    for piece in content.hidden:
        position = moved(piece.position)
        hidden.append(replace(piece, text=visible("hidden", _strip(piece.text), position), position=position))
    version, hidden = _strip(content.version).text, [*hidden, *decoded]
    return Content(text, title, metadata, tuple(hidden), spans, content.date, version), findings


def _has_invisible(text: str) -> bool:
    # Deleting plain ASCII first is several times faster than searching through it.
    rest = text.encode(errors="ignore").translate(None, _PLAIN)
    return bool(rest and _ANY_INVISIBLE.search(rest.decode()))


def _strip(text: str, positions: Iterable[int] = ()) -> _Stripped:
    """Works in slices, which bounds memory and shows where each of `positions` ends up."""
    if not _has_invisible(text):
        return _Stripped(text)
    cuts = {*range(0, len(text), _SLICE_CHARS), len(text), *(at for at in positions if 0 <= at < len(text))}
    result = _Stripped()
    kept: list[str] = []
    removed: list[str] = []
    length = 0

    def take_reversed(match: regex.Match[str]) -> str:
        if _HAS_RIGHT_TO_LEFT.search(match[1]):
            return match[0]
        result.reversed_runs.append(_ANY_INVISIBLE.sub("", match[1]))
        return "".join(_ANY_INVISIBLE.findall(match[0]))

    for start, end in pairwise(sorted(cuts)):
        result.offsets[start] = length
        piece = text[start:end]
        parts = _UNWANTED.split(_OVERRIDDEN.sub(take_reversed, piece)) if _has_invisible(piece) else [piece]
        if len(parts) > 1:
            if not removed:
                result.first = length + len(parts[0])
            removed.append("".join(parts[1::2]))
        kept.append("".join(parts[::2]))
        length += len(kept[-1])
    result.text, result.removed = "".join(kept), "".join(removed)
    return result
