import pytest

from support.core import new_tenant
from support.panel import readers
from support.server import threaded_server


@pytest.fixture(scope="session")
def panel():
    return readers(3)


@pytest.fixture(scope="session")
def server(panel):
    with threaded_server(panel=panel) as running:
        yield running


@pytest.fixture
def client(server):
    with server.client(tenant=new_tenant()) as connected:
        yield connected
