import ssl

import httpx
import pytest
from cryptography import x509

from support import access
from support.access import found, key_of, refused, write
from support.certificates import LOOPBACK, Authority
from support.panel import readers
from support.server import threaded_server
from trishield.client import TLS

SPIFFE = "spiffe://example.org/chat"


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="module")
def server(authority, tmp_path_factory):
    certificate, key = authority.issue("server", *LOOPBACK)
    credentials = [
        {"name": "chat", "certificate": SPIFFE, "roles": ["read"]},
        {"name": "sync", "certificate": "sync.internal", "roles": ["write"], "sources": ["wiki"]},
        {"name": "operator", "certificate": "Operator", "roles": ["admin"]},
        *access.credentials(tmp_path_factory.mktemp("keys"), keyed={"roles": ["read", "admin"]}),
    ]
    tls = {"certificate": certificate, "key": key, "client_ca": authority.certificate}
    config = {"tls": tls, "credentials": credentials, "http_listen": "127.0.0.1:0"}
    with threaded_server(config, panel=readers(1)) as server:
        yield server


@pytest.fixture
def connect(server, authority):
    """A gRPC client and an HTTP client that present the same certificate."""

    def connect(pair=(None, None), key=None):
        context = ssl.create_default_context(cafile=authority.certificate)
        if all(pair):
            context.load_cert_chain(*pair)
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        http = httpx.Client(base_url=f"https://{server.http}", verify=context, headers=headers, timeout=60)
        return server.client(tls=TLS(authority.certificate, *pair), key=key), http

    return connect


def chat(http):
    body = {"model": "trishield", "messages": [{"role": "user", "content": access.QUESTION}]}
    return http.post("/v1/chat/completions", json=body)


def test_a_uri_a_dns_name_or_a_common_name_picks_the_credential(connect, authority):
    reader, reader_http = connect(authority.issue("a", x509.UniformResourceIdentifier(SPIFFE)))
    writer, writer_http = connect(authority.issue("b", x509.DNSName("sync.internal")))
    admin, admin_http = connect(authority.issue("Operator"))
    write(writer, "a")
    assert found(reader) == {"a"}
    assert "Sylvania" in chat(reader_http).text
    assert access.inspect(admin, "a").document.writer == "sync"
    assert [each.caller for each in access.traceback(admin, document_id="a")] == ["chat", "chat"]
    with refused("FORBIDDEN"):
        write(reader, "b")
    assert chat(writer_http).status_code == 403
    assert (admin_http.get("/console").status_code, reader_http.get("/console").status_code) == (200, 401)


def test_a_certificate_that_no_credential_names_needs_a_key(connect, authority):
    stranger = authority.issue("stranger")
    client, http = connect(stranger)
    with refused("UNAUTHENTICATED"):
        found(client)
    assert chat(http).status_code == 401
    client, http = connect(stranger, key_of("keyed"))
    assert access.stored(client, access.retrieve(client).decision_id).caller == "keyed"
    signed_in = http.post("/console/sign-in", data={"key": key_of("keyed")}, headers={"Sec-Fetch-Site": "same-origin"})
    assert "Secure" in signed_in.headers["Set-Cookie"]


def test_no_certificate_or_another_authoritys_gets_no_connection_even_with_a_key(server, connect, tmp_path):
    for pair in ((None, None), Authority(tmp_path, "other").issue("Operator")):
        client, http = connect(pair, key_of("keyed"))
        with refused("UNAVAILABLE"):
            found(client)
        with pytest.raises(httpx.TransportError):
            chat(http)
    with refused("UNAVAILABLE"):
        found(server.client(key=key_of("keyed")))
