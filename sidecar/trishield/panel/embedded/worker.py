"""The one thread on which the embedded members run."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import TypeVar

from trishield.domain.errors import MemberFailed
from trishield.inference.cache import Memo
from trishield.inference.encoder import GRAPH_FORMAT

T = TypeVar("T")

MAX_QUEUED = 96


class Worker:
    """Jobs run in the order given, so a member whose vote is no longer needed is cancelled before it does much."""

    def __init__(self, memo: Memo, max_queued: int = MAX_QUEUED) -> None:
        self._memo = memo
        self._room = threading.BoundedSemaphore(max_queued)
        self._thread = ThreadPoolExecutor(1, "embedded-panel")
        self._abandoned = threading.Event()
        self._users = 0

    async def run(self, job: Callable[[], T]) -> T:
        if not self._room.acquire(blocking=False):
            raise MemberFailed("overloaded", "the embedded panel's queue is full", retry_after=1.0)
        abandoned = threading.Event()

        def start() -> T:
            self._abandoned = abandoned
            return job()

        try:
            return await asyncio.wrap_future(self._thread.submit(start))
        finally:
            abandoned.set()
            self._room.release()

    def step(self, inputs: Sequence[object], forward: Callable[[], T]) -> T:
        """One pass of a network, remembered by its inputs. A cancelled job ends here."""
        if self._abandoned.is_set():
            raise CancelledError
        return self._memo.recall((GRAPH_FORMAT, *inputs), forward)

    def join(self) -> None:
        self._users += 1

    async def leave(self) -> None:
        """The last member to leave stops the thread."""
        self._users -= 1
        if self._users == 0:
            await asyncio.to_thread(self._thread.shutdown, cancel_futures=True)
            self._memo.close()
