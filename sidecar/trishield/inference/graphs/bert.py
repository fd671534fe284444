"""BERT, and the encoders that differ from it in details: RoBERTa, DistilBERT, ELECTRA and DeBERTa-v3."""

import math
import re
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from trishield.inference.graphs.builder import Graph, Weight

WORDS = "embeddings.word_embeddings.weight"

_ROBERTA = ("roberta", "xlm-roberta", "camembert")
_DEBERTA_V3 = {"relative_attention": True, "share_att_key": True, "position_biased_input": False, "type_vocab_size": 0}
_DISTILBERT_NAMES = {
    "transformer.": "encoder.",
    "q_lin": "self.query",
    "k_lin": "self.key",
    "v_lin": "self.value",
    "out_lin": "output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    "ffn.lin1": "intermediate.dense",
    "ffn.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
}
_OLDER_NAMES = {".gamma": ".weight", ".beta": ".bias"}


def fits(config: Mapping[str, Any]) -> bool:
    if config.get("hidden_act", config.get("activation")) != "gelu":
        return False
    if config.get("model_type") == "deberta-v2":
        return _DEBERTA_V3.items() <= config.items() and not config.get("conv_kernel_size")
    absolute = config.get("position_embedding_type", "absolute") == "absolute"
    return absolute and config.get("model_type") in ("bert", "distilbert", "electra", *_ROBERTA)


def usual_name(name: str) -> str:
    for theirs, ours in (_DISTILBERT_NAMES | _OLDER_NAMES).items():
        name = name.replace(theirs, ours)
    return re.sub(r"^(bert|roberta|distilbert|electra|deberta)\.", "", name)


def write(config: Mapping[str, Any], weight: Weight, names: Container[str], folder: Path) -> None:
    """The output is a classifier's logits, each token's logits as an answer's start and end, or each token's vector."""
    graph = _Bert(folder / "encoder.onnx", config, weight, names)
    hidden = graph.embeddings()
    layers = config.get("num_hidden_layers") or config["n_layers"]
    classifies = "classifier.weight" in names
    for number in range(layers):
        # A classifier reads the first token alone, so the last layer need not work out the others.
        hidden = graph.layer(f"encoder.layer.{number}", hidden, first_only=classifies and number == layers - 1)
    if classifies:
        hidden = graph.classifier(hidden)
    elif "qa_outputs.weight" in names:
        hidden = graph.exact("qa_outputs", hidden)
    graph.save([hidden])


