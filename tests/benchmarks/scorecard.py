"""Prints each figure beside its released value and its target, and fails a benchmark that has got worse."""

import math
import sys
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks.result_files import FULL_RUN, RESULTS, Row, released_values

# The noise of a time in seconds, which says as much about the machine as about the code. Such a figure is shown with
# its target and never fails, so score a ratio of two times from the same run beside it.
MACHINE_BOUND = math.inf
_WORSE_SIGN = {"at most": 1, "at least": -1}


class Target(NamedTuple):
    comparison: str  # "at most" or "at least"
    limit: float | date | None  # None: the figure only has to stay as good as it was released
    form: str  # how the figure is printed
    noise: float = 0  # how much worse it may come out by chance, in its own unit; for a date, in days

    def is_missed_by(self, value):
        if self.limit is None:
            return False
        return not (value <= self.limit if self.comparison == "at most" else value >= self.limit)

    def is_worse(self, printed, bar):
        """Compares two figures as they are printed, because that is how a released one is kept. NaN is worse."""
        worse_by = _WORSE_SIGN[self.comparison] * (self._number(printed) - self._number(bar))
        return not worse_by <= self.noise * (1 + 1e-9)

    def _number(self, printed):
        if isinstance(self.limit, date):
            return datetime.strptime(f"{printed} {self.limit.year} Z", f"{self.form} %Y %z").toordinal()
        return float(printed.removesuffix("%")) / (100 if printed.endswith("%") else 1)

    @property
    def noise_in_words(self):
        if self.noise == MACHINE_BOUND:
            return "not judged"
        return f"{self.noise} d" if isinstance(self.limit, date) else f"{self.noise:{self.form}}"


@dataclass
class Scorecard:
    """A run with any argument, such as `--quick`, is a trial. It sees less data, or other data, than the released
    run did. So it is not recorded, and a figure that meets its target passes."""

    targets: dict  # by name: a Target, or a tuple of its fields
    benchmark: str = field(default_factory=lambda: Path(sys.argv[0]).stem)
    is_trial: bool = field(default_factory=lambda: len(sys.argv) > 1)
    results: Path = RESULTS
    scored: list = field(default_factory=list)
    missed: list = field(default_factory=list)
    worse: list = field(default_factory=list)
    has_skipped: bool = False

    @cached_property
    def released(self):
        return released_values(self.results / f"{self.benchmark}.md")

    def score(self, name, value, case="", detail=""):
        """`name` and `case` find the released value, so whatever changes from run to run belongs in `detail`.

        A figure that has not been released yet is held to its target instead.
        """
        target, figure = Target(*self.targets[name]), f"{name}, {case}" if case else name
        assert figure not in self.scored, f"`{figure}` is scored twice. Give each its own case."
        printed, released = f"{value:{target.form}}", self.released.get(figure, "")
        limit = "" if target.limit is None else f"{target.limit:{target.form}}"

        is_missed = target.is_missed_by(value)
        is_worse = bool(released or limit) and target.is_worse(printed, released or limit)
        if self.is_trial and not is_missed:
            is_worse = False
        self.scored.append(figure)
        self.missed += [figure] * is_missed
        self.worse += [figure] * is_worse

        verdicts = ["missed"] * is_missed + ["worse"] * is_worse
        result = f"**{', '.join([printed, *verdicts])}**" if verdicts else printed
        if detail:
            result += f" ({detail})"
        print(
            Row(figure, result, released, target.noise_in_words, limit and f"{target.comparison} {limit}"), flush=True
        )

    def skip(self, why):
        """Leaves a part out. The other figures are judged as usual, but the run is not recorded."""
        print(f"Skipped: {why}", flush=True)
        self.has_skipped = True

    def finish(self):
        is_full = not (self.is_trial or self.has_skipped)
        print(f"Targets missed: {len(self.missed)}. Figures that got worse: {len(self.worse)}.")
        print(FULL_RUN if is_full else "This was not a full run, so it is not recorded.", flush=True)
        faults = [f"Worse: {figure}" for figure in self.worse]
        if is_full:
            faults += [f"No longer measured: {figure}" for figure in self.released if figure not in self.scored]
        if faults:
            sys.exit("\n".join(faults))


def show(what, figure):
    """A figure that is not judged."""
    print(Row(what, figure), flush=True)
