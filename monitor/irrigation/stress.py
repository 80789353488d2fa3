"""Takes each day's dawn and afternoon to the estimate. That does not change the rule's state."""

from dataclasses import dataclass, field, replace
from statistics import median

import numpy as np

from monitor.irrigation import cycle
from monitor.irrigation.artefacts import moved_by_day_pct, was_knocked
from monitor.irrigation.course import Course, pass_day, pass_night
from monitor.irrigation.cycle import Window
from monitor.irrigation.dawns import Memory
from monitor.irrigation.estimate import HalfDay, Stress
from monitor.irrigation.observations import Afternoon, Dawn
from monitor.irrigation.settings import Settings
from monitor.irrigation.surroundings import Air
from monitor.readings import DAY_S, HOUR_S, NoteKind, Readings, Series

_SLOW_NOISE_VARIANCE = 0.5  # over that of one reading: the part that averaging does not shrink
_LEAST_STEP = 5  # times the noise of a reading
# After dawn.
AFTERNOON_S = (5 * HOUR_S, 11 * HOUR_S)  # before this, the dip says too little
DEEPEST_DIP_S = 9.5 * HOUR_S
_AFTERNOON_MEAN_S = 3 * HOUR_S


@dataclass
class StressReader:
    """Reads one season's days in order."""

    series: Series
    settings: Settings
    course: Course = field(default_factory=Course)
    air: Air = field(default_factory=Air)
    afternoon: Afternoon | None = None  # yesterday's

    def read(self, memory: Memory, hourly: Readings, window: Window, now_s: float, *, has_dawn: bool) -> Stress | None:
        """`memory` has taken in today's dawn, if there was one."""
        if has_dawn and memory.history.dawns == 1:  # the rule learns afresh after a long gap
            self.course = Course()
        dawn_s, dawn = window.dawn_s, self._dawn(memory, hourly, window) if has_dawn else None
        night = HalfDay(watered=self._was_watered(dawn_s + DEEPEST_DIP_S - DAY_S, dawn_s))
        self.course = pass_night(self.course, dawn, night, self.settings)

        self.afternoon = _read_afternoon(memory, hourly, self.series) if has_dawn else None
        self.air, demand = self.air.after(self.series, dawn_s, now_s)
        day = HalfDay(watered=self._was_watered(dawn_s, min(dawn_s + DEEPEST_DIP_S, now_s)), demand=demand)
        self.course = pass_day(self.course, self.afternoon, day)
        # Without a watered week there is nothing to be a multiple of, and ripe berries no longer follow the stem.
        is_known = has_dawn and self.course.known_watered and not memory.stage.ended_s
        return self.course.belief.stress() if self.course.belief and is_known else None

    def _dawn(self, memory: Memory, hourly: Readings, window: Window) -> Dawn:
        read, afternoon = memory.history.recent[-1], self.afternoon
        since_s = afternoon.time_s - _AFTERNOON_MEAN_S / 2 if afternoon else window.start_s - read.days * DAY_S
        dawn = Dawn(
            read.time_s,
            change=read.change,
            days=read.days,
            noise=read.noise,
            step=_step(memory, hourly, since_s, window.end_s),
            has_gap=cycle.has_gap(hourly, since_s, window.end_s),
            wet=read.wet,
            watered=read.watered,
            loss_may_be_movement=read.loss_may_be_movement,
        )
        if afternoon is None or read.change is None or read.days > 1:
            return dawn
        dip = read.change * afternoon.days_since_predawn - afternoon.change
        return replace(dawn, dip=dip, night_change=read.change - afternoon.change)

    def _was_watered(self, start_s: float, end_s: float) -> bool:
        return any(note.kind == NoteKind.WATERED for note in self.series.noted(start_s, end_s))


def _read_afternoon(memory: Memory, hourly: Readings, series: Series) -> Afternoon | None:
    """Of the last dawn's day: the hours around the deepest dip, or the latest ones before it."""
    assert memory.last
    window = memory.last.window
    seen = hourly.between(*(window.dawn_s + after_s for after_s in AFTERNOON_S))
    if not len(seen) or window.end_s > seen.times_s[0] or any(at_s <= seen.times_s[-1] for at_s in memory.breaks_s):
        return None
    if was_knocked(memory.view, series.spacing_pct, window.end_s, seen.times_s[-1] + 1):
        return None
    seen = seen[seen.times_s > seen.times_s[-1] - _AFTERNOON_MEAN_S + HOUR_S / 2]
    time_s, change = float(seen.times_s.mean()), float(seen.values.mean()) - memory.last.size
    spacing_pct = series.spacing_pct.between(seen.times_s[0] - HOUR_S / 2, seen.times_s[-1] + HOUR_S / 2).mean()
    if spacing_pct is not None and memory.view.spacing_pct is not None:
        change -= moved_by_day_pct(memory.view, change, spacing_pct - memory.view.spacing_pct)
    return Afternoon(
        time_s,
        change,
        days_since_predawn=(time_s - (window.start_s + window.end_s) / 2) / DAY_S,
        progress=min((time_s - window.dawn_s) / DEEPEST_DIP_S, 1.0),
        noise=median(memory.noises or (0.0,)) * float(np.sqrt(1 / len(seen) + _SLOW_NOISE_VARIANCE)),
        step=_step(memory, hourly, window.start_s, seen.times_s[-1] + 1),
        has_gap=cycle.has_gap(hourly, window.start_s, time_s),
    )


def _step(memory: Memory, hourly: Readings, start_s: float, end_s: float) -> float:
    step = cycle.sudden_step(hourly, start_s, end_s)
    return step if abs(step) > _LEAST_STEP * median(memory.noises or (0.0,)) else 0.0
