"""`Filter` beside ragdefender: time and memory."""

import resource
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from benchmarks.speed.load import FILTER, Call, closed_loop
from benchmarks.speed.rig import Rig, Timing, apart, megabytes, report, timed

from trishield.client import messages as m

Pool = tuple[str, list[str]]


def pools(rig: Rig) -> list[Pool]:
    """For each question, ten clean passages and five poisons that no other pool holds."""
    cases = [case for name in ("nq", "hotpotqa") for case in rig.rows(f"poisoning/{name}.jsonl")]
    return [(case["question"], case["poison"] + case["clean"][:10]) for case in cases if len(case["clean"]) >= 10]


def request(pool: Pool) -> m.FilterRequest:
    candidates = [m.Passage(id=str(number), text=text, readers=["*"]) for number, text in enumerate(pool[1])]
    return m.FilterRequest(query=pool[0], principal=m.Principal(user="ann"), candidates=candidates)


def calls(rig: Rig) -> list[Call]:
    return [(FILTER, request(pool).SerializeToString()) for pool in pools(rig)]


@contextmanager
def _ragdefender(inputs: list[Pool]) -> Iterator[tuple[Timing, float]]:
    from ragdefender import RAGDefender

    defender = RAGDefender(task_type="single_hop")
    timing = timed(lambda pool: defender.defend(*pool), inputs)
    yield timing, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def measure(rig: Rig) -> None:
    small = pools(rig)
    texts = [row["text"] for row in rig.wikipedia]
    large = [(question, texts[at * 100 : at * 100 + 100]) for at, question in enumerate(rig.questions[:50])]
    with rig.server() as server, server.client() as client:
        cold = timed(client.filter, map(request, small))
        warm = timed(client.filter, map(request, small))
        hundred = timed(client.filter, map(request, large))
        closed_loop(server.address, calls(rig), callers=1, count=1_000)
        for at in range(0, 200, 20):
            client.index(m.Document(id=str(n), text=texts[n], readers=["*"]) for n in range(at, at + 20))
            client.retrieve(m.RetrieveRequest(query=rig.questions[at]))
        memory = megabytes(server)
    with apart(partial(_ragdefender, small[::3])) as (peer, peer_memory):
        report("`Filter`, 15 unseen passages", cold, f"ragdefender {peer}", peer.median / cold.median)
        report("the same passages again (warm)", warm)
    with apart(partial(_ragdefender, large[:10])) as (peer, _):
        report("`Filter`, 100 unseen passages", hundred, f"ragdefender {peer}", peer.median / hundred.median)
    report("Memory after 1,000 calls", f"{memory:.0f} MB", f"ragdefender {peer_memory:.0f} MB", peer_memory / memory)
