"""Faulty models behind a real server, over gRPC."""

import grpc
import pytest

from support.llm import endless, hang, malformed, status
from support.prompts import DUE, QUESTION
from support.server import threaded_server
from trishield.client import TriShieldError
from trishield.client import messages as m
from trishield.v1.rag_pb2_grpc import RagServiceStub

PROVIDERS = ("anthropic", "mistral", "ollama")
FAULTS = {"hang": hang, "429": status(429), "500": status(500), "malformed": malformed, "endless": endless}
REQUEST = m.GenerateRequest(query=QUESTION, candidates=[m.Passage(id="pay", text=DUE, source="curated", readers=["*"])])


@pytest.fixture(scope="module")
def server(running_llm):
    panel = [running_llm.member(provider, provider, retries=0, breaker_failures=100) for provider in PROVIDERS]
    with threaded_server({"panel": panel}) as server:
        yield server


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("faulty", PROVIDERS)
def test_two_of_three_still_answer(server, llm, faulty, fault):
    llm.behaviour[faulty] = FAULTS[fault]
    with server.client() as client:
        response = client.generate(REQUEST, timeout=50)
    assert (response.answer.status, response.answer.text) == (m.STATUS_ANSWERED, DUE)
    voters = {vote.member for vote in response.report.rings[-1].votes if vote.result == "answered"}
    assert voters == set(PROVIDERS) - {faulty}


@pytest.mark.parametrize("fault", FAULTS)
def test_one_of_three_is_an_outage_within_the_deadline_and_never_a_smaller_quorum(server, llm, fault):
    llm.behaviour |= dict.fromkeys(PROVIDERS[:2], FAULTS[fault])
    with server.client() as client, pytest.raises(TriShieldError) as outage:
        client.generate(REQUEST, timeout=10)
    assert (outage.value.code, outage.value.reason) == (grpc.StatusCode.UNAVAILABLE, "PANEL_UNAVAILABLE")
    assert "25th" not in str(outage.value)


def test_a_wait_past_the_deadline_is_passed_on_as_a_retry_hint(llm):
    llm.behaviour["*"] = status(429, Retry_After=40)
    with threaded_server({"panel": [llm.member()]}) as server, server.client() as client:
        with pytest.raises(TriShieldError) as outage:
            client.generate(REQUEST, timeout=30)
        assert (outage.value.reason, outage.value.retry_after, len(llm.requests)) == ("PANEL_UNAVAILABLE", 40, 1)


@pytest.mark.parametrize("ending", ["deadline", "cancel"])
def test_the_end_of_a_call_reaches_every_models_connection(server, llm, ending):
    with server.client() as client:
        client.generate(REQUEST)  # So that the deadline is not spent on first-call set-up.
    llm.reset()
    llm.behaviour["*"] = hang
    with grpc.insecure_channel(server.address) as channel:
        call = RagServiceStub(channel).Generate.future(REQUEST, timeout=3 if ending == "deadline" else 120)
        requests = llm.wait_for_requests(3)
        if ending == "cancel":
            call.cancel()
        assert all(request.disconnected.wait(30) for request in requests)
