"""Calls, counted by the hour in their decisions' own transactions, so that a report reads no decision."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, bindparam, delete, func, select, text

from trishield.domain.decisions import Decision
from trishield.domain.ids import Tenant
from trishield.domain.interventions import is_for_lack_of_trust
from trishield.domain.reports import EPOCH, HOUR, Count, Measure
from trishield.store.database import Database, execute_each
from trishield.store.filter_keys import term
from trishield.store.schema import decision_counts as counts

_KEY = ("measure", "tenant_term", "hour", "name")
_IN_PERIOD = (
    counts.c.measure == bindparam("measure"),
    counts.c.tenant_term == bindparam("tenant"),
    counts.c.hour >= bindparam("since"),
    counts.c.hour < bindparam("until"),
)
_HOURLY = select(counts.c.hour, counts.c.calls).where(*_IN_PERIOD)
_TOTAL = func.sum(counts.c.calls)
_BY_NAME = select(counts.c.name, _TOTAL).where(*_IN_PERIOD).group_by(counts.c.name)
_DROP_EMPTY = delete(counts).where(*(counts.c[name] == bindparam(name) for name in _KEY), counts.c.calls <= 0)
# It steps from tenant to tenant along the key, where DISTINCT would read every hour of each.
_TENANTS = text("""
    WITH RECURSIVE found (term) AS (
        SELECT min(tenant_term) FROM decision_counts WHERE measure = 'calls'
        UNION ALL
        SELECT (SELECT min(tenant_term) FROM decision_counts WHERE measure = 'calls' AND tenant_term > found.term)
        FROM found WHERE term IS NOT NULL
    )
    SELECT (SELECT name FROM decision_counts WHERE measure = 'calls' AND tenant_term = found.term LIMIT 1)
    FROM found WHERE term IS NOT NULL
""")


def count_rows(batch: Sequence[Decision], sign: int = 1) -> list[dict[str, Any]]:
    """In the key's order, so that two replicas' transactions cannot deadlock."""
    calls = Counter(
        (measure.value, term(decision.tenant), _hour(decision.time), name)
        for decision in batch
        if decision.is_guarded
        for measure, name in set(_measures(decision))
        if name
    )
    return [dict(zip(_KEY, key, strict=True), calls=sign * count) for key, count in sorted(calls.items())]


def _measures(decision: Decision) -> Iterator[tuple[Measure, str]]:
    yield Measure.CALLS, decision.tenant
    for each in decision.interventions:
        yield Measure.CHANGED, decision.tenant
        yield Measure.UNENFORCED, "" if decision.enforced else decision.tenant
        yield from ((Measure.REASON, reason) for reason in each.reasons)
        yield Measure.SOURCE, each.source
        yield Measure.DOCUMENT, each.document_id
        yield Measure.UNTRUSTED_SOURCE, each.source if is_for_lack_of_trust(each) else ""
        yield Measure.TOOL, each.tool


def _hour(time: datetime) -> int:
    return (time - EPOCH) // HOUR


class DecisionCounts:
    def __init__(self, databases: Sequence[Database]) -> None:
        self._databases = databases
        self._add = databases[0].prepare_insert(databases[0].add_to(counts, "calls"))

    def add(self, connection: Connection, batch: Sequence[Decision]) -> None:
        self._add(connection, count_rows(batch))

    def remove(self, connection: Connection, batch: Sequence[Decision]) -> None:
        self._add(connection, rows := count_rows(batch, -1))
        execute_each(connection, _DROP_EMPTY, rows)

    def hourly(self, tenant: Tenant, measure: Measure, since: datetime, until: datetime) -> Counter[datetime]:
        found: Counter[datetime] = Counter()
        for database in self._databases:
            for hour, calls in database.rows(_HOURLY, **_period(tenant, measure, since, until)):
                found[EPOCH + hour * HOUR] += calls
        return found

    def top(self, tenant: Tenant, measure: Measure, since: datetime, until: datetime, limit: int) -> list[Count]:
        period, found = _period(tenant, measure, since, until), Counter[str]()
        # Each file's leaders are totalled in the other file too, so every count that is shown is exact.
        leading = _BY_NAME.order_by(_TOTAL.desc(), counts.c.name).limit(limit)
        leaders = [dict(database.rows(leading, **period)) for database in self._databases]
        names = {name for each in leaders for name in each}
        for database, own in zip(self._databases, leaders, strict=True):
            found.update(own)
            if len(own) == limit and (others := names - own.keys()):
                found.update(dict(database.rows(_BY_NAME.where(counts.c.name.in_(others)), **period)))
        return [Count(name, int(found[name])) for name in sorted(found, key=lambda name: (-found[name], name))[:limit]]

    def tenants(self) -> set[Tenant]:
        return {name for database in self._databases for (name,) in database.rows(_TENANTS)}


def _period(tenant: Tenant, measure: Measure, since: datetime, until: datetime) -> dict[str, Any]:
    return {"measure": measure.value, "tenant": term(tenant), "since": _hour(since), "until": _hour(until)}
