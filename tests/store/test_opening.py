"""Migrations, and the stores that are refused."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, text

from support.parts import free_port
from support.store import DIMENSION, EMBEDDER, TENANT, document, found, put, restore, revoke, search
from trishield.domain.errors import Misconfigured, StoreUnavailable
from trishield.domain.search import SearchFilter
from trishield.store import migrations, open_store, schema
from trishield.store.factory import open_backend
from trishield.store.postgres import Postgres

NEXT_RELEASE = """
from alembic import op

revision, down_revision = "9000", "{head}"

def upgrade():
    op.execute("ALTER TABLE documents ADD COLUMN colour TEXT")
    op.execute("UPDATE documents SET colour = {colour}")
"""


def next_release(tmp_path, colour="'red'"):
    scripts = shutil.copytree(migrations.SCRIPTS, tmp_path / "100% scripts")
    script = NEXT_RELEASE.format(head=migrations.known_revisions()[-1], colour=colour)
    (scripts / "versions" / "9000_colour.py").write_text(script)
    return scripts


def python(place, code):
    opening = f"open_store({place.url!r}, Path({str(place.data)!r}), {EMBEDDER!r}, {DIMENSION})"
    program = f"import sys; from pathlib import Path; from trishield.store import open_store; {opening}; {code}"
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)


@pytest.mark.filterwarnings("ignore:Did not recognize type")
def test_the_migrations_make_the_schema_that_the_code_uses(place):
    history = [script.revision for script in ScriptDirectory(migrations.SCRIPTS).walk_revisions()]
    assert history[::-1] == migrations.known_revisions()
    with open_backend(place.url, place.data) as backend, backend.ledger.connect() as connection:
        other_back_ends = "" if place.url else "documents_by_term"
        options = {
            "version_table": migrations.VERSION_TABLE,
            "include_object": lambda _, name, *__: name != other_back_ends and "passage_words" not in (name or ""),
        }
        assert compare_metadata(MigrationContext.configure(connection, opts=options), schema.metadata) == []
        for table in schema.metadata.sorted_tables:
            key = inspect(connection).get_pk_constraint(table.name)["constrained_columns"]
            assert key == [column.name for column in table.primary_key]


def test_an_upgrade_keeps_the_data_and_the_older_release_then_refuses_it_untouched(place, tmp_path):
    with closing(place.open()) as store:
        put(store, document("a"))
    with open_backend(place.url, place.data) as backend:
        migrations.migrate(backend.ledger, next_release(tmp_path))
        assert backend.ledger.rows(text("SELECT id, colour FROM documents")) == [("a", "red")]
    files = {path: path.read_bytes() for path in place.data.glob("*.db*")}
    for _ in range(2):  # the second would find the folder locked, had the first not let go
        with pytest.raises(Misconfigured, match=r"schema 9000.*upgrade TriShield"):
            place.open()
    assert {path: path.read_bytes() for path in place.data.glob("*.db*")} == files


def test_a_migration_that_fails_changes_nothing(place, tmp_path):
    with closing(place.open()) as store:
        put(store, document("a"))
    with open_backend(place.url, place.data) as backend:
        with pytest.raises(Exception, match="no_such_column"):
            migrations.migrate(backend.ledger, next_release(tmp_path, colour="no_such_column"))
        with backend.ledger.connect() as connection:
            assert "colour" not in [column["name"] for column in inspect(connection).get_columns("documents")]
    assert found(place.open()) == {"a"}


def test_replicas_start_and_migrate_at_the_same_moment(shared, postgres):
    """Each is its own process. They are held at the schema lock until all three have found the database empty."""
    shared.url = postgres.new_database()
    waiting = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
    with closing(Postgres(shared.url)) as gate, ThreadPoolExecutor(3) as pool:
        with gate.ledger.transaction() as connection:
            gate.ledger.lock_schema(connection)
            replicas = [pool.submit(python, shared, "print('open')") for _ in range(3)]
            while connection.exec_driver_sql(waiting).scalar() < 3 and not any(one.done() for one in replicas):
                connection.exec_driver_sql("SELECT pg_sleep(0.05)")
        assert [(one.result().stdout, one.result().stderr) for one in replicas] == [("open\n", "")] * 3


def test_a_second_process_on_one_folder_is_refused(embedded):
    store = embedded.open()
    assert "Misconfigured: another TriShield process is using" in python(embedded, "").stderr
    with pytest.raises(Misconfigured, match="another TriShield process"):
        embedded.open()
    store.close()
    assert python(embedded, "print({'alembic', 'psycopg'} & set(sys.modules))").stdout == "set()\n"


def test_another_embedder_is_refused_with_the_remedy(place):
    with closing(place.open()) as store:
        put(store, document("a"))
    for other in ({"embedder": "another"}, {"dimension": DIMENSION + 1}):
        with pytest.raises(Misconfigured, match="`trishield store reembed`"):
            place.open(**other)
    assert found(place.open()) == {"a"}


def test_only_its_owner_can_read_the_folder(embedded):
    put(embedded.open(), document("a"))
    assert {path.stat().st_mode & 0o077 for path in (embedded.data, *embedded.data.iterdir())} == {0}


def test_a_folder_that_cannot_hold_a_store_is_explained(embedded):
    embedded.data.write_text("a file")
    with pytest.raises(Misconfigured, match="choose a writable folder"):
        embedded.open()
    embedded.data.unlink()
    embedded.data.mkdir()
    (embedded.data / "ledger.db").write_text("not a database" * 99)
    with pytest.raises(StoreUnavailable, match=r"damaged.*trishield store restore"):
        embedded.open()


@pytest.mark.parametrize(
    ("url", "error"),
    [
        ("mysql://user:hunter2@127.0.0.1/db", Misconfigured),
        ("postgresql://user:hunter2%zz@127.0.0.1/db", Misconfigured),
        ("postgresql://user:hunter2@127.0.0.1:{port}/db", StoreUnavailable),
    ],
)
def test_a_bad_url_is_explained_without_its_password(tmp_path, url, error):
    with pytest.raises(error, match="PostgreSQL") as raised:
        open_store(url.format(port=free_port()), tmp_path, EMBEDDER, DIMENSION)
    assert "hunter2" not in str(raised.value)


def test_an_ordinary_role_needs_only_the_extension_made_for_it(shared, postgres):
    administrator = postgres.new_database()
    postgres.execute("CREATE ROLE ordinary LOGIN; GRANT ALL ON SCHEMA public TO ordinary", administrator)
    shared.url = administrator.replace("//trishield@", "//ordinary@")
    with pytest.raises(Misconfigured, match="CREATE EXTENSION vector"):
        shared.open()
    postgres.execute("CREATE EXTENSION vector", administrator)
    put(store := shared.open(), document("a"))
    assert found(store) == {"a"}


def test_authors_stored_under_schema_0001_are_found_by_any_spelling(place, monkeypatch, tmp_path):
    with monkeypatch.context() as patch, closing(place.open()) as store:
        # That release compared authors as they were written.
        for module in ("domain.ledger", "store.filter_keys", "store.writer"):
            patch.setattr(f"trishield.{module}.author_name", str)
        patch.setattr("trishield.store.embedded.index._FORMAT", 1)
        patch.setattr("trishield.store.embedded.index.SAVE_FROM", 1)
        authors = {"a": "Mallory", "b": "mallory ", "c": "Eve", "d": "eve", "e": "Ann"}
        put(store, *(document(id_, author=author) for id_, author in authors.items()))
        for name in ("EVE", "Eve "):
            revoke(store, "author", name)
    # The tables are already the latest, so this one migration is run alone.
    scripts = shutil.copytree(migrations.SCRIPTS, tmp_path / "scripts", ignore=shutil.ignore_patterns("000[3-9]*"))
    stamp = text(f"UPDATE {migrations.VERSION_TABLE} SET version_num = :revision")
    with open_backend(place.url, place.data) as backend:
        for database in backend.databases:
            with database.transaction() as connection:
                connection.execute(stamp, {"revision": "0001"})
                connection.execute(text("DELETE FROM decisions"))  # A later migration indexes them afresh.
            migrations.migrate(database, scripts)
            with database.transaction() as connection:
                connection.execute(stamp, {"revision": migrations.known_revisions()[-1]})

    store = place.open()
    assert {passage.author for passage in search(store, limit=3)} == {"Mallory", "mallory ", "Ann"}
    assert found(store, search_filter=SearchFilter(frozenset({"MALLORY"}))) == {"a", "b"}
    assert found(store, limit=1, without_voices=frozenset({("wiki", "mallory")})) == {"e"}
    assert store.recent_vectors(TENANT, "wiki", "mallory", 5).keys() == {"a", "b"}
    assert [each.subject.name for each in store.revocations(TENANT)] == ["eve"]
    restore(store, "author", "eve")
    assert found(store) == set(authors)
