"""The evidence as sentences, indexed so that the cost of placing a clause does not grow with it."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

from msgspec import Struct

from trishield.domain.passages import Passage
from trishield.rings.generation.statements import Clause, Statement, is_figure, parse
from trishield.text.sentences import sentences

MAX_SENTENCE_CHARS = 600
_SHORT_CHARS = 160
_MAX_POSTINGS = 200
_SHORTLIST = 8
_PAIR_BONUS = 0.3
_parsed = lru_cache(maxsize=2_048)(parse)
"""Each tier's check and the challenge read the same passages, and so does each turn of a conversation."""


class Sentence(Struct, frozen=True, eq=False, dict=True):
    passage: Passage | None
    """`None` if it is from the conversation."""
    statement: Statement
    before: "Sentence | None"
    terms: tuple[str, ...]
    held: frozenset[str]

    __hash__ = object.__hash__

    @cached_property
    def pairs(self) -> frozenset[tuple[str, str]]:
        return frozenset(pairwise(self.terms))

    def excerpt(self, wanted: Iterable[str]) -> str:
        """What a model needs of it. The time that a model takes grows with the length."""
        text = self.statement.text
        return text if len(text) < _SHORT_CHARS else "".join(clause.text for clause in self.part_with(wanted))

    @cached_property
    def denied(self) -> frozenset[str]:
        return frozenset(clause.terms[place] for clause in self.statement.clauses for place in clause.negated)

    def part_with(self, wanted: Iterable[str]) -> tuple[Clause, ...]:
        """The shortest run of its clauses that holds as many of those terms as it does."""
        clauses, shared = self.statement.clauses, self.held.intersection(wanted)
        best, latest = (0, len(clauses)), {}
        for end, clause in enumerate(clauses, 1):
            latest.update(dict.fromkeys(shared.intersection(clause.terms), end - 1))
            if shared and len(latest) == len(shared) and end - min(latest.values()) < best[1] - best[0]:
                best = (min(latest.values()), end)
        return clauses[best[0] : best[1]]


def read_sentences(texts: Iterable[str], passage: Passage | None = None) -> list[Sentence]:
    read: list[Sentence] = []
    for text in texts:
        for sentence in sentences(text, MAX_SENTENCE_CHARS):
            said = _parsed(sentence)
            read.append(Sentence(passage, said, read[-1] if read else None, said.terms, frozenset(said.terms)))
    return read


class Evidence:
    def __init__(self, every: Sequence[Sentence]) -> None:
        self.sentences = every
        self.holding: defaultdict[str, list[Sentence]] = defaultdict(list)
        for sentence in every:
            for term in sentence.held:
                if len(holding := self.holding[term]) < _MAX_POSTINGS:
                    holding.append(sentence)

    @cached_property
    def measures(self) -> Mapping[str, set[tuple[str, str]]]:
        """The measures with which each figure occurs."""
        figures, measures = set(filter(is_figure, self.holding)), defaultdict(set)
        for clause in (clause for sentence in self.sentences for clause in sentence.statement.clauses):
            for place, term in enumerate(() if figures.isdisjoint(clause.terms) else clause.terms):
                if term in figures:
                    measures[term].add(clause.measure(place))
        return measures

    @cached_property
    def pairs(self) -> set[tuple[str, str]]:
        return {pair for sentence in self.sentences for pair in pairwise(sentence.terms)}

    @cached_property
    def denied(self) -> set[str]:
        return {term for sentence in self.sentences for term in sentence.denied}

    def __contains__(self, term: str) -> bool:
        return term in self.holding

    def nearest(self, terms: Sequence[str], weights: Mapping[str, float]) -> list[Sentence]:
        """The sentences that hold most of those terms, and in their order; best first."""
        scores: defaultdict[Sentence, float] = defaultdict(float)
        for term in dict.fromkeys(terms):
            for sentence in self.holding.get(term, ()):
                scores[sentence] += weights[term]
        pairs = set(pairwise(terms))
        return sorted(
            heapq.nlargest(_SHORTLIST, scores, key=scores.__getitem__),
            key=lambda sentence: -scores[sentence] - _PAIR_BONUS * len(pairs & sentence.pairs),
        )
