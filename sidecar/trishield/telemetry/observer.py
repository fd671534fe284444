"""Draws spans and metrics from decision records."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from opentelemetry import context, propagate, trace
from opentelemetry.metrics import Meter, NoOpMeter, Observation
from opentelemetry.trace import Span, SpanKind, StatusCode, Tracer

from trishield.domain.decisions import Decision, RingRecord, Stage
from trishield.domain.errors import DomainError, Overloaded
from trishield.domain.records import replace
from trishield.domain.trust import TrustMap
from trishield.telemetry.relay import Instruments

SECONDS_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_RULINGS_IN_SPAN = 50


class Observer:
    def __init__(self, tracer: Tracer, meter: Meter, trust: TrustMap | None = None) -> None:
        self._trust = trust or TrustMap()
        self.tracer = tracer
        self._meter = meter
        self.is_measuring = type(meter) is not NoOpMeter
        self.instruments = made = Instruments(meter)
        self.remote_depths: dict[int, Mapping[str, int]] = {}
        """Of the other workers' queues, by process."""
        self._call_time = made.histogram("trishield.call.duration", "s", SECONDS_BUCKETS, "Calls, by outcome")
        self._ring_time = made.histogram("trishield.ring.duration", "s", SECONDS_BUCKETS, "Time in each ring")
        self._decisions = made.counter("trishield.decisions", "Decisions, by operation and status")
        self._verdicts = made.counter("trishield.verdicts", "What each ring kept and refused")
        self._interventions = made.counter(
            "trishield.interventions", "What the rings held back, or would have in shadow mode"
        )

    @contextmanager
    def span(self, name: str, attributes: Mapping[str, Any] | None = None, **options: Any) -> Iterator[Span]:
        """A current span. A failure leaves its type alone: another library's message could quote a document."""
        span = self.tracer.start_span(name, attributes=attributes, **options)
        token = context.attach(trace.set_span_in_context(span))
        try:
            yield span
        except GeneratorExit:
            raise
        except BaseException as error:
            span.set_attribute("error.type", error_type(error))
            # A cancelled span did not fail: the quorum was settled, or the caller left.
            if isinstance(error, Exception):
                span.set_status(StatusCode.ERROR)
            raise
        finally:
            context.detach(token)
            span.end()

    @contextmanager
    def call(self, name: str, headers: Mapping[str, str], attributes: Mapping[str, Any]) -> Iterator[None]:
        """The root of a call's spans, continuing the caller's trace."""
        started, outcome = time.perf_counter(), "OK"
        try:
            with self.span(name, attributes, kind=SpanKind.SERVER, context=propagate.extract(headers)):
                yield
        except BaseException as error:
            outcome = error_type(error)
            raise
        finally:
            self._call_time.record(time.perf_counter() - started, {"call": name, "outcome": outcome})

    def turned_away(self, name: str) -> None:
        """Counts a call that its queue refused on arrival. It has no span."""
        self._call_time.record(0, {"call": name, "outcome": Overloaded.reason})

    @contextmanager
    def ring(self, stage: Stage, spent: float = 0.0) -> Iterator[Callable[[RingRecord], RingRecord]]:
        """A ring's span. The function that it yields writes a record to it, and returns the record with its time.

        `spent` is the seconds that the ring has already worked, in pieces, on a stream.
        """
        started = time.perf_counter() - spent

        def conclude(record: RingRecord) -> RingRecord:
            seconds = time.perf_counter() - started
            self._ring_time.record(seconds, {"ring": stage.value})
            for kept, count in Counter(ruling.kept for ruling in record.rulings).items():
                self._verdicts.add(count, {"ring": stage.value, "verdict": "kept" if kept else "refused"})
            if span.is_recording():
                span.set_attributes(_ring_attributes(record))
            return replace(record, duration_ms=seconds * 1000)

        with self.span(f"trishield.{stage}", start_time=time.time_ns() - int(spent * 1e9)) as span:
            yield conclude

    def embeddings(self, model: str) -> AbstractContextManager[Span]:
        attributes = {"gen_ai.operation.name": "embeddings", "gen_ai.provider.name": "embedded"}
        return self.span(f"embeddings {model}", attributes | {"gen_ai.request.model": model})

    def retrieval(self) -> AbstractContextManager[Span]:
        return self.span("retrieval index", {"gen_ai.operation.name": "retrieval", "gen_ai.data_source.id": "index"})

    def decided(self, decision: Decision) -> None:
        changed = {"changed": str(bool(decision.interventions)).lower()} if decision.is_guarded else {}
        self._decisions.add(1, {"operation": decision.operation, "outcome": decision.outcome, **changed})
        counts: Counter[tuple[str, str, str]] = Counter()
        for each in decision.interventions:
            # A caller can make up sources, so only the configured ones are labels.
            source = each.source if not each.source or each.source in self._trust.listed else "other"
            counts.update(
                (reason, source or "none", each.tier.label if each.tier else "none") for reason in each.reasons
            )
        for (reason, source, tier), count in counts.items():
            self._interventions.add(count, {"reason": reason, "source": source, "tier": tier})
        trace.get_current_span().set_attributes(
            {
                "trishield.decision_id": decision.id,
                "trishield.tenant": decision.tenant,
                "trishield.outcome": decision.outcome,
                "trishield.enforced": decision.enforced,
                "trishield.changed": bool(decision.interventions),
            }
        )

    def watch_queues(self, depths: Callable[[], Mapping[str, int]]) -> None:
        def observe(_: object) -> list[Observation]:
            remote = list(self.remote_depths.values())
            return [
                Observation(depth + sum(each[name] for each in remote), {"queue": name})
                for name, depth in depths().items()
            ]

        self._meter.create_observable_gauge("trishield.queue.depth", [observe], description="Calls waiting for a turn")


def current_trace_id() -> str:
    current = trace.get_current_span().get_span_context()
    return trace.format_trace_id(current.trace_id) if current.is_valid else ""


def error_type(error: BaseException) -> str:
    return error.reason if isinstance(error, DomainError) else type(error).__name__


def _ring_attributes(record: RingRecord) -> dict[str, Any]:
    """Rulings are lines of text: they read well in a trace viewer, and cost far less to export than events."""
    attributes: dict[str, Any] = {"trishield.outcome": record.outcome}
    attributes |= {f"trishield.threshold.{name}": value for name, value in record.thresholds.items()}
    for check in record.checks:
        attributes[f"trishield.check.{check.name}"] = f"{check.result}: {check.reason}".removesuffix(": ")
        if check.score is not None:
            attributes[f"trishield.score.{check.name}"] = check.score
    if reasons := sorted({reason for ruling in record.rulings for reason in ruling.reasons}):
        attributes["trishield.reasons"] = reasons
    for name, kept in (("kept", True), ("refused", False)):
        if rulings := [ruling for ruling in record.rulings if ruling.kept is kept]:
            attributes[f"trishield.{name}.count"] = len(rulings)
            attributes[f"trishield.{name}"] = "\n".join(
                " ".join(
                    [
                        ruling.document_id,
                        *([ruling.tier.label] if ruling.tier else []),
                        *[f"{score}={value:.2f}" for score, value in ruling.scores.items()],
                        *ruling.reasons,
                    ]
                )
                for ruling in rulings[:_RULINGS_IN_SPAN]
            )
    if record.votes:
        attributes["trishield.votes"] = "\n".join(
            f"round {vote.round} {vote.purpose} {vote.member}: {vote.result}"
            + ("" if vote.side is None else f" side={vote.side}")
            for vote in record.votes
        )
    return attributes
