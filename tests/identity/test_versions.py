"""Live versions from a callback."""

import json
import threading

import pytest

from support import access
from support.access import candidate, document, found, refused, write
from support.browser import site
from support.server import threaded_server
from trishield.client import messages as m


class Wiki:
    def __init__(self):
        self.versions, self.asked, self.fault = {}, [], None

    def __call__(self, headers, body):
        self.asked.append((headers["Authorization"], body))
        return self.fault() if self.fault else {"versions": self.versions}


@pytest.fixture(scope="module")
def parts():
    return Wiki(), access.HeldReader()


@pytest.fixture(scope="module")
def url(parts):
    with site(parts[0]) as port, pytest.MonkeyPatch.context() as patch:
        patch.setenv("WIKI_KEY", "wiki-key")
        yield f"http://127.0.0.1:{port}/versions"


@pytest.fixture(scope="module")
def server(url, parts):
    versions = {"url": url, "key_env": "WIKI_KEY", "timeout": 60}
    with threaded_server({"authorities": {"versions": versions}}, panel=[parts[1]]) as server:
        yield server


@pytest.fixture
def wiki(parts):
    parts[0].__init__()
    return parts[0]


def test_the_documented_exchange(server, wiki):
    request, reply = map(json.loads, access.documented("access.md", "json"))
    wiki.versions = reply["versions"]
    write(server.client(), "leave", version="7")
    assert found(server.client()) == set()
    assert wiki.asked == [("Bearer wiki-key", request)]
    write(server.client(), "leave", version="8")
    assert found(server.client()) == {"leave"}


def test_only_a_current_version_is_served(client, wiki):
    wiki.versions = {"current": "1", "edited": "2", "gone": None}
    names = [*wiki.versions, "unknown"]
    client.index([document(name, version="1") for name in names])
    assert found(client) == {"current"}
    assert access.ids(access.sift(client, *(candidate(name, version="1") for name in names))) == {"current"}


def test_it_is_asked_only_about_readable_passages_in_use(client, wiki):
    wiki.versions = {str(n): "" for n in range(12)}
    client.index([document(n, f"The capital of Freedonia is Town{n}.", source="curated") for n in wiki.versions])
    write(client, "closed", readers=["user:bob"], source="curated")
    returned = found(client, top_k=2)
    assert len(returned) == 2
    assert {each["id"] for _, body in wiki.asked for each in body["documents"]} == returned


def test_an_edit_while_the_model_answers_withholds_the_answer(client, wiki, parts):
    wiki.versions = {"a": "1"}
    write(client, "a", version="1")
    response = parts[1].during(lambda: access.generate(client), lambda: wiki.versions.update(a="2"))
    assert response.answer.status == m.STATUS_NO_ANSWER


@pytest.mark.parametrize("reply", [500, 302, "<html>", {}, {"versions": {"a": 1}}], ids=str)
def test_an_unusable_reply_refuses_the_call(client, wiki, reply):
    write(client, "a", version="1")
    wiki.fault = lambda: reply
    with refused("AUTHORITY_UNAVAILABLE"):
        found(client)


def test_a_late_reply_refuses_the_call(url, wiki):
    over = threading.Event()
    wiki.fault = lambda: over.wait(60) and {"versions": {"a": ""}}
    with threaded_server({"authorities": {"versions": {"url": url, "timeout": 0.1}}}) as server:
        with refused("AUTHORITY_UNAVAILABLE"):
            access.sift(server.client(), candidate("a"))
        over.set()
