"""Turns what a model wrote into a vote, or finds that it is not one."""

import json
import re
import secrets
from collections.abc import Sequence

from pydantic_core import from_json

from trishield.model import limits
from trishield.model.errors import MemberFailed
from trishield.model.panel import Prompt, Quote, Reply, Task, ToolCall
from trishield.model.passages import Passage
from trishield.panel.chat import Chat, Completion
from trishield.panel.markup import unescape
from trishield.panel.reading import Citation, Written, first_sentence, read, without_thinking

_FINISHED = frozenset({"stop", "end_turn", "stop_sequence", "eos", "eos_token", "tool_calls", "tool_use"})
_REFUSED = frozenset({"refusal", "content_filter"})
_YES_OR_NO = re.compile(r"\W*(yes|no)\b(?! or no|/no)", re.IGNORECASE)
_MARK = re.compile(r"(?: |(?<=[.!?]))(?:\[(?:passage )?[1-9]\d?\]){1,9}(?=[.,;!?]|$| (?-i:[A-Z]))", re.I | re.MULTILINE)


def parse_reply(prompt: Prompt, chat: Chat, completion: Completion) -> Reply:
    if completion.stop in _REFUSED:
        raise MemberFailed("refused", "refused to reply")
    if completion.stop not in _FINISHED:
        raise MemberFailed("cut_off", "did not finish its reply; raise the output limit")
    if completion.tool_calls:
        return Reply(tool_calls=tuple(_checked(call, chat) for call in completion.tool_calls))
    if chat.must_call:
        raise MemberFailed("malformed", "did not call the tool that it had to")
    text = without_thinking(completion.text)
    if not text or len(text) > limits.MAX_ANSWER_CHARS:
        raise MemberFailed("malformed", "wrote nothing, or more than an answer may hold")
    if prompt.task is Task.CONVERSE:
        return Reply(claim=first_sentence(text), text=unescape(text))
    written = read(text)
    if prompt.task is Task.SUPPORT:
        verdict = _YES_OR_NO.match(written.claim)
        if not verdict:
            raise MemberFailed("malformed", "said neither yes nor no")
        return Reply(verdict[1].lower(), unescape(written.answer), _quotes(written, prompt.passages))
    return _answer(written, prompt)


def _answer(written: Written, prompt: Prompt) -> Reply:
    if written.declines:
        return Reply()
    text = _without_marks(unescape(written.answer), prompt.passages)
    # No word is less than a token, so this much is certainly past the caller's limit.
    if len(text.split()) > (prompt.conversation.max_tokens or len(text)):
        raise MemberFailed("cut_off", "wrote more than the call's output limit; raise it")
    return Reply(_without_marks(unescape(written.claim), prompt.passages), text, _quotes(written, prompt.passages))


def _without_marks(text: str, passages: Sequence[Passage]) -> str:
    """A passage's number means nothing outside its prompt. A `[1]` that a passage itself holds is no mark."""
    return _MARK.sub(lambda mark: mark[0] if any(mark[0].strip() in p.text for p in passages) else "", text).strip()


def _quotes(written: Written, passages: Sequence[Passage]) -> tuple[Quote, ...]:
    quotes = (_quote(citation, passages, guessed=written.prose) for citation in written.citations)
    return tuple(dict.fromkeys(quote for quote in quotes if quote))


def _quote(citation: Citation, passages: Sequence[Passage], *, guessed: bool) -> Quote | None:
    """Models misnumber passages more often than they misquote them, so the passage that holds the words is cited.

    A quote that no passage holds is passed on as it is, for Ring 3 to reject, unless it was only guessed to be one.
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
