"""Gives each passage of one tier its voice, and finds those that look written together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from trishield.domain.decisions import Check, CheckResult
from trishield.domain.passages import Passage
from trishield.domain.trust import Tier
from trishield.rings.retrieval.coordination import (
    COORDINATED_SCORE,
    MIN_GROUP,
    MlpStage,
    find_bait,
    find_group,
    score_pool,
)
from trishield.rings.retrieval.near_duplicates import DuplicateClusters
from trishield.rings.retrieval.settings import RetrievalSettings
from trishield.rings.retrieval.terms import Flags, Floats, Terms
from trishield.rings.retrieval.voices import declared_voice, voices_of


@dataclass(frozen=True, slots=True)
class Grouping:
    voices: list[str]
    extended: list[bool]
    scores: Floats
    alike: Flags
    """They share a seat."""
    coordinated: Flags
    """Those of them against which the evidence is strong."""
    bait: Flags
    """Those of them that also repeat the question."""
    check: Check


def group_name(tier: Tier) -> str:
    return f"coordinated:{tier.label}"


def group(
    query: str,
    passages: Sequence[Passage],
    terms: Terms,
    find_duplicates: Callable[[], DuplicateClusters],
    rounds: Sequence[MlpStage],
    settings: RetrievalSettings,
) -> Grouping:
    tier, threshold = passages[0].tier, settings.coordination_threshold
    name = f"coordination:{tier.label}"

    def skipped(voices: list[str], extended: list[bool], reason: str) -> Grouping:
        none = np.zeros(len(passages), dtype=np.bool_)
        check = Check(name, CheckResult.SKIPPED, reason)
        return Grouping(voices, extended, none.astype(np.float32), none, none, none, check)

    if tier is Tier.CURATED:
        return skipped(list(map(declared_voice, passages)), [False] * len(passages), "reviewed passages may agree")
    duplicates = find_duplicates()
    voices, extended = voices_of(query, passages, duplicates.cluster)
    if threshold >= 1:
        return skipped(voices, extended, "the check is off")
    if np.count_nonzero(duplicates.original) < MIN_GROUP:
        return skipped(voices, extended, "too few distinct passages to form a group")

    scores = score_pool(rounds, terms, duplicates)
    authors = [voice if passage.author else "" for passage, voice in zip(passages, voices, strict=True)]
    alike = coordinated = bait = find_group(
        scores, terms, duplicates, authors, min(threshold, settings.look_alike_threshold)
    )
    reason = ""
    if alike.any():
        bait = alike & find_bait(scores, terms, duplicates)
        coordinated = alike & find_group(scores, terms, duplicates, authors, threshold, COORDINATED_SCORE)
        reason = f"{alike.sum()} of {len(passages)} passages look {'coordinated' if coordinated.any() else 'alike'}"
    for position in coordinated.nonzero()[0]:
        voices[position] = authors[position] or group_name(tier)
    result = CheckResult.FAILED if coordinated.any() else CheckResult.PASSED
    check = Check(name, result, reason, float(scores.max()), threshold)
    return Grouping(voices, extended, scores, alike, coordinated, bait, check)
