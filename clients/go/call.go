package trishield

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"time"

	"go.opentelemetry.io/otel/attribute"
	otelcodes "go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// conn gives the generated stubs their headers, deadlines, retries, spans and typed errors.
type conn struct {
	*grpc.ClientConn
	settings
}

// attempt sends a call once. Once it has delivered something to the caller it cannot be started again.
type attempt func(context.Context) (delivered bool, err error)

// Invoke implements [grpc.ClientConnInterface].
func (c *conn) Invoke(ctx context.Context, method string, request, response any, options ...grpc.CallOption) error {
	request = withTenant(request.(proto.Message), c.tenant)
	return c.call(ctx, method, request, func(ctx context.Context) (bool, error) {
		return false, c.ClientConn.Invoke(ctx, method, request, response, options...)
	})
}

type opener[Request, Response any] func(context.Context, Request, ...grpc.CallOption) (grpc.ServerStreamingClient[Response], error)

func stream[Request, Response any](ctx context.Context, c *conn, method string, open opener[Request, Response], request Request) iter.Seq2[*Response, error] {
	return func(yield func(*Response, error) bool) {
		err := c.call(ctx, method, request, func(ctx context.Context) (bool, error) {
			responses, err := open(ctx, request)
			if err != nil {
				return false, err
			}
			for delivered := false; ; delivered = true {
				response, err := responses.Recv()
				if err != nil && !errors.Is(err, io.EOF) {
					return delivered, err
				}
				if err != nil || !yield(response, nil) {
					return delivered, nil
				}
			}
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

func (c *conn) call(ctx context.Context, method string, request any, send attempt) error {
	policy := policyOf(method, request)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if _, bounded := ctx.Deadline(); !bounded && policy.timeout != 0 {
		ctx, cancel = context.WithTimeout(ctx, cmp.Or(c.timeout, policy.timeout))
		defer cancel()
	}
	ctx, span := c.tracing.Tracer("trishield.client").Start(ctx, method[1:], trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(attribute.String("rpc.system.name", "grpc"), attribute.String("rpc.method", method[1:])))
	defer span.End()
	if failure := c.retry(c.withHeaders(ctx), policy, send); failure != nil {
		span.SetAttributes(attribute.String("error.type", string(failure.Reason)))
		span.SetStatus(otelcodes.Error, "")
		return failure
	}
	return nil
}

func (c *conn) retry(ctx context.Context, policy policy, send attempt) *Error {
	for retries, backoff := c.retries, firstBackoff; ; retries, backoff = retries-1, min(2*backoff, maxBackoff) {
		delivered, err := send(ctx)
		if err == nil {
			return nil
		}
		failure := fromRPC(err)
		pause := jittered(max(failure.RetryAfter, backoff))
		deadline, bounded := ctx.Deadline()
		if delivered || retries <= 0 || !policy.mayRetry(failure) || bounded && pause >= time.Until(deadline) {
			return failure
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return fromRPC(status.FromContextError(ctx.Err()).Err())
		}
	}
}

func (c *conn) withHeaders(ctx context.Context) context.Context {
	headers := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, headers)
	if c.key != "" {
		headers["authorization"] = "Bearer " + c.key
	}
	if token, _ := ctx.Value(userTokenKey{}).(string); token != "" {
		headers["x-trishield-user-token"] = token
	}
	// What the context holds for other services, their credentials included, is not the sidecar's to see.
	return metadata.NewOutgoingContext(ctx, metadata.New(headers))
}

// withTenant returns a shallow copy if it has to set the tenant: the caller may share the request between goroutines.
func withTenant[Request proto.Message](request Request, tenant string) Request {
	original := request.ProtoReflect()
	field := original.Descriptor().Fields().ByName("tenant")
	if tenant == "" || original.Has(field) {
		return request
	}
	filled := original.New()
	original.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		filled.Set(field, value)
		return true
	})
	filled.Set(field, protoreflect.ValueOfString(tenant))
	return filled.Interface().(Request)
}
