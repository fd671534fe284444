"""`Retrieve` beside the unguarded stack: sentence-transformers, flat FAISS and bm25s in the caller's process."""

import random
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from benchmarks.speed.load import RETRIEVE, Call, closed_loop
from benchmarks.speed.rig import Rig, cpu_seconds, report, seconds, timed
from benchmarks.store_corpus import BLOCK, Corpus
from harness.server import Server

from trishield.client import messages as m

CALLERS = 32
_CALLS = 1_500
_FUSED = 20
_ASKER = m.Principal(user="ann", groups=["staff", "team1", "team2"])
_SOURCES = ["curated"] * 4 + ["wiki"] * 5 + ["upload"]


def request(question: str) -> m.RetrieveRequest:
    return m.RetrieveRequest(query=question, principal=_ASKER)


def calls(rig: Rig) -> list[Call]:
    return [(RETRIEVE, request(question).SerializeToString()) for question in rig.questions]


@contextmanager
def loaded_server(rig: Rig, size: int) -> Iterator[Server]:
    """All three tiers; the asker may read about 60% of each. The store is kept in the work folder for the next run."""
    folder = rig.work / f"store-{size}"
    if not (folder / "complete").exists():
        with rig.server(data=folder) as server, server.client() as client:
            client.index(_documents(rig, size), on_batch=lambda response: None)
        (folder / "complete").touch()
    with rig.server(data=folder) as server:
        yield server


def _documents(rig: Rig, size: int) -> Iterator[m.Document]:
    corpus, chance = Corpus(rig.data, rig.work, 1), random.Random(0)
    sentences = [each for row in rig.wikipedia for each in re.split(r"(?<=\.) ", row["text"]) if len(each) > 40]
    for block in range(size // BLOCK):
        for number, vector in enumerate(corpus.block(block), block * BLOCK):
            yield m.Document(
                id=str(number),
                text=" ".join(chance.sample(sentences, 4)),
                source=chance.choice(_SOURCES),
                author=f"author{number % 997}",
                readers=["group:staff" if chance.random() < 0.5 else f"group:team{chance.randrange(10)}"],
                vector=vector.tolist(),
            )


def measure(rig: Rig) -> None:
    for size in (5_000, 100_000):
        with loaded_server(rig, size) as server, server.client() as client:
            cold = timed(client.retrieve, map(request, rig.questions))
            before = cpu_seconds(server)
            rate = closed_loop(server.address, calls(rig), CALLERS, _CALLS)
            cost = 1000 * (cpu_seconds(server) - before) / _CALLS
        search = _unguarded(rig, size)
        peer = timed(search, ([question] for question in rig.questions[:200]))
        batches = [rig.questions[at : at + CALLERS] for at in range(0, 15 * CALLERS, CALLERS)]
        peer_rate = 15 * CALLERS / seconds(lambda: list(map(search, batches)))  # noqa: B023 - called at once
        report(f"`Retrieve`, {size:,} passages, new questions", cold, f"unguarded {peer}", peer.median / cold.median)
        ours = f"{rate:.0f}/s, at {cost:.1f} ms of CPU a call"
        report(f"{CALLERS} callers", ours, f"unguarded, batched {peer_rate:.0f}/s", rate / peer_rate)


def _unguarded(rig: Rig, size: int) -> Any:
    import bm25s
    import faiss
    import Stemmer

    documents, stemmer = list(_documents(rig, size)), Stemmer.Stemmer("english")

    def tokens(texts: list[str]) -> Any:
        return bm25s.tokenize(texts, stopwords="en", stemmer=stemmer, show_progress=False)

    by_meaning, by_words = faiss.IndexFlatIP(len(documents[0].vector)), bm25s.BM25()
    by_meaning.add(np.array([each.vector for each in documents], np.float32))
    by_words.index(tokens([each.text for each in documents]), show_progress=False)
    model = rig.sentence_transformer

    def search(questions: list[str]) -> list[Any]:
        _, near = by_meaning.search(model.encode(questions, normalize_embeddings=True), _FUSED)
        matching, _ = by_words.retrieve(tokens(questions), k=_FUSED, show_progress=False)
        return list(map(_fused, near.tolist(), matching.tolist()))

    return search


def _fused(*rankings: list[int]) -> list[tuple[int, int]]:
    """The top 5 by reciprocal rank."""
    return sum(
        (Counter({key: 1 / rank for rank, key in enumerate(each, 61)}) for each in rankings), Counter()
    ).most_common(5)
