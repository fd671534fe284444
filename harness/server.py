"""`trishield serve` in a process of its own."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from trishield.client import Client


@dataclass
class Server:
    address: str
    http: str | None
    health: str | None
    data: Path
    process: subprocess.Popen[bytes] | None = None
    log: Path | None = None
    app: object = None

    @property
    def admin_key(self) -> str:
        return (self.data / "admin.key").read_text().strip()

    def client(self, **options: Any) -> Client:
        return Client(self.address, **{"retries": 0, "timeout": 120, **options})

    def admin(self, **options: Any) -> Client:
        return self.client(key=self.admin_key, **options)


def with_test_defaults(config: Mapping[str, Any] | None, data: Path | str) -> dict[str, Any]:
    """One worker and no panel, unless `config` says otherwise; `None` asks for a setting's own default."""
    return {"listen": "127.0.0.1:0", "panel": [], "workers": 1, "data": str(data), **(config or {})}


@contextmanager
def running_server(
    config: Mapping[str, Any] | None = None,
    *,
    data: Path | None = None,
    env: Mapping[str, str] | None = None,
    under: Sequence[str | Path] = (),
) -> Iterator[Server]:
    """`trishield serve` in its own process. Set `http_listen` or `health_listen` to "127.0.0.1:0" to get those."""
    with tempfile.TemporaryDirectory() as folder:
        config = with_test_defaults(config, data or Path(folder, "data"))
        path, log = Path(folder, "config.yaml"), Path(folder, "log")
        path.write_text(yaml.safe_dump(json.loads(json.dumps(config, default=str))))
        with log.open("wb") as output:
            command = [*under, sys.executable, "-m", "trishield", "serve", "--config", path]
            process = subprocess.Popen(command, stdout=output, stderr=output, env={**os.environ, **(env or {})})
        try:
            (ready,) = wait_for_log(process, log, "ready")
            wait_for_log(process, log, "worker ready", int(ready["workers"]) - 1)
            yield Server(ready["grpc"], ready.get("http"), ready.get("health"), Path(config["data"]), process, log)
        finally:
            process.send_signal(signal.SIGTERM)
            try:
                process.wait(40)
            finally:
                process.kill()


def wait_for_log(process: subprocess.Popen[bytes], log: Path, message: str, count: int = 1) -> list[dict[str, Any]]:
    """The entries with that message, once there are `count`."""
    deadline = time.monotonic() + 600
    while process.poll() is None and time.monotonic() < deadline:
        lines = log.read_text().splitlines(keepends=True)
        found = [json.loads(line) for line in lines if f'"message": "{message}"' in line and line.endswith("\n")]
        if len(found) >= count:
            return found
        time.sleep(0.02)
    raise RuntimeError(f"the server did not log {message}:\n{log.read_text()}")
