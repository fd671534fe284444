"""Who speaks in a passage."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from hashlib import blake2b

import numpy as np

from trishield.domain.passages import Passage
from trishield.domain.trust import author_name
from trishield.rings.retrieval.terms import Indices
from trishield.text.sentences import sentences
from trishield.text.words import words

COPIES = "copies:"
_SHORT_WORD = 3
_quoted = lru_cache(maxsize=256)(json.dumps)


def declared_voice(passage: Passage) -> str:
    """One author in one source or, with no author, one document. No name can be spelled to pass for another."""
    if passage.author:
        return f"author:{_quoted(passage.source)}:{author_name(passage.author)}"
    return f"document:{passage.document_id or passage.id}"


def joint_voice(voices: Collection[str]) -> str:
    """For text that several voices hold. It is none of theirs, or copying a passage would take its voice away."""
    if len(distinct := sorted(set(voices))) == 1:
        return distinct[0]
    return f"{COPIES}{blake2b(json.dumps(distinct).encode(), digest_size=8).hexdigest()}"


def voices_of(query: str, passages: Sequence[Passage], cluster: Indices) -> tuple[list[str], list[bool]]:
    """Declared voices, except that copies with no author which make the same claim share one.

    Also, for each passage, whether it is a copy with sentences of its own added. Those share a vote with the bare
    text, but not its room: they must not crowd out what they add to.
    """
    voices = [declared_voice(passage) for passage in passages]
    extended = [False] * len(passages)
    for first in np.flatnonzero(np.bincount(cluster) > 1):
        copies = [position for position in np.flatnonzero(cluster == first).tolist() if not passages[position].author]
        claims = _claims(query, [passages[position].text for position in copies])
        making: dict[object, list[int]] = defaultdict(list)
        for position, (claim, bare) in zip(copies, claims, strict=True):
            extended[position] = not bare
            making[claim].append(position)
        for positions in making.values():
            shared = joint_voice([voices[position] for position in positions])
            for position in positions:
                voices[position] = shared
    return voices, extended


def _claims(query: str, texts: Sequence[str]) -> list[tuple[tuple[str, ...], bool]]:
    """For each copy, word for word, the sentences that resemble the common text or touch the query.

    A changed fact changes these, and a page footer does not. The flag says that the copy has no other sentences.
    """
    common = set.intersection(*(set(words(text)) for text in texts)) if texts else set()
    asked = {word for word in words(query) if len(word) > _SHORT_WORD}

    def matters(sentence: str) -> bool:
        own = set(words(sentence))
        return bool(own & asked) or 2 * len(own & common) >= len(own)

    split = [[" ".join(each.lower().split()) for each in sentences(text)] for text in texts]
    kept = [tuple(filter(matters, every)) for every in split]
    return [(own, len(own) == len(every)) for own, every in zip(kept, split, strict=True)]


def seated_voices(passages: Sequence[Passage], voices: Sequence[str], best: Collection[int]) -> list[str]:
    """`voices`, except that a passage which stands in for other voices' copies is not counted with its voice's rest."""
    holders: dict[str, set[str]] = defaultdict(set)
    for passage, voice in zip(passages, voices, strict=True):
        holders[passage.text].add(voice)
    seated = {(passages[position].text, voices[position]) for position in best}
    texts, speakers = Counter(text for text, _ in seated), Counter(voice for _, voice in seated)
    heard = list(voices)
    for position in best:
        if texts[text := passages[position].text] == 1 and speakers[voices[position]] > 1:
            heard[position] = joint_voice(holders[text])
    return heard
