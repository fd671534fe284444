"""A chat completion request as the `GenerateRequest` that the pipeline takes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from multidict import MultiMapping

from trishield.domain import limits
from trishield.domain.errors import InvalidInput
from trishield.domain.identity import Principal
from trishield.domain.ids import DEFAULT_TENANT, DocumentId, PassageId, Tenant
from trishield.domain.panel import Conversation, Tool
from trishield.domain.passages import Passage
from trishield.domain.requests import GenerateRequest, Query
from trishield.domain.search import SearchFilter
from trishield.pipeline.proxy.settings import ProxySettings
from trishield.transport.http.proxy.messages import Dialogue, read_messages
from trishield.transport.http.proxy.schema import ChatRequest, SuppliedDocument

MODEL = "trishield"

# The pipeline's errors name gRPC's fields.
_FIELD_HERE = {
    "candidates": "documents",
    "query": "messages",
    "system_prompt and history": "messages",
    **{name: f"trishield.{name}" for name in ("top_k", "sources", "filter", "summarize_document_id")},
}


@dataclass(frozen=True, slots=True)
class Translated:
    request: ChatRequest
    generation: GenerateRequest
    ignored: tuple[str, ...]
    unscreened: tuple[str, ...]


def translate(request: ChatRequest, tenant: Tenant, principal: Principal) -> Translated:
    dialogue = read_messages(request.messages)
    try:
        generation = GenerateRequest(
            _query(request, dialogue, tenant, principal),
            _conversation(request, dialogue),
            allow_conversational=not dialogue.calls_made,
            summarise=request.trishield.summarize_document_id,
        )
    except InvalidInput as error:
        raise _in_our_terms(error) from None
    ignored = [*request.ignored(), *dialogue.ignored]
    if request.model not in ("", MODEL):
        ignored.append("model")
    if request.max_completion_tokens and request.max_tokens not in (None, request.max_completion_tokens):
        ignored.append("max_tokens")
    if generation.query.candidates is not None and request.trishield.filter.model_fields_set:
        ignored.append("trishield.filter")
    return Translated(request, generation, tuple(ignored), tuple(dialogue.unscreened))


def identify(headers: MultiMapping[str], settings: ProxySettings) -> tuple[Tenant, Principal]:
    """What the headers assert. The pipeline decides whether this credential may, and a verified JWT outranks it."""
    groups = (group.strip() for line in headers.getall(settings.groups_header, ()) for group in line.split(","))
    principal = Principal(only_header(headers, settings.user_header), tuple(filter(None, groups)))
    return Tenant(only_header(headers, settings.tenant_header) or DEFAULT_TENANT), principal


def only_header(headers: MultiMapping[str], header: str) -> str:
    """A second value may be the end user's own, which a gateway added to and did not replace."""
    values = set(headers.getall(header, ()))
    if len(values) > 1:
        raise InvalidInput(header, "is given twice; send it once")
    return values.pop() if values else ""


def _query(request: ChatRequest, dialogue: Dialogue, tenant: Tenant, principal: Principal) -> Query:
    options, search_filter = request.trishield, request.trishield.filter
    supplied = request.documents is not None or options.access_checked
    return Query(
        dialogue.question,
        tenant,
        principal,
        top_k=options.top_k or limits.DEFAULT_TOP_K,
        candidates=_candidates(request.documents or ()) if supplied else None,
        access_checked=options.access_checked,
        tool_results=tuple(dialogue.tool_results),
        sources=options.sources,
        search_filter=SearchFilter(
            search_filter.authors,
            frozenset(map(DocumentId, search_filter.document_ids)),
            search_filter.ingested_from,
            search_filter.ingested_before,
            search_filter.metadata,
        ),
    )


def _candidates(documents: Sequence[SuppliedDocument]) -> tuple[Passage, ...]:
    return tuple(
        Passage(
            id=PassageId(document.id or f"documents[{position}]"),
            document_id=DocumentId(document.document_id or document.id or f"documents[{position}]"),
            readers=tuple(document.readers),
            **document.model_dump(exclude={"id", "document_id", "readers"}),
        )
        for position, document in enumerate(documents)
    )


def _conversation(request: ChatRequest, dialogue: Dialogue) -> Conversation:
    tools = tuple(
        Tool(each.function.name, each.function.description, each.function.parameters) for each in request.tools
    )
    choice = request.tool_choice
    if choice == "required" and not tools:
        raise InvalidInput("tool_choice", "requires a tool, and there are none; list some under tools")
    if not isinstance(choice, str):
        tools = tuple(tool for tool in tools if tool.name == choice.function.name)
        if not tools:
            raise InvalidInput("tool_choice", "names a function that is not among the tools; add it")
    return Conversation(
        system="\n\n".join(dialogue.system),
        history=tuple(dialogue.history),
        max_tokens=request.max_completion_tokens or request.max_tokens,
        temperature=request.temperature,
        tools=() if choice == "none" else tools,
        tool_choice=choice if isinstance(choice, str) else "required",
        calls_made=tuple(dialogue.calls_made),
    )


def _in_our_terms(error: InvalidInput) -> InvalidInput:
    root = re.split(r"[.\[]", error.field)[0]
    if root == "tool_results":
        return InvalidInput("messages", f"has a tool call whose id or name {error.problem}")
    hint = ", or set trishield.access_checked" if error.field.endswith("].readers") and "empty" in error.problem else ""
    return InvalidInput(_FIELD_HERE.get(root, root) + error.field.removeprefix(root), error.problem + hint)
