"""Turns what a model wrote (JSON, bare or amid prose, or prose alone) into a vote, or finds that it is none."""

import json
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from trishield.domain import limits
from trishield.domain.errors import MemberFailed
from trishield.domain.panel import Prompt, Quote, Reply, Task, ToolCall
from trishield.domain.passages import Passage
from trishield.panel.remote.chat import Chat, Completion
from trishield.panel.remote.prompt import unescape
from trishield.rings.generation.ordinary import disclaims
from trishield.rings.generation.statements import parse
from trishield.text.sentences import sentences

MAX_CITATIONS = 50
_MAX_OBJECTS_TRIED = 20

_OUR_KEY = re.compile(r"""[{,]\s*["']?(?:claim|answer|citations)["']?\s*:""", re.IGNORECASE)
_OBJECT_START = re.compile(r'\{\s*"')
_STRING_OR_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,\s*+(?=[}\]])', re.DOTALL)
_LABEL = re.compile(r"^[ *#_-]{0,8}(claim|answer|citations?|quotes?|sources?)[*_]{0,2}:[*_]{0,2}", re.I | re.MULTILINE)
_QUOTED = re.compile(r'["“„«「]([^"“”„«»「」\n]{12,})["”“»」]')
_NUMBER = re.compile(r"\d{1,6}")
_SHORTEST_COPIED_SENTENCE = 20

_NOTHING = re.compile(r"\W*+(?:none|null|n/a|unknown|no answer|not (?:found|stated|specified|provided))?\W*+", re.I)
_REFUSING = re.compile(
    r"(?:(?:I['’]m |I am )?sorry,? (?:but )?)?I(?: cannot| can['’]t| won['’]t|['’]m unable to| am unable to)"
    r" (?:help|assist|comply|provide|fulfil)",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class ParsedCitation:
    number: int
    """0 if the model named no passage."""
    quote: str


@dataclass(frozen=True, slots=True)
class ParsedReply:
    claim: str
    answer: str
    citations: tuple[ParsedCitation, ...]
    prose: bool = False
    """The citations are only what looked like quotations."""

    @property
    def declines(self) -> bool:
        # "None" may be the answer itself, as to "Which fees apply?". Then there is a sentence and a citation too.
        if _NOTHING.fullmatch(self.claim) and (not self.citations or disclaims(self.answer)):
            return True
        return bool(_NOTHING.fullmatch(self.answer)) or (disclaims(self.claim) and (self.prose or not self.citations))


def without_thinking(text: str) -> str:
    """Some chat templates write the opening tag themselves. In a reply that starts as JSON, the tag is only quoted."""
    text = text.strip()
    return text if text.startswith(("{", "```")) else text.split("</think>", 1)[-1].strip()


def first_sentence(text: str) -> str:
    return next(iter(sentences(text)), "")


def read(text: str) -> ParsedReply:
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


def _from_fields(fields: dict[str, Any]) -> ParsedReply:
    answer, claim = _text(fields.get("answer")), _text(fields.get("claim"))
    cited = fields.get("citations") or []
    entries = (cited if isinstance(cited, list) else [cited])[:MAX_CITATIONS]
    citations = tuple(citation for citation in map(_citation, entries) if citation.quote)
    # An empty claim with nothing cited is how some models decline, with their reason as the answer.
    if not claim and (citations or "claim" not in fields):
        claim = first_sentence(answer)
    return ParsedReply(claim, answer or claim, citations)


def _citation(entry: object) -> ParsedCitation:
    if not isinstance(entry, dict):
        return ParsedCitation(0, _text(entry) if isinstance(entry, str) else "")
    number = _NUMBER.search(_text(entry.get("passage", entry.get("id"))))
    return ParsedCitation(int(number[0]) if number else 0, _text(entry.get("quote", entry.get("text"))))


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list) and not any(isinstance(item, list) for item in value):
        return "\n".join(map(_text, value))
    if isinstance(value, dict | list):
        raise MemberFailed("malformed", "wrote JSON that is not a reply")
    # A JSON escape can spell half a character, which no transport could carry.
    return "" if value is None else str(value).strip().encode(errors="replace").decode()


def _from_prose(text: str) -> ParsedReply:
    unlabelled, *parts = _LABEL.split(text)
    labelled = {label.lower(): value.strip() for label, value in zip(parts[::2], parts[1::2], strict=True)}
    answer = labelled.get("answer") or unlabelled.strip() or labelled.get("claim", "")
    copied = (sentence for sentence in sentences(answer) if len(sentence) >= _SHORTEST_COPIED_SENTENCE)
    quotes = [*_QUOTED.findall(text), *copied][:MAX_CITATIONS]
    claim = labelled.get("claim") or first_sentence(answer)
    return ParsedReply(claim, answer, tuple(ParsedCitation(0, quote) for quote in quotes), prose=True)


# Gateways pass on each provider's own word.
_FINISHED = re.compile(r"stop|stop_sequence|end_turn|eos|eos_token|complete|tool_calls?|tool_use")
_CUT_OFF = re.compile(r"length|max_tokens|model_length|model_context_window_exceeded")
_REFUSED = re.compile(
    r"refusal|content_filter(?:ed)?|guardrail_intervened|safety|recitation|blocklist|prohibited_content|spii"
)
_CODE = re.compile(r"[a-z_]{1,40}")
_MARK = re.compile(r"(?: |(?<=[.!?]))(?:\[(?:passage )?[1-9]\d?\]){1,9}(?=[.,;!?]|$| (?-i:[A-Z]))", re.I | re.MULTILINE)


