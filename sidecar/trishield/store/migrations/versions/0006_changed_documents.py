"""PostgreSQL can list the documents that changed after an event, as SQLite always could."""

from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.create_index("documents_by_sequence", "documents", ["tenant", "sequence"])
