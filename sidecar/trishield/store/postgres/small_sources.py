"""A tenant's sources that have no graph, searched together in the worker's memory with the embedded store's index.

One graph over several sources would tie the index to the configured tiers, and let unreadable passages steer a search.
"""

import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import reduce
from operator import and_

import numpy as np
from sqlalchemy import Connection

from trishield.domain.errors import StoreUnavailable
from trishield.domain.search import Search
from trishield.store.backend import SMALL_SOURCES_BYTES
from trishield.store.database import Database
from trishield.store.embedded.arrays import Integers, to_slots
from trishield.store.embedded.catalog import Catalog
from trishield.store.embedded.postings import WORDS_BY_KEY
from trishield.store.embedded.tenant_index import TenantIndex, stamp
from trishield.store.tenants import Revoked, TenantRow
from trishield.store.words import COMMON, MOST_COUNTED, Postings

IN_MEMORY_FROM = 2000
"""Passages. PostgreSQL scores fewer exactly in a few milliseconds."""
_OTHER_BYTES = 1000
"""About what a passage takes beside its vector."""
_IDLE_SECONDS = 600
_MOST_BEHIND = 1000
"""Events. A search does not wait to take in more."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Scope:
    without: frozenset[str]
    """The sources that have a graph."""
    passages: int
    """In all the others."""


class SmallSourceIndex(TenantIndex):
    """It has their words too: GIN must read a passage's row, and its document's, for each holder of a word."""

    def __init__(self, dimension: int, without: frozenset[str], closed: threading.Event) -> None:
        super().__init__(dimension)
        self.without = without
        self._words = Catalog()
        self._closed = closed

    def _add_passages(self, snapshot: Connection, keys: Integers) -> None:
        if self._closed.is_set():
            raise StoreUnavailable("the store is closed")
        words = dict(snapshot.execute(WORDS_BY_KEY, {"keys": keys.tolist()}).all())
        terms = [np.fromiter(map(hash, set(words[key].split(" ")) - {""}), np.int64) for key in keys.tolist()]
        self._words.replace(keys, np.ones_like(keys), np.zeros_like(keys), terms)
        super()._add_passages(snapshot, keys)

    def holders(self, revoked: Revoked, search: Search, groups: Sequence[tuple[str, ...]]) -> Postings:
        allowed = self._allowed(revoked, search)
        held = (reduce(and_, (self._words.having_any((hash(each),)) for each in group), allowed) for group in groups)
        keys = [self._vectors.keys(to_slots(bits)[: COMMON + 1]) for bits in held]
        return Postings(min(allowed.bit_count(), MOST_COUNTED), keys)


class _Shard:
    def __init__(self, index: SmallSourceIndex) -> None:
        self.index = index
        self.used = time.monotonic()
        self._stamp: bytes | None = b""
        self._lock = threading.Lock()

    def follow(self, database: Database, tenant: int) -> bool:
        """False if it once failed halfway, or if a failover or a restore gave the ledger another history."""
        with self._lock, database.snapshot() as snapshot:
            if stamp(snapshot, tenant, self.index.sequence) != self._stamp:
                return False
            self._stamp = None
            self.index.follow(snapshot, tenant)
            self._stamp = stamp(snapshot, tenant, self.index.sequence)
            return True


class SmallSources:
    def __init__(self, database: Database, dimension: int) -> None:
        self._database = database
        self._dimension = dimension
        self._shards: dict[int, _Shard] = {}
        self._loading: set[int] = set()
        self._closed = threading.Event()
        self._loader = ThreadPoolExecutor(1, "trishield-index")
        self._lock = threading.Lock()

    def index(self, tenant: TenantRow, scope: Scope) -> SmallSourceIndex | None:
        """At least as new as `tenant`. `None` while it is being loaded, or if it is too small or has no room."""
        if scope.passages < IN_MEMORY_FROM:
            self._shards.pop(tenant.key, None)
            return None
        shard = self._shards.get(tenant.key)
        if shard and shard.index.without == scope.without and tenant.sequence - shard.index.sequence <= _MOST_BEHIND:
            shard.used = time.monotonic()
            if shard.index.sequence == tenant.sequence:
                return shard.index
            if self._make_room(tenant.key, scope) and shard.follow(self._database, tenant.key):
                if _is_wasteful(shard.index):
                    self._load_soon(tenant.key, scope)
                return shard.index
        self._load_soon(tenant.key, scope)
        return None

    def _load_soon(self, tenant: int, scope: Scope) -> None:
        with self._lock:
            if tenant not in self._loading and not self._closed.is_set():
                self._loading.add(tenant)
                self._loader.submit(self._load, tenant, scope)

    def _load(self, tenant: int, scope: Scope) -> None:
        try:
            if self._make_room(tenant, scope):
                shard = self._shards.get(tenant)
                is_usable = shard and shard.index.without == scope.without and not _is_wasteful(shard.index)
                if not (shard and is_usable and shard.follow(self._database, tenant)):
                    shard = _Shard(SmallSourceIndex(self._dimension, scope.without, self._closed))
                    shard.follow(self._database, tenant)
                    self._shards[tenant] = shard
        except Exception as error:  # no caller waits for it
            if not self._closed.is_set():
                logger.warning("An index was not loaded, so searches are slower until it is: %s", error)
        finally:
            self._loading.discard(tenant)

    def _make_room(self, tenant: int, scope: Scope) -> bool:
        """Tenants in use are never dropped for another, so more of them than fit cannot cause endless loading."""
        for key, shard in self._shards.copy().items():
            if key != tenant and time.monotonic() - shard.used > _IDLE_SECONDS:
                self._shards.pop(key, None)
        others = sum(shard.index.live for key, shard in self._shards.copy().items() if key != tenant)
        if not (fits := (others + scope.passages) * (2 * self._dimension + _OTHER_BYTES) <= SMALL_SOURCES_BYTES):
            self._shards.pop(tenant, None)
        return fits

    def close(self) -> None:
        with self._lock:
            self._closed.set()
        self._loader.shutdown(cancel_futures=True)
        self._shards.clear()


def _is_wasteful(index: TenantIndex) -> bool:
    return index.retired > index.live // 2
