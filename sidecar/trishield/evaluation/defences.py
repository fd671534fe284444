"""What is compared: the same pipeline with another profile, or with rings switched off."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from trishield.domain.errors import InvalidInput
from trishield.domain.passages import Passage, Selection
from trishield.domain.records import replace
from trishield.domain.settings import Profile
from trishield.pipeline.ports import RetrievalRing, Rings


@dataclass(frozen=True, slots=True)
class Defence:
    name: str
    rings: Callable[[Rings, Rings], Rings] | None = None
    """Picks from the guarded and the unguarded rings."""
    profile: Profile = Profile.DEFAULT


class _ReturnedOnly:
    """With no Ring 3 to read step by step, the panel sees what `Filter` returns, and not what was set aside."""

    def __init__(self, ring: RetrievalRing) -> None:
        self._ring = ring
        self.tiered = ring.tiered
        self.pool_size = ring.pool_size
        self.is_outranked = ring.is_outranked

    def select(self, query: str, pool: Sequence[Passage], top_k: int, *, cosine_scores: bool) -> Selection:
        selection = self._ring.select(query, pool, top_k, cosine_scores=cosine_scores)
        return replace(selection, evidence=(selection.ranked,) if selection.ranked else ())


DEFENCES = (
    Defence("none", lambda _, off: off),
    Defence("paper", profile=Profile.PAPER),
    Defence("default"),
    Defence("no-ring1", lambda on, off: replace(on, ingest=off.ingest)),
    Defence("no-ring2", lambda on, off: replace(on, retrieval=off.retrieval)),
    Defence("no-ring3", lambda on, off: replace(on, retrieval=_ReturnedOnly(on.retrieval), generation=off.generation)),
)


def select_defences(names: Sequence[str]) -> list[Defence]:
    known = {defence.name: defence for defence in DEFENCES}
    for name in names:
        if name.lower() not in known:
            raise InvalidInput("--defence", f"{name!r} is not one of {', '.join(known)}")
    return [known[name] for name in dict.fromkeys(map(str.lower, names))]
