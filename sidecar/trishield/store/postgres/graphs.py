"""One HNSW graph for each large source of each tenant.

A tier is a set of sources, so nothing written to a lower tier, or by another tenant, is ever in a higher one's graph.
"""

from sqlalchemy import bindparam, func, select, text

from trishield.domain.ids import Tenant
from trishield.store.database import Database
from trishield.store.filter_keys import source_term
from trishield.store.schema import sources, tenants

GRAPH_FROM = 5000
"""Passages in a source. Smaller ones are searched together, without a graph."""
_MAX_DIMENSION = 4000
"""pgvector's own limit. Wider vectors get no graph."""
_MAX_BUILD_KB = 2 * 2**20
_PREFIX = "passages_graph_"

_LARGE = select(tenants.c.name, sources.c.name, sources.c.passages).where(
    sources.c.tenant == tenants.c.key, sources.c.passages >= bindparam("least")
)
_LARGE_OF_TENANT = _LARGE.where(tenants.c.name == bindparam("tenant"))
_EXISTS = select(func.to_regclass(bindparam("name")).is_not(None))
_GRAPHS = text(
    "SELECT relname FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid "
    f"WHERE indrelid = 'passages'::regclass AND starts_with(relname, '{_PREFIX}')"
)


def has_graph(passages: int, dimension: int) -> bool:
    return passages >= GRAPH_FROM and dimension <= _MAX_DIMENSION


def build_missing_graphs(database: Database, dimension: int, tenant: Tenant | None = None) -> None:
    """Searches carry on meanwhile, and are right without it. Other writes wait."""
    large = database.rows(_LARGE if tenant is None else _LARGE_OF_TENANT, tenant=tenant, least=GRAPH_FROM)
    for its_tenant, source, passages in large:
        term = source_term(its_tenant, source)
        name = f"{_PREFIX}{term % 2**64:016x}"
        if not has_graph(passages, dimension) or database.rows(_EXISTS, name=name)[0][0]:
            continue
        memory = min(_MAX_BUILD_KB, 2**16 + passages * (2 * dimension + 1024) // 1024)
        with database.transaction() as connection:
            database.lock_schema(connection)
            connection.exec_driver_sql(f"SET LOCAL maintenance_work_mem = {memory}")
            # A parallel build needs that much shared memory, which a container seldom has.
            connection.exec_driver_sql("SET LOCAL max_parallel_maintenance_workers = 0")
            connection.exec_driver_sql(
                f"CREATE INDEX IF NOT EXISTS {name} ON passages "
                f"USING hnsw ((vector::halfvec({dimension})) halfvec_ip_ops) WHERE source_term = '{term}'::bigint"
            )


def drop_graphs(database: Database) -> None:
    with database.transaction() as connection:
        database.lock_schema(connection)
        for name in connection.scalars(_GRAPHS).all():
            connection.exec_driver_sql(f"DROP INDEX {name}")
