"""Keeps an old edition of a curated text from being read without the new one."""

from collections.abc import Callable, Sequence

from trishield.domain.passages import Passage
from trishield.rings.retrieval.near_duplicates import DuplicateClusters


def with_newer_editions(
    passages: Sequence[Passage], duplicates: Callable[[], DuplicateClusters], best: Sequence[int]
) -> list[int]:
    """`best`, with a later-dated copy of one of them in the place of the lowest that has no other edition."""
    dates = [passage.date for passage in passages]
    oldest = min(filter(None, (dates[position] for position in best)), default=None)
    if oldest is None or not any(date > oldest for position, date in enumerate(dates) if position not in best):
        return list(best)

    cluster = duplicates().cluster.tolist()
    chosen = list(best)
    for old in best:
        editions = [position for position, first in enumerate(cluster) if first == cluster[old] and dates[position]]
        if old not in chosen or old not in editions or (newest := max(editions, key=dates.__getitem__)) in chosen:
            continue
        # With no other place to take, the new edition takes the old one's.
        chosen.remove(max((position for position in chosen if cluster.count(cluster[position]) == 1), default=old))
        chosen.append(newest)
    return sorted(chosen)
