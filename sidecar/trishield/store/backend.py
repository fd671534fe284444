"""What differs between the embedded store and PostgreSQL."""

from abc import ABC, abstractmethod

from trishield.store.database import Database
from trishield.store.search import PassageIndex

SMALL_SOURCES_BYTES = 2**29
"""The most that a worker on PostgreSQL holds of the index, for all tenants together."""


def embedder_label(identity: str, dimension: int) -> str:
    return f"{identity} ({dimension} dimensions)"


def label_dimension(label: str) -> int:
    return int(label.rpartition("(")[2].split()[0])


class Backend(ABC):
    ledger: Database
    log: Database
    """Holds the decisions of read calls. It may be `ledger` itself."""

    @property
    def databases(self) -> tuple[Database, ...]:
        return (self.ledger,) if self.log is self.ledger else (self.ledger, self.log)

    @abstractmethod
    def open_index(self, embedder: str, dimension: int) -> PassageIndex: ...

    @abstractmethod
    def drop_index(self) -> None: ...

    def close(self) -> None:
        for database in self.databases:
            database.close()
