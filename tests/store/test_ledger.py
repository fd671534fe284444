"""Conformance, on both back ends: what is written is what is read."""

import math
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from support.store import (
    DIMENSION,
    NOON,
    TENANT,
    amend,
    clustered,
    decision,
    delete,
    document,
    found,
    purge,
    put,
    restore,
    revoke,
    search,
    use,
    vector,
)
from trishield.domain.decisions import Check, CheckResult, RingRecord, Ruling, Stage, Vote
from trishield.domain.documents import Finding, HiddenText, Location
from trishield.domain.errors import InvalidInput, StaleRevision
from trishield.domain.ledger import (
    Batch,
    Body,
    Change,
    Chunks,
    Edition,
    Event,
    EventKind,
    Place,
    State,
    Subject,
    SubjectKind,
)
from trishield.domain.records import replace
from trishield.domain.search import ListQuery, SearchFilter
from trishield.domain.trust import SourceSet, Tier


def test_a_document_reads_back_whole_after_a_restart(place):
    change = document(
        "a", clustered(2), title="T", version="v1", date="2030-01-01", metadata={"k": "v"}, findings=("bait",)
    )
    body = Body(change.body.text, (HiddenText("psst", "css", 3),), (Finding("bait", 0.5, excerpt="a"),))
    store = place.open()
    made = put(store, replace(change, body=body)).decision
    store.close()

    store = place.open()
    assert store.access_snapshot(TENANT, ["a", "b"]).heads == {"a": change.head}
    assert store.edition(TENANT, "a", 1) == Edition(change.head, body)
    assert [(one.text, one.title, one.metadata, one.edition) for one in store.passages(TENANT, "a")] == [
        (f"a part {number}.", "T", {"k": "v"}, 1) for number in range(2)
    ]
    assert store.events(TENANT, 0, 9) == [Event(1, NOON, EventKind.INDEXED, "a", 1, "wiki", "ann", "tester", made.id)]
    assert store.decision(TENANT, made.id) == made
    assert found(store) == {"a"}


def test_a_new_edition_replaces_the_passages_and_never_reuses_an_id(store):
    seen = []
    for count in (3, 1, 3):
        put(store, document("a", clustered(count)))
        assert {passage.id for passage in search(store)} == {passage.id for passage in store.passages(TENANT, "a")}
        seen += [passage.id for passage in search(store)]
        delete(store, "a")
        assert search(store) == store.passages(TENANT, "a") == []
    assert len(seen) == len(set(seen)) == 7
    assert [(head.edition, head.state) for head in store.history(TENANT, "a")] == [(n, State.ACTIVE) for n in (1, 2, 3)]
    assert store.edition(TENANT, "a", 2).body.text == "a part 0."
    assert store.edition(TENANT, "a", 4) is store.edition(TENANT, "a", 2**64 - 1) is None


def test_passage_ids_say_nothing_of_what_else_is_stored(store):
    put(store, document("a"))
    put(store, *(document(f"secret{number}") for number in range(5)), document("a"), tenant="busy")
    assert store.passages(TENANT, "a") == store.passages("busy", "a")


def test_a_failed_write_leaves_nothing(store):
    def refuse(_):
        raise StaleRevision("no")

    with pytest.raises(StaleRevision):
        store.write(TENANT, ["a"], refuse)
    with pytest.raises(ValueError, match="vector of"):
        put(store, document("a"), document("b", vector(0, DIMENSION + 1)))
    with pytest.raises(InvalidInput, match="surrogate"):
        put(store, document("a"), document("b", texts=["\ud800"]))
    assert store.heads(ListQuery(TENANT, 9)) == store.events(TENANT, 0, 9) == store.decisions(TENANT, 9) == []
    put(store, document("c"))
    assert found(store) == {"c"}


def test_writers_of_one_tenant_take_turns(store):
    put(store, document("a"))
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: amend(store, "a"), range(30)))
    assert [(event.sequence, event.revision) for event in store.events(TENANT, 0, 99)] == [(n, n) for n in range(1, 32)]
    assert [event.sequence for event in store.events(TENANT, 28, 2)] == [29, 30]
    assert store.events(TENANT, 31, 9) == store.events(TENANT, 2**64 - 1, 9) == []


