"""The server under overload, beside busy neighbours, over many calls, and with its trace collector down."""

import time
from functools import partial

import grpc
import psutil
from benchmarks.speed import filtering, retrieval
from benchmarks.speed.load import FILTER, INDEX, Call, closed_loop, open_loop, running_load
from benchmarks.speed.rig import Rig, apart, megabytes, report, timed
from grpc_health.v1 import health_pb2, health_pb2_grpc
from harness.services import free_port

from trishield.client import messages as m
from trishield.domain.records import replace

_OVERLOAD_SECONDS = 40


def measure_overload(rig: Rig) -> None:
    calls = retrieval.calls(rig)
    with retrieval.loaded_server(rig, 5_000) as server, server.client() as client:
        before = timed(client.retrieve, map(retrieval.request, rig.questions[:100]))
        peak, memory = closed_loop(server.address, calls, 32, 1_500), megabytes(server)
        started = time.perf_counter()
        statuses = open_loop(server.address, calls, 5 * peak, _OVERLOAD_SECONDS, deadline=2)
        goodput = statuses["OK"] / (time.perf_counter() - started)
        after = timed(client.retrieve, map(retrieval.request, rig.questions[:100]))
        # The machine's speed drifts, so the peak is taken on both sides of the overload.
        again = closed_loop(server.address, calls, 32, 1_500)
        peaks, peak = f"peak {peak:.0f}/s before, {again:.0f}/s after", (peak + again) / 2
        offered = statuses.total() / _OVERLOAD_SECONDS
        report(f"Goodput at {offered / peak:.1f} times peak", f"{goodput:.0f}/s", peaks, goodput / peak)
        report("statuses", dict(statuses))
        report("memory after it", f"{megabytes(server):.0f} MB", f"before {memory:.0f} MB")
        report("`Retrieve` straight after it", after, f"before {before}")


def measure_neighbours(rig: Rig) -> None:
    """A quiet tenant's `Retrieve`, and health checks, while another tenant keeps its own queue full."""
    texts = [row["text"] for row in rig.wikipedia]

    def load(first: int) -> Call:
        documents = [m.Document(id=str(n), text=texts[n], readers=["*"]) for n in range(first, first + 100)]
        return INDEX, m.IndexRequest(tenant="busy", documents=documents).SerializeToString()

    def flood(pool: filtering.Pool) -> Call:
        request = filtering.request(pool)
        request.tenant = "busy"
        return FILTER, request.SerializeToString()

    neighbours = {
        "no neighbour": ([], 0),
        "a bulk load": (list(map(load, range(0, len(texts), 100))), 4),
        "a tenant with 64 callers": (list(map(flood, filtering.pools(rig))), 64),
    }
    with rig.server() as server, server.client() as client, grpc.insecure_channel(server.address) as channel:
        client.index(m.Document(id=str(n), text=texts[n], readers=["*"]) for n in range(1_000))
        check = health_pb2_grpc.HealthStub(channel).Check
        for name, (calls, callers) in neighbours.items():
            with apart(partial(running_load, server.address, calls, callers)):
                quiet = timed(client.retrieve, map(retrieval.request, rig.questions[:200]))
                health = timed(check, [health_pb2.HealthCheckRequest()] * 200)
            report(f"`Retrieve` beside {name}", f"{quiet}; a health check {health}")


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
        with replace(rig, collector=collector).server() as server, server.client() as client:
            results.append(f"{timed(client.filter, requests)}, {megabytes(server):.0f} MB")
    report("`Filter` with the collector down", results[0], f"up: {results[1]}")
