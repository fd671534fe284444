"""What every RPC goes through: its span, its credential, its place in the queue, and the status of its errors."""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager, aclosing, nullcontext
from dataclasses import replace
from datetime import timedelta
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status

from trishield.app import App
from trishield.model.errors import InvalidInput, TriShieldError
from trishield.model.ids import DEFAULT_TENANT
from trishield.pipeline.admission import Lane
from trishield.transport.identity import identify

_log = logging.getLogger(__name__)
_Context = grpc.aio.ServicerContext[bytes, bytes]
# A status travels in the trailers, which clients limit to 8 kB.
_MOST_MESSAGE_CHARS = 700


def add_service(
    server: grpc.aio.Server, app: App, service: ServiceDescriptor, methods: object, lanes: Mapping[str, Lane | None]
) -> None:
    """Each of `methods` takes a `Caller` and a request. One with no lane waits in no queue."""
    handlers = {
        method.name: _handler(app, method, getattr(methods, method.name), lanes[method.name])
        for method in service.methods
    }
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service.full_name, handlers)])


def _handler(
    app: App, method: MethodDescriptor, serve: Callable[..., Any], lane: Lane | None
) -> "grpc.RpcMethodHandler[bytes, bytes]":
    request_type = GetMessageClass(method.input_type)
    service = method.containing_service.full_name
    span_name = f"{service}/{method.name}"
    attributes = {"rpc.system": "grpc", "rpc.service": service, "rpc.method": method.name}

    async def respond(payload: bytes, context: _Context) -> bytes | None:
        headers = {key: value for key, value in context.invocation_metadata() or () if isinstance(value, str)}
        with app.parts.observer.call(span_name, headers, attributes):
            names = _certificate_names(context) if app.settings.tls else ()
            caller = await identify(app, headers, names)
            if (left := context.time_remaining()) is not None:
                caller = replace(caller, deadline=time.monotonic() + left)
            request = _parse(request_type, payload)
            turn: AbstractAsyncContextManager[None] = nullcontext()
            if lane:
                tenant = getattr(request, "request", request).tenant or DEFAULT_TENANT
                turn = app.queues[lane].turn(tenant, len(payload), caller.deadline)
            async with turn:
                if not method.server_streaming:
                    return bytes((await serve(caller, request)).SerializeToString())
                async with aclosing(serve(caller, request)) as responses:
                    async for response in responses:
                        await context.write(response.SerializeToString())
                return None

    async def handle(payload: bytes, context: _Context) -> Any:
        try:
            return await respond(payload, context)
        except TriShieldError as error:
            status = _status(error)
        except Exception:
            if context.done():
                return None
            _log.exception("%s failed", method.name)
            status = status_pb2.Status(code=grpc.StatusCode.INTERNAL.value[0], message="see the server's log")
        rich = rpc_status.to_status(status)
        return await context.abort(rich.code, rich.details, tuple(rich.trailing_metadata))

    # Requests are parsed here and not by gRPC, so that only known callers' are, and a bad one gets a clear error.
    if method.server_streaming:
        return grpc.unary_stream_rpc_method_handler(handle)
    return grpc.unary_unary_rpc_method_handler(handle)


def _parse(request_type: type[Message], payload: bytes) -> Any:
    try:
        return request_type.FromString(payload)
    except DecodeError:
        raise InvalidInput("request", f"is not a {request_type.__name__}; check that its text is valid UTF-8") from None


def _certificate_names(context: _Context) -> list[str]:
    peer = context.auth_context()
    return [
        name.decode() for key in ("x509_subject_alternative_name", "x509_common_name") for name in peer.get(key, ())
    ]


def _status(error: TriShieldError) -> status_pb2.Status:
    status = status_pb2.Status(code=grpc.StatusCode[error.kind].value[0], message=str(error)[:_MOST_MESSAGE_CHARS])
    metadata = {"field": error.field} if isinstance(error, InvalidInput) else {}
    status.details.add().Pack(error_details_pb2.ErrorInfo(reason=error.reason, domain="trishield", metadata=metadata))
    if error.retry_after is not None:
        status.details.add().Pack(error_details_pb2.RetryInfo(retry_delay=timedelta(seconds=error.retry_after)))
    return status
