package trishield

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "trishield.invalid/trishield/v1"
)

// Bulk says how [Client.IndexAll] sends documents. The zero value is ready to use.
type Bulk struct {
	// Tenant defaults to the client's.
	Tenant string
	// BatchDocuments defaults to 500. The server takes at most 1,000.
	BatchDocuments int
	// BatchBytes defaults to 4 MiB. A larger document travels alone.
	BatchBytes int
	// OnBatch sees each batch's response once it is durable.
	OnBatch func(*pb.IndexResponse)
}

// Index screens and stores any number of documents, as [Client.IndexAll] does.
func (c *Client) Index(ctx context.Context, request *pb.IndexRequest) (*pb.IndexResponse, error) {
	return c.IndexAll(ctx, slices.Values(request.GetDocuments()), Bulk{Tenant: request.GetTenant()})
}

// IndexAll reads documents as it goes and sends them in batches, each with a default deadline of its own.
// The response has every document's result, and the last batch's decision id and report.
// Beside an error, it has the results of the batches that were acknowledged.
func (c *Client) IndexAll(ctx context.Context, documents iter.Seq[*pb.Document], bulk Bulk) (*pb.IndexResponse, error) {
	total := &pb.IndexResponse{}
	for batch := range batches(documents, cmp.Or(bulk.BatchDocuments, 500), cmp.Or(bulk.BatchBytes, 4<<20)) {
		response, err := c.rag.Index(ctx, &pb.IndexRequest{Tenant: bulk.Tenant, Documents: batch})
		if err != nil {
			return total, err
		}
		total.DecisionId, total.Report = response.GetDecisionId(), response.GetReport()
		total.Results = append(total.Results, response.GetResults()...)
		if bulk.OnBatch != nil {
			bulk.OnBatch(response)
		}
	}
	return total, nil
}

func batches(documents iter.Seq[*pb.Document], mostDocuments, mostBytes int) iter.Seq[[]*pb.Document] {
	return func(yield func([]*pb.Document) bool) {
		var batch []*pb.Document
		size := 0
		for document := range documents {
			length := proto.Size(document)
			if len(batch) > 0 && (len(batch) >= mostDocuments || size+length > mostBytes) {
				if !yield(batch) {
					return
				}
				batch, size = nil, 0
			}
			batch, size = append(batch, document), size+length
		}
		if len(batch) > 0 {
			yield(batch)
		}
	}
}
