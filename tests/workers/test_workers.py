"""A real server of two processes."""

import itertools
import random
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import grpc
import httpx
import psutil
import pytest
from harness.server import wait_for_log
from prometheus_client.parser import text_string_to_metric_families

from support import access
from support.postgres import running_postgres
from support.server import hang_up, running_server
from support.store import vector
from trishield.client import TriShieldError
from trishield.client import messages as m
from trishield.transport.http.litellm import PATH

CALLERS = 8
VECTOR = vector(0, 384).tolist()


@pytest.fixture(scope="module")
def server():
    with running_server({"workers": 2, "http_listen": "127.0.0.1:0"}) as server:
        yield server


def second_worker(server, count=1):
    return psutil.Process(wait_for_log(server.process, server.log, "worker ready", count)[-1]["pid"])


def together(call, count=200):
    with ThreadPoolExecutor(CALLERS) as threads:
        return list(threads.map(lambda _: call(), range(count)))


def filter_decisions(server):
    text = httpx.get(f"http://{server.http}/metrics", trust_env=False).text
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return sum(s.value for s in samples if s.name == "trishield_decisions_total" and s.labels["operation"] == "Filter")


@contextmanager
def suspended(process):
    process.suspend()
    try:
        yield
    finally:
        process.resume()


def test_one_connection_uses_both_workers_and_metrics_add_up_past_a_replacement(server):
    client, before = server.client(), filter_decisions(server)
    for generation in (1, 2):
        worker = second_worker(server, generation)
        written = worker.io_counters().write_count
        responses = together(lambda: access.sift(client, access.candidate("a")))
        assert all(access.ids(each) == {"a"} for each in responses)
        assert worker.io_counters().write_count > written + 50
        while filter_decisions(server) != before + 200 * generation:
            time.sleep(0.05)
        if generation == 1:
            worker.kill()


def test_errors_and_a_reload_are_the_same_in_every_worker(server):
    client = server.client()

    def refused():
        with access.refused("INVALID_INPUT") as caught:
            client.filter(m.FilterRequest(query="", candidates=[access.candidate("a")]))
        return str(caught.value)

    assert len(set(together(refused, 80))) == 1
    hang_up(server, sources={"wiki": "standard", "forum": "blocked"})
    candidates = access.candidate("a"), access.candidate("b", "Lunch is at noon.", source="forum")
    assert all(access.ids(each) == {"a"} for each in together(lambda: access.sift(client, *candidates), 80))


def test_litellm_may_ask_one_worker_about_a_request_and_another_about_its_reply(server):
    url, call = f"http://{server.http}", {"litellm_call_id": str(uuid.uuid4())}
    with httpx.Client(base_url=url, trust_env=False) as first, httpx.Client(base_url=url, trust_env=False) as second:
        # A connection stays with the worker that accepted it.
        with suspended(second_worker(server)):
            first.get("/healthz").raise_for_status()
        with suspended(psutil.Process(server.process.pid)):
            second.get("/healthz").raise_for_status()
        reply = call | {"input_type": "response", "texts": ["Hello."]}
        assert first.post(PATH, json=reply).json()["action"] == "BLOCKED"
        assert second.post(PATH, json=call | {"input_type": "request", "texts": ["Hi."]}).json()["action"] == "NONE"
        assert first.post(PATH, json=reply).json()["action"] == "NONE"
        assert "trishield_call_duration" in second.get("/metrics").text


class Handover:
    """One document goes from user to user, while the user before keeps trying to read it."""

    def __init__(self, client):
        self.client, self.stop = client, threading.Event()
        self.acknowledged, self.decisions = 0, []

    def call(self, method, request):
        try:
            self.decisions.append((response := method(request)).decision_id)
        except TriShieldError as error:
            assert error.code == grpc.StatusCode.UNAVAILABLE
            self.stop.wait(0.02)
            return None
        return response

    def write(self):
        for turn in itertools.takewhile(lambda _: not self.stop.wait(0.02), itertools.count(1)):
            if self.call(self.client.set_readers, m.SetReadersRequest(document_id="plan", readers=[f"user:{turn}"])):
                self.acknowledged = turn

    def read(self):
        while not self.stop.is_set():
            response = self.call(self.client.retrieve, asked_by(self.acknowledged - 1))
            assert not (response and response.passages), "a permission was served after its removal was acknowledged"

    def run_for(self, calls, threads):
        wanted = len(self.decisions) + calls
        while len(self.decisions) < wanted and not any(each.done() for each in threads):
            time.sleep(0.01)


def asked_by(user):
    return m.RetrieveRequest(query="What is the plan?", query_vector=VECTOR, principal={"user": str(user)})


@pytest.mark.parametrize("store", ["embedded", "postgres"])
def test_kill_9_of_any_worker_loses_nothing_acknowledged_and_serves_no_stale_permission(store, tmp_path):
    chance = random.Random(0)
    with ExitStack() as stack:
        config = {"store": stack.enter_context(running_postgres()).new_schema() if store == "postgres" else None}
        with running_server(config | {"workers": 2}, data=tmp_path) as server, ThreadPoolExecutor(CALLERS) as pool:
            load = Handover(server.client())
            load.client.index([m.Document(id="plan", text="The plan is May.", readers=["user:0"], vector=VECTOR)])
            threads = [pool.submit(load.write), *(pool.submit(load.read) for _ in range(CALLERS - 1))]
            try:
                load.run_for(chance.randrange(100, 200), threads)
                second_worker(server).kill()
                replacement = second_worker(server, 2)
                load.run_for(chance.randrange(100, 200), threads)
                server.process.kill()
                while replacement.is_running() and replacement.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(0.01)
            finally:
                load.stop.set()
            for thread in threads:
                thread.result()
        client = stack.enter_context(running_server(config, data=tmp_path)).admin()
        assert load.acknowledged > 3
        assert any(client.retrieve(asked_by(load.acknowledged + unanswered)).passages for unanswered in (0, 1))
        assert all(access.stored(client, each).id == each for each in load.decisions)
