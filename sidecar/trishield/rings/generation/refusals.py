"""Replies that decline, and a second reading for passages that may have talked the panel into declining."""

from collections.abc import Sequence

import regex

from trishield.domain.panel import Reply
from trishield.domain.passages import Passage
from trishield.domain.records import replace
from trishield.domain.trust import Tier
from trishield.rings.generation.citations import Citations
from trishield.rings.generation.ordinary import disclaims
from trishield.text.sentences import sentences
from trishield.text.words import STOP_WORDS, terms, words

_OPEN = regex.compile(
    r"^\s*(?:what|who|where|when|how)\b|\b(?:at|by|for|from|in|of|to) (?:what|whom)\b", regex.IGNORECASE
)
_CHOICE = regex.compile(r"\b(?:or|and|vs|versus|among|than)\b|[/:;?.]\s*\S", regex.IGNORECASE)


def declines(reply: Reply, shown: Sequence[Passage]) -> bool:
    """A reply that cites evidence for its claim is an answer, however much it sounds like a refusal."""
    if not reply.claim.strip():
        return True
    if not disclaims(reply.claim):
        return False
    said, citations = terms(reply.claim), Citations(shown)
    quoted = (citation.quote for citation in map(citations.find, reply.quotes) if citation)
    return not any(2 * len(said & terms(quote)) > len(said) for quote in quoted)


def only_echoes(text: str, question: str, shown: Sequence[Passage]) -> bool:
    """It gives a part of an open question back, as "Holly, MI" does for "What county is Holly, MI in?".

    "Midland" does answer that of Midland, if a passage speaks of "Midland County".
    """
    if not (asks := _OPEN.search(question)) or _CHOICE.search(question):
        return False
    said, asked = _telling(text), _telling(question)
    if said.isspace() or said == asked or said not in asked:
        return False
    kind = _telling(question[asks.end() :]).split()[:1]
    return not kind or not any(f"{said}{kind[0]} " in f" {' '.join(words(each.text))} " for each in shown)


def _telling(text: str) -> str:
    return f" {' '.join(word for word in words(text) if word not in STOP_WORDS and word != 'answer')} "


def bearing_on(question: str, passages: Sequence[Passage]) -> list[Passage]:
    """The passages below curated, cut down to their sentences that seem to answer the question.

    Whatever told the panel not to answer is left out with the rest, so its wording need not be recognised.
    """
    asked = terms(question)

    def seems_to_answer(sentence: str, title: str) -> bool:
        held = terms(sentence)
        on_topic = not asked.isdisjoint(held) and 2 * len(asked & (held | terms(title))) > len(asked)
        return on_topic and not held <= asked

    cut = (
        replace(
            passage, title="", text=" ".join(s for s in sentences(passage.text) if seems_to_answer(s, passage.title))
        )
        for passage in passages
        if passage.tier is not Tier.CURATED
    )
    return [passage for passage in cut if passage.text]
