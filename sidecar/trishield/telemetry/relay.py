"""Carries a worker's measurements and span attributes to the first worker, so that a server has one set of metrics."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from opentelemetry.metrics import Meter, NoOpMeter
from opentelemetry.trace import NonRecordingSpan, SpanContext

Measurement = tuple[str, float, Mapping[str, Any]]
"""The name of an instrument, a value and its attributes."""


@dataclass(frozen=True, slots=True)
class _Instrument:
    name: str
    measured: deque[Measurement]

    def record(self, amount: float, attributes: Mapping[str, Any]) -> None:
        self.measured.append((self.name, amount, attributes))

    add = record


class RelayMeter(NoOpMeter):
    """Keeps what its counters and histograms are given, until it is taken."""

    def __init__(self) -> None:
        super().__init__("trishield")
        self._measured: deque[Measurement] = deque()

    def create_counter(self, name: str, *_: Any, **__: Any) -> Any:
        return _Instrument(name, self._measured)

    create_histogram = create_counter

    def take(self) -> list[Measurement]:
        return [self._measured.popleft() for _ in range(len(self._measured))]


class Instruments:
    """A meter's counters and histograms by name, which every worker creates alike."""

    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._by_name: dict[str, Any] = {}

    def counter(self, name: str, description: str) -> Any:
        counter = self._meter.create_counter(name, description=description)
        self._by_name[name] = counter.add
        return counter

    def histogram(self, name: str, unit: str, buckets: Sequence[float], description: str = "") -> Any:
        histogram = self._meter.create_histogram(name, unit, description, explicit_bucket_boundaries_advisory=buckets)
        self._by_name[name] = histogram.record
        return histogram

    def replay(self, measurements: Sequence[Measurement]) -> None:
        for name, amount, attributes in measurements:
            self._by_name[name](amount, attributes)


class RemoteSpan(NonRecordingSpan):
    """Stands for a span of another process, and keeps the attributes that are set on it."""

    def __init__(self, context: SpanContext) -> None:
        super().__init__(context)
        self.attributes: dict[str, Any] = {}

    def set_attributes(self, attributes: Mapping[str, Any]) -> None:
        self.attributes.update(attributes)

    def set_attribute(self, key: str, value: Any) -> None:
        self.attributes[key] = value
