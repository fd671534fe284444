"""Versions of one page: which passages they are, and which of them a query wants."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import regex

from trishield.domain.passages import Passage
from trishield.domain.records import replace
from trishield.domain.trust import Tier, author_name
from trishield.rings.retrieval.terms import Floats
from trishield.text.identifiers import holds, identifiers, spelling

_DOTTED = r"\d{1,3}(?:\.\d{1,4}){1,3}(?:\.x)?|\d{1,3}\.x"
_RELEASE = rf"v?(?:{_DOTTED})|v\d{{1,3}}"
_IN_ID = regex.compile(
    rf"(?<=^|/)(?:version-)?({_RELEASE}|latest|stable|current)/"
    rf"|(?:@|(?:^|[-_ ./])(?=v))({_RELEASE})(?=$|[-_ /#]|\.[a-z])",
    regex.IGNORECASE,
)
_WHOLE = regex.compile(_RELEASE, regex.IGNORECASE)
_IN_QUERY = regex.compile(
    rf"(?<![\w.])(?:{_RELEASE}|(?<=\b(?:version|release) )\d{{1,3}})(?!\w|\.\d)", regex.IGNORECASE
)
_SAME_PART = 0.3
"""The share of their word pairs that two versions of one part of a page have in common."""

Number = tuple[float, ...]


@dataclass(frozen=True, slots=True)
class Version:
    page: Hashable
    """Only its own source and author can publish another version of a page."""
    label: str

    def preference(self, named: Sequence[Number]) -> tuple[int, Number]:
        """Higher for a version that the query names, and then for a newer one."""
        number = _number(self.label)
        return max((len(each) for each in named if number[: len(each)] == each), default=0), number


def version_of(passage: Passage) -> Version | None:
    """From the document's id, such as `docs/2.17/faq.md`, or else from a `version` such as 2.17 and its title."""
    page: Hashable
    page, label = _split(passage.document_id)
    if not label:
        label = passage.metadata.get("version", passage.version)
        if not (label and passage.title and _WHOLE.fullmatch(label)):
            return None
        page = (passage.title, frozenset(item for item in passage.metadata.items() if item[0] != "version"))
        if not passage.author and passage.tier < Tier.CURATED:
            # Anyone could give a page this title and a higher version. An id is the calling service's to give.
            page = passage.document_id
    return Version((passage.source, author_name(passage.author), page), label)


def with_version_in_title(passage: Passage) -> Passage:
    version = version_of(passage)
    if version is None or version.label in passage.title:
        return passage
    return replace(passage, title=f"{passage.title} (version {version.label})".lstrip())


def without_repeated_versions(query: str, passages: Sequence[Passage]) -> list[Passage]:
    """Of a text that several versions of a page have word for word, only the preferred one, in the best one's place."""
    kept: dict[int, Passage | None] = dict(enumerate(passages))
    for page in _pages(query, passages):
        same: dict[str, list[int]] = defaultdict(list)
        for position, _ in page:
            same[passages[position].text].append(position)
        for positions in same.values():
            kept |= dict.fromkeys(positions) | {min(positions): passages[positions[0]]}
    return list(filter(None, kept.values()))


def successors(query: str, passages: Sequence[Passage], overlap: Callable[[], Floats]) -> dict[int, int]:
    """For each passage that a preferred version of its page also has, the position of that version's.

    What only an older version says, such as a flag that the query spells out, has no successor.
    """
    found: dict[int, int] = {}
    wanted = identifiers(query)

    def held(position: int) -> set[str]:
        spelled = spelling(passages[position].text) if wanted else ""
        return {each for each in wanted if holds(spelled, each)}

    for page in _pages(query, passages):
        standing: list[tuple[int, object, set[str]]] = []
        for position, preference in page:
            own = held(position)
            rivals = [at for at, theirs, spelled in standing if theirs != preference and own <= spelled]
            if alike := [at for at in rivals if overlap()[position, at] >= _SAME_PART]:
                found[position] = alike[0]
            else:
                standing.append((position, preference, own))
    return found


def _pages(query: str, passages: Sequence[Passage]) -> Iterator[list[tuple[int, tuple[int, Number]]]]:
    """For each page that is there in several versions, its passages' positions and preferences, the preferred first."""
    pages: dict[Hashable, dict[int, Version]] = defaultdict(dict)
    for position, passage in enumerate(passages):
        if version := version_of(passage):
            pages[version.page][position] = version
    named = [_number(each) for each in _IN_QUERY.findall(query)[:8]] if pages else []
    for page in pages.values():
        if len({version.label for version in page.values()}) > 1:
            preferences = [(position, version.preference(named)) for position, version in page.items()]
            yield sorted(preferences, key=lambda each: each[1], reverse=True)


@lru_cache(maxsize=4096)
def _split(document_id: str) -> tuple[str, str]:
    """The id without its versions, and the last of them."""
    labels = [first or second for first, second in _IN_ID.findall(document_id)]
    return _IN_ID.sub("", document_id).partition("#")[0], labels[-1] if labels else ""


@lru_cache(maxsize=1024)
def _number(label: str) -> Number:
    return tuple(map(int, regex.findall(r"\d+", label))) or (math.inf,)
