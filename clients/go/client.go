// Package trishield is the client of the TriShield sidecar, which guards retrieval-augmented generation.
//
// Methods take and return the messages of package trishieldv1. A refusal to answer is a normal response with a
// status; a failed call returns an [*Error].
package trishield

import (
	"context"
	"iter"

	"google.golang.org/grpc"

	pb "trishield.invalid/trishield/v1"
)

// DefaultTarget is where a sidecar listens unless it is configured otherwise.
const DefaultTarget = "127.0.0.1:50051"

// Client is a connection to a sidecar. It is safe for concurrent use: create one and share it.
type Client struct {
	// Admin reviews and recovers. Its calls need a key with the admin role.
	Admin *Admin

	conn  *conn
	guard pb.GuardServiceClient
	rag   pb.RagServiceClient
}

// New returns a client of the sidecar at "HOST:PORT" or "unix:PATH". It connects on the first call.
// A target that is not local needs [WithTLS], [WithTLSFiles] or [WithPlaintext].
func New(target string, options ...Option) (*Client, error) {
	settings, err := configure(target, options)
	if err != nil {
		return nil, err
	}
	channel, err := grpc.NewClient(target, settings.dial...)
	if err != nil {
		return nil, err
	}
	conn := &conn{ClientConn: channel, settings: settings}
	return &Client{
		Admin: &Admin{conn: conn, stub: pb.NewAdminServiceClient(conn)},
		conn:  conn,
		guard: pb.NewGuardServiceClient(conn),
		rag:   pb.NewRagServiceClient(conn),
	}, nil
}

// Close cancels the calls in flight and closes the connection.
func (c *Client) Close() error {
	return c.conn.Close()
}

// Screen applies Ring 1, before you index the documents yourself.
func (c *Client) Screen(ctx context.Context, request *pb.ScreenRequest) (*pb.ScreenResponse, error) {
	return c.guard.Screen(ctx, request)
}

// Filter applies access, Ring 1 and Ring 2 to what your retriever found.
func (c *Client) Filter(ctx context.Context, request *pb.FilterRequest) (*pb.FilterResponse, error) {
	return c.guard.Filter(ctx, request)
}

// Verify filters the candidates, then applies Ring 3 to your own answer.
func (c *Client) Verify(ctx context.Context, request *pb.VerifyRequest) (*pb.VerifyResponse, error) {
	return c.guard.Verify(ctx, request)
}

// Delete removes documents. Candidates from them are dropped from then on, even if they were never indexed.
func (c *Client) Delete(ctx context.Context, request *pb.DeleteRequest) (*pb.DeleteResponse, error) {
	return c.rag.Delete(ctx, request)
}

// SetReaders replaces a document's readers.
func (c *Client) SetReaders(ctx context.Context, request *pb.SetReadersRequest) (*pb.SetReadersResponse, error) {
	return c.rag.SetReaders(ctx, request)
}

// ListDocuments returns one page; pass its NextPageToken for the next.
func (c *Client) ListDocuments(ctx context.Context, request *pb.ListDocumentsRequest) (*pb.ListDocumentsResponse, error) {
	return c.rag.ListDocuments(ctx, request)
}

// Retrieve searches the sidecar's index for what the principal may read, then applies Ring 2.
func (c *Client) Retrieve(ctx context.Context, request *pb.RetrieveRequest) (*pb.RetrieveResponse, error) {
	return c.rag.Retrieve(ctx, request)
}

// Generate returns a checked answer, or a refusal: look at the answer's status.
func (c *Client) Generate(ctx context.Context, request *pb.GenerateRequest) (*pb.GenerateResponse, error) {
	return c.rag.Generate(ctx, request)
}

// GenerateStream yields each ring's progress, then the checked result. Leaving the loop cancels the call.
func (c *Client) GenerateStream(ctx context.Context, request *pb.GenerateRequest) iter.Seq2[*pb.GenerateStreamResponse, error] {
	wrapped := &pb.GenerateStreamRequest{Request: withTenant(request, c.conn.tenant)}
	return stream(ctx, c.conn, pb.RagService_GenerateStream_FullMethodName, c.rag.GenerateStream, wrapped)
}
