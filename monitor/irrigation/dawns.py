"""Finds each day's dawn and brings what the rule needs to it, from the memory of earlier days."""

from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, tzinfo
from statistics import median

import numpy as np
from astral import Observer
from astral.sun import sunrise

from monitor.irrigation import cycle, stages
from monitor.irrigation.artefacts import View, clear_artefacts
from monitor.irrigation.cleaning import Sensor
from monitor.irrigation.cycle import Rhythm, Window
from monitor.irrigation.history import RECENT_DAWNS, Dawn, History, pace
from monitor.irrigation.settings import Settings
from monitor.irrigation.spells import judge_dawn
from monitor.irrigation.stages import Stage
from monitor.irrigation.verdict import Cause, Judgement, State, Verdict
from monitor.readings import DAY_S, HOUR_S, NoteKind, Readings, Series

_KEPT_S = 2 * DAY_S  # of hourly sizes; a note counts for as long
_DAWN_HELD_S = 3 * DAY_S  # after the last dawn that was read, its hour must not move unseen
_USUAL_DAWN = time(6, 30)
_WET_HUMIDITY_PCT = 95
_WET_WITHIN_S = 6 * HOUR_S  # before dawn
_HUMID_HOUSE = (10, 14)  # where so many of so many dawns are humid, the wet size is the normal one
_DEMAND_HOURS = (2, 12)  # after dawn
_SLOW_NOISE_VARIANCE = 0.5  # over that of one reading: the part that averaging does not shrink
_FLAT_RANGE = 0.1  # of a normal dip
_LEAST_WAVE = 4.5  # in standard errors; noise alone seldom passes it
_ALIVE_AGAIN = 1.6  # times those limits, so that noise does not bring a dead series back for a day
_LEAST_REFILL = 0.2  # of a normal dip
_NO_CYCLE = "The size shows no daily cycle, so nothing can be said. Check that the picture or sensor is not frozen."


@dataclass(frozen=True)
class LastDawn:
    window: Window
    size: float
    growth: float | None = None  # as read


@dataclass(frozen=True)
class Memory:
    sensor: Sensor = field(default_factory=Sensor)
    hourly: Readings = field(default_factory=Readings)  # the last two days, cleaned
    interval_s: float = HOUR_S
    noises: tuple[float, ...] = ()
    humid: tuple[bool, ...] = ()  # recent dawns
    flat: bool = False  # the last day had no cycle
    maximum: float | None = None
    rhythm: Rhythm = field(default_factory=Rhythm)
    history: History = field(default_factory=History)
    view: View = field(default_factory=View)
    stage: Stage = field(default_factory=Stage)
    last: LastDawn | None = None
    breaks_s: tuple[float, ...] = ()  # not yet followed by a dawn


def midnight_s(day: date, timezone: tzinfo) -> float:
    return datetime.combine(day, time(), timezone).timestamp()


def usual_interval_s(hourly: Readings, otherwise: float) -> float:
    return max(float(np.median(np.diff(hourly.times_s))), HOUR_S) if len(hourly) > 1 else otherwise


def dawn_of(rhythm: Rhythm, today: date, settings: Settings) -> float:
    if settings.position:
        try:
            return sunrise(Observer(*settings.position), today, settings.timezone).timestamp()
        except ValueError:  # polar day or night
            pass
    if rhythm.dawn_s is None:
        return datetime.combine(today, _USUAL_DAWN, settings.timezone).timestamp()
    start_s = midnight_s(today, settings.timezone)
    return start_s + (rhythm.dawn_s - start_s) % DAY_S


def read_dawn(
    memory: Memory, hourly: Readings, window: Window, series: Series, settings: Settings
) -> tuple[Memory, Verdict, Judgement | None]:
    # Only readings since the last disturbance can be compared with the days to come.
    broken_s = max((at_s for at_s in memory.breaks_s if at_s < window.end_s), default=None)
    usable = hourly if broken_s is None else hourly.between(broken_s, np.inf)
    size = cycle.predawn_size(usable, window)
    if size is None:
        reason = "There is no usable reading in the hours before dawn, so nothing can be said."
        return memory, Verdict(State.UNKNOWN, reason, Cause.NO_DAWN), None
    if _is_flat(memory, usable.between(window.end_s - DAY_S, window.end_s)):
        return replace(memory, flat=True), Verdict(State.UNKNOWN, _NO_CYCLE, Cause.NO_DAWN), None

    dawn, humid = _surroundings(memory, usable, window, series)
    if memory.last and broken_s is None:
        dawn = _compared(dawn, memory.last, memory.history, size, usable, window)
    view, cleared, remark = clear_artefacts(memory.view, dawn, pace(memory.history.recent), series, usable, window)
    history, judgement = judge_dawn(memory.history, cleared, settings)
    memory = replace(
        memory,
        history=history,
        view=view,
        flat=False,
        humid=(*memory.humid, humid)[-_HUMID_HOUSE[1] :],
        last=LastDawn(window, size, dawn.growth),
        breaks_s=tuple(at_s for at_s in memory.breaks_s if at_s >= window.end_s),
        stage=stages.advance_growth(memory.stage, history, judgement.yardstick),
    )
    return memory, judgement.verdict, replace(judgement, remark=remark)


