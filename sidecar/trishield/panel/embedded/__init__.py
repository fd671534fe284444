"""Small readers that run in this process, for a panel that needs no key and no other server."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trishield.panel.embedded.member import EmbeddedMember

DEFAULT_READERS = {
    "deepset/tinyroberta-squad2": "pointer",
    "google/flan-t5-base": "writer",
    "deepset/roberta-base-squad2": "pointer",
}
"""With their kinds, so that the default panel is made without a download."""
RANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"


def fetch_models(models: Sequence[str] | None = None) -> list[str]:
    """Downloads and converts all that the readers need, and returns the models' names."""
    from trishield.inference.encoder import prepare
    from trishield.panel.embedded.networks import reader_class

    readers = models or DEFAULT_READERS
    for name in readers:
        reader_class(name)
    for name in (names := [*readers, RANKER]):
        prepare(name)
    return names


def build_embedded_members(
    models: Sequence[str] | None = None, cache: Path | None = None
) -> "Sequence[EmbeddedMember]":
    """Readers that are named load now. The default ones load at their first question, which many servers never get.

    `cache` is a folder that keeps readings between runs. With it, a model loads only when a reading is missing.
    """
    from trishield.panel.embedded.member import assemble

    members = assemble(models or list(DEFAULT_READERS), cache)
    if models and cache is None:
        members[0].ensemble.load()
    return members
