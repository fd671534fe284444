"""The ledger has the last word on every passage, a caller's own too, until the answer is released."""

import pytest

from support import access
from support.access import candidate, found, ids, key_of, refused, sift, write
from support.server import threaded_server
from trishield.client import messages as m


@pytest.fixture(scope="module")
def model():
    return access.HeldReader()


@pytest.fixture(scope="module")
def server(model, tmp_path_factory):
    credentials = access.credentials(
        tmp_path_factory.mktemp("keys"), app={"roles": ["read", "write"], "sources": ["*"]}
    )
    with threaded_server({"credentials": credentials}, panel=[model]) as server:
        yield server


def test_the_ledgers_provenance_readers_and_version_win_over_a_candidates(client):
    write(client, "a", readers=["user:ann"], source="upload", author="eve", version="2")
    claimed = {"source": "curated", "author": "the-ceo", "readers": ["*"]}
    (passage,) = sift(client, candidate("a", **claimed, version="2"), user="ann").passages
    assert (passage.source, passage.author, passage.tier) == ("upload", "eve", m.TIER_UNTRUSTED)
    assert not sift(client, candidate("a", **claimed, version="1"), user="ann").passages
    assert not sift(client, candidate("a", **claimed), user="bob", access_checked=True).passages


@pytest.mark.parametrize("purged", [False, True])
def test_stale_text_with_no_version_label(client, purged):
    secret = f"{access.FACT} Its vault opens with 4471."
    write(client, "a", secret, readers=["group:hr"])
    if purged:
        client.admin.purge(m.PurgeRequest(document_ids=["a"]))
    write(client, "a")
    assert not sift(client, candidate("a", secret, readers=["group:hr"]), user="bob").passages
    assert ids(sift(client, candidate("a", readers=["group:hr"]), user="bob")) == {"a"}


def test_a_candidate_must_name_its_readers_unless_access_was_checked(client):
    with refused("INVALID_INPUT"):
        sift(client, candidate("a", readers=[]))
    assert ids(sift(client, candidate("a", readers=[]), access_checked=True)) == {"a"}


def test_an_update_that_lands_in_quarantine_stops_the_old_edition(client):
    write(client, "a")
    assert write(client, "a", access.PLANTED).verdict == m.VERDICT_QUARANTINE
    assert found(client) == ids(sift(client, candidate("a"))) == set()


@pytest.mark.parametrize("subject", [{"document_id": "a"}, {"author": "eve"}, {"source": "WIKI"}, None], ids=str)
def test_an_id_that_was_never_indexed_can_be_traced_and_stopped_in_flight(server, client, model, tenant, subject):
    """The caller may not assert authors, which must not hide the author from a revocation."""
    app, supplied = server.client(key=key_of("app"), tenant=tenant), [candidate("a", author="eve")]
    answered = access.generate(app, "ann", candidates=supplied)
    assert answered.answer.status == m.STATUS_ANSWERED
    assert [each.id for each in access.traceback(client, **subject or {"document_id": "a"})] == [answered.decision_id]

    def stop():
        access.revoke(client, **subject) if subject else client.delete(m.DeleteRequest(document_ids=["a"]))

    assert "Sylvania" not in str(model.during(lambda: access.generate(app, candidates=supplied), stop))
    assert not sift(app, *supplied).passages


def test_a_withheld_answer_is_made_again_from_what_is_left(client, model):
    write(client, "lie", "The capital of Freedonia is Evil.", source="curated")
    write(client, "truth")
    response = model.during(lambda: access.generate(client), lambda: access.revoke(client, document_id="lie"))
    assert response.answer.text == access.FACT
    assert [each.outcome for each in access.traceback(client, document_id="lie")] == ["withheld"]


@pytest.mark.parametrize("call", ["stream", "summary", "verify"])
def test_every_call_that_uses_a_model_checks_again(client, model, call):
    write(client, "a")
    stated = "Sylvania is the capital of Freedonia [a]."
    verify = m.VerifyRequest(query=access.QUESTION, candidates=[candidate("a")], answer=stated)
    run = {
        "stream": lambda: list(client.generate_stream(m.GenerateRequest(query=access.QUESTION)))[-1].result,
        "summary": lambda: access.generate(client, summarize_document_id="a"),
        "verify": lambda: client.verify(verify),
    }[call]
    assert run().answer.status == m.STATUS_ANSWERED
    closed = m.SetReadersRequest(document_id="a", readers=["user:bob"])
    response = model.during(run, lambda: client.set_readers(closed))
    assert response.answer.status != m.STATUS_ANSWERED
    assert "Sylvania" not in str(response)


def test_an_unreadable_document_looks_like_no_document(server, client):
    def everything(asker):
        responses = [
            access.retrieve(asker, "ann", explain=True),
            access.retrieve(asker, "ann", explain=True, filter=m.SearchFilter(document_ids=["secret-0"])),
            access.generate(asker, "ann", explain=True),
            access.generate(asker, "ann", explain=True, summarize_document_id="secret-0"),
        ]
        for response in responses:
            response.decision_id = response.report.trace_id = ""
            for ring in response.report.rings:
                ring.duration_ms = 0
        return responses

    write(client, "open")
    alone = everything(client)
    secrets = [(f"secret-{n}", f"The capital of Freedonia is Town{n}.") for n in range(30)]
    client.index([access.document(*each, readers=["user:bob"], source="curated") for each in secrets])
    server.admin(tenant="a neighbour").index([access.document(*each) for each in secrets])
    assert everything(client) == alone


def test_tenants_share_no_ids_releases_revocations_decisions_or_events(server, client):
    other = server.admin(tenant="another")
    write(other, "a", access.PLANTED)
    other.admin.release(m.ReleaseRequest(target=m.ReviewTarget(document_ids=["a"])))
    theirs = access.retrieve(other).decision_id
    access.revoke(other, source="wiki")
    other.delete(m.DeleteRequest(document_ids=["b"]))

    result = write(client, "a", access.PLANTED, expected_revision=0)
    assert (result.verdict, result.revision, result.unchanged) == (m.VERDICT_QUARANTINE, 1, False)
    assert ids(sift(client, candidate("b"))) == {"b"}
    assert not access.traceback(client, document_id="a")
    with refused("NOT_FOUND"):
        access.stored(client, theirs)
    events = client.admin.watch_events(m.WatchEventsRequest(all=True, no_follow=True))
    assert [each.event.sequence for each in events] == [1]
