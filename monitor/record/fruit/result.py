"""The result of a trial: how each treatment differs from the control over a period."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from enum import Enum, auto

from monitor.fruit.trials import (
    Daily,
    Difference,
    GroupMean,
    area_growth_pct,
    difference,
    end_days,
    group_mean,
    period_means,
    shared_days,
)
from monitor.record.fruit.days import BunchDay, daily_values, last_season_days
from monitor.record.fruit.trials import groups_of, vine_of
from monitor.record.snapshot import Bunch, Snapshot
from monitor.record.water.given import known_since, water_given

_CONTROL_NAME = "control"


class TrialQuantity(Enum):
    WIDTH_MM = auto()  # on the last day
    GROWTH_MM_PER_DAY = auto()  # of the width
    AREA_GROWTH_PCT = auto()
    STRESS = auto()  # the mean of the days
    WATER_LITRES = auto()  # for each zone
    WATER_MINUTES = auto()
    WATERINGS = auto()


@dataclass(frozen=True)
class TrialFinding:
    quantity: TrialQuantity
    first: date
    last: date
    treatment: GroupMean
    control: GroupMean
    left_out: Sequence[str] = ()  # bunches that lack the figure on those days

    @property
    def difference(self) -> Difference:
        return difference(self.treatment, self.control)


@dataclass(frozen=True)
class TreatmentComparison:
    treatment: str
    control: str
    findings: Sequence[TrialFinding]  # of the quantities that both groups have
    has_one_valve: bool  # one of the two is a single zone, so the treatment cannot be told from the place


def trial_result(snapshot: Snapshot, start: datetime, end: datetime) -> list[TreatmentComparison]:
    """Compares each other group with the control."""
    groups = groups_of(snapshot)
    if len(groups) < 2:
        return []
    control = _control_of(snapshot, groups)
    days = {bunch: last_season_days(snapshot, bunch, start, end) for own in groups.values() for bunch in own}
    comparisons = []
    for name in (name for name in groups if name != control):
        pair = _Pair(snapshot, groups[name], groups[control], days)
        findings = [*pair.widths(), *pair.area_growth(), *pair.stress(), *pair.water(start, end)]
        comparisons.append(TreatmentComparison(name, control, findings, has_one_valve=min(map(len, pair.zones)) == 1))
    return comparisons


def _control_of(snapshot: Snapshot, groups: Mapping[str, Sequence[Bunch]]) -> str:
    """The group of that name, or else the one with a zone's well-watered reference, or else the first in the file."""
    zones = snapshot.setup.zones
    named = [name for name in groups if name.casefold() == _CONTROL_NAME]
    watered = [snapshot.setup.zone_of(zone.reference).group for zone in zones if zone.reference]
    return next(name for name in (*named, *watered, *(zone.group for zone in zones)) if name and name in groups)


@dataclass(frozen=True)
class _Pair:
    """A treatment and the control. Each bunch gets one number for the period, and each vine the mean of its bunches."""

    snapshot: Snapshot
    treatment: Sequence[Bunch]
    control: Sequence[Bunch]
    days: Mapping[Bunch, Sequence[BunchDay]]

    @property
    def zones(self) -> list[set[str]]:
        return [set(map(self.snapshot.zone_of, group)) for group in (self.treatment, self.control)]

    def widths(self) -> Iterator[TrialFinding]:
        widths, days = self._daily("width_mm")
        if not days:
            return
        first, last = end_days(days, widths.values())
        at_end = {bunch: own[last] for bunch, own in widths.items() if last in own}
        yield from self._finding(TrialQuantity.WIDTH_MM, last, last, at_end)
        if day_count := (last - first).days:
            seen = [bunch for bunch in at_end if first in widths[bunch]]
            paces = {bunch: (at_end[bunch] - widths[bunch][first]) / day_count for bunch in seen}
            yield from self._finding(TrialQuantity.GROWTH_MM_PER_DAY, first, last, paces)

    def area_growth(self) -> Iterator[TrialFinding]:
        """From the period's first day, so that it does not matter when each camera was hung."""
        changes, days = self._daily("area_change_pct")
        if len(days) < 2:
            return
        first, last = end_days(days, changes.values())
        seen = {bunch: own for bunch, own in changes.items() if first in own and last in own}
        growths = {bunch: area_growth_pct(own[first], own[last]) for bunch, own in seen.items()}
        yield from self._finding(TrialQuantity.AREA_GROWTH_PCT, first, last, growths)

    def stress(self) -> Iterator[TrialFinding]:
        stresses, days = self._daily("stress")
        if not days:
            return
        means: dict[Bunch, float] = {}
        for group in (self.treatment, self.control):
            means |= period_means({bunch: stresses[bunch] for bunch in group}, days)
        yield from self._finding(TrialQuantity.STRESS, days[0], days[-1], means)

    def water(self, start: datetime, end: datetime) -> Iterator[TrialFinding]:
        """The zone is the replicate here, since its vines share one valve. It counts while the bunches were seen."""
        seen = [self.days[bunch] for bunch in (*self.treatment, *self.control) if self.days[bunch]]
        if not seen:
            return
        first, last = min(own[0].date for own in seen), max(own[-1].date for own in seen)
        midnight = self.snapshot.midnight_of(first)
        last_photo = max(own[-1].readings[-1]["time"] for own in seen)
        begins = {zone: known_since(self.snapshot, zone, max(start, midnight)) for zone in set.union(*self.zones)}
        if None in begins.values():  # water that nobody noted must not pass for none
            return
        since = max(filter(None, begins.values()))
        first = max(first, self.snapshot.date_of(since))
        given = {zone: water_given(self.snapshot, zone, since, min(end, last_photo)) for zone in begins}
        if not any(one.waterings for one in given.values()):
            return
        amounts: dict[TrialQuantity, dict[str, float | None]] = {
            TrialQuantity.WATER_LITRES: {zone: one.litres for zone, one in given.items()},
            TrialQuantity.WATER_MINUTES: {zone: one.minutes for zone, one in given.items()},
            TrialQuantity.WATERINGS: {zone: one.waterings for zone, one in given.items()},
        }
        quantity, known = next((key, own) for key, own in amounts.items() if None not in own.values())
        treatment, control = (group_mean((zone, known[zone] or 0) for zone in sorted(zones)) for zones in self.zones)
        yield TrialFinding(quantity, first, last, treatment, control)

    def _daily(self, column: str) -> tuple[dict[Bunch, Daily], list[date]]:
        """Each bunch's values, and the days on which the two groups can be compared."""
        values: dict[Bunch, Daily] = {
            bunch: daily_values(self.days[bunch], column) for bunch in (*self.treatment, *self.control)
        }
        groups = ({bunch: values[bunch] for bunch in group} for group in (self.treatment, self.control))
        return values, shared_days(groups)

    def _finding(
        self, quantity: TrialQuantity, first: date, last: date, values: Mapping[Bunch, float]
    ) -> Iterator[TrialFinding]:
        treatment, control = (
            [(vine_of(self.snapshot, bunch), values[bunch]) for bunch in group if bunch in values]
            for group in (self.treatment, self.control)
        )
        if treatment and control:
            left_out = [one.name for one in (*self.treatment, *self.control) if self.days[one] and one not in values]
            yield TrialFinding(quantity, first, last, group_mean(treatment), group_mean(control), left_out)
