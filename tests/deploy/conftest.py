import subprocess
import time
from contextlib import ExitStack, suppress

import httpx
import pytest


@pytest.fixture
def run():
    def run(*command, **options):
        done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


@pytest.fixture
def start(tmp_path_factory):
    """Starts a process for the rest of the test, and waits until `ready`, a URL, answers 200."""
    with ExitStack() as stack:

        def start(*command, ready=None, get=None, **options):
            log = tmp_path_factory.mktemp("process") / "log"
            with log.open("wb") as output:
                process = stack.enter_context(subprocess.Popen(command, stdout=output, stderr=output, **options))
            stack.callback(process.kill)
            deadline = time.monotonic() + 300
            while ready:
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-5000:]
                with suppress(httpx.TransportError, FileNotFoundError):
                    if (get or _get)(ready).status_code == 200:
                        break
                time.sleep(0.1)
            return process

        yield start


def _get(url):
    return httpx.get(url, trust_env=False, timeout=60)
