"""Keeps each tenant's shard in step with the ledger, and in a file that makes a restart quick.

The file is only a shortcut. One that is missing, damaged or from another history is ignored, and the ledger is read.
"""

import logging
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from sqlalchemy import Connection, bindparam, select

from trishield.domain.errors import DomainError
from trishield.domain.ids import Tenant, Vectors
from trishield.domain.search import Search
from trishield.store.database import Database
from trishield.store.embedded.postings import IndexedWords, PostingLists
from trishield.store.embedded.sqlite import process_lock
from trishield.store.embedded.tenant_index import TenantIndex, stamp
from trishield.store.schema import KEY_BITS, tenants
from trishield.store.search import Candidates, Hits
from trishield.store.tenants import Revoked, TenantRow
from trishield.store.words import Postings

SAVE_FROM = 4096
"""Unsaved rows. Fewer are read from the ledger in a moment."""
_FORMAT = 2
_FOLLOW_SECONDS = 1

_TENANTS = select(tenants.c.key, tenants.c.sequence)
_KEY = _TENANTS.where(tenants.c.name == bindparam("name"))

logger = logging.getLogger(__name__)


class _IndexReplica:
    """One worker's shard of one tenant, and the file that all workers share. A search waits only to catch up."""

    def __init__(self, database: Database, folder: Path, embedder: str, dimension: int, tenant: int) -> None:
        self._database = database
        self._tenant = tenant
        self._embedder = embedder
        self._dimension = dimension
        self._path = folder / f"{tenant}.npz"
        self._following = threading.RLock()
        self._compacting = threading.Lock()
        self._shard: TenantIndex | None = None

    def as_of(self, sequence: int) -> TenantIndex:
        """At least that new, whichever worker made the write."""
        shard = self._shard
        return shard if shard and shard.sequence >= sequence else self.catch_up()

    def catch_up(self) -> TenantIndex:
        with self._following:
            try:
                with self._database.snapshot() as snapshot:
                    shard = self._shard or self._load(snapshot) or TenantIndex(self._dimension)
                    shard.follow(snapshot, self._tenant)
            except BaseException:
                self._shard = None  # it may be half changed, so the next call starts over
                raise
            self._shard = shard
            return shard

    def compact_if_due(self, sequence: int) -> None:
        """Reads the shard afresh, without its retired slots. Searches use the old one meanwhile."""
        with self._compacting:
            old = self.as_of(sequence)
            if old.retired > max(SAVE_FROM, old.live // 2):
                new = old.successor()
                with self._database.snapshot() as snapshot:
                    new.follow(snapshot, self._tenant)
                with self._following, self._database.snapshot() as snapshot:
                    new.follow(snapshot, self._tenant)
                    self._shard = new

    def discard_file(self) -> None:
        if self._path.parent.exists():
            with process_lock(self._path.with_suffix(".lock")):
                for path in (self._path, self._path.with_suffix(".partial")):
                    path.unlink(missing_ok=True)
        if shard := self._shard:
            shard.unsaved = 2 * shard.live

    def save_if_behind(self, share: float) -> None:
        if (shard := self._shard) is None or shard.unsaved < max(SAVE_FROM, share * shard.live):
            return
        shard.unsaved = 0
        try:
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            with process_lock(self._path.with_suffix(".lock")):
                self._save()
        except (OSError, DomainError) as error:
            logger.warning("The index was not saved, so the next start reads more of the ledger: %s", error)

    def _save(self) -> None:
        """It catches up under the file's lock, so it cannot bring back what another worker has purged."""
        with self._following:
            shard = self.catch_up()
            arrays = shard.saved()
            with self._database.connect() as connection:
                own = np.frombuffer(self._stamp(connection, shard.sequence), np.uint8)
        unfinished = self._path.with_suffix(".partial")
        try:
            with unfinished.open("wb") as file:
                np.savez(file, stamp=own, **arrays)
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(self._path)
        finally:
            unfinished.unlink(missing_ok=True)

    def _stamp(self, connection: Connection, sequence: int) -> bytes:
        return f"{_FORMAT} {self._embedder} ".encode() + stamp(connection, self._tenant, sequence)

    def _load(self, snapshot: Connection) -> TenantIndex | None:
        try:
            with self._path.open("rb") as file, np.load(file) as archive:
                if archive["stamp"].tobytes() != self._stamp(snapshot, int(archive["sequence"])):
                    raise ValueError("it belongs to another ledger")
                return TenantIndex(self._dimension, dict(archive))
        except FileNotFoundError:
            return None
        except Exception as error:  # the archive's checksums catch damage, which shows as any of a dozen errors
            logger.warning("Rebuilding %s from the ledger: %s", self._path, error)
            self._path.unlink(missing_ok=True)
            return None


class EmbeddedIndex:
    def __init__(
        self, database: Database, folder: Path, embedder: str, dimension: int, *, saves_at_close: bool
    ) -> None:
        self._database = database
        self._new_follower = partial(_IndexReplica, database, folder, embedder, dimension)
        self._followers: dict[int, _IndexReplica] = {}
        self._lists = PostingLists(database)
        self._words = IndexedWords(database)
        self._saves_at_close = saves_at_close
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._follow_until_closed, name="trishield-index", daemon=True)
        self._thread.start()

    def search(self, tenant: TenantRow, revoked: Revoked, search: Search) -> Hits:
        return self._follower(tenant.key).as_of(tenant.sequence).search(revoked, search)

    def postings(
        self, tenant: TenantRow, revoked: Revoked, search: Search, groups: Sequence[tuple[str, ...]]
    ) -> Postings:
        shard, base = self._follower(tenant.key).as_of(tenant.sequence), tenant.key << KEY_BITS
        return shard.postings(revoked, search, self._lists.holders(groups, base, base + shard.last_offset))

    def candidates(self, tenant: TenantRow, keys: Sequence[int], vector: Vectors) -> Candidates:
        cosines = self._follower(tenant.key).as_of(tenant.sequence).cosines(keys, vector)
        words = self._words.of(keys)
        return [(key, words[key], cosine) for key, cosine in zip(keys, cosines, strict=True) if key in words]

    def catch_up(self, tenant: Tenant) -> None:
        self._named(tenant).catch_up()

    def after_write(self, tenant: Tenant) -> None:
        follower = self._named(tenant)
        follower.compact_if_due(follower.catch_up().sequence)
        follower.save_if_behind(0.25)

    def scrub_deleted(self, tenant: Tenant) -> None:
        follower = self._named(tenant)
        follower.discard_file()
        follower.save_if_behind(0)

    def build(self) -> None:
        for tenant, _ in self._database.rows(_TENANTS):
            follower = self._follower(tenant)
            follower.catch_up()
            follower.save_if_behind(0)

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        while self._followers and self._saves_at_close:
            self._followers.popitem()[1].save_if_behind(0.01)

    def _follow_until_closed(self) -> None:
        """Loads the shards at the start, and takes in other workers' writes, so that few searches have to."""
        while not self._closing.is_set():
            with suppress(DomainError):
                for tenant, sequence in self._database.rows(_TENANTS):
                    if not self._closing.is_set():
                        self._follower(tenant).compact_if_due(sequence)
            self._closing.wait(_FOLLOW_SECONDS)

    def _named(self, tenant: Tenant) -> _IndexReplica:
        return self._follower(self._database.rows(_KEY, name=tenant)[0][0])

    def _follower(self, tenant: int) -> _IndexReplica:
        return self._followers.get(tenant) or self._followers.setdefault(tenant, self._new_follower(tenant))
