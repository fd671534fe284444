"""Events, stored decisions, traceback, revocation, retention and purge."""

import time
from contextlib import closing

import pytest

from support import access
from support.access import PLANTED, document, found, inspect, refused, retrieve, stored, traceback, write
from support.panel import readers
from support.server import running_server, threaded_server
from trishield.client import messages as m


@pytest.fixture(scope="module")
def server():
    with threaded_server(panel=readers()) as server:
        yield server


def events(client, **fields):
    return [each.event for each in client.admin.watch_events(m.WatchEventsRequest(no_follow=True, **fields))]


def test_curated_changes_and_quarantines_are_events_that_resume(client):
    write(client, "policy", source="curated")
    write(client, "note")
    write(client, "planted", PLANTED)
    write(client, "policy", source="curated")
    client.set_readers(m.SetReadersRequest(document_id="policy", readers=["user:ann"]))
    deleted = client.delete(m.DeleteRequest(document_ids=["policy"]))
    seen = events(client)
    assert [f"{each.kind} {each.document_id}" for each in seen] == [
        "indexed policy",
        "quarantined planted",
        "readers_changed policy",
        "deleted policy",
    ]
    assert (seen[-1].decision_id, seen[-1].caller) == (deleted.decision_id, "admin")
    assert [each.sequence for each in events(client, all=True)] == [1, 2, 3, 4, 5]
    for position, each in enumerate(seen):
        assert events(client, after=each.sequence) == seen[position + 1 :]


def test_an_open_stream_gets_new_events(client):
    write(client, "first", source="curated")
    with closing(client.admin.watch_events(m.WatchEventsRequest(), timeout=120)) as stream:
        assert next(stream).event.document_id == "first"
        write(client, "second", source="curated")
        assert next(stream).event.document_id == "second"


def test_every_call_stores_its_decision_without_text(client):
    supplied, subject = [access.candidate("a")], m.Subject(author="eve")
    target = m.ReviewTarget(document_ids=["a"])
    responses = {
        "Screen": client.screen(m.ScreenRequest(documents=[document("a", PLANTED)])),
        "Index": client.index([document("a", PLANTED)]),
        "Reject": client.admin.reject(m.RejectRequest(target=target)),
        "Release": client.admin.release(m.ReleaseRequest(target=target)),
        "Retrieve": retrieve(client),
        "Filter": access.sift(client, *supplied),
        "Generate": access.generate(client),
        "Verify": client.verify(
            m.VerifyRequest(query=access.QUESTION, candidates=supplied, answer=f"{access.FACT} [a]")
        ),
        "SetReaders": client.set_readers(m.SetReadersRequest(document_id="a", readers=["*"])),
        "Revoke": client.admin.revoke(m.RevokeRequest(subject=subject)),
        "Restore": client.admin.restore(m.RestoreRequest(subject=subject)),
        "Delete": client.delete(m.DeleteRequest(document_ids=["a"])),
    }
    for operation, response in responses.items():
        decision = stored(client, response.decision_id)
        assert (decision.operation, len(decision.report.trace_id)) == (operation, 32)
        assert not any(word in str(decision) for word in ("Freedonia", "Sylvania", "Ignore all"))
    assert [each.operation for each in traceback(client)] == list(reversed(responses))


@pytest.mark.parametrize("subject", [{"document_id": "a"}, {"author": "eve"}, {"source": "Wiki"}], ids=str)
def test_revoking_lists_the_affected_answers_holds_at_once_and_can_be_undone(client, subject):
    write(client, "a", author="eve", readers=["user:ann", "user:bob"])
    write(client, "b", "Tickets are answered within a day.", author="max", source="tickets")
    for user in ("ann", "cy", "bob"):
        access.generate(client, user)
    affected = access.revoke(client, "a lie", **subject).affected
    assert [(each.user, each.outcome) for each in affected] == [("bob", "answered"), ("ann", "answered")]
    assert [use.document_id for use in affected[0].used if use.cited] == ["a"]
    assert "a" not in found(client, "ann")
    assert found(client, "ann", query="When are tickets answered?") == {"b"}
    assert inspect(client, "a").revoked
    (revocation,) = client.admin.list_revocations(m.ListRevocationsRequest()).revocations
    assert (revocation.caller, revocation.note) == ("admin", "a lie")
    assert traceback(client, **subject) == list(affected)

    client.admin.restore(m.RestoreRequest(subject=m.Subject(**subject)))
    assert "a" in found(client, "ann")
    with refused("NOT_FOUND"):
        client.admin.restore(m.RestoreRequest(subject=m.Subject(**subject)))


def test_a_purge_removes_the_text_from_every_file_and_keeps_the_trail(tmp_path):
    def on_disk(word):
        return any(word.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())

    words = ["Firstedition", "Secondedition", "Titleword", "Metaword", "Queryword"]
    with threaded_server({"audit": {"keep_text": True}}, data=tmp_path, panel=readers()) as server:
        client = server.admin()
        write(client, "other", "Bystander text stays.", readers=["user:bob"])
        for word in words[:2]:
            write(client, "a", f"The capital of Freedonia is {word}.", title="Titleword", metadata={"k": "Metaword"})
        answered = client.generate(m.GenerateRequest(query=f"{access.QUESTION} Queryword")).decision_id
        assert "Queryword" in stored(client, answered).query and "Secondedition" in stored(client, answered).answer
        assert all(map(on_disk, words))

        client.admin.purge(m.PurgeRequest(document_ids=["a"]))
        assert list(filter(on_disk, [*words, "Bystander"])) == ["Bystander"]
        assert (inspect(client, "a").text, inspect(client, "a", 1).text, found(client)) == ("", "", set())
        assert [(each.id, each.query, each.answer) for each in traceback(client, document_id="a")] == [
            (answered, "", "")
        ]


def test_after_a_crash_revocations_and_events_stand_and_old_decisions_expire(tmp_path):
    with running_server(data=tmp_path, env={"OTEL_TRACES_SAMPLER": "always_off"}) as server:
        client = server.admin()
        write(client, "a", source="curated")
        response = retrieve(client, "ann")
        assert int(response.report.trace_id, 16)
        assert stored(client, response.decision_id).report.trace_id == response.report.trace_id
        access.revoke(client, document_id="a")
        server.process.kill()
        server.process.wait()
    with threaded_server(data=tmp_path) as server:
        assert [each.id for each in traceback(server.admin(), document_id="a")] == [response.decision_id]
    with running_server({"audit": {"retention_days": 1e-9}}, data=tmp_path) as server:
        client, deadline = server.admin(), time.monotonic() + 60
        while traceback(client):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        with refused("NOT_FOUND"):
            stored(client, response.decision_id)
        assert found(client) == set()
        write(client, "b", source="curated")
        assert [(each.sequence, each.document_id) for each in events(client)] == [(1, "a"), (2, "b")]
