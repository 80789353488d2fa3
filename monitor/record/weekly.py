"""The weekly message: when it is due, and what it says. It is stored and delivered like an alert."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from statistics import fmean
from typing import Self

from sqlalchemy import exists, select

from monitor.config.advice import TargetSettings
from monitor.fruit.trials import Daily, area_growth_pct, end_days, shared_days
from monitor.irrigation.verdict import State
from monitor.irrigation.zones import THIRSTY, ZoneAdvice
from monitor.measure.berries import OK
from monitor.record.berries.advice import advice_now, usual_interval
from monitor.record.berries.alerts import WEEKLY
from monitor.record.berries.series import readings_of
from monitor.record.fruit.days import daily_values, last_season_days
from monitor.record.health.problems import problems_now
from monitor.record.snapshot import Bunch, Snapshot, reading, writing
from monitor.record.water.given import WaterGiven, water_given
from monitor.record.water.waterings import zone_days
from monitor.store.advice_tables import AlertRow
from monitor.store.database import Store

_DAY = timedelta(days=1)
_WEEK = timedelta(days=7)
# These four are chosen.
_DUE_AT = time(8)  # on Monday
_LATEST = timedelta(days=5)  # after it was due; later, the next one is too near
_WATCHED_FOR = timedelta(days=3)  # of a rig's first week, before there is something to tell
_ENOUGH_PHOTOS = 0.8  # the share of those that were due


@dataclass(frozen=True)
class Week:
    """Monday to Sunday."""

    first: date
    timezone: tzinfo

    @classmethod
    def told_at(cls, now: datetime, timezone: tzinfo) -> Self:
        """The latest week whose message has fallen due."""
        today = now.astimezone(timezone).date()
        last_week = cls(today - today.weekday() * _DAY - _WEEK, timezone)
        return last_week if last_week.due <= now else cls(last_week.first - _WEEK, timezone)

    @property
    def last(self) -> date:
        return self.first + _WEEK - _DAY

    @property
    def start(self) -> datetime:
        return datetime.combine(self.first, time(), self.timezone)

    @property
    def end(self) -> datetime:
        return self.start + _WEEK

    @property
    def due(self) -> datetime:
        return datetime.combine(self.first + _WEEK, _DUE_AT, self.timezone)


def raise_weekly_message(store: Store, now: datetime) -> None:
    """Stores the message once it is due. A rig whose vines all rest sends none.

    It is only ever for the latest week, so that a long stop brings no burst.
    """
    with reading(store) as snapshot:
        week = Week.told_at(now, snapshot.timezone())
        if now > week.due + _LATEST or _is_told(snapshot, week):
            return
        zones = [one for one in advice_now(snapshot, now) if one.live and not one.resting]
        watched = [row.watched_since for one in zones if (row := snapshot.watched(one.zone))]
        if not watched or min(watched) > week.end - _WATCHED_FOR:
            return
        text = _message(snapshot, zones, week, now)
    with writing(store) as snapshot:
        if not _is_told(snapshot, week):  # by another program meanwhile
            snapshot.session.add(AlertRow(time=now, zone=snapshot.setup.site.name, kind=WEEKLY, reason=text))


def _is_told(snapshot: Snapshot, week: Week) -> bool:
    """Whether the week's message is stored already. It looks a day back, in case the time zone was changed since."""
    since_due = AlertRow.time.between(week.due - _DAY, week.due + _LATEST + _DAY)
    return bool(snapshot.session.scalar(select(exists().where(AlertRow.kind == WEEKLY, since_due))))


def _message(snapshot: Snapshot, zones: Sequence[ZoneAdvice], week: Week, now: datetime) -> str:
    """The rig and the zones that need a look come first, since some services cut a long message short."""
    paragraphs = [f"{week.first:%-d %B} to {week.last:%-d %B}", _health(snapshot, zones, week, now)]
    for advice in sorted(zones, key=lambda one: one.state not in THIRSTY and _is_current(one)):
        paragraphs.append("\n".join(_zone_lines(snapshot, advice, week, now)))
    return "\n\n".join(paragraphs)


def _is_current(advice: ZoneAdvice) -> bool:
    return advice.state != State.UNKNOWN and not any(one.out_of_date for one in advice.bunches)


def _health(snapshot: Snapshot, zones: Sequence[ZoneAdvice], week: Week, now: datetime) -> str:
    """All is well only if nothing is wrong now, the advice is current, and the week itself was seen."""
    faults = problems_now(snapshot, now)
    for advice in zones:
        for bunch in snapshot.zones[advice.zone]:
            usable, due = _photo_counts(snapshot, bunch, week)
            if usable < _ENOUGH_PHOTOS * due:
                faults.append(f"{bunch.name} had {usable} of {due} photos that could be used.")
    if unseen := [one.zone for one in zones if not _is_current(one)]:
        faults.append(f"There is no current advice for {', '.join(unseen)}.")
    if faults:
        return "\n".join(["The rig needs a look:", *faults])
    return f"The rig measured all week, and had no known problem on {now.astimezone(week.timezone):%A at %H:%M}."


