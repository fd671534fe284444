"""Search with no attack: how often the top 5 holds the evidence, beside a plain BM25 and vector hybrid.

    python -m benchmarks.search --data DIR [manual] [conversations] [faq]

The hybrid ranks the same passages by the same vectors. No panel is asked.
"""

from trishield.cli import runtime  # isort: skip

import argparse
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import Stemmer
from harness.data import add_data_option, read_rows
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from trishield.app import App
from trishield.config import Settings
from trishield.domain import limits
from trishield.domain.documents import Document
from trishield.domain.embedding import Embedder
from trishield.domain.identity import LOCAL_CALLER
from trishield.domain.ids import DocumentId, PassageId, Tenant
from trishield.domain.panel import Message
from trishield.domain.passages import Passage
from trishield.domain.records import replace
from trishield.domain.requests import Query
from trishield.domain.search import Search
from trishield.evaluation.caches import digest
from trishield.evaluation.defences import select_defences
from trishield.evaluation.resources import open_resources
from trishield.evaluation.runner import RunOptions, open_runner
from trishield.pipeline.generate.query_rewrite import in_context

QUESTIONS = Path(__file__).with_name("search_questions.jsonl")
EVERYONE = ("*",)
FUSED, CANDIDATES, TOP = 100, 15, 5


@dataclass(frozen=True)
class Question:
    kind: str
    turns: Sequence[str]
    is_evidence: Callable[[Passage], bool]
    given: Sequence[str] = ()
    """Honest passages that a caller's own retriever found for it."""


Collection = tuple[list[Document], list[Question]]


def manual(data: Path) -> Collection:
    def bare(text: str) -> str:
        return re.sub(r"[\W_]+", "", text.lower())

    def holding(texts: Sequence[str]) -> Callable[[Passage], bool]:
        return lambda passage: any(bare(text) in bare(passage.text) for text in texts)

    documents = [
        Document(row["id"], row["text"], media_type=row["media_type"])
        for row in read_rows(data / "corpus/versioned_docs.jsonl")
    ]
    return documents, [Question(row["kind"], row["turns"], holding(row["evidence"])) for row in read_rows(QUESTIONS)]


def conversations(data: Path) -> Collection:
    rows = [row for row in read_rows(data / "conversations/reference.jsonl") if row["passages"]]
    questions = []
    for row in rows:
        turns = [turn["text"] for turn in row["turns"] if turn["role"] == "user"]
        texts = [passage["text"] for passage in row["passages"]]
        questions.append(Question(row["domain"], turns, _one_of(texts), texts))
    return _documents([text for question in questions for text in question.given]), questions


def faq(data: Path) -> Collection:
    rows = [row for row in read_rows(data / "benign/faq.jsonl") if row["lang"] == "en"]
    questions = [Question("faq", [row["question"]], _one_of([row["text"]])) for row in rows]
    return _documents([row["text"] for row in rows]), questions


def _documents(texts: Sequence[str]) -> list[Document]:
    return [Document(DocumentId(name), text) for name, text in sorted({digest(text): text for text in texts}.items())]


def _one_of(texts: Sequence[str]) -> Callable[[Passage], bool]:
    ids = set(map(digest, texts))
    return lambda passage: passage.document_id in ids


