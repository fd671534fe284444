"""The server as a process: its start, its restart, its limits and its end."""

import asyncio
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from support.core import ask, candidate, doc, found
from support.llm import FakeLLM, read
from support.panel import Reader
from support.parts import require_program
from support.server import running_server, shared_embedder, threaded_server
from trishield.client import TriShieldError
from trishield.client import messages as m
from trishield.panel.embedded import fetch_models

TRAINS = {"query": "When do trains leave?", "candidates": [candidate("a", "Trains leave at nine.")]}


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_health_and_reflection(server):
    with grpc.insecure_channel(server.address) as channel:
        status = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest()).status
        services = ProtoReflectionDescriptorDatabase(channel).get_services()
    assert status == health_pb2.HealthCheckResponse.SERVING
    assert {"trishield.v1.GuardService", "trishield.v1.RagService"} <= set(services)


def test_writes_survive_a_restart(tmp_path):
    with threaded_server({"listen": f"unix:{tmp_path}/s"}, data=tmp_path) as server, server.client() as client:
        client.index([doc(name, f"The {name} train leaves at nine.") for name in ("red", "blue", "green")])
        client.index([doc("red", "The red train leaves at ten.")])
        client.delete(m.DeleteRequest(document_ids=["blue"]))
        client.set_readers(m.SetReadersRequest(document_id="green", readers=["user:ann"]))
    with threaded_server(data=tmp_path) as server, server.client() as client:
        passages = client.retrieve(m.RetrieveRequest(query="When does the train leave?")).passages
        assert [passage.text for passage in passages] == ["The red train leaves at ten."]
        assert sorted(found(client, "When does the train leave?", "ann")) == ["green", "red"]


def test_a_second_server_on_one_port_is_refused(server, tmp_path):
    command = [sys.executable, "-m", "trishield", "serve", "--listen", server.address, "--data", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"TRISHIELD_PANEL": "[]"})
    assert result.returncode == 2
    assert "another process" in result.stderr


def test_sigterm_lets_calls_in_flight_finish():
    signalled = threading.Event()

    async def after_the_signal(request):
        await asyncio.to_thread(signalled.wait, 60)
        return read(request)

    with FakeLLM() as llm, ThreadPoolExecutor(8) as callers:
        llm.behaviour["*"] = after_the_signal
        with running_server({"panel": [llm.member()]}) as server, server.client() as client:
            calls = [callers.submit(ask, client, **TRAINS) for _ in range(8)]
            llm.wait_for_requests(8)
            server.process.terminate()
            wait_for(lambda: "draining" in server.log.read_text())
            signalled.set()
            assert [call.result().answer.status for call in calls] == [m.STATUS_ANSWERED] * 8
            assert server.process.wait(20) == 0


def test_a_deadline_reaches_the_model_and_the_call_is_still_recorded():
    member = Reader(delay=60)
    with threaded_server(panel=[member]) as server, server.client() as client:
        with pytest.raises(TriShieldError) as raised:
            client.generate(m.GenerateRequest(**TRAINS), timeout=2)
        assert raised.value.code is grpc.StatusCode.DEADLINE_EXCEEDED
        wait_for(lambda: member.cancelled == 1)
        with server.admin() as admin:
            wait_for(
                lambda: (
                    [each.outcome for each in admin.admin.traceback(m.TracebackRequest()).decisions] == ["cancelled"]
                )
            )


def test_past_the_queue_calls_get_a_retry_hint_and_other_kinds_go_on():
    member = Reader(delay=60)
    config = {"limits": {"generations": 1, "queue": 0}, "drain_seconds": 0}
    with ThreadPoolExecutor(1) as caller, threaded_server(config, panel=[member]) as server, server.client() as client:
        caller.submit(ask, client, **TRAINS)
        wait_for(lambda: member.prompts)
        with pytest.raises(TriShieldError) as raised:
            ask(client, **TRAINS)
        assert (raised.value.code, raised.value.reason) == (grpc.StatusCode.RESOURCE_EXHAUSTED, "OVERLOADED")
        assert raised.value.retry_after > 0
        assert client.filter(m.FilterRequest(**TRAINS)).passages


@pytest.mark.parametrize("panel_", [[], None], ids=["no panel", "embedded panel"])
def test_with_its_models_cached_the_server_connects_to_nothing(tmp_path, panel_):
    """System calls are watched, since native libraries send telemetry past Python's sockets."""
    strace, calls = require_program("strace"), tmp_path / "calls"
    shared_embedder()
    if panel_ is None:
        fetch_models()
    watch = [strace, "-D", "-f", "-qq", "--seccomp-bpf", "-e", "trace=bind,connect", "-o", calls]
    keys = dict.fromkeys(["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "MISTRAL_API_KEY"], "in the environment")
    config = {"listen": f"unix:{tmp_path}/s", "panel": panel_}
    with running_server(config, env=keys, under=watch) as server, server.client() as client:
        client.index([doc("a", "Trains leave at nine.")])
        assert found(client, "trains") == ["a"]
        if panel_ is None:
            assert "nine" in ask(client, "When do trains leave?").answer.text
    lines = calls.read_text().splitlines()
    assert any("bind(" in line and str(tmp_path) in line for line in lines)
    assert not [line for line in lines if "connect(" in line and "AF_INET" in line]
