"""Converts a checkpoint to 8-bit ONNX graphs, for models that the hub has only as safetensors. It needs no torch.

A graph takes the word vectors of one text. Their table is much of a small model, so it stays on disk.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from trishield.inference.graphs import bert, t5
from trishield.inference.graphs.builder import Array


def can_convert(config: Mapping[str, Any]) -> bool:
    return bert.fits(config) or t5.fits(config)


def convert(config: Mapping[str, Any], checkpoint: Path, folder: Path) -> None:
    """Writes `words.npy`, `encoder.onnx` and, for T5, `decoder.onnx`. It holds one layer in memory at a time."""
    family = t5 if t5.fits(config) else bert
    with safe_open(checkpoint, "np") as file:
        stored = {family.usual_name(name): name for name in file.keys()}  # noqa: SIM118

        def weight(name: str) -> Array:
            return np.asarray(file.get_tensor(stored[name]), np.float32)

        np.save(folder / "words.npy", weight(family.WORDS).astype(np.float16))
        family.write(config, weight, stored.keys(), folder)
