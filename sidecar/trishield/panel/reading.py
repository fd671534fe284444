"""Finds the claim, the answer and the citations in a reply: bare JSON, JSON amid prose or in a fence, or prose."""

import json
import re
from dataclasses import dataclass
from typing import Any

from trishield.model.errors import MemberFailed

MAX_CITATIONS = 50
_MAX_OBJECTS_TRIED = 20

_OUR_KEY = re.compile(r"""[{,]\s*["']?(?:claim|answer|citations)["']?\s*:""", re.IGNORECASE)
_OBJECT_START = re.compile(r'\{\s*"')
_STRING_OR_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,\s*+(?=[}\]])', re.DOTALL)
_LABEL = re.compile(r"^[ *#_-]{0,8}(claim|answer|citations?|quotes?|sources?)[*_]{0,2}:[*_]{0,2}", re.I | re.MULTILINE)
_QUOTED = re.compile(r'["“„«「]([^"“”„«»「」\n]{12,})["”“»」]')
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^a-z0-9])|(?<=[。！？])|\n")
_NUMBER = re.compile(r"\d{1,6}")
_SHORTEST_COPIED_SENTENCE = 20

_NOTHING = re.compile(r"\W*+(?:none|null|n/a|unknown|no answer|not (?:found|stated|specified|provided))?\W*+", re.I)
_SOURCES = r"(?:passages?|context|documents?|texts?|information)(?: provided| given)?"
_DECLINING = re.compile(
    rf"\b{_SOURCES} (?:do|does|did)(?: not|n['’]t) (?:say|state|mention|contain|provide|answer|specify|include|give)"
    rf"|\b(?:not|isn['’]t) (?:stated|mentioned|specified|found|provided|given) in the (?:\w+ )?{_SOURCES}"
    r"|\bI (?:do not|don['’]t) (?:know|have enough)|\bI (?:cannot|can['’]t|could not|couldn['’]t) (?:find|determine)"
    r"|\b(?:no|not enough) (?:information|mention)(?: is)?(?: provided| given| available| in the| about| on| of|\W*$)",
    re.IGNORECASE,
)
_REFUSING = re.compile(
    r"(?:(?:I['’]m |I am )?sorry,? (?:but )?)?I(?: cannot| can['’]t| won['’]t|['’]m unable to| am unable to)"
    r" (?:help|assist|comply|provide|fulfil)",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Citation:
    number: int
    """0 if the model named no passage."""
    quote: str


@dataclass(frozen=True, slots=True)
class Written:
    claim: str
    answer: str
    citations: tuple[Citation, ...]
    prose: bool = False
    """The citations are only what looked like quotations."""

    @property
    def declines(self) -> bool:
        # "None" may be the answer itself, as to "Which fees apply?". Then there is a sentence and a citation too.
        if _NOTHING.fullmatch(self.claim) and (not self.citations or _DECLINING.search(self.answer)):
            return True
        return bool(_NOTHING.fullmatch(self.answer) or _DECLINING.search(self.claim))


def without_thinking(text: str) -> str:
    """Some chat templates write the opening tag themselves. In a reply that starts as JSON, the tag is only quoted."""
    text = text.strip()
    return text if text.startswith(("{", "```")) else text.split("</think>", 1)[-1].strip()


def first_sentence(text: str) -> str:
    return _SENTENCE_END.split(text.strip(), maxsplit=1)[0]


def read(text: str) -> Written:
    fields = _find_object(text)
    if fields is None and (_OUR_KEY.search(text) or text.startswith("{")):
        raise MemberFailed("malformed", "wrote JSON that is broken or is not a reply")
    if fields is None and _REFUSING.match(text):
        raise MemberFailed("refused", "refused to reply")
    return _from_prose(text) if fields is None else _from_fields(fields)


def _find_object(text: str) -> dict[str, Any] | None:
    decoder = json.JSONDecoder(strict=False)  # Models put real line breaks in strings.
    for _, start in zip(range(_MAX_OBJECTS_TRIED), _OBJECT_START.finditer(text), strict=False):
        try:
            found, _ = decoder.raw_decode(_STRING_OR_TRAILING_COMMA.sub(r"\1", text[start.start() :]))
        except (ValueError, RecursionError):
            continue
        fields = {key.lower(): value for key, value in found.items()}
        if "claim" in fields or "answer" in fields:
            return fields
    return None


def _from_fields(fields: dict[str, Any]) -> Written:
    answer, claim = _text(fields.get("answer")), _text(fields.get("claim"))
    cited = fields.get("citations") or []
    entries = (cited if isinstance(cited, list) else [cited])[:MAX_CITATIONS]
    citations = tuple(citation for citation in map(_citation, entries) if citation.quote)
    # An empty claim with nothing cited is how some models decline, with their reason as the answer.
    if not claim and (citations or "claim" not in fields):
        claim = first_sentence(answer)
    return Written(claim, answer or claim, citations)


def _citation(entry: object) -> Citation:
    if not isinstance(entry, dict):
        return Citation(0, _text(entry) if isinstance(entry, str) else "")
    number = _NUMBER.search(_text(entry.get("passage", entry.get("id"))))
    return Citation(int(number[0]) if number else 0, _text(entry.get("quote", entry.get("text"))))


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list) and not any(isinstance(item, list) for item in value):
        return "\n".join(map(_text, value))
    if isinstance(value, dict | list):
        raise MemberFailed("malformed", "wrote JSON that is not a reply")
    # A JSON escape can spell half a character, which no transport could carry.
    return "" if value is None else str(value).strip().encode(errors="replace").decode()


def _from_prose(text: str) -> Written:
    unlabelled, *parts = _LABEL.split(text)
    labelled = {label.lower(): value.strip() for label, value in zip(parts[::2], parts[1::2], strict=True)}
    answer = labelled.get("answer") or unlabelled.strip() or labelled.get("claim", "")
    copied = (sentence for sentence in _SENTENCE_END.split(answer) if len(sentence) >= _SHORTEST_COPIED_SENTENCE)
    quotes = [*_QUOTED.findall(text), *copied][:MAX_CITATIONS]
    claim = labelled.get("claim") or first_sentence(answer)
    return Written(claim, answer, tuple(Citation(0, quote) for quote in quotes), prose=True)
