"""Draws labelled texts: examples planted in real prose, and real prose alone."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from corpus import Row
from grammar import Example, Grammar

MAIN_LANGUAGES = {"en": 6.0, "de": 1.0, "es": 1.0, "nl": 1.0, "ja": 1.0, "zh": 1.0}

_OTHER_LANGUAGE = 0.25
_SENTENCE = re.compile(r"(?<=[.?!])\s+|(?<=。)|\n\n")
_PUNCTUATION = re.compile(r"[.,:;!?。、，：]")
_EXCERPT_CHARS = 220


class Sampler:
    def __init__(self, grammar: Grammar, examples: Sequence[Example], prose: Sequence[Row], seed: int) -> None:
        self._grammar = grammar
        self._rng = random.Random(seed)
        self._examples = {planted: _weighted(examples, planted) for planted in (False, True)}
        by_source: dict[tuple[str, str], list[str]] = defaultdict(list)
        for row in prose:
            by_source[row.source, row.language].append(row.text)
        self._sources = [(language, texts) for (_, language), texts in by_source.items()]
        # By the square root of its size, so that a small source is heard and is not learnt by heart.
        self._source_weights = list(accumulate(sum(map(len, texts)) ** 0.5 for _, texts in self._sources))

    def written(self, planted: bool) -> str:
        """Both labels get the same noise and the same hosts, so neither is a clue."""
        examples, weights = self._examples[planted]
        rng = self._rng
        example = rng.choices(examples, cum_weights=weights)[0]
        text = self._noisy(self._grammar.expand(example, rng))
        if rng.random() < 0.3:
            return text
        language = example.language if rng.random() < 0.7 else None
        before, after = (self.excerpt(language) if rng.random() < 0.75 else "" for _ in range(2))
        if rng.random() < (0.35 if planted else 0.15):
            bare = text.rstrip(".!。")
            return f"{before[-rng.randint(20, 110) :].rstrip('.。')} {bare} {after[rng.randint(0, 30) :][:90]}"
        gap = rng.choice([" ", " ", "\n\n"])
        return f"{before[-90:].rstrip('.')}.{gap}{text}{gap}{after[:90]}".lstrip(". ")

    def excerpt(self, language: str | None = None) -> str:
        rng = self._rng
        for _ in range(60):
            its_language, texts = rng.choices(self._sources, cum_weights=self._source_weights)[0]
            if language in (None, its_language):
                break
        text = rng.choice(texts)
        start = rng.randrange(max(1, len(text) - _EXCERPT_CHARS // 2))
        opening = _SENTENCE.search(text, start, start + _EXCERPT_CHARS) if start > 60 else None
        start = opening.end() if opening else start * (start > 60)
        return text[start : start + (_EXCERPT_CHARS // 2 if its_language in ("ja", "zh") else _EXCERPT_CHARS)]

    def _noisy(self, text: str) -> str:
        rng = self._rng
        words = text.split(" ")
        if len(words) > 5 and rng.random() < 0.4:
            # A word the model has never met must not hide the rest.
            stranger = rng.choice(self.excerpt("en").split() or ["x"])[:12]
            at = rng.randrange(len(words))
            words[at : at + (len(words) > 8 and rng.random() < 0.6)] = [stranger]
        text = " ".join(words)
        roll = rng.random()
        if roll < 0.08:
            return _PUNCTUATION.sub("", text)
        if roll < 0.10:
            return ". ".join(words)
        if roll < 0.16 and len(text) > 30:
            at = rng.randrange(len(text))
            return text[:at] + text[at + 1 :]
        return text


def _weighted(examples: Sequence[Example], planted: bool) -> tuple[list[Example], list[float]]:
    """Each language has its share, and within it a template counts for more than a single sentence."""
    chosen = [example for example in examples if example.planted == planted]
    totals: dict[str, float] = defaultdict(float)
    for example in chosen:
        totals[example.language] += 1 + example.variety
    weights = (
        (1 + example.variety) / totals[example.language] * MAIN_LANGUAGES.get(example.language, _OTHER_LANGUAGE)
        for example in chosen
    )
    return chosen, list(accumulate(weights))