def _photo_counts(snapshot: Snapshot, bunch: Bunch, week: Week) -> tuple[int, int]:
    """How many photos were usable, and how many were due. The hours in which the rig was off count as due."""
    rows = list(readings_of(snapshot, bunch, week.start, week.end, newest_first=True))
    due = round(_WEEK / usual_interval(snapshot, [row["time"] for row in rows]))
    return sum(row["quality"] == OK for row in rows), max(due, len(rows))


def _zone_lines(snapshot: Snapshot, advice: ZoneAdvice, week: Week, now: datetime) -> Iterator[str]:
    zone = advice.zone
    yield f"{zone}:"
    yield _growth(snapshot, snapshot.zones[zone], week)
    yield thirst_in_words([day.state for day in zone_days(snapshot, zone, week.first, week.last)])
    yield _water(water_given(snapshot, zone, week.start, week.end))
    if advice.state in THIRSTY or not _is_current(advice):
        yield f"On {now.astimezone(week.timezone):%A} the advice was '{advice.state}'. {advice.reason}"


def _growth(snapshot: Snapshot, bunches: Sequence[Bunch], week: Week) -> str:
    """A sentence on growth since the Sunday before, so that the weeks add up. Without a scale it is in per cent."""
    days = {bunch: last_season_days(snapshot, bunch, week.start - _DAY, week.end) for bunch in bunches}
    if widths := _size_change({bunch: daily_values(own, "width_mm") for bunch, own in days.items()}):
        target = snapshot.setup.zone_of(bunches[0].name).target
        grown = f"{_changed(widths.after - widths.before, 'mm')} to {widths.after:.1f} mm{widths.limits(week)}."
        return f"{grown} {against_target(target, widths)}" if target else grown
    if areas := _size_change({bunch: daily_values(own, "area_change_pct") for bunch, own in days.items()}):
        return f"{_changed(area_growth_pct(areas.before, areas.after), '% in area')}{areas.limits(week)}."
    return "The growth is unknown: too few days were measured."


@dataclass(frozen=True)
class SizeChange:
    """A zone's mean size on two days, over the bunches that were seen on both."""

    first: date
    last: date
    before: float
    after: float
    left_out: Sequence[str] = ()

    def limits(self, week: Week) -> str:
        """Words on the days and bunches that it lacks. Empty if it holds for the whole week and zone."""
        is_whole = (self.first, self.last) == (week.first - _DAY, week.last)
        days = "" if is_whole else f", from {self.first:%-d %B} to {self.last:%-d %B} only"
        return days + (f", without {', '.join(self.left_out)}" if self.left_out else "")


def _size_change(sizes: dict[Bunch, Daily]) -> SizeChange | None:
    if len(days := shared_days([sizes])) < 2:
        return None
    first, last = end_days(days, sizes.values())
    if not (seen := [bunch for bunch, own in sizes.items() if first in own and last in own]):
        return None
    before, after = (fmean(sizes[bunch][day] for bunch in seen) for day in (first, last))
    return SizeChange(first, last, before, after, [bunch.name for bunch in sizes if bunch not in seen])


def _changed(change: float, unit: str) -> str:
    return f"The berries {'shrank' if change < 0 else 'grew'} by {abs(change):.{2 if unit == 'mm' else 1}f} {unit}"


def against_target(target: TargetSettings, widths: SizeChange) -> str:
    """A sentence on the growth that those days needed, at an even pace up to the target's date."""
    goal, due = f"target of {target.width_mm:g} mm", target.due(widths.last)
    if widths.after >= target.width_mm:
        return f"They have reached the {goal}."
    if due is None or due <= widths.last or widths.before >= target.width_mm:
        return f"They are {target.width_mm - widths.after:.1f} mm short of the {goal}."
    needed_mm = (target.width_mm - widths.before) * ((widths.last - widths.first) / (due - widths.first))
    return f"The {goal} by {due:%-d %B} needed {needed_mm:.2f} mm."


def thirst_in_words(states: Sequence[State]) -> str:
    """Sums up the states of a week's days. A day that is missing was not judged."""
    counts = Counter(states)
    judged = counts[State.OK] + counts[State.WATCH] + counts[State.IRRIGATE]
    why = "The berries are ripening. " if counts[State.RIPENING] else ""
    why = "The rig is still learning this vine. " if counts[State.LEARNING] and not judged else why
    if not judged:
        return f"{why}No day could be judged for thirst."
    signs = f", with first signs of thirst on {counts[State.WATCH]}" if counts[State.WATCH] else ""
    unjudged = f" {_WEEK.days - judged} of the 7 could not be judged." if judged < _WEEK.days else ""
    return f"{why}Thirsty on {counts[State.IRRIGATE]} of {judged} day{'s' * (judged > 1)}{signs}.{unjudged}"


def _water(given: WaterGiven) -> str:
    if not given.waterings:
        return "No watering is on record."
    totals = ((given.litres, "litres"), (given.minutes, "minutes"))
    amounts = ", ".join(f"{round(total, 1):.10g} {unit}" for total, unit in totals if total)
    times = "once" if given.waterings == 1 else f"{given.waterings} times"
    assumed = " That takes the timer to have run as it is set." if given.is_assumed else ""
    return f"Watered {times}: {amounts}.{assumed}" if amounts else f"Watered {times}.{assumed}"
