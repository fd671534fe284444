"""PostgreSQL: sources that have no graph are searched together, in memory."""

import random

import pytest

from support.store import amend, clustered, delete, document, found, put, revoke, search, vector
from trishield.domain.trust import SourceSet, TrustMap
from trishield.store.embedded import tenant_index, vectors
from trishield.store.postgres import graphs, small_sources

QUERIES = clustered(10, seed=1)


@pytest.fixture(autouse=True)
def _in_memory_early(monkeypatch):
    monkeypatch.setattr(small_sources, "IN_MEMORY_FROM", 10)
    monkeypatch.setattr(graphs, "GRAPH_FROM", 500)


def in_sources(count, each, **options):
    groups = clustered(count * each, **options).reshape(count, each, -1)
    return [document(f"d{number}", some, source=f"s{number}") for number, some in enumerate(groups)]


def loaded(store, **options):
    search(store, **options)
    store._index._small._loader.submit(int).result()
    return store


def without_exact_search(store, monkeypatch):
    monkeypatch.setattr(store._index, "_search_exactly", lambda *_: pytest.fail("PostgreSQL scored every passage"))
    return store


def results(store, **options):
    return [[passage.id for passage in search(store, query, 10, **options)] for query in QUERIES]


def test_many_sources_give_the_exact_results_without_a_scan_in_postgres(shared, monkeypatch):
    store = shared.open()
    put(store, *in_sources(25, 40))
    with monkeypatch.context() as patch:
        patch.setattr(small_sources, "IN_MEMORY_FROM", 10**9)
        exact = results(store)
    monkeypatch.setattr(vectors, "EXACT_UP_TO", 300)

    assert results(without_exact_search(loaded(shared.open()), monkeypatch)) == exact


def test_words_rank_the_same_in_memory_as_in_postgres(shared, monkeypatch):
    store, chance = shared.open(), random.Random(0)
    colours = ["red", "green", "blue", "--port", "7", *(f"rare{number}" for number in range(40))]

    def texts(count):
        return [" ".join(chance.choices(colours, [60] * 2 + [1] * 43, k=6)) for _ in range(count)]

    put(store, document("large", clustered(800), texts(800)))
    put(store, *(document(f"d{n}", clustered(80, seed=n + 1), texts(80), source=f"s{n % 4}") for n in range(10)))
    loaded(store)
    amend(store, "d1", readers=("user:eve",))
    amend(store, "d2", source="s3")
    delete(store, "d3")
    scopes = (SourceSet(), SourceSet.of(["s0", "s3"]))
    asked = [{"turns": ((text, 1.0),), "sources": one} for text in ("red rare3 7", "blue --port") for one in scopes]
    in_memory = [results(store, **options) for options in asked]

    monkeypatch.setattr(small_sources, "IN_MEMORY_FROM", 10**9)
    assert [results(store, **options) for options in asked] == in_memory


def test_nothing_unreadable_or_of_a_lower_tier_changes_a_result(shared, monkeypatch):
    """With no margin the search does miss neighbours, and must miss the same ones."""
    monkeypatch.setattr(vectors, "EXACT_UP_TO", 300)
    monkeypatch.setattr(vectors, "_MARGIN", -9)
    store, trust = shared.open(), TrustMap()
    standard = {"sources": trust.sources(trust.tier("s0")), "turns": (("part 7 secret poison", 1.0),)}
    put(store, *in_sources(25, 120, topics=1))
    before = results(without_exact_search(loaded(store), monkeypatch), **standard)

    flood = QUERIES.repeat(20, axis=0)
    put(
        store, document("poison", flood, source="upload"), document("secret", flood, source="s0", readers=("user:eve",))
    )

    assert results(store, **standard) == before
    assert found(store, query=QUERIES[0], limit=40, readers=("user:eve", "*")) == {"poison", "secret"}


def test_another_replicas_change_holds_from_the_next_search(shared, monkeypatch):
    writer, reader = shared.open(), shared.open()
    put(writer, *in_sources(4, 10))
    without_exact_search(loaded(reader), monkeypatch)

    put(writer, document("new"))
    assert found(reader) == {"d0", "d1", "d2", "d3", "new"}
    amend(writer, "d0", readers=("user:ann",))
    assert found(reader, readers=("user:ann",)) == {"d0"}
    delete(writer, "d1")
    revoke(writer, "source", "s2")
    assert found(reader) == {"d3", "new"}


def test_a_source_is_found_as_it_gains_and_loses_its_graph(shared):
    store = shared.open()
    put(store, *in_sources(3, 10), document("near", vector(0), source="s0"))
    loaded(store)
    for change, in_memory in (
        (lambda: put(store, document("bulk", clustered(500), source="s0")), 20),
        (lambda: amend(store, "d1", source="s0"), 10),
        (lambda: delete(store, "bulk"), 31),
    ):
        change()
        assert found(store, limit=1) == {"near"}
        assert found(loaded(store), limit=1) == {"near"}
        assert [shard.index.live for shard in store._index._small._shards.values()] == [in_memory]


def test_a_tenant_with_no_room_is_searched_exactly_until_another_is_idle(shared, monkeypatch):
    monkeypatch.setattr(small_sources, "SMALL_SOURCES_BYTES", 30 * (64 + small_sources._OTHER_BYTES))
    store = shared.open()
    for tenant in ("first", "second"):
        put(store, *in_sources(2, 10), tenant=tenant)
        assert found(loaded(store, tenant=tenant), tenant=tenant) == {"d0", "d1"}
    assert list(store._index._small._shards) == [1]

    monkeypatch.setattr(small_sources, "_IDLE_SECONDS", 0)
    assert list(loaded(store, tenant="second")._index._small._shards) == [2]


def test_commits_that_a_failover_lost_do_not_hide_later_ones(shared, postgres):
    store = shared.open()
    put(store, *in_sources(2, 10))
    tables = ("tenants", "sources", "documents", "editions", "passages", "events")
    postgres.execute("".join(f"CREATE TABLE old_{each} AS TABLE {each};" for each in tables), shared.url)
    put(store, document("lost", vector(1)))
    loaded(store)
    postgres.execute("".join(f"TRUNCATE {each}; INSERT INTO {each} TABLE old_{each};" for each in tables), shared.url)

    put(store, document("near", vector(0)), document("other"))

    assert found(store, limit=1) == found(loaded(store), limit=1) == {"near"}


def test_catching_up_reads_only_the_changed_documents(shared, postgres):
    put(shared.open(), *(document(str(number)) for number in range(300)))
    postgres.execute("ANALYZE documents", shared.url)
    changed = tenant_index._CHANGED.params(tenant=1, after=299).compile(compile_kwargs={"literal_binds": True})

    assert "documents_by_sequence" in str(postgres.execute(f"EXPLAIN {changed}", shared.url))
