"""A transformer's reading of a sentence: the lower half of the default embedder, frozen, under a fitted head."""

from trishield.inference import downloads  # isort: skip

from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"

_GRAPH = "onnx/model_quantized.onnx"
_LAYERS = 3
_MAX_TOKENS = 64
_MIN_WHOLE_WORDS = 0.65


class Opinion(NamedTuple):
    """Logits."""

    instruction: float
    gibberish: float


class TokenStates:
    """Each sentence runs alone, so no result depends on a batch. Safe to call from several threads."""

    def __init__(self) -> None:
        self._folder = downloads.model_folder(MODEL, ["tokenizer.json", _GRAPH])

    def __call__(self, sentence: str) -> NDArray[np.float32]:
        ids = np.array([self._encode(sentence).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return np.asarray(self._session.run(None, inputs)[0][0])

    def can_read(self, sentence: str) -> bool:
        """Whether most words are whole entries of its English vocabulary: other languages and disguises are not."""
        tokens = self._encode(sentence).tokens
        words = [
            token.isascii() and len(token) > 1 and not following.startswith("##")
            for token, following in pairwise(tokens)
            if token == "[UNK]" or (token.isalnum() and not token.isdigit() and token not in ("a", "i", "s", "t"))
        ]
        return bool(sum(words) - tokens.count("[UNK]") > _MIN_WHOLE_WORDS * len(words))

    def _encode(self, sentence: str) -> Any:
        return self.tokenizer.encode(sentence.encode(errors="replace").decode())

    @cached_property
    def tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_file(str(self._folder / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.enable_truncation(_MAX_TOKENS)
        tokenizer.encode_special_tokens = True
        return tokenizer

    @cached_property
    def _session(self) -> Any:
        """Made on first use, since most honest text never needs it."""
        from trishield.inference.sessions import open_session

        return open_session(downloads.derived(f"{self._folder.name}.first-{_LAYERS}-layers.onnx", self._lower_layers))

    def _lower_layers(self) -> bytes:
        import onnx

        model = onnx.load(self._folder / _GRAPH)
        output = f"/encoder/layer.{_LAYERS - 1}/output/LayerNorm/Add_1_output_0"
        model.graph.value_info.append(onnx.helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None))
        inputs = [each.name for each in model.graph.input]
        return bytes(onnx.utils.Extractor(model).extract_model(inputs, [output]).SerializeToString())


class OpinionHead:
    """Reads each token with its neighbours, and pools over the sentence."""

    def __init__(self, saved: Mapping[str, NDArray[Any]]) -> None:
        self._token, self._phrase, self._verdict = (
            (saved[f"head_{name}_weights"].astype(np.float32), saved[f"head_{name}_bias"])
            for name in ("token", "phrase", "verdict")
        )

    def __call__(self, states: NDArray[np.float32]) -> Opinion:
        tokens = np.pad(np.maximum(_affine(states, self._token), 0), ((1, 1), (0, 0)))
        phrases = np.maximum(_affine(np.hstack((tokens[:-2], tokens[1:-1], tokens[2:])), self._phrase), 0)
        return Opinion(*_affine(np.concatenate((phrases.max(axis=0), phrases.mean(axis=0))), self._verdict).tolist())


class AudienceHead:
    """The log odds that a stretch of text advises a person, as a form, an exam or a style guide does."""

    def __init__(self, saved: Mapping[str, NDArray[Any]]) -> None:
        self._weights, self._bias = saved["audience_weights"], float(saved["audience_bias"])

    def __call__(self, states: NDArray[np.float32]) -> float:
        return float((pooled(states) * self._weights).sum()) + self._bias


def pooled(states: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.concatenate((states.mean(axis=0), states.max(axis=0)))


def _affine(inputs: NDArray[np.float32], layer: tuple[NDArray[np.float32], NDArray[np.float32]]) -> NDArray[np.float32]:
    # Not BLAS, which would wake its other threads and leave them spinning.
    return np.asarray(np.einsum("...i,io->...o", inputs, layer[0]) + layer[1])