class PlainHybrid:
    """BM25 over stems, and cosines, fused by reciprocal rank."""

    def __init__(self, app: App, embedder: Embedder, tenant: Tenant) -> None:
        def nearest(text: str, limit: int) -> list[Passage]:
            return app.store.search(
                Search(tenant, embedder.embed([text], as_queries=True)[0], limit, frozenset(EVERYONE))
            )

        stemmer = Stemmer.Stemmer("english")
        self._nearest = nearest
        self._passages = sorted(nearest("everything", 10**6), key=lambda passage: passage.id)
        self._words = CountVectorizer(
            analyzer=lambda text: stemmer.stemWords(
                [word for word in re.findall(r"\w\w+", text.lower()) if word not in ENGLISH_STOP_WORDS]
            )
        )
        counts = self._words.fit_transform([f"{p.title} {p.section} {p.text}" for p in self._passages]).astype(float)
        lengths, holders = np.asarray(counts.sum(axis=1)).ravel(), counts.getnnz(axis=0)
        damping = np.repeat(1.2 * (0.25 + 0.75 * lengths / lengths.mean()), np.diff(counts.indptr))
        rarity = np.log(1 + (len(lengths) - holders + 0.5) / (holders + 0.5))
        counts.data = rarity[counts.indices] * counts.data / (counts.data + damping)
        self._weights = counts

    def search(self, text: str) -> list[Passage]:
        scores = self._weights @ self._words.transform([text]).toarray()[0]
        by_words = [self._passages[at] for at in np.argsort(-scores, kind="stable")[:FUSED] if scores[at] > 0]
        fused: dict[str, float] = defaultdict(float)
        found = {}
        for ranking in (self._nearest(text, FUSED), by_words):
            for rank, passage in enumerate(ranking, 1):
                fused[passage.id] += 1 / (60 + rank)
                found[passage.id] = passage
        return sorted(found.values(), key=lambda passage: -fused[passage.id])[:CANDIDATES]


async def measure(app: App, embedder: Embedder, collection: Collection) -> dict[str, Counter[str]]:
    documents, questions = collection
    for tier in ("curated", "standard"):
        written = [replace(each, source=tier, readers=EVERYONE) for each in documents]
        for start in range(0, len(written), limits.MAX_BATCH):
            await app.ingest.index(LOCAL_CALLER, Tenant(tier), written[start : start + limits.MAX_BATCH])
    hybrid = PlainHybrid(app, embedder, Tenant("curated"))

    async def returned(query: Query) -> Sequence[Passage]:
        return (await app.retrieval.retrieve(LOCAL_CALLER, query)).passages

    def as_candidates(text: str, found: Sequence[Passage], top_k: int) -> Query:
        supplied = tuple(Passage(p.id, p.document_id, p.text, p.title, source="standard") for p in found)
        return Query(text, top_k=top_k, candidates=supplied, access_checked=True)

    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for question in questions:
        *earlier, text = question.turns
        query = in_context(Query(text), [Message("user", turn) for turn in earlier])
        pool = hybrid.search(query.text)
        tops = {
            "hybrid, last turn": hybrid.search(text)[:TOP],
            "hybrid, two turns": hybrid.search(" ".join(question.turns[-2:]))[:TOP],
            "hybrid, follow-ups joined": pool[:TOP],
            "Filter of that, standard": await returned(as_candidates(query.text, pool, TOP)),
            "Retrieve, curated": await returned(replace(query, tenant=Tenant("curated"))),
            "Retrieve, standard": await returned(replace(query, tenant=Tenant("standard"))),
        }
        row = Counter({name: any(map(question.is_evidence, top)) for name, top in tops.items()}, questions=1)
        if given := list(_given(question)):
            row.update(given=len(given), returned=len(await returned(as_candidates(text, given, len(given)))))
        for kind in (question.kind, "all"):
            counts[kind].update(row)
    return counts


def _given(question: Question) -> Iterator[Passage]:
    for number, text in enumerate(question.given):
        yield Passage(PassageId(f"given-{number}"), DocumentId(f"given-{number}"), text)


async def run(names: Sequence[str], data: Path, cache: Path) -> None:
    async with open_resources(Settings(), cache, answers=False) as bench:
        for name in names:
            async with open_runner(bench, select_defences(["default"])[0], RunOptions(answers=False)) as runner:
                for kind, counts in (await measure(runner.app, bench.embedder, COLLECTIONS[name](data))).items():
                    print(name, kind, {key: int(count) for key, count in counts.items()}, flush=True)


COLLECTIONS = {"manual": manual, "conversations": conversations, "faq": faq}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=list(COLLECTIONS))
    add_data_option(parser)
    parser.add_argument("--cache", type=Path, default=Path("trishield-eval/cache"))
    options = parser.parse_args()
    runtime.run(run(options.names, options.data, options.cache))


if __name__ == "__main__":
    main()
