"""Connections to PostgreSQL."""

import threading
from functools import partial
from typing import Any

import psycopg
from psycopg import errors
from psycopg.adapt import Dumper
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import Format
from sqlalchemy import Connection, create_engine, func, select
from sqlalchemy.dialects.postgresql import insert

from trishield.domain.errors import DomainError, Misconfigured, StorageFull, StoreUnavailable
from trishield.store.columns import HalfVector
from trishield.store.database import Database

_CONNECTIONS = 16
_WRITERS = 4
_SCHEMA_LOCK = int.from_bytes(b"trishiel")

_LINK_DEFAULTS = {
    "application_name": "trishield",
    "client_encoding": "utf8",
    "connect_timeout": 5,
    # A server that vanishes without closing its sockets is noticed in seconds, not in a quarter of an hour.
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
}
_SESSION = {
    # A replica that hangs cannot keep a tenant's lock for good.
    "idle_in_transaction_session_timeout": "120s",
    # A writer that waited for its tenant's lock must then see what the last one committed.
    "default_transaction_isolation": "read committed",
    # Each statement has one right plan, which stale statistics after a bulk load must not talk the planner out of.
    "enable_seqscan": "off",
    "plan_cache_mode": "force_generic_plan",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
    "hnsw.ef_search": "200",
    "hnsw.iterative_scan": "relaxed_order",
    "hnsw.scan_mem_multiplier": "4",
}
_PGVECTOR = """
    SELECT extnamespace::regnamespace::text, to_regtype('vector') IS NOT NULL,
        string_to_array(extversion, '.')::int[] >= '{0,8}'
    FROM pg_extension WHERE extname = 'vector'
"""
_TRANSIENT = (
    psycopg.OperationalError,
    psycopg.InterfaceError,
    errors.ReadOnlySqlTransaction,
    errors.IdleInTransactionSessionTimeout,
)


class _HalfVectorDumper(Dumper):
    """It names no type, so it works before the extension exists. The server takes the type from the statement."""

    format = Format.BINARY

    def dump(self, obj: HalfVector) -> bytes:
        return bytes(obj)


class PostgresDatabase(Database):
    BEGIN_WRITE = "BEGIN"
    BEGIN_SNAPSHOT = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    IS_POSTGRES = True

    def __init__(self, url: str) -> None:
        try:
            if not url.startswith(("postgresql://", "postgres://")):
                raise ValueError
            self._link: dict[str, Any] = {**_LINK_DEFAULTS, **conninfo_to_dict(url)}
        except (ValueError, psycopg.ProgrammingError):
            # The driver's message would repeat the URL, password and all.
            raise Misconfigured("store: is not a PostgreSQL URL; write it as postgresql://USER@HOST/DATABASE") from None
        self._checked = False
        engine = create_engine(
            "postgresql+psycopg://",
            creator=self._open,
            isolation_level="AUTOCOMMIT",
            use_native_hstore=False,
            pool_size=_CONNECTIONS,
            max_overflow=0,
            pool_timeout=10,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        super().__init__(engine, insert)
        self._writers = {urgent: threading.Semaphore(_WRITERS) for urgent in (False, True)}

    def _open(self) -> psycopg.Connection[Any]:
        if not self._checked:
            self._check_server()
        connection = psycopg.connect(autocommit=True, prepare_threshold=1, **self._link)
        connection.adapters.register_dumper(HalfVector, _HalfVectorDumper)
        connection.execute("".join(f"SET {name} = '{value}';" for name, value in _SESSION.items()))
        return connection

    def _check_server(self) -> None:
        """Before any SET, which a pooler would leave on a connection that other programs use."""
        connect = partial(psycopg.connect, autocommit=True, prepare_threshold=None, **self._link)
        with connect() as first, connect() as second:
            own, other = (
                {each.execute("SELECT pg_backend_pid()").fetchone() for _ in range(3)} for each in (first, second)
            )
            pgvector = first.execute(_PGVECTOR).fetchone()
        if own & other or len(own | other) > 2:
            raise Misconfigured(
                "store: its connections share sessions, as behind PgBouncer in transaction mode; "
                "set the pooler to session mode, or connect to PostgreSQL directly"
            )
        schema, is_visible, is_recent = pgvector or ("", True, True)  # If it is absent, the first migration adds it.
        if not is_recent:
            raise Misconfigured("store: pgvector is older than 0.8; upgrade it with `ALTER EXTENSION vector UPDATE`")
        if not is_visible:
            raise Misconfigured(
                f"store: pgvector is in the schema {schema}, which the role's search_path lacks or it may not use; "
                f"end the URL with ?options=-csearch_path%3DYOUR_SCHEMA,{schema}"
            )
        self._checked = True

    def _write_turn(self, *, urgent: bool) -> threading.Semaphore:
        return self._writers[urgent]

    def explain(self, error: BaseException) -> DomainError | None:
        # Only the first line: the detail that follows can quote a row.
        cause = str(error).partition("\n")[0]
        if isinstance(error, errors.DiskFull):
            return StorageFull("PostgreSQL's disk is full; free some space and try again", retry_after=30)
        if isinstance(error, errors.InsufficientPrivilege | errors.FeatureNotSupported | errors.UndefinedFile):
            return Misconfigured(
                f"PostgreSQL refused: {cause}; the store needs a role that owns its schema, "
                "and `CREATE EXTENSION vector` (pgvector 0.8 or later) run by an administrator"
            )
        if isinstance(error, _TRANSIENT):
            return StoreUnavailable(f"PostgreSQL is unavailable: {cause}", retry_after=1)
        return None

    def lock_schema(self, connection: Connection) -> None:
        connection.execute(select(func.pg_advisory_xact_lock(_SCHEMA_LOCK)))

    def scrub_deleted(self) -> None:
        """No client can reach a server's dead rows, log or standbys. They age out by its own settings."""
