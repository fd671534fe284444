"""What every measurement shares: the inputs, a traced server in a process of its own, and timing."""

import multiprocessing
import random
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

import grpc
import numpy as np
import psutil
from harness.data import read_rows
from harness.server import Server, running_server

_T = TypeVar("_T")
WARM_UP = 5
PEER_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class Timing:
    median: float
    p99: float

    def __str__(self) -> str:
        return f"{self.median:.1f} ms (p99 {self.p99:.1f})"


@dataclass
class Rig:
    data: Path
    work: Path
    collector: str
    postgres: str | None = None

    def rows(self, name: str) -> list[dict[str, Any]]:
        """Shuffled, so that a prefix is a fair sample."""
        rows = read_rows(self.data / name)
        random.Random(0).shuffle(rows)
        return rows

    @cached_property
    def wikipedia(self) -> list[dict[str, Any]]:
        return self.rows("corpus/wikipedia.jsonl")

    @cached_property
    def questions(self) -> list[str]:
        return [row["question"] for row in self.rows("corpus/questions.jsonl")]

    @cached_property
    def sentence_transformer(self) -> Any:
        from sentence_transformers import SentenceTransformer

        return SentenceTransformer(PEER_EMBEDDER)

    def server(self, config: dict[str, Any] | None = None, data: Path | None = None) -> AbstractContextManager[Server]:
        """Default settings, with auditing, and with every trace and metric exported over OTLP."""
        config = {"workers": None, **(config or {})}
        return running_server(config, data=data, env={"OTEL_EXPORTER_OTLP_ENDPOINT": self.collector})


def timed(call: Callable[[_T], object], inputs: Iterable[_T], pause: float = 0) -> Timing:
    """One call at a time. The first few are left out: they open connections and load code."""
    times = []
    for each in inputs:
        if pause:
            time.sleep(pause)
        started = time.perf_counter()
        call(each)
        times.append((time.perf_counter() - started) * 1000)
    return Timing(*np.percentile(times[WARM_UP:], [50, 99]))


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def megabytes(server: Server) -> float:
    """Resident, in the largest worker."""
    return max(each.memory_info().rss for each in _processes(server)) / 1e6


def cpu_seconds(server: Server) -> float:
    return sum(sum(each.cpu_times()[:2]) for each in _processes(server))


def _processes(server: Server) -> list[psutil.Process]:
    return [first := psutil.Process(server.process.pid), *first.children()]


def report(work: str, ours: object, peer: object = "", ratio: float | None = None) -> None:
    print(f"| {work} | {ours} | {peer} | {'' if ratio is None else f'{ratio:.2f}'} |", flush=True)


@contextmanager
def apart(service: Callable[[], AbstractContextManager[_T]]) -> Iterator[_T]:
    """Runs a service in another process, so that it shares no interpreter lock with the caller."""
    near, far = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=_host, args=(service, far), daemon=True)
    process.start()
    far.close()  # So that a service that fails to start is an error here, and no wait.
    try:
        yield near.recv()
    finally:
        near.close()
        process.join()


def _host(service: Callable[[], AbstractContextManager[object]], pipe: Connection) -> None:
    with service() as address:
        pipe.send(address)
        with suppress(EOFError):
            pipe.recv()


@contextmanager
def otlp_sink() -> Iterator[str]:
    class AcceptAll(grpc.GenericRpcHandler):
        def service(self, details: object) -> Any:
            return grpc.unary_unary_rpc_method_handler(lambda request, context: b"")

    server = grpc.server(ThreadPoolExecutor(1), [AcceptAll()])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    yield f"http://127.0.0.1:{port}"
    server.stop(0)
