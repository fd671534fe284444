"""The handlers: they authenticate, translate and call the pipeline."""

import time
from collections.abc import Callable

from aiohttp import web
from pydantic_core import to_json

from trishield.app import App
from trishield.domain.errors import DomainError, NotFound
from trishield.domain.identity import Caller
from trishield.pipeline.generate.service import final_answer
from trishield.pipeline.queues import Lane
from trishield.transport.http.middleware import http_call, read_body
from trishield.transport.http.proxy import response
from trishield.transport.http.proxy.errors import error_body, error_response
from trishield.transport.http.proxy.events import EventStream, encode
from trishield.transport.http.proxy.request import MODEL, identify, translate
from trishield.transport.http.proxy.schema import parse_request
from trishield.transport.offload import offload


def add_routes(router: web.UrlDispatcher, app: App) -> None:
    proxy = PanelProxy(app)
    router.add_post("/v1/chat/completions", proxy.complete)
    router.add_get("/v1/models", proxy.models)
    router.add_get("/v1/models/{model}", proxy.models)
    router.add_route("*", "/v1/{other:.*}", _not_served)


class PanelProxy:
    def __init__(self, app: App) -> None:
        self._app = app
        self._model = {"id": MODEL, "object": "model", "created": int(time.time()), "owned_by": "trishield"}

    async def complete(self, http: web.Request) -> web.StreamResponse:
        stream = EventStream(http)
        try:
            tenant, _ = identify(http.headers, self._app.settings.proxy)
            async with http_call(http, self._app, "ChatCompletion", tenant=tenant) as caller:
                return await self.answer(http, caller, await read_body(http), stream)
        except DomainError as error:
            return await failure(http, error, stream)

    async def answer(self, http: web.Request, caller: Caller, body: bytes, stream: EventStream) -> web.StreamResponse:
        tenant, principal = identify(http.headers, self._app.settings.proxy)
        call = await offload(lambda: translate(parse_request(body), tenant, principal))
        answering = final_answer(self._app.generation.generate(caller, call.generation))
        answered = await (stream.wait_for(answering) if call.request.stream else answering)
        headers = response.headers(answered)
        rulings = sum(len(ring.rulings) for ring in answered.decision.rings) if call.request.trishield.explain else 0
        entries = len(answered.answer.citations) + rulings
        if call.request.stream:
            return await stream.finish(await offload(encode, response.chunks(call, answered), entries=entries), headers)
        reply = await offload(lambda: to_json(response.completion(call, answered)), entries=entries)
        return web.Response(body=reply, content_type="application/json", headers=headers)

    async def models(self, http: web.Request) -> web.Response:
        asked = http.match_info.get("model")
        try:
            async with http_call(http, self._app, "ListModels", Lane.READ):
                if asked not in (None, MODEL):
                    raise NotFound(f"model: the only one is {MODEL}, which stands for the whole panel")
        except DomainError as error:
            return error_response(error)
        return web.json_response(self._model if asked else {"object": "list", "data": [self._model]})


async def failure(
    http: web.Request, error: DomainError, stream: EventStream, body: Callable[[DomainError], object] = error_body
) -> web.StreamResponse:
    if stream.response.prepared:
        return await stream.finish(encode([error_body(error)]))
    refusal = error_response(error, body)
    if http.content.exception():  # The connection cannot be read past a broken body.
        refusal.force_close()
    return refusal


async def _not_served(_: web.Request) -> web.Response:
    return error_response(NotFound("only POST /v1/chat/completions and GET /v1/models are served"))
