"""One SQLite file, in write-ahead mode, synced at every commit."""

import errno
import fcntl
import os
import shutil
import sqlite3
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from sqlalchemy import URL, ClauseElement, Connection, Insert, PoolProxiedConnection, create_engine, event
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.sql.compiler import SQLCompiler

from trishield.domain.errors import DomainError, Misconfigured, StorageFull, StoreUnavailable
from trishield.store.database import Database, Rows
from trishield.store.embedded.postings import REBUILD

_BUSY_SECONDS = 30
_NEARLY_FULL_BYTES = 2**20
_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "fullfsync = ON",
    "secure_delete = ON",
    # The commit that checkpoints is slow. This makes it one recorded decision in about 250, not in 60.
    "wal_autocheckpoint = 4000",
    f"journal_size_limit = {64 * 2**20}",
)
_EMPTY_LOG = "PRAGMA wal_checkpoint(TRUNCATE)"
_UNAVAILABLE = (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)


def _full(path: Path) -> StorageFull:
    return StorageFull(f"the disk that holds {path} is full; free some space and try again", retry_after=30)


def explain_file_error(path: Path, error: OSError) -> DomainError:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return _full(path)
    return Misconfigured(f"cannot use {path} for the store: {error.strerror}; choose a writable folder with --data")


@contextmanager
def process_lock(path: Path) -> Iterator[None]:
    """Among threads and processes alike. Unlike `filelock`, it is woken by the kernel and does not poll."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _prepare(connection: sqlite3.Connection, _: object) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _driver(pooled: PoolProxiedConnection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, pooled.dbapi_connection)


class Sqlite(Database):
    BEGIN_WRITE = "BEGIN IMMEDIATE"
    BEGIN_SNAPSHOT = "BEGIN"
    IS_POSTGRES = False

    def __init__(self, path: Path) -> None:
        self._path = path
        if not path.exists():
            path.touch(mode=0o600)  # SQLite gives its side files the same mode
        engine = create_engine(
            URL.create("sqlite", database=str(path)),
            isolation_level="AUTOCOMMIT",
            connect_args={"timeout": _BUSY_SECONDS},
            pool_size=16,
            max_overflow=-1,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        event.listen(engine, "connect", _prepare)
        super().__init__(engine, insert)
        self._writers = threading.Lock()
        self._idle_readers: deque[PoolProxiedConnection] = deque()
        """Kept out of the pool, whose checkout costs as much as a read."""

    @contextmanager
    def _write_turn(self, *, urgent: bool = False) -> Iterator[None]:
        """SQLite's own wait for another process sleeps for longer than most commits take."""
        with self._writers, ExitStack() as stack:
            try:
                stack.enter_context(process_lock(self._path.with_suffix(".lock")))
            except OSError as error:
                raise StoreUnavailable(f"cannot lock {self._path}: {error.strerror}", retry_after=1) from None
            yield

    def prepare(self, statement: ClauseElement) -> Callable[..., Rows]:
        """Straight to the driver: SQLAlchemy's own work takes several times as long as a read by key."""
        sql, encode = self._compile(statement)

        def read(**parameters: Any) -> Rows:
            if self._closed:
                raise StoreUnavailable("the store is closed")
            try:
                pooled = self._reader()
                rows = _driver(pooled).execute(sql, encode(parameters)).fetchall()
            except sqlite3.Error as error:
                raise self.explain(error) or error from None
            self._idle_readers.append(pooled)
            if self._closed:
                self.close()
            return rows

        return read

    def _reader(self) -> PoolProxiedConnection:
        try:
            return self._idle_readers.pop()
        except IndexError:
            return self._engine.raw_connection()

    def close(self) -> None:
        super().close()
        with suppress(IndexError):
            while True:
                self._idle_readers.pop().invalidate()

    def prepare_insert(self, statement: Insert) -> Callable[[Connection, list[dict[str, Any]]], Rows]:
        sql, encode = self._compile(statement)

        def insert_each(connection: Connection, rows: list[dict[str, Any]]) -> Rows:
            driver = _driver(connection.connection)
            try:
                if statement.exported_columns:
                    return [returned for row in rows for returned in driver.execute(sql, encode(row))]
                return driver.executemany(sql, map(encode, rows)).fetchall()
            except sqlite3.Error as error:
                raise self.explain(error) or error from None

        return insert_each

    def _compile(self, statement: ClauseElement) -> tuple[str, Callable[[dict[str, Any]], list[Any]]]:
        """Its text, and what turns named parameters into the driver's."""
        compiled, dialect = cast(SQLCompiler, statement.compile(self._engine)), self._engine.dialect
        binds = [(name, compiled.binds[name]) for name in compiled.positiontup or ()]
        constants = {name: bind.value for name, bind in binds if bind.value is not None}
        encoders = [(name, bind.type.dialect_impl(dialect).bind_processor(dialect)) for name, bind in binds]

        def encode(parameters: dict[str, Any]) -> list[Any]:
            values = constants | parameters
            return [encoder(values[name]) if encoder else values[name] for name, encoder in encoders]

        return str(compiled), encode

    def explain(self, error: BaseException) -> DomainError | None:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_FULL or (code in _UNAVAILABLE and self._nearly_full()):
            return _full(self._path)
        if code in _UNAVAILABLE:
            return StoreUnavailable(f"cannot use {self._path}: {error}", retry_after=1)
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return StoreUnavailable(f"{self._path} is damaged ({error}); run `trishield store restore` with a backup")
        return None

    def _nearly_full(self) -> bool:
        """SQLite reports some failures to grow a file as plain I/O errors."""
        return self._path.parent.exists() and shutil.disk_usage(self._path.parent).free < _NEARLY_FULL_BYTES

    def lock_schema(self, connection: Connection) -> None:
        """A write transaction already has the file to itself."""

    def scrub_deleted(self) -> None:
        """`secure_delete` is not enough: SQLite leaves stray copies of rows that it has moved between pages.

        FTS5 keeps a deleted row's words too, until it is rebuilt.
        """
        try:
            with self._write_turn(), self.connect() as connection:
                # The first checkpoint needs no room, so most of the text goes even if the rewrite cannot run.
                for statement in (_EMPTY_LOG, REBUILD, "VACUUM", _EMPTY_LOG):
                    result = connection.exec_driver_sql(statement)
                    if result.returns_rows and result.scalar():
                        raise StoreUnavailable("a backup is reading the store")
        except (StorageFull, StoreUnavailable) as error:
            raise type(error)(
                f"the purge is committed, but traces may remain on disk until you purge again: {error}"
            ) from None
