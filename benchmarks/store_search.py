"""Writes, search time, recall, memory and start-up of either store, at a given size.

    python -m benchmarks.store_search --data DIR --work DIR --passages 100000 load time recall delete recall

The store stays in `--work` (or at `--postgres URL`), and `load` adds what is missing, so steps can run one at a time.
Run `time` in a process of its own for the start-up and memory figures.
"""

import argparse
import os
import resource
import threading
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from harness.data import add_data_option

from trishield.domain.records import replace

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the server does

import numpy as np
from benchmarks.store_corpus import BLOCK, DIMENSION, EMBEDDER, READERS, Corpus, decision, recall, timed

from trishield.domain.ids import DEFAULT_TENANT, DocumentId, Tenant, Vectors
from trishield.domain.ledger import Batch, Change, EventKind, State
from trishield.domain.passages import Passage
from trishield.domain.search import Search
from trishield.domain.trust import SERVED_TIERS, TrustMap
from trishield.pipeline.ports import Store

QUERIES = 200


def deleted(positions: np.ndarray) -> np.ndarray:
    """Four in seven, whoever may read them."""
    return positions // BLOCK % 7 < 4


def tier_searches(query: Vectors, reader: str) -> list[Search]:
    """What one Retrieve asks. The corpus is all in one tier."""
    readers = frozenset({"*", reader})
    return [Search(DEFAULT_TENANT, query, 20, readers, TrustMap().sources(tier)) for tier in SERVED_TIERS]


def write(store: Store, batch: Batch, tenant: Tenant = DEFAULT_TENANT) -> None:
    store.write(tenant, [change.head.id for change in batch.changes], lambda _: batch)


def load(store: Store, corpus: Corpus, size: int) -> None:
    count, wall, cpu = 0, 0.0, 0.0
    for number in range(size // BLOCK):
        if not store.access_snapshot(DEFAULT_TENANT, [DocumentId(str(number * BLOCK // corpus.per_document))]).heads:
            batch = corpus.batch(number)
            wall, cpu = wall - time.perf_counter(), cpu - time.process_time()
            write(store, batch)
            count, wall, cpu = count + BLOCK, wall + time.perf_counter(), cpu + time.process_time()
    if count:
        print(f"wrote {count:,} passages: {count / wall:,.0f} a second, {count / cpu:,.0f} a CPU second")


def search_each(store: Store, searches: list[Search]) -> list[list[Passage]]:
    return [store.search(search) for search in searches]


def measure(store: Store, corpus: Corpus, size: int) -> None:
    queries = corpus.queries[:QUERIES]
    print("first search:", timed([partial(search_each, store, tier_searches(queries[0], READERS["100%"]))]))
    for share, reader in READERS.items():
        print(
            f"search, {share} readable:", timed(partial(search_each, store, tier_searches(q, reader)) for q in queries)
        )
    worded = (
        [replace(one, turns=((question, 1.0),)) for one in tier_searches(query, READERS["100%"])]
        for question, query in zip(corpus.questions, queries, strict=False)
    )
    print("search by words too:", timed(partial(search_each, store, searches) for searches in worded))
    strangers = (
        [replace(one, readers=one.readers | {f"user:{number}"}) for one in tier_searches(query, READERS["100%"])]
        for number, query in enumerate(queries)
    )
    print("search, a new user each time:", timed(partial(search_each, store, searches) for searches in strangers))
    picks = np.random.default_rng(0).integers(size // corpus.per_document, size=(QUERIES, 15)).tolist()
    print(
        "standing, 15 ids:", timed(partial(store.access_snapshot, DEFAULT_TENANT, list(map(str, ids))) for ids in picks)
    )
    print("record:", timed(partial(store.record, [decision(ids[:5])]) for ids in picks))


def contend(store: Store, corpus: Corpus, size: int) -> None:
    """A Retrieve's search and record, while another thread writes batches as fast as it can. It changes the store."""
    batches = [corpus.batch(size // BLOCK + number) for number in range(10)]
    writer = threading.Thread(target=lambda: [write(store, batch) for batch in batches])

    def retrieve(number: int) -> float:
        start = time.perf_counter()
        search_each(store, tier_searches(corpus.queries[number % QUERIES], READERS["100%"]))
        store.record([decision(range(5))])
        return (time.perf_counter() - start) * 1000

    print(f"before it: median {np.median([retrieve(number) for number in range(QUERIES)]):.1f} ms")
    writer.start()
    times: list[float] = []
    while writer.is_alive():
        times.append(retrieve(len(times)))
    print(f"during a bulk write: {len(times)} calls, median {np.median(times):.1f} ms, worst {max(times):.0f} ms")


def delete(store: Store, corpus: Corpus, size: int) -> None:
    for positions in np.arange(size).reshape(-1, BLOCK):
        ids = {DocumentId(str(at // corpus.per_document)) for at in positions[deleted(positions)]}
        heads = store.access_snapshot(DEFAULT_TENANT, ids).heads
        changes = (Change(EventKind.DELETED, replace(head, state=State.DELETED)) for head in heads.values())
        write(store, Batch(decision([]), tuple(changes)))


def measure_recall(store: Store, corpus: Corpus, size: int) -> None:
    queries = corpus.queries[-QUERIES:]
    after_deletes = (
        store.access_snapshot(DEFAULT_TENANT, [DocumentId("0")]).heads[DocumentId("0")].state is State.DELETED
    )
    positions = np.arange(size)
    readable = np.array([positions // corpus.per_document % 10**power == 0 for power in range(4)])
    allowed = readable & ~(deleted(positions) & after_deletes)
    for (share, reader), truth in zip(READERS.items(), corpus.nearest(queries, allowed), strict=True):
        results = search_each(store, [Search(DEFAULT_TENANT, query, 10, frozenset({reader})) for query in queries])
        found = [[int(passage.text.split()[0]) for passage in result] for result in results]
        note = ", after deletes" if after_deletes else ""
        print(f"recall@10, {share} readable{note}: {recall(found, truth):.3f}, fewest results {min(map(len, found))}")


def read_through(folder: Path) -> None:
    """Puts the store in the system's file cache, where a serving one is. The store's own caches stay cold."""
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            while file.read(2**24):
                pass


STEPS = {"load": load, "time": measure, "recall": measure_recall, "contend": contend, "delete": delete}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_data_option(parser)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--postgres", metavar="URL")
    parser.add_argument("--passages", type=int, default=100_000)
    parser.add_argument("--per-document", type=int, default=10, choices=[1, 10, 100], help="passages")
    parser.add_argument("--sources", type=int, default=1, help="of equal size, all in one tier")
    parser.add_argument("steps", nargs="+", choices=STEPS)
    arguments = parser.parse_args()
    corpus = Corpus(arguments.data, arguments.work, arguments.per_document, arguments.sources)
    folder = arguments.work / f"store-{arguments.passages}-{arguments.per_document}-{arguments.sources}"
    if "time" in arguments.steps:
        read_through(folder)
    start = time.process_time()
    from trishield.store import open_store

    with closing(open_store(arguments.postgres, folder, EMBEDDER, DIMENSION)) as store:
        print(f"import and open: {time.process_time() - start:.2f} s CPU")
        for step in arguments.steps:
            STEPS[step](store, corpus, arguments.passages)
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB")


if __name__ == "__main__":
    main()
