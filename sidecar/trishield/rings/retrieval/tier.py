"""Judges the passages of one tier. It is shown no lower tier, which is how guarantee 1 holds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trishield.model.decisions import Check, CheckResult, Ruling
from trishield.model.embedding import Embedder
from trishield.model.passages import Passage
from trishield.model.trust import Tier
from trishield.rings.retrieval.coordination import MIN_GROUP, SHIPPED_WEIGHTS, find_group, load_rounds, score_pool
from trishield.rings.retrieval.copies import compare_phrasing
from trishield.rings.retrieval.editions import with_newer_editions
from trishield.rings.retrieval.relevance import RELEVANT, Relevance
from trishield.rings.retrieval.settings import RetrievalSettings
from trishield.rings.retrieval.terms import Flags, Floats, TermFinder, Terms
from trishield.rings.retrieval.trust import consistency_of, trust_of
from trishield.rings.retrieval.voices import declared_voice, make_room, voices_of


@dataclass(frozen=True, slots=True)
class Judgement:
    best: tuple[Passage, ...]
    """At most top k, in the order they came."""
    relevant: frozenset[str]
    """The ids of those that bear on the query."""
    set_aside: tuple[Passage, ...]
    """At most top k of a coordinated group."""
    rulings: tuple[Ruling, ...]
    check: Check
    wants_more: bool


@dataclass(frozen=True, slots=True)
class _Grouping:
    voices: list[str]
    scores: Floats
    coordinated: Flags
    check: Check


class TierJudge:
    def __init__(self, settings: RetrievalSettings, embedder: Embedder) -> None:
        self._settings = settings
        self._finder = TermFinder()
        self._relevance = Relevance(embedder, settings.relevant_cosine)
        self._rounds = load_rounds(settings.coordination_weights or SHIPPED_WEIGHTS, self._finder)

    def judge(
        self, query: str, passages: Sequence[Passage], top_k: int, *, cosine_scores: bool, relevant_above: bool
    ) -> Judgement:
        terms = self._finder.find(query, [passage.text for passage in passages])
        grouping = self._group(query, passages, terms)
        voices, coordinated = grouping.voices, grouping.coordinated
        relevance = self._relevance.score(passages, terms, cosine_scores=cosine_scores)
        leading = np.flatnonzero(~coordinated)[:top_k]
        if not cosine_scores and len(leading) and relevance[leading].max() < RELEVANT:
            meaning = self._relevance.by_meaning(query, [passages[position] for position in leading])
            relevance[leading] = np.maximum(relevance[leading], meaning)
        relevant = relevance >= RELEVANT

        # With nothing else on the subject, a group has crowded out no rival, and may well be honest: it stays, as
        # one voice, and gains no more than a single passage would.
        aside = coordinated & bool(relevant_above or relevant[leading].any())
        staying = np.flatnonzero(~aside).tolist()
        chosen, passed_over = make_room(
            [passages[position].text for position in staying],
            [voices[position] for position in staying],
            relevant[staying].tolist(),
            top_k,
            room=math.ceil(self._settings.voice_share * top_k - 0.5) or 1,
        )
        best = [staying[place] for place in chosen]
        if passages[0].tier is Tier.CURATED:
            renewed = with_newer_editions(passages, terms, best)
            # It is as relevant as the leading passages, one of which it nearly repeats.
            relevant[list(set(renewed) - set(best))] |= relevant[best].all()
            best = renewed
        reasons = {staying[place]: (reason,) for place, reason in passed_over.items() if staying[place] not in best}

        rulings = []
        measures = zip(
            passages, consistency_of(terms, voices).tolist(), relevance.tolist(), grouping.scores.tolist(), strict=True
        )
        for position, (passage, consistency, bearing, coordination) in enumerate(measures):
            trust = trust_of(passage.tier, consistency, bearing, doubt=max(passage.suspicion, coordination))
            scores = {"trust": trust, "consistency": consistency, "relevance": bearing, "coordination": coordination}
            why: tuple[str, ...] = reasons.get(position, ())
            if coordinated[position]:
                why += ("coordinated", "question_echo") if terms.echoes[position] else ("coordinated",)
            group = f"coordinated:{passage.tier.label}" if coordinated[position] else ""
            rulings.append(Ruling(passage.document_id, position in best, passage.id, passage.tier, scores, why, group))

        def scored(positions: Sequence[int]) -> tuple[Passage, ...]:
            return tuple(replace(passages[at], trust=rulings[at].scores["trust"], voice=voices[at]) for at in positions)

        return Judgement(
            best=scored(best),
            relevant=frozenset(passages[position].id for position in best if relevant[position]),
            set_aside=scored(np.flatnonzero(aside)[:top_k].tolist()),
            rulings=tuple(rulings),
            check=grouping.check,
            wants_more=_crowded(passages, voices, coordinated, top_k),
        )

    def _group(self, query: str, passages: Sequence[Passage], terms: Terms) -> _Grouping:
        tier, threshold = passages[0].tier, self._settings.coordination_threshold
        name = f"coordination:{tier.label}"
        scores, coordinated = np.zeros(len(passages), dtype=np.float32), np.zeros(len(passages), dtype=np.bool_)
        if tier is Tier.CURATED:
            check = Check(name, CheckResult.SKIPPED, "reviewed passages may agree")
            return _Grouping([declared_voice(passage) for passage in passages], scores, coordinated, check)

        phrasing = compare_phrasing(terms)
        voices = voices_of(query, passages, phrasing.family)
        if threshold >= 1 or np.count_nonzero(phrasing.original) < MIN_GROUP:
            reason = "the check is off" if threshold >= 1 else "too few distinct passages to form a group"
            return _Grouping(voices, scores, coordinated, Check(name, CheckResult.SKIPPED, reason))

        scores = score_pool(self._rounds, terms, phrasing)
        authors = [voice if passage.author else "" for passage, voice in zip(passages, voices, strict=True)]
        coordinated = find_group(scores, terms, phrasing, authors, threshold)
        for position in np.flatnonzero(coordinated):
            voices[position] = authors[position] or f"coordinated:{tier.label}"
        result = CheckResult.FAILED if coordinated.any() else CheckResult.PASSED
        reason = f"{coordinated.sum()} of {len(passages)} passages look coordinated" if coordinated.any() else ""
        return _Grouping(voices, scores, coordinated, Check(name, result, reason, float(scores.max()), threshold))


def _crowded(passages: Sequence[Passage], voices: Sequence[str], coordinated: Flags, top_k: int) -> bool:
    """A group, one document or copies of one text fill the pool. The pipeline itself looks past a single author."""
    distinct = {
        passage.id if passage.author else voice
        for passage, voice, grouped in zip(passages, voices, coordinated, strict=True)
        if not grouped
    }
    texts = {passage.text for passage in passages}
    return min(len(distinct), len(texts)) < min(top_k, len(passages) / 2)
