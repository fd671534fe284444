"""Stored decisions: written with their index and their counts, searched, erased and expired."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, bindparam, delete, select, tuple_, update

from trishield.domain.decisions import Decision
from trishield.domain.ids import DecisionId, DocumentId, Tenant
from trishield.domain.ledger import Subject, SubjectKind
from trishield.domain.records import replace
from trishield.domain.reports import DecisionFilter, Exposure
from trishield.store import decision_terms as index
from trishield.store.columns import Among, microseconds
from trishield.store.database import Database, execute_each
from trishield.store.decision_codec import decode_decision, encode_decision
from trishield.store.decision_counts import DecisionCounts
from trishield.store.filter_keys import term
from trishield.store.schema import decision_terms, decisions

_EXPIRED_AT_ONCE = 200
_ERASED_AT_ONCE = 2000
_FIRST_ID, _PAST_LAST_ID = "0" * 14, "f" * 34

_OF_TENANT = select(decisions.c.decision).where(decisions.c.tenant_term == bindparam("tenant"))
_ONE = _OF_TENANT.where(decisions.c.id == bindparam("id"))
_THESE = _OF_TENANT.where(Among(decisions.c.id, "ids"))
_NEWEST = (
    _OF_TENANT.where(decisions.c.id >= bindparam("start"), decisions.c.id < bindparam("end"))
    .order_by(decisions.c.id.desc())
    .limit(bindparam("limit"))
)
_HAVING_TERM = select(decision_terms.c.time, decision_terms.c.nonce).where(decision_terms.c.term == bindparam("term"))
_ANY_TEXT = select(decisions.c.id).where(decisions.c.holds_text).limit(1)
_KEY = tuple_(decisions.c.tenant_term, decisions.c.id)
_EXPIRED = (
    select(*_KEY.clauses)
    .where(decisions.c.time < bindparam("before"))
    .order_by(decisions.c.time)
    .limit(_EXPIRED_AT_ONCE)
)
_EXPIRE = delete(decisions).where(_KEY.in_(_EXPIRED)).returning(decisions.c.decision)
_REWRITE = update(decisions).where(
    decisions.c.tenant_term == bindparam("its_tenant"), decisions.c.id == bindparam("its_id")
)
_DELETE_TERM = delete(decision_terms).where(*(key == bindparam(key.name) for key in decision_terms.primary_key))


class _Encoded(NamedTuple):
    decision: Decision
    row: dict[str, Any]
    terms: list[dict[str, Any]]


def _encoded(decision: Decision) -> _Encoded:
    row = {
        "tenant_term": term(decision.tenant),
        "id": decision.id,
        "time": microseconds(decision.time),
        "holds_text": bool(decision.query or decision.answer),
        "decision": encode_decision(decision),
    }
    return _Encoded(decision, row, index.term_rows([decision]))


class DecisionTable:
    """A write's decision commits with it, in `ledger`. Those of read calls go to `log`.

    On SQLite that is a second file, so that a bulk write cannot hold up a read call. On PostgreSQL the two are one.
    """

    def __init__(self, ledger: Database, log: Database) -> None:
        self._log = log
        self._databases = (log,) if log is ledger else (log, ledger)
        self.counts = DecisionCounts(self._databases)
        # Skipping duplicates makes it safe to record again after a commit whose outcome was lost.
        self._insert = log.prepare_insert(log.insert_new(decisions).returning(decisions.c.id))
        self._insert_terms = log.prepare_insert(log.insert_new(decision_terms))

    def record(self, batch: Sequence[Decision]) -> None:
        # Before the transaction, for which other workers wait.
        encoded = list(map(_encoded, batch))
        with self._log.transaction(urgent=True) as connection:
            self._store(connection, encoded)

    def insert(self, connection: Connection, batch: Sequence[Decision]) -> None:
        self._store(connection, list(map(_encoded, batch)))

    def _store(self, connection: Connection, batch: Sequence[_Encoded]) -> None:
        inserted = {id_ for (id_,) in self._insert(connection, [each.row for each in batch])}
        new = [each for each in batch if each.decision.id in inserted]
        self._insert_terms(connection, [row for each in new for row in each.terms])
        # Last, since other replicas wait for this hour's rows until the commit.
        self.counts.add(connection, [each.decision for each in new])

    def find(self, tenant: Tenant, decision_id: DecisionId) -> Decision | None:
        return next((found for one in self._databases for found in _read(one, _ONE, tenant, id=decision_id)), None)

    def newest(
        self, tenant: Tenant, limit: int, before: DecisionId | None, used: Subject | None, where: DecisionFilter
    ) -> list[Decision]:
        start = index.first_id_at(where.since) if where.since else _FIRST_ID
        end = min(before or _PAST_LAST_ID, index.first_id_at(where.until) if where.until else _PAST_LAST_ID)
        wanted, found = index.wanted_terms(tenant, used, where), []
        for database in self._databases:
            if not wanted:
                found += _read(database, _NEWEST, tenant, start=start, end=end, limit=limit)
            elif ids := index.newest_ids(database, wanted, start, end, limit):
                found += _read(database, _THESE, tenant, ids=ids)
        return sorted(found, key=lambda decision: decision.id, reverse=True)[:limit]

    def exposure(self, tenant: Tenant, subject: Subject) -> list[Exposure]:
        users: dict[str, Exposure] = {}
        for database in self._databases:
            for each in index.exposures(database, tenant, subject):
                users[each.user] = users[each.user] + each if each.user in users else each
        return sorted(users.values(), key=lambda each: (not each.user, -each.calls, each.user))

    def erase_text(self, connection: Connection, tenant: Tenant, ids: Sequence[DocumentId]) -> int:
        """Drops the query and answer of each decision that used one of the documents, and says how many had any.

        `connection` is the purge's transaction. A separate log is erased first, so no crash leaves text behind.
        """
        erased = 0
        if len(self._databases) > 1:
            with self._log.transaction() as log:
                erased = sum(_erase_text(log, tenant, id_) for id_ in ids)
        return erased + sum(_erase_text(connection, tenant, id_) for id_ in ids)

    def scrub_deleted(self, erased: int) -> None:
        """Read calls wait while a separate log is rewritten, so one that holds no text, the default, is left alone."""
        if len(self._databases) > 1 and (erased or self._log.rows(_ANY_TEXT)):
            self._log.scrub_deleted()

    def expire(self, before: datetime) -> int:
        removed, cutoff = 0, {"before": microseconds(before)}
        for database in self._databases:
            while database.rows(_EXPIRED, **cutoff):
                with database.transaction() as connection:
                    batch = [decode_decision(encoded) for encoded in connection.scalars(_EXPIRE, cutoff)]
                    execute_each(connection, _DELETE_TERM, index.term_rows(batch))
                    self.counts.remove(connection, batch)
                removed += len(batch)
        return removed


def _read(database: Database, statement: Select[bytes], tenant: Tenant, **parameters: object) -> list[Decision]:
    found = (decode_decision(encoded) for (encoded,) in database.rows(statement, tenant=term(tenant), **parameters))
    return [decision for decision in found if decision.tenant == tenant]


def _erase_text(connection: Connection, tenant: Tenant, document_id: DocumentId) -> int:
    erased = 0
    using = connection.execute(_HAVING_TERM, {"term": term(tenant, SubjectKind.DOCUMENT, document_id)})
    for keys in using.partitions(_ERASED_AT_ONCE):
        parameters = {"tenant": term(tenant), "ids": [index.decision_id(*key) for key in keys]}
        found = map(decode_decision, connection.scalars(_THESE.where(decisions.c.holds_text), parameters))
        blank = (replace(decision, query="", answer="") for decision in found)
        rows = [
            {"its_tenant": term(tenant), "its_id": one.id, "holds_text": False, "decision": encode_decision(one)}
            for one in blank
        ]
        execute_each(connection, _REWRITE, rows)
        erased += len(rows)
    return erased
