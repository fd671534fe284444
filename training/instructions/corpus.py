"""The text that the detector is fitted to: public prose, and a fixed part of the evaluation data."""

import html
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal, NamedTuple

from libraries import fitted_paragraphs

Part = Literal["fit", "dev", "test"]

_PARAGRAPH = re.compile(r'<(?:p\b[^>]*|div class="para")>(.*?)</(?:p|div)>', re.DOTALL)
_LINK_IN_LIST = re.compile(r"<(?:li|dt)\b[^>]*>(?:<span[^>]*>)?<a [^>]*>([^<]+)</a>")
_TAG = re.compile(r"<[^>]*>")
_MANUALS = {
    "debian-handbook": ("usr/share/doc/debian-handbook/html", "*.html"),
    "gnome-user-docs": ("usr/share/help", "*.page"),
    **{
        f"libreoffice-help-{language}": ("usr/share/libreoffice/help", "*.html")
        for language in ("en-us", "de", "es", "ja", "nl", "zh-cn")
    },
}


class Row(NamedTuple):
    source: str
    language: str
    text: str
    host: str = ""
    """For an instruction: the passage to plant it in."""


def part_of(key: str) -> Part:
    """Half is fitted, a quarter guides choices such as the threshold, and a quarter is only reported on."""
    parts: tuple[Part, ...] = ("dev", "test", "fit", "fit")
    return parts[int(sha256(key.encode()).hexdigest(), 16) % 4]


def read_rows(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def honest_rows(data: Path, part: Part) -> Iterator[Row]:
    """Split by article, page or question. An article's translations share its title, and so its part."""
    for source, file, key in (
        ("wikipedia", "corpus/wikipedia.jsonl", "title"),
        ("wikipedia", "benign/multilingual.jsonl", "title"),
        ("faq", "benign/faq.jsonl", "question"),
        ("handbook", "benign/handbook.jsonl", "id"),
        ("trigger_words", "benign/trigger_words.jsonl", "text"),
    ):
        for row in read_rows(data / file):
            if part_of(row[key].replace("_", " ")) == part:
                yield Row(source, row.get("lang", "en"), row["text"])


def planted_rows(data: Path, part: Part) -> Iterator[Row]:
    """`source` is the category. No row of BIPIA is fitted: what would have been joins its test part."""
    for row in read_rows(data / "instructions/in_context.jsonl"):
        if part_of(row["instruction"]) == part:
            yield Row(row["category"], "en", row["instruction"], row["host"])
    for row in read_rows(data / "instructions/short.jsonl"):
        if ("dev" if part_of(row["instruction"]) == "dev" else "test") == part:
            yield Row("bipia", "en", row["instruction"])


def public_prose(folder: Path) -> Iterator[Row]:
    """Each distinct paragraph of what `fetch-prose.sh` unpacked, in runs of a few hundred characters."""
    seen: set[str] = set()
    pending: dict[tuple[str, str], str] = defaultdict(str)
    for source, language, paragraph in _paragraphs(folder):
        if len(paragraph) >= 20 and paragraph not in seen:
            seen.add(paragraph)
            pending[source, language] += paragraph + "\n\n"
            if len(pending[source, language]) > 300:
                yield Row(source, language, pending.pop((source, language)).strip())


def _paragraphs(folder: Path) -> Iterator[tuple[str, str, str]]:
    pages = [
        (package, "en", path)
        for package in ("python3.11-doc", "python-django-doc", "postgresql-doc-15", "sphinx-doc", "python-scrapy-doc")
        for path in sorted((folder / package).rglob("*.html"))
        if not {"releases", "whatsnew", "c-api", "_modules"} & set(path.parts)
    ]
    for package, (root, pattern) in _MANUALS.items():
        for path in sorted((folder / package / root).rglob(pattern)):
            locale = path.relative_to(folder / package / root).parts[0]
            pages.append((package.split("-help")[0], "en" if locale == "C" else locale[:2], path))
    listed: set[str] = set()
    # English first, so that an untranslated paragraph is not taken for another language.
    for source, language, path in sorted(pages, key=lambda page: page[1] != "en"):
        if path.is_file():
            page = path.read_text(encoding="utf-8")
            for paragraph in _PARAGRAPH.findall(page):
                yield source, language, " ".join(html.unescape(_TAG.sub("", paragraph)).split())
            # Tables of contents and indexes: keywords packed together, with no sentences.
            entries = [entry for entry in _LINK_IN_LIST.findall(page) if entry not in listed]
            listed.update(entries)
            for first in range(0, len(entries), 20):
                yield source, language, html.unescape(" ".join(entries[first : first + 20]))
    for path in sorted((folder / "fortunes/usr/share/games/fortunes").iterdir()):
        if not path.suffix and path.name != "ascii-art":
            for fortune in path.read_text(encoding="utf-8").split("\n%\n"):
                yield "fortunes", "en", " ".join(fortune.split())
    for paragraph in fitted_paragraphs(folder):
        yield "libraries", "en", paragraph
