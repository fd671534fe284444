"""The configuration: a YAML file, `TRISHIELD_*` variables and flags, each overriding the one before."""

import difflib
import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BeforeValidator, Field, FilePath, HttpUrl, ValidationError, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError

from trishield.access.settings import CredentialSettings
from trishield.authorities.settings import AuthoritySettings, JwtSettings
from trishield.documents.settings import ReaderSettings
from trishield.domain.addresses import Address, is_local
from trishield.domain.errors import Misconfigured
from trishield.domain.settings import Mode, Profile, Section
from trishield.domain.trust import Tier, TrustMap, source_name
from trishield.inference.embedding.settings import EmbedderSettings
from trishield.panel.settings import MemberSettings
from trishield.pipeline.proxy.settings import ProxySettings
from trishield.pipeline.settings import AuditSettings, LimitSettings
from trishield.rings.generation.settings import GenerationSettings
from trishield.rings.ingest.settings import IngestSettings
from trishield.rings.retrieval.settings import RetrievalSettings

_TierName = Annotated[
    Literal["curated", "standard", "untrusted", "blocked"], BeforeValidator(lambda name: str(name).lower())
]


class TlsSettings(Section):
    certificate: FilePath
    """The server's certificate chain, as PEM."""
    key: FilePath
    """Its private key."""
    client_ca: FilePath | None = None
    """The authority that signs client certificates. With it, every client must present one."""


class Settings(Section):
    listen: Address = "127.0.0.1:50051"
    """Where gRPC listens: `HOST:PORT` or `unix:PATH`. Any address but loopback needs `credentials`."""
    http_listen: Address | None = None
    """Where the proxy, the console and `/metrics` listen. Off by default."""
    upstream: HttpUrl | None = None
    """The base URL of your own gateway or model. The proxy guards calls to it for any model but `trishield`."""
    health_listen: Address | None = None
    """A listener for `/healthz`, `/readyz` and `/metrics` alone. It may be on any address."""
    data: Path = Path("trishield-data")
    """The folder for the embedded store and the first admin key."""
    store: str | None = Field(None, pattern=r"^postgres(ql)?://", repr=False)
    """A `postgresql://` URL, in place of the embedded store. Needs the `postgres` extra."""
    workers: int | None = Field(None, ge=1, le=64)
    """The processes that serve calls. The default is one for each core, up to 8, as far as memory allows."""
    profile: Profile = Profile.DEFAULT
    """`paper` selects the published TriShieldRAG rules, for comparison."""
    mode: Mode = Mode.ENFORCE
    """`shadow` records what the rings would have done, and enforces only access, deletes and revocations."""
    sources: dict[str, _TierName] = {}
    """The tier of each source. Once any is listed, an unlisted one is untrusted."""
    panel: list[MemberSettings] | None = None
    """The models that answer. The default is the embedded readers, which load at their first question."""
    credentials: list[CredentialSettings] = []
    """Who may call. With none, any local caller may read and write."""
    tls: TlsSettings | None = None
    """TLS for the gRPC and HTTP listeners."""
    jwt: JwtSettings | None = None
    """How to verify an end user's token, sent in `x-trishield-user-token`."""
    authorities: AuthoritySettings = AuthoritySettings()
    """Services that are asked about the passages in use."""
    embedder: EmbedderSettings = EmbedderSettings()
    """The model that makes vectors."""
    documents: ReaderSettings = ReaderSettings()
    """File readers."""
    ring1: IngestSettings = IngestSettings()
    """Screening."""
    ring2: RetrievalSettings = RetrievalSettings()
    """Selection among retrieved passages."""
    ring3: GenerationSettings = GenerationSettings()
    """Checks on answers."""
    audit: AuditSettings = AuditSettings()
    """Stored decisions."""
    limits: LimitSettings = LimitSettings()
    """Queues."""
    proxy: ProxySettings = ProxySettings()
    """The HTTP proxy."""
    console_hosts: list[str] = []
    """Host names by which browsers reach the console without TLS or through a proxy. IP addresses always work."""
    trace_url: HttpUrl | None = None
    """The address of your Jaeger, for links from the console."""
    drain_seconds: float = Field(25, ge=0)
    """How long calls in flight get to finish after SIGTERM."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """At `info`, each decision writes one line."""

    @model_validator(mode="after")
    def _safe(self) -> Self:
        faults = [
            f"{name}: {address} can be reached from other machines; add `credentials`, or use loopback or unix:PATH"
            for name, address in (("listen", self.listen), ("http_listen", self.http_listen))
            if address and not is_local(address) and not self.credentials
        ]
        if len(set(map(source_name, self.sources))) < len(self.sources):
            faults.append("sources: two names differ only in letter case; keep one")
        if any(each.certificate for each in self.credentials) and not (self.tls and self.tls.client_ca):
            faults.append("credentials: a certificate needs tls.client_ca")
        if not all(each.assert_principals for each in self.credentials) and not self.jwt:
            faults.append("credentials: assert_principals: false needs a `jwt` section")
        if self.upstream and not self.http_listen:
            faults.append("upstream: the proxy is off; add `http_listen`, or --http 127.0.0.1:8080")
        if self.upstream and (self.upstream.username or self.upstream.password or self.upstream.query):
            faults.append("upstream: give a base URL with no password or query; a key goes in proxy.upstream_key_env")
        if faults:
            raise ValueError("\n  ".join(faults))
        return self

    @property
    def trust(self) -> TrustMap:
        return TrustMap({name: Tier[tier.upper()] for name, tier in self.sources.items()})


class _Environment(BaseSettings, Settings):  # type: ignore[misc]
    """Only lends its fields to the reader of variables."""


class _Loader(yaml.SafeLoader):
    """A repeated key would silently drop the first, and with it a credential or a blocked source."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [str(key.value) for key, _ in node.value]
        if repeated := next((key for key in keys if keys.count(key) > 1), None):
            raise yaml.YAMLError(f"{repeated} is given twice; merge the two")
        return super().construct_mapping(node, deep)


