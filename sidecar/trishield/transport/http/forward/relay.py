"""One forwarded call, from its request to the last byte of its reply."""

import asyncio
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from aiohttp import ClientResponse, web

from trishield.app import App
from trishield.domain.errors import DomainError, InvalidInput, UpstreamFailed
from trishield.domain.identity import Caller
from trishield.pipeline.proxy.service import Exchange
from trishield.transport.http.forward.content import Json, RequestReader
from trishield.transport.http.forward.report import report_headers, report_object
from trishield.transport.http.forward.upstream import Upstream, received, reply_headers
from trishield.transport.http.forward.wire import (
    DONE,
    MAX_REPLY_BYTES,
    EventParser,
    ReplyTranslator,
    WireFormat,
    added,
    encode,
)
from trishield.transport.http.proxy.events import KEEP_ALIVE_SECONDS
from trishield.transport.http.proxy.request import identify, only_header
from trishield.transport.offload import offload

_SENT_AT_ONCE_BYTES = 2**20


class Relay:
    def __init__(self, app: App, upstream: Upstream, http: web.Request, wire: WireFormat) -> None:
        self._app, self._upstream, self._http, self._wire = app, upstream, http, wire
        self.response: web.StreamResponse | None = None
        """Set once its headers have gone, after which a failure can have no status."""

    async def guard(self, caller: Caller, body: bytes, request: Json) -> web.StreamResponse:
        if request.get("background") and not request.get("stream"):
            raise InvalidInput("background", "would have the reply fetched unchecked; stream it, or leave this out")
        reader = await offload(self._wire.read, request)
        async with self._exchange(caller, reader) as exchange:
            edits = await exchange.check_request()
            if edits or "trishield" in request:
                reader.apply(edits)
                request.pop("trishield", None)
                body = await offload(encode, request)
            async with self._upstream.send(self._http, body) as reply:
                if not exchange.checks_reply:
                    report = await exchange.finish()
                    return await self.pass_on(reply, report_headers(exchange.decision_id, exchange.unscreened, report))
                if not reply.ok:
                    exchange.abandon("upstream_error")
                    return await self.pass_on(reply, report_headers(exchange.decision_id, exchange.unscreened))
                if _is_stream(reply, request):
                    return await self._stream(exchange, request, reply)
                return await self._whole(exchange, request, reply)

    async def shadow(self, caller: Caller, body: bytes, request: Json) -> web.StreamResponse:
        """Nothing is checked until the client has its reply."""
        exchange, copy = self._exchange(caller, await offload(self._wire.read, request)), bytearray()
        is_stream = is_answer = False

        async def check_reply() -> None:
            if not is_answer:
                raise UpstreamFailed("there is no whole reply to check")
            translator = self._wire.reply(exchange)
            with _readable():
                if not is_stream:
                    await translator.check(json.loads(copy))
                    return
                for data in EventParser().feed(bytes(copy) + b"\n\n"):
                    if data != DONE:
                        await translator.feed(json.loads(data))
                await translator.flush()

        try:
            async with self._upstream.send(self._http, body) as reply:
                is_stream, is_answer = _is_stream(reply, request), reply.ok
                return await self.pass_on(reply, report_headers(exchange.decision_id, ()), copy)
        finally:
            self._app.proxy.in_shadow(exchange, check_reply)

    async def pass_on(
        self, reply: ClientResponse, headers: Mapping[str, str], copy: bytearray | None = None
    ) -> web.StreamResponse:
        """Byte for byte, and each as it comes."""
        if reply.content_length is not None and reply.content_length <= _SENT_AT_ONCE_BYTES:
            body = await _read(reply)
            if copy is not None:
                copy += body
            return web.Response(body=body, status=reply.status, headers=_with(reply, headers))
        response = await self._start(reply, headers)
        try:
            while data := await received(reply):
                await response.write(data)
                if copy is not None and len(copy) < MAX_REPLY_BYTES:
                    copy += data
        except UpstreamFailed:
            # The client must see the same break, and not take what it has for the whole.
            if self._http.transport:
                self._http.transport.close()
            raise
        return response

    def _exchange(self, caller: Caller, reader: RequestReader) -> Exchange:
        settings = self._app.settings.proxy
        headers = self._http.headers
        made = reader.request(*identify(headers, settings), only_header(headers, settings.source_header))
        return self._app.proxy.exchange(caller, made, self._wire.operation)

    async def _whole(self, exchange: Exchange, request: Json, reply: ClientResponse) -> web.StreamResponse:
        translator = self._wire.reply(exchange)
        with _readable():
            await translator.check(answer := json.loads(await _read(reply)))
            if second := await self._second_answer(translator, request):
                exchange.discard_reply()
                second["usage"] = added(second.get("usage"), answer.get("usage"))
                translator = self._wire.reply(exchange)
                await translator.check(answer := second)
            translator.close(answer)
        report = await exchange.finish()
        headers = _with(reply, report_headers(exchange.decision_id, report.unscreened, report))
        body = await offload(encode, answer | {"trishield": report_object(report)}, entries=len(report.sentences))
        return web.Response(body=body, status=reply.status, headers=headers)

    async def _second_answer(self, translator: ReplyTranslator, request: Json) -> Json | None:
        """A model whose calls were all refused is told so, once. If that fails, the user is told instead."""
        if translator.is_stuck and (follow_up := translator.follow_up(request)):
            with suppress(UpstreamFailed):
                async with self._upstream.send(self._http, encode(follow_up)) as reply:
                    return dict(json.loads(await _read(reply))) if reply.ok else None
        return None

    async def _stream(self, exchange: Exchange, request: Json, reply: ClientResponse) -> web.StreamResponse:
        response = await self._start(reply, report_headers(exchange.decision_id, exchange.unscreened))
        translator, keeping_alive = self._wire.reply(exchange), asyncio.create_task(_keep_alive(response))
        try:
            await self._translate(translator, reply, response)
            if translator.is_stuck and (follow_up := translator.follow_up(request)):
                await self._go_on(translator, follow_up, response)
            report = report_object(await exchange.finish())
        finally:
            keeping_alive.cancel()
        with _readable():
            last = self._wire.encode_events(translator.end(report))
        await response.write(last if self._wire.names_events else b"%sdata: %s\n\n" % (last, DONE))
        return response

    async def _go_on(self, translator: ReplyTranslator, follow_up: Json, response: web.StreamResponse) -> None:
        resumed = False
        try:
            async with self._upstream.send(self._http, encode(follow_up)) as reply:
                if resumed := reply.ok and _is_stream(reply, follow_up):
                    translator.resume()
                    translator.exchange.choice().retried()
                    await self._translate(translator, reply, response)
        except UpstreamFailed:
            if resumed:
                raise

    async def _translate(
        self, translator: ReplyTranslator, reply: ClientResponse, response: web.StreamResponse
    ) -> None:
        parser, is_done = EventParser(), False

        async def send(events: list[Json]) -> None:
            if events:
                await response.write(self._wire.encode_events(events))

        while not is_done:
            arrived = await received(reply)
            for data in parser.feed(arrived or b"\n\n"):
                if is_done := data == DONE:
                    break
                with _readable():
                    events = await translator.feed(json.loads(data))
                await send(events)
            is_done = is_done or not arrived
        with _readable():
            events = await translator.flush()
        await send(events)

    async def _start(self, reply: ClientResponse, headers: Mapping[str, str]) -> web.StreamResponse:
        self.response = web.StreamResponse(status=reply.status, headers=_with(reply, headers))
        await self.response.prepare(self._http)
        return self.response

    async def fail(self, error: DomainError) -> web.StreamResponse:
        assert self.response
        with suppress(ConnectionError):
            await self.response.write(self._wire.encode_events([self._wire.error_event(error)]))
        return self.response


async def _read(reply: ClientResponse) -> bytes:
    body = bytearray()
    while data := await received(reply):
        body += data
        if len(body) > MAX_REPLY_BYTES:
            raise UpstreamFailed(f"the upstream's reply is over {MAX_REPLY_BYTES:,} bytes")
    return bytes(body)


async def _keep_alive(response: web.StreamResponse) -> None:
    """Held text can make a long silence. No blank line follows the comment: some clients take that for an event."""
    with suppress(ConnectionError):
        while True:
            await asyncio.sleep(KEEP_ALIVE_SECONDS)
            await response.write(b": checking\n")


@contextmanager
def _readable() -> Iterator[None]:
    """A reply that cannot be read cannot be checked, and so is not released."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise UpstreamFailed(f"the upstream's reply is not in this API's format ({type(error).__name__})") from error


def _is_stream(reply: ClientResponse, request: Json) -> bool:
    return reply.content_type == "text/event-stream" or (
        bool(request.get("stream")) and "json" not in reply.content_type
    )


def _with(reply: ClientResponse, headers: Mapping[str, str]) -> Mapping[str, str]:
    merged = reply_headers(reply)
    merged.update(headers)
    return merged
