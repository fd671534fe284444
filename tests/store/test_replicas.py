"""Three real servers on one PostgreSQL, which crashes and comes back while they are under load."""

import itertools
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc

from support.server import running_server
from support.store import vector
from trishield.client import TriShieldError
from trishield.client import messages as m

VECTOR = vector(0, 384).tolist()


class Load:
    """The writer hands one document from user to user, through each replica in turn. Readers try the latest two."""

    def __init__(self, clients):
        self.clients = clients
        self.stop = threading.Event()
        self.attempted = self.acknowledged = 0
        self.seen = Counter()

    def call(self, who, method, request):
        try:
            response = method(request)
        except TriShieldError as error:
            assert (error.code, error.reason) == (grpc.StatusCode.UNAVAILABLE, "STORE_UNAVAILABLE")
            self.seen[who, "unavailable"] += 1
            time.sleep(0.02)
            return None
        self.seen[who, "ok"] += 1
        return response

    def write(self):
        for turn in itertools.takewhile(lambda _: not self.stop.wait(0.03), itertools.count(1)):
            self.attempted = turn
            request = m.SetReadersRequest(document_id="plan", readers=[f"user:{turn}"])
            if self.call("writer", self.clients[turn % 3].set_readers, request):
                self.acknowledged = turn

    def read(self, replica):
        for behind in itertools.takewhile(lambda _: not self.stop.is_set(), itertools.cycle((0, 1))):
            user = self.acknowledged - behind
            request = m.RetrieveRequest(query="What is the plan?", query_vector=VECTOR, principal={"user": str(user)})
            if (response := self.call(replica, self.clients[replica].retrieve, request)) is None:
                continue
            if behind:
                assert not response.passages, "a permission was served after its removal was acknowledged"
            elif self.attempted == user:
                assert response.passages, "an acknowledged permission was not served"
            self.seen[replica, "served"] += len(response.passages)

    def wait_for(self, threads, *outcomes):
        """Until each replica has had each outcome three more times, and the writer the first."""
        wanted = [("writer", outcomes[0]), *itertools.product(range(3), outcomes)]
        before, deadline = {key: self.seen[key] for key in wanted}, time.monotonic() + 120
        while any(self.seen[key] < before[key] + 3 for key in wanted):
            for thread in threads:
                if thread.done():
                    thread.result()
            assert time.monotonic() < deadline, self.seen
            time.sleep(0.02)


def test_three_replicas_ride_out_a_restart_and_serve_no_stale_permission(shared, postgres):
    with ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(4))
        starting = [pool.submit(stack.enter_context, running_server({"store": shared.url})) for _ in range(3)]
        servers = [server.result() for server in starting]
        load = Load([stack.enter_context(server.client()) for server in servers])
        stack.callback(load.stop.set)
        plan = m.Document(id="plan", text="The plan is to ship in May.", readers=["user:0"], vector=VECTOR)
        load.clients[0].index([plan])

        threads = [pool.submit(load.write), *(pool.submit(load.read, replica) for replica in range(3))]
        load.wait_for(threads, "ok", "served")
        for mode in ("immediate", "fast"):
            postgres.stop(mode)
            try:
                load.wait_for(threads, "unavailable")
            finally:
                postgres.start()
            load.wait_for(threads, "ok", "served")
        load.stop.set()
        for thread in threads:
            thread.result()
        assert [server.process.poll() for server in servers] == [None] * 3
