"""Starts every configured listener, and drains them together."""

import asyncio
import threading
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, contextmanager
from typing import Any

from trishield.app import App, open_app
from trishield.config import Settings
from trishield.transport.grpc.server import serving_grpc
from trishield.transport.workers.pool import WorkerPool


@asynccontextmanager
async def listening(app: App, pool: WorkerPool) -> AsyncIterator[dict[str, str]]:
    """Yields each listener's address by its name: `grpc`, and `http` and `health` if they are configured."""
    settings = app.settings
    listeners: dict[str, AbstractAsyncContextManager[str]] = {"grpc": serving_grpc(app, pool)}
    if settings.http_listen or settings.health_listen:
        from trishield.transport.http.server import serving_http, serving_probes

        if settings.http_listen:
            listeners["http"] = serving_http(app, pool, settings.http_listen)
        if settings.health_listen:
            listeners["health"] = serving_probes(app, pool, settings.health_listen)
    stacks = {name: AsyncExitStack() for name in listeners}
    async with AsyncExitStack() as workers:
        try:
            addresses = {name: await stacks[name].enter_async_context(each) for name, each in listeners.items()}
            await workers.enter_async_context(pool.running())
            yield addresses
        finally:
            await asyncio.gather(pool.drain(), *(stack.aclose() for stack in stacks.values()))


@contextmanager
def in_background(settings: Settings, **parts: Any) -> Iterator[tuple[App, dict[str, str]]]:
    """The app and its listeners on a thread, for a synchronous program. `parts` go to `open_app`."""
    started: Future[tuple[App, dict[str, str]]] = Future()
    stopped: Future[None] = Future()

    async def serve() -> None:
        try:
            async with (
                open_app(settings, workers=settings.workers or 1, **parts) as app,
                listening(app, WorkerPool(app)) as addresses,
            ):
                started.set_result((app, addresses))
                await asyncio.wrap_future(stopped)
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)

    thread = threading.Thread(target=asyncio.run, args=[serve()], name="server", daemon=True)
    thread.start()
    running = started.result()
    try:
        yield running
    finally:
        stopped.set_result(None)
        thread.join()
