"""The first programs in docs/clients.md, each set up outside the clone as that page says."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.parts import ROOT, require_program
from support.server import running_server

MANUAL = (ROOT / "docs/clients.md").read_text()


def python_project(code: str, folder: Path) -> list[list[str]]:
    (folder / "app.py").write_text(code)
    return [[sys.executable, "app.py"]]


def go_project(code: str, folder: Path) -> list[list[str]]:
    go = require_program("go")
    (folder / "main.go").write_text(code)
    return [
        [go, "mod", "init", "example.com/app"],
        [go, "mod", "edit", "-replace", f"trishield.invalid/trishield={ROOT / 'clients/go'}"],
        [go, "mod", "tidy"],
        [go, "run", "."],
    ]


def java_project(code: str, folder: Path) -> list[list[str]]:
    """It uses the jars that were built with the examples, to spare a Maven run."""
    jars = Path(require_program("trishield-java-guard")).parents[1] / "clients/client/*"
    (folder / "App.java").write_text(code)
    return [[require_program("java"), "-cp", str(jars), "App.java"]]


PROJECTS = {"python": python_project, "go": go_project, "java": java_project}


@pytest.mark.parametrize("language", PROJECTS)
def test_the_first_program_shows_a_document_only_to_its_reader(language: str, tmp_path: Path) -> None:
    code = re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[0]
    with running_server({}) as server:
        for command in PROJECTS[language](code.replace("127.0.0.1:50051", server.address), tmp_path):
            done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
            assert done.returncode == 0, done.stderr
    assert done.stdout == "ann reads pay\n"
