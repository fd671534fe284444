"""What the use cases are built from."""

from collections.abc import Sequence
from dataclasses import dataclass

from trishield.model.embedding import Embedder
from trishield.model.trust import TrustMap
from trishield.pipeline.audit import Audit
from trishield.pipeline.ports import Authority, DocumentReader, GenerationRing, IngestRing, RetrievalRing, Store
from trishield.pipeline.workers import Workers
from trishield.telemetry.observer import Observer


@dataclass(frozen=True, slots=True)
class Rings:
    ingest: IngestRing
    retrieval: RetrievalRing
    generation: GenerationRing | None
    """`None` when there is no panel."""


@dataclass(frozen=True, slots=True)
class Parts:
    store: Store
    embedder: Embedder
    reader: DocumentReader
    trust: TrustMap
    rings: Rings
    unenforced: Rings | None
    """In shadow mode, the rings that make the response, while `rings` only make the record."""
    authorities: Sequence[Authority]
    audit: Audit
    observer: Observer
    read_workers: Workers
    write_workers: Workers
    control_workers: Workers
