"""A further worker: the same app, which serves the gRPC calls that it is given and shares the HTTP listener."""

import socket
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass

from trishield.app import App, open_app
from trishield.config import Settings
from trishield.domain.identity import Caller
from trishield.domain.panel import Prompt, Reply
from trishield.resources import settle_heap
from trishield.telemetry.logs import configure_logging
from trishield.telemetry.relay import Measurement, RelayMeter
from trishield.transport.grpc.server import methods_of
from trishield.transport.workers.channel import Channel


@dataclass(frozen=True, slots=True)
class _SharedMember:
    """A member of the first worker's panel: a server has one copy of the readers, and one breaker for each model."""

    channel: Channel
    position: int
    name: str
    provider: str
    model: str
    passage_budget: int

    async def ask(self, prompt: Prompt) -> Reply:
        reply: Reply = await self.channel.call("ask", self.position, prompt)
        return reply

    async def close(self) -> None:
        """It is the first worker's to close."""


class WorkerProcess:
    """Its public methods are what the first worker calls, in this order."""

    _app: App
    _channel: Channel

    def __init__(self, http_sockets: Sequence[int]) -> None:
        self._http_sockets = http_sockets
        self._parts, self._listeners = AsyncExitStack(), AsyncExitStack()
        self._meter = RelayMeter()

    async def run(self, end: socket.socket) -> None:
        calls = (self.start, self.reload, self.listen, self.grpc, self.report, self.drain, self.stop)
        self._channel = await Channel.open(end, {each.__name__: each for each in calls})
        await self._channel.receiving

    async def start(self, settings: Settings, members: Sequence[tuple[str, str, str, int]], measures: bool) -> None:
        configure_logging(settings.log_level)
        panel = [_SharedMember(self._channel, position, *facts) for position, facts in enumerate(members)]
        opening = open_app(settings, panel=panel, joining=True, meter=self._meter if measures else None)
        self._app = await self._parts.enter_async_context(opening)
        self._methods = {method.name: method for method in methods_of(self._app)}

    async def reload(self, settings: Settings) -> None:
        await self._app.reloader.reload(settings)

    async def listen(self) -> None:
        if self._http_sockets:
            from trishield.transport.http.server import sharing_http

            await self._listeners.enter_async_context(sharing_http(self._app, self._channel, self._http_sockets))
        settle_heap()

    async def grpc(self, method: str, caller: Caller, payload: bytes) -> bytes:
        return await self._methods[method].answer_bytes(caller, payload)

    async def report(self) -> tuple[list[Measurement], dict[str, int]]:
        return self._meter.take(), {lane.value: queue.depth for lane, queue in self._app.queues.items()}

    async def drain(self) -> None:
        await self._listeners.aclose()

    async def stop(self) -> None:
        await self._parts.aclose()
