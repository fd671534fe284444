"""A checked answer as a chat completion, whole or in chunks."""

from collections.abc import Iterator, Mapping
from typing import Any

from trishield.domain.answers import Answer, Status
from trishield.domain.decisions import Decision, Stage
from trishield.domain.exchange import REFUSALS
from trishield.domain.requests import GenerateResult
from trishield.transport.http.proxy.request import MODEL, Translated
from trishield.transport.http.proxy.schema import ChatRequest

Json = dict[str, Any]

# An application that knows nothing of TriShield shows `content` to its user, so withheld claims never go there.
_REFUSALS = {
    Status.NO_ANSWER: "I could not find an answer in the documents.",
    Status.NO_CONSENSUS: "I could not reach a reliable answer from the documents.",
    **{Status[status.name]: words for status, words in REFUSALS.items()},
}
_FINISH_REASONS = {
    Status.ANSWERED: "stop",
    Status.CONVERSATIONAL: "stop",
    Status.NO_ANSWER: "stop",
    Status.TOOL_CALLS: "tool_calls",
}

_NO_USER = (
    "No end user was named, so only documents open to everyone were read. A gateway may have dropped the headers."
)


def completion(call: Translated, answered: GenerateResult) -> Json:
    choice = _choice(_finish_reason(answered.answer), message=_message(answered.answer, call.request))
    return _envelope(answered, "chat.completion", [choice], usage=_usage(answered), trishield=_verdict(call, answered))


def chunks(call: Translated, answered: GenerateResult) -> Iterator[Json]:
    """The text has been checked whole, so it goes whole. The verdict comes with the finish reason."""
    kind, delta = "chat.completion.chunk", _message(answered.answer, call.request)
    for index, tool_call in enumerate(delta.get("tool_calls", ())):
        tool_call["index"] = index
    yield _envelope(answered, kind, [_choice(None, delta=delta)])
    last = _choice(_finish_reason(answered.answer), delta={})
    yield _envelope(answered, kind, [last], trishield=_verdict(call, answered))
    if call.request.stream_options.include_usage:
        yield _envelope(answered, kind, [], usage=_usage(answered))


def headers(answered: GenerateResult) -> dict[str, str]:
    return {"x-trishield-status": answered.answer.status.name, "x-trishield-decision-id": answered.decision.id}


def _envelope(answered: GenerateResult, kind: str, choices: list[Json], **more: Json) -> Json:
    decision = answered.decision
    created = int(decision.time.timestamp())
    return {
        "id": f"chatcmpl-{decision.id}",
        "object": kind,
        "created": created,
        "model": MODEL,
        "choices": choices,
    } | more


def _choice(finish_reason: str | None, **content: Json) -> Json:
    return {"index": 0, "finish_reason": finish_reason, "logprobs": None, **content}


def _finish_reason(answer: Answer) -> str:
    return _FINISH_REASONS.get(answer.status, "content_filter")


def _message(answer: Answer, request: ChatRequest) -> Json:
    if answer.status is Status.TOOL_CALLS:
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in answer.tool_calls[: None if request.parallel_tool_calls else 1]
        ]
        return {"role": "assistant", "content": None, "refusal": None, "tool_calls": calls}
    refusal = _REFUSALS.get(answer.status)
    ends = [answer.text.index(stop) for stop in request.stop if stop and stop in answer.text]
    return {"role": "assistant", "content": refusal or answer.text[: min(ends, default=None)], "refusal": refusal}


def _usage(answered: GenerateResult) -> Json:
    read, written = answered.usage.input_tokens, answered.usage.output_tokens
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}


def _verdict(call: Translated, answered: GenerateResult) -> Json:
    answer, decision = answered.answer, answered.decision
    is_unanswered = answer.status is Status.NO_ANSWER
    is_anonymous = not (decision.user or call.generation.query.principal.groups)
    verdict: Json = {
        "status": answer.status.name,
        "decision_id": decision.id,
        "trace_id": decision.trace_id,
        "enforced": decision.enforced,
        "reason": answer.reason,
        "tier": answer.tier.label if answer.tier else None,
        "citations": answer.citations,
        "claims": answer.claims,
        "notes": (*answer.notes, _NO_USER) if is_unanswered and is_anonymous else answer.notes,
        "model_calls": answered.usage.model_calls,
        "unscreened": call.unscreened,
        "ignored_parameters": call.ignored,
    }
    if call.request.trishield.explain:
        verdict["rings"] = list(_rings(decision))
    return verdict


def _rings(decision: Decision) -> Iterator[Json]:
    """What access control dropped is for admins alone."""
    for ring in decision.rings:
        if ring.stage is not Stage.ACCESS:
            rulings = [_fields(each) | {"tier": each.tier and each.tier.label} for each in ring.rulings]
            yield _fields(ring) | {
                "rulings": rulings,
                "checks": list(map(_fields, ring.checks)),
                "votes": list(map(_fields, ring.votes)),
            }


def _fields(record: Any) -> Json:
    values = {name: getattr(record, name) for name in record.__slots__}
    return {name: dict(value) if isinstance(value, Mapping) else value for name, value in values.items()}
