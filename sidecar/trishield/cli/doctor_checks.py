"""The checks behind `trishield doctor`. Each uses the part for real; one that cannot run is skipped, not passed."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import closing
from enum import StrEnum
from functools import partial
from pathlib import Path

import aiohttp
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExportResult
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from trishield.access.credentials import configured_key
from trishield.authorities.authzen import AuthzenPermissions
from trishield.authorities.jwks import JwtVerifier
from trishield.authorities.versions import CurrentVersions
from trishield.cli.discovery import advertised_address
from trishield.cli.folder import settings_to_open
from trishield.config import Settings
from trishield.domain.embedding import Embedder
from trishield.domain.errors import DomainError, MemberFailed, Misconfigured
from trishield.domain.identity import Principal
from trishield.domain.ids import DEFAULT_TENANT, DocumentId, PassageId
from trishield.domain.panel import Conversation, Message, Prompt, Task, Tool
from trishield.domain.passages import Passage
from trishield.domain.records import replace
from trishield.inference.classifiers import build_extra_signals
from trishield.inference.embedding import build_embedder
from trishield.panel import build_panel
from trishield.panel.remote.member import RemoteMember
from trishield.pipeline.ports import PanelMember
from trishield.resources import usable_memory
from trishield.rings.ingest import build_ingest_ring
from trishield.store import open_store, stored_identity
from trishield.telemetry.providers import configured_exporters
from trishield.transport.workers.pool import worker_bytes, worker_count

_PASSAGE = Passage(PassageId("probe"), DocumentId("probe"), "The shop opens at nine.")
# With the options that callers send and some models refuse.
_OPTIONS = Conversation("Be brief.", (Message("assistant", "Hello."),), max_tokens=64, temperature=0.2)
_PROBE = Prompt(Task.ANSWER, "When does the shop open?", (_PASSAGE,), _OPTIONS)
_TOOL = Tool("opening_hours", "Looks up when the shop opens.")
_TOOL_PROBE = replace(_PROBE, conversation=Conversation(tools=(_TOOL,), tool_choice="required"))


class Health(StrEnum):
    OK = "ok"
    SKIPPED = "skipped"
    WARNING = "warning"
    FAILED = "FAILED"

    @property
    def style(self) -> str:
        return {Health.OK: "green", Health.FAILED: "red"}.get(self, "yellow")


class _Skipped(Exception):
    pass


class _Warning(Exception):
    """Some calls will fail, if they are ever made."""


async def check_up(
    config: Path | None, data: Path | None, user_token: str = ""
) -> AsyncIterator[tuple[str, Health, str]]:
    try:
        settings = settings_to_open(config, data)
    except Misconfigured as error:
        yield "configuration", Health.FAILED, str(error)
        return
    yield "configuration", Health.OK, f"profile {settings.profile}, mode {settings.mode}, on {settings.listen}"
    embedders: list[Embedder] = []
    members: list[PanelMember] = []
    yield await _result("credentials", _credentials(settings))
    if settings.jwt or user_token:
        yield await _result("user tokens", _tokens(settings, user_token))
    if permissions := settings.authorities.permissions:
        yield await _result("permissions authority", _authority(partial(AuthzenPermissions, permissions)))
    if versions := settings.authorities.versions:
        yield await _result("versions authority", _authority(partial(CurrentVersions, versions)))
    if settings.upstream:
        yield await _result("upstream", _upstream(f"{str(settings.upstream).rstrip('/')}/models"))
    yield await _result("memory", _memory(settings))
    yield await _result("models", _models(settings, embedders))
    yield await _result("store", _store(settings, embedders))
    yield await _result("panel", _panel(settings, members))
    for member in members:
        yield await _result(f"panel member {member.name}", _member(member))
    for member in members:
        await member.close()
    yield await _result("trace exporter", _exporter())


async def _result(part: str, check: Awaitable[str]) -> tuple[str, Health, str]:
    try:
        return part, Health.OK, await check
    except _Skipped as reason:
        return part, Health.SKIPPED, str(reason)
    except _Warning as reason:
        return part, Health.WARNING, str(reason)
    except DomainError as error:
        return part, Health.FAILED, str(error)


async def _credentials(settings: Settings) -> str:
    for credential in settings.credentials:
        if credential.certificate is None:
            configured_key(credential)
    return ", ".join(each.name for each in settings.credentials) or "none, so any local caller may read and write"


async def _tokens(settings: Settings, token: str) -> str:
    if settings.jwt is None:
        raise Misconfigured("the configuration has no `jwt` section to verify the token with")
    verifier = JwtVerifier(settings.jwt)
    if not (count := await verifier.count_keys()):
        raise Misconfigured("jwt.jwks_url publishes no signing key")
    if not token:
        raise _Skipped(f"jwt.jwks_url publishes {count} keys; give --user-token-file to see what a token opens")
    principal = await verifier.verify(token)
    opened = f"it opens documents with the readers {', '.join(sorted(principal.readers))}"
    if not principal.groups:
        raise _Warning(f"{opened}. If this user is in a group, check jwt.groups_claim")
    return opened


async def _authority(build: Callable[[], AuthzenPermissions | CurrentVersions]) -> str:
    authority = build()
    try:
        await authority.refused(DEFAULT_TENANT, Principal("trishield-doctor"), [_PASSAGE])
    finally:
        await authority.close()
    return "it answers"


async def _upstream(url: str) -> str:
    """With no key, since callers bring their own. A refusal still shows that it is there."""
    try:
        async with aiohttp.request("GET", url, allow_redirects=False, timeout=aiohttp.ClientTimeout(10)) as reply:
            if 300 <= reply.status < 400:
                raise Misconfigured("it sent a redirect; configure its final address as `upstream`")
    except (aiohttp.ClientError, TimeoutError) as error:
        raise Misconfigured(f"it did not reply ({type(error).__name__}); check `upstream`") from None
    return "it answers"


async def _memory(settings: Settings) -> str:
    limit, workers = usable_memory() // 2**20, worker_count(settings)
    own = workers * worker_bytes(settings) // 2**20
    parsers = settings.documents.workers * settings.documents.memory_mib
    summary = f"of {limit:,} MiB, the server's processes may take {own:,} and the file parsers {parsers:,}"
    if own + parsers > limit:
        raise _Warning(
            f"{summary}, so one file could get it killed; lower workers, documents.workers or documents.memory_mib"
        )
    return summary


async def _models(settings: Settings, loaded: list[Embedder]) -> str:
    bare_store = False

    def stored() -> str | None:
        nonlocal bare_store
        if not settings.store and advertised_address(settings.data):
            return None
        identity = stored_identity(settings.store, settings.data)
        bare_store = identity == settings.embedder.model
        return identity

    loaded.append(build_embedder(settings.embedder, stored))
    build_ingest_ring(settings.ring1, settings.profile, build_extra_signals(settings.ring1))
    if bare_store:
        raise _Warning("the store was embedded without this model's prefixes; `trishield store reembed` adds them")
    return f"{loaded[0].identity} makes vectors of {loaded[0].embed(['probe']).shape[1]} numbers"


async def _store(settings: Settings, embedders: list[Embedder]) -> str:
    if not embedders:
        raise _Skipped("it cannot be opened without the embedder")
    if not settings.store and (address := advertised_address(settings.data)):
        raise _Skipped(f"the server on {address} has it open")
    with closing(open_store(settings.store, settings.data, embedders[0].identity, embedders[0].dimension)) as store:
        store.ping()
    return "PostgreSQL answers" if settings.store else f"embedded, in {settings.data}"


async def _panel(settings: Settings, loaded: list[PanelMember]) -> str:
    loaded += build_panel(settings.panel)
    if not loaded:
        raise _Skipped("empty, so Generate is refused and Verify makes no challenge")
    return ", ".join(member.name for member in loaded)


async def _member(member: PanelMember) -> str:
    reply = await member.ask(_PROBE)
    if not reply.claim:
        raise Misconfigured("it found no answer to an easy question; choose a stronger model")
    summary = f'asked "{_PROBE.question}", it replied "{reply.claim[:80]}"'
    if not isinstance(member, RemoteMember):
        return summary
    try:
        await member.ask(_TOOL_PROBE)
    except MemberFailed as failure:
        raise _Warning(f"{summary}, but calls with tools will fail: {failure}") from None
    return "; it ".join([summary, *sorted(member.quirks)])


async def _exporter() -> str:
    exporters = configured_exporters("traces")
    if not exporters:
        raise _Skipped("none; set OTEL_EXPORTER_OTLP_ENDPOINT to see traces")
    provider, made = TracerProvider(shutdown_on_exit=False), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(made))
    provider.get_tracer("trishield").start_span("trishield doctor").end()
    for exporter in exporters:
        try:
            result = await asyncio.to_thread(exporter.export, made.get_finished_spans())
        except OSError:
            result = SpanExportResult.FAILURE
        if result is not SpanExportResult.SUCCESS:
            raise Misconfigured("a test span was not accepted; check the OTEL_EXPORTER_* endpoint and protocol")
    return "a test span was accepted"
