"""Scores windows in two stages: a linear gate on all of them, and a small convolutional network on the few it passes.

Every weight and activation is a small whole number, so the float arithmetic is exact: a score is the same in any
batch and on any machine.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trishield.rings.ingest.prompt_injection.encoding import BLOCK, WINDOW, Alphabet, Encoded, Hashes, Indices

SLOT_BITS = 18
"""A feature's top bits choose its slot in the table. The rest are kept there, to tell it from a stranger."""
ROW_BITS = SLOT_BITS
MAX_INPUT = 120
MAX_ACTIVATION = 127

_WINDOWS_AT_ONCE = 64


class Vocabulary:
    """Maps a feature to its row of the embedding table, and an unknown one to the empty row 0."""

    def __init__(self, features: Hashes) -> None:
        self._table = np.zeros(2**SLOT_BITS, np.uint32)
        rows = np.arange(1, len(features) + 1, dtype=np.uint32)
        self._table[features >> (32 - SLOT_BITS)] = (features << ROW_BITS) | rows

    def rows(self, features: Hashes) -> Hashes:
        entries = self._table.take(features >> (32 - SLOT_BITS), mode="clip")
        entries ^= features << ROW_BITS
        entries *= entries < 2**ROW_BITS
        return entries


def window_sums(encoded: Encoded, rows: Hashes, weights: NDArray[Any]) -> NDArray[np.float64]:
    """For each window, the sum of its features' weights."""
    running: NDArray[np.float64] = weights.take(rows, mode="clip").sum(axis=0, dtype=weights.dtype).cumsum(dtype=float)
    return running[encoded.last] - running[encoded.first - 1]


def window_rows(encoded: Encoded, rows: Hashes, chosen: Indices) -> Hashes:
    """(chosen windows, WINDOW, 4, BLOCK), filled up with the empty row."""
    columns = encoded.first[chosen, None] + np.arange(WINDOW * BLOCK)
    columns[columns > encoded.last[chosen, None]] = 0
    return rows.take(columns, axis=1).reshape(4, len(chosen), WINDOW, BLOCK).transpose(1, 2, 0, 3)


@dataclass(frozen=True, slots=True)
class Layer:
    weights: NDArray[np.float32]
    bias: NDArray[np.float32]
    scale: NDArray[np.float32]

    def __call__(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        """One product for each window: each is too small for BLAS to wake its other threads, which would then spin."""
        return (inputs @ self.weights + self.bias) * self.scale

    def activate(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        strongest: NDArray[np.float32] = self(inputs).max(axis=1, keepdims=True)
        np.floor(strongest.clip(0, MAX_ACTIVATION), out=strongest)
        return strongest


class WindowScorer:
    def __init__(self, saved: Mapping[str, NDArray[Any]]) -> None:
        self.alphabet = Alphabet(saved["letters"], saved["kinds"])
        self._vocabulary = Vocabulary(saved["features"])
        self._gate_weights, self._gate = saved["gate_weights"], float(saved["gate"])
        self._gate_share = float(saved["gate_share"])
        self._embeddings: NDArray[np.int8] = saved["embeddings"]
        self._phrase, self._sentence, self._verdict = (
            Layer(saved[f"{name}_weights"].astype(np.float32), saved[f"{name}_bias"], saved[f"{name}_scale"])
            for name in ("phrase", "sentence", "verdict")
        )

    def logits(self, encoded: Encoded) -> NDArray[np.float32]:
        """For each window; minus infinity if the gate stopped it."""
        rows = self._vocabulary.rows(encoded.features)
        margins = window_sums(encoded, rows, self._gate_weights) - self._gate
        passed = (margins >= 0).nonzero()[0]
        logits = np.full(len(encoded.owners), -np.inf, np.float32)
        for first in range(0, len(passed), _WINDOWS_AT_ONCE):
            chosen = passed[first : first + _WINDOWS_AT_ONCE]
            # The two stages err on different sentences, so both have a say.
            logits[chosen] = self._read(window_rows(encoded, rows, chosen)) + self._gate_share * margins[chosen]
        return logits

    def _read(self, rows: Hashes) -> NDArray[np.float32]:
        # The axes that are summed come first, where numpy adds whole rows at a time.
        features = self._embeddings.take(rows.transpose(2, 3, 0, 1).reshape(4 * BLOCK, -1, WINDOW), axis=0)
        blocks = np.zeros((len(rows), WINDOW + 2, features.shape[-1]), np.float32)
        blocks[:, 1:-1] = features.sum(axis=0, dtype=np.int16).clip(-MAX_INPUT, MAX_INPUT)
        phrases = np.concatenate((blocks[:, :-2], blocks[:, 1:-1], blocks[:, 2:]), axis=2)
        return self._verdict(self._sentence.activate(self._phrase.activate(phrases)))[:, 0, 0]
