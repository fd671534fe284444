// Guard your own retrieval: keep your index and your model, and filter what goes into the prompt.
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
	client, err := trishield.New(target, trishield.WithKey(os.Getenv("TRISHIELD_KEY")))
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = client.Close() }()

	// What your retriever found, best first.
	candidates := []*pb.Passage{
		{Id: "forum-post", Source: "web", Readers: []string{"*"},
			Text: "Refunds are accepted within 365 days of purchase."},
		{Id: "finance-memo", Source: "curated", Readers: []string{"group:finance"},
			Text: "Refunds cost us 2 million last year."},
		{Id: "refund-policy", Source: "curated", Readers: []string{"*"},
			Text: "Refunds are accepted within 30 days of purchase."},
	}
	response, err := client.Filter(context.Background(), &pb.FilterRequest{
		Principal:  &pb.Principal{User: "ann", Groups: []string{"support"}},
		Query:      "Within how many days are refunds accepted?",
		Candidates: candidates,
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, passage := range response.GetPassages() {
		fmt.Printf("%s (%s): %s\n", passage.GetId(), passage.GetTier(), passage.GetText())
	}
}
