"""Conformance, on both back ends: search by words."""

import itertools
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.store import amend, clustered, delete, document, purge, put, revoke, search, vector
from trishield.domain.ledger import State
from trishield.domain.trust import SourceSet
from trishield.store import maintenance, words
from trishield.store.embedded import postings

FILLER = [f"The collector writes batch {number} to storage." for number in range(60)]
tenants = (f"tenant-{number}" for number in itertools.count())


def ask(store, text, limit=3, **options):
    return [passage.document_id for passage in search(store, limit=limit, turns=((text, 1.0),), **options)]


def fill(store):
    put(store, document("filler", clustered(len(FILLER)), FILLER))


@pytest.mark.parametrize(
    ("query", "wanted", "near_miss"),
    [
        ("what does --es.max-age do", "Set --es.max-age to 3d.", "Set --es.max-age-limit, the max age in ES."),
        ("JaegerQueueFull", "Alert JaegerQueueFull fires.", "Jaeger has a queue that is full."),
        ('I get "address is not allowed"', "Error: address is\nnot allowed", "Not allowed is this address."),
        ("ERR_CONN_RESET", "It logs ERR\\_CONN\\_RESET.", "Reset the conn after an err."),
        ("年次休暇の日数", "年次休暇は28日です。", "次の日は休みです。"),
        ("Zurich cafes", "A café in Zürich.", "A café in Bern."),
    ],
)
def test_a_passage_is_found_by_its_exact_words(store, query, wanted, near_miss):
    fill(store)
    put(store, document("near miss", vector(5), [near_miss]), document("wanted", vector(5), [wanted]))

    found = ask(store, query, limit=8)

    assert "wanted" in found
    assert "near miss" not in found[: found.index("wanted")]


@pytest.mark.parametrize(
    "text", ['" OR *', "a NEAR(b) NOT c", "'); DROP TABLE passages; --", "{x} \\ %s :name $1", "the"]
)
def test_a_query_is_only_ever_text(store, text):
    fill(store)

    assert ask(store, text) == ["filler"] * 3


def test_words_follow_edits_reader_changes_and_deletes(store):
    fill(store)
    put(store, document("a", vector(5), ["Zebras graze."]))
    assert "a" in ask(store, "zebra")
    put(store, document("a", vector(5), ["Okapis browse."]))
    assert "a" not in ask(store, "zebra")
    amend(store, "a", readers=("user:ann",))
    assert "a" not in ask(store, "okapi")
    assert "a" in ask(store, "okapi", readers=("*", "user:ann"))
    delete(store, "a")
    assert "a" not in ask(store, "okapi", readers=("*", "user:ann"))


def test_words_outlast_a_restart_and_a_rebuild(place):
    with closing(place.open()) as store:
        fill(store)
        put(store, document("a", vector(5), ["Grazing."], title="Zebras"))
    maintenance.rebuild(place.url, place.data)

    assert "a" in ask(place.open(), "zebra")


def test_an_identifier_finds_a_passage_though_each_of_its_words_is_common(store):
    many = [word for word in ("Queue.", "Full.") for _ in range(words.COMMON + 1)]
    fill(store)
    put(store, document("many", [-vector(0)] * len(many), many))
    assert "a" not in ask(store, "queue_full")
    put(store, document("a", vector(5), ["Alert queue_full fires."]))

    assert "a" in ask(store, "queue_full")


def test_ranks_do_not_depend_on_what_is_kept_in_memory(embedded, monkeypatch):
    questions = [f"batch {number} storage" for number in range(0, 60, 7)]

    def rankings(store):
        return [search(store, limit=3, turns=((text, 1.0),)) for text in questions]

    with closing(embedded.open()) as store:
        fill(store)
        expected = rankings(store)
        assert rankings(store) == expected
    for name in ("_KEYS_REMEMBERED", "_CHARS_REMEMBERED"):
        monkeypatch.setattr(postings, name, 1)

    assert rankings(embedded.open()) == expected


def test_a_purge_leaves_no_word_in_any_file(embedded):
    store = embedded.open()
    fill(store)
    put(store, document("a", vector(5), ["The password is xylophonic quagga."], title="Wombats"))
    assert "a" in ask(store, "quagga")

    purge(store, "a")

    stored = b"".join(path.read_bytes() for path in embedded.data.rglob("*") if path.is_file())
    assert b"storag" in stored
    assert not [word for word in (b"ylophon", b"uagga", b"ombat") if word in stored]


texts = st.lists(st.sampled_from(["red", "green", "blue", "--port", "7"]), min_size=1, max_size=6).map(" ".join)
UNSEEN = [{"readers": ("group:hr",)}, {"source": "upload"}, {"state": State.QUARANTINED}, {"author": "mallory"}]


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(texts, min_size=2, max_size=12), st.lists(texts, min_size=1, max_size=20), texts, st.sampled_from(UNSEEN)
)
def test_what_a_search_may_not_see_changes_no_rank(store, seen, unseen, query, how):
    """Guarantees 1 and 4. The flood is large enough to make any of the words a common one."""
    tenant = next(tenants)

    def ranking():
        return ask(store, query, limit=4, tenant=tenant, sources=SourceSet.of(["wiki"]))

    put(store, *(document(f"d{n}", vector(n % 3), [text]) for n, text in enumerate(seen)), tenant=tenant)
    revoke(store, "author", "mallory", tenant=tenant)
    before = ranking()
    flood = [*unseen, *[unseen[0]] * words.COMMON]
    put(store, document("flood", clustered(len(flood)), flood, **how), tenant=tenant)

    assert ranking() == before


def test_a_common_word_still_counts_for_the_passages_found_by_meaning(store):
    many = [f"Zebra number {number}." for number in range(words.COMMON + 1)]
    put(store, document("many", [-vector(0)] * len(many), many))
    put(store, document("without", vector(0), ["Okapi."]), document("with", vector(0), ["Zebra."]))

    assert ask(store, "zebra", limit=2) == ["with", "without"]
