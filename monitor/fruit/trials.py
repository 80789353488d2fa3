"""Groups' means and their differences. The vine is the replicate: its bunches share its roots and its water."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from math import sqrt
from statistics import fmean, stdev
from typing import TypeVar

Key = TypeVar("Key")
Daily = Mapping[date, float]

CONFIDENCE = 0.95
_END_DAYS = 3  # at either end of a period, from which the day that most bunches have is chosen


@dataclass(frozen=True)
class GroupMean:
    vines: int
    bunches: int
    mean: float
    sd: float | None = None  # between vines. One vine has none, and no interval
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Difference:
    """A treatment's mean less the control's."""

    value: float
    low: float | None = None
    high: float | None = None

    @property
    def is_clear(self) -> bool:
        """Whether the interval leaves out zero."""
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high


def group_mean(values: Iterable[tuple[Hashable, float]]) -> GroupMean:
    """The mean of the vines' means, with Student's interval. `values` has the vine and the value of each bunch."""
    by_vine = defaultdict(list)
    for vine, value in values:
        by_vine[vine].append(value)
    means, bunches = list(map(fmean, by_vine.values())), sum(map(len, by_vine.values()))
    if len(means) == 1:
        return GroupMean(vines=1, bunches=bunches, mean=means[0])
    mean, sd = fmean(means), stdev(means)
    margin = _student(len(means) - 1) * sd / sqrt(len(means))
    return GroupMean(vines=len(means), bunches=bunches, mean=mean, sd=sd, low=mean - margin, high=mean + margin)


def difference(treatment: GroupMean, control: GroupMean) -> Difference:
    """The difference of two means, with Welch's interval, since dry vines may vary more than watered ones do.

    There is no interval if a group has one vine, or if the vines of both are all alike.
    """
    value = treatment.mean - control.mean
    if treatment.sd is None or control.sd is None or not (treatment.sd or control.sd):
        return Difference(value)
    of_treatment, of_control = treatment.sd**2 / treatment.vines, control.sd**2 / control.vines
    variance = of_treatment + of_control
    freedom = variance**2 / (of_treatment**2 / (treatment.vines - 1) + of_control**2 / (control.vines - 1))
    margin = _student(freedom) * sqrt(variance)
    return Difference(value, value - margin, value + margin)


def shared_days(groups: Iterable[Mapping[Key, Daily]]) -> list[date]:
    """The days on which at least half of each group's bunches have a value, so that one dead camera ends no trial.

    A bunch without any value is not counted, nor is a group that has only such bunches.
    """
    of_groups = []
    for group in groups:
        if seen := [days for days in group.values() if days]:
            counts = Counter(day for days in seen for day in days)
            of_groups.append({day for day, count in counts.items() if 2 * count >= len(seen)})
    return sorted(set.intersection(*of_groups)) if of_groups else []


def end_days(days: Sequence[date], bunches: Collection[Daily]) -> tuple[date, date]:
    """The first and last of `days`, or a day close by that more bunches have. Sizes are compared on the same day."""

    def bunches_on(day: date) -> int:
        return sum(day in own for own in bunches)

    near = min(_END_DAYS, len(days) // 2) or 1
    return max(days[:near], key=bunches_on), max(reversed(days[-near:]), key=bunches_on)


def area_growth_pct(before_pct: float, after_pct: float) -> float:
    """The growth between two values of `area_change_pct`, in per cent of the earlier area."""
    return 100 * (after_pct - before_pct) / (100 + before_pct)


def period_means(group: Mapping[Key, Daily], days: Sequence[date]) -> dict[Key, float]:
    """Each bunch's mean over `days`, if it has at least half of them.

    On a day that it lacks, it is taken to stand as far from the others as usual. Otherwise a camera that missed the
    hot days would give its vine a low stress.
    """
    kept = {key: own for key, own in group.items() if 2 * sum(day in own for day in days) >= len(days) > 0}
    on_day = {day: values for day in days if (values := [own[day] for own in kept.values() if day in own])}
    day_means = {day: fmean(values) for day, values in on_day.items()}
    return {
        key: fmean(day_means.values()) + fmean(own[day] - mean for day, mean in day_means.items() if day in own)
        for key, own in kept.items()
    }


def _student(freedom: float) -> float:
    from scipy.special import stdtrit  # slow to load, and `status` does not need it

    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2))
