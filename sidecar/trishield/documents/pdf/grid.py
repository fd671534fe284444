"""Puts the lines of a table into its columns and rows."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from trishield.documents.pdf.lines import Line, Piece
from trishield.documents.pdf.typesetting import Typesetting
from trishield.domain.records import replace

Row = list[Line]
"""Lines side by side, from the left."""
Column = tuple[float, float]

_FIGURE = re.compile(r"[^\w]*\d[\d\W]*")
_MIN_FILLED = 0.3


class Grid(NamedTuple):
    rows: list[list[list[Line]]]
    """The lines in each cell of each row."""


def columns_of(rows: Sequence[Row]) -> list[Column]:
    """Narrow lines go first, so that one that runs across columns does not join them."""
    columns: list[Column] = []
    widest = max(map(len, rows))
    lines = ((len(row) < widest, line.end - line.start, line) for row in rows for line in row)
    for *_, line in sorted(lines, key=lambda each: each[:2]):
        covered = overlapped(columns, line)
        if not covered:
            columns.append((line.start, line.end))
            columns.sort()
        elif len(covered) == 1:
            start, end = columns[covered[0]]
            columns[covered[0]] = min(start, line.start), max(end, line.end)
    return columns


def overlapped(columns: Sequence[Column], line: Line) -> list[int]:
    return [index for index, (start, end) in enumerate(columns) if start <= line.end and end >= line.start]


def make_grid(rows: list[Row], order: Mapping[Line, int], setting: Typesetting) -> Grid | None:
    """None if the lines only happen to stand side by side, as a chart's labels do."""
    columns = _paired(columns_of(rows), rows, setting)
    places = {line: overlapped(columns, line) for row in rows for line in row}
    if len(columns) < 2 or sum(len(each) > 1 for each in places.values()) > 0.3 * len(places):
        return None
    ruled = [_is_ruled_off(rows[index - 1], rows[index], setting) for index in range(1, len(rows))]
    # The order of writing tells which lines share a cell, unless the table was written a column at a time.
    written = [places[line][0] for line in sorted(places, key=order.__getitem__)]
    by_cell = sum(one != other for one, other in pairwise(written)) >= 2 * len(columns) - 2
    grid: list[list[list[Line]]] = []
    for row, is_ruled in zip(rows, [True, *ruled], strict=True):
        cells: list[list[Line]] = [[] for _ in columns]
        for line in row:
            cells[places[line][0]].append(line)
        last_rows = [[order[line] for cell in each for line in cell] for each in grid[-2:]]
        in_turn = by_cell and (len(last_rows) < 2 or max(last_rows[0]) < min(last_rows[1]))
        interleaved = in_turn and bool(grid) and min(order[line] for line in row) < max(last_rows[-1])
        if is_ruled or not _wraps(grid[-1], cells, interleaved=interleaved, all_ruled=sum(ruled) > 1):
            grid.append(cells)
        else:
            grid[-1] = [above + below for above, below in zip(grid[-1], cells, strict=True)]
    filled = [sum(map(bool, row)) for row in grid]
    is_table = sum(count > 1 for count in filled) > 1 and sum(filled) >= _MIN_FILLED * len(grid) * len(columns)
    if not (is_table or (sum(ruled) > 2 and setting.has_columns_ruled)):
        return None
    if setting.has_columns_ruled:
        _repeat_merged(grid, columns, setting)
    return Grid(grid)


def _repeat_merged(grid: list[list[list[Line]]], columns: list[Column], setting: Typesetting) -> None:
    """A cell runs over several rows where the rule between them stops short of its column."""
    baselines = [[line.baseline for cell in row for line in cell] for row in grid]
    ruled = [
        [setting.rule_across((start + end) / 2, min(below), max(above)) for start, end in columns]
        for above, below in pairwise(baselines)
    ]
    for column in range(len(columns)):
        ends = [row for row, rules in enumerate(ruled, 1) if rules[column] or not any(rules)]
        for first, end in pairwise([0, *ends, len(grid)]):
            filled = [row[column] for row in grid[first:end] if row[column]]
            # The empty corner of a row of headings is often open to the cell below it.
            is_corner = not grid[first][column] and not _has_figure(grid[first]) and _has_figure(grid[end - 1])
            for row in grid[first:end] if len(filled) == 1 and not is_corner else ():
                row[column] = row[column] or [replace(line, pieces=[Piece(line.shown)]) for line in filled[0]]


def _has_figure(row: list[list[Line]]) -> bool:
    return any(_FIGURE.fullmatch(line.shown) for cell in row for line in cell)


def _paired(columns: list[Column], rows: list[Row], setting: Typesetting) -> list[Column]:
    """A heading set to the left and its figures set to the right are one column: no row has both."""
    used: list[set[int]] = [set() for _ in columns]
    for number, row in enumerate(rows):
        for line in row:
            used[overlapped(columns, line)[0]].add(number)
    rules = setting.rules_down(rows[len(rows) // 2][0].baseline)
    paired, above = columns[:1], used[0]
    for column, its in zip(columns[1:], used[1:], strict=True):
        is_parted = any(paired[-1][1] <= x <= column[0] for x in rules)
        if (
            not is_parted
            and above.isdisjoint(its)
            and (len(rules) > 2 or min(max(above, default=0), max(its, default=0)) < 2)
        ):
            paired[-1], above = (paired[-1][0], column[1]), above | its
        else:
            paired.append(column)
            above = its
    return paired


def _is_ruled_off(above: Row, row: Row, setting: Typesetting) -> bool:
    line = row[-1]
    return setting.rule_across((line.start + line.end) / 2, line.baseline + line.em / 2, above[0].baseline)


def _wraps(above: list[list[Line]], cells: list[list[Line]], *, interleaved: bool, all_ruled: bool) -> bool:
    """The cells are the rest of those above them, and not a row of their own."""
    pairs = [(upper[-1], lower[0]) for upper, lower in zip(above, cells, strict=True) if upper and lower]
    earlier, lines = ([line for cell in row for line in cell] for row in (above, cells))
    if not pairs:  # Cells of different heights are centred on one another.
        return min(line.baseline for line in earlier) - lines[0].baseline < 0.95 * lines[0].em
    if cells[0] and any(_FIGURE.fullmatch(upper.shown) and _FIGURE.fullmatch(lower.shown) for upper, lower in pairs):
        return False
    is_tight = all(upper.baseline - lower.baseline < 1.7 * lower.em for upper, lower in pairs)
    is_full = all(cells)
    if interleaved:
        return all_ruled or (
            is_tight and (not (is_full and all(above)) or any(lower.shown[0].islower() for _, lower in pairs))
        )
    if any(_FIGURE.fullmatch(lower.shown) for _, lower in pairs) or is_full:
        return False
    is_last_cell = len(lines) == 1 and bool(cells[-1])
    return (all_ruled and not cells[0]) or (
        is_tight and (is_last_cell or all(each.shown[0].islower() for each in lines))
    )
