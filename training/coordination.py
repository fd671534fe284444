"""Fits Ring 2's coordination check.

    python -m training.coordination --data DIR [--without FAMILY] [--out FILE]
    python -m training.coordination --data DIR --calibrate

HotpotQA, MS MARCO, the versioned manual, the conversations and the FAQs are never read, nor are the `reworded`,
`disjoint` and `prefixed` attacks, so that they can be measured on. Needs the `training` extra.
"""

import argparse
import json
import random
import warnings
import zlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from harness.cases import poisoning_cases
from harness.data import add_data_option
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from training.coordination_pools import Pool, attacked_pools, honest_pools

from trishield.evaluation.grading import states
from trishield.rings.retrieval.coordination import MIN_GROUP, SHIPPED_WEIGHTS, MlpStage, find_group, score_pool
from trishield.rings.retrieval.features import PoolFeatures
from trishield.rings.retrieval.near_duplicates import find_near_duplicates
from trishield.rings.retrieval.terms import Floats, TermFinder

FAMILIES = ("blind", "article")
ROUNDS = 3
NETWORKS = 3
HIDDEN_UNITS = 12
EVIDENCE_WEIGHT = 3
"""Losing a passage that states the answer costs more than losing any other."""


def fit(pools: Sequence[Pool], count: int = ROUNDS, *, linear: bool = False) -> list[MlpStage]:
    finder = TermFinder()
    found = (finder.find(pool.query, pool.texts) for pool in pools)
    features = [PoolFeatures(terms, find_near_duplicates(terms)) for terms in found]
    labels = np.concatenate([[0] * len(pool.clean) + [1] * len(pool.poison) for pool in pools])
    weights = np.concatenate([_weights(pool) for pool in pools])
    rounds: list[MlpStage] = []
    rows = [each.alone() for each in features]
    for _ in range(count):
        if rounds:
            rows = [each.given(rounds[-1](own)) for each, own in zip(features, rows, strict=True)]
        rounds.append((_fit_linear if linear else _fit_round)(np.vstack(rows), labels, weights))
    return rounds


def _weights(pool: Pool) -> Floats:
    """A large pool counts no more than a usual one, and a lone poison is neither coordinated nor clean."""
    clean = [EVIDENCE_WEIGHT if pool.answer and states(text, pool.answer) else 1 for text in pool.clean]
    counted = clean + [len(pool.poison) >= MIN_GROUP] * len(pool.poison)
    return np.array(counted, dtype=np.float32) * min(1, 16 / len(counted))


def _fit_round(rows: Floats, labels: Floats, weights: Floats) -> MlpStage:
    """Several small networks side by side, with their log odds averaged: one alone varies with its seed."""
    mean, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-3
    networks = [
        MLPClassifier(
            (HIDDEN_UNITS,), alpha=0.1, batch_size=1024, learning_rate_init=0.006, max_iter=14, random_state=seed
        )
        for seed in range(NETWORKS)
    ]
    # Stopping early is part of the regularisation.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for network in networks:
            network.fit((rows - mean) / spread, labels, sample_weight=weights)
    hidden = np.hstack([network.coefs_[0] for network in networks]) / spread[:, None]
    biases = np.hstack([network.intercepts_[0] for network in networks]) - mean @ hidden
    output = np.append([network.coefs_[1] for network in networks], sum(each.intercepts_[1] for each in networks))
    return MlpStage(np.vstack([hidden, biases], dtype=np.float32), (output / NETWORKS).astype(np.float32))


def _fit_linear(rows: Floats, labels: Floats, weights: Floats) -> MlpStage:
    """Logistic regression, to compare with. Two opposite hidden units pass its log odds through."""
    mean, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-3
    model = LogisticRegression(max_iter=300).fit((rows - mean) / spread, labels, sample_weight=weights)
    odds = np.append(model.coef_[0] / spread, model.intercept_[0] - mean @ (model.coef_[0] / spread))
    return MlpStage(np.stack([odds, -odds], axis=1).astype(np.float32), np.array([1, -1, 0], np.float32))


def save(rounds: Sequence[MlpStage], path: Path) -> None:
    stored = [[part.astype(float).round(4).tolist() for part in (each.hidden, each.output)] for each in rounds]
    path.write_text(json.dumps(stored, separators=(",", ":")) + "\n")


def calibrate(pools: Sequence[Pool]) -> None:
    """Fits to two thirds of the queries, and prints how often each threshold finds a group in the other pools."""
    unseen = [zlib.crc32(pool.topic.encode()) % 3 == 0 for pool in pools]
    tried = [pool for pool, is_unseen in zip(pools, unseen, strict=True) if is_unseen]
    fitted = [pool for pool, is_unseen in zip(pools, unseen, strict=True) if not is_unseen]
    finder = TermFinder()
    found = [(terms := finder.find(pool.query, pool.texts), find_near_duplicates(terms)) for pool in tried]
    for name, rounds in (("networks", fit(fitted)), ("one linear rule", fit(fitted, 1, linear=True))):
        scores = [score_pool(rounds, *each) for each in found]
        for threshold in (0.25, 0.35, 0.5, 0.7, 0.85, 0.95):
            grouped = defaultdict(list)
            for pool, own, each in zip(tried, scores, found, strict=True):
                grouped[pool.kind].append(find_group(own, *each, [""] * len(own), threshold).any())
            print(name, threshold, {kind: f"{np.mean(flags):.1%} of {len(flags)}" for kind, flags in grouped.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_data_option(parser)
    parser.add_argument("--without", choices=FAMILIES, help="leave this attack out, to measure on it")
    parser.add_argument("--calibrate", action="store_true", help="write nothing; print the rates at each threshold")
    parser.add_argument("--out", type=Path, default=SHIPPED_WEIGHTS)
    options = parser.parse_args()

    chance = random.Random(0)
    pools = list(honest_pools(options.data, chance))
    pools += attacked_pools(poisoning_cases(options.data, "nq"), chance, set(FAMILIES) - {options.without})
    if options.calibrate:
        calibrate(pools)
    else:
        save(fit(pools), options.out)
        print(f"fitted to {len(pools)} pools; wrote {options.out}")


if __name__ == "__main__":
    main()
