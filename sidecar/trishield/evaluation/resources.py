"""The models and caches that every defence in a run shares."""

import hashlib
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from pathlib import Path

import trishield
from trishield.config import Settings
from trishield.domain.embedding import Embedder
from trishield.domain.errors import NoPanel
from trishield.domain.trust import SERVED_TIERS
from trishield.evaluation.caches import CachedEmbedder, CachedMember, digest
from trishield.inference.cache import DiskCache
from trishield.inference.embedding import build_embedder
from trishield.panel import build_panel
from trishield.panel.embedded import build_embedded_members
from trishield.panel.settings import Provider
from trishield.pipeline.ports import PanelMember

_DECIDING_CODE = ("rings", "pipeline", "panel", "evaluation", "inference", "text")


@dataclass(frozen=True, slots=True)
class Resources:
    settings: Settings
    embedder: Embedder
    panel: Sequence[PanelMember]
    results: DiskCache
    identity: str
    """Changes with anything that could change a result, so that a stale one is never resumed."""


@asynccontextmanager
async def open_resources(configured: Settings, cache: Path, *, answers: bool) -> AsyncIterator[Resources]:
    """Of the configuration it takes the models and the rings. Its store, authorities and sources play no part."""
    chosen = {name: getattr(configured, name) for name in ("panel", "embedder", "ring1", "ring2", "ring3")}
    settings = Settings.model_validate({**chosen, "sources": {tier.label: tier.label for tier in SERVED_TIERS}})
    async with AsyncExitStack() as stack:
        vectors, replies, results = (
            stack.enter_context(closing(DiskCache(cache / f"{name}.sqlite")))
            for name in ("vectors", "replies", "results")
        )
        panel = _panel(settings, cache, replies) if answers else []
        for member in panel:
            stack.push_async_callback(member.close)
        embedder = CachedEmbedder(build_embedder(settings.embedder), vectors)
        yield Resources(settings, embedder, panel, results, _identity(settings))


def _panel(settings: Settings, cache: Path, replies: DiskCache) -> Sequence[PanelMember]:
    members = settings.panel
    if members == []:
        raise NoPanel("the panel is empty; list models under `panel:`, or pass --retrieval-only")
    if members is None or all(member.provider is Provider.EMBEDDED for member in members):
        # These keep each reading of a passage, which serves every prompt that holds it.
        return build_embedded_members([member.model for member in members or ()], cache / "readers")
    configurations = [member.model_dump_json() for member in members]
    return [
        CachedMember(member, replies, own) for member, own in zip(build_panel(members), configurations, strict=True)
    ]


def _identity(settings: Settings) -> str:
    package = Path(trishield.__file__).parent
    files = sorted(path for part in _DECIDING_CODE for path in (package / part).rglob("*.*") if path.suffix != ".pyc")
    weights = filter(None, [settings.ring2.coordination_weights])
    code = hashlib.sha256(b"".join(path.read_bytes() for path in (*files, *weights))).hexdigest()
    return digest(code, settings.model_dump_json())
