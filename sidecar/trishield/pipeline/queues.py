"""Bounded queues in front of the use cases. Each kind of call has its own, so a bulk load cannot starve queries."""

import asyncio
import math
import time
from collections import OrderedDict, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from enum import StrEnum

from trishield.domain.errors import Overloaded
from trishield.pipeline.settings import LimitSettings

CONTROL_SLOTS = 4
_TURNS_AVERAGED = 32
_CAUTION = 1.5
"""A wait is only an estimate, and a late refusal costs both sides more than an early one."""


class Lane(StrEnum):
    READ = "read"
    WRITE = "write"
    GENERATE = "generate"
    CONTROL = "control"
    """Deletes, reader changes and admin calls: they must get through while a bulk load runs."""


@dataclass(eq=False, slots=True)
class _Waiter:
    turn: asyncio.Future[bool]
    size: int
    worth_starting_until: float


class FairQueue:
    """Gives turns to tenants in rotation, so a busy one delays another by at most one call."""

    def __init__(self, lane: Lane, slots: int, limits: LimitSettings, retry_after: float) -> None:
        self._lane = lane
        self._slots = self._free = slots
        self._pace = 0.0
        """The seconds from one turn to the next, of late, with every slot in use."""
        self._most_waiting = limits.queue
        self._most_bytes = limits.queue_megabytes * 2**20
        self._retry_after = retry_after
        self._waiting: OrderedDict[str, deque[_Waiter]] = OrderedDict()
        self._bytes = 0
        self.depth = 0

    @property
    def is_busy(self) -> bool:
        return not self._free

    def has_no_room(self, tenant: str, deadline: float | None) -> bool:
        """A call that comes now would be the one that a full queue refuses, or would likely wait too long."""
        if self._free:
            return False
        own, lengths = len(self._waiting.get(tenant, ())), list(map(len, self._waiting.values()))
        if self.depth >= self._most_waiting and own + 1 >= max(lengths, default=0):
            return True
        ahead = sum(min(length, own + 1) for length in lengths)
        return ahead > 0 and time.monotonic() + ahead * self._pace * _CAUTION > _halfway_to(deadline)

    def refusal(self) -> Overloaded:
        return Overloaded(f"too many {self._lane} calls are waiting; retry shortly", retry_after=self._retry_after)

    @asynccontextmanager
    async def turn(self, tenant: str, size: int = 0, deadline: float | None = None) -> AsyncIterator[None]:
        """A call that would wait for half of its time is refused: under overload, its work would come too late."""
        if self.has_no_room(tenant, deadline):
            raise self.refusal()
        if self._free:
            self._free -= 1
        else:
            await self._wait(tenant, _Waiter(asyncio.get_running_loop().create_future(), size, _halfway_to(deadline)))
        started = time.monotonic()
        try:
            yield
        finally:
            self._pace += ((time.monotonic() - started) / self._slots - self._pace) / _TURNS_AVERAGED
            self._pass_on()

    async def _wait(self, tenant: str, waiter: _Waiter) -> None:
        self._waiting.setdefault(tenant, deque()).append(waiter)
        self.depth += 1
        self._bytes += waiter.size
        while self.depth > self._most_waiting or self._bytes > self._most_bytes:
            busiest = max(self._waiting, key=lambda name: (len(self._waiting[name]), name == tenant))
            self._answer(busiest, self._waiting[busiest][-1], admitted=False)
        try:
            admitted = await waiter.turn
        except asyncio.CancelledError:
            if waiter in self._waiting.get(tenant, ()):
                self._answer(tenant, waiter, admitted=False)
            elif not waiter.turn.cancelled() and waiter.turn.result():
                self._pass_on()
            raise
        if not admitted:
            raise self.refusal()

    def _pass_on(self) -> None:
        while self._waiting:
            tenant = next(iter(self._waiting))
            self._waiting.move_to_end(tenant)
            waiter = self._waiting[tenant][0]
            in_time = time.monotonic() < waiter.worth_starting_until
            if self._answer(tenant, waiter, admitted=in_time) and in_time:
                return
        self._free += 1

    def _answer(self, tenant: str, waiter: _Waiter, *, admitted: bool) -> bool:
        """Takes the waiter off the queue; false if it had already given up."""
        self._waiting[tenant].remove(waiter)
        if not self._waiting[tenant]:
            del self._waiting[tenant]
        self.depth -= 1
        self._bytes -= waiter.size
        if waiter.turn.done():
            return False
        waiter.turn.set_result(admitted)
        return True


def _halfway_to(deadline: float | None) -> float:
    return math.inf if deadline is None else (time.monotonic() + deadline) / 2


def build_queues(limits: LimitSettings, workers: int = 1) -> dict[Lane, FairQueue]:
    return {
        lane: FairQueue(lane, slots, limits, retry_after)
        for lane, slots, retry_after in (
            (Lane.READ, limits.reads * workers, 0.25),
            (Lane.WRITE, limits.writes, 2.0),
            (Lane.GENERATE, limits.generations, 2.0),
            (Lane.CONTROL, CONTROL_SLOTS, 0.5),
        )
    }
