"""Many callers at once, for a bounded time. Requests are sent as bytes, to leave the cores to the server."""

import asyncio
import itertools
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import uvloop

Call = tuple[str, bytes]
RETRIEVE, FILTER = "/trishield.v1.RagService/Retrieve", "/trishield.v1.GuardService/Filter"
INDEX = "/trishield.v1.RagService/Index"
_LONGEST_SECONDS = 120


def closed_loop(address: str, calls: Sequence[Call], callers: int, count: int) -> float:
    """Calls a second, when each caller waits for its reply. Any failure is raised."""

    async def run() -> float:
        pending = itertools.islice(itertools.cycle(calls), count)
        async with grpc.aio.insecure_channel(address) as channel:
            stubs = {method: channel.unary_unary(method) for method, _ in calls}

            async def caller() -> None:
                for method, payload in pending:
                    await stubs[method](payload, timeout=60)

            started = time.perf_counter()
            await asyncio.gather(*(caller() for _ in range(callers)))
            return count / (time.perf_counter() - started)

    return uvloop.run(run())


@contextmanager
def running_load(address: str, calls: Sequence[Call], callers: int) -> Iterator[None]:
    """Callers that each wait for their reply, until the block ends."""
    pending, stop, end = itertools.cycle(calls), threading.Event(), time.monotonic() + _LONGEST_SECONDS

    def caller() -> None:
        while not stop.is_set() and time.monotonic() < end:
            method, payload = next(pending)
            channel.unary_unary(method)(payload, timeout=60)

    with grpc.insecure_channel(address) as channel, ThreadPoolExecutor(callers + 1) as threads:
        running = [threads.submit(caller) for _ in range(callers)]
        try:
            yield
        finally:
            stop.set()
        for each in running:
            each.result()


def open_loop(address: str, calls: Sequence[Call], rate: float, duration: float, deadline: float) -> Counter[str]:
    """Sends at a fixed rate whatever comes back, and counts the statuses."""

    async def run() -> Counter[str]:
        statuses: Counter[str] = Counter()
        async with grpc.aio.insecure_channel(address) as channel, asyncio.TaskGroup() as group:
            stubs = {method: channel.unary_unary(method) for method, _ in calls}

            async def send(method: str, payload: bytes) -> None:
                statuses[(await stubs[method](payload, timeout=deadline).code()).name] += 1

            started, sent = time.perf_counter(), 0
            while (elapsed := time.perf_counter() - started) < duration:
                for _ in range(min(int(elapsed * rate) - sent, 200)):
                    group.create_task(send(*calls[sent % len(calls)]))
                    sent += 1
                await asyncio.sleep(0.01)
        return statuses

    return uvloop.run(run())
