"""The gRPC listener, with health and reflection."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from trishield.app import App
from trishield.domain import limits
from trishield.domain.addresses import UNIX
from trishield.domain.errors import Misconfigured
from trishield.transport.grpc import admin, guard, rag
from trishield.transport.grpc.middleware import RpcMethod, add_methods
from trishield.transport.tls import grpc_credentials
from trishield.transport.workers.pool import WorkerPool

_OPTIONS = [
    ("grpc.max_receive_message_length", limits.MAX_MESSAGE_BYTES),
    # A user's token with a few hundred groups is past the usual 8 kB.
    ("grpc.max_metadata_size", 64 * 2**10),
    ("grpc.max_concurrent_streams", 1_024),
    # By default a second server on the same port starts without complaint, and takes half of the calls.
    ("grpc.so_reuseport", 0),
]
_SERVICES = [module.SERVICE.full_name for module in (guard, rag, admin)]
_HEALTH_INTERVAL_SECONDS = 2


def methods_of(app: App) -> list[RpcMethod]:
    services = ((guard, guard.GuardService(app)), (rag, rag.RagService(app)), (admin, admin.AdminService(app)))
    return [
        RpcMethod(app, method, getattr(service, method.name), module.LANES[method.name])
        for module, service in services
        for method in module.SERVICE.methods
    ]


@asynccontextmanager
async def serving_grpc(app: App, pool: WorkerPool) -> AsyncIterator[str]:
    """Yields the address, with the port that was chosen if it was 0. On the way out, calls in flight finish."""
    settings = app.settings
    server = grpc.aio.server(options=_OPTIONS)
    add_methods(server, methods_of(app), pool)
    checks = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection([*_SERVICES, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    try:
        if settings.tls:
            port = server.add_secure_port(settings.listen, grpc_credentials(app))
        else:
            port = server.add_insecure_port(settings.listen)
    except RuntimeError:
        raise Misconfigured(f"listen: cannot use {settings.listen}; is another process on it?") from None

    async def publish_health() -> None:
        statuses = health_pb2.HealthCheckResponse
        status = statuses.SERVING if await app.is_ready() else statuses.NOT_SERVING
        for service in ("", *_SERVICES):
            await checks.set(service, status)

    async def keep_publishing() -> None:
        while True:
            await asyncio.sleep(_HEALTH_INTERVAL_SECONDS)
            await publish_health()

    await publish_health()
    await server.start()
    publishing = asyncio.create_task(keep_publishing())
    try:
        yield settings.listen if settings.listen.startswith(UNIX) else f"{settings.listen.rpartition(':')[0]}:{port}"
    finally:
        publishing.cancel()
        await checks.enter_graceful_shutdown()
        app.incidents.end_streams()
        await server.stop(settings.drain_seconds)
