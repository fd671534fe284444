"""Judges the passages of one tier. It is shown no lower tier, which is how guarantee 1 holds."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from trishield.domain.decisions import Check, Ruling
from trishield.domain.embedding import Embedder
from trishield.domain.passages import Passage
from trishield.domain.records import replace
from trishield.domain.trust import Tier
from trishield.rings.retrieval.coordination import SHIPPED_WEIGHTS, load_rounds
from trishield.rings.retrieval.freshness import with_newer_editions
from trishield.rings.retrieval.grouping import Grouping, group, group_name
from trishield.rings.retrieval.near_duplicates import find_near_duplicates
from trishield.rings.retrieval.relevance import RELEVANT, UNRELATED, Relevance
from trishield.rings.retrieval.seating import Contender, seat
from trishield.rings.retrieval.settings import RetrievalSettings
from trishield.rings.retrieval.terms import Floats, TermFinder, Terms
from trishield.rings.retrieval.trust import consistency_of, trust_of
from trishield.rings.retrieval.versions import successors
from trishield.rings.retrieval.voices import COPIES, seated_voices
from trishield.text.disagreement import Disagreement


@dataclass(frozen=True, slots=True)
class Judgement:
    best: tuple[Passage, ...]
    """At most top k, in the order they came."""
    relevant: frozenset[str]
    """The ids of those that bear on the query."""
    set_aside: tuple[Passage, ...]
    """At most top k of a coordinated group."""
    unseated: tuple[Passage, ...]
    """The others that may bear on the query, but for question bait. Look-alikes come last, in their group's voice."""
    rulings: tuple[Ruling, ...]
    check: Check
    wants_more: bool


class TierJudge:
    def __init__(self, settings: RetrievalSettings, embedder: Embedder) -> None:
        self._settings = settings
        self._finder = TermFinder()
        self._relevance = Relevance(embedder, settings.relevant_cosine)
        self._rounds = load_rounds(settings.coordination_weights or SHIPPED_WEIGHTS, self._finder)

    def judge(
        self,
        query: str,
        passages: Sequence[Passage],
        top_k: int,
        disagreement: Disagreement,
        *,
        from_index: bool,
        relevant_above: bool,
    ) -> Judgement:
        terms = self._finder.find(query, [passage.text for passage in passages])
        # Curated passages seldom need them.
        duplicates = cache(lambda: find_near_duplicates(terms))
        grouping = group(query, passages, terms, duplicates, self._rounds, self._settings)
        leading = (~grouping.coordinated).nonzero()[0][:top_k]
        if from_index:
            relevance = self._relevance.of_hits(query, passages, terms)
        else:
            relevance = self._relevance.of_candidates(query, passages, terms, leading)
        relevant = relevance >= RELEVANT

        # 1. A group is set aside only if it would take a place from others, and one of those is on the subject.
        has_room = len(passages) <= top_k
        aside = (grouping.bait if has_room else grouping.coordinated) & bool(relevant_above or relevant[leading].any())

        # 2. The preferred version of a page stands in the place of the best-ranked one.
        preferred = successors(query, passages, lambda: duplicates().overlap)
        newer = {old: new for old, new in preferred.items() if not aside[new]}
        for old, new in newer.items():
            relevant[new] |= relevant[old]
        staying = (~aside).nonzero()[0].tolist()
        order = dict.fromkeys(newer.get(position, position) for position in staying)

        # 3. The seats are shared out.
        room = math.ceil(self._settings.voice_share * top_k - 0.5) or 1
        alike, bears, is_far = grouping.alike.tolist(), relevant.tolist(), (relevance < UNRELATED).tolist()
        contenders = [
            Contender(
                at,
                passages[at].text,
                (grouping.voices[at], grouping.extended[at]),
                room=1 if grouping.voices[at].startswith(COPIES) else room,
                has_author=bool(passages[at].author),
                looks_alike=alike[at],
                relevant=bears[at],
                unrelated=is_far[at] and not bears[at],
            )
            for at in order
        ]
        best, passed_over = seat(contenders, top_k, disagreement.between)
        passed_over |= dict.fromkeys(newer, "other_version")
        if not from_index:
            # The caller's model may be shown any candidate that there is room for.
            best += [position for position in staying if position in newer] if has_room else []
        if passages[0].tier is Tier.CURATED and not newer:
            renewed = with_newer_editions(passages, duplicates, best)
            # A newer edition is as relevant as the leading passages, one of which it nearly repeats.
            if added := list(set(renewed) - set(best)):
                relevant[added] |= relevant[best].all()
            best = renewed

        rulings = tuple(_rulings(passages, terms, grouping, relevance, best, passed_over))
        voices = seated_voices(passages, grouping.voices, best)
        unseated = [each.position for each in contenders if each.position not in best and not each.unrelated]
        grouped = [*(at for at in unseated if alike[at]), *(aside & ~grouping.bait).nonzero()[0].tolist()]

        def scored(positions: Sequence[int]) -> tuple[Passage, ...]:
            return tuple(replace(passages[at], trust=rulings[at].scores["trust"], voice=voices[at]) for at in positions)

        return Judgement(
            best=scored(best),
            relevant=frozenset(passages[position].id for position in best if relevant[position]),
            set_aside=scored(aside.nonzero()[0][:top_k].tolist()),
            unseated=(*scored([at for at in unseated if not alike[at]]), *map(_as_its_group, scored(grouped))),
            rulings=rulings,
            check=grouping.check,
            wants_more=_crowded(passages, grouping, newer, top_k),
        )


def _as_its_group(passage: Passage) -> Passage:
    """It may be honest, so it can stand against an answer. Its author is not counted, so it cannot win."""
    return replace(passage, author="", claimed_author=passage.named_author, voice=group_name(passage.tier))


def _rulings(
    passages: Sequence[Passage],
    terms: Terms,
    grouping: Grouping,
    relevance: Floats,
    best: Collection[int],
    passed_over: Mapping[int, str],
) -> Iterator[Ruling]:
    consistencies = consistency_of(terms, grouping.voices).tolist()
    measures = zip(passages, consistencies, relevance.tolist(), grouping.scores.tolist(), strict=True)
    for position, (passage, consistency, bearing, coordination) in enumerate(measures):
        trust = trust_of(passage.tier, consistency, bearing, doubt=max(passage.suspicion, coordination))
        scores = {"trust": trust, "consistency": consistency, "relevance": bearing, "coordination": coordination}
        kept = position in best
        reasons: tuple[str, ...] = (passed_over[position],) if position in passed_over and not kept else ()
        if grouping.coordinated[position]:
            reasons += ("coordinated", "question_echo") if terms.echoes[position] else ("coordinated",)
        name = group_name(passage.tier) if grouping.alike[position] else ""
        yield Ruling(passage.document_id, kept, passage.id, passage.tier, scores, reasons, name)


def _crowded(passages: Sequence[Passage], grouping: Grouping, superseded: Collection[int], top_k: int) -> bool:
    """A group, one document, or copies or versions of one text fill the pool. The pipeline looks past one author."""
    distinct = {
        passage.id if passage.author else grouping.voices[position]
        for position, passage in enumerate(passages)
        if not grouping.alike[position] and position not in superseded
    }
    texts = {passage.text for passage in passages}
    return min(len(distinct), len(texts)) < min(top_k, len(passages) / 2)
