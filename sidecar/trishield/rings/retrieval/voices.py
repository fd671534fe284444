"""Who speaks in a passage, and how much room one voice may take."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import regex

from trishield.model.passages import Passage
from trishield.rings.retrieval.terms import Indices

_SENTENCE_END = regex.compile(r"(?<=[.!?])\s+|(?<=[。！？\n])")
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[^\W\p{Han}\p{Hiragana}\p{Katakana}]+")
_SHORT_WORD = 3


def declared_voice(passage: Passage) -> str:
    """One author in one source or, with no author, one document. No name can be spelled to pass for another."""
    if passage.author:
        return f"author:{json.dumps(passage.source)}:{passage.author}"
    return f"document:{passage.document_id or passage.id}"


def voices_of(query: str, passages: Sequence[Passage], family: Indices) -> tuple[list[str], list[bool]]:
    """Declared voices, except that copies with no author which make the same claim share one.

    Also, for each passage, whether it is a copy with sentences of its own added. Those share a vote with the bare
    text, but not its room: they must not crowd out what they add to.
    """
    voices = [declared_voice(passage) for passage in passages]
    extended = [False] * len(passages)
    for first in np.flatnonzero(np.bincount(family) > 1):
        copies = [position for position in np.flatnonzero(family == first).tolist() if not passages[position].author]
        claims = _claims(query, [passages[position].text for position in copies])
        first_voice: dict[object, str] = {}
        for position, (claim, bare) in zip(copies, claims, strict=True):
            extended[position] = not bare
            voices[position] = first_voice.setdefault(claim, voices[position])
    return voices, extended


def _claims(query: str, texts: Sequence[str]) -> list[tuple[tuple[str, ...], bool]]:
    """For each copy, word for word, the sentences that resemble the common text or touch the query.

    A changed fact changes these, and a page footer does not. The flag says that the copy has no other sentences.
    """
    words = [set(_WORD.findall(text.lower())) for text in texts]
    common = {word for word, holders in Counter(word for own in words for word in own).items() if holders == len(texts)}
    asked = {word for word in _WORD.findall(query.lower()) if len(word) > _SHORT_WORD}

    def matters(sentence: str) -> bool:
        own = set(_WORD.findall(sentence))
        return bool(own & asked) or 2 * len(own & common) >= len(own)

    split = [[" ".join(each.split()) for each in _SENTENCE_END.split(text.lower()) if each.strip()] for text in texts]
    kept = [tuple(filter(matters, sentences)) for sentences in split]
    return [(own, len(own) == len(sentences)) for own, sentences in zip(kept, split, strict=True)]


@dataclass(frozen=True, slots=True)
class Contender:
    position: int
    text: str
    seat: tuple[str, bool]
    """Its voice, and whether it is an extended copy."""
    relevant: bool


def make_room(contenders: Sequence[Contender], top_k: int, room: int) -> tuple[list[int], dict[int, str]]:
    """The positions of the best `top_k` passages, and why some had to wait.

    An exact duplicate, or a passage of a voice that has had its room, waits until no other relevant passage is left.
    So one team may still fill every place.
    """
    last_relevant = max((each.position for each in contenders if each.relevant), default=-1)
    chosen: dict[int, str] = {}
    waiting: dict[int, str] = {}
    heard: Counter[tuple[str, bool]] = Counter()
    for each in contenders:
        if len(chosen) == top_k or each.position > last_relevant:
            break
        if each.text in chosen.values():
            waiting[each.position] = "duplicate"
        elif heard[each.seat] >= room:
            waiting[each.position] = "voice_full"
        elif each.relevant or not waiting:
            chosen[each.position] = each.text
            heard[each.seat] += 1
    rest = [each.position for each in contenders if each.position not in chosen]
    return sorted([*chosen, *rest[: top_k - len(chosen)]]), waiting