def test_tenants_share_nothing(store):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: put(store, document(name), document("both", title=name), tenant=name), "wxyz"))
    revoke(store, "document", "both", tenant="w")
    store.write("w", [], lambda _: Batch(decision("w"), reviews={"print": State.ACTIVE}))
    store.record([theirs := decision("w", used=(use("both"),))])

    assert store.tenants() == list("wxyz")
    assert {(one.document_id, one.title) for one in search(store, tenant="x")} == {("x", ""), ("both", "x")}
    for tenant, documents in (("x", 2), ("nobody", 0)):
        assert len(store.heads(ListQuery(tenant, 9))) == len(store.events(tenant, 0, 9)) == documents
        assert len(store.sample_vectors(tenant, 9)) == len(store.recent_vectors(tenant, "wiki", "ann", 9)) == documents
        assert len(search(store, tenant=tenant)) == documents
        assert not store.access_snapshot(tenant, ["w"]).heads
        assert not store.access_snapshot(tenant, ["w"]).revoked
        assert not store.reviews(tenant, ["print"])
        assert store.passages(tenant, "w") == store.history(tenant, "w") == store.revocations(tenant) == []
        assert store.decision(tenant, theirs.id) is store.edition(tenant, "w", 1) is None
        assert store.decisions(tenant, 9, used=Subject(SubjectKind.DOCUMENT, "both")) == []


def test_an_id_that_was_never_indexed_can_be_deleted(store):
    head = replace(document("a").head, edition=0, state=State.DELETED, deleted_by_tier=Tier.STANDARD)
    store.write(TENANT, ["a"], lambda _: Batch(decision(), (Change(EventKind.DELETED, head),)))
    assert store.access_snapshot(TENANT, ["a"]).heads == {"a": head}
    assert store.history(TENANT, "a") == []
    put(store, document("a"))
    assert [passage.edition for passage in search(store)] == [1]


def test_listings_page_in_code_point_order_and_narrow(store):
    ids = ["B", "a", "a b", "a-b", "z", "é", "\uffff", "😀"]
    put(store, *(document(one) for one in reversed(ids)))
    amend(store, "a", state=State.QUARANTINED, findings=("hidden_text", "bait"))
    amend(store, "z", source="web", findings=("hidden",))

    def listed(limit=99, **fields):
        return [head.id for head in store.heads(ListQuery(TENANT, limit, **fields))]

    assert listed() == ids
    assert listed(2, after="a b") == ["a-b", "z"]
    assert listed(states=frozenset({State.QUARANTINED, State.REJECTED})) == listed(finding="bait") == ["a"]
    assert listed(sources=SourceSet(frozenset({"wiki"}))) == listed(finding="hidden") == ["z"]
    assert listed(sources=SourceSet(frozenset({"web"}), inverted=False)) == ["z"]
    assert listed(finding="%") == listed(finding="BAIT") == listed(sources=SourceSet(inverted=False)) == []


def test_reviews_and_revocations_keep_the_latest(store):
    for state in (State.ACTIVE, State.REJECTED):
        store.write(TENANT, [], lambda _, state=state: Batch(decision(), reviews={"one": state}))
        assert store.reviews(TENANT, ["one", "two"]) == {"one": state}
    revoke(store, "author", "ann")
    revocation = revoke(store, "author", "ann")
    assert store.revocations(TENANT) == [revocation]
    assert store.access_snapshot(TENANT, []).revoked == {revocation.subject}
    restore(store, "author", "ann")
    assert not store.revocations(TENANT)
    assert not store.access_snapshot(TENANT, []).revoked


def test_samples_are_active_and_spread_and_recent_vectors_are_the_latest(store):
    axes = np.eye(DIMENSION, dtype=np.float32)
    put(store, *(document(f"d{n}", np.tile(axes[n], (100, 1))) for n in range(6)))
    amend(store, "d5", state=State.QUARANTINED)
    counts = store.sample_vectors(TENANT, 150).sum(axis=0)
    assert counts.sum() == counts[:5].sum() == 150
    assert counts[:5].min() >= 15

    put(store, document("d1", axes[8:10]), document("other", author="bob"))
    delete(store, "d4")
    recent = store.recent_vectors(TENANT, "wiki", "ann", 3)
    assert [(name, int(one.argmax())) for name, one in recent.items()] == [("d1", 8), ("d5", 5), ("d3", 3)]


def test_decisions_read_back_trace_back_and_expire(store):
    ring = RingRecord(
        Stage.RETRIEVAL,
        "ok",
        {"floor": np.float32(0.5)},
        (Check("quote", CheckResult.SKIPPED, score=math.inf),),
        (Ruling("a", np.True_, "p", Tier.CURATED, {"trust": np.float64(0.25)}, ("why",)),),
        (Vote("m", 1, "answer", "answered", 0),),
    )
    uses = [(use("a"), use("a"), use("b", "web", "bob")), (use("b", "web", "bob"),), (use("a"),)]
    first, second, third = made = [
        decision(rings=(ring,), used=used, time=NOON + timedelta(days=day), query="q\0")
        for day, used in enumerate(uses)
    ]
    store.record(made)
    store.record([first])
    fourth = put(store, document("a")).decision

    assert store.decisions(TENANT, 9) == [fourth, third, second, first]
    assert store.decisions(TENANT, 1, before=third.id) == [second]
    assert store.decisions(TENANT, 9, used=Subject(SubjectKind.DOCUMENT, "a")) == [third, first]
    assert store.decisions(TENANT, 9, used=Subject(SubjectKind.AUTHOR, "bob"), before=second.id) == [first]
    assert store.decisions(TENANT, 1, used=Subject(SubjectKind.SOURCE, "web")) == [second]
    assert store.decisions(TENANT, 9, used=Subject(SubjectKind.SOURCE, "a")) == []

    store.record([decision("other", used=(use("a"),)) for _ in range(450)])
    assert store.expire_decisions(second.time) == 452
    assert store.decisions(TENANT, 9) == [third, second]
    assert store.decisions(TENANT, 9, used=Subject(SubjectKind.DOCUMENT, "a")) == [third]


