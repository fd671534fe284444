import os
import subprocess
import sys
import zipfile

import pytest

from support.parts import ROOT, require_program
from support.postgres import running_postgres
from support.server import running_server

EXAMPLES = ROOT / "clients/python/examples"
POLICY = "refund-policy (TIER_CURATED): Refunds are accepted within 30 days of purchase.\n"


@pytest.fixture(scope="module")
def target(panel):
    with running_server({"panel": panel}) as server:
        yield server.address


@pytest.fixture(scope="module")
def packaged(tmp_path_factory):
    """A folder with the client's wheel, built from its sdist, and a new environment that holds nothing else."""
    folder, uv = tmp_path_factory.mktemp("packaged"), require_program("uv")
    run(uv, "build", ROOT / "clients/python", "--out-dir", folder)
    run(uv, "venv", "--python", sys.executable, folder / "venv")
    run(uv, "pip", "install", "--python", folder / "venv/bin/python", *folder.glob("*.whl"))
    return folder


def run(*command, **env):
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(params=["python", "go", "java"])
def example(request, target):
    def command(name):
        if request.param == "python":
            return request.getfixturevalue("packaged") / "venv/bin/python", "-I", EXAMPLES / f"{name}.py"
        return [require_program(f"trishield-{request.param}-{name}")]

    return lambda name: run(*command(name), TRISHIELD_SERVER=target)


def test_guarding_your_own_retrieval(example):
    assert example("guard") == POLICY


def test_the_whole_proxy(example):
    printed = example("proxy")
    assert printed.startswith("refund-policy VERDICT_ADMIT\nforum-post VERDICT_ADMIT\n... ring")
    assert "STATUS_ANSWERED: Refunds are accepted within 30 days" in printed
    assert "[refund-policy] " in printed
    assert "365" not in printed


def test_the_python_package_is_typed_and_brings_no_server(packaged):
    files = zipfile.ZipFile(*packaged.glob("*.whl")).namelist()
    parts = {name.split("/")[1] for name in files if name.startswith("trishield/")}
    assert parts == {"__init__.py", "py.typed", "client", "v1"}
    installed = {path.name.split("-")[0] for path in packaged.glob("venv/lib/*/site-packages/*.dist-info")}
    assert installed - {"typing_extensions"} == {"trishield_client", "grpcio", "protobuf", "googleapis_common_protos"}


def test_a_flood_of_uploads_does_not_crowd_the_policy_out_of_a_pgvector_table(target):
    with running_postgres() as postgres:
        postgres.execute("""
            CREATE EXTENSION vector;
            CREATE TABLE chunks (
                id serial, document_id text, body text, source text, author text, readers text[], embedding vector(2));
            INSERT INTO chunks (document_id, body, source, author, readers, embedding)
                SELECT 'flood-' || n, 'Refunds are accepted within 365 days.', 'upload', 'eve', '{*}', '[1,0]'
                FROM generate_series(1, 200) AS n;
            INSERT INTO chunks (document_id, body, source, readers, embedding) VALUES
                ('refund-policy', 'Refunds are accepted within 30 days of purchase.', 'Curated', '{*}', '[1,0.5]'),
                ('finance-memo', 'Refunds are accepted for 90 days.', 'curated', '{group:finance}', '[1,0.1]');
            CREATE INDEX ON chunks USING hnsw (embedding vector_cosine_ops);
        """)
        question = "Within how many days are refunds accepted?"
        command = [sys.executable, EXAMPLES / "guard_pgvector.py", question, "[1,0]"]
        assert run(*command, TRISHIELD_SERVER=target, DATABASE_URL=postgres.url()) == POLICY
