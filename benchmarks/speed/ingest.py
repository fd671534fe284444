"""`Index` beside encoding alone, over gRPC and from the command line; and `Screen`."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from benchmarks.speed.rig import Rig, report, seconds, timed

from trishield.client import messages as m


def measure_index(rig: Rig) -> None:
    rows = rig.wikipedia[:1_000]
    ids = {row["id"] for row in rows}
    questions = [each for each in rig.rows("corpus/questions.jsonl") if each["document_id"] in ids]
    documents = [
        m.Document(id=r["id"], title=r["title"], text=r["text"], source="curated", readers=["*"]) for r in rows
    ]
    with rig.server() as server, server.client(timeout=3_600) as client:
        rate = len(rows) / seconds(lambda: client.index(documents))
        again = len(rows) / seconds(lambda: client.index(documents))
        replies = [client.retrieve(m.RetrieveRequest(query=each["question"], top_k=10)) for each in questions]
        found = [[passage.document_id for passage in reply.passages] for reply in replies]
        one = timed(lambda each: client.index(m.IndexRequest(tenant="one", documents=[each])), documents[:50])
    model, texts, encoded = rig.sentence_transformer, [f"{row['title']}\n{row['text']}" for row in rows], []
    peer_rate = len(rows) / seconds(lambda: encoded.append(model.encode(texts, normalize_embeddings=True)))
    peer_one = timed(lambda text: model.encode([text]), texts[:50])
    nearest = np.argsort(-model.encode([each["question"] for each in questions]) @ encoded[0].T)[:, :10]

    def recall(results: list[list[str]]) -> float:
        return 100 * float(np.mean([q["document_id"] in top for q, top in zip(questions, results, strict=True)]))

    report(f"`Index`, {len(rows):,} passages", f"{rate:.0f}/s", f"encoding alone {peer_rate:.0f}/s", rate / peer_rate)
    peer_recall = recall([[rows[at]["id"] for at in each] for each in nearest])
    report("recall@10 of the passage that answers", f"{recall(found):.1f}%", f"{peer_recall:.1f}%")
    report("the same passages again (warm)", f"{again:.0f}/s")
    report("`Index`, one passage", one, f"encoding alone {peer_one}", peer_one.median / one.median)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
        command = [sys.executable, "-m", "trishield", "index", "rows.jsonl", "--readers", "*", "--data", "data"]
        cli_rate = len(rows) / seconds(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))
    report("`trishield index`, start-up included", f"{cli_rate:.0f}/s", "encoding alone", cli_rate / peer_rate)


def measure_screen(rig: Rig) -> None:
    words = " ".join(row["text"] for row in rig.wikipedia).split()
    passages = [m.Document(id=str(at), text=" ".join(words[at : at + 100])) for at in range(0, len(words), 100)]
    with rig.server() as server, server.client() as client:
        for size, count in ((100, 5_000), (1, 500)):
            batches = [m.ScreenRequest(documents=passages[at : at + size]) for at in range(0, count, size)]
            rate = count / seconds(lambda: list(map(client.screen, batches)))  # noqa: B023 - called at once
            report(f"`Screen`, passages of 100 words, {size} a call", f"{rate:,.0f}/s")
        text = " ".join(words)
        for size in (1, 10, 50):
            request = m.ScreenRequest(documents=[m.Document(id="a", text=(text * 20)[: size * 10**6])])
            report(f"`Screen`, one text of {size} MB", f"{seconds(lambda: client.screen(request)):.2f} s")  # noqa: B023
