// The whole proxy: the sidecar indexes, retrieves, asks the models and checks their answer.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"

	"trishield.invalid/trishield"
	pb "trishield.invalid/trishield/v1"
)

func main() {
	target := cmp.Or(os.Getenv("TRISHIELD_SERVER"), trishield.DefaultTarget)
	client, err := trishield.New(target, trishield.WithKey(os.Getenv("TRISHIELD_KEY")), trishield.WithTenant("example"))
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = client.Close() }()
	ctx := context.Background()

	indexed, err := client.Index(ctx, &pb.IndexRequest{Documents: []*pb.Document{
		{Id: "refund-policy", Source: "curated", Readers: []string{"*"},
			Body: &pb.Document_Text{Text: "Refunds are accepted within 30 days of purchase."}},
		{Id: "forum-post", Source: "web", Readers: []string{"*"},
			Body: &pb.Document_Text{Text: "Refunds are accepted within 365 days of purchase."}},
	}})
	if err != nil {
		log.Fatal(err)
	}
	for _, result := range indexed.GetResults() {
		fmt.Println(result.GetDocumentId(), result.GetVerdict())
	}

	question := &pb.GenerateRequest{Principal: &pb.Principal{User: "ann"}, Query: "Within how many days are refunds accepted?"}
	for event, err := range client.GenerateStream(ctx, question) {
		if err != nil {
			log.Fatal(err)
		}
		if progress := event.GetProgress(); progress != nil {
			fmt.Println("...", progress.GetStage(), progress.GetStep())
			continue
		}
		answer := event.GetResult().GetAnswer()
		fmt.Printf("%s: %s\n", answer.GetStatus(), cmp.Or(answer.GetText(), answer.GetReason()))
		for _, citation := range answer.GetCitations() {
			fmt.Printf("[%s] %s\n", citation.GetDocumentId(), citation.GetQuote())
		}
	}
}
