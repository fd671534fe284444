"""A failed call. A refusal to answer is not one: it is a normal response with a status."""

from __future__ import annotations

import grpc
from google.rpc import error_details_pb2, status_pb2  # type: ignore[import-untyped, unused-ignore]

from trishield.v1.types_pb2 import Screening


class TriShieldError(Exception):
    """Branch on `reason`, never on `message`."""

    def __init__(
        self, code: grpc.StatusCode, reason: str, message: str, retry_after: float | None = None, field: str = ""
    ) -> None:
        super().__init__(code, reason, message, retry_after, field)
        self.code = code
        self.reason = reason
        """The server's, such as "STALE_REVISION". A failure of the transport has the code's name."""
        self.message = message
        self.retry_after = retry_after
        """Seconds, if the server gave a hint."""
        self.field = field
        """Under "INVALID_INPUT", the field at fault."""
        self.indexed: list[Screening] = []
        """From `index`: the results of the batches that were acknowledged before this failure."""

    def __str__(self) -> str:
        return f"{self.reason}: {self.message}"

    @classmethod
    def from_rpc(cls, failure: grpc.RpcError) -> TriShieldError:
        info, hint, retry_after = error_details_pb2.ErrorInfo(), error_details_pb2.RetryInfo(), None
        for name, value in failure.trailing_metadata() or ():  # type: ignore[misc]
            if name == "grpc-status-details-bin":  # type: ignore[has-type]
                for detail in status_pb2.Status.FromString(value).details:  # type: ignore[has-type]
                    if not detail.Unpack(info) and detail.Unpack(hint):
                        retry_after = hint.retry_delay.ToTimedelta().total_seconds()
        code = failure.code()
        return cls(code, info.reason or code.name, failure.details() or "", retry_after, info.metadata.get("field", ""))
