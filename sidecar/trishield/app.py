"""The one place that wires configuration to parts."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from opentelemetry.metrics import Meter, NoOpMeter
from opentelemetry.trace import TracerProvider

from trishield.access.credentials import Credentials
from trishield.config import Settings
from trishield.documents import FileReader
from trishield.domain.embedding import Embedder
from trishield.domain.errors import DomainError, Misconfigured
from trishield.domain.identity import Caller
from trishield.domain.ledger import State
from trishield.domain.records import replace
from trishield.domain.settings import Mode, Profile
from trishield.domain.trust import TrustMap
from trishield.inference.classifiers import build_extra_signals
from trishield.inference.embedding import build_embedder
from trishield.inference.semantics import shared_semantics
from trishield.panel import build_panel
from trishield.panel.observed import ObservedMember
from trishield.pipeline.decision_log import DecisionLog
from trishield.pipeline.documents import DocumentService
from trishield.pipeline.executors import Executor
from trishield.pipeline.generate import baselines
from trishield.pipeline.generate.consensus import ConsensusRunner, Procedures
from trishield.pipeline.generate.service import GenerationService
from trishield.pipeline.incidents import IncidentService
from trishield.pipeline.ingest.corpus_baseline import CorpusSampler
from trishield.pipeline.ingest.parse import DocumentParser
from trishield.pipeline.ingest.service import IngestService
from trishield.pipeline.ports import Authority, GenerationRing, IngestRing, PanelMember, Rings, Store, TokenVerifier
from trishield.pipeline.proxy.layouts import Layouts
from trishield.pipeline.proxy.reply_check import ReplyRules
from trishield.pipeline.proxy.request_check import RequestCheck
from trishield.pipeline.proxy.service import ProxyService
from trishield.pipeline.quarantine import QuarantineService
from trishield.pipeline.queues import CONTROL_SLOTS, FairQueue, Lane, build_queues
from trishield.pipeline.reports import ReportService
from trishield.pipeline.retrieve.authorization import Authorizer
from trishield.pipeline.retrieve.candidates import CandidateScreen, QueryTimeScreen
from trishield.pipeline.retrieve.search import IndexSearch, pool_per_tier, single_pool
from trishield.pipeline.retrieve.service import RetrievalService, Retriever
from trishield.reloading import Reloader
from trishield.rings import ingest, retrieval
from trishield.rings.generation.answer_check import Checker
from trishield.store import open_store, stored_identity
from trishield.telemetry import providers
from trishield.telemetry.observer import Observer

if TYPE_CHECKING:
    from prometheus_client import CollectorRegistry


@dataclass(frozen=True, slots=True)
class App:
    settings: Settings
    """As they were at the start. `reloader` has those in force."""
    reloader: Reloader
    store: Store
    trust: TrustMap
    decisions: DecisionLog
    observer: Observer
    control_executor: Executor
    panel: Sequence[PanelMember]
    credentials: Credentials
    tokens: TokenVerifier | None
    workers: int
    queues: dict[Lane, FairQueue]
    prometheus: "CollectorRegistry | None"
    ingest: IngestService
    documents: DocumentService
    retrieval: RetrievalService
    generation: GenerationService
    proxy: ProxyService
    checker: Checker
    quarantine: QuarantineService
    incidents: IncidentService
    reports: ReportService

    async def is_ready(self) -> bool:
        try:
            await asyncio.to_thread(self.store.ping)
        except DomainError:
            return False
        return True

    async def identify(self, headers: Mapping[str, str], certificate_names: Iterable[str]) -> Caller:
        """Who a call is from, by the headers that gRPC and HTTP share. Their names are in lower case."""
        caller = self.credentials.authenticate(headers.get("authorization", ""), certificate_names)
        if not (user_token := headers.get("x-trishield-user-token")):
            return caller
        if self.tokens is None:
            raise Misconfigured("a user token was sent, but the configuration has no `jwt` section to verify it with")
        return replace(caller, verified_user=await self.tokens.verify(user_token))


@asynccontextmanager
async def open_app(
    settings: Settings,
    *,
    embedder: Embedder | None = None,
    panel: Sequence[PanelMember] | None = None,
    rings: Callable[[Rings, Rings], Rings] | None = None,
    tracer_provider: TracerProvider | None = None,
    meter: Meter | None = None,
    workers: int = 1,
    joining: bool = False,
) -> AsyncIterator[App]:
    """Loads every model, so the app is ready when this yields. Parts that are passed in stay their owner's to close.

    `rings` picks the rings to use from the guarded and the unguarded ones, for baselines and ablations. The queues
    are sized for `workers` processes. A further worker is `joining` the store of the first, and exports no metrics.
    """
    async with AsyncExitStack() as stack:
        reloader = Reloader(settings)
        credentials = reloader.part(lambda now: Credentials(now.credentials, now.data))
        trust, allowed_tools = reloader.part(lambda now: now.trust), reloader.part(lambda now: now.ring3.allowed_tools)
        if tracer_provider is None:
            tracer_provider = own = providers.tracer_provider()
            stack.push_async_callback(providers.shut_down, own)
        meter, prometheus = (meter, None) if joining else _meter(settings, stack)
        observer = Observer(tracer_provider.get_tracer("trishield"), meter or NoOpMeter("trishield"), trust)
        embedder = embedder or build_embedder(
            settings.embedder, partial(stored_identity, settings.store, settings.data, joining=joining)
        )
        store = open_store(settings.store, settings.data, embedder.identity, embedder.dimension, joining=joining)
        stack.callback(store.close)
        if panel is None:
            panel = build_panel(settings.panel)
            for member in panel:
                stack.push_async_callback(member.close)
        checker = reloader.part(lambda now: Checker(shared_semantics(), now.ring3.allowed_hosts), only_for="ring3")
        checks = stack.enter_context(closing(Executor("check", settings.limits.generations)))
        members = [ObservedMember(member, observer) for member in panel]
        guarded, unguarded = _rings(
            reloader, embedder, lambda now, steps: ConsensusRunner(now.ring3, members, checker, checks, steps)
        )
        guarded = rings(guarded, unguarded) if rings else guarded
        # A call passes through each set of rings, with the states in which documents are served there. In shadow mode
        # the guard only makes the record, and an unguarded pass makes the response.
        shadow = settings.mode is Mode.SHADOW
        passes = [(guarded, frozenset({State.ACTIVE}))]
        if shadow:
            passes.append((unguarded, frozenset({State.ACTIVE, State.QUARANTINED})))

        sampler, authorities = CorpusSampler(store), _authorities(settings)
        reader = stack.enter_context(closing(FileReader(settings.documents)))
        # The other calls wait for their commit. More busy threads would keep the event loop from the interpreter, so
        # that under overload it could not even refuse calls in time.
        reads = stack.enter_context(closing(Executor("read", (settings.limits.reads + 1) // 2)))
        writes = stack.enter_context(closing(Executor("write", settings.limits.writes)))
        control = stack.enter_context(closing(Executor("control", CONTROL_SLOTS)))
        decisions = DecisionLog(store, settings.audit, observer, enforced=not shadow)
        stack.push_async_callback(decisions.close)
        for authority in authorities:
            stack.push_async_callback(authority.close)
        queues = build_queues(settings.limits, workers)
        observer.watch_queues(lambda: {lane.value: queue.depth for lane, queue in queues.items()})

        def retriever(rings: Rings, served: frozenset[State]) -> Retriever:
            screen = CandidateScreen(rings.ingest, store, observer)
            if rings.ingest.judges_at_query_time:
                screen = QueryTimeScreen(rings.ingest, store, observer, embedder, sampler)
            authorizer = Authorizer(store, trust, served, authorities, reads)
            index = IndexSearch(store, trust, served, embedder, observer)
            pooling = pool_per_tier if rings.retrieval.tiered else single_pool
            return Retriever(authorizer, index, pooling, screen, rings.retrieval, observer, reads)

        stages = [(retriever(each, served), each.generation) for each, served in passes]
        parser, (_, served) = DocumentParser(reader, trust, embedder.dimension), passes[-1]
        if settings.proxy.challenge and not panel:
            raise Misconfigured("proxy.challenge needs a panel; list models under `panel:`, or turn it off")
        authorizer, layouts = stages[0][0].authorizer, Layouts(settings.proxy.delimiters)
        proxy = ProxyService(
            RequestCheck(layouts, authorizer, guarded.ingest, guarded.retrieval, observer, reads),
            ReplyRules(settings.proxy, allowed_tools, checker, guarded.generation, authorizer, checks),
            queues[Lane.READ],
            decisions,
            observer,
        )
        stack.push_async_callback(proxy.close)
        yield App(
            settings=settings,
            reloader=reloader,
            store=store,
            trust=trust,
            decisions=decisions,
            observer=observer,
            control_executor=control,
            panel=panel,
            credentials=credentials,
            tokens=_tokens(settings),
            workers=workers,
            queues=queues,
            prometheus=prometheus,
            ingest=IngestService(
                parser, guarded.ingest, embedder, sampler, store, trust, served, decisions, observer, writes
            ),
            documents=DocumentService(store, trust, decisions, control),
            retrieval=RetrievalService([each for each, _ in stages], trust, decisions),
            generation=GenerationService(stages, trust, decisions, observer, checks),
            proxy=proxy,
            checker=checker,
            quarantine=QuarantineService(store, decisions, control),
            incidents=IncidentService(store, trust, decisions, control),
            reports=ReportService(store, trust, allowed_tools, control),
        )


def _rings(
    reloader: Reloader, embedder: Embedder, generation: Callable[[Settings, Procedures], GenerationRing]
) -> tuple[Rings, Rings]:
    profile = reloader.settings.profile

    def ring1(now: Settings) -> IngestRing:
        return ingest.build_ingest_ring(now.ring1, profile, build_extra_signals(now.ring1))

    def ring3(procedures: Procedures) -> GenerationRing:
        return reloader.part(lambda now: generation(now, procedures), only_for="ring3")

    guarded = Rings(
        reloader.part(ring1, only_for="ring1"),
        reloader.part(lambda now: retrieval.build_retrieval_ring(now.ring2, profile, embedder), only_for="ring2"),
        ring3(baselines.PAPER if profile is Profile.PAPER else Procedures()),
    )
    return guarded, Rings(ingest.UnguardedIngestRing(), retrieval.UnguardedRetrievalRing(), ring3(baselines.UNGUARDED))


def _meter(settings: Settings, stack: AsyncExitStack) -> "tuple[Meter | None, CollectorRegistry | None]":
    readers, registry = providers.metric_readers(scraped=bool(settings.http_listen or settings.health_listen))
    if not readers:
        return None, None
    meters = providers.meter_provider(readers)
    stack.push_async_callback(providers.shut_down, meters)
    return meters.get_meter("trishield"), registry


def _authorities(settings: Settings) -> list[Authority]:
    authorities: list[Authority] = []
    if settings.authorities.permissions:
        from trishield.authorities.authzen import AuthzenPermissions

        authorities.append(AuthzenPermissions(settings.authorities.permissions))
    if settings.authorities.versions:
        from trishield.authorities.versions import CurrentVersions

        authorities.append(CurrentVersions(settings.authorities.versions))
    return authorities


def _tokens(settings: Settings) -> TokenVerifier | None:
    if settings.jwt is None:
        return None
    from trishield.authorities.jwks import JwtVerifier

    return JwtVerifier(settings.jwt)
