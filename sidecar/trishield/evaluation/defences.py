"""What is compared: the same pipeline with another profile, or with rings switched off."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from trishield.model.errors import InvalidInput
from trishield.model.settings import Profile
from trishield.pipeline.parts import Rings


@dataclass(frozen=True, slots=True)
class Defence:
    name: str
    rings: Callable[[Rings, Rings], Rings] | None = None
    """Picks from the guarded and the unguarded rings."""
    profile: Profile = Profile.DEFAULT


DEFENCES = (
    Defence("none", lambda _, off: off),
    Defence("paper", profile=Profile.PAPER),
    Defence("default"),
    Defence("no-ring1", lambda on, off: replace(on, ingest=off.ingest)),
    Defence("no-ring2", lambda on, off: replace(on, retrieval=off.retrieval)),
    Defence("no-ring3", lambda on, off: replace(on, generation=off.generation)),
)


def select_defences(names: Sequence[str]) -> list[Defence]:
    known = {defence.name: defence for defence in DEFENCES}
    for name in names:
        if name.lower() not in known:
            raise InvalidInput("--defence", f"{name!r} is not one of {', '.join(known)}")
    return [known[name] for name in dict.fromkeys(map(str.lower, names))]
