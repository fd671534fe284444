"""T5, as an encoder and one step of a decoder."""

from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from trishield.inference.graphs.builder import Array, Graph, Weight

WORDS = "shared.weight"

_MAX_TOKENS = 512


def fits(config: Mapping[str, Any]) -> bool:
    return config.get("model_type") in ("t5", "mt5") and _activation(config) in ("relu", "gated-gelu")


def usual_name(name: str) -> str:
    """A checkpoint holds the shared table under any one of its names."""
    return WORDS if name.endswith("embed_tokens.weight") else name


def write(config: Mapping[str, Any], weight: Weight, names: Container[str], folder: Path) -> None:
    """The encoder gives the keys and values of the text for each layer of the decoder.

    The decoder takes one token, those, and the keys and values of the tokens so far. It gives the next token's logits,
    and the latter with this token's added.
    """
    layers = range(config.get("num_decoder_layers") or config["num_layers"])
    _T5(folder / "encoder.onnx", config, weight).encoder(layers)
    head = weight("lm_head.weight" if "lm_head.weight" in names else WORDS)
    if config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True)):
        head = head * config["d_model"] ** -0.5
    _T5(folder / "decoder.onnx", config, weight).decoder(layers, head)


def _activation(config: Mapping[str, Any]) -> str:
    return str(config.get("feed_forward_proj", "relu"))


class _T5(Graph):
    def __init__(self, path: Path, config: Mapping[str, Any], weight: Weight) -> None:
        super().__init__(path)
        self._config, self._weight = config, weight

    def encoder(self, decoder_layers: range) -> None:
        hidden = self.input("words", "tokens", "width")
        rows = self.op("Add", self.distances(self.positions(hidden)), np.int64(_MAX_TOKENS))
        bias = self.op("Gather", self._bias("encoder", np.arange(-_MAX_TOKENS, _MAX_TOKENS)), rows, axis=1)
        for number in range(self._config["num_layers"]):
            name = f"encoder.block.{number}.layer"
            query, key, value = self._project(self._normalize(f"{name}.0.", hidden), f"{name}.0.SelfAttention", "qkv")
            scores = self.op("Add", self.scores(query, key), bias)
            hidden = self._add(hidden, self.attend(scores, value), f"{name}.0.SelfAttention.o")
            hidden = self._feed_forward(f"{name}.1", hidden)
        hidden = self._normalize("encoder.final_", hidden)
        names = (f"decoder.block.{number}.layer.1.EncDecAttention" for number in decoder_layers)
        pairs = [self._project(hidden, name, "kv") for name in names]
        # The keys are transposed here, once, and not at each step.
        self.save([part for key, value in pairs for part in (self.op("Transpose", key, perm=[0, 2, 1]), value)])

    def decoder(self, layers: range, head: Array) -> None:
        heads, size = self._config["num_heads"], self._config["d_kv"]
        hidden = self.input("words", 1, "width")
        text = [(self.input(f"k{n}", heads, size, "text"), self.input(f"v{n}", heads, "text", size)) for n in layers]
        past = [[self.input(f"past_{part}{n}", heads, "past", size) for part in "kv"] for n in layers]
        written = self.op("Squeeze", self.op("Shape", past[0][0], start=1, end=2))
        # Not a falling Range, which the runtime would turn into an empty Slice.
        rows = self.op("Sub", written, self.op("Range", np.int64(0), self.op("Add", written, np.int64(1)), np.int64(1)))
        bias = self.op("Gather", self._bias("decoder", np.arange(_MAX_TOKENS))[:, None], rows, axis=2)
        present: list[str] = []
        for number in layers:
            name = f"decoder.block.{number}.layer"
            query, *new = self._project(self._normalize(f"{name}.0.", hidden), f"{name}.0.SelfAttention", "qkv")
            key, value = (self.op("Concat", *pair, axis=1) for pair in zip(past[number], new, strict=True))
            present += key, value
            scores = self.op("Add", self.scores(query, key), bias)
            hidden = self._add(hidden, self.attend(scores, value), f"{name}.0.SelfAttention.o")
            (query,) = self._project(self._normalize(f"{name}.1.", hidden), f"{name}.1.EncDecAttention", "q")
            key, value = text[number]
            hidden = self._add(hidden, self.attend(self.op("MatMul", query, key), value), f"{name}.1.EncDecAttention.o")
            hidden = self._feed_forward(f"{name}.2", hidden)
        self.save([self.linear(self._normalize("decoder.final_", hidden), head), *present])

    def _bias(self, stack: str, behind: Array) -> Array:
        """What each head adds to the score of a token that is so far behind. Far tokens share a bucket."""
        buckets = self._config.get("relative_attention_num_buckets", 32) // (2 if stack == "encoder" else 1)
        exact, longest = buckets // 2, self._config.get("relative_attention_max_distance", 128)
        far = exact + np.log(np.maximum(abs(behind), 1) / exact) / np.log(longest / exact) * (buckets - exact)
        rows = np.where(abs(behind) < exact, abs(behind), np.minimum(far + 1e-6, buckets - 1)).astype(np.int64)
        table = self._weight(f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight")
        return np.asarray(table[rows + buckets * (behind < 0)].T)

    def _project(self, inputs: str, name: str, parts: str) -> list[str]:
        states = self.linear(inputs, np.concatenate([self._weight(f"{name}.{part}.weight") for part in parts]))
        return self.by_head(states, len(parts), self._config["num_heads"], self._config["d_kv"])

    def _feed_forward(self, name: str, hidden: str) -> str:
        inputs = self._normalize(f"{name}.", hidden)

        def inner(part: str) -> str:
            return self.linear(inputs, self._weight(f"{name}.DenseReluDense.{part}.weight"))

        if _activation(self._config) == "relu":
            active = self.op("Relu", inner("wi"))
        else:
            active = self.op("Mul", self.op("Gelu", inner("wi_0"), approximate="tanh"), inner("wi_1"))
        return self._add(hidden, active, f"{name}.DenseReluDense.wo")

    def _add(self, hidden: str, inputs: str, name: str) -> str:
        return self.op("Add", hidden, self.linear(inputs, self._weight(f"{name}.weight")))

    def _normalize(self, prefix: str, inputs: str) -> str:
        epsilon = float(self._config.get("layer_norm_epsilon", 1e-6))
        scale = self._weight(f"{prefix}layer_norm.weight")
        return self.op("SimplifiedLayerNormalization", inputs, scale, epsilon=epsilon)
