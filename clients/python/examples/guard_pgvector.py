"""Guard a pgvector table that you already have, without moving its data. It needs psycopg.

    chunks (id, document_id, body text, source text, author text, readers text[], embedding vector)

Usage: DATABASE_URL=... python guard_pgvector.py QUESTION EMBEDDING, the question's, from your embedder: "[0.1,0.2]".
"""

import os
import sys

import psycopg
from psycopg.rows import kwargs_row

from trishield.client import Client
from trishield.client.messages import FilterRequest, Passage, Principal, Tier

TOP_K = 5

# Each tier gets a search of its own, so that no flood of uploads can crowd a curated passage out of the candidates.
# The CASE repeats the sidecar's default `sources`; keep the two alike.
NEAREST_BY_TIER = """
SELECT hit.* FROM unnest(ARRAY['curated', 'standard', 'untrusted']) AS tier, LATERAL (
    SELECT id::text, document_id::text, body AS text, source, author, readers,
           -(embedding <=> %(embedding)s::vector) AS score
    FROM chunks
    WHERE readers && %(readers)s::text[] AND tier = CASE
        WHEN lower(source) = 'curated' THEN 'curated'
        WHEN lower(source) IN ('upload', 'web') THEN 'untrusted'
        ELSE 'standard' END
    ORDER BY embedding <=> %(embedding)s::vector
    LIMIT %(limit)s
) AS hit
ORDER BY score DESC
"""

question, embedding = sys.argv[1:]
principal = Principal(user="ann", groups=["support"])
readers = ["*", f"user:{principal.user}", *(f"group:{group}" for group in principal.groups)]

with psycopg.connect(os.environ["DATABASE_URL"]) as database:
    # Without this, an HNSW index is scanned once and the WHERE clause leaves too few of its rows.
    database.execute("SET LOCAL hnsw.iterative_scan = relaxed_order")
    search = {"embedding": embedding, "readers": readers, "limit": 3 * TOP_K}
    candidates = database.cursor(row_factory=kwargs_row(Passage)).execute(NEAREST_BY_TIER, search).fetchall()

with Client(os.getenv("TRISHIELD_SERVER", "127.0.0.1:50051"), key=os.getenv("TRISHIELD_KEY")) as client:
    response = client.filter(FilterRequest(principal=principal, query=question, candidates=candidates, top_k=TOP_K))
for passage in response.passages:
    print(f"{passage.document_id} ({Tier.Name(passage.tier)}): {passage.text}")
