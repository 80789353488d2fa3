"""A size series in, days with a state and a reason out.

Each day is read from its own readings and a small `Memory` of the days before, so advice never depends on later data
and a replay equals the live run.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta, tzinfo
from itertools import pairwise

import numpy as np

from monitor.irrigation import cycle, stages
from monitor.irrigation.cleaning import Cleaned, clean_day
from monitor.irrigation.cycle import Phase, Window
from monitor.irrigation.dawns import (
    Memory,
    dawn_of,
    midnight_s,
    read_dawn,
    remember_curve,
    usual_interval_s,
    water_demand,
)
from monitor.irrigation.early_signs import judge_dip
from monitor.irrigation.history import History
from monitor.irrigation.seasons import season_starts_s
from monitor.irrigation.settings import Settings
from monitor.irrigation.stress import StressReader
from monitor.irrigation.verdict import Cause, Judgement, State, Verdict
from monitor.readings import DAY_S, HOUR_S, NEW_SEASON_AFTER_S, Floats, NoteKind, Readings, Series

_RELEARN_AFTER_S = 14 * DAY_S  # without a dawn
DAYLIGHT_S = (2 * HOUR_S, 10 * HOUR_S)  # after dawn: when colour is judged
_DUE_SHARE = 0.9  # of the interval: a dawn is read once no further reading is due before it
_DISTURBING = (NoteKind.MOVED, NoteKind.THINNED)


@dataclass(frozen=True)
class Day:
    """Sizes are in the series' own unit. None means unknown."""

    date: date
    state: State
    reason: str
    cause: Cause
    dawn: datetime
    min: float | None = None  # over the calendar day, as read
    max: float | None = None
    predawn: float | None = None
    shrinkage: float | None = None  # morning maximum less the minimum that follows
    night_recovery: float | None = None  # share of yesterday's shrinkage regained by dawn
    growth: float | None = None  # from dawn to dawn
    deficit: float | None = None  # the highest pre-dawn size less today's
    zero_growth_deficit_min: float | None = None
    zero_growth_deficit_max: float | None = None
    shrinking_h: float | None = None
    recovering_h: float | None = None
    growing_h: float | None = None
    vpd_kpa: float | None = None
    stress: float | None = None  # midday tension as a multiple of a watered vine's in the same weather
    stress_low: float | None = None  # the 90 % interval
    stress_high: float | None = None
    rebound: str = ""
    # Filled in where a day is weighed against the soil.
    soil_water_pct: float | None = None  # at dawn
    soil_kpa: float | None = None
    soil: str = ""  # drying or wet, on a day of thirst
    ripe: bool = False


CYCLE_COLUMNS = ("min", "max", "predawn", "shrinkage", "night_recovery", "growth", "deficit")
CURVE_COLUMNS = ("zero_growth_deficit_min", "zero_growth_deficit_max", "shrinking_h", "recovering_h", "growing_h")
STRESS_COLUMNS = ("stress", "stress_low", "stress_high")
ADVICE_COLUMNS = (
    *("date", "series", "min", "max", "shrinkage", "growth", "deficit", "state", "reason"),
    *("dawn", "predawn", "night_recovery", *CURVE_COLUMNS, "vpd_kpa"),
)
DAY_COLUMNS = (*ADVICE_COLUMNS, *STRESS_COLUMNS)
PHASE_COLUMNS = ("time", "series", "size", "zero_growth_deficit", "phase")


@dataclass(frozen=True)
class DayStep:
    day: Day
    memory: Memory  # for the next day
    sizes: Readings  # the day's, cleaned
    zero_growth_deficits: Floats
    phases: list[str]

    def phase_rows(self, series: str) -> Iterator[dict[str, object]]:
        times = (datetime.fromtimestamp(time_s, UTC) for time_s in self.sizes.times_s)
        for time_of, *rest in zip(times, self.sizes.values, self.zero_growth_deficits, self.phases, strict=True):
            yield dict(zip(PHASE_COLUMNS, (time_of, series, *rest), strict=True))


def read_days(sizes: Readings | Series, settings: Settings) -> list[Day]:
    return [step.day for step in read_day_by_day(sizes if isinstance(sizes, Series) else Series(sizes), settings)]


def read_day_by_day(series: Series, settings: Settings) -> Iterator[DayStep]:
    """Every day to the last reading."""
    for start_s, end_s in seasons_s(season_starts_s(series.sizes.times_s, series.notes), settings.timezone):
        yield from read_season(series, settings, start_s, end_s)


