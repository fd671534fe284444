"""Model files. Import this module before any model library: it turns their telemetry off."""

import atexit
import contextlib
import logging
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from trishield.domain.errors import Misconfigured

# Both libraries read these when they are imported; their own API switches come too late.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

REVISIONS = {
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "cross-encoder/nli-deberta-v3-xsmall": "a150876415327c80daeff35ca6f68f5ed8cf5c24",
    "deepset/roberta-base-squad2": "adc3b06f79f797d1c575d5479d6f5efe54a9e3b4",
    "deepset/tinyroberta-squad2": "12b287c9df677e28b07f0a023850dba68c997dbf",
    "google/flan-t5-base": "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
"""The default models are pinned: thresholds were fitted to these weights, and stored vectors come from them."""


def model_folder(model: str, files: list[str]) -> Path:
    """A folder with those files of `model`, which is a local folder or a Hugging Face name.

    The hub is contacted only for a file that is not in its cache.
    """
    if Path(model).is_dir():
        if missing := [file for file in files if not Path(model, file).is_file()]:
            raise Misconfigured(f"the model's folder {model} has no {missing[0]}; save the model with one")
        return Path(model)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    revision = REVISIONS.get(model)
    for file in files:
        try:
            if not isinstance(path := try_to_load_from_cache(model, file, revision=revision), str):
                # The hub's progress bar names only the file, and a log has no bar.
                if file.endswith((".safetensors", ".onnx")):
                    logging.getLogger("trishield").warning("downloading the model %s, once", model)
                path = hf_hub_download(model, file, revision=revision)
        except Exception as error:
            raise Misconfigured(
                f"could not fetch {file} of the model {model} ({type(error).__name__}); check the name, or run "
                "`trishield models fetch` where there is a network and copy the Hugging Face cache here"
            ) from error
        # The folder is named after its commit, from which the other files must come too.
        folder = Path(path).parents[len(Path(file).parts) - 1]
        revision = folder.name
    return folder


def cache_folder() -> Path:
    """For files derived from models. It lies in the Hugging Face cache, so one copy takes a machine offline."""
    from huggingface_hub.constants import HF_HOME

    return Path(HF_HOME) / "trishield"


def derived(name: str, make: Callable[[], bytes]) -> Path:
    """A file that is made once from a model's own."""
    return made_once(name, lambda path: path.write_bytes(make()))


def made_once(name: str, write: Callable[[Path], object]) -> Path:
    """A file or a folder in the cache. Of several processes that need it at once, one writes it and the others wait."""
    if (path := cache_folder() / name).exists():
        return path
    from filelock import FileLock

    path = _writable(cache_folder()) / name
    with FileLock(f"{path}.lock"):
        if not path.exists():
            # Under the lock, whatever is here was left by a process that was killed.
            shutil.rmtree(partial := Path(f"{path}.partial"), ignore_errors=True)
            try:
                partial.mkdir()
                write(partial / name)
                (partial / name).replace(path)
            except OSError as error:
                raise Misconfigured(
                    f"could not write {path} ({error.strerror}); set HF_HOME to a folder with room"
                ) from error
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return path


@cache
def _writable(folder: Path) -> Path:
    """The folder or, where it is read-only, one that lasts as long as this process."""
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if folder.is_dir() and os.access(folder, os.W_OK):
        return folder
    atexit.register(shutil.rmtree, temporary := tempfile.mkdtemp(prefix="trishield-"), ignore_errors=True)
    return Path(temporary)
