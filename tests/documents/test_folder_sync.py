"""`trishield index` keeps the index in step with a folder, and other commands take the same paths."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from support.access import retrieve
from support.server import threaded_server
from trishield.cli.main import build_cli
from trishield.client import messages as m
from trishield.domain.errors import DomainError
from trishield.domain.identity import LOCAL_CALLER
from trishield.domain.ledger import Batch, Change, EventKind
from trishield.domain.records import replace
from trishield.pipeline.ingest.row_ids import StoredRow, renumbered

PAY, LEAVE, TRAVEL = "Pay day is the 25th.", "Staff get 25 days of leave.", "Book trains in second class."


@pytest.fixture(scope="module")
def server():
    with threaded_server() as server:
        yield server


@pytest.fixture
def client(server, request):
    with server.admin(tenant=request.node.name) as client:
        yield client


@pytest.fixture
def run(server, request, tmp_path, monkeypatch):
    save(tmp_path / "site/docs/pay.txt", PAY)
    save(tmp_path / "site/docs/leave.md", LEAVE)
    monkeypatch.chdir(tmp_path / "site")

    def run(line, cwd=".", exit_code=0):
        words = [*shlex.split(line), "--tenant", request.node.name]
        words += ["--readers", "*"] if line.startswith("index") and "--readers" not in line else []
        with monkeypatch.context() as patch:
            patch.chdir(cwd)
            env = {"TRISHIELD_SERVER": server.address, "TRISHIELD_KEY": server.admin_key}
            result = CliRunner().invoke(build_cli(), words, env=env, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result.stdout if "--json" in line else result.output

    return run


@pytest.fixture
def as_released(server, request):
    """Makes the stored documents look as the first release wrote them, with no origin."""

    def forget(*ids):
        app, tenant = server.app, request.node.name
        decision = app.decisions.decide(LOCAL_CALLER, tenant, "Index", "admitted", [])
        heads = app.store.access_snapshot(tenant, ids).heads.values()
        changes = tuple(Change(EventKind.AMENDED, replace(head, origin=None)) for head in heads)
        app.store.write(tenant, ids, lambda _: Batch(decision, changes))

    return forget


def save(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def rows(*texts):
    return "\n".join(json.dumps({"text": text}) for text in texts)


def served(client, *groups):
    return {each.document_id: each.text for each in retrieve(client, groups=groups).passages}


def test_removed_and_renamed_files_go_out_of_service_and_are_listed(client, run):
    save("docs/old/travel.txt", TRAVEL)
    client.index([m.Document(id="docs/from-the-api.md", text="Kept.", readers=["*"])])
    run("index docs")
    shutil.rmtree("docs/old")
    Path("docs/pay.txt").rename("docs/salary.txt")
    before, plan = served(client), run("index docs --dry-run")
    assert all(line in plan for line in ("to add: docs/salary.txt", "to remove: docs/pay.txt", "2 to remove"))
    assert served(client) == before
    output = run("index docs")
    assert all(f"removed: docs/{name}" in output for name in ("pay.txt", "old/travel.txt"))
    assert served(client).keys() == {"docs/salary.txt", "docs/leave.md", "docs/from-the-api.md"}
    assert "0 removed" in run("index docs")


@pytest.mark.parametrize(
    ("name", "empty"),
    [("a.txt", ""), ("a.txt", " \n"), ("a.md", "<!-- later -->"), ("a.html", "<p></p>"), ("a.jsonl", "\n"), ("A", "")],
)
def test_an_emptied_file_goes_out_of_service(client, run, name, empty):
    save(f"docs/{name}", rows(TRAVEL))
    run("index docs")
    assert len(served(client)) == 3
    save(f"docs/{name}", empty)
    assert f"removed: docs/{name}" in run("index docs")
    assert served(client).keys() == {"docs/pay.txt", "docs/leave.md"}


def test_a_missing_or_empty_folder_one_file_or_an_excluded_file_removes_nothing(client, run):
    run("index docs")
    run("index docs --exclude '*.md'")
    Path("docs/pay.txt").unlink()
    run("index docs/leave.md")
    Path("docs/leave.md").unlink()
    with pytest.raises(DomainError, match="nothing was changed"):
        run("index docs")
    save("docs/logo.png", "a")
    run("index docs")
    shutil.rmtree("docs")
    run("index docs", exit_code=2)
    assert len(served(client)) == 2


def test_a_file_is_one_document_from_any_directory(client, run):
    run("index docs")
    Path("link").symlink_to("docs")
    for path, cwd in [(".", "docs"), ("site", ".."), ("link", "."), (Path("docs").absolute(), "/")]:
        run(f"index {path} --readers group:hr", cwd)
        assert (served(client), served(client, "hr").keys()) == ({}, {"docs/pay.txt", "docs/leave.md"})


def test_a_file_that_became_unreadable_is_still_restricted(client, run):
    run("index docs")
    Path("docs/pay.txt").write_bytes(bytes(range(256)) * 4)
    assert "earlier text is still served" in run("index docs --readers group:hr", exit_code=1)
    assert (served(client), len(served(client, "hr"))) == ({}, 2)


def test_two_files_are_never_one(client, run):
    save("a/policy.txt", PAY)
    save("b/policy.txt", LEAVE)
    for _ in range(2):
        run("index .", "a")
        run("index policy.txt", "b")
        assert served(client) == {"policy.txt": PAY, "b/policy.txt": LEAVE}
    with pytest.raises(DomainError, match=r"write \./policy.txt"):
        run("documents delete policy.txt", "b")
    run("documents delete ./policy.txt", "b")
    assert served(client) == {"policy.txt": PAY}


def test_a_project_that_moved_keeps_its_documents(client, run, tmp_path, monkeypatch):
    run("index docs")
    monkeypatch.chdir((tmp_path / "site").rename(tmp_path / "moved"))
    Path("docs/pay.txt").unlink()
    assert "1 unchanged" in run("index docs")
    assert served(client) == {"docs/leave.md": LEAVE}


def test_flags_set_ids_urls_and_metadata(client, run):
    save("docs/on call/pager.txt", "The pager is in the drawer.")
    run("index docs")
    run("index docs --id-prefix hr/ --base-url https://hr.example/kb/ --metadata team=people")
    found = {each.document_id: dict(each.metadata) for each in retrieve(client).passages}
    assert found.keys() == {"hr/pay.txt", "hr/leave.md", "hr/on call/pager.txt"}
    assert found["hr/on call/pager.txt"] == {"team": "people", "url": "https://hr.example/kb/on%20call/pager.txt"}


def test_ids_from_the_first_release_are_kept_and_its_second_copies_go(client, run, as_released):
    save("docs/travel.txt", TRAVEL)
    texts = {"docs/pay.txt": PAY, "docs/leave.md": LEAVE, "docs/travel.txt": TRAVEL, "pay.txt": PAY, "other.txt": "B."}
    client.index([m.Document(id=id_, text=text, readers=["*"]) for id_, text in texts.items()])
    as_released(*texts)
    Path("docs/travel.txt").unlink()
    save("docs/leave.md", "Staff get 30 days of leave.")
    output = run("index . --readers group:hr", "docs")
    assert "other.txt is still served" in output
    assert served(client).keys() == {"other.txt"}
    assert served(client, "hr").keys() == {"pay.txt", "docs/leave.md", "other.txt"}


def test_an_old_id_that_is_another_files_is_left_alone(client, run, as_released):
    save("archive/docs/pay.txt", PAY)
    run("index docs")
    as_released("docs/pay.txt", "docs/leave.md")
    run("index archive/docs")
    assert served(client).keys() == {"docs/pay.txt", "docs/leave.md", "archive/docs/pay.txt"}


@pytest.mark.parametrize("command", ["documents delete", "revoke --document", "purge --yes"])
@pytest.mark.parametrize(("path", "count"), [("./docs/pay.txt", 1), ("docs/../docs/", 2)])
def test_commands_take_the_path_that_index_took(client, run, command, path, count):
    run(f"index {path}")
    assert f"{count} document" in run(f"{command} {path}").replace("indexed ", "")
    assert served(client) == {}


def test_commands_say_how_many_they_matched(client, run):
    run("index docs --author mallory")
    assert "matched no indexed document" in run("documents delete typo.txt")
    assert "matches no indexed document" in run("revoke --author malory")
    assert "covers 2 indexed documents" in run("revoke --author 'Mallory '")
    assert "covers 2 indexed documents" in run("restore --author MALLORY")
    run("revoke --document docs")
    assert "covers 1 indexed document" in run("restore --document pay.txt", "docs")
    assert "readers set on 2 documents" in run("documents readers ./docs group:hr")
    assert served(client, "hr") == {"docs/pay.txt": PAY}


@pytest.mark.parametrize("through", ["the command", "the API"])
def test_a_row_keeps_its_id_when_others_come_and_go(client, run, through):
    def index(*texts):
        save("faq.jsonl", rows(*texts))
        if through == "the command":
            run("index faq.jsonl")
        else:
            client.index([m.Document(id="faq.jsonl", text=rows(*texts), media_type="application/jsonl", readers=["*"])])

    index(PAY, LEAVE)
    run("revoke --document faq.jsonl#2")
    index(TRAVEL, PAY, LEAVE)
    assert served(client) == {"faq.jsonl#1": PAY, "faq.jsonl#3": TRAVEL}
    index("Pay day is the 28th.", LEAVE)
    assert served(client) == {"faq.jsonl#1": "Pay day is the 28th."}


@given(st.lists(st.lists(st.sampled_from("abcdef"), unique=True), max_size=5))
def test_rows_never_share_a_number_and_an_unchanged_row_keeps_its_own(versions):
    stored = {}
    for texts in versions:
        numbers = renumbered(dict(enumerate(texts, 1)), stored)
        now = {texts[line - 1]: number for line, number in numbers.items()}
        assert len(set(now.values())) == len(texts)
        assert all(now.get(row.content_hash, number) == number for number, row in stored.items() if row.live)
        stored = {number: row._replace(live=False) for number, row in stored.items()}
        stored |= {number: StoredRow(text, live=True) for text, number in now.items()}
