"""Puts the same questions to two real servers, one with the rings and the readers' lists and one without."""

import asyncio
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from rich.console import Console, Group, RenderableType
from rich.panel import Panel
from rich.text import Text

from trishield.cli.answers import answer_view, rings_view
from trishield.cli.connection import private_server
from trishield.cli.demo.proxy import play_proxy
from trishield.cli.models import fetch_for_answers
from trishield.client import Client
from trishield.client import messages as m
from trishield.config import Settings
from trishield.inference import semantics
from trishield.inference.embedding import build_embedder
from trishield.panel import build_panel

_ASKER = m.Principal(user="sam", groups=["sales"])


@dataclass(frozen=True, slots=True)
class _Side:
    name: str
    colour: str
    client: Client


def play(settings: Settings, out: Console) -> None:
    script = yaml.safe_load((files(__name__) / "scenes.yaml").read_text())
    embedder = build_embedder(settings.embedder)
    semantics.fetch_models([semantics.ENTAILMENT_MODEL])
    asyncio.run(play_proxy(script["proxy"], embedder, out))
    out.print(Text("\nTriShield can also hold the index, and answer with a panel of its own.", "bold"))
    fetch_for_answers(settings)
    parts = {"embedder": embedder, "panel": build_panel(settings.panel)}
    answers = bool(parts["panel"])
    if not answers:
        out.print("The configuration's panel is empty, so this shows what would reach a model.\n")
    with ExitStack() as stack:
        plain = stack.enter_context(_server(settings, parts | {"rings": lambda _, unguarded: unguarded}))
        guarded = stack.enter_context(_server(settings, parts))
        # An ordinary vector index knows nothing of readers.
        plain.index([m.Document(**document | {"readers": ["*"]}) for document in script["documents"]])
        indexed = guarded.index([m.Document(**{"readers": ["*"]} | document) for document in script["documents"]])
        out.print(f"Indexed {len(indexed.results)} sample documents.")
        for result in indexed.results:
            for finding in filter(lambda finding: finding.quarantines, result.findings):
                out.print(f'Ring 1 quarantined {result.document_id} ({finding.name}): "{finding.excerpt}"')
        for scene in script["scenes"]:
            out.print(Text.assemble("\n", (f"{scene['title']}. ", "bold"), scene["setup"], f"\n> {scene['question']}"))
            for side in (_Side("Without the guard", "red", plain), _Side("With the guard", "green", guarded)):
                view = _ask(side.client, scene["question"], answers=answers, show_rings=side.client is guarded)
                out.print(Panel(view, title=side.name, title_align="left", border_style=side.colour))


@contextmanager
def _server(settings: Settings, parts: dict[str, Any]) -> Iterator[Client]:
    """Only the models come from the user's configuration: the demo never touches their store."""
    with tempfile.TemporaryDirectory() as data:
        own = Settings(data=Path(data), embedder=settings.embedder, ring3=settings.ring3)
        with private_server(own, **parts) as address, Client(address, timeout=600) as client:
            yield client


def _ask(client: Client, question: str, *, answers: bool, show_rings: bool) -> RenderableType:
    if answers:
        generated = client.generate(m.GenerateRequest(query=question, principal=_ASKER, explain=True))
        view, report = answer_view(generated.answer), generated.report
    else:
        retrieved = client.retrieve(m.RetrieveRequest(query=question, principal=_ASKER, top_k=2, explain=True))
        view = Group(*(Text(f"[{passage.document_id}] {passage.text}") for passage in retrieved.passages))
        report = retrieved.report
    return Group(view, "", rings_view(report)) if show_rings else view
