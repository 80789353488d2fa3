"""Finds each day's dawn, and reads it and the afternoon from the sizes. What they mean is for others to say."""

from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, tzinfo
from statistics import median

import numpy as np
from astral import Observer
from astral.sun import sunrise

from monitor.irrigation import cycle
from monitor.irrigation.artefacts import PictureMemory, clear_artefacts, is_tight, moved_by_day_pct, was_knocked
from monitor.irrigation.cleaning import SensorMemory
from monitor.irrigation.cycle import PredawnWindow, Rhythm
from monitor.irrigation.liveness import Liveness, check_liveness
from monitor.irrigation.observations import WEEK_DAWNS, Afternoon, Dawn, Morning
from monitor.irrigation.settings import Settings
from monitor.readings import DAY_S, HOUR_S, NoteKind, Readings, Series

_KEPT_S = 2 * DAY_S  # of hourly sizes; a note counts for as long
_DAWN_HELD_S = 3 * DAY_S  # after the last dawn that was read, its hour must not move unseen
_USUAL_DAWN = time(6, 30)
_WET_HUMIDITY_PCT = 95
_WET_WITHIN_S = 6 * HOUR_S  # before dawn
_HUMID_HOUSE = (10, 14)  # where so many of so many dawns are humid, the wet size is the normal one
_SLOW_NOISE_VARIANCE = 0.5  # over that of one reading: the part that averaging does not shrink
_LEAST_STEP = 5  # times the noise of a reading
# After dawn.
_MORNING_S = (4 * HOUR_S, 7 * HOUR_S)
AFTERNOON_S = (5 * HOUR_S, 11 * HOUR_S)  # before this, the dip says too little
DEEPEST_DIP_S = 9.5 * HOUR_S
_AFTERNOON_MEAN_S = 3 * HOUR_S


@dataclass(frozen=True)
class LastDawn:
    window: PredawnWindow
    size: float
    afternoon: Afternoon | None = None  # that followed it


@dataclass(frozen=True)
class CurveMemory:
    """What is remembered of the curve itself."""

    sensor: SensorMemory = field(default_factory=SensorMemory)
    hourly: Readings = field(default_factory=Readings)  # the last two days, cleaned
    interval_s: float = HOUR_S
    noises: tuple[float, ...] = ()
    humid: tuple[bool, ...] = ()  # recent dawns
    liveness: Liveness = field(default_factory=Liveness)
    maximum: float | None = None
    rhythm: Rhythm = field(default_factory=Rhythm)
    picture: PictureMemory = field(default_factory=PictureMemory)
    last: LastDawn | None = None
    breaks_s: tuple[float, ...] = ()  # not yet followed by a dawn

    @property
    def noise(self) -> float:
        """Of one hourly reading; 0 where the readings are too sparse to tell."""
        return median(self.noises or (0.0,))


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
    memory: CurveMemory, hourly: Readings, window: PredawnWindow, series: Series, usual_dip: float, pace: float
) -> tuple[CurveMemory, Dawn | None, str]:
    """The dawn, if it can be read, and a remark on the picture. `pace` is the recent growth."""
    # Only readings since the last disturbance can be compared with the days to come.
    broken_s = max((at_s for at_s in memory.breaks_s if at_s < window.end_s), default=None)
    usable = hourly if broken_s is None else hourly.between(broken_s, np.inf)
    size = cycle.predawn_size(usable, window)
    if size is None:
        return memory, None, ""
    fall = memory.last.size - size if memory.last else 0.0
    liveness = check_liveness(memory.liveness, usable, window.end_s, memory.noise, usual_dip, fall)
    memory = replace(memory, liveness=liveness)
    if liveness.is_dead:
        return memory, None, ""

    dawn, humid = _surroundings(memory, usable, window, series)
    last = memory.last
    if last and broken_s is None:
        dawn = replace(dawn, change=size - last.size, days=max(round((window.dawn_s - last.window.dawn_s) / DAY_S), 1))
        since_s = last.afternoon.time_s - _AFTERNOON_MEAN_S / 2 if last.afternoon else last.window.start_s
        has_gap = cycle.has_gap(hourly, since_s, window.end_s)
        dawn = replace(dawn, step=_step(memory, hourly, since_s, window.end_s), has_gap=has_gap)
    picture, dawn, remark = clear_artefacts(memory.picture, dawn, pace, series, usable, window)
    if last and last.afternoon and dawn.change is not None and dawn.days == 1:
        afternoon = last.afternoon
        dawn = replace(
            dawn,
            dip=afternoon.dip(dawn.change),
            morning_dip=afternoon.morning.dip(dawn.change) if afternoon.morning else None,
            night_change=dawn.change - afternoon.change,
        )
    memory = replace(
        memory,
        picture=picture,
        humid=(*memory.humid, humid)[-_HUMID_HOUSE[1] :],
        last=LastDawn(window, size),
        breaks_s=tuple(at_s for at_s in memory.breaks_s if at_s >= window.end_s),
    )
    return memory, dawn, remark


