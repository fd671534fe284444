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
_CHUNK = 8 * _TILE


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


@dataclass(frozen=True, slots=True)
class Layer:
    weights: NDArray[np.float32]
    bias: NDArray[np.float32]
    scale: np.float32

    def __call__(self, inputs: NDArray[np.int8]) -> NDArray[np.float32]:
        """`inputs` is whole tiles, each too small for BLAS to wake its other threads, which would then spin."""
        outputs = inputs.astype(np.float32).reshape(-1, _TILE, inputs.shape[1]) @ self.weights
        outputs += self.bias
        outputs *= self.scale
        return outputs.reshape(len(inputs), len(self.bias))

    def activate(self, inputs: NDArray[np.int8]) -> NDArray[np.int8]:
        outputs = np.empty((len(inputs), len(self.bias)), np.int8)
        # Small temporaries are reused from the heap; large ones would be paged in afresh on every call.
        for first in range(0, len(inputs), _CHUNK):
            chunk = self(inputs[first : first + _CHUNK])
            outputs[first : first + _CHUNK] = chunk.clip(0, MAX_ACTIVATION, out=chunk)
        return outputs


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
        count, width = encoded.features.shape[1] // BLOCK, self._embeddings.shape[1]
        blocks = np.zeros((_whole_tiles(count) + 2, width), np.int8)
        for first in range(0, count, 2 * _CHUNK):
            features = encoded.features[:, first * BLOCK : (first + 2 * _CHUNK) * BLOCK]
            # The axis that is reduced comes first, where numpy reduces whole rows at a time.
            rows = self._vocabulary.rows(features).reshape(4, -1, BLOCK).transpose(0, 2, 1)
            letters = self._embeddings.take(rows[0], axis=0, mode="clip")
            for more in rows[1:]:
                letters += self._embeddings.take(more, axis=0, mode="clip")
            letters.max(axis=0, out=blocks[first + 1 :][: letters.shape[1]])
        phrases = self._phrase.activate(np.concatenate((blocks[:-2], blocks[1:-1], blocks[2:]), axis=1))
        windows = len(encoded.owners)
        pooled = np.zeros((_whole_tiles(windows), 2, phrases.shape[1]), np.int8)
        for half, view in enumerate((encoded.windows, encoded.contexts)):
            pooled[:windows, half] = phrases.take(view, axis=0).max(axis=0)
        return self._verdict(self._sentence.activate(pooled.reshape(-1, 2 * phrases.shape[1])))[:windows, 0]


def _whole_tiles(rows: int) -> int:
    return -(-rows // _TILE) * _TILE
