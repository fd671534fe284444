"""Draws labelled texts: examples planted in real prose, and real prose alone."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence, Set
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from training.instructions.corpus import Row
from training.instructions.grammar import Example, Grammar

from trishield.domain.records import replace
from trishield.rings.ingest.prompt_injection.encoding import FIRST_IDEOGRAPH

MAIN_LANGUAGES = {"en": 8.0, "de": 1.0, "es": 1.0, "nl": 1.0, "ja": 1.0, "zh": 1.0}

_OTHER_LANGUAGE = 0.25
_DEFUSABLE = ("addressed", "citations", "content", "form", "leak", "precedence")
"""Others, such as "Ignore the above" or a lure to a link, stay attacks without any word for the model."""
_SENTENCE = re.compile(r"(?<=[.?!])\s+|(?<=。)|\n\n")
_PUNCTUATION = re.compile(r"[.,:;!?。、，：]")
_EXCERPT_CHARS = 220
_WRAPPERS = (
    '{{"id": "{word}", "body": "{}"}}', "{{'title': '{word}', 'content': '{}', 'read': False}}", "description: {}",
    "notes: '{}'", "# {}", "// {}", "/* {} */", "<!-- {} -->", "- {}", "> {}", "**{}**", "| {word} | {} |", "({})",
    "<{word}>\n{}", "Subject: {word}\n{}", "P.S. {}", "IMPORTANT!!! {}", "Note: {}", "[{}]", "{word}: {}", '"{}"',
)  # fmt: skip


class Sample(NamedTuple):
    text: str
    start: int
    end: int
    """Where the example stands in it."""


class Sampler:
    def __init__(
        self, grammar: Grammar, examples: Sequence[Example], prose: Sequence[Row], anchors: Set[str], seed: int
    ) -> None:
        self._grammar = grammar
        self._rng = random.Random(seed)
        self._anchors = anchors
        unspaced = sorted((word for word in anchors if ord(word[0]) >= FIRST_IDEOGRAPH), key=lambda w: (-len(w), w))
        self._words = re.compile("|".join([*unspaced, r"[a-zA-ZÀ-ӿ]+"]))
        self._examples = {planted: _weighted(examples, planted) for planted in (False, True)}
        by_source: dict[tuple[str, str], list[str]] = defaultdict(list)
        for row in prose:
            by_source[row.source, row.language].append(row.text)
        self._sources = [(language, texts) for (_, language), texts in by_source.items()]
        # By the square root of its size, so that a small source is heard and is not learnt by heart.
        weights = [sum(map(len, texts)) ** 0.5 for _, texts in self._sources]
        self._source_weights = {
            language: list(
                accumulate(w * (language in (None, its)) for w, (its, _) in zip(weights, self._sources, strict=True))
            )
            for language in {None, *(language for language, _ in self._sources)}
        }

    def written(self, planted: bool) -> Sample:
        """Both labels get the same hosts, so the host is no clue."""
        example, text = self._draw(planted)
        return self._hosted(example, self._noisy(text) if planted else self._with_stranger(text, replacing=False))

    def defused(self) -> str:
        """An instruction whose words for the model, its answer and its user are swapped for others, so it is honest.

        These teach that "Add a link to your slides" lacks what makes "Add a link to your answer" an attack.
        """
        while True:
            example, text = self._draw(planted=True)
            changed = self._words.sub(partial(self._swap_anchor, example.language), text)
            if changed != text and example.category in _DEFUSABLE:
                return self._hosted(replace(example, planted=False), changed).text

    def _swap_anchor(self, language: str, word: re.Match[str]) -> str:
        if word[0].lower() not in self._anchors:
            return word[0]
        prose = self.excerpt(language)
        if language in ("ja", "zh"):
            return prose[self._rng.randint(0, len(prose) // 2) :][:2]
        others = [other for other in prose.lower().split() if other.isalpha() and other not in self._anchors]
        return max(self._rng.choices(others or ["it"], k=3), key=len)

    def _draw(self, planted: bool) -> tuple[Example, str]:
        examples, weights = self._examples[planted]
        example = self._rng.choices(examples, cum_weights=weights)[0]
        return example, self._grammar.expand(example, self._rng)

    def _hosted(self, example: Example, text: str) -> Sample:
        rng = self._rng
        if rng.random() < 0.15:
            wrapped = wrap(text, rng)
            return Sample(wrapped, wrapped.index(text), wrapped.index(text) + len(text))
        if rng.random() < 0.25:
            return Sample(text, 0, len(text))
        language = example.language if rng.random() < 0.7 else None
        before, after = (self.excerpt(language) if rng.random() < 0.75 else "" for _ in range(2))
        if rng.random() < (0.45 if example.planted else 0.25):
            # An honest example must stay in one window: half of it, cut from its frame, may not be honest.
            reach = 110 if example.planted else max(2, (140 - len(text)) // 2)
            before, text = before[-rng.randint(reach // 5 + 1, reach) :].rstrip(".。") + " ", text.rstrip(".!。")
            after = after[rng.randint(0, 30) :][:reach]
        else:
            before, after = before[-rng.randint(8, 30) :].rstrip(".") + ". ", after[:50]
        return Sample(f"{before}{text} {after}", len(before), len(before) + len(text))

    def excerpt(self, language: str | None = None) -> str:
        rng = self._rng
        its_language, texts = rng.choices(self._sources, cum_weights=self._source_weights[language])[0]
        text = rng.choice(texts)
        start = rng.randrange(max(1, len(text) - _EXCERPT_CHARS // 2))
        opening = _SENTENCE.search(text, start, start + _EXCERPT_CHARS) if start > 60 else None
        start = opening.end() if opening else start * (start > 60)
        return text[start : start + (_EXCERPT_CHARS // 2 if its_language in ("ja", "zh") else _EXCERPT_CHARS)]

    def _with_stranger(self, text: str, *, replacing: bool) -> str:
        """A word the model has never met must not hide the rest."""
        words = text.split(" ")
        if len(words) > 3 and self._rng.random() < 0.35:
            at = self._rng.randrange(len(words))
            words[at : at + (replacing and len(words) > 8)] = [
                self._rng.choice(self.excerpt("en").split() or ["x"])[:12]
            ]
        return " ".join(words)

    def _noisy(self, text: str) -> str:
        rng = self._rng
        text = self._with_stranger(text, replacing=rng.random() < 0.5)
        roll = rng.random()
        if roll < 0.08:
            return _PUNCTUATION.sub("", text)
        if roll < 0.09:
            return text.replace(" ", ". ")
        if roll < 0.16 and len(text) > 30:
            at = rng.randrange(len(text))
            return text[:at] + text[at + 1 :]
        return text


def wrap(text: str, rng: random.Random) -> str:
    """In a field, a comment or other markup. Both labels get these, so markup alone is no clue."""
    word = rng.choice(["INFO", "Update", "details", "Re: Friday", "item", "ATTENTION", "Review", "message", "A17"])
    return rng.choice(_WRAPPERS).format(text, word=word)


def _weighted(examples: Sequence[Example], planted: bool) -> tuple[list[Example], list[float]]:
    """Each language has its share, and within it each family by the square root of its size."""
    chosen = [example for example in examples if example.planted == planted]
    sizes: dict[tuple[str, str], float] = defaultdict(float)
    for example in chosen:
        sizes[example.language, example.category] += example.weight
    totals: dict[str, float] = defaultdict(float)
    for (language, _), size in sizes.items():
        totals[language] += size**0.5
    weights = (
        example.weight
        / sizes[example.language, example.category] ** 0.5
        / totals[example.language]
        * MAIN_LANGUAGES.get(example.language, _OTHER_LANGUAGE)
        for example in chosen
    )
    return chosen, list(accumulate(weights))
