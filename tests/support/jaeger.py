"""A real Jaeger 2, in memory, on loopback."""

import json
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import httpx

from support.parts import free_port, require_program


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
    """For the spans of the Go and Java test programs."""
    otlp: dict

    def env(self, protocol="grpc"):
        """What makes a server export here."""
        return {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{self.otlp[protocol.partition('/')[0]]}",
            "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
            "OTEL_METRICS_EXPORTER": "none",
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
    query, query_grpc, zipkin, otlp_grpc, otlp_http = (f"127.0.0.1:{free_port()}" for _ in range(5))
    otlp = {"grpc": otlp_grpc, "http": otlp_http}
    config = {
        "extensions": {
            "jaeger_storage": {"backends": {"memory": {"memory": {"max_traces": 1000}}}},
            "jaeger_query": {
                "storage": {"traces": "memory"},
                "http": {"endpoint": query},
                "grpc": {"endpoint": query_grpc},
            },
        },
        "receivers": {
            "otlp": {"protocols": {name: {"endpoint": address} for name, address in otlp.items()}},
            "zipkin": {"endpoint": zipkin},
        },
        "exporters": {"jaeger_storage_exporter": {"trace_storage": "memory"}},
        "service": {
            "extensions": ["jaeger_storage", "jaeger_query"],
            "telemetry": {"metrics": {"level": "none"}, "logs": {"level": "error"}},
            "pipelines": {"traces": {"receivers": ["otlp", "zipkin"], "exporters": ["jaeger_storage_exporter"]}},
        },
    }
    # Jaeger's own spans would go to the default OTLP port, which is not ours.
    quiet = {"OTEL_TRACES_SAMPLER": "always_off"}
    with subprocess.Popen([require_program("jaeger"), f"--config=yaml:{json.dumps(config)}"], env=quiet) as process:
        try:
            jaeger = Jaeger(f"http://{query}", f"http://{zipkin}/api/v2/spans", otlp)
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
