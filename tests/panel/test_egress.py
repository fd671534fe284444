"""Text and keys go only where the configuration says, whatever the environment holds."""

import json
import subprocess
import sys

import pytest
from aiohttp import web
from opentelemetry.sdk.trace import TracerProvider
from pydantic import ValidationError

from support.llm import FakeLLM
from support.prompts import DUE, asking, failure
from trishield.domain.errors import Misconfigured
from trishield.panel import build_panel
from trishield.panel.settings import MemberSettings

SECRETS = [
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "MISTRAL_API_KEY", "OLLAMA_API_KEY"),
    *("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"),
]
ADDRESSES = ["ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "OLLAMA_HOST", "HTTP_PROXY", "http_proxy", "ALL_PROXY"]


@pytest.fixture
def elsewhere():
    with FakeLLM() as other:
        yield other


async def test_the_environment_changes_neither_the_host_nor_the_headers(member, llm, provider, elsewhere, monkeypatch):
    for name in SECRETS:
        monkeypatch.setenv(name, "ambient-secret")
    for name in ("ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "Authorization: Bearer ambient-secret\nX-Other: ambient-secret")
    for name in ADDRESSES:
        monkeypatch.setenv(name, elsewhere.member(provider)["base_url"])
    assert (await member().ask(asking())).text == DUE
    assert not elsewhere.requests
    assert "ambient-secret" not in json.dumps(llm.requests[0].headers)
    assert "authorization" not in llm.requests[0].headers


async def test_a_named_key_is_sent(member, llm, monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", "named-secret\n")
    await member(api_key_env="GATEWAY_KEY").ask(asking())
    await member(api_key_env="GATEWAY_KEY", api_key_header="Api-Key").ask(asking())
    assert llm.requests[0].headers["authorization"] == "Bearer named-secret"
    assert llm.requests[1].headers["api-key"] == "named-secret"


async def test_a_redirect_is_not_followed(member, llm, elsewhere):
    llm.behaviour["*"] = lambda request: web.Response(
        status=307, headers={"Location": elsewhere.url + request.http.path}
    )
    assert "redirect" in str(await failure(member()))
    assert not elsewhere.requests


async def test_a_configured_proxy_carries_the_request(member, llm, provider, elsewhere):
    await member(base_url=elsewhere.member(provider)["base_url"], proxy_url=llm.url).ask(asking())
    assert (len(llm.requests), len(elsewhere.requests)) == (1, 0)


async def test_the_trace_continues_at_the_gateway(member, llm):
    with TracerProvider().get_tracer("test").start_as_current_span("call") as span:
        await member().ask(asking())
    assert f"{span.context.trace_id:032x}-{span.context.span_id:016x}" in llm.requests[0].headers["traceparent"]


SPANS_AND_IMPORTS = """
import asyncio, json, sys
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
from trishield.domain.panel import Prompt, Task
from trishield.panel import build_panel
from trishield.panel.settings import MemberSettings

trace.set_tracer_provider(tracers := TracerProvider())
tracers.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter()))

async def main():
    for settings in json.loads(sys.argv[1]):
        assert not {settings["provider"], settings["provider"] + "ai"} & sys.modules.keys()
        (member,) = build_panel([MemberSettings(**settings)])
        await member.ask(Prompt(Task.CONVERSE, "Hello"))
        await member.close()
asyncio.run(main())
"""


def test_an_sdk_is_imported_only_when_named_and_emits_no_spans_or_logs(llm, monkeypatch):
    monkeypatch.setenv("MISTRAL_SDK_TELEMETRY", "global")
    monkeypatch.setenv("MISTRAL_DEBUG", "1")
    monkeypatch.setenv("ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE", "content")
    members = json.dumps([llm.member(provider) for provider in ("ollama", "openai", "mistral", "anthropic")])
    run = subprocess.run([sys.executable, "-c", SPANS_AND_IMPORTS, members], capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr, len(llm.requests)) == (0, "", "", 4)


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"provider": "Anthropic"}, "ambient-secret"),
        ({"provider": "anthropic", "base_url": "https://api.anthropic.com/v1/"}, "ambient-secret"),
        ({"provider": "anthropic", "base_url": "http://api.anthropic.com"}, ""),
        ({"provider": "openai", "base_url": "https://api.openai.com/v1"}, "ambient-secret"),
        ({"provider": "openai", "base_url": "https://api.openai.com.example/v1"}, ""),
        ({"provider": "ollama"}, ""),
    ],
)
def test_a_vendors_key_is_the_default_at_its_own_api_only(monkeypatch, settings, key):
    for name in SECRETS:
        monkeypatch.setenv(name, "ambient-secret")
    assert MemberSettings(model="m", **settings).api_key() == key


def test_a_missing_key_stops_the_start(monkeypatch):
    monkeypatch.delenv("MISTRAL_API_KEY", raising=False)
    with pytest.raises(Misconfigured, match="MISTRAL_API_KEY"):
        build_panel([MemberSettings(provider="mistral", model="m")])


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"provider": "openai"}, "give base_url"),
        ({"provider": "ollama", "base_url": "http://me:secret@localhost"}, "api_key_env"),
        ({"provider": "ollama", "max_output_tokens": 8000}, "no room"),
        ({"provider": "anthropic", "temperature": 0}, "no temperature"),
        ({"provider": "embedded", "retries": 1}, "remove retries"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, remedy):
    with pytest.raises(ValidationError, match=remedy):
        MemberSettings(model="m", **settings)


def test_names_are_made_unique_and_an_empty_list_is_no_panel(llm):
    entries = [llm.member("ollama", model) for model in ("a", "a", "a#2", "a")] + [llm.member("ollama", name="mine")]
    names = [member.name for member in build_panel([MemberSettings(**entry) for entry in entries])]
    assert names == ["a", "a#2", "a#2#2", "a#3", "mine"]
    assert build_panel([]) == []


async def test_embedded_members_keep_their_place_and_name(llm):
    reader = {"provider": "embedded", "model": "deepset/tinyroberta-squad2", "name": "small"}
    remote, embedded = build_panel([MemberSettings(**llm.member()), MemberSettings(**reader)])
    assert (remote.name, embedded.name) == ("reader", "small")
    assert "25th" in (await embedded.ask(asking())).claim
    await embedded.close()
