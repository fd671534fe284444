"""Typed errors. Each transport maps `kind` to its own status in one place; clients branch on `reason`."""

from enum import StrEnum
from typing import ClassVar


class ErrorKind(StrEnum):
    INVALID_ARGUMENT = "INVALID_ARGUMENT"
    UNAUTHENTICATED = "UNAUTHENTICATED"
    PERMISSION_DENIED = "PERMISSION_DENIED"
    NOT_FOUND = "NOT_FOUND"
    FAILED_PRECONDITION = "FAILED_PRECONDITION"
    ABORTED = "ABORTED"
    RESOURCE_EXHAUSTED = "RESOURCE_EXHAUSTED"
    UNAVAILABLE = "UNAVAILABLE"


class DomainError(Exception):
    """A failure with a remedy. The message may be logged, so it never holds query or document text."""

    kind: ClassVar[ErrorKind]
    reason: ClassVar[str]

    def __init__(self, message: str, *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after

    def __reduce__(self) -> tuple[object, ...]:
        """For the way between workers. The default calls `__init__`, whose arguments differ among subclasses."""
        return Exception.__new__, (type(self), *self.args), self.__dict__


class InvalidInput(DomainError):
    kind, reason = ErrorKind.INVALID_ARGUMENT, "INVALID_INPUT"

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"{field}: {problem}")
        self.field = field
        self.problem = problem


class UnreadableDocument(DomainError):
    kind, reason = ErrorKind.INVALID_ARGUMENT, "UNREADABLE_DOCUMENT"


class Unauthenticated(DomainError):
    kind, reason = ErrorKind.UNAUTHENTICATED, "UNAUTHENTICATED"


class Forbidden(DomainError):
    kind, reason = ErrorKind.PERMISSION_DENIED, "FORBIDDEN"


class NotFound(DomainError):
    kind, reason = ErrorKind.NOT_FOUND, "NOT_FOUND"


class Misconfigured(DomainError):
    kind, reason = ErrorKind.FAILED_PRECONDITION, "MISCONFIGURED"


class NoPanel(DomainError):
    kind, reason = ErrorKind.FAILED_PRECONDITION, "NO_PANEL"


class StaleRevision(DomainError):
    kind, reason = ErrorKind.ABORTED, "STALE_REVISION"


class EvidenceChanged(DomainError):
    kind, reason = ErrorKind.ABORTED, "EVIDENCE_CHANGED"


class Overloaded(DomainError):
    kind, reason = ErrorKind.RESOURCE_EXHAUSTED, "OVERLOADED"


class StorageFull(DomainError):
    kind, reason = ErrorKind.RESOURCE_EXHAUSTED, "STORAGE_FULL"


class StoreUnavailable(DomainError):
    kind, reason = ErrorKind.UNAVAILABLE, "STORE_UNAVAILABLE"


class ShuttingDown(DomainError):
    kind, reason = ErrorKind.UNAVAILABLE, "SHUTTING_DOWN"


class WorkerLost(DomainError):
    kind, reason = ErrorKind.UNAVAILABLE, "WORKER_LOST"


class AuthorityUnavailable(DomainError):
    kind, reason = ErrorKind.UNAVAILABLE, "AUTHORITY_UNAVAILABLE"


class PanelUnavailable(DomainError):
    kind, reason = ErrorKind.UNAVAILABLE, "PANEL_UNAVAILABLE"
    causes: frozenset[str] = frozenset()
    """Those of the members that failed."""


class UpstreamFailed(DomainError):
    kind, reason = ErrorKind.UNAVAILABLE, "UPSTREAM_FAILED"


class MemberFailed(DomainError):
    """One panel member gave no usable reply, so it has not voted. `cause` is a short code such as "timeout"."""

    kind, reason = ErrorKind.UNAVAILABLE, "MEMBER_FAILED"

    def __init__(self, cause: str, message: str = "", *, retry_after: float | None = None) -> None:
        super().__init__(message or cause, retry_after=retry_after)
        self.cause = cause
