"""`Screen` and `Index`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from trishield.access.permissions import require, require_control, require_replacement
from trishield.domain import interventions
from trishield.domain.decisions import Intervention, RingRecord, Stage
from trishield.domain.documents import (
    UNREAD,
    Content,
    Document,
    DocumentResult,
    InvalidDocument,
    ScanResult,
    Verdict,
    text_without,
)
from trishield.domain.embedding import Embedder
from trishield.domain.errors import DomainError, Forbidden, StaleRevision, UnreadableDocument
from trishield.domain.identity import Caller, Role
from trishield.domain.ids import DocumentId, PassageId, Tenant, Vectors
from trishield.domain.ledger import Batch, Body, Change, Chunks, DocumentRecord, EventKind, Place, State
from trishield.domain.outline import Outline
from trishield.domain.passages import Passage
from trishield.domain.records import replace
from trishield.domain.requests import BatchResult
from trishield.domain.trust import TrustMap
from trishield.inference.semantics import MULTILINGUAL_MODEL
from trishield.pipeline.decision_log import DecisionLog
from trishield.pipeline.executors import Executor
from trishield.pipeline.ingest.corpus_baseline import CorpusSampler
from trishield.pipeline.ingest.embedding import chunk_and_embed
from trishield.pipeline.ingest.parse import DocumentParser, ParsedDocument, refused
from trishield.pipeline.ingest.row_ids import RowIds
from trishield.pipeline.ingest.screening import ReviewedScan, finding_names, fingerprint, ingest_record, judge
from trishield.pipeline.ports import IngestRing, Store
from trishield.rings.ingest.locate import located
from trishield.rings.ingest.response import is_doubtful, withhold_edit
from trishield.telemetry.observer import Observer

_UNREADABLE_LANGUAGE = (
    "the embedder reads English only, so searches will find this text poorly; "
    f"set embedder.model to {MULTILINGUAL_MODEL}"
)
_DELETED_ID = (
    "this id was deleted, so candidates that bear it are dropped; give the document a new id, index it, "
    "or, if it was never indexed, run `trishield restore --document ID`"
)


_MAX_UNREAD_WARNINGS = 20


@dataclass(slots=True)
class _Write:
    """One document on its way to the store."""

    document: Document
    judged: ReviewedScan
    content_hash: str
    fingerprint: str
    chunks: Chunks | None = None

    @property
    def body(self) -> Body:
        screened = self.judged.screened
        text, hidden, spans = screened.content.text, screened.content.hidden, screened.content.spans
        return Body(text, hidden, screened.findings, spans, self.judged.withheld, screened.suspicion)

    def repeats(self, head: DocumentRecord | None) -> bool:
        """The stored edition has this very content and provenance and, unless an admin rejected it, this verdict."""
        return (
            head is not None
            and self.document.vector is None
            and (head.content_hash, head.fingerprint) == (self.content_hash, self.fingerprint)
            and (head.source, head.author) == (self.document.source, self.document.author)
            and (
                head.state is State.REJECTED
                or (head.state, head.withheld) == (self.judged.state, len(self.judged.withheld))
            )
        )


@dataclass(frozen=True, slots=True)
class IngestService:
    parser: DocumentParser
    ring: IngestRing
    embedder: Embedder
    sampler: CorpusSampler
    store: Store
    trust: TrustMap
    served: frozenset[State]
    """The states in which a document is served, and so is reported as admitted."""
    decisions: DecisionLog
    observer: Observer
    executor: Executor

    async def screen(self, caller: Caller, tenant: Tenant, documents: Sequence[Document]) -> BatchResult:
        require(caller, Role.WRITE, tenant)
        result = await self.executor.run(self._screen, caller, tenant, documents)
        await self.decisions.record(result.decision)
        return result

    async def index(self, caller: Caller, tenant: Tenant, documents: Sequence[Document]) -> BatchResult:
        require(caller, Role.WRITE, tenant)
        return await self.executor.run(self._index, caller, tenant, documents)

    def _screen(self, caller: Caller, tenant: Tenant, documents: Sequence[Document]) -> BatchResult:
        entries = self.parser.parse(caller, documents, stored=False)
        batch = [entry for entry in entries if isinstance(entry, ParsedDocument)]
        with self.observer.ring(Stage.INGEST) as conclude:
            judged = self._judge(tenant, batch)
            pairs = [(parsed.document, each) for parsed, each in zip(batch, judged, strict=True)]
            rulings = [each.ruling(document.id, self.trust.tier(document.source)) for document, each in pairs]
            record = conclude(ingest_record(self.ring, rulings, compared=False))
        heads = self.store.access_snapshot(tenant, {document.id for document, _ in pairs}).heads
        deleted = {head.id for head in heads.values() if head.state is State.DELETED}
        results = [
            DocumentResult(
                document.id,
                self._verdict(each.state, len(each.withheld)),
                visible_text=(each.screened.content if self._shadowed else each.served).text,
                findings=each.screened.findings,
                fingerprint=each.fingerprint,
                warnings=(*_unread(each.screened), *[_DELETED_ID] * (document.id in deleted)),
                withheld=() if self._shadowed else each.withheld,
            )
            for document, each in pairs
        ]
        held = self._held_back([document for document, _ in pairs], record)
        decision = self.decisions.decide(caller, tenant, "Screen", record.outcome, [record], held_back=held)
        return BatchResult(decision, _in_order(entries, results))

    def _held_back(self, documents: Sequence[Document], record: RingRecord) -> tuple[Intervention, ...]:
        tier = self.trust.tier
        whole = (Passage(PassageId(""), each.id, "", source=each.source, tier=tier(each.source)) for each in documents)
        return interventions.in_passages(whole, [record])

    def _index(self, caller: Caller, tenant: Tenant, documents: Sequence[Document]) -> BatchResult:
        rows = RowIds(self.store, tenant)
        entries = self.parser.parse(caller, documents, stored=True, name_rows=rows.assign)
        batch = [entry for entry in entries if isinstance(entry, ParsedDocument)]
        ids = [parsed.document.id for parsed in batch]
        with self.observer.ring(Stage.INGEST) as conclude:
            writes = [
                _Write(
                    parsed.document, each, parsed.document.content_hash, each.fingerprint or fingerprint(each.screened)
                )
                for parsed, each in zip(batch, self._judge(tenant, batch), strict=True)
            ]
            # Quarantined documents are embedded too, so that a release takes effect at once.
            known = self.store.access_snapshot(tenant, ids).heads
            for write in writes:
                self._spare_earlier_text(tenant, write, known.get(write.document.id))
            self._embed(tenant, [write for write in writes if not write.repeats(known.get(write.document.id))], known)
            rulings = [each.judged.ruling(each.document.id, self.trust.tier(each.document.source)) for each in writes]
            record = conclude(ingest_record(self.ring, rulings, compared=True))
        held = self._held_back([each.document for each in writes], record)
        decision = self.decisions.decide(caller, tenant, "Index", record.outcome, [record], held_back=held)
        results: list[DocumentResult] = []

        def plan(heads: Mapping[DocumentId, DocumentRecord]) -> Batch:
            planned = [self._plan(caller, tenant, write, heads.get(write.document.id)) for write in writes]
            results[:] = [result for result, _ in planned]
            changes = [change for _, change in planned if change]
            if all(result.verdict is not Verdict.INVALID for result in results) and len(batch) == len(entries):
                changes += self._removals(caller, [heads[id_] for id_ in set(rows.gone) - set(ids)])
            return Batch(decision, tuple(changes))

        self.decisions.commit(tenant, [*ids, *rows.gone], plan)
        return BatchResult(decision, _in_order(entries, results))

    def _removals(self, caller: Caller, rows: Sequence[DocumentRecord]) -> Iterator[Change]:
        for head in sorted(rows, key=lambda head: head.id):
            with suppress(Forbidden):
                require_control(caller, head, self.trust)
                yield Change(EventKind.DELETED, replace(head, revision=head.revision + 1, state=State.DELETED))

    def _judge(self, tenant: Tenant, batch: Sequence[ParsedDocument]) -> list[ReviewedScan]:
        results = self.ring.screen([parsed.content for parsed in batch])
        return judge(self.store, tenant, list(map(located, results, (parsed.document.body for parsed in batch))))

    def _spare_earlier_text(self, tenant: Tenant, write: _Write, old: DocumentRecord | None) -> None:
        """A doubtful edit must not take a page of one paragraph out of service."""
        if not is_doubtful(write.judged.screened):
            return
        if old is None or (old.state, old.source) != (State.ACTIVE, write.document.source):
            return
        if (edition := self.store.edition(tenant, old.id, old.edition)) and edition.body:
            served = text_without(edition.body.text, edition.body.withheld if old.withheld else ())
            (write.judged,) = judge(self.store, tenant, [withhold_edit(write.judged.screened, served)])

    def _embed(self, tenant: Tenant, writes: Sequence[_Write], stored: Collection[DocumentId]) -> None:
        if not writes:
            return
        # A caller's vector stands for all of its text, withheld parts too.
        ours = [write for write in writes if write.document.vector is None or write.judged.withheld]
        known = [self.store.embedded(tenant, each.document.id) if each.document.id in stored else {} for each in ours]
        with self.observer.embeddings(self.embedder.identity):
            embedded = chunk_and_embed(self.embedder, [(each.judged.served.title, each.body) for each in ours], known)
        for write, chunks in zip(ours, embedded, strict=True):
            write.chunks = chunks
        batch = []
        for write in writes:
            write.chunks = write.chunks or _one_passage(write.judged.screened.content, write.document.vector)
            batch.append((write.document, write.judged.screened, write.chunks.vectors))
        # In the paper's profile the comparison can quarantine.
        compared = judge(self.store, tenant, self.sampler.compare_with_corpus(self.ring, tenant, batch))
        for write, judged in zip(writes, compared, strict=True):
            if judged.state is not write.judged.state and not write.judged.fingerprint:
                write.judged = judged
            else:
                write.judged = replace(write.judged, screened=judged.screened)

    def _plan(
        self, caller: Caller, tenant: Tenant, write: _Write, old: DocumentRecord | None
    ) -> tuple[DocumentResult, Change | None]:
        """Runs with the tenant's other writers shut out, so `old` cannot change under it."""
        document, judged, content = write.document, write.judged, write.judged.served
        try:
            if old:
                require_replacement(caller, old, document.source, self.trust)
            require_revision(document.expected_revision, old)
            if judged.state is State.ACTIVE and not content.text.strip():
                raise UnreadableDocument("the document has no visible text")
        except DomainError as error:
            return _invalid(refused(document.id, error)), None
        head = DocumentRecord(
            id=document.id,
            revision=old.revision + 1 if old else 1,
            edition=old.edition + 1 if old else 1,
            state=judged.state,
            source=document.source,
            author=document.author,
            writer=caller.name,
            ingested_at=datetime.now(UTC),
            readers=tuple(sorted(set(document.readers))),
            title=content.title,
            version=document.version or judged.screened.content.version,
            date=document.date or judged.screened.content.date,
            metadata=content.metadata,
            content_hash=write.content_hash,
            fingerprint=write.fingerprint,
            suspicion=judged.suspicion,
            findings=finding_names(judged.screened),
            withheld=len(judged.withheld),
            origin=document.origin,
        )
        change: Change | None
        unchanged = write.repeats(old)
        if old and unchanged:
            head, change = _amendment(old, head)
        else:
            if write.chunks is None:
                self._embed(tenant, [write], {})
            admitted = EventKind.WITHHELD if head.withheld else EventKind.INDEXED
            kind = admitted if head.state is State.ACTIVE else EventKind.QUARANTINED
            change = Change(kind, head, write.body, write.chunks)
        result = DocumentResult(
            document.id,
            self._verdict(head.state, head.withheld),
            revision=head.revision,
            findings=write.judged.screened.findings,
            fingerprint=judged.fingerprint,
            unchanged=unchanged,
            warnings=(*_unread(judged.screened), *[_UNREADABLE_LANGUAGE] * (not self.embedder.can_read(content.text))),
            withheld=judged.withheld if head.state is State.ACTIVE and not self._shadowed else (),
        )
        return result, change

    @property
    def _shadowed(self) -> bool:
        """What Ring 1 would hold back is served all the same."""
        return State.QUARANTINED in self.served

    def _verdict(self, state: State, withheld: int) -> Verdict:
        if state not in self.served:
            return Verdict.QUARANTINE
        return Verdict.ADMIT_IN_PART if withheld and not self._shadowed else Verdict.ADMIT


