"""A real Jaeger, in memory, on loopback."""

import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import httpx

from support.parts import free_port, require_module, require_program

_UNUSED_LISTENERS = (
    "admin.http.host-port",
    "collector.http-server.host-port",
    "http-server.host-port",
    "processor.jaeger-binary.server-host-port",
    "processor.jaeger-compact.server-host-port",
    "processor.zipkin-compact.server-host-port",
)


@dataclass
class Span:
    id: str
    parent: str | None
    service: str
    name: str
    tags: dict


@dataclass
class Jaeger:
    url: str
    zipkin: str

    @property
    def env(self):
        """What makes a server export here."""
        return {
            "OTEL_TRACES_EXPORTER": "zipkin_json",
            "OTEL_EXPORTER_ZIPKIN_ENDPOINT": self.zipkin,
            "OTEL_BSP_SCHEDULE_DELAY": "50",
        }

    def spans(self, trace_id):
        found = httpx.get(f"{self.url}/api/traces/{trace_id}", trust_env=False, timeout=30).json()["data"]
        return [
            Span(
                id=span["spanID"],
                parent=next((reference["spanID"] for reference in span["references"]), None),
                service=trace["processes"][span["processID"]]["serviceName"],
                name=span["operationName"],
                tags={tag["key"]: tag["value"] for tag in span["tags"]},
            )
            for trace in found or ()
            for span in trace["spans"]
        ]

    def wait_for(self, trace_id, complete, seconds=60):
        """The trace's spans, as soon as `complete` accepts them, or as they stand when the time is up."""
        deadline = time.monotonic() + seconds
        while not complete(spans := self.spans(trace_id)) and time.monotonic() < deadline:
            time.sleep(0.1)
        return spans


@contextmanager
def running_jaeger():
    require_module("opentelemetry.exporter.zipkin")
    query, zipkin = free_port(), free_port()
    ports = {
        "query.http-server.host-port": query,
        "collector.zipkin.host-port": zipkin,
        "query.grpc-server.host-port": free_port(),
        "collector.grpc-server.host-port": free_port(),
        **dict.fromkeys(_UNUSED_LISTENERS, 0),
    }
    flags = [f"--{name}=127.0.0.1:{port}" for name, port in ports.items()]
    # Jaeger's own spans would go to the default UDP port, which is not ours.
    quiet = {"JAEGER_DISABLED": "true"}
    with subprocess.Popen([require_program("jaeger-all-in-one"), "--log-level=error", *flags], env=quiet) as process:
        try:
            jaeger = Jaeger(f"http://127.0.0.1:{query}", f"http://127.0.0.1:{zipkin}/api/v2/spans")
            _wait_until_up(jaeger, process)
            yield jaeger
        finally:
            process.kill()


def _wait_until_up(jaeger, process):
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            httpx.get(f"{jaeger.url}/api/services", trust_env=False)
            return
        time.sleep(0.05)
    raise RuntimeError("Jaeger did not start")
