import pytest

from support import access
from support.access import PLANTED, candidate, found, ids, write
from support.server import threaded_server
from trishield.client import messages as m

SHADOW = {"mode": "shadow"}


@pytest.fixture(scope="module")
def model():
    return access.HeldReader()


@pytest.fixture(scope="module")
def server(model):
    with threaded_server(SHADOW, panel=[model]) as server:
        yield server


def outcomes(report):
    return {ring.stage: ring.outcome for ring in report.rings}


def test_ring_1_records_and_does_not_hold_back(client):
    indexed = client.index([access.document("a", PLANTED)])
    filtered = access.sift(client, candidate("b", PLANTED))
    assert (indexed.results[0].verdict, found(client), ids(filtered)) == (m.VERDICT_ADMIT, {"a"}, {"b"})
    for response in (indexed, filtered):
        for report in (response.report, access.stored(client, response.decision_id).report):
            assert report.unenforced and outcomes(report)["ring1"] == "quarantined"
    assert access.quarantined(client) == ["a"]


def test_ring_3_records_and_does_not_withhold(client):
    write(client, "a", source="upload")
    response = access.generate(client)
    assert (response.answer.text, response.report.unenforced) == (access.FACT, True)
    assert outcomes(response.report)["ring3"] == "uncorroborated"
    assert [each.id for each in access.traceback(client, document_id="a")] == [response.decision_id]


@pytest.mark.parametrize("text", [access.FACT, PLANTED], ids=["clean", "planted"])
def test_access_deletes_and_revocations_are_enforced(client, model, text):
    for id_ in ("deleted", "revoked", "in-flight"):
        write(client, id_, text)
    write(client, "closed", text, readers=["user:bob"])
    client.delete(m.DeleteRequest(document_ids=["deleted"]))
    access.revoke(client, document_id="revoked")
    supplied = [candidate(id_, text) for id_ in ("deleted", "revoked", "closed", "in-flight")]
    assert found(client) == ids(access.sift(client, *supplied)) == {"in-flight"}
    response = model.during(lambda: access.generate(client), lambda: access.revoke(client, document_id="in-flight"))
    assert "Sylvania" not in str(response)


def test_what_was_served_in_shadow_is_held_back_once_enforcing(tmp_path):
    with threaded_server(SHADOW, data=tmp_path) as server:
        write(server.client(), "a", PLANTED)
    with threaded_server(data=tmp_path) as server:
        response = access.retrieve(server.client())
        assert not response.passages and not response.report.unenforced
