"""Searches the index for what the principal may read, and sets the tiers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from trishield.model.ids import Vectors
from trishield.model.passages import Passage
from trishield.model.requests import Query
from trishield.model.search import Search
from trishield.model.trust import SourceSet, Tier, source_name
from trishield.pipeline.parts import Parts

# How often one tier is searched again for other voices.
_MOST_VOICES_SET_ASIDE = 4


def search_index(
    parts: Parts, query: Query, vector: Vectors, sizes: Mapping[Tier | None, int], *, serve_quarantined: bool
) -> list[Passage]:
    """Each tier has its own search, so lower tiers cannot crowd it (guarantee 1). `None` stands for all sources."""
    wanted = frozenset(map(source_name, query.sources))
    searches = {
        tier: Search(query.tenant, vector, size, query.principal.readers, sources, query.narrowing)
        for tier, size in sizes.items()
        if (sources := (parts.trust.sources(tier) if tier else SourceSet()).among(wanted))
    }
    if serve_quarantined:
        searches = {tier: replace(search, include_quarantined=True) for tier, search in searches.items()}
    found: dict[Tier | None, dict[str, Passage]] = {tier: {} for tier in searches}
    with parts.observer.retrieval():
        for _ in range(1 + _MOST_VOICES_SET_ASIDE):
            again: dict[Tier | None, Search] = {}
            for (tier, search), passages in zip(
                searches.items(), parts.store.search([*searches.values()]), strict=True
            ):
                found[tier] |= {passage.id: passage for passage in passages}
                if tier and (crowding := _crowding_voices(passages, search.limit)):
                    again[tier] = replace(search, without_voices=search.without_voices | crowding)
            if not (searches := again):
                break
    return [replace(each, tier=parts.trust.tier(each.source)) for lane in found.values() for each in lane.values()]


def _crowding_voices(passages: Sequence[Passage], limit: int) -> set[tuple[str, str]]:
    """Authors who fill a third of a full page: other voices may lie just past it (guarantee 3)."""
    if len(passages) < limit:
        return set()
    counts = Counter((passage.source, passage.author) for passage in passages if passage.author)
    return {voice for voice, count in counts.items() if count * 3 > limit}
