"""Embedders, one back end a file."""

from importlib.util import find_spec

from trishield.embedding.settings import DEFAULT_MODEL, EmbedderSettings
from trishield.model.embedding import Embedder
from trishield.model.errors import Misconfigured


def build_embedder(settings: EmbedderSettings) -> Embedder:
    is_default = settings.model in (DEFAULT_MODEL, DEFAULT_MODEL.partition("/")[2])
    if is_default and settings.runtime != "sentence-transformers":
        from trishield.embedding.onnx_runtime import OnnxEmbedder

        return OnnxEmbedder(settings.precision)
    if settings.runtime == "onnx":
        raise Misconfigured(f"embedder.runtime: onnx runs only {DEFAULT_MODEL}; remove it to use {settings.model}")
    if find_spec("sentence_transformers") is None:
        raise Misconfigured(f"embedder.model: {settings.model} needs sentence-transformers; install the `local` extra")
    from trishield.embedding.transformer import SentenceTransformerEmbedder

    return SentenceTransformerEmbedder(DEFAULT_MODEL if is_default else settings.model)
