"""What Ring 3 asks of models: whether one text follows from another, and what a word tells."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from trishield.domain.ids import Vectors

if TYPE_CHECKING:
    from trishield.inference.encoder import Encoder
    from trishield.inference.unigram import UnigramTokenizer

ENTAILMENT_MODEL = "cross-encoder/nli-deberta-v3-xsmall"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MAX_TOKENS = 256
_COMMON_RANK, _RARE_RANK = 100, 10_000


@dataclass(frozen=True, slots=True)
class Entailment:
    """Probabilities; the rest of the way to 1 is "neither"."""

    entailment: float
    contradiction: float


class Semantics:
    """Each model loads when it is first needed. Safe to call from several threads."""

    def __init__(self) -> None:
        self._models: dict[str, tuple[UnigramTokenizer, Encoder]] = {}
        self._loading = {ENTAILMENT_MODEL: threading.Lock(), MULTILINGUAL_MODEL: threading.Lock()}
        self._ranks = lru_cache(maxsize=50_000)(self._find_ranks)

    def judge(self, premise: str, hypothesis: str) -> Entailment:
        """For English."""
        tokenizer, encoder = self._model(ENTAILMENT_MODEL)
        odds = np.exp(encoder.run(tokenizer.encode(premise, hypothesis))[0])
        shares, place = odds / odds.sum(), encoder.config["label2id"]
        return Entailment(float(shares[place["entailment"]]), float(shares[place["contradiction"]]))

    def rarity(self, word: str) -> float:
        """From 0 to 1. It comes from the model's vocabulary, so it tells nothing of any tenant's documents."""
        rank = min(self._ranks(word[:40]))
        return min(1.0, max(0.2, math.log(rank / _COMMON_RANK) / math.log(_RARE_RANK / _COMMON_RANK)))

    def is_name(self, word: str) -> bool:
        """English writes this lower-case word with a capital far more often than without, or does not know it."""
        lower, capital = self._ranks(word[:40])
        return lower >= 3 * capital or lower == math.inf

    def word_vectors(self, words: Sequence[str]) -> Vectors:
        """Zeros for a word that the model does not know."""
        table, ranks = self._model(ENTAILMENT_MODEL)[1].word_vectors, [min(self._ranks(word[:40])) for word in words]
        known = np.array([rank < math.inf for rank in ranks], bool)
        vectors = np.zeros((len(words), table.shape[1]), np.float32)
        vectors[known] = table[[int(rank) for rank in ranks if rank < math.inf]] - self._centre
        return _unit(vectors)

    def sentence_vectors(self, texts: Sequence[str]) -> Vectors:
        """Near for texts that mean the same, in any of some fifty languages."""
        tokenizer, encoder = self._model(MULTILINGUAL_MODEL)
        return _unit(np.array([encoder.run(tokenizer.encode(text)).sum(axis=0) for text in texts]))

    def _find_ranks(self, word: str) -> tuple[float, float]:
        """The vocabulary is in order of frequency."""
        find = self._model(ENTAILMENT_MODEL)[0].find
        lower, *capital = (find(f"▁{spelling}") or math.inf for spelling in (word, word.title(), word.upper()))
        return lower, min(capital)

    def _model(self, model: str) -> "tuple[UnigramTokenizer, Encoder]":
        if model not in self._models:
            from trishield.inference.encoder import Encoder
            from trishield.inference.unigram import UnigramTokenizer

            with self._loading[model]:
                if model not in self._models:
                    encoder = Encoder(model, _MAX_TOKENS)
                    if model == ENTAILMENT_MODEL:
                        self._centre = encoder.word_vectors[:_RARE_RANK].mean(axis=0, dtype=np.float32)
                    self._models[model] = UnigramTokenizer(encoder.folder, _MAX_TOKENS), encoder
        return self._models[model]


@cache
def shared_semantics() -> Semantics:
    """The models are large, so a process holds them once."""
    return Semantics()


def fetch_models(models: Sequence[str]) -> Sequence[str]:
    """Downloads and converts them, without loading them."""
    from trishield.inference.encoder import prepare
    from trishield.inference.unigram import prepare_pieces

    for model in models:
        prepare_pieces(prepare(model))
    return models


def _unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9), np.float32)
