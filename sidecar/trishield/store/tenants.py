"""Each tenant's counters, which say whether anything cached about it still holds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from sqlalchemy import Connection, bindparam, func, select

from trishield.domain.errors import Misconfigured
from trishield.domain.ids import Tenant
from trishield.domain.ledger import Subject, SubjectKind
from trishield.store.database import Database
from trishield.store.filter_keys import subject_term
from trishield.store.schema import KEY_BITS, revocations, settings, tenants

EMBEDDER = "embedder"
"""The setting that names the embedder of the stored vectors."""

_T = TypeVar("_T")

_EMBEDDER = select(settings.c.value).where(settings.c.name == EMBEDDER).scalar_subquery()
_ROW = select(tenants, _EMBEDDER.label("embedder")).where(tenants.c.name == bindparam("name"))
_LOCK = _ROW.with_for_update(of=tenants)
_LAST = select(func.coalesce(func.max(tenants.c.key), 0))
_REVOKED = select(revocations.c.kind, revocations.c.name).where(revocations.c.tenant == bindparam("tenant"))


@dataclass(frozen=True, slots=True)
class TenantRow:
    key: int
    name: Tenant
    sequence: int
    revocations: int
    next_key: int


@dataclass(frozen=True, slots=True)
class Revoked:
    version: int
    subjects: frozenset[Subject]
    kinds: frozenset[SubjectKind]
    terms: tuple[int, ...]


class VersionedCache(Generic[_T]):
    """One value for each tenant, read again whenever a counter of its row has moved."""

    def __init__(self, read: Callable[[TenantRow], _T]) -> None:
        self._read = read
        self._known: dict[int, tuple[int, _T]] = {}

    def get(self, tenant: TenantRow, counter: int) -> _T:
        known = self._known.get(tenant.key)
        if known is None or known[0] != counter:
            known = self._known[tenant.key] = counter, self._read(tenant)
        return known[1]


class Tenants:
    def __init__(self, database: Database, embedder: str) -> None:
        self._database = database
        self._embedder = embedder
        self._read_row = database.prepare(_ROW)
        self._revoked = VersionedCache(self._read_revoked)

    def find(self, name: Tenant) -> TenantRow | None:
        """Never cached: another worker or replica may have just acknowledged a revocation (guarantee 4)."""
        for *row, embedder in self._read_row(name=name):
            self._check(embedder)
            return TenantRow(*row)
        return None

    def lock(self, connection: Connection, name: Tenant) -> TenantRow:
        """Creates it if need be, and shuts out its other writers until the transaction ends."""
        while (found := connection.execute(_LOCK, {"name": name}).first()) is None:
            key = connection.execute(_LAST).scalar_one() + 1
            new = {"key": key, "name": name, "sequence": 0, "revocations": 0, "next_key": key << KEY_BITS}
            connection.execute(self._database.insert_new(tenants), new)
        *row, embedder = found
        self._check(embedder)
        return TenantRow(*row)

    def revoked(self, tenant: TenantRow) -> Revoked:
        """At least as new as `tenant`."""
        return self._revoked.get(tenant, tenant.revocations)

    def _read_revoked(self, tenant: TenantRow) -> Revoked:
        rows = self._database.rows(_REVOKED, tenant=tenant.key) if tenant.revocations else ()
        subjects = frozenset(Subject(SubjectKind(kind), subject) for kind, subject in rows)
        terms = tuple(subject_term(tenant.name, subject) for subject in subjects)
        return Revoked(tenant.revocations, subjects, frozenset(subject.kind for subject in subjects), terms)

    def _check(self, embedder: str) -> None:
        if embedder != self._embedder:
            raise Misconfigured("the store was re-embedded after this server started; restart it with the new embedder")
