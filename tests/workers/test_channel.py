import asyncio
import pickle
import socket

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider

from trishield.config import Settings
from trishield.domain import errors
from trishield.transport.workers import pool
from trishield.transport.workers.channel import Channel


@pytest.fixture
async def connect():
    opened = []

    async def connect(**handlers):
        near, far = socket.socketpair()
        opened.extend([await Channel.open(near, {}), await Channel.open(far, handlers)])
        return opened

    yield connect
    for each in opened:
        each.close()
        await each.receiving


@pytest.mark.parametrize(
    "error",
    [errors.InvalidInput("query", "is empty"), errors.MemberFailed("timeout"), errors.Overloaded("no", retry_after=2)],
)
def test_an_error_keeps_its_type_message_and_fields(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))


async def test_a_call_continues_its_trace_and_an_unexpected_error_quotes_nothing(connect):
    async def decide(payload):
        trace.get_current_span().set_attributes({"trishield.outcome": "passages"})
        return payload, trace.get_current_span().get_span_context()

    async def fail():
        raise ValueError("a secret passage")

    near, _ = await connect(decide=decide, fail=fail)
    with TracerProvider().get_tracer("test").start_as_current_span("call") as span:
        assert await near.call("decide", large := bytes(5_000_000)) == (large, span.get_span_context())
    assert span.attributes["trishield.outcome"] == "passages"
    with pytest.raises(RuntimeError, match=r"^fail failed in another worker$"):
        await near.call("fail")


async def test_cancelling_stops_the_work_and_a_lost_worker_fails_its_calls(connect):
    events = asyncio.Queue()

    async def wait():
        events.put_nowait("started")
        try:
            await asyncio.Event().wait()
        finally:
            events.put_nowait("stopped")

    near, far = await connect(wait=wait)
    cancelled, lost = (asyncio.create_task(near.call("wait")) for _ in range(2))
    assert [await events.get(), await events.get()] == ["started"] * 2
    cancelled.cancel()
    assert await events.get() == "stopped"
    far.close()
    for call in (lost, near.call("wait")):
        with pytest.raises(errors.WorkerLost):
            await call


@pytest.mark.parametrize(
    ("cores", "gigabytes", "index_gigabytes", "count"),
    [(4, 64, 0, 4), (96, 512, 0, 8), (96, 2, 0, 2), (4, 0.5, 0, 1), (4, 6, 1, 2)],
)
def test_workers_follow_the_cores_and_fit_the_memory(monkeypatch, tmp_path, cores, gigabytes, index_gigabytes, count):
    monkeypatch.setattr(pool, "usable_cores", lambda: cores)
    monkeypatch.setattr(pool, "usable_memory", lambda: int(gigabytes * 2**30))
    (tmp_path / "index").mkdir()
    with (tmp_path / "index" / "1.npz").open("wb") as file:
        file.truncate(index_gigabytes * 2**30)
    assert pool.worker_count(Settings(data=tmp_path)) == count
