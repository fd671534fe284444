"""Connections and transactions, with the driver's failures turned into the product's errors."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache, partial
from typing import Any, ClassVar, cast

from sqlalchemy import ClauseElement, Connection, Engine, Executable, Insert, Table
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from trishield.domain.errors import DomainError, StoreUnavailable

Rows = Sequence[Any]


class Database(ABC):
    """The engine is in autocommit mode, so a lone read is one round trip and sees the latest commit."""

    BEGIN_WRITE: ClassVar[str]
    BEGIN_SNAPSHOT: ClassVar[str]
    IS_POSTGRES: ClassVar[bool]

    def __init__(self, engine: Engine, insert: Callable[[Table], Any]) -> None:
        """`insert` is the dialect's own, which knows ON CONFLICT."""
        self._engine = engine
        self._insert = insert
        self.upsert = cache(self._upsert)
        self._closed = False

    @abstractmethod
    def explain(self, error: BaseException) -> DomainError | None:
        """The product's error for one of the driver's, or `None` if it is a bug."""

    @abstractmethod
    def lock_schema(self, connection: Connection) -> None:
        """Shuts out other changes of schema until the transaction ends."""

    @abstractmethod
    def scrub_deleted(self) -> None:
        """Removes what deleted rows left in the database's files. Other writes wait."""

    @abstractmethod
    def _write_turn(self, *, urgent: bool) -> AbstractContextManager[object]:
        """Writers queue here, so that they neither poll a lock nor take every connection from the readers."""

    def insert_new(self, table: Table) -> Insert:
        """An insert that skips rows whose key exists."""
        return cast(Insert, self._insert(table).on_conflict_do_nothing())

    def add_to(self, table: Table, column: str) -> Insert:
        """An insert that, where the key exists, adds to that row's column."""
        new = self._insert(table)
        total = {column: table.c[column] + new.excluded[column]}
        return cast(Insert, new.on_conflict_do_update(index_elements=list(table.primary_key), set_=total))

    def _upsert(self, table: Table) -> Insert:
        new = self._insert(table)
        values = {column.name: new.excluded[column.name] for column in table.c if not column.primary_key}
        return cast(Insert, new.on_conflict_do_update(index_elements=list(table.primary_key), set_=values))

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        if self._closed:
            raise StoreUnavailable("the store is closed")
        try:
            with self._engine.connect() as connection:
                yield connection
        except PoolTimeout:
            raise StoreUnavailable("every connection to the store is busy; try again", retry_after=1) from None
        except DBAPIError as error:
            raise self.explain(error.orig or error) or error from None

    @contextmanager
    def transaction(self, *, urgent: bool = False) -> Iterator[Connection]:
        """An `urgent` one has a read call waiting for it, so it does not queue behind bulk writes."""
        with self._write_turn(urgent=urgent), self.connect() as connection:
            connection.exec_driver_sql(self.BEGIN_WRITE)
            yield connection
            connection.commit()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Several reads of one moment. Writers carry on."""
        with self.connect() as connection:
            connection.exec_driver_sql(self.BEGIN_SNAPSHOT)
            yield connection

    def rows(self, statement: Executable, **parameters: Any) -> Rows:
        with self.connect() as connection:
            return connection.execute(statement, parameters).all()

    def prepare(self, statement: ClauseElement) -> Callable[..., Rows]:
        """`rows` for a statement that every call runs. Its rows may be plain tuples, with the driver's own types."""
        return partial(self.rows, cast(Executable, statement))

    def prepare_insert(self, statement: Insert) -> Callable[[Connection, list[dict[str, Any]]], Rows]:
        """For an insert that every call runs, of rows that name every column. It gives what the statement returns."""

        def insert(connection: Connection, rows: list[dict[str, Any]]) -> Rows:
            return result.all() if rows and (result := connection.execute(statement, rows)).returns_rows else ()

        return insert

    def close(self) -> None:
        self._closed = True
        self._engine.dispose()


def execute_each(connection: Connection, statement: Executable, rows: list[dict[str, Any]]) -> None:
    if rows:
        connection.execute(statement, rows)