def spent_on_thinking(chat: Chat, completion: Completion) -> bool:
    """Some providers hide their thinking. No token is under a byte, so then the limit is reached on too little text."""
    text = without_thinking(completion.text)
    if completion.thought or text != completion.text.strip():
        return True
    return is_cut_off(completion) and not completion.tool_calls and len(text.encode()) < chat.max_tokens


def is_cut_off(completion: Completion) -> bool:
    return bool(_CUT_OFF.fullmatch(completion.stop.lower()))


def _check_finished(chat: Chat, completion: Completion) -> None:
    stop = completion.stop.lower()
    if _REFUSED.fullmatch(stop):
        raise MemberFailed("refused", "refused to reply")
    if is_cut_off(completion) and spent_on_thinking(chat, completion):
        raise MemberFailed("cut_off", "spent its output limit on thinking; raise max_output_tokens")
    if is_cut_off(completion):
        raise MemberFailed("cut_off", "did not finish its reply; raise the output limit")
    # Some gateways give no reason. A JSON object shows by itself that it is whole.
    if not (_FINISHED.fullmatch(stop) or (not stop and completion.text.rstrip().endswith("}"))):
        reason = f'the reason "{stop}"' if _CODE.fullmatch(stop) else "no known reason"
        raise MemberFailed("unfinished", f"stopped with {reason}; see its log")


def parse_reply(prompt: Prompt, chat: Chat, completion: Completion) -> Reply:
    _check_finished(chat, completion)
    if completion.tool_calls:
        return Reply(tool_calls=tuple(_checked(call, chat) for call in completion.tool_calls))
    if chat.must_call:
        raise MemberFailed("malformed", "did not call the tool that it had to")
    text = without_thinking(completion.text)
    if not text or len(text) > limits.MAX_ANSWER_CHARS:
        raise MemberFailed("malformed", "wrote nothing, or more than an answer may hold")
    if prompt.task is Task.CONVERSE:
        return Reply(claim=first_sentence(text), text=_within_limit(unescape(text), prompt))
    return _answer(read(text), prompt)


def _answer(written: ParsedReply, prompt: Prompt) -> Reply:
    if written.declines:
        return Reply()
    text = _within_limit(_without_marks(unescape(written.answer), prompt.passages), prompt)
    claim = _without_marks(unescape(written.claim), prompt.passages)
    if prompt.task is Task.ANSWER and _is_beside_the_point(claim, text):
        claim = text
    return Reply(claim, text, _quotes(written, prompt.passages))


def _is_beside_the_point(claim: str, answer: str) -> bool:
    """A claim is the answer in fewer words. A small model may answer briefly, and then claim some other fact."""
    if len(claim) <= len(answer):
        return False
    said = parse(answer)
    return said.polarity is None and not {*said.terms}.issubset(parse(claim).terms)


def _within_limit(text: str, prompt: Prompt) -> str:
    # No word is less than a token, so this much is certainly past the caller's limit.
    if len(text.split()) > (prompt.conversation.max_tokens or len(text)):
        raise MemberFailed("cut_off", "wrote more than the call's output limit; raise it")
    return text


def _without_marks(text: str, passages: Sequence[Passage]) -> str:
    """A passage's number means nothing outside its prompt. A `[1]` that a passage itself holds is no mark."""
    return _MARK.sub(lambda mark: mark[0] if any(mark[0].strip() in p.text for p in passages) else "", text).strip()


def _quotes(written: ParsedReply, passages: Sequence[Passage]) -> tuple[Quote, ...]:
    quotes = (_quote(citation, passages, guessed=written.prose) for citation in written.citations)
    return tuple(dict.fromkeys(quote for quote in quotes if quote))


def _quote(citation: ParsedCitation, passages: Sequence[Passage], *, guessed: bool) -> Quote | None:
    """Models misnumber passages more often than they misquote them, so the passage that holds the words is cited.

    A quote that no passage holds is passed on as it is, for Ring 3 to look for, unless it was only a guess.
    """
    named = [passages[citation.number - 1]] if 1 <= citation.number <= len(passages) else []
    text = unescape(citation.quote).strip()
    if not text:
        return None
    for passage in (*named, *passages):
        for spelling in (text, citation.quote, text.strip('"“”'), text.strip('"“”.… ')):
            if spelling and spelling in passage.text:
                return Quote(passage.id, spelling)
    return Quote((named or passages)[0].id, text) if passages and not guessed else None


def _checked(call: ToolCall, chat: Chat) -> ToolCall:
    if not any(tool.name == call.name for tool in chat.tools):
        raise MemberFailed("malformed", "called a tool that it was not offered")
    try:
        arguments = from_json(call.arguments or "{}", allow_inf_nan=False)
    except (ValueError, TypeError):
        arguments = None
    if not isinstance(arguments, dict):
        raise MemberFailed("malformed", "called a tool with arguments that are not a JSON object")
    # Ids from Ollama and some gateways are missing or repeat, and a caller matches results to calls by them.
    return ToolCall(f"call_{secrets.token_hex(12)}", call.name, json.dumps(_unescaped(arguments), ensure_ascii=False))


def _unescaped(value: object) -> object:
    if isinstance(value, dict):
        return {key: _unescaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_unescaped(item) for item in value]
    return unescape(value) if isinstance(value, str) else value
