"""Whether two replies make the same claim. When unsure, they differ: a wrong merge would release a lie."""

from collections.abc import Iterable, Sequence
from functools import cache

import regex

from trishield.domain.panel import Reply
from trishield.inference.semantics import Semantics
from trishield.rings.generation.addresses import find_addresses
from trishield.rings.generation.alignment import PHRASE_TERMS
from trishield.rings.generation.evidence import MAX_SENTENCE_CHARS
from trishield.rings.generation.statements import UNITS, Statement, is_date_part, is_figure, parse
from trishield.rings.generation.tools import same_calls
from trishield.text.language import language
from trishield.text.words import stem

ENTAILMENT = 0.9
_FILLERS = frozenset(map(stem, ("answer", "according", "approximately", "around")))
_KIND = regex.compile(r"\b(?:what|which) (\w+)")


class Agreement:
    """For the replies to one question. It runs a model, so it belongs off the event loop."""

    def __init__(self, question: str, semantics: Semantics) -> None:
        self._question = question[-MAX_SENTENCE_CHARS:]
        self._kinds = {*map(stem, _KIND.findall(self._question.lower()))}
        self._semantics = semantics
        self._parse = cache(parse)

    def agree(self, one: Reply, other: Reply) -> bool:
        """For members that read the same passages: the same claim, or the same sentence put in other words."""
        if one.tool_calls or other.tool_calls:
            return same_calls(one.tool_calls, other.tool_calls, self._same_request)
        if self.same_claim(one, other):
            return True
        ours, theirs = self._parse(one.claim), self._parse(other.claim)
        if not _share_a_quote(one, other) or self._exclude_each_other(ours, theirs):
            return False
        if min(len(self._parse(reply.text).terms) for reply in (one, other)) <= PHRASE_TERMS:
            return False
        return not self._in_english(one.text) or not any(
            self._semantics.judge(first.text[:MAX_SENTENCE_CHARS], second.text[:MAX_SENTENCE_CHARS]).contradiction > 0.5
            for first, second in ((one, other), (other, one))
        )

    def same_claim(self, one: Reply, other: Reply) -> bool:
        if one.claim == other.claim:
            return True
        ours, theirs = self._parse(one.claim), self._parse(other.claim)
        if ours.polarity is not None or theirs.polarity is not None:
            figures = _figures(ours), _figures(theirs)
            return self.stance(one) == self.stance(other) and (not all(figures) or figures[0] == figures[1])
        # 1. Exact things are compared exactly.
        if self._exclude_each_other(ours, theirs) or not (ours.terms and theirs.terms):
            return False
        if ours.terms == theirs.terms or self._new(ours) == self._new(theirs) != ():
            return not (self._qualifies(ours, theirs) or self._qualifies(theirs, ours))
        # 2. What one adds to the other must be said by the other's own source, or only spell out a name or a date.
        for short, long, reply in ((ours, theirs, one), (theirs, ours, other)):
            if _abbreviates(short, long):
                return True
            if _within(self._new(short) or short.terms, long.terms) and len(short.terms) < len(long.terms):
                return self._adds_nothing(short, long, reply)
        # 3. Other wording must follow, each from the other.
        if _figures(ours) != _figures(theirs) or self._names(ours) != self._names(theirs):
            return False
        if sorted(ours.terms) == sorted(theirs.terms):
            return [t for t in ours.terms if not is_figure(t)] == [t for t in theirs.terms if not is_figure(t)]
        return self._follows(one.claim, other.claim) and self._follows(other.claim, one.claim)

    def mentions(self, text: str, claim: str) -> bool:
        """The text holds all that the claim adds to the question. No text mentions a bare yes or no."""
        said, held = self._parse(claim), self._parse(text)
        plain = {t for clause in held.clauses for at, t in enumerate(clause.terms) if at not in clause.negated}
        found = {*held.terms} if said.is_negated else plain
        return said.polarity is None and bool(said.terms) and found.issuperset(self._new(said) or said.terms)

    def states(self, text: str, claim: str) -> bool:
        """The text gives the claim as its answer, though perhaps in other words."""
        said, held = self._parse(claim), self._parse(text)
        if said.polarity is not None:
            return held.polarity in (None, said.polarity) and bool(held.terms or held.polarity is not None)
        new = {*self._new(said)} or {*said.terms}
        exact = {*filter(is_figure, new)} | (self._names(said) & new)
        if not exact.issubset(held.terms) or (said.is_negated and not (held.is_negated or held.polarity is False)):
            return self._follows(text, claim) and exact.issubset(held.terms)
        return 2 * len(new.intersection(held.terms)) > len(new) or self._follows(text, claim)

    def stance(self, reply: Reply) -> bool | None:
        """Whether it says yes or no, if either."""
        polarity = self._parse(reply.claim).polarity
        return self._parse(reply.text).polarity if polarity is None else polarity

    def incompatible(self, one: str, other: str) -> bool:
        """They differ in a figure, unit, name, address or negation."""
        return self._exclude_each_other(self._parse(one), self._parse(other))

    def _exclude_each_other(self, ours: Statement, theirs: Statement) -> bool:
        if ours.is_negated != theirs.is_negated or _has_or(ours) != _has_or(theirs):
            return True
        if {each.value for each in find_addresses(ours.text)} != {each.value for each in find_addresses(theirs.text)}:
            return True
        figures = sorted((_figures(ours), _figures(theirs)), key=len)
        units = [{term for term in each.terms if term in UNITS} for each in (ours, theirs)]
        names = [self._names(ours) - {*theirs.terms}, self._names(theirs) - {*ours.terms}]
        if _abbreviates(ours, theirs) or _abbreviates(theirs, ours):
            return False
        return not _within(*figures) or bool(units[0] - units[1] and units[1] - units[0]) or all(names)

    def _adds_nothing(self, short: Statement, long: Statement, reply: Reply) -> bool:
        new = self._new(long) or long.terms
        if any(_within(new, self._parse(quote.text).terms) for quote in reply.quotes):
            return True
        extra = {*self._new(long)} - {*short.terms} - _FILLERS
        is_date = any(is_date_part(term) and not is_figure(term) for term in long.terms)
        spells_out = (is_date and all(map(is_date_part, extra))) or (self._names(short) and extra <= self._names(long))
        return bool(spells_out or not extra) and not self._qualifies(long, short)

    def _qualifies(self, long: Statement, short: Statement) -> bool:
        """It puts a word of its own right before the other's answer, as "Northern" before "Ireland".

        The kind of thing that is asked for, as in "the band Calpurnia" for "Which band?", is not its own.
        """
        first = (self._new(short) or short.terms)[0]
        given = {*short.terms, *self._names(long), *self._kinds - {*map(stem, long.capitalised)}}
        return not is_figure(first) and any(
            after == first and before in clause.terms and before not in given
            for clause in long.clauses
            for before, after in zip(clause.tokens, clause.tokens[1:], strict=False)
        )

    def _new(self, claim: Statement) -> tuple[str, ...]:
        """Its terms without those that only repeat the question."""
        asked = {*self._parse(self._question).terms} - UNITS
        return tuple(term for term in claim.terms if term not in asked or is_figure(term))

    def _names(self, claim: Statement) -> set[str]:
        return {
            term
            for clause in claim.clauses
            for word, term in zip(clause.words, clause.terms, strict=True)
            if word in claim.capitalised and not is_date_part(term) and self._semantics.is_name(word)
        }

    def _follows(self, premise: str, claim: str) -> bool:
        return self._in_english(claim) and self._semantics.judge(premise, claim).entailment >= ENTAILMENT

    def _in_english(self, text: str) -> bool:
        return language(f"{self._question} {text}") in ("en", None)

    def _same_request(self, first: str, second: str) -> bool:
        """For free text in a tool's arguments, such as a search phrase."""
        ours, theirs = self._parse(first), self._parse(second)
        if self._exclude_each_other(ours, theirs) or _figures(ours) != _figures(theirs):
            return False
        return {*ours.terms} == {*theirs.terms} or self._follows(first, second) or self._follows(second, first)


def _figures(claim: Statement) -> tuple[str, ...]:
    return tuple(filter(is_figure, claim.terms))


def _has_or(claim: Statement) -> bool:
    return any("or" in clause.tokens for clause in claim.clauses)


def _within(part: Sequence[str], whole: Iterable[str]) -> bool:
    """In the same order, with or without others between."""
    rest = iter(whole)
    return all(term in rest for term in part)


def _abbreviates(short: Statement, long: Statement) -> bool:
    """As "UK" does "United Kingdom"."""
    initials = "".join(term[0] for term in long.terms)
    return len(initials) > 1 and initials in short.capitalised and len(short.terms) <= 1


def _share_a_quote(one: Reply, other: Reply) -> bool:
    return any(
        ours.passage_id == theirs.passage_id and (ours.text in theirs.text or theirs.text in ours.text)
        for ours in one.quotes
        for theirs in other.quotes
    )
