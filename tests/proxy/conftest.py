import pytest

from support.llm import llm, running_llm  # noqa: F401 - fixtures
from support.proxy import HANDBOOK, openai_client
from support.server import threaded_server
from trishield.client import messages as m


@pytest.fixture(scope="module")
def server(running_llm):  # noqa: F811
    config = {
        "http_listen": "127.0.0.1:0",
        "panel": [running_llm.member(retries=0)],
        "sources": {"handbook": "curated", "wiki": "standard", "orders": "standard"},
        "ring3": {"allowed_tools": ["search"]},
    }
    with threaded_server(config) as server, server.client() as client:
        client.index(m.IndexRequest(documents=HANDBOOK))
        yield server


@pytest.fixture
def client(server, llm):  # noqa: F811
    with openai_client(server) as client:
        yield client
