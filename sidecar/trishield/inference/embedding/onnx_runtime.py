"""all-MiniLM-L6-v2 on ONNX Runtime."""

from trishield.inference import downloads  # isort: skip

import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from trishield.domain.ids import Vectors
from trishield.inference.embedding.settings import DEFAULT_MODEL
from trishield.inference.embedding.tokens import UncasedWordPieceTokens
from trishield.inference.encoder import mapped
from trishield.inference.sessions import open_session
from trishield.resources import usable_cores

_EXPORT = "Xenova/all-MiniLM-L6-v2"
_FILES = {"int8": "onnx/model_quantized.onnx", "fp32": "onnx/model.onnx"}
_TABLE = "embeddings.word_embeddings.weight"
_BUSY_SECONDS = 1


class OnnxEmbedder(UncasedWordPieceTokens):
    """Runs one text at a time on each core, or a lone text on several.

    That wastes nothing on padding, bounds memory, and keeps an int8 vector, whose scales come from the whole input,
    independent of the other texts in its batch.
    """

    max_tokens = 254

    def __init__(self, precision: str) -> None:
        folder = downloads.model_folder(_EXPORT, ["tokenizer.json", _FILES[precision]])
        super().__init__(Tokenizer.from_file(str(folder / "tokenizer.json")))
        self.identity = DEFAULT_MODEL if precision == "fp32" else f"{DEFAULT_MODEL}@{precision}"
        self._model = model = folder / _FILES[precision]
        self.token_vectors = mapped(f"{model.resolve().name}.tokens.npy", lambda: _read_token_table(model))
        self.dimension: int = self.token_vectors.shape[1]
        self._session = open_session(model)
        self._cores = ThreadPoolExecutor(min(usable_cores(), 16), "embed")
        self._alone, self._busy_until = threading.Lock(), 0.0

    def embed(self, texts: Sequence[str], *, as_queries: bool = False) -> Vectors:
        tokens = self.token_ids(texts)
        if len(tokens) == 1:
            return self._embed_lone(tokens[0])[None]
        vectors = self._cores.map(partial(self._embed_one, self._session), tokens)
        return np.array(list(vectors), np.float32).reshape(-1, self.dimension)

    def _embed_lone(self, tokens: NDArray[np.int64]) -> Vectors:
        """Several threads give the same vector a third sooner but for more CPU, so not while calls overlap."""
        if not self._alone.acquire(blocking=False):
            self._busy_until = time.monotonic() + _BUSY_SECONDS
            return self._embed_one(self._session, tokens)
        try:
            return self._embed_one(self._session if time.monotonic() < self._busy_until else self._threaded, tokens)
        finally:
            self._alone.release()

    @cached_property
    def _threaded(self) -> Any:
        return open_session(self._model, threaded=True, spins=True) if usable_cores() > 1 else self._session

    def _embed_one(self, session: Any, tokens: NDArray[np.int64]) -> Vectors:
        ids = np.concatenate([[self._start], tokens[: self.max_tokens], [self._separator]])[None]
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        pooled: Vectors = session.run(None, inputs)[0][0].sum(axis=0)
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
