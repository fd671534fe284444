"""Model files. Import this module before any model library: it turns their telemetry off."""

import os
from pathlib import Path

from trishield.model.errors import Misconfigured

# Both libraries read these when they are imported; their own API switches come too late.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def model_folder(model: str, files: list[str]) -> Path:
    """A folder with those files of `model`, which is a local folder or a Hugging Face name.

    The hub is contacted only for a file that is not in its cache.
    """
    if Path(model).is_dir():
        return Path(model)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    for file in files:
        try:
            cached = try_to_load_from_cache(model, file)
            path = cached if isinstance(cached, str) else hf_hub_download(model, file)
        except Exception as error:
            raise Misconfigured(
                f"could not fetch {file} of the model {model} ({type(error).__name__}); check the name, or run "
                "`trishield models fetch` where there is a network and copy the Hugging Face cache here"
            ) from error
    return Path(path).parents[len(Path(file).parts) - 1]


def cache_folder() -> Path:
    """For files derived from models. It lies in the Hugging Face cache, so one copy takes a machine offline."""
    from huggingface_hub.constants import HF_HOME

    return Path(HF_HOME) / "trishield"