class _Bert(Graph):
    def __init__(self, path: Path, config: Mapping[str, Any], weight: Weight, names: Container[str]) -> None:
        super().__init__(path)
        self._config, self._weight, self._names = config, weight, names
        self._relative = bool(config.get("relative_attention"))
        self._heads: int = config.get("num_attention_heads") or config["n_heads"]
        self._head_size: int = (config.get("hidden_size") or config["dim"]) // self._heads
        self._epsilon = float(config.get("layer_norm_eps", 1e-12))

    def embeddings(self) -> str:
        hidden, types = self.input("words", "tokens", "width"), self.input("types", "tokens", integers=True)
        positions = self.positions(hidden)
        if self._relative:
            self._prepare_distances(positions)
        else:
            # RoBERTa counts positions from after its padding token's id.
            first = self._config.get("pad_token_id", 1) + 1 if self._config["model_type"] in _ROBERTA else 0
            table = self._weight("embeddings.position_embeddings.weight")[first:]
            hidden = self.op("Add", hidden, self.op("Gather", table, positions))
        if (name := "embeddings.token_type_embeddings.weight") in self._names:
            table = self._weight(name)
            hidden = self.op("Add", hidden, table if len(table) == 1 else self.op("Gather", table, types))
        hidden = self._normalize("embeddings.LayerNorm", hidden)
        return self.exact("embeddings_project", hidden) if "embeddings_project.weight" in self._names else hidden

    def layer(self, name: str, hidden: str, *, first_only: bool) -> str:
        attended = self._attention(f"{name}.attention.self", hidden)
        if first_only:
            attended, hidden = (self.op("Gather", each, np.array([0])) for each in (attended, hidden))
        attended = self.op("Add", hidden, self._dense(attended, f"{name}.attention.output.dense"))
        hidden = self._normalize(f"{name}.attention.output.LayerNorm", attended)
        inner = self.op("Gelu", self._dense(hidden, f"{name}.intermediate.dense"))
        summed = self.op("Add", hidden, self._dense(inner, f"{name}.output.dense"))
        return self._normalize(f"{name}.output.LayerNorm", summed)

    def classifier(self, hidden: str) -> str:
        pooled = self.op("Gelu" if self._relative else "Tanh", self.exact("pooler.dense", hidden))
        return self.exact("classifier", pooled)

    def exact(self, name: str, inputs: str) -> str:
        """For a task's head: it costs nothing, and its error would go straight into the scores."""
        return self.op("Gemm", inputs, self._weight(f"{name}.weight"), self._weight(f"{name}.bias"), transB=1)

    def _attention(self, name: str, hidden: str) -> str:
        names = [f"{name}.{part}{'_proj' if self._relative else ''}" for part in ("query", "key", "value")]
        query, key, value = self.by_head(self._dense(hidden, *names), 3, self._heads, self._head_size)
        scores = self.scores(query, key)
        if self._relative:
            from_key = self.op("Transpose", self._by_distance(key, names[0], self._backward), perm=[0, 2, 1])
            scores = self.op("Sum", scores, self._by_distance(query, names[1], self._forward), from_key)
        scale = np.float32(1 / math.sqrt(self._head_size * (3 if self._relative else 1)))
        return self.attend(self.op("Mul", scores, scale), value)

    def _prepare_distances(self, positions: str) -> None:
        """DeBERTa scores each pair of tokens by a bucket of their distance. Only the buckets in use are worked out."""
        span, longest = self._config["position_buckets"], self._config["max_position_embeddings"]
        distances, half = np.arange(-longest, longest + 1), span // 2
        far = np.ceil(np.log(np.maximum(abs(distances), half) / half) / np.log((longest - 1) / half) * (half - 1))
        buckets = np.where(abs(distances) <= half, distances, (far + half) * np.sign(distances)).astype(np.int64)
        apart = self.op("Add", self.distances(positions), np.int64(longest))
        rows = self.op("Gather", np.clip(buckets + span, 0, 2 * span - 1), apart)
        self._first = self.op("Reshape", self.op("ReduceMin", rows), np.array([1]))
        self._end = self.op("Add", self.op("Reshape", self.op("ReduceMax", rows), np.array([1])), np.int64(1))
        rows = self.op("Sub", rows, self._first)
        shape = self.op("Concat", np.array([self._heads]), self.op("Shape", rows), axis=0)
        self._forward = self.op("Expand", rows, shape)
        self._backward = self.op("Expand", self.op("Transpose", rows), shape)

    def _by_distance(self, states: str, projection: str, rows: str) -> str:
        table = self._weight("encoder.rel_embeddings.weight")
        table = (table - table.mean(1, keepdims=True)) / np.sqrt(table.var(1, keepdims=True) + self._epsilon)
        table = table * self._weight("encoder.LayerNorm.weight") + self._weight("encoder.LayerNorm.bias")
        projected = table @ self._weight(f"{projection}.weight").T + self._weight(f"{projection}.bias")
        by_head = projected.reshape(-1, self._heads, self._head_size).transpose(1, 2, 0).astype(np.float32)
        in_use = self.op("Slice", by_head, self._first, self._end, np.array([2]))
        return self.op("GatherElements", self.op("MatMul", states, in_use), rows, axis=2)

    def _dense(self, inputs: str, *names: str) -> str:
        weight, bias = (np.concatenate([self._weight(f"{n}.{part}") for n in names]) for part in ("weight", "bias"))
        return self.linear(inputs, weight, bias)

    def _normalize(self, name: str, inputs: str) -> str:
        scale, shift = self._weight(f"{name}.weight"), self._weight(f"{name}.bias")
        return self.op("LayerNormalization", inputs, scale, shift, epsilon=self._epsilon)
