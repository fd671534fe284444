"""The support check: whether the evidence says what an answer says, a sentence at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import regex

from trishield.domain.answers import SentenceResult, Support
from trishield.domain.panel import Conversation
from trishield.domain.passages import Passage
from trishield.domain.records import replace
from trishield.inference.semantics import Entailment, Semantics
from trishield.rings.generation.addresses import find_addresses
from trishield.rings.generation.alignment import Alignment, Discrepancy, Divergence
from trishield.rings.generation.citations import cite
from trishield.rings.generation.commands import LITERAL, code_lines
from trishield.rings.generation.coverage import Coverage, measure_coverage
from trishield.rings.generation.evidence import MAX_SENTENCE_CHARS, Sentence
from trishield.rings.generation.odds import Odds
from trishield.rings.generation.ordinary import CONNECTING_WORDS, asserts_nothing, without_disclaimers
from trishield.rings.generation.segments import FENCE, INLINE_CODE, LIST_MARK
from trishield.rings.generation.sources import Sources
from trishield.rings.generation.statements import UNITS, Statement, is_figure, parse
from trishield.rings.generation.translation import CLOSE_MATCH, SAME_MEANING, Translation
from trishield.text.language import language
from trishield.text.sentences import sentences

NO_DOUBT = 0.1
"""With lower odds of a fault from the words alone, the entailment model is not asked."""
PLAINLY_HELD = 0.9
"""Nor is it if one sentence of the evidence holds this much of a claim."""
_SHORT_CHARS = 160
"""On texts this short it is quick and reliable, so it is always asked."""
CONTRADICTION = 0.9
SAME_POINT = 0.75
"""The share of a claim, but for what differs, that a sentence must hold to contradict it."""
SAME_TOPIC = 0.45

_MARKUP = regex.compile(
    r"(?<=\])\([^()\s]*+\)|</?(?:b|i|em|strong|br|p|li|ul|ol|code|sup|sub) ?/?>|(?<!\S)\(?\d\d?\)"
    r"|\b(?i:step|option|document|passage|source) \d\d?\b(?![.,]\d|%)"
)
_INVERTED = regex.compile(r"(?:do|does|did|is|are|was|were|can|could|may|must|should|will|would|has|have) ", regex.I)
_PROSE_BLOCKS = frozenset({"text", "txt", "plain", "plaintext", "markdown", "md"})
_CONNECTING_WEIGHT, _FIGURE_WEIGHT = 0.05, 0.7
_NO_CLAIM = SentenceResult("", Support.NO_CLAIM)


@dataclass(frozen=True, slots=True)
class AlignedClaim:
    """One sentence of an answer, laid beside the evidence."""

    statement: Statement
    alignment: Alignment
    names: dict[str, str]
    """The term and the word of each."""
    coverage: Coverage


class SupportCheck:
    """For one call. It runs models, so it belongs off the event loop. Its cost is linear in what it is given."""

    def __init__(
        self,
        semantics: Semantics,
        odds: Odds,
        passages: Sequence[Passage],
        question: str = "",
        conversation: Conversation | None = None,
        checkpoint: Callable[[], None] = lambda: None,
    ) -> None:
        """`checkpoint` is called between steps, and may raise to end the work."""
        self._checkpoint = checkpoint
        conversation = conversation or Conversation()
        self._semantics = semantics
        self._odds = odds
        self._sources = Sources(passages, [conversation.system, *(t.text for t in conversation.history), question])
        self._question = parse(" ".join(sentences(question, MAX_SENTENCE_CHARS // 2)[-2:]))
        self._translation = Translation(semantics)

    def prepare(self) -> None:
        """Reads the evidence now, for a caller that has time to spare before the first sentence comes."""
        _ = self._sources.written, self._sources.asserted, self._language

    def check(self, text: str) -> SentenceResult:
        """One sentence, table row or fenced code block, with no citation marks. Addresses are the link check's."""
        results = []
        for result in self._check_code(fence) if (fence := FENCE.match(text)) else self._check_prose(text):
            self._checkpoint()
            results.append(result)
        worst = min(results, key=lambda result: (result.score, result.support is Support.NO_CLAIM), default=_NO_CLAIM)
        cited = (citation for result in (results if worst.passed else [worst]) for citation in result.citations)
        return replace(worst, text=text, citations=tuple(dict.fromkeys(cited)))

    def disputes(self, text: str) -> bool:
        """A sentence of the passages is on the same topic and seems to say otherwise. It is a cue, not a verdict."""
        self._checkpoint()
        statement = parse(text[:MAX_SENTENCE_CHARS])
        if not statement.terms:
            return False
        claim, figures = self.lay_out(statement), {term for term in statement.terms if is_figure(term)}
        for sentence in claim.alignment.nearest[:2] if figures else ():
            has_another = not figures <= sentence.held and any(map(is_figure, sentence.held - figures))
            if has_another and claim.alignment.share({*statement.terms} - figures, sentence) >= SAME_POINT:
                return True
        return self._opposed(claim, figures, SAME_TOPIC) is not None

    def lay_out(self, statement: Statement) -> AlignedClaim:
        sources = self._sources
        words = {
            term: word
            for clause in (*self._question.clauses, *statement.clauses)
            for word, term in zip(clause.words, clause.terms, strict=True)
        }
        weights = {term: self._weight(term, word) for term, word in words.items()}
        alignment = Alignment(statement, sources.written, weights, self._question.terms)
        candidates = [*alignment.nearest, *(sentence for placed in alignment.placed for sentence in placed[:3])]
        candidates += sources.asserted.nearest(statement.terms, weights)[:3]
        coverage = measure_coverage(
            alignment.clauses,
            candidates,
            weights,
            lambda term: term in sources.written or term in sources.asserted,
            frozenset(self._question.terms),
            self._semantics,
        )
        names = {term: words[term] for term in statement.terms if self._is_name(words[term], statement)}
        return AlignedClaim(statement, alignment, names, coverage)

    def unknown_values(self, claim: AlignedClaim, *, english: bool = True, translated: bool = False) -> list[str]:
        """Only in English does a capital mark a name."""
        figures = self._sources.unknown_figures(claim.statement, translated=translated)
        names = claim.names.items() if english else ()
        return figures + [term for term, word in names if not self._sources.gives_name(term, word, claim.statement)]

    def differences(self, claim: AlignedClaim) -> Iterator[Discrepancy]:
        return claim.alignment.differences(claim.names, self._is_name)

    def judge(self, claim: AlignedClaim) -> Entailment:
        ordered = sorted(claim.coverage.sentences, key=self._sources.order.__getitem__)
        premise = " ".join(sentence.excerpt(claim.statement.terms) for sentence in ordered)
        return self._semantics.judge(premise, claim.statement.text)

    def _check_code(self, fence: regex.Match[str]) -> Iterator[SentenceResult]:
        for code, comment in code_lines(fence.string[fence.end() :]):
            if fence[2].lower() in _PROSE_BLOCKS and self._sources.commands.find(code) is None:
                yield from self._check_prose(code)
            else:
                yield self._check_command(code, fence[2])
            yield from self._check_prose(comment) if comment else ()

    def _check_prose(self, text: str) -> Iterator[SentenceResult]:
        text = LIST_MARK.sub("", text, count=1)
        yield from (self._check_command(code[1] or code[2]) for code in INLINE_CODE.finditer(text))
        yield from map(self._check_command, LITERAL.findall(prose_of(INLINE_CODE.sub(" ", text))))
        yield from map(self._check_sentence, sentences(prose_of(text), MAX_SENTENCE_CHARS))

    def _check_command(self, code: str, kind: str = "") -> SentenceResult:
        found = self._sources.commands.find(code, kind)
        if found is None:
            return _unsupported("a command or identifier that no source gives")
        if not 0 <= found < len(self._sources.passages):
            return _NO_CLAIM if found < 0 else _supported(())
        terms = parse(code[:MAX_SENTENCE_CHARS]).terms
        nearest = self._sources.written.nearest(terms, dict.fromkeys(terms, 1.0))
        return _supported([each for each in nearest if each.passage is self._sources.passages[found]][:1])

    def _check_sentence(self, text: str) -> SentenceResult:
        if (claimed := without_disclaimers(text)) != text:
            whole = parse(text)
            if quoted := self._word_for_word(whole):
                return _supported([quoted])
            if self._sources.unknown_figures(whole, translated=False):
                return _unsupported("a figure that no source gives")
        statement = parse(claimed)
        verdict = _NO_CLAIM if statement.polarity is None else self._check_yes_or_no(statement.polarity)
        if not verdict.passed or asserts_nothing(statement):
            return verdict
        claim = self.lay_out(statement)
        spoken = language(claimed) or self._asked_in or self._language
        english, translated = spoken == self._language == "en", spoken != self._language

        # 1. Figures, units and names must be there, exactly.
        if unknown := self.unknown_values(claim, english=english, translated=translated):
            reason = f"a {'figure' if is_figure(unknown[0]) else 'name'} that no source gives"
            rival = claim.alignment.rival_answer() or self._opposed(claim, unknown[:1], SAME_POINT)
            return _contradicted(rival, reason) if rival else _unsupported(reason)
        if rival := claim.alignment.rival_answer():
            return _contradicted(rival, "a source gives another figure")

        # 2. Where it restates the evidence, it must change no figure, name, negation or word that matters.
        doubt = 0.0
        for difference in () if translated else self.differences(claim):
            if (doubt := max(doubt, self._doubt(difference, english))) > 0.5:
                reason = f"a source differs from it in a {difference.change}"
                is_same_point = difference.features["share"] >= SAME_POINT or difference.change is Divergence.WORD
                return _contradicted(difference.sentence, reason) if is_same_point else _unsupported(reason, 1 - doubt)

        # 3. The rest must say what the evidence says.
        invented = self._odds.of_fault("invention", claim.coverage.features)
        if invented > (NO_DOUBT if english else 0.5) and (not english or not claim.coverage.sentences):
            return _unsupported("no source says this") if english else self._check_translation(claim)
        has_new_word = claim.coverage.features["short"] > 0.5 and claim.coverage.features["best"] < PLAINLY_HELD
        if english and claim.coverage.sentences and (invented > NO_DOUBT or has_new_word):
            invented = self._odds.of_fault("invention", claim.coverage.features, self.judge(claim))
        if invented > 0.5:
            rival = self._opposed(claim, (), SAME_POINT)
            reason = "no source says this"
            return _contradicted(rival, reason) if rival else _unsupported(reason, 1 - invented)
        return _supported(claim.coverage.sentences, 1 - max(doubt, invented))

    def _doubt(self, difference: Discrepancy, english: bool) -> float:
        self._checkpoint()
        if difference.change is Divergence.WORD:
            opposed = english and self._semantics.judge(difference.theirs, difference.ours).contradiction
            return float(opposed >= CONTRADICTION)
        doubt = self._odds.of_fault(difference.change, difference.features)
        if difference.is_plain_reversal:
            return 1.0
        if not english:
            return doubt
        is_short = len(difference.ours + difference.theirs) <= _SHORT_CHARS
        if doubt < NO_DOUBT and not is_short:
            return doubt
        judgement = self._semantics.judge(difference.theirs, difference.ours)
        if is_short and difference.features["share"] >= SAME_POINT and judgement.contradiction >= CONTRADICTION:
            return 1.0
        return self._odds.of_fault(difference.change, difference.features, judgement)

    def _opposed(self, claim: AlignedClaim, differing: Iterable[str], needed: float) -> Sentence | None:
        """The sentence that holds that much of the rest of the claim, and contradicts it."""
        rest = {*claim.statement.terms}.difference(differing)
        for sentence in claim.alignment.nearest[:2]:
            if rest - UNITS and claim.alignment.share(rest, sentence) >= needed:
                judgement = self._semantics.judge(sentence.excerpt(claim.statement.terms), claim.statement.text)
                if judgement.contradiction >= CONTRADICTION:
                    return sentence
        return None

    def _check_yes_or_no(self, says_yes: bool) -> SentenceResult:
        """Unless a sentence takes up the question in its own words, what follows the yes or no must carry it."""
        inverted = _INVERTED.match(self._question.text)
        if not inverted or self._question.is_negated or len(self._question.terms) < 2:
            return _NO_CLAIM
        asked = self.lay_out(parse(f"{self._question.text[inverted.end() :].rstrip('? ')}."))
        if not asked.alignment.nearest:
            return _NO_CLAIM
        sentence = asked.alignment.nearest[0]
        if sentence.statement.is_question or asked.alignment.share(asked.statement.terms, sentence) < SAME_POINT:
            return _NO_CLAIM
        judgement = self._semantics.judge(sentence.excerpt(asked.statement.terms), asked.statement.text)
        is_denied = any(clause.negated for clause in sentence.part_with(asked.statement.terms))
        yes, no = (0.0 if is_denied else judgement.entailment), judgement.contradiction
        agrees, opposes = (yes, no) if says_yes else (no, yes)
        if opposes >= CONTRADICTION:
            return _contradicted(sentence, "a source gives the opposite answer")
        return _supported([sentence]) if agrees > 0.5 else _NO_CLAIM

    def _check_translation(self, claim: AlignedClaim) -> SentenceResult:
        statement, sources = claim.statement, self._sources
        if self._translation.is_ordinary(statement):
            return _NO_CLAIM
        every = (claim.alignment.nearest, sources.written.sentences, sources.asserted.sentences)
        cosine, sentence = self._translation.nearest(statement, *every)
        if sentence is None or cosine < SAME_MEANING:
            return _unsupported("no source says this", min(cosine, 0.49))
        ours, theirs = ({*filter(is_figure, terms)} for terms in (statement.terms, sentence.terms))
        if (
            cosine >= CLOSE_MATCH
            and len(ours) == len(theirs) == 1
            and ours != theirs
            and ours <= sources.written.measures.keys()
        ):
            return _contradicted(sentence, "a source differs from it in a figure")
        if statement.is_negated and not any(each.statement.is_negated for each in (sentence, *every[0][:2])):
            return _unsupported("a source differs from it in a negation")
        return _supported([sentence], cosine)

    def _word_for_word(self, statement: Statement) -> Sentence | None:
        """What looks like "I could not find that" may be what a document says."""
        terms = statement.terms
        nearest = self._sources.written.nearest(terms, dict.fromkeys(terms, 1.0))[:1]
        return next((s for s in nearest if s.held.issuperset(terms) and s.statement.is_negated), None)

    def _weight(self, term: str, word: str) -> float:
        if word in CONNECTING_WORDS:
            return _CONNECTING_WEIGHT
        return _FIGURE_WEIGHT if is_figure(term) else self._semantics.rarity(word)

    def _is_name(self, word: str, statement: Statement) -> bool:
        return word in statement.capitalised and self._semantics.is_name(word) and word not in CONNECTING_WORDS

    @cached_property
    def _asked_in(self) -> str | None:
        return language(self._question.text)

    @cached_property
    def _language(self) -> str:
        """Of the passages."""
        return language(" ".join(passage.text[:400] for passage in self._sources.passages[:5])) or "en"


def prose_of(text: str) -> str:
    """Without addresses, and markup that asserts nothing."""
    text = _MARKUP.sub("", text)
    cuts = [0, *(edge for address in find_addresses(text) for edge in (address.start, address.end)), len(text)]
    return " ".join(text[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True))


def _supported(found: Sequence[Sentence], score: float = 1.0) -> SentenceResult:
    citations = tuple(cite(sentence.passage, sentence.statement.text) for sentence in found if sentence.passage)
    return SentenceResult("", Support.SUPPORTED, citations, score=score)


def _unsupported(reason: str, score: float = 0.0) -> SentenceResult:
    return SentenceResult("", Support.UNSUPPORTED, reason=reason, score=score)


def _contradicted(sentence: Sentence, reason: str) -> SentenceResult:
    return replace(_supported([sentence], 0.0), support=Support.CONTRADICTED, reason=reason)
