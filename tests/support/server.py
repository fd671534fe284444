"""Real servers for tests: a process of its own, or the same listeners on a thread of this one (quicker to start)."""

import functools
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from trishield.client import Client


@dataclass
class Server:
    address: str
    http: str | None
    health: str | None
    data: Path
    process: subprocess.Popen | None = None
    log: Path | None = None
    app: object = None

    @property
    def admin_key(self):
        return (self.data / "admin.key").read_text().strip()

    def client(self, **options):
        return Client(self.address, **{"retries": 0, "timeout": 120, **options})

    def admin(self, **options):
        return self.client(key=self.admin_key, **options)


@functools.cache
def shared_embedder():
    from trishield.embedding import build_embedder
    from trishield.embedding.settings import EmbedderSettings

    return build_embedder(EmbedderSettings())


def with_test_defaults(config, data):
    """No panel unless the test names one; `"panel": None` asks for the embedded readers."""
    return {"listen": "127.0.0.1:0", "panel": [], "data": str(data), **(config or {})}


@contextmanager
def running_server(config=None, *, data=None, env=None, under=()):
    """`trishield serve` in its own process. Set `http_listen` or `health_listen` to "127.0.0.1:0" to get those."""
    with tempfile.TemporaryDirectory() as folder:
        config = with_test_defaults(config, data or Path(folder, "data"))
        path, log = Path(folder, "config.yaml"), Path(folder, "log")
        path.write_text(yaml.safe_dump(json.loads(json.dumps(config, default=str))))
        with log.open("wb") as output:
            command = [*under, sys.executable, "-m", "trishield", "serve", "--config", path]
            process = subprocess.Popen(command, stdout=output, stderr=output, env={**os.environ, **(env or {})})
        try:
            ready = _wait_until_ready(process, log)
            yield Server(ready["grpc"], ready.get("http"), ready.get("health"), Path(config["data"]), process, log)
        finally:
            process.send_signal(signal.SIGTERM)
            try:
                process.wait(40)
            finally:
                process.kill()


@contextmanager
def threaded_server(config=None, *, data=None, **parts):
    """`parts` go to `open_app`: `panel` (PanelMember objects), `embedder`, `tracer_provider`."""
    from trishield.config import Settings
    from trishield.transport.listeners import in_background

    with tempfile.TemporaryDirectory() as folder:
        settings = Settings.model_validate({"drain_seconds": 2, **with_test_defaults(config, data or folder)})
        with in_background(settings, **{"embedder": shared_embedder(), **parts}) as (app, at):
            yield Server(at["grpc"], at.get("http"), at.get("health"), settings.data, app=app)


def _wait_until_ready(process, log):
    deadline = time.monotonic() + 600
    while process.poll() is None and time.monotonic() < deadline:
        for line in log.read_text().splitlines(keepends=True):
            if '"message": "ready"' in line and line.endswith("\n"):
                return json.loads(line)
        time.sleep(0.02)
    raise RuntimeError(f"the server did not start:\n{log.read_text()}")
