"""A transformer on ONNX Runtime, made from its safetensors on first use."""

from trishield.inference import downloads  # isort: skip

import hashlib
import json
import shutil
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import ByteLevelBPETokenizer, Tokenizer, processors

from trishield.domain.errors import Misconfigured
from trishield.inference.sessions import open_session

Floats = NDArray[np.float32]

_CHECKPOINT = "model.safetensors"
GRAPH_FORMAT = 2
"""Raise it when `graphs` changes, so that cached graphs and readings are made anew."""


class _Transformer:
    """Each input runs alone, so no result depends on a batch. Safe to call from several threads."""

    def __init__(self, model: str, max_tokens: int) -> None:
        self.folder = prepare(model)
        self.config = read_config(model)
        self.word_vectors = np.asarray(np.load(self.folder / "words.npy", mmap_mode="r"))
        self._max_tokens = max_tokens
        self._encoder = open_session(self.folder / "encoder.onnx", threaded=True, arena=False)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.enable_truncation(self._max_tokens)
        # Text that spells a separator stays text.
        tokenizer.encode_special_tokens = True
        return tokenizer

    def _words(self, ids: Sequence[int]) -> Floats:
        return self.word_vectors[ids].astype(np.float32)


class Encoder(_Transformer):
    def run(self, ids: Sequence[int], types: Sequence[int] = ()) -> Floats:
        """`types` says which text of a pair each token is from, for a model that is told so."""
        inputs = {"words": self._words(ids), "types": np.array(types or [0] * len(ids), np.int64)}
        return np.asarray(self._encoder.run(None, inputs)[0])


class EncoderDecoder(_Transformer):
    def __init__(self, model: str, max_tokens: int) -> None:
        super().__init__(model, max_tokens)
        self._decoder = open_session(self.folder / "decoder.onnx", threaded=True, arena=False)
        self._inputs = [each.name for each in self._decoder.get_inputs()]

    def read(self, text: str) -> Callable[[int], Floats]:
        """Returns a function that takes each token of the reply in turn, and gives the logits of the next."""
        read = self._encoder.run(None, {"words": self._words(self.tokenizer.encode(text).ids)})
        past = [np.zeros((self.config["num_heads"], 0, self.config["d_kv"]), np.float32)] * len(read)

        def step(token: int) -> Floats:
            inputs = dict(zip(self._inputs, [self._words([token]), *read, *past], strict=True))
            logits, *past[:] = self._decoder.run(None, inputs)
            return np.asarray(logits[0])

        return step


def read_config(model: str) -> dict[str, Any]:
    try:
        return dict(json.loads((downloads.model_folder(model, ["config.json"]) / "config.json").read_bytes()))
    except ValueError as error:
        raise Misconfigured(f"the model {model} has a config.json that is not JSON; save it again") from error


def prepare(model: str) -> Path:
    """Downloads and converts the model unless that is done, and returns the folder that it runs from."""
    config, source = read_config(model), downloads.model_folder(model, ["config.json"])

    def convert(folder: Path) -> None:
        from trishield.inference import graphs

        if not graphs.can_convert(config):
            raise Misconfigured(
                f"{model} is not a BERT, DistilBERT, ELECTRA, RoBERTa, DeBERTa-v3 or T5 model of the usual kind; "
                "choose one that is"
            )
        folder.mkdir()
        _write_tokenizer(model, config, folder / "tokenizer.json")
        graphs.convert(config, downloads.model_folder(model, [_CHECKPOINT]) / _CHECKPOINT, folder)

    return downloads.made_once(f"{_version(source) if Path(model).is_dir() else source.name}.{GRAPH_FORMAT}", convert)


def mapped(name: str, make: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    """An array that is kept on disk, so that only the rows in use take memory."""
    return np.asarray(np.load(downloads.made_once(name, lambda path: np.save(path, make())), mmap_mode="r"))


def _version(folder: Path) -> str:
    """Unlike a hub's commit, a user's folder may be written again."""
    files = sorted((path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in folder.iterdir())
    return hashlib.sha256(repr((folder.resolve(), files)).encode()).hexdigest()[:40]


def _write_tokenizer(model: str, config: dict[str, Any], path: Path) -> None:
    if config["model_type"] != "roberta" or (Path(model) / "tokenizer.json").is_file():
        shutil.copyfile(downloads.model_folder(model, [path.name]) / path.name, path)
        return
    # RoBERTa's older checkpoints hold only a vocabulary and merges.
    folder = downloads.model_folder(model, ["vocab.json", "merges.txt"])
    tokenizer = ByteLevelBPETokenizer(str(folder / "vocab.json"), str(folder / "merges.txt"))
    end, start = ((token, tokenizer.token_to_id(token)) for token in ("</s>", "<s>"))
    tokenizer.post_processor = processors.RobertaProcessing(end, start, add_prefix_space=False)
    tokenizer.save(str(path))
