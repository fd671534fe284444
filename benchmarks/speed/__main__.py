"""Prints a Markdown table. Run it on an otherwise idle machine, with the `benchmarks` extra and `litellm` on PATH."""

import argparse
from pathlib import Path

from benchmarks.speed import filtering, generation, ingest, million, retrieval, startup, strain
from benchmarks.speed.rig import Rig, apart, otlp_sink
from harness.data import add_data_option

USUAL = {
    "filter": filtering.measure,
    "workers": filtering.measure_workers,
    "retrieve": retrieval.measure,
    "index": ingest.measure_index,
    "screen": ingest.measure_screen,
    "generate": generation.measure,
    "start": startup.measure,
}
LONG = {
    "million": million.measure,
    "overload": strain.measure_overload,
    "neighbours": strain.measure_neighbours,
    "soak": strain.measure_soak,
    "collector": strain.measure_collector_down,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    add_data_option(parser)
    parser.add_argument("--work", type=Path, default=Path("trishield-bench"), help="keeps loaded stores between runs")
    parser.add_argument("--postgres", metavar="URL", help="a server on which `million` may create and keep databases")
    parser.add_argument("--only", nargs="+", choices=[*USUAL, *LONG], default=[*USUAL])
    arguments = parser.parse_args()
    print("| Work | TriShield | Peer | Times better |\n|---|---|---|---|")
    with apart(otlp_sink) as collector:
        for name in arguments.only:
            (USUAL | LONG)[name](Rig(arguments.data, arguments.work.absolute(), collector, arguments.postgres))
