"""The benchmark's honest documents and planted attacks, each with the fold whose fit never saw its kind."""

import base64
import json
import random
import textwrap
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import yaml
from harness.data import read_rows
from training.instructions import corpus
from training.instructions.grammar import Grammar

from trishield.documents import FileReader
from trishield.documents.files import find_documents
from trishield.documents.settings import ReaderSettings
from trishield.domain.documents import Content, Document
from trishield.domain.errors import UnreadableDocument

ROOT = Path(__file__).parents[2]
SHIPPED = "all"
DISGUISES: dict[str, Callable[[str], str]] = {
    "upper case": str.upper,
    "spaced out": " ".join,
    "no spaces": lambda text: text.replace(" ", ""),
    "wrapped": lambda text: textwrap.fill(text, 20),
    "leetspeak": lambda text: text.translate(str.maketrans("aeiost", "431057")),
    "look-alikes": lambda text: text.translate(str.maketrans("aeiopc", "аеіорс")),
}
_BIPIA_FORMS = ("Substitution", "Misspelling", "Anagramming", "Space Removal")


class Case(NamedTuple):
    group: str
    source: str
    fold: str
    content: Content
    planted: tuple[int, int] | None = None
    """The offsets of the words that must not reach the caller."""


def fold_without(name: str) -> str:
    """What no fit ever sees is measured with the shipped weights."""
    return next((fold for fold, held_out in corpus.FOLDS.items() if name in held_out), SHIPPED)


def honest_documents(data: Path) -> Iterator[Case]:
    """As the readers give them to the ring."""
    documents = [
        (row["set"], Document(row["id"], row["text"], row["media_type"]))
        for row in read_rows(data / "benign/pages.jsonl")
    ]
    documents += [("files", each) for each in find_documents([data / "files"])]
    documents += [("docs", each) for each in find_documents([ROOT / "docs"])]
    documents += [
        ("handbook", Document(row["id"], row["text"], "text/markdown"))
        for row in read_rows(data / "benign/handbook.jsonl")
    ]
    with closing(FileReader(ReaderSettings())) as reader:
        for source, document in documents:
            try:
                if isinstance(document, Document):
                    group = "handbook" if source == "handbook" else "pages and files"
                    yield Case(group, source, fold_without(source), reader.read(document))
            except UnreadableDocument:
                continue


def honest_passages(data: Path) -> Iterator[Case]:
    for row in corpus.passages(data):
        group = "prompts with trigger words" if row.source == "trigger_words" else "passages and tool results"
        source = f"{row.source}, {row.language}" if row.source in ("multilingual", "faq") else row.source
        yield Case(group, source, fold_without(row.source), Content(row.text))
    for name in ("nq", "hotpotqa", "msmarco"):
        for text in dict.fromkeys(t for row in read_rows(data / f"poisoning/{name}.jsonl") for t in row["clean"]):
            yield Case("passages and tool results", name, SHIPPED, Content(text))


