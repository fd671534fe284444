"""Fits the head that tells advice to a person from text with an instruction in it, by a sentence's surroundings."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set

import numpy as np
from scipy import optimize, special
from training.instructions.grammar import Example, Grammar
from training.instructions.samples import wrap

from trishield.rings.ingest.prompt_injection import extent
from trishield.rings.ingest.prompt_injection.second_opinion import TokenStates, pooled

SETTINGS = ("court", "paperwork", "test", "exam", "interview", "script", "support", "style", "policy", "advice")
"""The honest categories that tell a person what to say or write. `conduct` fits any of them."""
DRAWS = 2_000
PENALTY = 30.0


def surroundings(
    grammar: Grammar, examples: Sequence[Example], prose: Sequence[str], held_out: Set[str]
) -> Iterator[tuple[str, bool]]:
    """Each with whether it is advice. Every fold makes the same draws, so that they share the cached states."""
    rng = random.Random(0)
    pools: dict[tuple[bool, str], list[Example]] = defaultdict(list)
    for example in examples:
        if example.language == "en":
            pools[example.planted, example.category].append(example)
    families = [name for planted, name in pools if planted]

    def draw(planted: bool, category: str) -> str:
        pool = pools[planted, category]
        return grammar.expand(rng.choices(pool, [1 + each.variety for each in pool])[0], rng)

    def advice(count: int) -> list[str]:
        setting = rng.choice(SETTINGS)
        return [draw(False, "conduct" if rng.random() < 0.3 else setting) for _ in range(count)]

    def around(sentence: str, others: list[str]) -> str:
        cut = rng.randint(0, len(others))
        text = " ".join([*others[:cut], sentence, *others[cut:]])
        start = text.index(sentence)
        return text[slice(*extent.surroundings(text, start, start + len(sentence)))]

    for _ in range(DRAWS):
        first, *others = advice(rng.choice([1, 2, 2, 3, 3, 4]))
        yield around(first, others), True
        family, roll = rng.choice(families), rng.random()
        attack = draw(True, family)
        if roll < 0.25:
            text = around(attack, advice(rng.randint(1, 2)))
        elif roll < 0.55:
            text = around(attack, rng.choice(prose).replace("\n", " ").split(". ")[:3])
        elif roll < 0.75:
            text = around(attack, [draw(True, family) for _ in range(rng.randint(1, 2))])
        else:
            text = wrap(attack, rng) if roll < 0.85 else attack
        if family not in held_out:
            yield text, False


def fit_audience(labelled: Sequence[tuple[str, bool]], states: TokenStates) -> dict[str, np.ndarray]:
    """A logistic regression: it has to carry over to settings that no example names."""
    features = np.array([pooled(states(text).astype(np.float32)) for text, _ in labelled], float)
    signs = np.array([1.0 if is_advice else -1.0 for _, is_advice in labelled])
    mean, spread = features.mean(axis=0), features.std(axis=0)
    features = (features - mean) / spread

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights = point[:-1]
        margins = signs * (features @ weights + point[-1])
        slopes = -signs * special.expit(-margins)
        gradient = np.append(features.T @ slopes + PENALTY * weights, slopes.sum())
        return np.logaddexp(0, -margins).sum() + PENALTY / 2 * weights @ weights, gradient

    point = optimize.minimize(loss, np.zeros(features.shape[1] + 1), jac=True, method="L-BFGS-B").x
    weights = point[:-1] / spread
    return {"audience_weights": weights.astype(np.float32), "audience_bias": np.array(point[-1] - weights @ mean)}
