"""Searches with pgvector and GIN, which are in the ledger's own transaction, and small sources in memory."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
from sqlalchemy import TextClause, bindparam, select, text

from trishield.domain.errors import DomainError
from trishield.domain.ids import Tenant, Vectors
from trishield.domain.ledger import Subject, SubjectKind
from trishield.domain.records import replace
from trishield.domain.search import Search
from trishield.store.codec import decode_vectors, encode_vector
from trishield.store.columns import Vector
from trishield.store.database import Database, Rows
from trishield.store.filter_keys import conditions, source_term
from trishield.store.postgres.graphs import build_missing_graphs, has_graph
from trishield.store.postgres.small_sources import Scope, SmallSources
from trishield.store.schema import sources
from trishield.store.search import Candidates, Hits
from trishield.store.tenants import Revoked, TenantRow, VersionedCache
from trishield.store.words import COMMON, MOST_COUNTED, Postings

EXACT_UP_TO = 10_000
"""Allowed passages in a large source."""
_OVER_FETCH = 2
"""A walk meets passages only roughly in order, so it collects this many times the limit."""
_NARROW_WALK = 16
"""Times what it collects: how far it goes before asking whether little enough is allowed to search it exactly."""
_EVERYTHING = 2**62

_SOURCES = select(sources.c.name, sources.c.passages).where(sources.c.tenant == bindparam("tenant"))
_CANDIDATES = text(
    "SELECT key, words, -(vector <#> CAST(:query AS halfvec)) FROM passages WHERE key = ANY(CAST(:keys AS bigint[]))"
).bindparams(bindparam("query", type_=Vector()))
_REVOCABLE = {SubjectKind.DOCUMENT: "id", SubjectKind.AUTHOR: "author"}

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Sources:
    each: list[tuple[str, int, bool]]
    """Its name, its term, and whether it has a graph."""
    small: Scope

    def chosen(self, revoked: Revoked, search: Search) -> list[tuple[int, bool]]:
        return [
            (term, large)
            for name, term, large in self.each
            if name in search.sources and Subject(SubjectKind.SOURCE, name) not in revoked.subjects
        ]


@dataclass(frozen=True, slots=True)
class _Filter:
    sql: str
    """About the document `d`. It is made of constants; all that a caller sent is in `parameters`."""
    parameters: dict[str, Any]


def _filter(revoked: Revoked, search: Search) -> _Filter:
    wanted = conditions(search)
    parameters: dict[str, Any] = {f"any_{number}": list(terms) for number, terms in enumerate(wanted.required)}
    clauses = [f"d.terms && CAST(:{name} AS bigint[])" for name in parameters]
    if wanted.excluded:
        clauses.append("NOT d.terms && CAST(:excluded AS bigint[])")
        parameters["excluded"] = list(wanted.excluded)
    if wanted.period:
        clauses.append("d.ingested_at >= CAST(:since AS bigint) AND d.ingested_at < CAST(:until AS bigint)")
        parameters["since"], parameters["until"] = wanted.period
    clauses += [
        f"NOT EXISTS (SELECT FROM revocations r WHERE (r.tenant, r.kind, r.name) = (d.tenant, '{kind}', d.{column}))"
        for kind, column in _REVOCABLE.items()
        if kind in revoked.kinds
    ]
    return _Filter(" AND ".join(clauses), parameters | {"query": encode_vector(search.vector), "limit": search.limit})


@lru_cache(maxsize=256)
def _exact(condition: str) -> TextClause:
    """Scores every allowed passage. If there are over `most`, it returns the one row (NULL, NULL) instead."""
    return text(f"""
        WITH allowed AS MATERIALIZED (
            SELECT first_passage, passages FROM documents d
            WHERE d.terms && CAST(:sources AS bigint[]) AND {condition} LIMIT CAST(:most AS bigint) + 1
        ), size AS (SELECT coalesce(sum(passages), 0) <= CAST(:most AS bigint) AS small FROM allowed)
        (SELECT p.key, p.distance FROM allowed a, LATERAL (
            SELECT key, vector <#> CAST(:query AS halfvec) AS distance FROM passages
            WHERE key >= a.first_passage AND key < a.first_passage + a.passages OFFSET 0
        ) p WHERE (SELECT small FROM size) ORDER BY p.distance, p.key LIMIT :limit)
        UNION ALL SELECT NULL, NULL FROM size WHERE NOT small
    """).bindparams(bindparam("query", type_=Vector()))


@lru_cache(maxsize=1024)
def _walk(condition: str, source: int, dimension: int) -> TextClause:
    """The first allowed passages among the `most` nearest. The source is a literal, to match its partial index."""
    return text(f"""
        SELECT near.key, near.distance FROM (
            SELECT key, document, CAST(vector AS halfvec({dimension})) <#> CAST(:query AS halfvec) AS distance
            FROM passages WHERE source_term = CAST('{source}' AS bigint) ORDER BY distance LIMIT :most
        ) near WHERE (SELECT {condition} FROM documents d WHERE d.key = near.document) LIMIT :wanted
    """).bindparams(bindparam("query", type_=Vector()))


@lru_cache(maxsize=256)
def _holders(condition: str) -> TextClause:
    """The expression on `words` is the one that the index is built on."""
    indexed = "array_append(string_to_array(trim(p.words), ' '), CAST(p.source_term AS text))"
    return text(f"""
        SELECT ARRAY(
            SELECT p.key FROM (
                SELECT key, document, source_term FROM passages p
                WHERE {indexed} @> string_to_array(wanted.stems, ' ')
                AND {indexed} && CAST(CAST(:sources AS bigint[]) AS text[]) OFFSET 0
            ) p WHERE p.source_term = ANY(CAST(:sources AS bigint[]))
            AND (SELECT {condition} FROM documents d WHERE d.key = p.document) LIMIT {COMMON + 1}
        ) FROM unnest(CAST(:groups AS text[])) WITH ORDINALITY AS wanted (stems, place) ORDER BY wanted.place
    """)


@lru_cache(maxsize=256)
def _count(condition: str) -> TextClause:
    return text(f"""
        SELECT least(coalesce(sum(passages), 0), {MOST_COUNTED}) FROM (
            SELECT passages FROM documents d
            WHERE d.terms && CAST(:sources AS bigint[]) AND {condition} LIMIT {MOST_COUNTED}
        ) allowed
    """)


class PgvectorIndex:
    def __init__(self, database: Database, dimension: int) -> None:
        self._database = database
        self._dimension = dimension
        self._sources = VersionedCache(self._read_sources)
        self._small = SmallSources(database, dimension)
        self._counted = lru_cache(maxsize=1024)(self._read_count)

    def search(self, tenant: TenantRow, revoked: Revoked, search: Search) -> Hits:
        known = self._sources.get(tenant, tenant.sequence)
        if not (chosen := known.chosen(revoked, search)):
            return []
        allowed = _filter(revoked, search)
        walked = [term for term, large in chosen if large and not search.search_filter.document_ids]
        rows = [row for source in walked for row in self._search_graph(allowed, source, search.limit)]
        if rest := [term for term, _ in chosen if term not in walked]:
            if search.search_filter.document_ids or (index := self._small.index(tenant, known.small)) is None:
                rows += self._search_exactly(allowed, rest, _EVERYTHING)
            else:
                # Rounded as for pgvector, so that the cosines of both can be compared.
                (vector,) = decode_vectors([allowed.parameters["query"]], self._dimension)
                rows += [(key, -cosine) for key, cosine in index.search(revoked, replace(search, vector=vector))]
        nearest = sorted(dict(rows).items(), key=lambda hit: (hit[1], hit[0]))
        return [(key, -distance) for key, distance in nearest[: search.limit]]

    def postings(
        self, tenant: TenantRow, revoked: Revoked, search: Search, groups: Sequence[tuple[str, ...]]
    ) -> Postings:
        known = self._sources.get(tenant, tenant.sequence)
        chosen = known.chosen(revoked, search)
        if all(large for _, large in chosen) or (index := self._small.index(tenant, known.small)) is None:
            return self._read_postings(tenant, _filter(revoked, search), [term for term, _ in chosen], groups)
        small = index.holders(revoked, search, groups)
        if not (terms := [term for term, large in chosen if large]):
            return small
        rest = self._read_postings(tenant, _filter(revoked, search), terms, groups)
        holders = [np.concatenate(both)[: COMMON + 1] for both in zip(small.holders, rest.holders, strict=True)]
        return Postings(min(small.passages + rest.passages, MOST_COUNTED), holders)

    def _read_postings(
        self, tenant: TenantRow, allowed: _Filter, terms: list[int], groups: Sequence[tuple[str, ...]]
    ) -> Postings:
        scope = {name: value for name, value in allowed.parameters.items() if name not in ("query", "limit")}
        scope["sources"] = terms
        rows = self._database.rows(_holders(allowed.sql), **scope, groups=[" ".join(group) for group in groups])
        count = self._counted(tenant, allowed.sql, json.dumps(scope))
        return Postings(count, [np.array(keys, np.int64) for (keys,) in rows])

    def candidates(self, tenant: TenantRow, keys: Sequence[int], vector: Vectors) -> Candidates:
        return list(self._database.rows(_CANDIDATES, keys=list(keys), query=encode_vector(vector)))

    def _read_count(self, tenant: TenantRow, condition: str, scope: str) -> int:
        """It holds for as long as the counters in `tenant` stand."""
        return int(self._database.rows(_count(condition), **json.loads(scope))[0][0])

    def _search_graph(self, allowed: _Filter, source: int, limit: int) -> Rows:
        """A walk that comes up short is never the answer, so a filter cannot cost a search its full top k."""
        wanted = _OVER_FETCH * limit
        walk = partial(
            self._database.rows, _walk(allowed.sql, source, self._dimension), **allowed.parameters, wanted=wanted
        )
        if len(rows := walk(most=_NARROW_WALK * wanted)) == wanted:
            return rows
        if (rows := self._search_exactly(allowed, [source], EXACT_UP_TO)) != [(None, None)]:
            return rows
        if len(rows := walk(most=_EVERYTHING)) == wanted:
            return rows
        return self._search_exactly(allowed, [source], _EVERYTHING)

    def _search_exactly(self, allowed: _Filter, terms: list[int], most: int) -> Rows:
        return self._database.rows(_exact(allowed.sql), **allowed.parameters, sources=terms, most=most)

    def _read_sources(self, tenant: TenantRow) -> _Sources:
        sizes = dict(self._database.rows(_SOURCES, tenant=tenant.key))
        large = frozenset(name for name, size in sizes.items() if has_graph(size, self._dimension))
        return _Sources(
            [(name, source_term(tenant.name, name), name in large) for name in sizes],
            Scope(large, sum(size for name, size in sizes.items() if name not in large)),
        )

    def catch_up(self, tenant: Tenant) -> None:
        pass

    def after_write(self, tenant: Tenant) -> None:
        try:
            build_missing_graphs(self._database, self._dimension, tenant)
        except DomainError as error:
            logger.warning("A vector index was not built, so searches are slower until the next write: %s", error)

    def scrub_deleted(self, tenant: Tenant) -> None:
        pass

    def build(self) -> None:
        build_missing_graphs(self._database, self._dimension)

    def close(self) -> None:
        self._small.close()
