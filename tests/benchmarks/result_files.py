"""Each benchmark's last full run, as results/bench_NAME.md. These files also keep the released values."""

import re
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

RESULTS = Path(__file__).parent / "results"
FULL_RUN = "This was a full run."
_TABLE_HEAD = ["| Figure | Result | Released | Noise | Target |", "|---|---|---|---|---|"]
_INDENTED_FIGURE = re.compile(r" +(.+?): (.+)")
_COLUMNS = re.compile(r"\S  +\S")
_VALUE_IN_RESULT = re.compile(r"\**([^,(*]+)")  # before its verdicts and its detail


class Row(NamedTuple):
    figure: str
    result: str
    released: str = ""
    noise: str = ""  # only a figure that is scored has one
    target: str = ""

    def __str__(self):
        return f"| {' | '.join(map(str, self))} |"


def _row_in(line):
    cells = [cell.strip() for cell in line.split("|")[1:-1]]
    return Row(*cells) if len(cells) == len(Row._fields) and line not in _TABLE_HEAD else None


def released_values(path):
    """By the figure's name. A benchmark that has never been recorded has none."""
    if not path.exists():
        return {}
    rows = map(_row_in, path.read_text("utf-8").splitlines())
    return {row.figure: row.released for row in rows if row and row.released}


def release(path):
    """Makes each scored result the released value, so that none counts as worse any more."""
    lines = []
    for line in path.read_text("utf-8").split("\n"):
        if (row := _row_in(line)) and row.noise:
            result = re.sub(r"^\*\*([^,]+), worse\*\*", r"\1", row.result).replace(", worse**", "**")
            line = str(row._replace(result=result, released=_VALUE_IN_RESULT.match(result)[1].strip()))
        lines.append(line)
    path.write_text("\n".join(lines), "utf-8")


def record(path, lines):
    """Keeps a benchmark's output. A run that broke off, or was not a full one, leaves the last figures standing."""
    if lines[-1:] == [FULL_RUN]:
        without_summary = lines[:-2]
        path.write_text(_as_markdown(without_summary) + "\n", "utf-8")


def _as_markdown(lines):
    parts = []
    for kind, own in groupby(filter(str.strip, lines), _kind):
        if kind == "figure":
            rows = (_row_in(line) or Row(*_INDENTED_FIGURE.fullmatch(line).groups()) for line in own)
            parts.append([*_TABLE_HEAD, *map(str, rows)])
        elif kind == "columns":
            parts.append(["```text", *own, "```"])
        else:
            parts.append([line.strip() + "\n" * (not line.endswith(",")) for line in own])
    return "\n\n".join("\n".join(part).strip() for part in parts)


def _kind(line):
    if _row_in(line):
        return "figure"
    if _COLUMNS.search(line):
        return "columns"
    return "figure" if _INDENTED_FIGURE.fullmatch(line) else "words"
