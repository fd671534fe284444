"""The first worker's side: it starts the others, gives them calls, and replaces one that dies or hangs."""

import asyncio
import logging
import os
import socket
import sys
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from trishield.app import App
from trishield.config import Settings
from trishield.domain.errors import DomainError
from trishield.domain.identity import Caller
from trishield.domain.panel import Prompt, Reply
from trishield.pipeline.queues import Lane
from trishield.resources import usable_cores, usable_memory
from trishield.store import index_bytes
from trishield.transport.workers.channel import Channel

_log = logging.getLogger(__name__)
_MOST_BY_DEFAULT = 8
"""Every gRPC call passes through the first worker's event loop, which can feed about this many."""
_WORKER_BYTES = 450 * 10**6
_REPORT_SECONDS = 0.5
_HUNG_SECONDS = 30
_EXIT_SECONDS = 15
_LONGEST_PAUSE_SECONDS = 60


def worker_count(settings: Settings) -> int:
    """By default one for each core, as far as they fit in half of the memory: the rest is for parsers and the panel."""
    if settings.workers:
        return settings.workers
    return max(1, min(usable_cores(), usable_memory() // 2 // worker_bytes(settings), _MOST_BY_DEFAULT))


def worker_bytes(settings: Settings) -> int:
    return _WORKER_BYTES + index_bytes(settings.store, settings.data)


@dataclass(eq=False)
class _Worker:
    process: asyncio.subprocess.Process
    channel: Channel
    running: Counter[bool] = field(default_factory=Counter)
    """Its gRPC calls, by whether they may wait for a model."""

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            self.process.kill()


class WorkerPool:
    def __init__(self, app: App) -> None:
        self._app = app
        self._ready: list[_Worker] = []
        self._running: Counter[bool] = Counter()
        self._changing = asyncio.Lock()
        """Held while settings are sent, so that no worker starts to serve with old ones."""
        self._is_draining = False
        self.handlers: dict[str, Callable[..., Awaitable[Any]]] = {"ask": self._ask}
        """What the other workers may ask of this one."""
        self.http_sockets: Sequence[int] = ()

    async def run(self, lane: Lane | None, method: str, caller: Caller, payload: bytes, here: Callable[[], Any]) -> Any:
        """A gRPC call, on the least busy worker. A client has one connection, so the kernel could not spread them.

        Writes stay here, where the embedder and the parsers already use every core.
        """
        waits = lane is Lane.GENERATE
        worker = self._less_busy(waits) if lane in (Lane.READ, Lane.GENERATE) else None
        running = worker.running if worker else self._running
        running[waits] += 1
        try:
            return await (worker.channel.call("grpc", method, caller, payload) if worker else here())
        finally:
            running[waits] -= 1

    def _less_busy(self, waits: bool) -> _Worker | None:
        """A tie keeps the call here, which saves the way there and back."""
        worker = min(self._ready, key=lambda each: each.running[waits], default=None)
        return worker if worker and worker.running[waits] < self._running[waits] else None

    async def reload(self, read: Settings) -> list[str]:
        """When it returns, no worker serves with the old settings. Gives those that need a restart."""
        async with self._changing:
            needs_restart = await self._app.reloader.reload(read)
            await self._tell_all("reload", self._app.reloader.settings)
        return needs_restart

    async def collect_metrics(self) -> None:
        """A worker that is too busy to say is counted a moment later."""
        if collecting := [asyncio.create_task(self._collect_or_skip(each)) for each in self._ready]:
            await asyncio.wait(collecting, timeout=_REPORT_SECONDS)

    async def drain(self) -> None:
        """The other workers take no more HTTP connections, and finish the requests that they have."""
        self._is_draining = True
        await self._tell_all("drain", seconds=self._app.settings.drain_seconds + _EXIT_SECONDS)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """The others join as they become ready, and this worker serves alone until then."""
        keepers = [asyncio.create_task(self._keep_one()) for _ in range(self._app.workers - 1)]
        try:
            yield
        finally:
            self._is_draining = True
            await self.collect_metrics()
            await self._tell_all("stop", seconds=_EXIT_SECONDS)
            for keeper in keepers:
                keeper.cancel()
            await asyncio.gather(*keepers, return_exceptions=True)

    async def _tell_all(self, name: str, *arguments: object, seconds: float = 10 * _HUNG_SECONDS) -> None:
        async def tell(worker: _Worker) -> None:
            try:
                await asyncio.wait_for(worker.channel.call(name, *arguments), seconds)
            except Exception as error:
                _log.error("a worker could not %s, so it is ended: %r", name, error)
                worker.kill()
                await worker.process.wait()

        await asyncio.gather(*map(tell, self._ready))

    async def _keep_one(self) -> None:
        pause = 1.0
        while not self._is_draining:
            try:
                async with self._started() as worker:
                    pause = 0.5
                    while True:
                        await asyncio.wait([worker.channel.receiving], timeout=_REPORT_SECONDS)
                        await asyncio.wait_for(self._collect(worker), _HUNG_SECONDS)
            except (DomainError, OSError, RuntimeError) as error:
                if self._is_draining:
                    return
                _log.error("a worker stopped, and is replaced in %g s: %r", pause, error)
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    @asynccontextmanager
    async def _started(self) -> AsyncIterator[_Worker]:
        app, (ours, theirs) = self._app, socket.socketpair()
        with theirs:
            descriptors = (theirs.fileno(), *self.http_sockets)
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", __package__, *map(str, descriptors)),
                pass_fds=descriptors,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                stdin=asyncio.subprocess.PIPE,
            )
        worker = _Worker(process, await Channel.open(ours, self.handlers))
        try:
            members = [(each.name, each.provider, each.model, each.passage_budget) for each in app.panel]
            await worker.channel.call("start", app.reloader.settings, members, app.observer.is_measuring)
            async with self._changing:
                await worker.channel.call("reload", app.reloader.settings)
                if not self._is_draining:
                    self._ready.append(worker)
                    await worker.channel.call("listen")
                    _log.info("worker ready", extra={"fields": {"pid": process.pid}})
            yield worker
        finally:
            if worker in self._ready:
                self._ready.remove(worker)
            app.observer.remote_depths.pop(process.pid, None)
            worker.kill()
            worker.channel.close()
            await process.wait()

    async def _collect(self, worker: _Worker) -> None:
        measurements, depths = await worker.channel.call("report")
        self._app.observer.instruments.replay(measurements)
        self._app.observer.remote_depths[worker.process.pid] = depths

    async def _collect_or_skip(self, worker: _Worker) -> None:
        with suppress(DomainError):
            await self._collect(worker)

    async def _ask(self, member: int, prompt: Prompt) -> Reply:
        return await self._app.panel[member].ask(prompt)
