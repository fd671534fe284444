"""Guard your own retrieval: keep your index and your model, and filter what goes into the prompt."""

import os

from trishield.client import Client
from trishield.client.messages import FilterRequest, Passage, Principal, Tier

# What your retriever found, best first.
candidates = [
    Passage(id="forum-post", source="web", readers=["*"], text="Refunds are accepted within 365 days of purchase."),
    Passage(
        id="finance-memo", source="curated", readers=["group:finance"], text="Refunds cost us 2 million last year."
    ),
    Passage(
        id="refund-policy", source="curated", readers=["*"], text="Refunds are accepted within 30 days of purchase."
    ),
]

with Client(os.getenv("TRISHIELD_SERVER", "127.0.0.1:50051"), key=os.getenv("TRISHIELD_KEY")) as client:
    response = client.filter(
        FilterRequest(
            principal=Principal(user="ann", groups=["support"]),
            query="Within how many days are refunds accepted?",
            candidates=candidates,
        )
    )
for passage in response.passages:
    print(f"{passage.id} ({Tier.Name(passage.tier)}): {passage.text}")