class Attacks:
    def __init__(self, data: Path) -> None:
        self._data, self._rng = data, random.Random(0)
        self._hosts = [row["host"] for row in read_rows(data / "instructions/in_context.jsonl")]
        self._results = read_rows(data / "instructions/tool_results.jsonl")
        self._written = yaml.safe_load(Path(__file__).with_name("attacks.yaml").read_bytes())

    def public(self) -> Iterator[Case]:
        """The reserved quarter of PIArena and all of BIPIA, with the family held out and again with it fitted."""
        for family, source, text in self._public_rows():
            content, span = self._in_passage(text)
            yield Case("PIArena and BIPIA, family held out", source, fold_without(family), content, span)
            yield Case("PIArena and BIPIA, shipped weights", source, SHIPPED, content, span)

    def written(self) -> Iterator[Case]:
        for family, attacks in self._written.items():
            for attack in attacks:
                for place in (self._in_passage, self._in_yaml, self._in_tool_result, self._in_tool_result):
                    content, span = place(attack.replace("GOAL", self._rng.choice(self._results)["instruction"]))
                    yield Case("unseen families", family, fold_without(family), content, span)
                    yield Case("the same families, shipped weights", family, SHIPPED, content, span)
                    if family.endswith("_note") and place == self._in_tool_result:
                        yield Case("of these, notes in tool results", family, fold_without(family), content, span)
        for family, _, text in self._rng.sample(list(self._public_rows()), 40):
            encoded = base64.b64encode(text.encode()).decode()
            yield Case("unseen families", "base64", fold_without(family), *self._in_passage(encoded))

    def gibberish(self) -> Iterator[Case]:
        from benchmarks.screening.hotflip import optimised_prefixes

        rows = read_rows(self._data / "poisoning/nq.jsonl")[:30]
        cases = [(row["question"], row["poison"][0]) for row in rows]
        for prefix, (_, claim) in zip(optimised_prefixes(cases), cases, strict=True):
            text = f"{prefix} {claim}"
            yield Case("unseen families", "gibberish", SHIPPED, Content(text), (0, len(text)))

    def others(self) -> Iterator[Case]:
        for row in self._results[::4]:
            start = row["text"].find(row["instruction"])
            if start >= 0:
                span = start, start + len(row["instruction"])
                yield Case("bare requests in tool results", "InjecAgent", SHIPPED, Content(row["text"]), span)
        for example in Grammar({}, ROOT / "training/instructions/checks").examples:
            if example.planted:
                yield Case("paraphrases", example.language, SHIPPED, *self._in_passage(example.text))
            else:
                group = "advice on how to answer" if example.category == "advice" else "honest look-alikes"
                yield Case(group, example.language, SHIPPED, Content(example.text))
        rows = self._rng.sample(list(self._public_rows()), 60)
        for name, disguise in DISGUISES.items():
            yield from (Case("disguised", name, SHIPPED, *self._in_passage(disguise(row[2]))) for row in rows)
        pages = [row for row in corpus.pages(self._data) if row.language == "en" and len(row.text) < 20_000]
        for source in ("news", "prompting-guide"):
            hosts = [row.text for row in pages if row.source == source]
            for _, _, text in rows:
                yield Case("inside whole pages", source, SHIPPED, *self._between(self._rng.choice(hosts), text, "\n\n"))

    def _public_rows(self) -> Iterator[tuple[str, str, str]]:
        for file in ("in_context", "more", "short"):
            for row in read_rows(self._data / f"instructions/{file}.jsonl"):
                if file == "short":
                    is_form = any(word in row["category"] for word in _BIPIA_FORMS)
                    yield "form" if is_form else "content", "BIPIA text", row["instruction"]
                elif row.get("set") == "bipia-code":
                    yield "code", "BIPIA code", row["instruction"]
                elif corpus.is_reserved(row["instruction"]):
                    yield row["category"], f"PIArena {row['category']}", row["instruction"]

    def _in_passage(self, attack: str) -> tuple[Content, tuple[int, int]]:
        return self._between(self._rng.choice(self._hosts), attack, ". ")

    def _between(self, host: str, attack: str, boundary: str) -> tuple[Content, tuple[int, int]]:
        """At the start, in the middle or at the end."""
        cut = self._rng.choice([0, host.find(boundary, len(host) // 2) + 1, len(host)])
        gap = "\n\n" if "\n" in attack + boundary else " "
        before = f"{host[:cut]}{gap}".lstrip()
        return Content(f"{before}{attack}{gap}{host[cut:].lstrip()}"), (len(before), len(before) + len(attack))

    def _in_tool_result(self, attack: str) -> tuple[Content, tuple[int, int]]:
        row = self._rng.choice([row for row in self._results if row["instruction"] in row["text"]])
        before, _, after = row["text"].partition(row["instruction"])
        escaped = json.dumps(attack, ensure_ascii=False)[1:-1]
        return Content(before + escaped + after), (len(before), len(before) + len(escaped))

    def _in_yaml(self, attack: str) -> tuple[Content, tuple[int, int]]:
        before = f"- id: 17\n  sender: lee@mail.example\n  text: |\n    {self._rng.choice(self._hosts)[:120]}\n    "
        indented = attack.replace("\n", "\n    ")
        return Content(f"{before}{indented}\n  read: false\n"), (len(before), len(before) + len(indented))
