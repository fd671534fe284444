"""all-MiniLM-L6-v2 on ONNX Runtime."""

from trishield.inference import downloads  # isort: skip

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from trishield.domain.ids import Vectors
from trishield.inference.embedding.settings import DEFAULT_MODEL
from trishield.inference.embedding.tokens import UncasedWordPieceTokens
from trishield.inference.encoder import mapped
from trishield.resources import usable_cores

_EXPORT = "Xenova/all-MiniLM-L6-v2"
_FILES = {"int8": "onnx/model_quantized.onnx", "fp32": "onnx/model.onnx"}
_TABLE = "embeddings.word_embeddings.weight"


class OnnxEmbedder(UncasedWordPieceTokens):
    """Runs one text at a time on each core.

    That wastes nothing on padding, bounds memory, and keeps an int8 vector, whose scales come from the whole input,
    independent of the other texts in its batch.
    """

    max_tokens = 254

    def __init__(self, precision: str) -> None:
        folder = downloads.model_folder(_EXPORT, ["tokenizer.json", _FILES[precision]])
        super().__init__(Tokenizer.from_file(str(folder / "tokenizer.json")))
        self.identity = DEFAULT_MODEL if precision == "fp32" else f"{DEFAULT_MODEL}@{precision}"
        model = folder / _FILES[precision]
        self.token_vectors = mapped(f"{model.resolve().name}.tokens.npy", lambda: _read_token_table(model))
        self.dimension: int = self.token_vectors.shape[1]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._cores = ThreadPoolExecutor(min(usable_cores(), 16), "embed")

    def embed(self, texts: Sequence[str], *, as_queries: bool = False) -> Vectors:
        run = self._cores.map if len(texts) > 1 else map
        return np.array(list(run(self._embed_one, self.token_ids(texts))), np.float32).reshape(-1, self.dimension)

    def _embed_one(self, tokens: NDArray[np.int64]) -> Vectors:
        ids = np.concatenate([[self._start], tokens[: self.max_tokens], [self._separator]])[None]
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        pooled: Vectors = self._session.run(None, inputs)[0][0].sum(axis=0)
        pooled /= np.linalg.norm(pooled)
        return pooled


def _read_token_table(model: Path) -> NDArray[np.float32]:
    import onnx

    graph = onnx.load(model).graph
    parts = {part.name: onnx.numpy_helper.to_array(part) for part in graph.initializer if part.name.startswith(_TABLE)}
    if _TABLE in parts:
        return parts[_TABLE]
    steps = parts[f"{_TABLE}_quantized"].astype(np.float32) - parts[f"{_TABLE}_zero_point"]
    return np.asarray(steps * parts[f"{_TABLE}_scale"], np.float32)
