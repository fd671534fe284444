"""The embedded store: one folder, with a SQLite ledger and the FAISS index derived from it."""

import shutil
from pathlib import Path

from filelock import FileLock, Timeout

from trishield.domain.errors import Misconfigured
from trishield.store.backend import Backend
from trishield.store.embedded.postings import REBUILD
from trishield.store.embedded.sqlite import Sqlite, explain_file_error
from trishield.store.search import PassageIndex

LEDGER_FILE = "ledger.db"
INDEX_FOLDER = "index"


class Embedded(Backend):
    def __init__(self, folder: Path, *, exclusive: bool = True) -> None:
        """Only a backup, or a worker of the server that holds the folder, may open it without `exclusive`."""
        self._index_folder = folder / INDEX_FOLDER
        self._lock = FileLock(folder / "store.lock", blocking=False, mode=0o600, thread_local=False)
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if exclusive:
                self._lock.acquire()
            self.ledger = Sqlite(folder / LEDGER_FILE)
            self.log = Sqlite(folder / "decisions.db")
        except Timeout:
            raise Misconfigured(
                f"another TriShield process is using {folder}; stop it, give this one its own --data folder, "
                "or share one store through PostgreSQL"
            ) from None
        except OSError as error:
            self._lock.release()
            raise explain_file_error(folder, error) from None

    def open_index(self, embedder: str, dimension: int) -> PassageIndex:
        from trishield.store.embedded.index import EmbeddedIndex

        return EmbeddedIndex(self.ledger, self._index_folder, embedder, dimension, saves_at_close=self._lock.is_locked)

    def drop_index(self) -> None:
        if self._index_folder.exists():
            shutil.rmtree(self._index_folder)
        with self.ledger.transaction() as connection:
            connection.exec_driver_sql(REBUILD)

    def close(self) -> None:
        super().close()
        self._lock.release()
