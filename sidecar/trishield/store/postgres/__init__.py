"""The shared store: the ledger in PostgreSQL, indexed by pgvector. A replica stores nothing of its own."""

from trishield.store.backend import Backend
from trishield.store.postgres.database import PostgresDatabase
from trishield.store.postgres.graphs import drop_graphs
from trishield.store.postgres.index import PgvectorIndex
from trishield.store.search import PassageIndex


class Postgres(Backend):
    def __init__(self, url: str) -> None:
        self.ledger = self.log = PostgresDatabase(url)

    def open_index(self, embedder: str, dimension: int) -> PassageIndex:
        return PgvectorIndex(self.ledger, dimension)

    def drop_index(self) -> None:
        drop_graphs(self.ledger)
