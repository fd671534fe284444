"""Turns one batch into rows, inside the transaction that holds its tenant's lock."""

import math
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from hashlib import blake2b
from itertools import islice
from typing import Any

import numpy as np
from sqlalchemy import Connection, bindparam, delete, insert, select, update

from trishield.domain.decisions import Decision
from trishield.domain.ids import DocumentId
from trishield.domain.ledger import Batch, Change, Chunks, DocumentRecord, Event, EventKind, Place, State
from trishield.domain.records import replace
from trishield.domain.trust import author_name
from trishield.store.codec import decode_head, encode, encode_place, encode_vector
from trishield.store.columns import Among, microseconds
from trishield.store.database import Database, execute_each
from trishield.store.filter_keys import document_terms, source_term, term, voice_term
from trishield.store.schema import (
    KEY_BITS,
    documents,
    editions,
    events,
    passages,
    reviews,
    revocations,
    sources,
    tenants,
)
from trishield.store.tenants import TenantRow
from trishield.store.words import indexed_words

_ROWS_AT_ONCE = 32
"""Few, because searches on other threads wait for the interpreter until these rows are made and handed over."""

_STORED = select(documents.c.key, documents.c.first_passage, documents.c.passages, documents.c.head).where(
    documents.c.tenant == bindparam("tenant"), Among(documents.c.id, "ids")
)
_ITS_PASSAGES = passages.c.key.between(bindparam("first"), bindparam("last"))
_DROP_PASSAGES = delete(passages).where(_ITS_PASSAGES)
_WORDS = select(*passages.c["text", "place", "words"]).where(_ITS_PASSAGES)
_MOVE_PASSAGES = update(passages).where(_ITS_PASSAGES)
_ITS_EDITIONS = editions.c.document == bindparam("its_document")
_HISTORY = select(editions.c.number, editions.c.head).where(_ITS_EDITIONS)
_REWRITE_EDITION = update(editions).where(_ITS_EDITIONS, editions.c.number == bindparam("its_number"))
_OWN_SOURCES = (sources.c.tenant == bindparam("tenant"), Among(sources.c.name, "names"))
_COUNTS = select(sources.c.name, sources.c.passages).where(*_OWN_SOURCES)
_DROP_EMPTY_SOURCES = delete(sources).where(*_OWN_SOURCES, sources.c.passages == 0)
_RESTORE = delete(revocations).where(*(revocations.c[name] == bindparam(name) for name in ("tenant", "kind", "name")))
_FORGET = delete(documents).where(documents.c.tenant == bindparam("tenant"), documents.c.id == bindparam("id"))
_ADVANCE = update(tenants).where(tenants.c.key == bindparam("its_key"))

_Words = dict[tuple[bytes, bytes | None], str]
"""The indexed words of passages, by their stored text and place."""


@dataclass(frozen=True, slots=True)
class Stored:
    key: int
    first_passage: int
    passages: int
    head: DocumentRecord

    @property
    def span(self) -> dict[str, int]:
        return {"first": self.first_passage, "last": self.first_passage + self.passages - 1}


def finding_mark(name: str) -> str:
    return f"<{name}>"


def marked_findings(marks: str) -> tuple[str, ...]:
    return tuple(marks[1:-1].split("><")) if marks else ()


def _erased(head: DocumentRecord) -> DocumentRecord:
    return replace(head, title="", metadata={})


