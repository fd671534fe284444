"""The HTTP listeners: one for the proxy and the console, which all workers share, and one for probes alone."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from ssl import SSLContext

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from trishield.app import App
from trishield.domain.addresses import UNIX, host_and_port
from trishield.domain.errors import Misconfigured
from trishield.transport.http.middleware import MAX_BODY_BYTES, MAX_HEADER_BYTES
from trishield.transport.tls import http_context
from trishield.transport.workers.channel import Channel
from trishield.transport.workers.pool import WorkerPool

_Metrics = Callable[[], Awaitable[bytes]]
_BACKLOG = 128


@asynccontextmanager
async def serving_http(app: App, pool: WorkerPool, address: str) -> AsyncIterator[str]:
    from trishield.transport.http.litellm import Guardrail

    guardrail, metrics = Guardrail(app), partial(_metrics, app, pool)
    pool.handlers |= {"guardrail": guardrail.verdict, "metrics": metrics}
    try:
        async with _runner(app, _site(app, metrics, guardrail.verdict)) as (runner, servers):
            servers.append(server := await _listen(runner, address, _tls(app)))
            pool.http_sockets = [each.fileno() for each in server.sockets]
            yield _as_bound(address, server)
    finally:
        guardrail.close()


@asynccontextmanager
async def sharing_http(app: App, first: Channel, sockets: Sequence[int]) -> AsyncIterator[None]:
    """LiteLLM may ask about a request and its reply on different connections, so the first worker answers it."""
    site, tls = _site(app, partial(first.call, "metrics"), partial(first.call, "guardrail")), _tls(app)
    async with _runner(app, site) as (runner, servers):
        for each in sockets:
            shared = socket.socket(fileno=each)
            servers.append(
                await asyncio.get_running_loop().create_server(runner, sock=shared, ssl=tls, backlog=_BACKLOG)
            )
        yield


@asynccontextmanager
async def serving_probes(app: App, pool: WorkerPool, address: str) -> AsyncIterator[str]:
    """It shows nothing of tenants, users or documents, so it may face a network with no credential."""
    async with _runner(app, _probes(app, partial(_metrics, app, pool))) as (runner, servers):
        servers.append(server := await _listen(runner, address, None))
        yield _as_bound(address, server)


def _site(app: App, metrics: _Metrics, verdict: Callable[..., Awaitable[bytes]]) -> web.Application:
    from trishield.transport import console
    from trishield.transport.http import litellm, proxy
    from trishield.transport.http.forward import routes as forward_routes

    site = _probes(app, metrics)
    litellm.add_routes(site, app, verdict)
    if app.settings.upstream:
        forward_routes.add_routes(site, app)
    else:
        proxy.add_routes(site.router, app)
    console.add_routes(site.router, app)
    return site


def _probes(app: App, metrics: _Metrics) -> web.Application:
    async def alive(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def ready(_: web.Request) -> web.Response:
        return web.Response(text="ok\n") if await app.is_ready() else web.Response(text="no store\n", status=503)

    async def scraped(_: web.Request) -> web.Response:
        return web.Response(body=await metrics(), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    site = web.Application(client_max_size=MAX_BODY_BYTES)
    site.add_routes([web.get("/healthz", alive), web.get("/readyz", ready), web.get("/metrics", scraped)])
    return site


async def _metrics(app: App, pool: WorkerPool) -> bytes:
    await pool.collect_metrics()
    return generate_latest(app.prometheus) if app.prometheus else b""


def _tls(app: App) -> SSLContext | None:
    return http_context(app) if app.settings.tls else None


@asynccontextmanager
async def _runner(app: App, site: web.Application) -> AsyncIterator[tuple[web.Server, list[asyncio.Server]]]:
    """The servers that are added to the list close first, and then the requests in flight finish."""
    drain = app.settings.drain_seconds
    runner = web.AppRunner(
        site, access_log=None, handler_cancellation=True, shutdown_timeout=drain, max_field_size=MAX_HEADER_BYTES
    )
    await runner.setup()
    assert runner.server
    servers: list[asyncio.Server] = []
    try:
        yield runner.server, servers
    finally:
        for server in servers:
            server.close()
        await runner.cleanup()


async def _listen(runner: web.Server, address: str, tls: SSLContext | None) -> asyncio.Server:
    loop = asyncio.get_running_loop()
    try:
        if address.startswith(UNIX):
            return await loop.create_unix_server(runner, address.removeprefix(UNIX), ssl=tls, backlog=_BACKLOG)
        return await loop.create_server(runner, *host_and_port(address), ssl=tls, backlog=_BACKLOG)
    except OSError as error:
        raise Misconfigured(f"cannot listen on {address}: {error.strerror}") from None


def _as_bound(address: str, server: asyncio.Server) -> str:
    return address if address.startswith(UNIX) else f"{address.rpartition(':')[0]}:{server.sockets[0].getsockname()[1]}"
