"""The ledger's tables as they are now. `migrations/` creates them, and a test holds the two equal.

Records are stored whole, as MessagePack. The columns beside them are only what queries select by.
"""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, LargeBinary, MetaData, Table, Text, false

from trishield.store.columns import Name, TermList, Vector

metadata = MetaData()

Key = BigInteger().with_variant(Integer(), "sqlite")
"""SQLite clusters a table by its key only if that is declared INTEGER."""

KEY_BITS = 40
"""A tenant's documents and passages take rising keys from `tenant << KEY_BITS`, under the tenant's lock."""

settings = Table(
    "settings",
    metadata,
    Column("name", Name, primary_key=True),
    Column("value", Name, nullable=False),
)

tenants = Table(
    "tenants",
    metadata,
    Column("key", Key, primary_key=True, autoincrement=False),
    Column("name", Name, nullable=False),
    Column("sequence", BigInteger, nullable=False),  # of its latest event
    Column("revocations", BigInteger, nullable=False),  # rises when they change
    Column("next_key", BigInteger, nullable=False),
    Index("tenants_by_name", "name", unique=True),
)

sources = Table(
    "sources",
    metadata,
    Column("tenant", BigInteger, primary_key=True),
    Column("name", Name, primary_key=True),
    Column("passages", BigInteger, nullable=False),
)

documents = Table(
    "documents",
    metadata,
    Column("key", Key, primary_key=True, autoincrement=False),
    Column("tenant", BigInteger, nullable=False),
    Column("id", Name, nullable=False),
    Column("sequence", BigInteger, nullable=False),  # of its latest event
    Column("state", Name, nullable=False),
    Column("source", Name, nullable=False),
    Column("author", Name, nullable=False),
    Column("voice", BigInteger, nullable=False),
    Column("ingested_at", BigInteger, nullable=False),
    Column("first_passage", BigInteger, nullable=False),  # its passages have consecutive keys
    Column("passages", BigInteger, nullable=False),
    Column("findings", Name, nullable=False),
    Column("terms", TermList, nullable=False),
    Column("head", LargeBinary, nullable=False),
    Column("in_part", Boolean, nullable=False, server_default=false()),  # it is served in part, and awaits review
    Index("documents_in_part", "in_part", "tenant", "id"),
    Index("documents_by_id", "tenant", "id", unique=True),
    Index("documents_by_state", "state", "tenant", "id"),
    Index("documents_by_voice", "voice", "first_passage"),
    Index("documents_by_sequence", "tenant", "sequence"),
    Index("documents_by_term", "terms", postgresql_using="gin").ddl_if(dialect="postgresql"),
)

editions = Table(
    "editions",
    metadata,
    Column("document", BigInteger, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("head", LargeBinary, nullable=False),
    Column("body", LargeBinary),
)

passages = Table(
    "passages",
    metadata,
    Column("key", Key, primary_key=True, autoincrement=False),
    Column("tenant", BigInteger, nullable=False),
    Column("document", BigInteger, nullable=False),
    Column("source_term", BigInteger, nullable=False),
    Column("rarity", Integer, nullable=False),  # a random rank: the rarest are an even sample
    Column("id", Name, nullable=False),
    Column("vector", Vector, nullable=False),
    Column("text", LargeBinary, nullable=False),  # UTF-8, since PostgreSQL's text cannot hold NUL
    Column("place", LargeBinary),
    Column("digest", LargeBinary),  # of what the embedder read
    Column("words", Text, nullable=False, server_default=""),  # each back end indexes it as `passage_words`
    Index("passages_by_rarity", "tenant", "rarity", "key"),
)

events = Table(
    "events",
    metadata,
    Column("key", Key, primary_key=True, autoincrement=False),  # tenant << KEY_BITS | sequence
    Column("event", LargeBinary, nullable=False),
    Column("reviewed", BigInteger),  # the document's term, on a release or a rejection
    Index("events_by_reviewed", "reviewed"),
)

revocations = Table(
    "revocations",
    metadata,
    Column("tenant", BigInteger, primary_key=True),
    Column("kind", Name, primary_key=True),
    Column("name", Name, primary_key=True),
    Column("revocation", LargeBinary, nullable=False),
)

reviews = Table(
    "reviews",
    metadata,
    Column("tenant", BigInteger, primary_key=True),
    Column("fingerprint", Name, primary_key=True),
    Column("state", Name, nullable=False),
)

decisions = Table(
    "decisions",
    metadata,
    Column("tenant_term", BigInteger, primary_key=True),
    Column("id", Name, primary_key=True),
    Column("time", BigInteger, nullable=False),
    Column("holds_text", Boolean, nullable=False),
    Column("decision", LargeBinary, nullable=False),
    Index("decisions_by_time", "time"),
)

decision_terms = Table(
    "decision_terms",
    metadata,
    Column("term", BigInteger, primary_key=True),  # of something that the decision can be found by
    Column("time", BigInteger, primary_key=True),  # with the nonce, the decision's id
    Column("nonce", LargeBinary, primary_key=True),
    # These three are for traceback's totals, on the row of a document, author or source that was used.
    Column("user", BigInteger, nullable=False),
    Column("edition", BigInteger, nullable=False),
    Column("cited", BigInteger, nullable=False),
    Column("user_name", Name),  # on the row of a user
    sqlite_with_rowid=False,
)

decision_counts = Table(
    "decision_counts",
    metadata,
    Column("measure", Name, primary_key=True),
    Column("tenant_term", BigInteger, primary_key=True),
    Column("hour", BigInteger, primary_key=True),
    Column("name", Name, primary_key=True),  # the tenant's, for a measure that has no other
    Column("calls", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)
