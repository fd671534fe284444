"""Real outside parts. A missing one skips its tests by name, except in CI, where nothing may be skipped."""

import importlib.util
import os
import shutil
import socket
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def missing(what):
    message = f"{what} is not installed (see .ci/install)"
    if os.environ.get("CI"):
        pytest.fail(message)
    pytest.skip(message, allow_module_level=True)


def require_program(name):
    return shutil.which(name) or missing(name)


def require_module(name):
    if importlib.util.find_spec(name) is None:
        missing(name)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
