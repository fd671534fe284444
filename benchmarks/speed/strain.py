"""The server under overload, over many calls, and with its trace collector down."""

import dataclasses
import time

import psutil
from benchmarks.speed import filtering, retrieval
from benchmarks.speed.load import closed_loop, open_loop
from benchmarks.speed.rig import Rig, megabytes, report, timed

from support.parts import free_port
from trishield.client import messages as m

_OVERLOAD_SECONDS = 60


def measure_overload(rig: Rig) -> None:
    calls = retrieval.calls(rig)
    with retrieval.loaded_server(rig, 5_000) as server, server.client() as client:
        before = timed(client.retrieve, map(retrieval.request, rig.questions[:100]))
        peak, memory = closed_loop(server.address, calls, 32, 3_000), megabytes(server)
        started = time.perf_counter()
        statuses = open_loop(server.address, calls, 5 * peak, _OVERLOAD_SECONDS, deadline=2)
        goodput = statuses["OK"] / (time.perf_counter() - started)
        after = timed(client.retrieve, map(retrieval.request, rig.questions[:100]))
        offered = statuses.total() / _OVERLOAD_SECONDS
        report(f"Goodput at {offered / peak:.1f} times peak", f"{goodput:.0f}/s", f"peak {peak:.0f}/s", goodput / peak)
        report("statuses", dict(statuses))
        report("memory after it", f"{megabytes(server):.0f} MB", f"before {memory:.0f} MB")
        report("`Retrieve` straight after it", after, f"before {before}")


def measure_soak(rig: Rig) -> None:
    def write(service: str, method: str, request: object) -> tuple[str, bytes]:
        return f"/trishield.v1.{service}/{method}", request.SerializeToString()  # type: ignore[attr-defined]

    calls = []
    for number, (search, pool) in enumerate(zip(retrieval.calls(rig), filtering.calls(rig), strict=False)):
        document = m.Document(id=f"soak{number}", text=rig.questions[number], readers=["*"])
        calls += [
            search,
            pool,
            write("GuardService", "Screen", m.ScreenRequest(documents=[document])),
            write("RagService", "Index", m.IndexRequest(tenant="soak", documents=[document])),
            write("RagService", "Delete", m.DeleteRequest(tenant="soak", document_ids=[f"soak{number - 9}"])),
        ]
    with retrieval.loaded_server(rig, 5_000) as server:
        for done in range(10_000, 100_001, 10_000):
            closed_loop(server.address, calls, 8, 10_000)
            files = psutil.Process(server.process.pid).num_fds()
            report(f"After {done:,} mixed calls", f"{megabytes(server):.0f} MB, {files} open files")


def measure_collector_down(rig: Rig) -> None:
    requests = [filtering.request(pool) for pool in filtering.pools(rig)] * 20
    results = []
    for collector in (f"http://127.0.0.1:{free_port()}", rig.collector):
        with dataclasses.replace(rig, collector=collector).server() as server, server.client() as client:
            results.append(f"{timed(client.filter, requests)}, {megabytes(server):.0f} MB")
    report("`Filter` with the collector down", results[0], f"up: {results[1]}")
