"""There is no container engine in CI, so the Dockerfile's steps run in a folder that stands for its root."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from string import Template

from support.parts import ROOT, free_port
from trishield.client import Client
from trishield.client.messages import Document, GenerateRequest, RetrieveRequest

OWN_FOLDERS = re.compile(r"(?<![\w/])(?=/build|/opt/trishield|/var/lib/trishield|/run/trishield)")


class Image:
    def __init__(self, root, run):
        self.root, self.run, self.said = root, run, {}
        text = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", " ")
        for line in OWN_FOLDERS.sub(str(root), text).splitlines():
            if line and not line.startswith("#"):
                instruction, _, rest = line.partition(" ")
                self.said[instruction] = rest
                if instruction not in ("USER", "VOLUME", "EXPOSE", "HEALTHCHECK", "ENTRYPOINT", "CMD"):
                    getattr(self, instruction)(rest)

    def FROM(self, image):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("TRISHIELD_", "PYTHON"))}
        inherited.pop("HF_HUB_CACHE", None)
        self.env = inherited | {"PATH": f"{Path(sys.executable).parent}:{os.defpath}"}

    def ENV(self, pairs):
        self.env |= dict(Template(pair).substitute(self.env).split("=", 1) for pair in pairs.split())

    ARG = ENV

    def WORKDIR(self, folder):
        self.cwd = Path(folder)
        self.cwd.mkdir(parents=True, exist_ok=True)

    def COPY(self, arguments):
        *sources, target = (word for word in arguments.split() if not word.startswith("--"))
        let_in = (ROOT / "deploy/Dockerfile.dockerignore").read_text().split()
        for source in sources:
            assert "--from=build" in arguments or f"!{source}" in let_in
            if (ROOT / source).is_file():
                shutil.copy(ROOT / source, self.cwd / target)
            elif source != target or "--from=build" not in arguments:
                shutil.copytree(ROOT / source, self.cwd / target, ignore=shutil.ignore_patterns("__pycache__"))

    def RUN(self, command):
        self.run("sh", "-c", command, cwd=self.cwd, env=self.env)


def snapshot(*folders):
    return {path: path.lstat().st_mtime_ns for folder in folders for path in folder.rglob("*")}


def test_its_steps_give_a_server_that_runs_offline_and_writes_only_to_its_volume(tmp_path, run, start):
    image = Image(tmp_path, run)
    shutil.rmtree(tmp_path / "build")
    installed, home = tmp_path / "opt/trishield", tmp_path / "home"
    home.mkdir()
    assert image.said["USER"] == "65532:65532"
    assert not list(installed.glob("lib/*/site-packages/torch"))
    assert not list(installed.rglob("model.safetensors"))
    assert [path for path in (installed / "models").rglob("*") if not path.stat().st_mode & 0o004] == []
    before = snapshot(installed, home)

    health, socket = f"127.0.0.1:{free_port()}", f"unix:{tmp_path}/run/trishield/s"
    assert image.env["TRISHIELD_HEALTH_LISTEN"] == f"0.0.0.0:{image.said['EXPOSE']}"
    env = image.env | {"TRISHIELD_HEALTH_LISTEN": health, "TRISHIELD_LISTEN": socket, "HOME": str(home)}
    check = json.loads(image.said["HEALTHCHECK"].partition("CMD")[2].replace("127.0.0.1:9464", health))
    assert subprocess.run(check, env=env, capture_output=True).returncode == 1

    command = json.loads(image.said["ENTRYPOINT"]) + json.loads(image.said["CMD"])
    server = start(*command, env=env, cwd=image.cwd, ready=f"http://{health}/readyz")
    run(*check, env=env)
    with Client(socket) as client:
        client.index([Document(id="hours", media_type="text/html", text="<p>We open at nine.</p>", readers=["*"])])
        assert client.retrieve(RetrieveRequest(query="When do you open?")).passages[0].document_id == "hours"
        assert "nine" in client.generate(GenerateRequest(query="When do we open?")).answer.text
    server.terminate()
    assert server.wait(60) == 0
    assert snapshot(installed, home) == before
    assert list(Path(image.said["VOLUME"]).rglob("admin.key"))
