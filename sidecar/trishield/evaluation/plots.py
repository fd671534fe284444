"""Plots as SVG, drawn from templates, so that a report needs no plotting library and no script."""

from collections.abc import Mapping, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from trishield.evaluation.metrics import Estimate

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#D55E00", "#CC79A7", "#009E73", "#E69F00", "#56B4E9", "#000000")
_FIXED_COLOURS = (("none", "#8A8F98"), ("default", "#0072B2"))

Panels = Mapping[str, Mapping[str, Mapping[str, Estimate]]]
"""Rates by panel title, then by series, then by row or step."""


def templates() -> Environment:
    loader = PackageLoader("trishield.evaluation")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


def bars(panels: Panels, rows: Sequence[str]) -> str:
    """Panels side by side, with a group of bars for each row."""
    return templates().get_template("bars.svg").render(panels=panels, rows=rows, colours=_colours(panels))


def lines(panels: Panels, steps: Sequence[str], axis: str) -> str:
    """Panels side by side, with a line over the steps for each series."""
    return templates().get_template("lines.svg").render(panels=panels, steps=steps, axis=axis, colours=_colours(panels))


def _colours(panels: Panels) -> dict[str, str]:
    names = dict.fromkeys(name for series in panels.values() for name in series)
    fixed = dict(_FIXED_COLOURS)
    free = [name for name in names if name not in fixed]
    return {name: fixed.get(name) or _COLOURS[free.index(name) % len(_COLOURS)] for name in names}
