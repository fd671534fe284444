import pytest

from support.access import client, tenant  # noqa: F401
from support.panel import readers
from support.server import threaded_server


@pytest.fixture(scope="module")
def server():
    config = {"http_listen": "127.0.0.1:0", "trace_url": "http://jaeger.test/ui/", "audit": {"keep_text": True}}
    with threaded_server(config | {"console_hosts": ["Console.test"]}, panel=readers()) as server:
        yield server