def _is_flat(memory: Memory, day: Readings) -> bool:
    """Whether a day's readings are stuck, or hold no more of a cycle than noise would."""
    if len(day) > 3 and np.ptp(day.values) <= 1e-9 * abs(day.values[0]):
        return True
    fit = cycle.fit_wave(day)
    if fit is None:
        return False
    margin = _ALIVE_AGAIN if memory.flat else 1
    error = median(memory.noises or (0.0,)) * float(np.sqrt(2 / len(day)))
    return fit.range < margin * _FLAT_RANGE * memory.history.normal.dip or abs(fit.wave) < margin * _LEAST_WAVE * error


def _surroundings(memory: Memory, hourly: Readings, window: Window, series: Series) -> tuple[Dawn, bool]:
    """The dawn's noise, weather and diary, and whether its air was humid."""
    since_s = max(memory.last.window.start_s if memory.last else -np.inf, window.start_s - _KEPT_S)
    kinds = {note.kind for note in series.noted(since_s, window.start_s)}
    humidity = series.humidity_pct.between(window.end_s - _WET_WITHIN_S, window.end_s).mean() or 0
    fogged = np.any((series.fogged_s >= window.end_s - _WET_WITHIN_S) & (series.fogged_s < window.end_s))
    humid = bool(humidity >= _WET_HUMIDITY_PCT or fogged)
    noise = None
    if memory.noises and not window.sparse:
        stated = series.noise.between(window.start_s, window.end_s).mean() or 0
        count = len(hourly.between(window.start_s, window.end_s))
        noise = max(median(memory.noises), stated) * float(np.sqrt(2 / count + _SLOW_NOISE_VARIANCE))
    dawn = Dawn(
        window.dawn_s,
        noise=noise,
        demand=water_demand(series, window.day_before, window.start_s),
        wet=(humid and sum(memory.humid) < _HUMID_HOUSE[0]) or NoteKind.SPRAYED in kinds,
        watered=NoteKind.WATERED in kinds,
    )
    return dawn, humid


def _compared(dawn: Dawn, last: LastDawn, history: History, size: float, hourly: Readings, window: Window) -> Dawn:
    days = max(round((window.dawn_s - last.window.dawn_s) / DAY_S), 1)
    growth = (size - last.size) / days
    # A step down must not pass for a deeper dip, so a fall counts as the day's trend only if yesterday had it too.
    trend = max(growth, growth if last.growth is None else last.growth)
    refill = cycle.night_refill(hourly, window, size, 0.0) or 0.0
    one_step = cycle.largest_step_down(hourly, window) > (pace(history.recent) - growth) / 2
    return replace(
        dawn,
        change=size - last.size,
        days=days,
        dip=cycle.night_refill(hourly, window, size, trend),
        gradual=days == 1 and not one_step and refill > _LEAST_REFILL * history.normal.dip,
    )


def water_demand(series: Series, window: Window, until_s: float) -> float | None:
    """How hard the day drew water: the control's dip if there is one, else the daytime VPD."""
    if series.control is not None:
        return series.control.between(window.dawn_s - DAY_S / 2, min(window.dawn_s + DAY_S / 2, until_s)).mean()
    start_s, end_s = (window.dawn_s + hours * HOUR_S for hours in _DEMAND_HOURS)
    return series.vpd_kpa.between(start_s, min(end_s, until_s)).mean()


def remember_curve(
    memory: Memory, hourly: Readings, today: Readings, window: Window, end_s: float, settings: Settings
) -> Memory:
    noise = cycle.reading_noise(today, memory.hourly)
    hourly = hourly[min(int(np.searchsorted(hourly.times_s, end_s - _KEPT_S)), max(len(hourly) - 2, 0)) :]
    memory = replace(
        memory,
        hourly=hourly,
        interval_s=usual_interval_s(hourly, memory.interval_s) if len(today) else memory.interval_s,
        noises=memory.noises if noise is None else (*memory.noises, noise)[-RECENT_DAWNS:],
    )
    # Thirst bends the cycle, and a dawn that followed it would hide the deficit.
    if settings.position or not len(today) or memory.flat or (memory.history.healthy and not memory.history.calm):
        return memory
    rhythm = cycle.advance_rhythm(memory.rhythm, hourly.between(max(memory.breaks_s, default=-np.inf), np.inf))
    last = memory.last
    if last is None or rhythm.dawn_s is None or abs(cycle.time_of_day_apart_s(rhythm.dawn_s, window.dawn_s)) < 1:
        return replace(memory, rhythm=rhythm)
    # Dawn has moved: read today again at the new hour, so that tomorrow is compared like with like.
    moved = replace(window, dawn_s=end_s - DAY_S + (rhythm.dawn_s - end_s) % DAY_S)
    size = cycle.predawn_size(hourly, moved)
    if size is None or last.window.dawn_s != window.dawn_s:
        keep = memory.rhythm.dawn_s if last.window.dawn_s > end_s - _DAWN_HELD_S else rhythm.dawn_s
        return replace(memory, rhythm=replace(rhythm, dawn_s=keep))
    return replace(memory, rhythm=rhythm, last=replace(last, size=size), view=replace(memory.view, spacing_pct=None))
