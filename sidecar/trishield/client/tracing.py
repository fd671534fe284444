"""A client span for each call, and its W3C headers, if OpenTelemetry is installed."""

from collections.abc import Iterator
from contextlib import contextmanager

from trishield.client.errors import TriShieldError

try:
    from opentelemetry import trace
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
except ImportError:
    TRACING = False
else:
    TRACING = True


@contextmanager
def client_span(method: str) -> Iterator[dict[str, str]]:
    """Yields the headers. The span is never made current, because a stream yields to the caller's code inside it."""
    headers: dict[str, str] = {}
    if not TRACING:
        yield headers
        return
    span = trace.get_tracer("trishield.client").start_span(
        method, kind=trace.SpanKind.CLIENT, attributes={"rpc.system.name": "grpc", "rpc.method": method}
    )
    TraceContextTextMapPropagator().inject(headers, trace.set_span_in_context(span))
    try:
        yield headers
    except TriShieldError as error:
        span.set_attribute("error.type", error.reason)
        span.set_status(trace.StatusCode.ERROR)
        raise
    finally:
        span.end()
