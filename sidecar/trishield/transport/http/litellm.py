"""LiteLLM's generic guardrail API. It asks about a request and about its reply in separate calls."""

import asyncio
import hashlib
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Literal

import msgspec
from aiohttp import web
from multidict import CIMultiDict

from trishield.app import App
from trishield.domain.errors import DomainError, ErrorKind, InvalidInput, Misconfigured, NotFound
from trishield.domain.exchange import ModelRequest
from trishield.domain.identity import Caller
from trishield.domain.records import replace
from trishield.domain.settings import Mode
from trishield.pipeline.proxy.service import Exchange
from trishield.transport.http.forward.chat import CHAT, ChatReply
from trishield.transport.http.forward.content import Json, RequestReader
from trishield.transport.http.forward.wire import encode
from trishield.transport.http.middleware import KEY_HEADER, MAX_FORWARDED_BYTES, http_call, read_body
from trishield.transport.http.proxy.errors import error_response
from trishield.transport.http.proxy.request import identify, only_header
from trishield.transport.http.proxy.schema import check_value_count
from trishield.transport.offload import offload, request_bytes

PATH = "/beta/litellm_basic_guardrail_api"
REWRITE_HEADER = "x-trishield-rewrite"

_OPERATION = "LiteLLMGuardrail"
_TOKEN_HEADER = "x-trishield-user-token"
_MASKED = "[present]"
_REMEMBERED_BYTES = 64 * 2**20
_BYTES_FOR_A_CALL = 1_024
_RECHECK_SECONDS = 60
_PASSES: Json = {"action": "NONE"}
_TRANSIENT = (ErrorKind.UNAVAILABLE, ErrorKind.RESOURCE_EXHAUSTED)


class _KeyHolder(msgspec.Struct):
    user_api_key_hash: str | None = None
    user_api_key_user_id: str | None = None
    user_api_key_end_user_id: str | None = None


class _Asked(msgspec.Struct):
    input_type: Literal["request", "response"]
    litellm_call_id: str | None = None
    texts: list[str] | None = None
    structured_messages: list[Json] | None = None
    tools: list[Json] | None = None
    tool_calls: list[Json] | None = None
    request_headers: dict[str, str] | None = None
    request_data: _KeyHolder = msgspec.field(default_factory=_KeyHolder)


_Headers = CIMultiDict[str]
_CallKey = tuple[str, str | None, str | None]


@dataclass(slots=True)
class _Remembered:
    """A request, since the call about its reply does not repeat it."""

    digest: bytes
    size: int
    caller: Caller
    request: ModelRequest | None
    """`None` if it held no retrieved text."""
    exchange: Exchange | None
    """Until the first check of the reply."""
    is_answered: bool = False
    expiry: asyncio.TimerHandle | None = None


class _Calls:
    """Bounded in time and in size. A reply whose request is forgotten is blocked."""

    def __init__(self) -> None:
        self._by_key: OrderedDict[_CallKey, _Remembered] = OrderedDict()
        self._size = 0

    def get(self, key: _CallKey) -> _Remembered | None:
        return self._by_key.get(key)

    def put(self, key: _CallKey, call: _Remembered, seconds: float) -> None:
        self.forget(key)
        while self._by_key and self._size + call.size > _REMEMBERED_BYTES:
            self.forget(next(iter(self._by_key)))
        self._by_key[key], self._size = call, self._size + call.size
        # Most replies are asked about once, so the answered make room first.
        self._by_key.move_to_end(key, last=not call.is_answered)
        call.expiry = asyncio.get_running_loop().call_later(seconds, self.forget, key)

    def forget(self, key: _CallKey) -> None:
        if call := self._by_key.pop(key, None):
            self._size -= call.size
            if call.expiry:
                call.expiry.cancel()
            if call.exchange:
                call.exchange.abandon("no_reply")

    def close(self) -> None:
        for key in list(self._by_key):
            self.forget(key)


def add_routes(site: web.Application, app: App, verdict: Callable[[_Headers, Caller, bytes], Awaitable[bytes]]) -> None:
    """`verdict` is that of the server's one `Guardrail`."""

    async def handle(http: web.Request) -> web.Response:
        own_key = {KEY_HEADER: key} if (key := http.headers.get("x-api-key")) else {}
        keyed = http.clone(headers={**http.headers, **own_key}, client_max_size=MAX_FORWARDED_BYTES)
        try:
            async with http_call(keyed, app, _OPERATION, lane=None) as caller:
                body = await verdict(CIMultiDict(http.headers), caller, await read_body(keyed))
        except DomainError as error:
            return error_response(error)
        return web.Response(body=body, content_type="application/json")

    site.router.add_post(PATH, handle)


