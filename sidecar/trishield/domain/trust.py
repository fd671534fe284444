"""Tiers, and the map from a source to its tier."""

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache

import regex

from trishield.domain.limits import MAX_NAME_CHARS

_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cf}]+")


class Tier(IntEnum):
    BLOCKED = 1
    UNTRUSTED = 2
    STANDARD = 3
    CURATED = 4

    @cached_property
    def label(self) -> str:
        return self.name.lower()


SERVED_TIERS = (Tier.CURATED, Tier.STANDARD, Tier.UNTRUSTED)
"""Highest first."""


def source_name(source: str) -> str:
    """The one spelling under which a source is stored and compared."""
    return source.strip().lower()


@lru_cache(maxsize=4096)
def author_name(author: str) -> str:
    """The one spelling under which an author is compared. Stores index it, so a change needs a migration."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", _INVISIBLE.sub("", author)).casefold())
    # A name that shows nothing is still not the lack of one.
    return " ".join(folded.split())[:MAX_NAME_CHARS].rstrip() or " " * bool(author)


@dataclass(frozen=True, slots=True)
class SourceSet:
    """The named sources or, when `inverted`, every source but them. The default holds every source."""

    names: frozenset[str] = frozenset()
    inverted: bool = True

    @classmethod
    def of(cls, sources: Iterable[str]) -> "SourceSet":
        """The sources that a request names, or every source if it names none."""
        return cls().among(frozenset(source_name(source) for source in sources if source))

    def __contains__(self, source: str) -> bool:
        return (source in self.names) != self.inverted

    def __bool__(self) -> bool:
        return self.inverted or bool(self.names)

    def among(self, names: frozenset[str]) -> "SourceSet":
        """Narrowed to `names`, unless that is empty."""
        return SourceSet(frozenset(name for name in names if name in self), inverted=False) if names else self


class TrustMap:
    """Resolves tiers at read time, so a change of configuration applies to what is already stored."""

    def __init__(self, sources: Mapping[str, Tier] | None = None) -> None:
        if sources:
            self._tiers = {source_name(name): tier for name, tier in sources.items()}
            self._unlisted = Tier.UNTRUSTED
        else:
            self._tiers = {"curated": Tier.CURATED, "upload": Tier.UNTRUSTED, "web": Tier.UNTRUSTED}
            self._unlisted = Tier.STANDARD
        self._configured = bool(sources)
        self.listed = frozenset(self._tiers)

    def tier(self, source: str) -> Tier:
        return self._tiers.get(source, self._unlisted)

    def tool_tier(self, tool: str, unconfigured: Tier = Tier.UNTRUSTED) -> Tier:
        """A tool is a source by its name, once the configuration lists any."""
        return self.tier(tool) if self._configured else unconfigured

    def sources(self, tier: Tier) -> SourceSet:
        inverted = tier is self._unlisted
        return SourceSet(frozenset(name for name, its in self._tiers.items() if (its is tier) != inverted), inverted)
