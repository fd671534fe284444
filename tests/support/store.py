"""Builds batches the way the pipeline does, so that store tests read as what they check."""

import itertools
import os
from datetime import UTC, datetime

import numpy as np

from trishield.domain.decisions import Decision, PassageUse
from trishield.domain.ledger import (
    Batch,
    Body,
    Change,
    Chunks,
    DocumentRecord,
    EventKind,
    Revocation,
    State,
    Subject,
    SubjectKind,
)
from trishield.domain.records import replace
from trishield.domain.search import Search

DIMENSION = 32
EMBEDDER = "test-embedder"
TENANT = "acme"
NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)

_counter = itertools.count()


def unit(vectors):
    vectors = np.asarray(vectors, np.float32)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def vector(seed, dimension=DIMENSION):
    return unit(np.random.default_rng(seed).standard_normal(dimension))


def clustered(count, dimension=DIMENSION, seed=0, topics=40):
    """Vectors around topics that are the same for every seed."""
    centres = unit(np.random.default_rng(99).standard_normal((topics, dimension)))
    random = np.random.default_rng(seed)
    return unit(centres[random.integers(topics, size=count)] + unit(random.standard_normal((count, dimension))))


def decision(tenant=TENANT, **fields):
    defaults = {"id": f"{next(_counter):014x}{os.getpid():018x}", "operation": "test", "time": NOON, "outcome": "ok"}
    return Decision(tenant=tenant, caller="tester", **(defaults | fields))


def use(document_id, source="wiki", author="ann"):
    return PassageUse(f"{document_id}-passage", document_id, source, author)


def document(document_id, vectors=None, texts=None, **fields):
    """A first edition; `put` renumbers it if the document exists."""
    vectors = np.atleast_2d(vector(list(document_id.encode())) if vectors is None else vectors)
    texts = texts or [f"{document_id} part {number}." for number in range(len(vectors))]
    ends = list(itertools.accumulate(map(len, texts)))
    defaults = {"state": State.ACTIVE, "source": "wiki", "author": "ann", "ingested_at": NOON, "readers": ("*",)}
    head = DocumentRecord(document_id, 1, 1, writer="tester", **(defaults | fields))
    return Change(EventKind.INDEXED, head, Body("".join(texts)), Chunks(tuple(itertools.pairwise([0, *ends])), vectors))


def put(store, *changes, tenant=TENANT):
    def numbered(change, old):
        if old is None:
            return change
        return replace(change, head=replace(change.head, revision=old.revision + 1, edition=old.edition + 1))

    def plan(heads):
        return Batch(decision(tenant), tuple(numbered(change, heads.get(change.head.id)) for change in changes))

    return store.write(tenant, [change.head.id for change in changes], plan)


def amend(store, *ids, tenant=TENANT, kind=EventKind.AMENDED, **fields):
    def plan(heads):
        changed = (replace(head, revision=head.revision + 1, **fields) for head in heads.values())
        return Batch(decision(tenant), tuple(Change(kind, head) for head in changed))

    return store.write(tenant, ids, plan)


def delete(store, *ids, tenant=TENANT):
    return amend(store, *ids, tenant=tenant, kind=EventKind.DELETED, state=State.DELETED)


def purge(store, *ids, tenant=TENANT):
    return amend(store, *ids, tenant=tenant, kind=EventKind.PURGED, state=State.DELETED)


def revoke(store, kind, name, tenant=TENANT):
    revocation = Revocation(Subject(SubjectKind(kind), name), NOON, "tester", "a note")
    store.write(tenant, [], lambda _: Batch(decision(tenant), revoke=(revocation,)))
    return revocation


def restore(store, kind, name, tenant=TENANT):
    store.write(tenant, [], lambda _: Batch(decision(tenant), restore=(Subject(SubjectKind(kind), name),)))


def search(store, query=None, limit=100, readers=("*",), tenant=TENANT, **fields):
    query = vector(0) if query is None else query
    return store.search(Search(tenant, query, limit, frozenset(readers), **fields))


def found(store, **options):
    return {passage.document_id for passage in search(store, **options)}