def seasons_s(starts_s: Iterable[float], timezone: tzinfo) -> list[tuple[float, float]]:
    """Each season's start and end, at midnights. The first has no start, and the last no end."""
    midnights_s = sorted(
        {midnight_s(datetime.fromtimestamp(start_s, timezone).date(), timezone) for start_s in starts_s}
    )
    return list(pairwise([-np.inf, *midnights_s[1:], np.inf]))


def read_season(series: Series, settings: Settings, start_s: float, end_s: float) -> Iterator[DayStep]:
    """The days of one of `seasons_s`. A long time without any attempt at a reading has no days."""
    attempts_s = np.sort(np.append(series.sizes.times_s, series.flagged_s))
    attempts_s = attempts_s[(attempts_s >= start_s) & (attempts_s < end_s)]
    if not len(attempts_s):
        return
    latest_s = end_s if np.isfinite(end_s) else float(attempts_s[-1])
    today, memory = datetime.fromtimestamp(attempts_s[0], settings.timezone).date(), Memory()
    stresses = StressReader(series, settings)
    while (today_s := midnight_s(today, settings.timezone)) <= attempts_s[-1]:
        next_attempt_s = attempts_s[np.searchsorted(attempts_s, today_s)]
        if next_attempt_s - today_s > NEW_SEASON_AFTER_S:
            today = datetime.fromtimestamp(next_attempt_s, settings.timezone).date()
        step = _read_day(memory, today, series, settings, latest_s, stresses)
        yield step
        today, memory = today + timedelta(1), step.memory


def shrinkages(days: Iterable[Day]) -> Readings:
    """A well-watered series' days, as the control of another."""
    return Readings.tidy(*np.array([(day.dawn.timestamp(), day.shrinkage) for day in days], float).reshape(-1, 2).T)


def _read_day(
    memory: Memory, today: date, series: Series, settings: Settings, latest_s: float, stresses: StressReader
) -> DayStep:
    start_s, end_s = midnight_s(today, settings.timezone), midnight_s(today + timedelta(1), settings.timezone)
    readings = series.sizes.between(start_s, end_s)
    memory = _advance_season(memory, series, start_s, end_s, len(readings) > 0)
    sensor, cleaned = clean_day(memory.sensor, readings)
    new_hourly = cleaned.sizes.hourly()
    hourly = memory.hourly + new_hourly
    if not memory.history.dawns:
        memory = replace(memory, interval_s=usual_interval_s(hourly, memory.interval_s))
    window = Window(dawn_of(memory.rhythm, today, settings), memory.interval_s)
    moves_s = [note.time_s for note in series.noted(start_s, end_s) if note.kind in _DISTURBING]
    moves_s += series.breaks_s[(series.breaks_s >= start_s) & (series.breaks_s < end_s)].tolist()
    breaks_s = (*memory.breaks_s, *cleaned.breaks_s, *moves_s)
    memory = replace(memory, breaks_s=breaks_s)

    judgement = None
    verdict = Verdict(State.UNKNOWN, "The record has not reached this day's dawn.", Cause.BEFORE_DAWN)
    if latest_s + _DUE_SHARE * window.interval_s >= window.end_s or latest_s >= end_s:
        memory, verdict, judgement = read_dawn(memory, hourly, window, series, settings)
    dip = None if any(window.start_s <= at_s < end_s for at_s in breaks_s) else cycle.daytime_dip(hourly, window)
    if judgement and dip:
        verdict = judge_dip(memory.history, judgement, dip.depth, water_demand(series, window, end_s), settings)
    verdict = _in_season(memory, verdict, judgement, settings)

    remarks = [verdict.reason]
    if judgement and not memory.stage.ended_s:
        remarks += [judgement.rebound, judgement.remark]
    if cleaned.jumps_s:
        remarks.append(
            f"A sensor jump at {datetime.fromtimestamp(cleaned.jumps_s[0], settings.timezone):%H:%M} was taken out."
        )
    day = Day(
        today,
        verdict.state,
        " ".join(filter(None, remarks)),
        verdict.cause,
        datetime.fromtimestamp(window.dawn_s, settings.timezone),
        shrinkage=dip.depth if dip and dip.whole else None,
        vpd_kpa=series.vpd_kpa.between(start_s, end_s).mean(),
    )
    if judgement and memory.last:
        day = _with_dawn(day, memory.history, judgement, memory.last.size, hourly, window)
    if stress := stresses.read(memory, hourly, window, min(latest_s, end_s - 1), has_dawn=judgement is not None):
        day = replace(day, stress=stress.median, stress_low=stress.low, stress_high=stress.high)
    step = _with_curve(day, memory, cleaned, start_s)
    coloured = series.coloured.between(window.dawn_s + DAYLIGHT_S[0], min(window.dawn_s + DAYLIGHT_S[1], end_s))
    memory = replace(
        remember_curve(step.memory, hourly, new_hourly, window, end_s, settings),
        sensor=sensor,
        stage=stages.advance_colour(memory.stage, float(np.median(coloured.values)) if len(coloured) else None, end_s),
    )
    return replace(step, memory=memory)


