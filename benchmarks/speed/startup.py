"""From the start of a process to its being ready."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.speed.rig import PEER_EMBEDDER, Rig, report, seconds


def measure(rig: Rig) -> None:
    def until_ready() -> float:
        """The other workers start after that."""
        started = time.perf_counter()
        with rig.server({"workers": 1}, data=rig.work / "store-empty"):
            return time.perf_counter() - started

    def median_of(*command: str | Path, runs: int) -> float:
        return statistics.median(
            seconds(lambda: subprocess.run(command, check=True, capture_output=True)) for _ in range(runs)
        )

    ours = statistics.median(until_ready() for _ in range(5))
    load = f"import sentence_transformers as s; s.SentenceTransformer({PEER_EMBEDDER!r}, local_files_only=True)"
    peer = median_of(sys.executable, "-c", load, runs=3)
    report("Start to ready, no panel", f"{ours:.2f} s", f"loading sentence-transformers {peer:.2f} s", peer / ours)
    report("`trishield --help`", f"{median_of(Path(sys.executable).with_name('trishield'), '--help', runs=9):.2f} s")