class LedgerWriter:
    def __init__(self, database: Database, connection: Connection, tenant: TenantRow, dimension: int) -> None:
        self._database = database
        self._connection = connection
        self._tenant = tenant
        self._dimension = dimension
        self._stored: dict[DocumentId, Stored] = {}
        self._asked: set[DocumentId] = set()
        self._sequence = tenant.sequence
        self._next_key = tenant.next_key
        self._growth: Counter[str] = Counter()

    def heads(self, ids: Collection[DocumentId]) -> dict[DocumentId, DocumentRecord]:
        if unread := set(ids) - self._asked:
            self._asked |= unread
            for key, first, count, encoded in self._connection.execute(
                _STORED, {"tenant": self._tenant.key, "ids": unread}
            ):
                head = decode_head(encoded)
                self._stored[head.id] = Stored(key, first, count, head)
        return {one: self._stored[one].head for one in ids if one in self._stored}

    def apply(self, batch: Batch) -> None:
        ids = {change.head.id for change in batch.changes}
        if len(ids) != len(batch.changes):
            raise ValueError("a batch changes a document at most once")
        self.heads(ids)
        for start in range(0, len(batch.changes), _ROWS_AT_ONCE):
            self._apply_changes(batch.changes[start : start + _ROWS_AT_ONCE], batch.decision)
        tenant = self._tenant.key
        verdicts = [{"tenant": tenant, "fingerprint": one, "state": state} for one, state in batch.reviews.items()]
        execute_each(self._connection, self._database.upsert(reviews), verdicts)
        revoked = [
            {"tenant": tenant, "kind": one.subject.kind, "name": one.subject.name, "revocation": encode(one)}
            for one in batch.revoke
        ]
        execute_each(self._connection, self._database.upsert(revocations), revoked)
        restored = [{"tenant": tenant, "kind": subject.kind, "name": subject.name} for subject in batch.restore]
        execute_each(self._connection, _RESTORE, restored)
        execute_each(self._connection, _FORGET, [{"tenant": tenant, "id": id_} for id_ in batch.forget])
        self.finish(revocations_changed=bool(revoked or restored))

    def rechunk(self, document_id: DocumentId, text: str, chunks: Chunks) -> None:
        """Gives the current edition new passages, for another embedder. It is no change to the document."""
        old = self._stored[document_id]
        new = replace(old, first_passage=self._take_keys(len(chunks.spans)), passages=len(chunks.spans))
        self._connection.execute(_DROP_PASSAGES, old.span)
        self._insert_passages(self._passage_rows(new, text, chunks, {}))
        self._connection.execute(
            update(documents).where(documents.c.key == old.key),
            {"first_passage": new.first_passage, "passages": new.passages},
        )
        self._growth[old.head.source] += new.passages - old.passages

    def finish(self, *, revocations_changed: bool = False) -> None:
        if growth := {name: count for name, count in self._growth.items() if count}:
            own = {"tenant": self._tenant.key, "names": list(growth)}
            for name, count in self._connection.execute(_COUNTS, own):
                growth[name] += count
            counts = [{"tenant": self._tenant.key, "name": name, "passages": count} for name, count in growth.items()]
            self._connection.execute(self._database.upsert(sources), counts)
            self._connection.execute(_DROP_EMPTY_SOURCES, own)
        counters = {
            "sequence": self._sequence,
            "next_key": self._next_key,
            "revocations": self._tenant.revocations + revocations_changed,
        }
        self._connection.execute(_ADVANCE, {"its_key": self._tenant.key, **counters})

    def _apply_changes(self, changes: tuple[Change, ...], decision: Decision) -> None:
        document_rows, event_rows, edition_rows, dropped, moved = [], [], [], [], []
        passage_rows: list[Iterator[dict[str, Any]]] = []
        for change in changes:
            old = self._stored.get(change.head.id)
            new = self._place(change, old)
            head = new.head
            self._sequence += 1
            document_rows.append(self._document_row(new))
            event_rows.append(self._event_row(change, decision))
            self._growth[head.source] += new.passages
            if old and old.passages:
                self._growth[old.head.source] -= old.passages
                if new.first_passage != old.first_passage:
                    dropped.append(old.span)
                elif head.source != old.head.source:
                    moved.append({**old.span, "source_term": source_term(self._tenant.name, head.source)})
            if change.kind is EventKind.PURGED:
                self._erase_editions(new.key)
            elif change.body is not None:
                edition_rows.append(
                    {"document": new.key, "number": head.edition, "head": encode(head), "body": encode(change.body)}
                )
                if change.chunks is not None and new.passages:
                    passage_rows.append(
                        self._passage_rows(new, change.body.text, change.chunks, self._words(old, head))
                    )
        execute_each(self._connection, _DROP_PASSAGES, dropped)
        execute_each(self._connection, _MOVE_PASSAGES, moved)
        execute_each(self._connection, self._database.upsert(documents), document_rows)
        execute_each(self._connection, insert(editions), edition_rows)
        execute_each(self._connection, insert(events), event_rows)
        self._insert_passages(row for rows in passage_rows for row in rows)

    def _place(self, change: Change, old: Stored | None) -> Stored:
        head = _erased(change.head) if change.kind is EventKind.PURGED else change.head
        key = old.key if old else self._take_keys(1)
        if head.state is State.DELETED or change.kind is EventKind.PURGED:
            return Stored(key, 0, 0, head)
        if change.body is not None:
            count = len(change.chunks.spans) if change.chunks else 0
            return Stored(key, self._take_keys(count) if count else 0, count, head)
        return replace(old, head=head) if old else Stored(key, 0, 0, head)

    def _take_keys(self, count: int) -> int:
        self._next_key += count
        return self._next_key - count

    def _document_row(self, stored: Stored) -> dict[str, Any]:
        head, tenant = stored.head, self._tenant.name
        return {
            "key": stored.key,
            "tenant": self._tenant.key,
            "id": head.id,
            "sequence": self._sequence,
            "state": head.state.value,
            "source": head.source,
            "author": author_name(head.author),
            "voice": voice_term(tenant, head.source, head.author),
            "ingested_at": microseconds(head.ingested_at),
            "first_passage": stored.first_passage,
            "passages": stored.passages,
            "findings": "".join(map(finding_mark, head.findings)),
            "terms": np.array(document_terms(tenant, head) if stored.passages else [], "<i8").tobytes(),
            "head": encode(head),
            "in_part": head.is_served_in_part and not head.confirmed,
        }

    def _event_row(self, change: Change, decision: Decision) -> dict[str, Any]:
        head = change.head
        about = (head.id, head.revision, head.source, head.author)
        event = Event(self._sequence, decision.time, change.kind, *about, decision.caller, decision.id)
        is_review = change.kind in (EventKind.RELEASED, EventKind.REJECTED, EventKind.CONFIRMED)
        reviewed = term(self._tenant.name, "document", head.id) if is_review else None
        return {"key": self._tenant.key << KEY_BITS | self._sequence, "event": encode(event), "reviewed": reviewed}

    def _words(self, old: Stored | None, head: DocumentRecord) -> _Words:
        """Stemming a long document again would take most of the time of a small edit."""
        if old is None or old.passages < _ROWS_AT_ONCE or old.head.title != head.title:
            return {}
        return {(text, place): words for text, place, words in self._connection.execute(_WORDS, old.span)}

    def _passage_rows(self, stored: Stored, text: str, chunks: Chunks, known: _Words) -> Iterator[dict[str, Any]]:
        if chunks.vectors.shape != (len(chunks.spans), self._dimension):
            raise ValueError(f"expected a vector of {self._dimension} numbers for each passage")
        head = stored.head
        source = source_term(self._tenant.name, head.source)
        for ordinal, (start, end) in enumerate(chunks.spans):
            place = chunks.places[ordinal] if chunks.places else Place()
            own = place.header + text[start:end]
            encoded = (own.encode(), encode_place(place))
            # Made of the document's own facts, so an id says nothing of what else is stored, and is never reused.
            digest = blake2b(f"{head.id}\0{head.edition}\0{ordinal}\0{start}\0{end}".encode(), digest_size=12).digest()
            yield {
                "key": stored.first_passage + ordinal,
                "tenant": self._tenant.key,
                "document": stored.key,
                "source_term": source,
                "rarity": int(-4 * math.log2((int.from_bytes(digest[:4]) + 1) / 2**32)),
                "id": digest.hex(),
                "vector": encode_vector(chunks.vectors[ordinal]),
                "text": encoded[0],
                "words": known.get(encoded) or indexed_words(head.title, place.location.section, own),
                "place": encoded[1],
                "digest": chunks.digests[ordinal] if chunks.digests else None,
            }

    def _insert_passages(self, rows: Iterator[dict[str, Any]]) -> None:
        while some := list(islice(rows, _ROWS_AT_ONCE)):
            self._connection.execute(insert(passages), some)

    def _erase_editions(self, key: int) -> None:
        rows = [
            {"its_document": key, "its_number": number, "head": encode(_erased(decode_head(head))), "body": None}
            for number, head in self._connection.execute(_HISTORY, {"its_document": key})
        ]
        execute_each(self._connection, _REWRITE_EDITION, rows)