def config_path(given: Path | None) -> Path | None:
    return Path(named) if given is None and (named := os.environ.get("TRISHIELD_CONFIG")) else given


def load_settings(path: Path | None = None, *, defaults: dict[str, Any] | None = None, **overrides: Any) -> Settings:
    """Reports every fault at once. An override that is `None` was not given. `defaults` lie under the file."""
    path = config_path(path)
    try:
        values = (yaml.load(path.read_bytes(), _Loader) if path else None) or {}
        environment = EnvSettingsSource(_Environment, env_prefix="TRISHIELD_", env_nested_delimiter="__")()
    except (OSError, yaml.YAMLError, SettingsError) as error:
        raise Misconfigured(f"cannot read the configuration: {error}") from error
    if not isinstance(values, dict):
        raise Misconfigured(f"{path} must hold keys and values, such as `listen: 127.0.0.1:50051`")
    given = {name: value for name, value in overrides.items() if value is not None}
    try:
        return Settings.model_validate(_merged(_merged((defaults or {}) | values, environment), given))
    except ValidationError as error:
        raise Misconfigured("the configuration has faults:\n  " + "\n  ".join(map(_fault, error.errors()))) from None


def _merged(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: _merged(base[key], value) if isinstance(value, dict) and isinstance(base.get(key), dict) else value
        for key, value in over.items()
    }


def _fault(error: Any) -> str:
    place, message = ".".join(map(str, error["loc"])), error["msg"].removeprefix("Value error, ")
    if error["type"] == "extra_forbidden":
        schema = Settings.model_json_schema()
        known = {key for section in (schema, *schema["$defs"].values()) for key in section.get("properties", ())}
        close = difflib.get_close_matches(str(error["loc"][-1]), known - {error["loc"][-1]}, n=1)
        message = f"is not a setting; did you mean {close[0]}?" if close else "is not a setting here; remove it"
    return f"{place}: {message}" if place else str(message)
