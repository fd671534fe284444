"""Real servers for tests: a process of its own, or the same listeners on a thread of this one (quicker to start)."""

import functools
import json
import signal
import tempfile
import time
from contextlib import contextmanager

import yaml
from harness.server import Server, running_server, with_test_defaults

__all__ = ["Server", "hang_up", "running_server", "shared_embedder", "threaded_server"]


def hang_up(server, **changes):
    """The log's line about it."""

    def lines():
        return [line for line in server.log.read_text().splitlines() if "reloaded" in line]

    config, seen, deadline = server.log.with_name("config.yaml"), len(lines()), time.monotonic() + 60
    good = config.read_text()
    config.write_text(json.dumps(yaml.safe_load(good) | changes, default=str))
    server.process.send_signal(signal.SIGHUP)
    while len(lines()) == seen and time.monotonic() < deadline:
        time.sleep(0.02)
    config.write_text(good)
    return json.loads(lines()[seen])


@functools.cache
def shared_embedder():
    from trishield.inference.embedding import build_embedder
    from trishield.inference.embedding.settings import EmbedderSettings

    return build_embedder(EmbedderSettings())


@contextmanager
def threaded_server(config=None, *, data=None, **parts):
    """`parts` go to `open_app`: `panel` (PanelMember objects), `embedder`, `tracer_provider`."""
    from trishield.config import Settings
    from trishield.transport.listeners import in_background

    with tempfile.TemporaryDirectory() as folder:
        settings = Settings.model_validate({"drain_seconds": 2, **with_test_defaults(config, data or folder)})
        with in_background(settings, **{"embedder": shared_embedder(), **parts}) as (app, at):
            yield Server(at["grpc"], at.get("http"), at.get("health"), settings.data, app=app)