def read_afternoon(memory: CurveMemory, hourly: Readings, series: Series) -> Afternoon | None:
    """Of the last dawn's day: the hours around the deepest dip, or the latest ones before it."""
    assert memory.last
    window = memory.last.window
    seen = hourly.between(*(window.dawn_s + after_s for after_s in AFTERNOON_S))
    if not len(seen) or window.end_s > seen.times_s[0] or any(at_s <= seen.times_s[-1] for at_s in memory.breaks_s):
        return None
    if was_knocked(memory.picture, series.spacing_pct, window.end_s, seen.times_s[-1] + 1):
        return None
    seen = seen[seen.times_s > seen.times_s[-1] - _AFTERNOON_MEAN_S + HOUR_S / 2]
    time_s, change = float(seen.times_s.mean()), float(seen.values.mean()) - memory.last.size
    spacing_pct = series.spacing_pct.between(seen.times_s[0] - HOUR_S / 2, seen.times_s[-1] + HOUR_S / 2).mean()
    if spacing_pct is not None and memory.picture.spacing_pct is not None:
        change -= moved_by_day_pct(memory.picture, change, spacing_pct - memory.picture.spacing_pct)
    return Afternoon(
        time_s,
        change,
        days_since_predawn=window.days_since(time_s),
        progress=min((time_s - window.dawn_s) / DEEPEST_DIP_S, 1.0),
        noise=memory.noise * float(np.sqrt(1 / len(seen) + _SLOW_NOISE_VARIANCE)),
        step=_step(memory, hourly, window.start_s, seen.times_s[-1] + 1),
        has_gap=cycle.has_gap(hourly, window.start_s, time_s),
        # A tight bunch that sags after a usual morning looks just like a pot that runs dry.
        morning=None
        if is_tight(memory.picture)
        else _read_morning(memory.last, hourly.between(-np.inf, seen.times_s[0])),
    )


def _read_morning(last: LastDawn, hourly: Readings) -> Morning | None:
    seen = hourly.between(*(last.window.dawn_s + after_s for after_s in _MORNING_S))
    if not len(seen):
        return None
    return Morning(float(seen.values.mean()) - last.size, last.window.days_since(float(seen.times_s.mean())))


def _step(memory: CurveMemory, hourly: Readings, start_s: float, end_s: float) -> float:
    step = cycle.sudden_step(hourly, start_s, end_s)
    return step if abs(step) > _LEAST_STEP * memory.noise else 0.0


def _surroundings(memory: CurveMemory, hourly: Readings, window: PredawnWindow, series: Series) -> tuple[Dawn, bool]:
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
        noise = max(memory.noise, stated) * float(np.sqrt(2 / count + _SLOW_NOISE_VARIANCE))
    dawn = Dawn(
        window.dawn_s,
        noise=noise,
        wet=(humid and sum(memory.humid) < _HUMID_HOUSE[0]) or NoteKind.SPRAYED in kinds,
        watered=NoteKind.WATERED in kinds,
    )
    return dawn, humid


def remember_curve(
    memory: CurveMemory, hourly: Readings, today: Readings, window: PredawnWindow, end_s: float, *, follow_rhythm: bool
) -> CurveMemory:
    noise = cycle.reading_noise(today, memory.hourly)
    hourly = hourly[min(int(np.searchsorted(hourly.times_s, end_s - _KEPT_S)), max(len(hourly) - 2, 0)) :]
    memory = replace(
        memory,
        hourly=hourly,
        interval_s=usual_interval_s(hourly, memory.interval_s) if len(today) else memory.interval_s,
        noises=memory.noises if noise is None else (*memory.noises, noise)[-WEEK_DAWNS:],
    )
    if not follow_rhythm or not len(today) or memory.liveness.is_dead:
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
    return replace(
        memory, rhythm=rhythm, last=replace(last, size=size), picture=replace(memory.picture, spacing_pct=None)
    )
