import subprocess
import tempfile
from contextlib import ExitStack

import pytest

from support.clients import assert_outcome, cases, filled
from support.parts import require_program
from support.server import running_server

KEY, ADMIN_KEY = "the-key-of-the-application", "the-key-of-the-operator"
EVERYWHERE = {"tenants": ["*"], "sources": ["*"], "assert_authors": True}
CREDENTIALS = [
    {"name": "app", "roles": ["read", "write"], "key_env": "APP_KEY", **EVERYWHERE},
    {"name": "operator", "roles": ["read", "write", "admin"], "key_env": "ADMIN_KEY", **EVERYWHERE},
]


def make_certificates(folder):
    def make(name, *options):
        new = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={name}"]
        command = [require_program("openssl"), *new, "-keyout", f"{name}.key", "-out", f"{name}.crt", *options]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    make("ca")
    make("other-ca")
    leaf = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    make("server", *leaf, "-addext", "subjectAltName=IP:127.0.0.1,DNS:sidecar.test")
    make("client", *leaf)


@pytest.fixture(scope="module")
def names(panel):
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        make_certificates(folder)

        def start(**config):
            keys = {"APP_KEY": KEY, "ADMIN_KEY": ADMIN_KEY}
            return stack.enter_context(running_server({"credentials": CREDENTIALS, **config}, env=keys)).address

        tls = {"certificate": f"{folder}/server.crt", "key": f"{folder}/server.key"}
        by_certificate = {"name": "mesh", "roles": ["read"], "certificate": "client", "tenants": ["*"]}
        yield {
            "plain": start(panel=panel),
            "socket": start(listen=f"unix:{folder}/sidecar.sock").removeprefix("unix:"),
            "tls": start(tls=tls),
            "mutualTls": start(tls={**tls, "client_ca": f"{folder}/ca.crt"}, credentials=[by_certificate]),
            "pem": folder,
            "adminKey": ADMIN_KEY,
        }


@pytest.mark.parametrize("case", cases("server"))
def test_case(names, drive, case):
    names = {**names, "tenant": f"{drive.name} {case['name']}"}
    defaults = {"target": case.get("target", "$plain"), "key": case.get("key", KEY), "tenant": "$tenant"}
    for step in case["steps"]:
        command = {key: value for key, value in step.items() if key != "expect"}
        outcome = drive(**filled(defaults | command, names))
        assert_outcome(outcome, filled(step["expect"], names | outcome))
        names |= outcome.get("response", {})
