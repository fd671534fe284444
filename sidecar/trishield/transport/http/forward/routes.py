"""Which paths are guarded, which pass, and which are refused, when there is an upstream."""

import json
from functools import partial

from aiohttp import web

from trishield.access.permissions import require
from trishield.app import App
from trishield.domain.errors import DomainError, InvalidInput, NotFound
from trishield.domain.identity import Caller, Role
from trishield.domain.settings import Mode
from trishield.pipeline.queues import Lane
from trishield.transport.console.pages import ROOT as CONSOLE
from trishield.transport.http.forward.chat import CHAT
from trishield.transport.http.forward.content import Json
from trishield.transport.http.forward.messages import MESSAGES
from trishield.transport.http.forward.relay import Relay
from trishield.transport.http.forward.responses import RESPONSES
from trishield.transport.http.forward.upstream import Upstream
from trishield.transport.http.forward.wire import WireFormat
from trishield.transport.http.middleware import MAX_BODY_BYTES, MAX_FORWARDED_BYTES, http_call, read_body
from trishield.transport.http.proxy.errors import error_response
from trishield.transport.http.proxy.events import EventStream
from trishield.transport.http.proxy.request import MODEL, identify
from trishield.transport.http.proxy.routes import PanelProxy, failure
from trishield.transport.http.proxy.schema import check_value_count
from trishield.transport.offload import offload

_GUARDED = {"chat/completions": CHAT, "responses": RESPONSES, "messages": MESSAGES}
_WRITE_NO_TEXT = ("embeddings", "moderations", "rerank", "messages/count_tokens", "responses/input_tokens")


def add_routes(site: web.Application, app: App) -> None:
    upstream, router = Upstream(app), site.router
    site.on_cleanup.append(lambda _: upstream.close())
    gateway = _Gateway(app, upstream)
    # LiteLLM serves each path with and without the version, and applications use both.
    for prefix in ("/v1", ""):
        for path, wire in _GUARDED.items():
            router.add_post(f"{prefix}/{path}", partial(gateway.guard, wire))
        for path in _WRITE_NO_TEXT:
            router.add_post(f"{prefix}/{path}", gateway.pass_on)
        router.add_get(f"{prefix}/models", gateway.pass_on, allow_head=False)
        router.add_get(f"{prefix}/models/{{model:{MODEL}}}", gateway.panel.models)
        router.add_get(
            rf"{prefix}/models/{{model:(?:[\w:@-]|%2[fF]|[./](?![./%]))+}}", gateway.pass_on, allow_head=False
        )
    router.add_route("*", f"/{{other:(?!{CONSOLE[1:]}).+}}", _not_served)


class _Gateway:
    def __init__(self, app: App, upstream: Upstream) -> None:
        self._app = app
        self._upstream = upstream
        self._forward = Relay.shadow if app.settings.mode is Mode.SHADOW else Relay.guard
        self.panel = PanelProxy(app)

    async def guard(self, wire: WireFormat, http: web.Request) -> web.StreamResponse:
        relay, panel_stream = Relay(self._app, self._upstream, http, wire), EventStream(http)
        try:
            async with http_call(http, self._app, wire.operation, lane=None) as caller:
                with self._app.proxy.open_call():
                    body = await read_body(http.clone(client_max_size=MAX_FORWARDED_BYTES))
                    request = await offload(_parse, body)
                    if request.get("model") != MODEL:
                        return await self._forward(relay, caller, body, request)
                return await self._ask_the_panel(wire, http, caller, body, panel_stream)
        except DomainError as error:
            return await (relay.fail(error) if relay.response else failure(http, error, panel_stream, wire.error))
        except ConnectionResetError:  # The client has left.
            return relay.response or panel_stream.response

    async def pass_on(self, http: web.Request) -> web.StreamResponse:
        relay = Relay(self._app, self._upstream, http, CHAT)
        try:
            async with http_call(http, self._app, "PassThrough", lane=None) as caller:
                require(caller, Role.READ, identify(http.headers, self._app.settings.proxy)[0])
                with self._app.proxy.open_call():
                    body = await read_body(http.clone(client_max_size=MAX_FORWARDED_BYTES))
                    async with self._upstream.send(http, body) as reply:
                        return await relay.pass_on(reply, {})
        except DomainError as error:
            return relay.response or await failure(http, error, EventStream(http))

    async def _ask_the_panel(
        self, wire: WireFormat, http: web.Request, caller: Caller, body: bytes, stream: EventStream
    ) -> web.StreamResponse:
        if wire is not CHAT:
            raise InvalidInput("model", f"is {MODEL}, which answers only chat completions; name the upstream's model")
        if len(body) > MAX_BODY_BYTES:
            raise InvalidInput("body", f"is over {MAX_BODY_BYTES:,} bytes; send less, and index large documents")
        async with self._app.queues[Lane.GENERATE].turn(identify(http.headers, self._app.settings.proxy)[0], len(body)):
            return await self.panel.answer(http, caller, body, stream)


def _parse(body: bytes) -> Json:
    """With the standard parser, which takes all that gateways do, such as half a surrogate pair."""
    check_value_count(body)
    try:
        request = json.loads(body)
    except (ValueError, RecursionError):
        raise InvalidInput("body", "is not JSON") from None
    if not isinstance(request, dict):
        raise InvalidInput("body", "is not a JSON object")
    return request


async def _not_served(_: web.Request) -> web.Response:
    guarded = ", ".join(f"/v1/{path}" for path in _GUARDED)
    return error_response(NotFound(f"this path is not guarded, so it is not forwarded; use one of {guarded}"))
