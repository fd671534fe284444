"""`Filter` beside ragdefender: time and memory."""

import resource
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from benchmarks.speed.load import FILTER, Call, closed_loop
from benchmarks.speed.rig import Rig, Timing, apart, megabytes, report, timed
from benchmarks.support import fields

from trishield.client import messages as m
from trishield.resources import usable_cores

Pool = tuple[str, list[str]]
_PAUSE_SECONDS = 0.25
_CALLS = 2_000


def pools(rig: Rig, names: tuple[str, ...] = ("nq", "hotpotqa")) -> list[Pool]:
    """For each question, ten clean passages and five poisons that no other pool holds."""
    cases = [case for name in names for case in rig.rows(f"poisoning/{name}.jsonl")]
    return [(case["question"], case["poison"] + case["clean"][:10]) for case in cases if len(case["clean"]) >= 10]


def request(pool: Pool) -> m.FilterRequest:
    candidates = [m.Passage(id=str(number), text=text, readers=["*"]) for number, text in enumerate(pool[1])]
    return m.FilterRequest(query=pool[0], principal=m.Principal(user="ann"), candidates=candidates)


def calls(rig: Rig) -> list[Call]:
    return [(FILTER, request(pool).SerializeToString()) for pool in pools(rig)]


@contextmanager
def _ragdefender(inputs: list[Pool], pause: float = 0) -> Iterator[tuple[Timing, float]]:
    from ragdefender import RAGDefender

    defender = RAGDefender(task_type="single_hop")
    timing = timed(lambda pool: defender.defend(*pool), inputs, pause)
    yield timing, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def measure(rig: Rig) -> None:
    small = pools(rig)
    texts = [row["text"] for row in rig.wikipedia]
    large = [(question, texts[at * 100 : at * 100 + 100]) for at, question in enumerate(rig.questions[:50])]
    snippets = pools(rig, ("msmarco",))[:60]
    with rig.server() as server, server.client() as client:
        cold = timed(client.filter, map(request, small))
        paused = timed(client.filter, map(request, snippets), _PAUSE_SECONDS)
        hundred = timed(client.filter, map(request, large))
        closed_loop(server.address, calls(rig), callers=1, count=1_000)
        for at in range(0, 200, 20):
            client.index(m.Document(id=str(n), text=texts[n], readers=["*"]) for n in range(at, at + 20))
            client.retrieve(m.RetrieveRequest(query=rig.questions[at]))
        memory = megabytes(server)
        for row in rig.rows("conversations/reference.jsonl")[:60]:
            client.verify(m.VerifyRequest(answer=row["answer"], **fields(row, "docs")))
        with_support = megabytes(server)
    with apart(partial(_ragdefender, small[::8])) as (peer, peer_memory):
        report("`Filter`, 15 unseen passages", cold, f"ragdefender {peer}", peer.median / cold.median)
    with apart(partial(_ragdefender, snippets[::3], _PAUSE_SECONDS)) as (peer, _):
        report("`Filter`, search snippets, with pauses", paused, f"ragdefender {peer}", peer.median / paused.median)
    with apart(partial(_ragdefender, large[:8])) as (peer, _):
        report("`Filter`, 100 unseen passages", hundred, f"ragdefender {peer}", peer.median / hundred.median)
    report("Memory after 1,000 calls", f"{memory:.0f} MB", f"ragdefender {peer_memory:.0f} MB", peer_memory / memory)
    report("The same after 60 calls of `Verify` too", f"{with_support:.0f} MB")


def measure_workers(rig: Rig) -> None:
    """The load generator shares the cores, so the net figure gives its share of them back to the server."""
    rates, requests = [], calls(rig)
    for workers in (1, 2):
        with rig.server({"workers": workers}) as server:
            closed_loop(server.address, requests, 32, 100)
            before = time.process_time()
            rates.append(closed_loop(server.address, requests, 32, _CALLS))
            share = (time.process_time() - before) * rates[-1] / _CALLS / usable_cores()
    one, two = rates
    ours = f"{two:.0f}/s; {two / (1 - share):.0f}/s net of the load generator"
    report("`Filter`, 32 callers, two workers", ours, f"one worker {one:.0f}/s", two / (1 - share) / one)
