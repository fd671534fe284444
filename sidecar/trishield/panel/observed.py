"""GenAI spans and metrics around a panel member."""

import time

from opentelemetry.trace import SpanKind

from trishield.domain.errors import MemberFailed
from trishield.domain.panel import Prompt, Reply
from trishield.pipeline.ports import PanelMember
from trishield.telemetry.observer import SECONDS_BUCKETS, Observer

_CONVENTIONAL_PROVIDER_NAMES = {"mistral": "mistral_ai"}
_TOKEN_BUCKETS = [4**power for power in range(14)]  # The GenAI conventions' own.


class ObservedMember:
    def __init__(self, member: PanelMember, observer: Observer) -> None:
        self.name, self.provider, self.model = member.name, member.provider, member.model
        self.passage_budget = member.passage_budget
        self._member = member
        self._observer = observer
        self._tokens = observer.instruments.histogram("gen_ai.client.token.usage", "{token}", _TOKEN_BUCKETS)
        self._time = observer.instruments.histogram("gen_ai.client.operation.duration", "s", SECONDS_BUCKETS)
        self._attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": _CONVENTIONAL_PROVIDER_NAMES.get(member.provider, member.provider),
            "gen_ai.request.model": member.model,
        }

    async def ask(self, prompt: Prompt) -> Reply:
        started = time.perf_counter()
        with self._observer.span(f"chat {self.model}", self._attributes, kind=SpanKind.CLIENT) as span:
            span.set_attributes({"trishield.task": prompt.task.value, "trishield.passages": len(prompt.passages)})
            try:
                reply = await self._member.ask(prompt)
            except MemberFailed as failure:
                span.set_attribute("trishield.cause", failure.cause)
                self._time.record(time.perf_counter() - started, self._attributes | {"error.type": failure.cause})
                raise
            self._time.record(time.perf_counter() - started, self._attributes)
            for kind, count in (("input", reply.usage.input_tokens), ("output", reply.usage.output_tokens)):
                span.set_attribute(f"gen_ai.usage.{kind}_tokens", count)
                self._tokens.record(count, self._attributes | {"gen_ai.token.type": kind})
            return reply

    async def close(self) -> None:
        await self._member.close()