def test_a_purge_erases_every_edition_and_the_text_of_decisions(store):
    for _ in range(2):
        put(store, document("a", title="T", metadata={"k": "v"}), document("b", title="T"))
    store.record(made := [decision(used=(use(name),), query="q", answer="a") for name in "ab"])
    purge(store, "a")
    heads = [store.access_snapshot(TENANT, ["a"]).heads["a"], *store.history(TENANT, "a")]
    assert [(head.title, head.metadata) for head in heads] == [("", {})] * 3
    assert store.edition(TENANT, "a", 1).body is store.edition(TENANT, "a", 2).body is None
    assert [store.decision(TENANT, one.id) for one in made] == [replace(made[0], query="", answer=""), made[1]]
    assert [(passage.document_id, passage.title) for passage in search(store)] == [("b", "T")]


def test_any_text_and_any_name_round_trips(store):
    names = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=12)
    longest = "".join(map(chr, np.random.default_rng(0).integers(0x10000, 0x10FFFF, 512)))

    @settings(max_examples=25)
    @given(names, st.text(), st.text())
    @example("\"'\\%_{},:x", "a\0b\ufeff\U0010ffff", "\0")
    @example("NULL", "", "")
    @example("007", "\r\n", "\u202e")
    @example(longest, "text", "title")
    def round_trip(name, text, title):
        fields = {"source": name, "author": name, "readers": (name,), "metadata": {name: name}, "title": title}
        head = put(store, document(name, texts=[text], **fields), tenant=name).changes[0].head
        search_filter = SearchFilter(frozenset({name}), frozenset({name}), metadata={name: name})
        options = {"tenant": name, "readers": [name], "search_filter": search_filter}
        assert [(one.text, one.title) for one in search(store, **options)] == [(text, title)]
        assert store.access_snapshot(name, [name]).heads == {name: head}
        assert store.heads(ListQuery(name, 9, sources=SourceSet(frozenset({name}), inverted=False))) == [head]
        revoke(store, "document", name, tenant=name)
        assert search(store, **options) == []
        restore(store, "document", name, tenant=name)

    round_trip()


def test_a_batch_may_name_more_ids_than_a_statement_has_parameters(store):
    put(store, document("7"))
    assert list(store.access_snapshot(TENANT, [str(number) for number in range(70_000)]).heads) == ["7"]


def test_a_withheld_passage_is_stored_and_is_found_only_once_it_is_released(store):
    change = document("a")
    (span,), here = change.chunks.spans, Place(Location("Leave", page=2), ("/a",), "Days\n")
    chunks = Chunks((span, span), change.chunks.vectors[[0, 0]], (Place(withheld=True), here), (b"first", b"second"))
    put(store, replace(change, head=replace(change.head, withheld=1), chunks=chunks))
    (passage,) = search(store, limit=1)
    assert (passage.location, passage.links, passage.text[:5]) == (here.location, here.links, here.header)
    assert [each.id for each in store.passages(TENANT, "a")] == [passage.id]
    assert [head.id for head in store.awaiting_review(ListQuery(TENANT, 5))] == ["a"]
    assert store.embedded(TENANT, "a").keys() == {b"first", b"second"}
    assert store.count(TENANT, Subject(SubjectKind.SOURCE, change.head.source)) == 1
    put(store, Change(EventKind.RELEASED, replace(change.head, revision=2)))
    assert (len(search(store)), store.awaiting_review(ListQuery(TENANT, 5))) == (2, [])


def test_an_edit_stems_only_the_passages_that_changed(store, monkeypatch):
    def edition(number, last):
        change, text = document("a"), "".join(f"part {n:03} " for n in (*range(39), last))
        chunks = Chunks(tuple((at, at + 9) for at in range(0, len(text), 9)), change.chunks.vectors[[0] * 40])
        return replace(
            change, head=replace(change.head, edition=number), body=replace(change.body, text=text), chunks=chunks
        )

    put(store, edition(1, 39))
    stemmed = []
    monkeypatch.setattr("trishield.store.writer.indexed_words", lambda *texts: stemmed.append(texts[-1]) or " part ")
    put(store, edition(2, 999))
    assert stemmed == ["part 999 "]
