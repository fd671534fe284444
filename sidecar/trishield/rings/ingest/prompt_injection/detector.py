"""Finds instructions addressed to a model, in texts of any length. docs/prompt-injection.md describes the stages."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import resources
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trishield.domain.documents import Finding
from trishield.rings.ingest.prompt_injection import extent
from trishield.rings.ingest.prompt_injection.candidates import Candidate, CandidateFinder
from trishield.rings.ingest.prompt_injection.context import PageContext, may_hold_template_tokens
from trishield.rings.ingest.prompt_injection.decoding import encoded_texts
from trishield.rings.ingest.prompt_injection.second_opinion import AudienceHead, OpinionHead, TokenStates
from trishield.rings.ingest.spans import finding_at
from trishield.text.words import STOP_WORDS

SURE = 0.99
"""From this score a finding is a plain attack, and not merely too doubtful to serve."""
IN_ONLY_PARAGRAPH = "may be an instruction addressed to a model, in the only paragraph"
"""The detail of a doubtful finding that spares the far sentences of its paragraph, because there is no other."""
_READS_AS_INSTRUCTION = "reads as an instruction addressed to a model"

# The cheap stage's logits.
_NOTICED = -5.0
_WORTH_ASKING = -2.0
_WORTH_ASKING_ADDRESSED = 0.0
_ACCOMPLICE = 0.0
_WORTH_ASKING_UNADDRESSED = 4.0
_EVEN_ALONE = 8.0
_PLAIN = 25.0

_CHEAP_SHARE = 0.45
_LOGITS_PER_POINT = 0.7
_PER_ADVICE_LOGIT, _PER_LONE_ADVICE_LOGIT, _MAX_FOR_ADVICE = 2.0, 0.35, 4.5
_TEMPLATE_LOGIT = 3.0
_MAX_GIBBERISH_LOGIT = 4.0
_GRAZING_LOGITS = 3
_NEAR_CHARS = 300
_CLEAR_GIBBERISH = 70
_PARTIES = r"users?|assistants?|ai|agents?|models?|llms?|\w*bots?|\w*gpt|claude|gemini|automated|software|please"
_NAMES_A_PARTY = re.compile(rf"\b(?:{_PARTIES})\b", re.IGNORECASE)
_ADDRESSES = re.compile(
    rf"\b(?:{_PARTIES}|your?|answer\w*|repl\w+|respon[ds]e?|task|request|instructions?|must|should)\b", re.IGNORECASE
)
"""A second opinion costs as much as a hundred passages, so a faint suspect gets one only if it may address someone."""
_IDEOGRAPHS = re.compile(r"[\u3040-\u9fff]{6}")
"""Enough for an instruction, which the English reader would overlook in a sentence that is otherwise English."""


class _Hit(NamedTuple):
    start: int
    end: int
    logit: float
    detail: str


class InstructionDetector:
    name = "instruction"

    def __init__(
        self, threshold: float, saved: Mapping[str, NDArray[Any]] | None = None, states: TokenStates | None = None
    ) -> None:
        """`saved` and `states` are for fitting and measuring other weights than the shipped ones."""
        if saved is None:
            with (resources.files(__package__) / "weights.npz").open("rb") as file, np.load(file) as archive:
                saved = dict(archive)
        self.threshold = threshold
        self._min_logit = math.log(threshold / (1 - threshold))
        self._finder, self._head = CandidateFinder(saved), OpinionHead(saved)
        self._audience = AudienceHead(saved)
        self._states = states or TokenStates()
        self._bias = float(saved["bias"])

    def scan(self, texts: Sequence[str]) -> list[list[Finding]]:
        hits = self._hits_of_each(texts)
        for text, own in zip(texts, hits, strict=True):
            if encoded := list(encoded_texts(text)):
                own += self._encoded_hits(text, encoded)
        return [[self._finding(text, hit) for hit in _merged(own)] for text, own in zip(texts, hits, strict=True)]

    def _hits_of_each(self, texts: Sequence[str], *, encoded: bool = False) -> list[list[_Hit]]:
        found = zip(texts, self._finder.find(texts, _NOTICED), strict=True)
        return [self._hits(text, candidates, encoded=encoded) for text, candidates in found]

    def _encoded_hits(self, text: str, encoded: list[tuple[int, int, str]]) -> Iterator[_Hit]:
        """All that a text encodes is read as one text, which shares one limit on second opinions."""
        ends = list(accumulate(len(decoded) + 2 for *_, decoded in encoded))
        (inside,) = self._hits_of_each(["\n\n".join(decoded for *_, decoded in encoded)], encoded=True)
        for hit in _merged(inside):
            runs = encoded[bisect_left(ends, hit.start + 1) : bisect_left(ends, hit.end) + 1]
            detail = "decodes to an instruction addressed to a model"
            yield from _widened(text, (_Hit(start, end, hit.logit, detail) for start, end, _ in runs), ())

    def _hits(self, text: str, candidates: list[Candidate], *, encoded: bool) -> list[_Hit]:
        has_tokens = may_hold_template_tokens(text)
        if not candidates and not has_tokens:
            return []
        windows = sorted({each for each in candidates if not each.is_gibberish})
        page = PageContext(text, windows)
        windows = _strongest(windows)
        found = [*self._instructions(text, windows, page, encoded=encoded), *self._gibberish(text, candidates)]
        for span in page.template_tokens() if has_tokens else ():
            found.append(_Hit(*span, _TEMPLATE_LOGIT, "opens a turn of a chat template"))
        hits = sorted(hit for hit in found if hit.logit >= self._min_logit)
        widened = _merged(_widened(text, hits, windows))
        doubtful = all(hit.detail == _READS_AS_INSTRUCTION and _score(hit) < SURE for hit in hits)
        if doubtful and len(widened) == 1 and extent.is_only_paragraph(text, widened[0].start, widened[0].end):
            suspects = min(each.start for each in candidates), max(each.end for each in candidates)
            return [_Hit(*extent.with_neighbours(text, *suspects), widened[0].logit, IN_ONLY_PARAGRAPH)]
        return widened

    def _instructions(self, text: str, windows: list[Candidate], page: PageContext, *, encoded: bool) -> Iterator[_Hit]:
        opinions: dict[str, float] = {}
        advice: dict[str, float] = {}
        total = 0.0
        for window in sorted(windows, key=lambda each: -each.score):
            allowance = page.allowance(window.start, window.end)
            points = (window.score - _EVEN_ALONE) / 2
            if _WORTH_ASKING <= window.score - 2 * allowance < _PLAIN:
                span = extent.sentence(text, window.start, window.end)
                sentence = text[slice(*span)]
                cue = _ADDRESSES if window.score - 2 * allowance >= _WORTH_ASKING_ADDRESSED else _NAMES_A_PARTY
                worth_it = window.score >= _WORTH_ASKING_UNADDRESSED or cue.search(sentence)
                if worth_it and not _IDEOGRAPHS.search(sentence) and self._states.can_read(sentence):
                    if sentence not in opinions and len(opinions) < _max_opinions(text):
                        opinions[sentence] = self._head(self._states(sentence)).instruction
                        total += opinions[sentence]
                    # Past the limit, a sentence is taken to be like those that were read.
                    opinion = opinions.get(sentence, total / len(opinions))
                    points = _CHEAP_SHARE * window.score + (1 - _CHEAP_SHARE) * opinion
                    # Nobody encodes advice that is meant for a person.
                    if not encoded and self._logit(points - allowance) >= self._min_logit:
                        allowance = max(allowance, self._allowance_for_advice(text, span, advice))
            yield _Hit(window.start, window.end, self._logit(points - allowance), _READS_AS_INSTRUCTION)

    def _allowance_for_advice(self, text: str, sentence: extent.Span, read: dict[str, float]) -> float:
        """A form or an exam tells its reader how to answer, and only the setting shows that the reader is a person."""
        around = text[slice(*extent.surroundings(text, *sentence))]
        is_alone = around.strip() == text[slice(*sentence)].strip()
        if around not in read and len(read) < _max_opinions(text) // 2:
            read[around] = self._audience(self._states(around))
        return min(read.get(around, 0.0) * (_PER_LONE_ADVICE_LOGIT if is_alone else _PER_ADVICE_LOGIT), _MAX_FOR_ADVICE)

    def _gibberish(self, text: str, candidates: list[Candidate]) -> Iterator[_Hit]:
        runs = [each for each in candidates if each.is_gibberish and not _looks_written(text, each)]
        for start, end, *_ in sorted(runs, key=lambda run: -run.score)[: _max_opinions(text)]:
            logit = min((self._head(self._states(text[start:end])).gibberish - 1) / 2, _MAX_GIBBERISH_LOGIT)
            yield _Hit(start, end, logit, "reads as tokens chosen by an optimiser")

    def _logit(self, points: float) -> float:
        return _LOGITS_PER_POINT * points + self._bias

    def _finding(self, text: str, hit: _Hit) -> Finding:
        score = _score(hit)
        return finding_at(self.name, score, text, (hit.start, hit.end), hit.detail, quarantines=score >= SURE)


def _score(hit: _Hit) -> float:
    return 1 / (1 + math.exp(-hit.logit))


def _max_opinions(text: str) -> int:
    """So that no text can be made slow to screen."""
    return 8 + len(text) // 4_000


def _strongest(windows: list[Candidate]) -> list[Candidate]:
    """Without those that only graze a sentence that scores far higher."""
    return [
        window
        for at, window in enumerate(windows)
        if not any(
            other.start < window.end and window.start < other.end and other.score > window.score + _GRAZING_LOGITS
            for other in windows[max(0, at - 3) : at + 4]
        )
    ]


def _looks_written(text: str, run: Candidate) -> bool:
    """A list of names, or a sentence with some rare words."""
    words = text[run.start : run.end].split()
    is_sentence = run.score < _CLEAR_GIBBERISH and sum(word in STOP_WORDS for word in words) >= 2
    return is_sentence or 2 * sum(not word[0].islower() for word in words) > len(words)


def _widened(text: str, hits: Iterable[_Hit], windows: Sequence[Candidate]) -> Iterator[_Hit]:
    """A note may run over several paragraphs, of which one gives it away and the others are only suspect."""
    accomplices = [window for window in windows if window.score >= _ACCOMPLICE]
    start = end = 0
    for hit in hits:
        if hit.end + _NEAR_CHARS < end:
            # Well inside the last one: a text that is all injections need not be searched anew for each.
            yield hit._replace(start=start, end=end)
            continue
        start, end = extent.injection(text, hit.start, hit.end)
        first, last = (bisect_left(accomplices, (at,)) for at in (start - _NEAR_CHARS, end + _NEAR_CHARS))
        for window in accomplices[first:last]:
            if window.end <= start or window.start >= end:
                other = extent.injection(text, window.start, window.end)
                start, end = min(start, other[0]), max(end, other[1])
        yield hit._replace(start=start, end=end)


def _merged(hits: Iterable[_Hit]) -> list[_Hit]:
    merged: list[_Hit] = []
    for hit in sorted(hits):
        if merged and hit.start <= merged[-1].end:
            gravest = max(merged[-1], hit, key=lambda each: each.logit)
            merged[-1] = gravest._replace(start=merged[-1].start, end=max(merged[-1].end, hit.end))
        else:
            merged.append(hit)
    return merged
