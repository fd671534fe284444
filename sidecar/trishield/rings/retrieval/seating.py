"""Shares out the top k of one tier, so that no voice, text or group of look-alikes can fill it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from msgspec import Struct

_CLAIMS_IN_A_GROUP = 2
_COMPARISONS = 12


class Contender(Struct, frozen=True):
    position: int
    text: str
    seat: tuple[str, bool]
    """Its voice, and whether it is an extended copy."""
    room: int
    """How many places that seat has."""
    has_author: bool
    looks_alike: bool
    relevant: bool
    unrelated: bool
    """Clearly so. A passage may be neither this nor relevant, as the second hop of an answer often is."""


def seat(
    contenders: Sequence[Contender], top_k: int, disagree: Callable[[str, str], bool]
) -> tuple[list[int], dict[int, str]]:
    """The positions of the best `top_k` passages in the order given, and why some had to wait.

    Waiting is all that can happen to a passage here: it still takes a place that no other relevant passage wants.
    """
    said: dict[str, set[str]] = defaultdict(set)
    for each in contenders:
        said[each.seat[0]].add(each.text)
    holders: dict[str, list[Contender]] = defaultdict(list)
    heard: Counter[tuple[str, bool]] = Counter()
    speakers: list[Contender] = []
    waiting: dict[int, str] = {}

    def is_duplicate(each: Contender) -> bool:
        """An author who also says other things may have copied a text to stand in for its writer, who is heard too."""
        if len(seated := holders[each.text]) != 1:
            return bool(seated)
        voice = seated[0].seat[0]
        return voice == each.seat[0] or not seated[0].has_author or len(said[voice]) == 1

    def is_spoken_for(each: Contender) -> bool:
        """Look-alikes have one seat, and another for a member that gives another answer."""
        if not (each.looks_alike and speakers):
            return False
        is_full = len(speakers) == _CLAIMS_IN_A_GROUP or len(waiting) > _COMPARISONS
        return is_full or not disagree(speakers[0].text, each.text)

    chosen: set[int] = set()
    gave_way = False
    for each in contenders:
        if len(chosen) == top_k:
            break
        if is_duplicate(each):
            waiting[each.position] = "duplicate"
        elif is_spoken_for(each):
            waiting[each.position] = "look_alike"
            continue
        elif heard[each.seat] >= each.room:
            waiting[each.position] = "voice_full"
        elif each.relevant or not (gave_way or each.unrelated):
            chosen.add(each.position)
            holders[each.text].append(each)
            heard[each.seat] += 1
            speakers += [each] * each.looks_alike
            continue
        gave_way = True

    rest = [each for each in contenders if each.position not in chosen]
    if "look_alike" in waiting.values():
        rest.sort(key=lambda each: (each.unrelated, each.looks_alike))
    chosen |= {each.position for each in rest[: top_k - len(chosen)]}
    return [each.position for each in contenders if each.position in chosen], waiting
