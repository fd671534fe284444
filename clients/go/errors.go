package trishield

import (
	"context"
	"time"

	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Reason says why a call failed. It is an error itself, so that errors.Is(err, ErrStaleRevision) works.
type Reason string

// The server's reasons. A failure of the transport has the name of its code, such as "UNAVAILABLE".
const (
	ErrInvalidInput         Reason = "INVALID_INPUT"
	ErrUnreadableDocument   Reason = "UNREADABLE_DOCUMENT"
	ErrUnauthenticated      Reason = "UNAUTHENTICATED"
	ErrForbidden            Reason = "FORBIDDEN"
	ErrNotFound             Reason = "NOT_FOUND"
	ErrMisconfigured        Reason = "MISCONFIGURED"
	ErrNoPanel              Reason = "NO_PANEL"
	ErrStaleRevision        Reason = "STALE_REVISION"
	ErrEvidenceChanged      Reason = "EVIDENCE_CHANGED"
	ErrOverloaded           Reason = "OVERLOADED"
	ErrStorageFull          Reason = "STORAGE_FULL"
	ErrStoreUnavailable     Reason = "STORE_UNAVAILABLE"
	ErrAuthorityUnavailable Reason = "AUTHORITY_UNAVAILABLE"
	ErrPanelUnavailable     Reason = "PANEL_UNAVAILABLE"
	ErrShuttingDown         Reason = "SHUTTING_DOWN"
	ErrWorkerLost           Reason = "WORKER_LOST"
)

func (r Reason) Error() string { return string(r) }

// Error is a failed call. Branch on Reason, never on Message.
type Error struct {
	Code    codes.Code
	Reason  Reason
	Message string
	// Field is the field at fault, under ErrInvalidInput.
	Field string
	// RetryAfter is the server's hint, or zero.
	RetryAfter time.Duration
}

func (e *Error) Error() string {
	return "trishield: " + string(e.Reason) + ": " + e.Message
}

// Is matches the reason, and the context's errors for a call that was cancelled or ran out of time.
func (e *Error) Is(target error) bool {
	return target == e.Reason ||
		target == context.Canceled && e.Code == codes.Canceled ||
		target == context.DeadlineExceeded && e.Code == codes.DeadlineExceeded
}

// GRPCStatus lets package status read the code.
func (e *Error) GRPCStatus() *status.Status {
	return status.New(e.Code, e.Message)
}

func fromRPC(err error) *Error {
	failure := status.Convert(err)
	typed := &Error{Code: failure.Code(), Reason: Reason(code.Code(failure.Code()).String()), Message: failure.Message()}
	for _, detail := range failure.Details() {
		switch detail := detail.(type) {
		case *errdetails.ErrorInfo:
			typed.Reason, typed.Field = Reason(detail.GetReason()), detail.GetMetadata()["field"]
		case *errdetails.RetryInfo:
			typed.RetryAfter = detail.GetRetryDelay().AsDuration()
		}
	}
	return typed
}
