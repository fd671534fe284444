"""What every RPC goes through: its span, its credential, its place in the queue, and the status of its errors."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import aclosing, contextmanager, nullcontext, suppress
from datetime import timedelta
from functools import lru_cache, partial
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message_factory import GetMessageClass
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status
from opentelemetry import trace

from trishield.app import App
from trishield.domain.errors import DomainError, InvalidInput
from trishield.domain.identity import Caller
from trishield.domain.ids import DEFAULT_TENANT
from trishield.domain.records import replace
from trishield.pipeline.queues import FairQueue, Lane
from trishield.transport.grpc.parsing import parse
from trishield.transport.offload import offload, request_bytes
from trishield.transport.workers.pool import WorkerPool

_log = logging.getLogger(__name__)
_Context = grpc.aio.ServicerContext[bytes, bytes]
_Status = tuple[grpc.StatusCode, str, tuple[tuple[str, str | bytes], ...]]
# A status travels in the trailers, which clients limit to 8 kB.
_MAX_MESSAGE_CHARS = 700
# Refusals go out together. Sent one by one, each would break into the work of a call that is being served.
_REFUSAL_TICK_SECONDS = 0.1


def add_methods(server: grpc.aio.Server, methods: Iterable["RpcMethod"], pool: WorkerPool) -> None:
    for method in methods:
        service, _, name = method.name.partition("/")
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, {name: method.handler(pool)})])


class RpcMethod:
    def __init__(self, app: App, method: MethodDescriptor, serve: Callable[..., Any], lane: Lane | None) -> None:
        """`serve` takes a `Caller` and a request. With no lane, a call waits in no queue."""
        self._app = app
        self._serve = serve
        self._lane = lane
        self._queue = app.queues[lane] if lane else None
        self._request_type = GetMessageClass(method.input_type)
        self._reads_stream = method.client_streaming
        self._streams = method.server_streaming
        self.name = f"{method.containing_service.full_name}/{method.name}"
        self._attributes = {"rpc.system.name": "grpc", "rpc.method": self.name}

    async def answer_bytes(self, caller: Caller, payload: bytes) -> bytes:
        """A call that the first worker has let in."""
        request_bytes.set(len(payload))
        return await self._answer(caller, await offload(parse, self._request_type, payload))

    def handler(self, pool: WorkerPool) -> "grpc.RpcMethodHandler[bytes, bytes]":
        """It takes bytes, so that only known callers' requests are parsed, and a bad one gets a clear error."""
        if self._reads_stream:
            return grpc.stream_stream_rpc_method_handler(partial(self._handle_stream, pool))
        kind = grpc.unary_stream_rpc_method_handler if self._streams else grpc.unary_unary_rpc_method_handler
        return kind(partial(self._handle, pool))

    async def _handle_stream(self, pool: WorkerPool, _: object, context: _Context) -> Any:
        """The first message is the request, and the method reads the others itself."""
        first = await context.read()
        return await self._handle(pool, first if isinstance(first, bytes) else b"", context)

    async def _later_messages(self, context: _Context) -> AsyncIterator[Any]:
        while isinstance(payload := await context.read(), bytes):
            request_bytes.set(len(payload))
            yield await offload(parse, self._request_type, payload)

    async def _handle(self, pool: WorkerPool, payload: bytes, context: _Context) -> Any:
        app, queue, request = self._app, self._queue, None
        request_bytes.set(len(payload))
        headers = {key: value for key, value in context.invocation_metadata() or () if isinstance(value, str)}
        names = _certificate_names(context) if app.settings.tls else []
        deadline = None if (left := context.time_remaining()) is None else time.monotonic() + left
        # Under overload most calls are refused, so a refusal comes first and has no span.
        if queue and queue.is_busy:
            with suppress(DomainError):  # It is raised again below.
                app.credentials.authenticate(headers.get("authorization", ""), names)
                request = await offload(parse, self._request_type, payload)
            if request is not None and queue.has_no_room(_tenant(request), deadline):
                app.observer.turned_away(self.name)
                if left is None or left > 2 * _REFUSAL_TICK_SECONDS:
                    await asyncio.sleep(-time.monotonic() % _REFUSAL_TICK_SECONDS)
                return await context.abort(*_refusal(queue))
        try:
            with app.observer.call(self.name, headers, self._attributes), _status_in_span():
                caller = replace(await app.identify(headers, names), deadline=deadline)
                request = await offload(parse, self._request_type, payload) if request is None else request
                async with queue.turn(_tenant(request), len(payload), deadline) if queue else nullcontext():
                    if self._streams:
                        return await self._stream(caller, request, context)
                    return await pool.run(self._lane, self.name, caller, payload, lambda: self._answer(caller, request))
        except DomainError as error:
            status = _status(error)
        except Exception:
            if context.done():
                return None
            _log.exception("%s failed", self.name)
            status = (grpc.StatusCode.INTERNAL, "see the server's log", ())
        return await context.abort(*status)

    async def _answer(self, caller: Caller, request: Any) -> bytes:
        return bytes((await self._serve(caller, request)).SerializeToString())

    async def _stream(self, caller: Caller, request: Any, context: _Context) -> None:
        more = [self._later_messages(context)] if self._reads_stream else []
        async with aclosing(self._serve(caller, request, *more)) as responses:
            async for response in responses:
                await context.write(response.SerializeToString())


@contextmanager
def _status_in_span() -> Iterator[None]:
    code = "CANCELLED"
    try:
        yield
        code = "OK"
    except Exception as error:
        code = grpc.StatusCode[error.kind].name if isinstance(error, DomainError) else "INTERNAL"
        raise
    finally:
        trace.get_current_span().set_attribute("rpc.status_code", code)


def _tenant(request: Any) -> str:
    return getattr(request, "request", request).tenant or DEFAULT_TENANT


def _certificate_names(context: _Context) -> list[str]:
    peer = context.auth_context()
    return [
        name.decode() for key in ("x509_subject_alternative_name", "x509_common_name") for name in peer.get(key, ())
    ]


@lru_cache(maxsize=len(Lane))
def _refusal(queue: FairQueue) -> _Status:
    return _status(queue.refusal())


def _status(error: DomainError) -> _Status:
    status = status_pb2.Status(code=grpc.StatusCode[error.kind].value[0], message=str(error)[:_MAX_MESSAGE_CHARS])
    metadata = {"field": error.field} if isinstance(error, InvalidInput) else {}
    status.details.add().Pack(error_details_pb2.ErrorInfo(reason=error.reason, domain="trishield", metadata=metadata))
    if error.retry_after is not None:
        status.details.add().Pack(error_details_pb2.RetryInfo(retry_delay=timedelta(seconds=error.retry_after)))
    rich = rpc_status.to_status(status)
    return rich.code, rich.details, tuple(rich.trailing_metadata)
