"""The README's commands, run as they stand."""

import os
import re
import subprocess
import sys

from support.parts import ROOT, free_port

README = (ROOT / "README.md").read_text()


def block(language, containing):
    return next(code for code in re.findall(rf"```{language}\n(.*?)```", README, re.DOTALL) if containing in code)


def test_indexing_and_asking(tmp_path):
    env = os.environ | {"TRISHIELD_LISTEN": f"127.0.0.1:{free_port()}"}
    output = subprocess.check_output(["bash", "-ec", block("sh", "trishield ask")], cwd=tmp_path, env=env, text=True)
    assert re.search(r"ANSWERED .*25th", output)


def test_filtering(server):
    code = block("python", "FilterRequest")
    output = subprocess.check_output([sys.executable, "-c", code.replace("Client()", f"Client({server.address!r})")])
    assert f"# {output.decode().strip()}" in code


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
