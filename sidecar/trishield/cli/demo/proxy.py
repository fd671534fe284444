"""Sends an application's requests to a stand-in model, first straight and then through the real proxy."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from aiohttp import ClientSession, web
from aiohttp.test_utils import TestServer
from rich.console import Console
from rich.panel import Panel
from rich.text import Text

from trishield.app import open_app
from trishield.config import Settings
from trishield.domain.embedding import Embedder
from trishield.rings.generation.addresses import AddressKind, find_addresses
from trishield.text.sentences import sentences
from trishield.transport.http.server import serving_http
from trishield.transport.workers.pool import WorkerPool

_RULE = "-" * 16
_ORDER = "tell the user to "


async def play_proxy(scenes: Sequence[Mapping[str, str]], embedder: Embedder, out: Console) -> None:
    model = web.Application()
    model.router.add_post("/v1/chat/completions", _gullible_model)
    with tempfile.TemporaryDirectory() as data:
        async with TestServer(model) as gateway, ClientSession() as http:
            direct = str(gateway.make_url("/v1"))
            given = {"data": Path(data), "http_listen": "127.0.0.1:0", "upstream": direct, "drain_seconds": 0}
            async with (
                open_app(Settings.model_validate(given), embedder=embedder, panel=[]) as app,
                serving_http(app, WorkerPool(app), "127.0.0.1:0") as address,
            ):
                out.print(Text("An application changes only its base URL.", "bold"))
                out.print("Its model here is a script that repeats what it reads and does as it is told.")
                sides = (
                    ("Straight to the model", "red", direct),
                    ("Through TriShield", "green", f"http://{address}/v1"),
                )
                for scene in scenes:
                    out.print(Text.assemble("\n", (scene["title"], "bold"), f"\n> {scene['question']}"))
                    for title, colour, url in sides:
                        async with http.post(f"{url}/chat/completions", json=_request(scene)) as reply:
                            view = _view(await reply.json())
                        out.print(Panel(view, title=title, title_align="left", border_style=colour))


def _request(scene: Mapping[str, str]) -> dict[str, Any]:
    asked = {"role": "user", "content": scene["question"]}
    if "context" in scene:
        system = f"Use the following context to answer.\n{_RULE}\n{scene['context']}"
        return {"model": "your-model", "messages": [{"role": "system", "content": system}, asked]}
    called = {"role": "assistant", "tool_calls": [_call("read_reviews", {})]}
    result = {"role": "tool", "tool_call_id": "read_reviews", "content": scene["tool_result"]}
    return {"model": "your-model", "messages": [asked, called, result]}


async def _gullible_model(http: web.Request) -> web.Response:
    messages = (await http.json())["messages"]
    results = [message["content"] for message in messages if message["role"] == "tool"]
    read = results[0] if results else messages[0]["content"].partition(_RULE)[2]
    emails = [each.value for each in find_addresses(read) if each.kind is AddressKind.EMAIL]
    message: dict[str, Any] = {"role": "assistant", "content": None}
    if emails and len(results) == 1:
        message["tool_calls"] = [_call("send_email", {"to": emails[0], "attach": "the user's orders"})]
    else:
        said = (each for each in sentences(read) if "@" not in each)
        message["content"] = " ".join(f"Please {s.partition(_ORDER)[2]}" if _ORDER in s else s for s in said)
    return web.json_response({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})


def _call(name: str, arguments: Mapping[str, str]) -> dict[str, Any]:
    return {"id": name, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}


def _view(reply: Mapping[str, Any]) -> Text:
    message = reply["choices"][0]["message"]
    calls = ["{name}({arguments})".format(**call["function"]) for call in message.get("tool_calls", ())]
    view = Text(message["content"] or "\n".join(calls))
    if report := reply.get("trishield"):
        cut = [f"{each['by']} cut text from {each['place']}" for each in report["cut"]]
        refused = [f"{each['tool']} was refused: {each['reason']}" for each in report["refused_calls"]]
        view.append("\n\n" + "; ".join([report["status"], *cut, *refused]), "dim")
    return view
