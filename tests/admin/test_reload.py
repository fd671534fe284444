"""SIGHUP, on a real process."""

import ssl
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx

from support import access
from support.access import candidate, ids, key_of
from support.certificates import LOOPBACK, Authority
from support.server import hang_up, running_server
from trishield.client import TLS


def test_a_reload_drops_no_call_and_a_bad_file_changes_nothing(tmp_path):
    old, new = Authority(tmp_path, "old"), Authority(tmp_path, "new")
    tls, renewed = (dict(zip(("certificate", "key"), ca.issue("s", *LOOPBACK), strict=True)) for ca in (old, new))
    stays, leaves, joins = access.credentials(tmp_path, **{n: {"roles": ["read"]} for n in ("stays", "goes", "joins")})
    config = {"tls": tls, "credentials": [stays, leaves], "http_listen": "127.0.0.1:0"}
    with running_server(config) as server, ThreadPoolExecutor(1) as pool:
        client, stop = server.client(tls=TLS(old.certificate), key=key_of("stays")), threading.Event()

        def call(by=client):
            return access.sift(by, candidate("a"), candidate("b", "Lunch is at noon.", source="forum"))

        def keep_calling():
            while not stop.wait(0.01):
                call()

        assert ids(call()) == {"a", "b"}
        calling = pool.submit(keep_calling)
        try:
            changes = {"sources": {"wiki": "standard", "forum": "blocked"}, "credentials": [stays, joins]}
            bad = {
                "quorom": {"ring3": {"quorom": 1}},
                "certificate": {"tls": tls | {"key": renewed["key"]}},
                "needs a restart": {"tls": None},
                "removing them all": {"credentials": []},
            }
            for why, fault in bad.items():
                line = hang_up(server, **changes | fault)
                assert "not reloaded" in line["message"] and why in line["message"]
                assert ids(call()) == {"a", "b"}
            line = hang_up(server, **changes, tls=renewed, ring2={"voice_share": 0.75}, mode="shadow")
        finally:
            stop.set()
        calling.result()

        assert (line["message"], line["needs_restart"]) == ("reloaded", ["mode"])
        response = call(server.client(tls=TLS(new.certificate), key=key_of("joins")))
        assert (ids(response), response.report.rings[-1].thresholds["voice_share"]) == ({"a"}, 0.75)
        with access.refused("UNAUTHENTICATED"):
            call(server.client(tls=TLS(new.certificate), key=key_of("goes")))
        trusting = ssl.create_default_context(cafile=new.certificate)
        assert httpx.get(f"https://{server.http}/healthz", verify=trusting, trust_env=False).text == "ok\n"
