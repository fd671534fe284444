"""Questions put to the store."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from trishield.model.ids import DocumentId, Tenant, Vectors
from trishield.model.ledger import State
from trishield.model.trust import SourceSet, TrustMap
from trishield.model.validation import check_metadata, check_name, check_names


@dataclass(frozen=True, slots=True)
class Narrowing:
    """A caller's limits on a search. Each part that is set must match."""

    authors: frozenset[str] = frozenset()
    document_ids: frozenset[DocumentId] = frozenset()
    ingested_from: datetime | None = None
    ingested_before: datetime | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_names("filter.authors", self.authors)
        check_names("filter.document_ids", self.document_ids)
        check_metadata("filter.metadata", self.metadata)


@dataclass(frozen=True, slots=True)
class Search:
    """The `limit` nearest passages among ACTIVE, unrevoked documents that name one of `readers`."""

    tenant: Tenant
    vector: Vectors
    limit: int
    readers: frozenset[str]
    sources: SourceSet = field(default_factory=SourceSet)
    narrowing: Narrowing = field(default_factory=Narrowing)
    without_voices: frozenset[tuple[str, str]] = frozenset()
    """Pairs of source and author to leave out."""
    include_quarantined: bool = False
    """For shadow mode."""
    trust: TrustMap = field(default_factory=TrustMap)
    """Gives each passage found its tier."""


@dataclass(frozen=True, slots=True)
class Listing:
    """A page of heads, in order of id."""

    tenant: Tenant
    limit: int
    after: str = ""
    states: frozenset[State] = frozenset()
    sources: SourceSet = field(default_factory=SourceSet)
    finding: str = ""

    def __post_init__(self) -> None:
        check_name("page_token", self.after)
        check_name("finding", self.finding)
        check_names("sources", self.sources.names)
