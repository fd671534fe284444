"""Calls in both directions between two workers, with their errors, cancellation and trace."""

import asyncio
import itertools
import logging
import pickle
import socket
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, Self

from opentelemetry import trace

from trishield.domain.errors import DomainError, WorkerLost
from trishield.telemetry.relay import RemoteSpan

Handlers = Mapping[str, Callable[..., Awaitable[Any]]]

_log = logging.getLogger(__name__)
_CALL, _CANCEL, _REPLY = range(3)
_LENGTH_BYTES = 8
_LOST = "a worker process stopped during this call; try again"


class Channel:
    """Messages are pickles, which is safe only because no other process can reach either end of the socket pair."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, handlers: Handlers) -> None:
        self._reader, self._writer, self._handlers = reader, writer, handlers
        self._numbers = itertools.count()
        self._replies: dict[int, asyncio.Future[Any]] = {}
        self._serving: dict[int, asyncio.Task[None]] = {}
        self.receiving = asyncio.create_task(self._receive())
        """Ends when the other process closes its end, or dies."""

    @classmethod
    async def open(cls, end: socket.socket, handlers: Handlers) -> Self:
        return cls(*await asyncio.open_unix_connection(sock=end, limit=2**20), handlers)

    async def call(self, name: str, *arguments: object) -> Any:
        if self.receiving.done():
            raise WorkerLost(_LOST)
        number, span = next(self._numbers), trace.get_current_span()
        self._send(_CALL, number, (name, arguments, span.get_span_context()))
        reply = self._replies[number] = asyncio.get_running_loop().create_future()
        try:
            result, error, attributes = await reply
        except asyncio.CancelledError:
            self._send(_CANCEL, number, None)
            raise
        finally:
            del self._replies[number]
        if attributes:
            span.set_attributes(attributes)
        if error:
            raise error
        return result

    def close(self) -> None:
        self._writer.close()

    def _send(self, kind: int, number: int, body: object) -> None:
        message = pickle.dumps((kind, number, body), pickle.HIGHEST_PROTOCOL)
        if not self._writer.is_closing():
            self._writer.writelines([len(message).to_bytes(_LENGTH_BYTES), message])

    async def _receive(self) -> None:
        try:
            with suppress(asyncio.IncompleteReadError, ConnectionError):
                while True:
                    length = int.from_bytes(await self._reader.readexactly(_LENGTH_BYTES))
                    self._take(*pickle.loads(await self._reader.readexactly(length)))
        finally:
            self.close()
            for task in self._serving.values():
                task.cancel()
            for reply in self._replies.values():
                if not reply.done():
                    reply.set_exception(WorkerLost(_LOST))

    def _take(self, kind: int, number: int, body: Any) -> None:
        if kind == _CALL:
            self._serving[number] = task = asyncio.create_task(self._serve(number, *body))
            task.add_done_callback(lambda _: self._serving.pop(number))
        elif kind == _CANCEL and number in self._serving:
            self._serving[number].cancel()
        elif kind == _REPLY and (reply := self._replies.get(number)) and not reply.done():
            reply.set_result(body)

    async def _serve(self, number: int, name: str, arguments: tuple[Any, ...], parent: trace.SpanContext) -> None:
        with trace.use_span(span := RemoteSpan(parent)):
            try:
                self._send(_REPLY, number, (await self._handlers[name](*arguments), None, span.attributes))
            except DomainError as error:
                self._send(_REPLY, number, (None, error, span.attributes))
            except Exception:
                _log.exception("%s failed", name)
                self._send(_REPLY, number, (None, RuntimeError(f"{name} failed in another worker"), span.attributes))
