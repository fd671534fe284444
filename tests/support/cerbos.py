"""A real Cerbos on loopback."""

import os
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx
import yaml

from support.parts import free_port, require_program


@contextmanager
def cerbos(folder, policy):
    """Yields the address of its AuthZEN evaluations endpoint."""
    (folder / "policies").mkdir()
    (folder / "policies" / "document.yaml").write_text(policy)
    address = f"127.0.0.1:{free_port()}"
    config = {
        "server": {"httpListenAddr": address, "grpcListenAddr": f"127.0.0.1:{free_port()}"},
        "storage": {"driver": "disk", "disk": {"directory": str(folder / "policies")}},
        "telemetry": {"disabled": True},
    }
    (folder / "cerbos.yaml").write_text(yaml.safe_dump(config))
    command = [require_program("cerbos"), "server", "--config", folder / "cerbos.yaml"]
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env={**os.environ, "CERBOS_NO_TELEMETRY": "1"})
    try:
        deadline = time.monotonic() + 120
        while not _is_serving(address):
            assert process.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()
            time.sleep(0.05)
        yield f"http://{address}/access/v1/evaluations"
    finally:
        process.kill()
        process.wait()


def _is_serving(address):
    with suppress(httpx.TransportError):
        return httpx.get(f"http://{address}/_cerbos/health", trust_env=False).is_success
    return False