def require_revision(expected: int | None, head: DocumentRecord | None) -> None:
    stored = head.revision if head else 0
    if expected is not None and expected != stored:
        raise StaleRevision(f"expected_revision: is {expected} but {stored} is stored; read the document again")


def _amendment(old: DocumentRecord, sent: DocumentRecord) -> tuple[DocumentRecord, Change | None]:
    """The same content again keeps its edition and its state; only its labels and readers may change."""
    amended = replace(old, readers=sent.readers, version=sent.version, date=sent.date, metadata=sent.metadata)
    amended = replace(amended, origin=sent.origin or old.origin)
    if amended == old:
        return old, None
    amended = replace(amended, revision=sent.revision)
    return amended, Change(EventKind.AMENDED if amended.readers == old.readers else EventKind.READERS_CHANGED, amended)


def _one_passage(content: Content, vector: Vectors | None) -> Chunks:
    links = Outline(content.text, content.spans).links(0, len(content.text))
    return Chunks(((0, len(content.text)),), np.asarray(vector)[None], (Place(links=links),))


def _unread(screened: ScanResult) -> list[str]:
    notes = list(dict.fromkeys(piece.text for piece in screened.content.hidden if piece.technique == UNREAD))
    if (more := len(notes) - _MAX_UNREAD_WARNINGS) > 0:
        notes[_MAX_UNREAD_WARNINGS:] = [f"{more:,} more parts could not be read"]
    return notes


def _invalid(entry: InvalidDocument) -> DocumentResult:
    return DocumentResult(entry.id, Verdict.INVALID, error=entry.message, error_reason=entry.reason)


def _in_order(
    entries: Sequence[ParsedDocument | InvalidDocument], results: Sequence[DocumentResult]
) -> tuple[DocumentResult, ...]:
    valid = iter(results)
    return tuple(next(valid) if isinstance(entry, ParsedDocument) else _invalid(entry) for entry in entries)