def _advance_season(memory: Memory, series: Series, start_s: float, end_s: float, has_readings: bool) -> Memory:
    if memory.history.recent and start_s - memory.history.recent[-1].time_s > _RELEARN_AFTER_S:
        memory = replace(memory, history=History(), last=None)
    # The first day also takes notes from shortly before it: a rig may be put up after veraison.
    first = memory.stage.began_s is None
    for note in series.noted(start_s - NEW_SEASON_AFTER_S if first else start_s, end_s):
        if note.kind == NoteKind.NEW_SEASON:
            memory = replace(memory, stage=stages.Stage())
        elif note.time_s >= start_s or note.kind in (NoteKind.VERAISON, NoteKind.GREEN):
            memory = replace(memory, stage=stages.apply_note(memory.stage, note))
    if has_readings and memory.stage.began_s is None:
        memory = replace(memory, stage=replace(memory.stage, began_s=start_s))
    return memory


def _in_season(memory: Memory, verdict: Verdict, judgement: Judgement | None, settings: Settings) -> Verdict:
    if memory.stage.resting:
        return stages.resting_verdict(memory.stage)
    if verdict.cause == Cause.BEFORE_DAWN:
        return verdict
    if memory.stage.ripening:
        return stages.ripening_verdict(memory.stage, memory.history, judgement, settings.unit)
    if settings.berries and judgement:
        return stages.doubt_verdict(memory.stage, memory.history, verdict, settings.unit)
    return verdict


def _with_dawn(day: Day, history: History, judgement: Judgement, size: float, hourly: Readings, window: Window) -> Day:
    dip = cycle.daytime_dip(hourly.between(-np.inf, window.start_s), window.day_before)
    dawn, recovery = history.recent[-1], None
    noise = dawn.noise if dawn.noise is not None else 0 if history.healthy else np.inf
    if dip and dip.whole and dawn.growth is not None and dip.depth > noise:
        recovery = (size - dip.bottom) / dip.depth
    return replace(
        day,
        predawn=size,
        night_recovery=recovery,
        growth=dawn.growth,
        deficit=None if dawn.change is None and not history.deficit.size else history.deficit.size,
        rebound=judgement.rebound,
    )


def _with_curve(day: Day, memory: Memory, cleaned: Cleaned, start_s: float) -> DayStep:
    """Adds what comes from every reading of the calendar day: extremes, zero-growth deficit and phases."""
    sizes = cleaned.sizes.between(start_s, np.inf)
    if not len(sizes):
        return DayStep(day, memory, sizes, np.empty(0), [])
    as_read = cleaned.as_read.between(start_s, np.inf).values
    deficits = cycle.zero_growth_deficit(sizes.values, memory.maximum)
    previous_s, previous_size = memory.sensor.last_good or (sizes.times_s[0], None)
    phases = cycle.phases(sizes.values, deficits, previous_size)
    steps_s = np.diff(sizes.times_s, prepend=previous_s)
    seen_h = np.where(steps_s <= 1.5 * memory.interval_s, steps_s, 0) / HOUR_S
    day = replace(
        day,
        min=float(as_read.min()),
        max=float(as_read.max()),
        zero_growth_deficit_min=float(deficits.min()),
        zero_growth_deficit_max=float(deficits.max()),
        shrinking_h=float(seen_h[phases == Phase.SHRINKING].sum()),
        recovering_h=float(seen_h[phases == Phase.RECOVERING].sum()),
        growing_h=float(seen_h[phases == Phase.GROWING].sum()),
    )
    maximum = max(float(sizes.values.max()), -np.inf if memory.maximum is None else memory.maximum)
    return DayStep(day, replace(memory, maximum=maximum), sizes, deficits, phases.tolist())
