"""The console on PostgreSQL behind two replicas, and its trace link against a real Jaeger."""

import httpx
import pytest

from support import access
from support.access import PLANTED, candidate, found, write
from support.console import notice, press, signed_in_page, texts
from support.jaeger import running_jaeger
from support.postgres import running_postgres
from support.server import running_server, threaded_server

pytestmark = pytest.mark.slow


def test_one_sign_in_serves_both_replicas_and_leads_to_the_trace(browser, tmp_path):
    key = access.key_of("root")
    credentials = access.credentials(tmp_path, root={"roles": ["admin", "read", "write"], "sources": ["*"]})
    with running_postgres() as postgres, running_jaeger() as jaeger:
        config = {"store": postgres.new_database(), "credentials": credentials, "trace_url": jaeger.url}
        config["http_listen"] = "127.0.0.1:0"
        with running_server(config, env=jaeger.env()) as first, threaded_server(config) as second:
            one, other = first.client(key=key), second.client(key=key)
            write(other, "a", PLANTED)
            traced = access.sift(one, candidate("b", PLANTED))
            page = signed_in_page(browser, first, key)
            assert texts(page, ".figures b") == ["2", "2", "100.0%", "1"]

            stale = page.context.new_page()
            for tab, replica in ((stale, first), (page, second)):
                tab.goto(f"http://{replica.http}/console/document?id=a")
            press(page, "Reject")
            assert notice(page) == ("Rejected a. Now it is rejected and out of service.", True)
            press(stale, "Release")
            assert (texts(stale, "h1"), found(one)) == (["Changed since you looked"], set())

            assert jaeger.wait_for(traced.report.trace_id, bool)
            page.goto(f"http://{second.http}/console/decision?id={traced.decision_id}")
            link = page.get_by_role("link", name="Open the trace").get_attribute("href")
            assert "Jaeger UI" in httpx.get(link, trust_env=False).raise_for_status().text
            (trace,) = httpx.get(link.replace("/trace/", "/api/traces/"), trust_env=False).json()["data"]
            assert "trishield.ring1" in {span["operationName"] for span in trace["spans"]}
