"""What the ledger holds, and how it is changed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from trishield.domain.decisions import Decision, PassageUse, RingRecord, Stage
from trishield.domain.documents import NOWHERE, Finding, HiddenText, Location, Span, Withheld
from trishield.domain.ids import DecisionId, DocumentId, Vectors
from trishield.domain.trust import Tier, author_name, source_name
from trishield.domain.validation import check_name


class State(StrEnum):
    ACTIVE = "active"
    QUARANTINED = "quarantined"
    REJECTED = "rejected"
    DELETED = "deleted"


@dataclass(frozen=True, slots=True)
class DocumentRecord:
    """A document as it stands now. Deleting an id that was never indexed leaves a head with edition 0."""

    id: DocumentId
    revision: int
    """Rises with every change, of readers and state too."""
    edition: int
    """Rises with every new immutable version of the content."""
    state: State
    source: str
    author: str
    writer: str
    """The credential that wrote this edition."""
    ingested_at: datetime
    readers: tuple[str, ...] = ()
    title: str = ""
    version: str = ""
    date: str = ""
    metadata: Mapping[str, str] = field(default_factory=dict)
    content_hash: str = ""
    """SHA-256 of the body as it was sent."""
    fingerprint: str = ""
    """Hash of what Ring 1 judged; a release is remembered by it."""
    suspicion: float = 0.0
    findings: tuple[str, ...] = ()
    """The names of Ring 1's findings."""
    deleted_by_tier: Tier | None = None
    """On a head with edition 0: the deleter's highest tier. It silences no candidate of a higher one."""
    purged: bool = False
    """It was deleted by a purge, which no restore undoes."""
    withheld: int = 0
    """How many parts are out of service. Those that are a title or metadata are missing from this record."""
    origin: str | None = None
    """As its writer sent it. `None` if it was written before origins were kept."""
    confirmed: bool = False
    """An admin agreed that its withheld parts stay out of service, so it no longer waits for review."""

    @property
    def is_served_in_part(self) -> bool:
        return self.state is State.ACTIVE and self.withheld > 0


@dataclass(frozen=True, slots=True)
class Body:
    """The text of one edition."""

    text: str
    hidden: tuple[HiddenText, ...] = ()
    findings: tuple[Finding, ...] = ()
    spans: tuple[Span, ...] = ()
    withheld: tuple[Withheld, ...] = ()
    """What was withheld when it was written. `text` holds it too."""
    suspicion: float = 0.0
    """What remains once that is released."""


@dataclass(frozen=True, slots=True)
class Edition:
    """An entry in a document's history: its head when the edition was written, and its text unless purged."""

    head: DocumentRecord
    body: Body | None


@dataclass(frozen=True, slots=True)
class Place:
    """What a passage takes from its document's structure."""

    location: Location = NOWHERE
    links: tuple[str, ...] = ()
    """Addresses as they were written."""
    header: str = ""
    """Put before its text: the header of the table that it continues."""
    withheld: bool = False
    """It is stored so that a release takes effect at once, and is not served until then."""


@dataclass(frozen=True, slots=True)
class Chunks:
    """An edition's passages, as character spans of its text, with one row of `vectors` for each."""

    spans: tuple[tuple[int, int], ...]
    vectors: Vectors
    places: tuple[Place, ...] = ()
    digests: tuple[bytes, ...] = ()
    """Of what was embedded for each passage, so that the next edition can keep its vector."""


class EventKind(StrEnum):
    INDEXED = "indexed"
    AMENDED = "amended"
    READERS_CHANGED = "readers_changed"
    QUARANTINED = "quarantined"
    WITHHELD = "withheld"
    """Indexed, with some of it withheld."""
    RELEASED = "released"
    REJECTED = "rejected"
    CONFIRMED = "confirmed"
    """Only its withheld parts were rejected."""
    DELETED = "deleted"
    PURGED = "purged"


@dataclass(frozen=True, slots=True)
class Change:
    """Stores `head` and appends an event.

    With `body` and `chunks` it adds the edition `head.edition`, whose passages replace the earlier ones. A DELETED
    head loses its passages. A PURGED change also erases the title, metadata and text of every edition, and the query
    and answer of every decision that used the document.
    """

    kind: EventKind
    head: DocumentRecord
    body: Body | None = None
    chunks: Chunks | None = None


@dataclass(frozen=True, slots=True)
class Event:
    sequence: int
    """Rises in commit order within a tenant, so a stream can resume after it and miss nothing."""
    time: datetime
    kind: EventKind
    document_id: DocumentId
    revision: int
    source: str
    author: str
    caller: str
    decision_id: DecisionId


class SubjectKind(StrEnum):
    DOCUMENT = "document"
    AUTHOR = "author"
    SOURCE = "source"


@dataclass(frozen=True, slots=True)
class Subject:
    """What a revocation or a traceback is about."""

    kind: SubjectKind
    name: str

    def __post_init__(self) -> None:
        if self.kind is SubjectKind.AUTHOR:
            object.__setattr__(self, "name", author_name(self.name))

    @classmethod
    def named(cls, kind: SubjectKind, name: str) -> "Subject":
        """From a request: checked, and with a source in its one spelling."""
        check_name("subject", name, required=True)
        return cls(kind, source_name(name) if kind is SubjectKind.SOURCE else name)

    def uses_in(self, decision: Decision) -> list[PassageUse]:
        field = "document_id" if self.kind is SubjectKind.DOCUMENT else self.kind.value
        return [use for use in decision.used if Subject(self.kind, getattr(use, field)) == self]

    def record(self) -> RingRecord:
        """Names the subject in a decision about it."""
        return RingRecord(Stage.ACCESS, f"{self.kind}:{self.name}")


@dataclass(frozen=True, slots=True)
class Revocation:
    subject: Subject
    time: datetime
    caller: str
    note: str = ""


@dataclass(frozen=True, slots=True)
class Batch:
    """Everything in it commits together or not at all."""

    decision: Decision
    changes: tuple[Change, ...] = ()
    """At most one for each document."""
    reviews: Mapping[str, State] = field(default_factory=dict)
    """Fingerprints that an admin released (ACTIVE) or rejected (REJECTED)."""
    revoke: tuple[Revocation, ...] = ()
    restore: tuple[Subject, ...] = ()
    forget: tuple[DocumentId, ...] = ()
    """Ids that were deleted and never indexed. Their heads are removed."""


@dataclass(frozen=True, slots=True)
class AccessSnapshot:
    """The current state of some documents, and all of their tenant's revocations."""

    heads: Mapping[DocumentId, DocumentRecord]
    revoked: frozenset[Subject] = frozenset()

    def is_revoked(self, document_id: str, source: str, author: str) -> bool:
        return bool(self.revoked) and (
            Subject(SubjectKind.DOCUMENT, document_id) in self.revoked
            or Subject(SubjectKind.SOURCE, source) in self.revoked
            or Subject(SubjectKind.AUTHOR, author) in self.revoked
        )
