"""One tenant's index in memory: the ledger as of one event."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, bindparam, select

from trishield.domain.ids import Vectors
from trishield.domain.ledger import SubjectKind
from trishield.domain.search import Search
from trishield.store.columns import Among
from trishield.store.embedded.arrays import Growing, Integers, ranges, to_bitmap, to_slots
from trishield.store.embedded.catalog import Catalog
from trishield.store.embedded.vectors import VectorSet
from trishield.store.filter_keys import conditions, terms_of
from trishield.store.schema import KEY_BITS, documents, events, passages, tenants
from trishield.store.search import Hits
from trishield.store.tenants import Revoked
from trishield.store.words import COMMON, MOST_COUNTED, Postings

_ROWS_AT_ONCE = 2000
_OFFSET = (1 << KEY_BITS) - 1

_CHANGED = (
    select(*documents.c["key", "sequence", "first_passage", "passages", "ingested_at", "terms", "source"])
    .where(documents.c.tenant == bindparam("tenant"), documents.c.sequence > bindparam("after"))
    .order_by(documents.c.sequence)
    .limit(_ROWS_AT_ONCE)
)
_FIRST_LOAD = _CHANGED.where(~Among(documents.c.source, "without"))
_EVENT = select(events.c.event).where(events.c.key == bindparam("key"))
_SEQUENCE = select(tenants.c.sequence).where(tenants.c.key == bindparam("tenant"))
_VECTORS = select(passages.c.key, passages.c.vector).where(Among(passages.c.key, "keys"))


def stamp(connection: Connection, tenant: int, sequence: int) -> bytes:
    """The event holds its decision's id, so a ledger restored from elsewhere has another."""
    return connection.scalar(_EVENT, {"key": tenant << KEY_BITS | sequence}) or b""


class TenantIndex:
    def __init__(self, dimension: int, saved: Mapping[str, Any] | None = None) -> None:
        self.without: frozenset[str] = frozenset()
        """The sources that it leaves out."""
        self._dimension = dimension
        self._catalog = Catalog(saved)
        self._vectors = VectorSet(dimension, saved)
        self._slots = Growing(np.zeros(1, np.int32))
        """For each of the tenant's keys, one more than its latest slot, or 0."""
        if saved:
            self._note_slots(saved["keys"], 0)
        self.sequence = int(saved["sequence"]) if saved else 0
        self.unsaved = 0
        """The documents and passages that a restart would have to read from the ledger."""

    @property
    def live(self) -> int:
        return self._catalog.live.bit_count()

    @property
    def retired(self) -> int:
        return len(self._vectors) - self.live

    def successor(self) -> "TenantIndex":
        """Empty, with room for what this one holds, so that filling it makes no third copy of the vectors."""
        shard = TenantIndex(self._dimension)
        shard._vectors.reserve(self.live)
        return shard

    def follow(self, snapshot: Connection, tenant: int) -> None:
        """Takes in each document that changed after `sequence`. Writes, restarts and rebuilds all come this way."""
        after, changed = self.sequence, _CHANGED if self.sequence else _FIRST_LOAD
        while rows := snapshot.execute(changed, {"tenant": tenant, "after": after, "without": self.without}).all():
            keys, sequences, firsts, counts, ingested = np.array([row[:5] for row in rows], np.int64).T
            counts *= [row.source not in self.without for row in rows]
            wanted, first_slot = ranges(firsts, counts), len(self._vectors)
            for start in range(0, len(wanted), _ROWS_AT_ONCE):
                self._add_passages(snapshot, wanted[start : start + _ROWS_AT_ONCE])
            self._catalog.replace(keys, counts, ingested, [np.frombuffer(row[5], "<i8") for row in rows])
            self._note_slots(wanted, first_slot)
            after = int(sequences[-1])
            self.unsaved += len(rows) + len(wanted)
        # The last event may be of a document that has no row any more.
        self.sequence = snapshot.execute(_SEQUENCE, {"tenant": tenant}).scalar_one()

    def _add_passages(self, snapshot: Connection, keys: Integers) -> None:
        """They take the next slots."""
        vectors = dict(snapshot.execute(_VECTORS, {"keys": keys.tolist()}).all())
        self._vectors.extend(keys, b"".join(vectors[key] for key in keys.tolist()))

    def search(self, revoked: Revoked, search: Search) -> Hits:
        with self._vectors.lock.shared():
            allowed = self._allowed(revoked, search)
            return self._vectors.nearest(search.vector, search.limit, allowed) if allowed else []

    @property
    def last_offset(self) -> int:
        """Of the newest passage's key."""
        return len(self._slots.values) - 1

    def postings(self, revoked: Revoked, search: Search, holders: Sequence[Integers]) -> Postings:
        """Those of `holders` that the search allows. None may be past `last_offset`."""
        allowed, slots = self._allowed(revoked, search), self._slots.values
        # Flag 0 stands for no slot, and the last flag for every slot past the allowed ones.
        flags = np.unpackbits(to_bitmap(allowed << 1), count=allowed.bit_length() + 2, bitorder="little").view(np.bool_)
        found = [keys.compress(flags.take(slots.take(keys & _OFFSET), mode="clip"))[: COMMON + 1] for keys in holders]
        return Postings(min(allowed.bit_count(), MOST_COUNTED), found)

    def cosines(self, keys: Sequence[int], vector: Vectors) -> list[float]:
        """A passage that has been deleted gets any number."""
        slots = self._slots.values.take(np.array(keys, np.int64) & _OFFSET, mode="clip") - 1
        return list(self._vectors.cosines(vector, slots).tolist()) if len(self._vectors) else [0.0] * len(keys)

    def _note_slots(self, keys: Integers, first_slot: int) -> None:
        if len(offsets := keys & _OFFSET):
            self._slots.extend(np.zeros(max(0, int(offsets.max()) - self.last_offset), np.int32))
            np.maximum.at(self._slots.values, offsets, np.arange(len(keys), dtype=np.int32) + first_slot + 1)

    def _allowed(self, revoked: Revoked, search: Search) -> int:
        catalog = self._catalog
        allowed = catalog.live
        named = allowed & catalog.having_any(terms_of(search.tenant, SubjectKind.SOURCE, search.sources.names))
        allowed = allowed ^ named if search.sources.inverted else named
        if not allowed:
            return 0
        wanted = conditions(search)
        for terms in wanted.required:
            allowed &= catalog.having_any(terms)
        if wanted.period:
            allowed &= catalog.ingested_within(wanted.period)
        if wanted.excluded:
            allowed ^= allowed & catalog.having_any(wanted.excluded)
        if revoked.terms:
            allowed ^= allowed & catalog.having_any(revoked.terms, key=("revoked", revoked.version))
        return allowed

    def saved(self) -> dict[str, Any]:
        self._vectors.erase(to_slots(self._catalog.live ^ ((1 << len(self._vectors)) - 1)))
        return {"sequence": np.array(self.sequence), **self._catalog.saved(), **self._vectors.saved()}
