"""Opens a store: picks the back end, migrates it, and checks whose vectors it holds."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import select

from trishield.domain.errors import Misconfigured
from trishield.store.backend import SMALL_SOURCES_BYTES, Backend, embedder_label
from trishield.store.database import Database
from trishield.store.embedded import INDEX_FOLDER, LEDGER_FILE, Embedded
from trishield.store.ledger import Ledger
from trishield.store.migrations import migrate
from trishield.store.schema import settings
from trishield.store.tenants import EMBEDDER

_EMBEDDER = select(settings.c.value).where(settings.c.name == EMBEDDER)


def open_store(url: str | None, data: Path, embedder_identity: str, dimension: int, *, joining: bool = False) -> Ledger:
    """SQLite and FAISS in the folder `data` if `url` is `None`, and otherwise PostgreSQL with pgvector.

    A worker is `joining` a store that its server has opened.
    """
    backend = _connect(url, data, exclusive=not joining)
    try:
        _migrate(backend)
        _claim(backend.ledger, embedder_label(embedder_identity, dimension))
        return Ledger(backend, embedder_identity, dimension)
    except BaseException:
        backend.close()
        raise


@contextmanager
def open_backend(url: str | None, data: Path, *, joining: bool = False) -> Iterator[Backend]:
    """For maintenance: at the current schema, whatever its embedder."""
    with closing(_connect(url, data, exclusive=not joining)) as backend:
        _migrate(backend)
        yield backend


def require_store(url: str | None, data: Path) -> None:
    """So that a mistyped folder is an error, not a new and empty store."""
    if url is None and not (data / LEDGER_FILE).is_file():
        raise Misconfigured(f"{data} holds no store; name the folder that holds {LEDGER_FILE}")


def index_bytes(url: str | None, data: Path) -> int:
    """About what the index takes in each worker's memory."""
    return SMALL_SOURCES_BYTES if url else sum(file.stat().st_size for file in (data / INDEX_FOLDER).glob("*.npz"))


def stored_identity(url: str | None, data: Path, *, joining: bool = False) -> str | None:
    """The identity of the embedder whose vectors the store holds."""
    with open_backend(url, data, joining=joining) as backend:
        label = stored_embedder(backend.ledger)
    return label and label.rpartition(" (")[0]


def stored_embedder(database: Database) -> str | None:
    return next((value for (value,) in database.rows(_EMBEDDER)), None)


def _connect(url: str | None, data: Path, *, exclusive: bool) -> Backend:
    if url is None:
        return Embedded(data, exclusive=exclusive)
    try:
        from trishield.store.postgres import Postgres
    except ImportError as error:
        raise Misconfigured(f"store: PostgreSQL needs the `postgres` extra; install it ({error})") from None
    return Postgres(url)


def _migrate(backend: Backend) -> None:
    for database in backend.databases:
        migrate(database)


def _claim(database: Database, label: str) -> None:
    if (stored := stored_embedder(database)) is None:
        with database.transaction() as connection:
            connection.execute(database.insert_new(settings), {"name": EMBEDDER, "value": label})
        stored = stored_embedder(database)
    if stored != label:
        raise Misconfigured(
            f"the store holds vectors of {stored}, and the configured embedder is {label}; "
            "go back to that embedder, or run `trishield store reembed` with this configuration"
        )
