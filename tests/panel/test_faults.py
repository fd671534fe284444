"""Each back end against a server that misbehaves."""

import asyncio
import time
import traceback
import zlib
from email.utils import formatdate

import pytest
from aiohttp import web

from support.llm import Said, endless, hang, in_turn, malformed, read, status
from support.parts import free_port
from support.prompts import DUE, asking, failure
from trishield.domain.errors import MemberFailed
from trishield.domain.panel import Tool
from trishield.domain.records import replace
from trishield.panel.remote.breaker import Breaker


def compressed_flood(request):
    return web.Response(body=zlib.compress(b" " * 2**23), headers={"Content-Encoding": "deflate"})


def wrong_types(request):
    message = {"content": {"echo": request.prompt}}
    return web.json_response({"choices": [{"message": message}], "message": message, "content": 3})


def dropped(request):
    request.http.transport.abort()
    return web.Response()


@pytest.mark.parametrize(
    ("behaviour", "cause"),
    [
        (status(400), "bad_request"),
        (status(401), "unauthorized"),
        (status(404), "not_found"),
        (status(429), "rate_limited"),
        (status(500), "server_error"),
        (malformed, "bad_response"),
        (wrong_types, "bad_response"),
        (endless, "oversized"),
        (compressed_flood, "oversized"),
        (dropped, "unreachable"),
    ],
)
async def test_a_failure_has_a_cause_and_no_document_text(member, llm, behaviour, cause):
    llm.behaviour["*"] = behaviour
    failed = await failure(member(retries=0))
    assert failed.cause == cause
    assert str(failed).startswith("reader ")
    assert "25th" not in "".join(traceback.format_exception(failed))
    assert len(llm.requests) == 1


async def test_nothing_listening_is_a_failure(member):
    assert (await failure(member(base_url=f"http://127.0.0.1:{free_port()}", retries=0))).cause == "unreachable"


async def test_endless_output_is_hung_up_on(member, llm):
    llm.behaviour["*"] = endless
    await failure(member())
    assert await asyncio.to_thread(llm.requests[0].disconnected.wait, 30)


async def test_a_hanging_model_times_out(member, llm):
    llm.behaviour["*"] = hang
    assert (await failure(member(timeout_seconds=0.2))).cause == "timeout"


async def test_a_callers_short_deadline_does_not_shut_a_member_off(member, llm):
    llm.behaviour["*"] = hang
    touchy = member(breaker_failures=1)
    for seconds in (0.1, -1):
        assert (await failure(touchy, replace(asking(), deadline=time.monotonic() + seconds))).cause == "deadline"
    llm.reset()
    assert (await touchy.ask(asking())).text == DUE


async def test_cancelling_closes_the_connection(member, llm):
    llm.behaviour["*"] = hang
    call = asyncio.create_task(member().ask(asking()))
    (request,) = await asyncio.to_thread(llm.wait_for_requests)
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call
    assert await asyncio.to_thread(request.disconnected.wait, 30)


async def test_a_server_error_is_retried(member, llm):
    llm.behaviour["*"] = in_turn(status(503), read)
    assert (await member().ask(asking())).text == DUE


async def test_retry_after_is_waited_for(member, llm):
    llm.behaviour["*"] = in_turn(status(429, Retry_After=0.5), read)
    assert (await member().ask(asking())).text == DUE
    assert llm.requests[1].arrived - llm.requests[0].arrived >= 0.5


@pytest.mark.parametrize("as_date", [False, True])
async def test_a_wait_past_the_time_left_fails_at_once_and_binds_later_calls(member, llm, as_date):
    llm.behaviour["*"] = status(429, Retry_After=formatdate(time.time() + 200, usegmt=True) if as_date else 200)
    limited = member()
    for cause in ("rate_limited", "held_back"):
        failed = await failure(limited)
        assert failed.cause == cause
        assert 100 < failed.retry_after <= 200
    assert len(llm.requests) == 1


async def test_a_member_that_keeps_failing_is_not_asked(member, llm):
    llm.behaviour["*"] = status(500)
    failing = member(retries=0, breaker_failures=2, breaker_seconds=600)
    causes = [(await failure(failing)).cause for _ in range(4)]
    assert causes == ["server_error", "server_error", "circuit_open", "circuit_open"]
    assert len(llm.requests) == 2


async def test_one_callers_faults_do_not_shut_a_member_off(member, llm):
    llm.behaviour["*"] = in_turn(status(400), lambda _: Said(stop="length"), lambda _: Said(stop="refusal"), read)
    touchy = member(breaker_failures=1)
    for _ in range(3):
        await failure(touchy)
    assert (await touchy.ask(asking())).text == DUE


@pytest.mark.parametrize("provider", ["ollama"])
async def test_a_call_that_the_sdk_cannot_send_does_not_shut_a_member_off(member):
    touchy = member(breaker_failures=1)
    for _ in range(2):
        assert (await failure(touchy, asking(tools=(Tool("odd", parameters={"type": 3}),)))).cause == "bad_request"
        assert (await touchy.ask(asking())).text == DUE


def test_after_its_pause_the_breaker_lets_one_call_try():
    now = [0.0]
    breaker = Breaker(1, 10, lambda: now[0])

    def cause_of(error):
        with pytest.raises(MemberFailed) as caught, breaker.call():
            raise error
        return caught.value.cause

    assert cause_of(MemberFailed("timeout")) == "timeout"
    now[0] = 11
    assert cause_of(MemberFailed("timeout")) == "timeout"
    now[0] = 20
    assert cause_of(MemberFailed("timeout")) == "circuit_open"
    now[0] = 22
    with pytest.raises(asyncio.CancelledError), breaker.call():
        raise asyncio.CancelledError
    with breaker.call():
        assert cause_of(MemberFailed("timeout")) == "circuit_open"
    with breaker.call(), breaker.call():
        pass
