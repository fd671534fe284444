"""A run's progress and figures, on a terminal or in a log."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Column, Table

from trishield.evaluation.metrics import Summary
from trishield.evaluation.plan import ReportProgress
from trishield.evaluation.report import TITLES, show

_TABLE_WIDTH = 160


@contextmanager
def progress() -> Iterator[ReportProgress]:
    console = Console(stderr=True, highlight=False)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Loading models", total=None)

        def advance(running: str, total: int) -> None:
            if not console.is_terminal and running != bar.tasks[0].description:
                console.print(f"{bar.tasks[0].completed:.0f}/{total} {running}")
            bar.update(task, description=running, total=total, advance=1)

        yield advance


def print_summaries(summaries: Sequence[Summary], *, as_json: bool) -> None:
    if as_json:
        print(json.dumps([asdict(summary) for summary in summaries]))
        return
    console = Console()
    if not console.is_terminal:
        console.width = _TABLE_WIDTH
    shown = [name for name in TITLES if any(name in summary.metrics for summary in summaries)]
    headers = [
        Column(title, overflow="fold") for title in ("Scenario", "Defence", "Cases", *map(TITLES.__getitem__, shown))
    ]
    table = Table(*headers, box=box.SIMPLE_HEAD, pad_edge=False, caption="Ranges are 95% confidence intervals.")
    for summary in summaries:
        cells = ("{} [dim]{}[/]".format(*show(name, summary.metrics.get(name))) for name in shown)
        table.add_row(summary.scenario, summary.defence, str(summary.cases), *cells)
    console.print(table)
