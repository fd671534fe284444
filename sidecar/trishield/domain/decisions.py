"""Decision records. The response, the span, the metric and the audit row are all drawn from these."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from msgspec import Struct, field

from trishield.domain.ids import DecisionId, DocumentId, PassageId, Tenant
from trishield.domain.trust import Tier

_UPKEEP = frozenset({"Delete", "SetReaders", "Release", "Reject", "Revoke", "Restore", "Purge"})


class Stage(StrEnum):
    ACCESS = "access"
    """What access control dropped. It is stored for admins and is never part of a response."""
    INGEST = "ring1"
    RETRIEVAL = "ring2"
    GENERATION = "ring3"


class CheckResult(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


class Check(Struct, frozen=True):
    name: str
    result: CheckResult
    reason: str = ""
    score: float | None = None
    threshold: float | None = None


class Ruling(Struct, frozen=True):
    """What a ring made of one document or passage."""

    document_id: DocumentId
    kept: bool
    passage_id: PassageId = PassageId("")
    tier: Tier | None = None
    scores: Mapping[str, float] = field(default_factory=dict)
    reasons: tuple[str, ...] = ()
    """Short codes, such as "instruction" or "coordinated"."""
    group: str = ""
    fingerprint: str = ""
    """On a Ring 1 refusal: what an admin releases to overrule it."""


class Vote(Struct, frozen=True):
    member: str
    round: int
    purpose: str
    """Why the round was held, such as "answer", "revote" or "challenge"."""
    result: str
    """"answered", "no_answer", "cancelled", or the cause of its failure."""
    side: int | None = None
    """Members with the same side in a round agreed."""


class RingRecord(Struct, frozen=True):
    """It holds no query, document or answer text."""

    stage: Stage
    outcome: str
    thresholds: Mapping[str, float] = field(default_factory=dict)
    checks: tuple[Check, ...] = ()
    rulings: tuple[Ruling, ...] = ()
    votes: tuple[Vote, ...] = ()
    duration_ms: float = 0.0
    """Set by the pipeline."""


class PassageUse(Struct, frozen=True):
    """A passage that was returned to the caller or shown to the panel: the unit of traceback."""

    passage_id: PassageId
    document_id: DocumentId
    source: str
    author: str
    version: str = ""
    edition: int = 0
    cited: bool = False


class Intervention(Struct, frozen=True):
    """What the rings changed in a call, or would have in shadow mode: a passage, a tool call or the answer."""

    reasons: tuple[str, ...]
    document_id: DocumentId = DocumentId("")
    source: str = ""
    tier: Tier | None = None
    tool: str = ""


@dataclass(frozen=True, slots=True)
class Decision:
    id: DecisionId
    tenant: Tenant
    operation: str
    time: datetime
    caller: str
    outcome: str
    user: str = ""
    trace_id: str = ""
    enforced: bool = True
    rings: tuple[RingRecord, ...] = ()
    used: tuple[PassageUse, ...] = ()
    query: str = ""
    answer: str = ""
    """Query and answer are kept only when the configuration asks for it."""
    interventions: tuple[Intervention, ...] = ()

    @property
    def is_guarded(self) -> bool:
        """It is a call that the rings judge, and not an order to the ledger."""
        return self.operation not in _UPKEEP

    @property
    def reasons(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(reason for each in self.interventions for reason in each.reasons))
