"""The time that `Generate` and the proxy add to a model's, beside the LiteLLM proxy with no guard."""

import html
import http.client
import json
import re
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from benchmarks.speed.rig import Rig, apart, report, timed
from benchmarks.store_corpus import Corpus
from harness.services import LITELLM_KEY, running_litellm

from trishield.client import messages as m
from trishield.inference.embedding import build_embedder
from trishield.inference.embedding.settings import EmbedderSettings

_ABSTAIN = "\N{PILCROW SIGN}"
"""With this in the question the model gives no answer, so a call does all its work but the support check."""


class _InstantModel(BaseHTTPRequestHandler):
    """An OpenAI-compatible model that answers at once, with the first passage's first sentence or not at all."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][-1]["content"]
        passage = re.search(r"<passage [^\n]*>\n(.*?)\n</passage>", prompt, re.DOTALL)
        quote = html.unescape(passage[1]).partition(". ")[0] if passage else "No passages."
        reply = {"citations": [{"passage": 1, "quote": quote}], "answer": quote, "claim": " ".join(quote.split()[:6])}
        said = json.dumps({"citations": [], "answer": "", "claim": ""} if _ABSTAIN in prompt else reply)
        choice = {"index": 0, "message": {"role": "assistant", "content": said}, "finish_reason": "stop"}
        body = json.dumps({"id": "1", "object": "chat.completion", "created": 1, "choices": [choice]}).encode()
        self.send_response_only(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def _stand_in() -> Iterator[dict[str, Any]]:
    """Yields an entry for `panel`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _InstantModel) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {"provider": "openai", "model": "reader", "base_url": f"http://127.0.0.1:{server.server_port}/v1"}
        server.shutdown()


def _poster(base_url: str, key: str = "none") -> Callable[[dict[str, Any]], Any]:
    url = urlsplit(base_url)
    connection = http.client.HTTPConnection(url.netloc)

    def post(body: dict[str, Any]) -> Any:
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        connection.request("POST", f"{url.path}/chat/completions", json.dumps(body).encode(), headers)
        return json.load(connection.getresponse())["choices"]

    return post


def measure(rig: Rig) -> None:
    texts = [row["text"] for row in rig.wikipedia]
    questions = rig.questions[:200]
    corpus = Corpus(rig.data, rig.work)
    cases = [
        (question, corpus.nearest_texts(vector, 5))
        for question, vector in zip(questions, build_embedder(EmbedderSettings()).embed(questions), strict=True)
    ]

    unanswered = [(f"{question} {_ABSTAIN}", passages) for question, passages in cases]

    def chat(question: str, **more: Any) -> dict[str, Any]:
        return {"model": "reader", "messages": [{"role": "user", "content": question}], **more}

    def generate(question: str, passages: list[str]) -> m.GenerateRequest:
        supplied = [m.Passage(id=str(n), text=text, source="curated", readers=["*"]) for n, text in enumerate(passages)]
        return m.GenerateRequest(query=question, candidates=supplied)

    def documents(passages: list[str]) -> list[dict[str, Any]]:
        return [{"id": str(n), "text": text, "source": "curated", "readers": ["*"]} for n, text in enumerate(passages)]

    pasted = [chat("\n".join([*passages, question])) for question, passages in cases]
    with apart(_stand_in) as member, tempfile.TemporaryDirectory() as folder:
        model = timed(_poster(member["base_url"]), pasted).median
        route = {"reader": {"model": "openai/reader", "api_base": member["base_url"], "api_key": "none"}}
        with running_litellm(Path(folder), route) as url:
            peer = timed(_poster(f"{url}/v1", LITELLM_KEY), pasted).median - model
        with rig.server({"panel": [member], "http_listen": "127.0.0.1:0"}) as server, server.client() as client:
            client.index(m.Document(id=str(n), text=texts[n], source="curated", readers=["*"]) for n in range(200))
            proxy = _poster(f"http://{server.http}/v1")

            def answered(request: m.GenerateRequest) -> None:
                assert client.generate(request).usage.model_calls

            for work, timing in {
                "`Generate`, 5 candidates, no answer to check": timed(
                    answered, (generate(*each) for each in unanswered)
                ),
                "The same from the index": timed(answered, (generate(question, []) for question, _ in unanswered)),
                "The same by the panel's proxy": timed(proxy, (chat(q, documents=documents(p)) for q, p in unanswered)),
                "`Generate`, 5 candidates, with the support check": timed(
                    answered, (generate(*each) for each in cases)
                ),
            }.items():
                added = timing.median - model
                report(f"{work}: time added", f"{added:.1f} ms", f"LiteLLM {peer:.1f} ms", peer / added)
