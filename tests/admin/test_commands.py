"""The admin commands, against a real server."""

import json
import shlex

import pytest
from typer.testing import CliRunner

from support import access
from support.access import PLANTED, document, found, quarantined, write
from support.server import threaded_server
from trishield.cli.main import build_cli
from trishield.domain.errors import DomainError


@pytest.fixture(scope="module")
def server():
    with threaded_server() as server:
        yield server


@pytest.fixture
def run(server, tenant):
    def run(line, *more, exit_code=0, typed=None):
        env = {"TRISHIELD_SERVER": server.address, "TRISHIELD_KEY": server.admin_key}
        words = [*shlex.split(line), *more]
        at = words.index("--") if "--" in words else len(words)
        words[at:at] = ["--tenant", tenant]
        result = CliRunner().invoke(build_cli(), words, env=env, input=typed, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result

    return run


def test_confirm_keeps_the_rest_in_service(client, run):
    write(client, "a", f"{access.FACT}\n\n{access.INSTRUCTION}")
    assert "confirmed what is withheld of 1 document" in run("quarantine confirm a").stdout
    assert (found(client), quarantined(client)) == ({"a"}, [])


def test_the_documented_commands(client, run):
    write(client, "onboarding", PLANTED)
    hiding = f"<p>Hello.</p><p hidden>{access.INSTRUCTION}</p>"
    write(client, "cv", hiding, media_type="text/html", source="upload")
    lines = "".join(access.documented("operations.md", "sh")).splitlines()
    outputs = (run(line.removeprefix("trishield")).stdout for line in lines)
    report, changed, listed, shown, released, rejected, events = outputs
    assert "instruction" in report and "Index" in changed
    assert "onboarding" in listed and "cv" not in listed
    assert f"| {PLANTED}" in shown
    assert "released 1 document" in released and "rejected 1 document" in rejected
    assert [json.loads(line)["document_id"] for line in events.splitlines()] == ["cv"]
    assert (found(client), quarantined(client)) == ({"onboarding"}, [])
    assert f"| {access.INSTRUCTION}" in run("quarantine inspect cv").stdout
    assert [line.split()[2] for line in run("events --all --after 2").stdout.splitlines()] == ["released", "rejected"]


def test_the_release_that_inspect_suggests_applies_to_that_edition_alone(client, run):
    awkward = "--it's $(a) name"

    def suggestion():
        return run("quarantine inspect --", awkward).stdout.rpartition(": trishield ")[2]

    write(client, awkward, PLANTED)
    seen = suggestion()
    write(client, awkward, f"{PLANTED} Now.")
    with pytest.raises(DomainError, match="has been rewritten"):
        run(seen)
    run(suggestion())
    assert found(client) == {awkward}


def test_a_refused_candidate_is_released_by_the_fingerprint_in_its_decision(client, run):
    planted = access.candidate("a", PLANTED)
    fingerprint = run("decision", access.sift(client, planted).decision_id).stdout.split()[-1]
    run("quarantine release --fingerprint", fingerprint)
    assert access.sift(client, planted).passages


def test_listings_page_and_say_when_they_stop_short(client, run, monkeypatch):
    monkeypatch.setattr("trishield.cli.admin_options.MAX_PAGE", 2)
    client.index([document(id_, f"{PLANTED} {id_}") for id_ in "abcde"])

    def ids(line):
        return "".join(each["id"] for each in json.loads(run(line, "--json").stdout)["documents"])

    assert ids("documents list") == ids("quarantine list --limit 0") == "abcde"
    assert (ids("quarantine list --limit 3"), ids("quarantine list --after c")) == ("abc", "de")
    assert "--after c" in run("quarantine list --limit 3").stderr
    assert not run("quarantine list").stderr


def test_readers_and_deletes(client, run):
    client.index([document("a"), document("b")])
    assert "revision 2" in run("documents readers a user:ann group:hr --expected-revision 1").stdout
    with pytest.raises(DomainError, match="expected_revision"):
        run("documents readers a '*' --expected-revision 1")
    run("documents delete b")
    assert (found(client, "ann"), found(client, "bob")) == ({"a"}, set())
    assert run("documents list --state DELETED").stdout.splitlines()[1].split()[:2] == ["b", "deleted"]


def test_revoke_and_restore_as_json(client, run):
    write(client, "a")
    used = access.retrieve(client, "ann").decision_id
    assert [each["id"] for each in json.loads(run("revoke --source WIKI --json").stdout)["affected"]] == [used]
    assert json.loads(run("revocations --json").stdout)["revocations"][0]["subject"] == {"source": "wiki"}
    assert json.loads(run("decision --json", used).stdout)["decision"]["user"] == "ann"
    assert run("traceback --source WIKI").stdout.splitlines()[1].endswith(" a")
    run("restore --source wiki")
    assert run("revocations").stdout == "nothing is revoked\n"


def test_purge_asks_first_and_refuses_a_mistyped_id(client, run):
    write(client, "a")
    run("purge a", typed="n\n", exit_code=1)
    with pytest.raises(DomainError, match="typo was never stored"):
        run("purge a typo --yes")
    assert found(client) == {"a"}
    access.sift(client, access.candidate("outside"))
    run("purge a outside", typed="y\n")
    assert access.inspect(client, "a").text == ""


@pytest.mark.parametrize(
    "line",
    [
        "revoke",
        "revoke --author a --source b",
        "quarantine release",
        "quarantine release a --source wiki",
        "quarantine reject a b --edition 1",
        "quarantine confirm",
        "events --after -1",
        f"traceback --limit {10**30}",
    ],
)
def test_an_unclear_command_is_a_usage_error(run, line):
    assert "Error:" in run(line, exit_code=2).stderr


def test_a_documents_words_cannot_drive_the_terminal_or_forge_a_row(client, run):
    hostile = "[red]x\x1b[2J\u202e\nforged"
    write(client, hostile, f"{PLANTED}\nHistory", author=hostile, version=hostile)
    access.revoke(client, hostile, author=hostile)
    used = access.sift(client, access.candidate(f"{hostile}2"), user=hostile).decision_id
    for words in (
        ["quarantine list"],
        ["quarantine inspect", hostile],
        ["documents list"],
        ["events"],
        ["revocations"],
        ["traceback"],
        ["decision", used],
    ):
        output = run(*words).stdout
        assert "[red]x" in output and not {"\x1b", "\u202e"} & set(output) and "\nforged" not in output
        assert output.count("\nHistory\n") <= 1


def test_a_mistyped_data_folder_does_not_pass_for_a_revocation(tmp_path):
    with pytest.raises(DomainError, match="data folder"):
        CliRunner().invoke(
            build_cli(), ["revoke", "--author", "a", "--data", f"{tmp_path}/typo"], catch_exceptions=False
        )
