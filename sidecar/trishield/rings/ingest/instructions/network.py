"""A small convolutional network that scores each window.

Every weight and activation is a small whole number, so the float arithmetic is exact: a score is the same in any
batch and on any machine.
"""

from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trishield.rings.ingest.instructions.encoding import BLOCK, Alphabet, Encoded, Hashes

SLOT_BITS = 19
"""A feature's top bits choose its slot in the table. The rest are kept there, to tell it from a stranger."""
ROW_BITS = SLOT_BITS
MAX_EMBEDDING = 31
"""So that the four features at a letter add up within a byte."""
MAX_ACTIVATION = 127

_TILE = 32


class Vocabulary:
    """Maps a feature to its row of the embedding table, and an unknown one to the empty row 0."""

    def __init__(self, features: Hashes) -> None:
        self._table = np.zeros(2**SLOT_BITS, np.uint32)
        rows = np.arange(1, len(features) + 1, dtype=np.uint32)
        self._table[features >> (32 - SLOT_BITS)] = (features << ROW_BITS) | rows

    def rows(self, features: Hashes) -> Hashes:
        entries = self._table.take(features >> (32 - SLOT_BITS))
        entries ^= features << ROW_BITS
        entries *= entries < 2**ROW_BITS
        return entries


@dataclass(frozen=True, slots=True)
class Layer:
    weights: NDArray[np.float32]
    bias: NDArray[np.float32]
    scale: np.float32

    def __call__(self, inputs: NDArray[np.int8]) -> NDArray[np.float32]:
        # In tiles, each too small for BLAS to wake its other threads, which would then spin.
        count, width = inputs.shape
        padded = np.zeros((-(-count // _TILE) * _TILE, width), np.float32)
        padded[:count] = inputs
        outputs = (padded.reshape(-1, _TILE, width) @ self.weights).reshape(len(padded), len(self.bias))[:count]
        outputs += self.bias
        outputs *= self.scale
        return outputs

    def activate(self, inputs: NDArray[np.int8]) -> NDArray[np.int8]:
        outputs = self(inputs)
        return outputs.clip(0, MAX_ACTIVATION, out=outputs).astype(np.int8)


class Network:
    def __init__(self, path: Path | None = None) -> None:
        with (path or resources.files(__package__) / "weights.npz").open("rb") as file, np.load(file) as saved:
            self.alphabet = Alphabet(saved["letters"], saved["kinds"])
            self._vocabulary = Vocabulary(saved["features"])
            self._embeddings: NDArray[np.int8] = saved["embeddings"]
            self._phrase, self._sentence, self._verdict = (
                Layer(saved[f"{name}_weights"].astype(np.float32), saved[f"{name}_bias"], saved[f"{name}_scale"][()])
                for name in ("phrase", "sentence", "verdict")
            )

    def logits(self, encoded: Encoded) -> NDArray[np.float32]:
        """For each window. Zero is the default threshold."""
        # The axes that are reduced come first, where numpy reduces whole rows at a time.
        rows = self._vocabulary.rows(encoded.features).reshape(4, -1, BLOCK).transpose(0, 2, 1)
        letters = self._embeddings.take(rows[0], axis=0)
        for more in rows[1:]:
            letters += self._embeddings.take(more, axis=0)
        blocks = letters.max(axis=0)
        around = np.concatenate((np.roll(blocks, 1, axis=0), blocks, np.roll(blocks, -1, axis=0)), axis=1)
        phrases = self._phrase.activate(around)
        pooled = [phrases.take(view, axis=0).max(axis=0) for view in (encoded.windows, encoded.contexts)]
        return self._verdict(self._sentence.activate(np.concatenate(pooled, axis=1)))[:, 0]
