"""The same credentials as gRPC, and the end user from headers or a token."""

import json
import threading
import time
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import httpx
import jwt
import openai
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from jwt.algorithms import ECAlgorithm

from support.proxy import HANDBOOK, SALARY, chat, openai_client, user
from support.server import threaded_server
from trishield.client import messages as m

ASK = "What is the director's salary?"
KEYS = {name: f"{name}-key-of-some-length" for name in ("app", "strict", "loader")}


SIGNING_KEY = ec.generate_private_key(ec.SECP256R1())


def token(name, groups):
    claims = {"iss": "issuer", "aud": "trishield", "exp": time.time() + 3600, "sub": name, "groups": groups}
    return {"x-trishield-user-token": jwt.encode(claims, SIGNING_KEY, "ES256", headers={"kid": "1"})}


@pytest.fixture(scope="module")
def jwks_url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("issuer")
    key = ECAlgorithm.to_jwk(SIGNING_KEY.public_key(), as_dict=True) | {"kid": "1"}
    (folder / "keys").write_text(json.dumps({"keys": [key]}))
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as issuer:
        threading.Thread(target=issuer.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{issuer.server_port}/keys"
        issuer.shutdown()


@pytest.fixture(scope="module")
def server(running_llm, jwks_url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    for name, key in KEYS.items():
        (folder / name).write_text(key)
    credentials = [
        {"name": "app", "roles": ["read"], "tenants": ["default", "other"]},
        {"name": "strict", "roles": ["read"], "assert_principals": False},
        {"name": "loader", "roles": ["write"], "sources": ["*"]},
    ]
    config = {
        "http_listen": "127.0.0.1:0",
        "panel": [running_llm.member()],
        "credentials": [each | {"key_file": folder / each["name"]} for each in credentials],
        "jwt": {"jwks_url": jwks_url, "issuer": "issuer", "audience": "trishield"},
        "proxy": {"user_header": "X-Forwarded-User"},
    }
    with threaded_server(config) as server, server.client(key=KEYS["loader"]) as client:
        client.index(m.IndexRequest(documents=HANDBOOK))
        yield server


def sees_salary(server, llm, key, headers):
    llm.reset()
    with openai_client(server, KEYS.get(key, key)) as client:
        seen = chat(client, ASK, headers=headers, user="zoe").choices[0].message.content == SALARY
    assert seen == any(SALARY in request.prompt for request in llm.requests)
    return seen


@pytest.mark.parametrize(
    ("headers", "allowed"),
    [
        ({}, False),
        ({"x-forwarded-user": "zoe"}, True),
        ({"x-trishield-user": "zoe"}, False),
        ({"x-forwarded-user": "bob", "x-trishield-groups": "sales, hr"}, True),
        ({"x-forwarded-user": "bob", "x-trishield-groups": "sales"}, False),
        ({"x-forwarded-user": "zoe", "x-trishield-tenant": "other"}, False),
    ],
)
def test_the_named_headers_say_who_asks(server, llm, headers, allowed):
    assert sees_salary(server, llm, "app", headers) == allowed


def test_a_token_outranks_the_headers(server, llm):
    assert sees_salary(server, llm, "strict", token("bob", ["hr"]))
    outsider = token("bob", []) | {"x-trishield-groups": "hr"}
    assert not sees_salary(server, llm, "app", outsider)


@pytest.mark.parametrize(
    ("key", "headers", "error"),
    [
        ("wrong", {}, openai.AuthenticationError),
        ("strict", {"x-forwarded-user": "zoe"}, openai.AuthenticationError),
        ("app", {"x-trishield-user-token": "a.b.c"}, openai.AuthenticationError),
        ("loader", {}, openai.PermissionDeniedError),
        ("app", {"x-trishield-tenant": "third"}, openai.PermissionDeniedError),
    ],
)
def test_refused_callers(server, llm, key, headers, error):
    with pytest.raises(error):
        sees_salary(server, llm, key, headers)
    assert not llm.requests


def test_the_model_list_needs_a_key(server):
    assert httpx.get(f"http://{server.http}/v1/models").status_code == 401


@pytest.mark.parametrize(
    "headers",
    [
        [("x-forwarded-user", "zoe"), ("x-forwarded-user", "bob")],
        [("x-forwarded-user", b"\xff")],
        [("x-trishield-tenant", b"\xff")],
    ],
)
def test_an_unclear_identity_is_refused(server, headers):
    headers = [("authorization", f"Bearer {KEYS['app']}"), *headers]
    url = f"http://{server.http}/v1/chat/completions"
    assert httpx.post(url, json={"messages": [user()]}, headers=headers, timeout=60).status_code == 400
