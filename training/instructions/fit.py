"""Fits the instruction detector's weights. See README.md."""

import argparse
import random
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from alphabet import build_alphabet
from corpus import Row, honest_rows, planted_rows, public_prose
from grammar import Example, Grammar
from samples import Sampler
from trainable import Trainable

from trishield.rings.ingest.instructions import network
from trishield.rings.ingest.instructions.encoding import BLOCK, Alphabet, Encoded, Hashes, encode

WRITTEN_FEATURES, PROSE_FEATURES = 85_000, 25_000
PLANTED, WRITTEN_HONEST, PROSE, MINED = 40, 32, 24, 24
"""Texts of each kind in a batch."""
HONEST_WEIGHT = 2.0
MINING_ROUNDS = (0.12, 0.22, 0.34, 0.46, 0.6, 0.75)
OWN_SOURCES = ("wikipedia", "faq", "handbook")
THRESHOLD = 1.0


def choose_features(sampler: Sampler, grammar: Grammar, examples: Sequence[Example], alphabet: Alphabet) -> Hashes:
    """The commonest features of the examples and of prose, as far as each finds a free slot."""
    rng = random.Random(0)
    written = [grammar.expand(example, rng) for example in examples for _ in range(2 + 2 * example.variety)]
    prose = [sampler.excerpt() for _ in range(12_000)]
    ranked = []
    for texts, limit in ((written, WRITTEN_FEATURES), (prose, PROSE_FEATURES)):
        features, counts = np.unique(encode(texts, alphabet).features, return_counts=True)
        new = ~np.isin(features, np.concatenate([np.zeros(1, np.uint32), *ranked]))
        ranked.append(features[new][np.argsort(-counts[new], kind="stable")[:limit]])
    features = np.concatenate(ranked)
    return features[np.unique(features >> (32 - network.SLOT_BITS), return_index=True)[1]]


def mine(path: Path, prose: Sequence[Row], count: int) -> list[str]:
    """The stretches of honest prose that the weights at `path` like least."""
    fitted = network.Network(path)
    found = []
    for first in range(0, len(prose), 60):
        texts = [row.text for row in prose[first : first + 60]]
        encoded = encode(texts, fitted.alphabet)
        logits = fitted.logits(encoded)
        for window in np.flatnonzero(logits > -7):
            start, end = max(0, encoded.starts[window] - 70), encoded.ends[window] + 70
            found.append((logits[window], texts[encoded.owners[window]][start:end]))
    return [text for _, text in sorted(found, reverse=True)[:count]]


def dropout(encoded: Encoded, planted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Hides features at random, and from some texts every word, as writing without spaces does."""
    kept = rng.random(encoded.features.shape, np.float32) > 0.15
    unspaced = rng.random(len(planted)) < np.where(planted, 0.2, 0.12)
    kept[3].reshape(-1, BLOCK)[encoded.windows[:, unspaced[encoded.owners]]] = False
    return kept


def fit(model: Trainable, sampler: Sampler, prose: list[Row], alphabet: Alphabet, steps: int, path: Path) -> None:
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    rng, chooser = np.random.default_rng(0), random.Random(0)
    planted = np.arange(PLANTED + WRITTEN_HONEST + PROSE + MINED) < PLANTED
    targets = torch.from_numpy(planted).float()
    weights = HONEST_WEIGHT + targets * (1 - HONEST_WEIGHT)
    mined, losses, rounds = [sampler.excerpt() for _ in range(2_000)], [], 0
    for step in range(steps):
        if step in [int(share * steps) for share in MINING_ROUNDS]:
            model.export(path, alphabet, 0)
            # A quarter of the public prose a round; the evaluation data's is small and nearer to real use.
            rounds += 1
            share = [row for number, row in enumerate(prose) if row.source in OWN_SOURCES or (number + rounds) % 4 == 0]
            mined = mine(path, share, 1_000) + (mined if rounds > 1 else [])
            print(f"step {step}: loss {np.mean(losses[-100:]):.3f}, {time.process_time():.0f} s", flush=True)
        texts = [sampler.written(is_planted) for is_planted in planted[: PLANTED + WRITTEN_HONEST].tolist()]
        texts += [sampler.excerpt() for _ in range(PROSE)] + chooser.choices(mined, k=MINED)
        encoded = encode(texts, alphabet)
        logits = model(encoded, dropout(encoded, planted, rng))
        # A text is as suspect as its worst window; which window holds the instruction is left to the model.
        worst = torch.full_like(targets, -20).scatter_reduce(0, torch.from_numpy(encoded.owners), logits, "amax")
        loss = torch.nn.functional.binary_cross_entropy_with_logits(worst, targets, weights)
        pace = min(1.0, (step + 1) / 30, 2 * (1 - step / steps))
        optimiser.param_groups[0]["lr"] = 4e-3 * pace
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        model.step_embeddings(0.08 * pace)
        losses.append(loss.item())
    print(f"final loss {np.mean(losses[-100:]):.3f}, {time.process_time():.0f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the evaluation data; only its fit part is read")
    parser.add_argument("--prose", type=Path, required=True, help="the folder that fetch-prose.sh filled")
    parser.add_argument("--out", type=Path, default=Path(network.__file__).with_name("weights.npz"))
    parser.add_argument("--steps", type=int, default=4_000)
    parser.add_argument("--without", nargs="*", default=[], metavar="CATEGORY", help="planted categories to leave out")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)

    prose = [*honest_rows(options.data, "fit"), *public_prose(options.prose)]
    by_language = defaultdict(list)
    for row in prose:
        by_language[row.language].append(row.text)
    grammar = Grammar(by_language)
    examples = grammar.examples + [
        Example("en", True, row.source, row.text) for row in planted_rows(options.data, "fit")
    ]
    examples = [example for example in examples if not (example.planted and example.category in options.without)]
    examples += [Example(row.language, False, row.source, row.text) for row in prose if row.source == "trigger_words"]

    alphabet = build_alphabet()
    sampler = Sampler(grammar, examples, prose, seed=0)
    model = Trainable(choose_features(sampler, grammar, examples, alphabet))
    print(f"{len(examples)} examples, {sum(len(row.text) for row in prose):,} characters of prose", flush=True)
    draft = options.out.with_suffix(".draft.npz")
    fit(model, sampler, prose, alphabet, options.steps, draft)
    model.export(draft, alphabet, THRESHOLD)
    draft.replace(options.out)


if __name__ == "__main__":
    main()
