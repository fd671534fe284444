"""The first schema."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Integer, LargeBinary

from trishield.store.columns import Name, TermList, Vector

revision = "0001"
down_revision = None


def _table(name: str, keys: int, columns: dict[str, Any], **options: Any) -> None:
    """The first `keys` columns are the primary key."""
    op.create_table(
        name,
        *(
            Column(column, kind, primary_key=position < keys, nullable=column == "body", autoincrement=False)
            for position, (column, kind) in enumerate(columns.items())
        ),
        **options,
    )


def upgrade() -> None:
    postgres = op.get_bind().dialect.name == "postgresql"
    key, number, blob = BigInteger if postgres else Integer, BigInteger, LargeBinary
    if postgres:
        op.execute("CREATE EXTENSION IF NOT EXISTS vector")

    _table("settings", 1, {"name": Name, "value": Name})
    _table("tenants", 1, {"key": key, "name": Name, "sequence": number, "revocations": number, "next_key": number})
    _table("sources", 2, {"tenant": number, "name": Name, "passages": number})
    _table(
        "documents",
        1,
        {
            "key": key,
            "tenant": number,
            "id": Name,
            "sequence": number,
            "state": Name,
            "source": Name,
            "author": Name,
            "voice": number,
            "ingested_at": number,
            "first_passage": number,
            "passages": number,
            "findings": Name,
            "terms": TermList,
            "head": blob,
        },
    )
    _table("editions", 2, {"document": number, "number": number, "head": blob, "body": blob})
    _table(
        "passages",
        1,
        {
            "key": key,
            "tenant": number,
            "document": number,
            "source_term": number,
            "rarity": Integer,
            "id": Name,
            "vector": Vector,
            "text": blob,
        },
    )
    _table("events", 1, {"key": key, "event": blob})
    _table("revocations", 3, {"tenant": number, "kind": Name, "name": Name, "revocation": blob})
    _table("reviews", 2, {"tenant": number, "fingerprint": Name, "state": Name})
    _table("decisions", 2, {"tenant_term": number, "id": Name, "time": number, "holds_text": Boolean, "decision": blob})
    _table("uses", 2, {"term": number, "decision": Name}, sqlite_with_rowid=False)

    op.create_index("tenants_by_name", "tenants", ["name"], unique=True)
    op.create_index("documents_by_id", "documents", ["tenant", "id"], unique=True)
    op.create_index("documents_by_state", "documents", ["state", "tenant", "id"])
    op.create_index("documents_by_voice", "documents", ["voice", "first_passage"])
    op.create_index("passages_by_rarity", "passages", ["tenant", "rarity", "key"])
    op.create_index("decisions_by_time", "decisions", ["time"])
    if postgres:
        op.execute("CREATE INDEX documents_by_term ON documents USING gin (terms) WITH (fastupdate = off)")
        op.execute("ALTER TABLE passages ALTER vector SET STORAGE MAIN")
    else:
        op.create_index("documents_by_sequence", "documents", ["tenant", "sequence"])