class Guardrail:
    def __init__(self, app: App) -> None:
        self._app, self._calls = app, _Calls()

    async def verdict(self, headers: _Headers, caller: Caller, body: bytes) -> bytes:
        request_bytes.set(len(body))
        return await offload(encode, await self._verdict(headers, caller, body))

    def close(self) -> None:
        self._calls.close()

    async def _verdict(self, own: _Headers, caller: Caller, body: bytes) -> Json:
        asked = await offload(_parse, body)
        key = (caller.name, asked.request_data.user_api_key_hash, asked.litellm_call_id)
        is_shadow = self._app.settings.mode is Mode.SHADOW
        try:
            if asked.input_type == "request":
                verdict = await self._check_request(own, caller, key, asked, len(body))
            else:
                verdict = await self._check_reply(key, asked, may_rewrite=own.get(REWRITE_HEADER) == "true")
        except DomainError as error:
            if error.kind in _TRANSIENT and not is_shadow:
                raise
            # LiteLLM shows its caller the reason for a block, and nothing of an error's body.
            verdict = _blocked(str(error))
        return _PASSES if is_shadow else verdict

    async def _check_request(self, own: _Headers, caller: Caller, key: _CallKey, asked: _Asked, size: int) -> Json:
        messages = asked.structured_messages or [{"role": "user", "content": text} for text in asked.texts or ()]
        digest = hashlib.sha256(await offload(encode, messages)).digest()
        # LiteLLM lets its caller choose the id, and one request's reply must not be judged by another's documents.
        if (earlier := self._calls.get(key)) and not earlier.is_answered and earlier.digest != digest:
            raise InvalidInput("x-litellm-call-id", "names another call that is still open; give each call its own")
        reader = await offload(CHAT.read, {"messages": messages, "tools": asked.tools})
        caller, request = await self._identified(own, caller, asked, reader)
        async with AsyncExitStack() as on_failure:
            exchange = await on_failure.enter_async_context(self._app.proxy.exchange(caller, request, _OPERATION))
            edits = await exchange.check_request()
            on_failure.pop_all()
        if exchange.checks_reply:
            call = _Remembered(digest, size + _BYTES_FOR_A_CALL, caller, request, exchange)
        else:
            await exchange.finish()
            call = _Remembered(digest, _BYTES_FOR_A_CALL, Caller(caller.name, caller.roles), None, None)
        self._calls.put(key, call, self._app.settings.proxy.upstream_timeout_seconds)
        if not edits:
            return _PASSES
        reader.apply(edits)
        if asked.structured_messages:
            return {"action": "GUARDRAIL_INTERVENED", "structured_messages": messages}
        return {"action": "GUARDRAIL_INTERVENED", "texts": [message["content"] for message in messages]}

    async def _identified(
        self, own: _Headers, caller: Caller, asked: _Asked, reader: RequestReader
    ) -> tuple[Caller, ModelRequest]:
        """The guardrail's own `headers` outrank those that LiteLLM's caller sent, and those the holder of its key."""
        settings, holder = self._app.settings.proxy, asked.request_data
        sent = {name.lower(): value for name, value in (asked.request_headers or {}).items()}
        names = (settings.user_header, settings.groups_header, settings.tenant_header, settings.source_header)
        headers = {}
        for name in (*names, _TOKEN_HEADER):
            if value := own.get(name) or sent.get(name.lower()):
                headers[name] = value
            if value == _MASKED:
                raise Misconfigured(f"LiteLLM hid the value of {name}; list it in the guardrail's extra_headers")
        if token := headers.get(_TOKEN_HEADER):
            if self._app.tokens is None:
                raise Misconfigured("a user token was sent, but the configuration has no `jwt` section to verify it")
            caller = replace(caller, verified_user=await self._app.tokens.verify(token))
        else:
            headers.setdefault(
                settings.user_header, holder.user_api_key_end_user_id or holder.user_api_key_user_id or ""
            )
        named = CIMultiDict(headers)
        return caller, reader.request(*identify(named, settings), only_header(named, settings.source_header))

    async def _check_reply(self, key: _CallKey, asked: _Asked, *, may_rewrite: bool) -> Json:
        if (call := self._calls.get(key)) is None:
            raise NotFound("this reply's request was not seen, or too long ago; use mode [pre_call, post_call]")
        exchange, call.exchange, call.is_answered = call.exchange, None, True
        self._calls.put(key, call, _RECHECK_SECONDS)
        if call.request is None:
            return _PASSES
        # A stream may be asked about again as it grows, and nothing marks the last time. Each time is a decision.
        async with exchange or self._app.proxy.exchange(call.caller, call.request, _OPERATION) as checking:
            if exchange is None:
                await checking.check_request()
            written, calls = asked.texts or [], asked.tool_calls or []
            texts = [await checking.choice(number).flush(text) for number, text in enumerate(written)]
            permitted = await ChatReply(checking).permitted(calls)
            choices = [checking.choice(number) for number in range(len(texts))]
            closing = [choice.closing_words() for choice in choices]
            report = await checking.finish()
        if len(permitted) == len(calls) and not any(choice.is_changed for choice in choices):
            return _PASSES
        # LiteLLM cannot drop a tool call, and in most streams it ignores a new text and releases the old one.
        if len(permitted) < len(calls) or not may_rewrite:
            return _blocked(f"the reply was withheld: {report.reason} (decision {report.decision.id})")
        return {"action": "GUARDRAIL_INTERVENED", "texts": [a + b for a, b in zip(texts, closing, strict=True)]}


def _blocked(reason: str) -> Json:
    return {"action": "BLOCKED", "blocked_reason": f"TriShield: {reason}"}


def _parse(body: bytes) -> _Asked:
    check_value_count(body)
    try:
        return msgspec.json.decode(body, type=_Asked)
    except (msgspec.DecodeError, RecursionError):
        raise InvalidInput("body", "is not a request of LiteLLM's generic guardrail API") from None
