"""The console's pages and the report over many decisions, and what a decision takes to store.

    python -m benchmarks.store_traceback --work DIR [--postgres URL] [--decisions 1000000]

Each decision ruled on 15 of 100,000 documents and used five, a few popular and most rare, for one of 5,000 users. The
guard changed one in seven. The first 10,000 are recorded as a server would, and are the ones measured for size. The
rest are copies of their rows at earlier times, made in SQL. The store stays, so a second run only times.
"""

import argparse
import random
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from statistics import mean, median

import httpx
from benchmarks.store_corpus import DIMENSION, EMBEDDER
from harness.server import running_server
from sqlalchemy import text

from trishield.client import messages as m
from trishield.domain.decisions import Check, CheckResult, Decision, Intervention, PassageUse, RingRecord, Ruling, Stage
from trishield.domain.ids import DEFAULT_TENANT, DecisionId, DocumentId, PassageId
from trishield.domain.trust import Tier
from trishield.store import open_store
from trishield.store.columns import microseconds
from trishield.store.database import Database
from trishield.store.decision_codec import encode_decision
from trishield.store.factory import open_backend

RECORDED, THEIR_HOURS = 10_000, 7
THRESHOLDS = {"coordination": 0.85, "look_alike": 0.5, "voice_share": 0.6, "relevant_cosine": 0.45}
PAGES = (
    "?since=90d",
    "/decisions",
    "/decisions?user=user7@example.com&changed=1",
    "/decisions?reason=instruction&since=20d&until=10d",
    "/decisions?outcome=conflict&user=user7@example.com",
    "/quarantine",
    "/documents",
    "/revocations",
    "/traceback?kind=document&name=wiki/page-900.md",
    "/traceback?kind=author&name=author500@example.com",
    "/traceback?kind=document&name=wiki/page-1.md",
    "/traceback?kind=source&name=wiki",
    "/traceback.csv?kind=source&name=wiki",
)


def decision(pick: random.Random, now: datetime) -> Decision:
    rulings, used = [], []
    for place in range(15):
        number = int(100_000 ** pick.random())
        document, passage = DocumentId(f"wiki/page-{number}.md"), PassageId(pick.randbytes(12).hex())
        scores = {name: pick.random() for name in ("trust", "consistency", "relevance", "coordination")}
        rulings.append(Ruling(document, place < 5, passage, Tier.STANDARD, scores))
        if place < 5:
            used.append(PassageUse(passage, document, "wiki", f"author{number % 997}@example.com", edition=1))
    checks = (Check("coordination:standard", CheckResult.PASSED, "", pick.random(), 0.85),)
    ring2 = RingRecord(Stage.RETRIEVAL, "passed", THRESHOLDS, checks, tuple(rulings), duration_ms=pick.random())
    held = Intervention((pick.choice(["instruction", "duplicate"]),), rulings[-1].document_id, "wiki", Tier.STANDARD)
    then = now - timedelta(hours=THEIR_HOURS * pick.random())
    return Decision(
        DecisionId(f"{microseconds(then):014x}{pick.randbytes(9).hex()}"),
        *(DEFAULT_TENANT, "Retrieve", then, "chat", "passages", f"user{pick.randrange(5000)}@example.com"),
        trace_id=pick.randbytes(16).hex(),
        rings=(RingRecord(Stage.INGEST, "nothing_to_screen"), ring2),
        used=tuple(used),
        interventions=(held,) * (pick.randrange(7) == 0),
    )


def size(database: Database) -> int:
    in_sqlite = "page_count * page_size FROM pragma_page_count(), pragma_page_size()"
    measure = "pg_database_size(current_database())" if database.IS_POSTGRES else in_sqlite
    return int(database.rows(text(f"SELECT {measure}"))[0][0])


def load(url: str | None, data: Path, count: int) -> None:
    with closing(open_store(url, data, EMBEDDER, DIMENSION)) as store:
        if store.decisions(DEFAULT_TENANT, 1):
            return
    with open_backend(url, data) as backend:
        empty = size(backend.log)
    pick, now = random.Random(0), datetime.now(UTC)
    made = sorted((decision(pick, now) for _ in range(RECORDED)), key=lambda each: each.id)
    with closing(open_store(url, data, EMBEDDER, DIMENSION)) as store:
        for start in range(0, RECORDED, 500):
            store.record(made[start : start + 500])
    with open_backend(url, data) as backend:
        record, in_all = mean(len(encode_decision(each)) for each in made), (size(backend.log) - empty) / RECORDED
        print(f"a decision: {record:.0f} bytes, and {in_all:.0f} on disk with its indexes", flush=True)
        copy(backend.log, count // RECORDED - 1)


def copy(database: Database, copies: int) -> None:
    shifts = ", ".join(f"({(THEIR_HOURS + 1) * number})" for number in range(copies, 0, -1))
    source = f"WITH shift (hours) AS (VALUES {shifts}) SELECT {{}} FROM {{}} CROSS JOIN shift"
    earlier = "time - hours * 3600000000"
    digits = f"lpad(to_hex({earlier}), 14, '0')" if database.IS_POSTGRES else f"printf('%014x', {earlier})"
    columns = {
        "decisions": (f"tenant_term, {digits} || substr(id, 15), {earlier}, holds_text, decision", "ORDER BY 2"),
        "decision_terms": (f'term, {earlier}, nonce, "user", edition, cited, user_name', "ORDER BY 1, 2"),
        "decision_counts": ("measure, tenant_term, hour - hours, name, calls", "ORDER BY 1, 2, 3"),
    }
    for table, (values, order) in columns.items() if copies else ():
        with database.transaction() as connection:
            if database.IS_POSTGRES:
                connection.execute(text("SET LOCAL statement_timeout = 0"))
            connection.execute(text(f"INSERT INTO {table} {source.format(values, table)} {order}"))
            if database.IS_POSTGRES:
                connection.execute(text(f"ANALYZE {table}"))


def show(name: str, call: Callable[[], object]) -> None:
    times = []
    for _ in range(3):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    print(f"{median(times) * 1000:6.0f} ms  {name}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--postgres", metavar="URL")
    parser.add_argument("--decisions", type=int, default=1_000_000)
    arguments = parser.parse_args()
    load(arguments.postgres, data := arguments.work / "traceback", arguments.decisions)
    with running_server({"store": arguments.postgres, "http_listen": "127.0.0.1:0"}, data=data) as server:
        admin, request = server.admin().admin, m.GetReportRequest()
        request.since.FromDatetime(datetime.now(UTC) - timedelta(days=90))
        show(f"GetReport, on {admin.get_report(request).calls:,} calls", partial(admin.get_report, request))
        http = httpx.Client(headers={"Authorization": f"Bearer {server.admin_key}"}, timeout=120, trust_env=False)

        def get(page: str) -> None:
            http.get(f"http://{server.http}/console{page}").raise_for_status()

        for page in (*PAGES, f"/decision?id={admin.traceback(m.TracebackRequest(page_size=1)).decisions[0].id}"):
            show(page, partial(get, page))


if __name__ == "__main__":
    main()
