"""Six weeks of a bunch's hourly size, with one thing happening to it. Sizes and dates are drawn at random.

Sizes are 100 ln(area). The magnitudes are assumed from reports on grapes and from altered photos, not measured.
"""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from models.ellipses import Floats
from models.synthetic.weather import wander

DAYS = 42
_HOURS = np.arange(24.0 * DAYS)
_DAY_OF = _HOURS / 24


class Plot(StrEnum):
    LAG_PHASE = "watered_lag_phase"
    MUGGY_NIGHT = "watered_muggy_night"
    MUGGY_DAYS = "watered_muggy_days"
    EVERY_THIRD_NIGHT = "watered_every_third_night"
    NEW_LAMP = "watered_new_lamp"
    DEFOCUS = "watered_defocus"
    SMALL_KNOCK = "watered_small_knock"
    HEATWAVE = "watered_heatwave"
    COLD_WEEK = "watered_cold_week"
    MUGGY_THEN_HOT = "watered_muggy_then_hot"
    KNOCK_THEN_HOT = "watered_knock_then_hot"
    DRY_SUDDENLY = "dry_suddenly"
    DRY_IN_LAG_PHASE = "dry_in_lag_phase"
    DRY_FROM_THE_START = "dry_from_the_start"
    STALLED_SLOWLY = "stalled_slowly"
    FROZEN_PICTURE = "dead_frozen_picture"
    WHITE_SHRIVEL = "white_shrivel"

    @property
    def watered(self) -> bool:
        return self.startswith("watered")


@dataclass(frozen=True)
class Story:
    plot: Plot
    sizes_pct: Floats  # (24 * DAYS,), from midnight
    event_day: int  # counted from 0; the first dawn that can show the event is the next day's


def tell_story(plot: Plot, seed: int) -> Story:
    rng = np.random.default_rng([seed, list(Plot).index(plot)])
    draw = rng.uniform

    def whole(least: int, beyond: int) -> int:
        return int(rng.integers(least, beyond))

    dawn_h, usual_dip, usual_growth = draw(5, 7), draw(1.0, 2.2), draw(1.0, 2.5)
    lag_from, lag_takes = draw(8, 13), draw(3, 7)
    # A mishap may come at any stage; a drought in the lag phase has to wait for it.
    event_day = whole(21, 28) if plot in (Plot.DRY_IN_LAG_PHASE, Plot.WHITE_SHRIVEL) else whole(10, 28)
    dawn = event_day + dawn_h / 24
    since_dawn_h = (_HOURS - dawn_h) % 24

    growth = usual_growth + (draw(0, 0.12) - usual_growth) * _ramp(lag_from, lag_takes)  # a day
    depth, offset = np.ones(len(_HOURS)), np.zeros(len(_HOURS))  # the dip over the usual one; all that is not growth

    def muggy(start: float, days: float) -> None:
        offset[:] += draw(0.4, 1.2) * (_ramp(start - 0.4, 0.3) - _ramp(start + days, 0.3))
        depth[_spell(start, days)] = draw(0.25, 0.5)

    def hot(start: float, days: float) -> None:
        offset[:] -= draw(0.1, 0.35) * usual_dip * (_ramp(start, draw(0.5, 1.5)) - _ramp(start + days, 1))
        depth[_spell(start, days)] = draw(1.7, 2.6)

    match plot:
        case Plot.MUGGY_NIGHT:
            offset += draw(0.3, 1.2) * (_ramp(dawn - 0.4, 0.3) - _ramp(dawn + 0.1, draw(0.2, 1)))
        case Plot.MUGGY_DAYS:
            muggy(dawn, whole(2, 6))
        case Plot.EVERY_THIRD_NIGHT:
            since_water = (_DAY_OF - dawn + draw(0.2, 0.4)) % 3
            offset += draw(0.4, 1.1) * np.minimum(since_water / 0.15, 1) * np.exp(-since_water / draw(1, 2))
        case Plot.NEW_LAMP:
            offset += draw(0.3, 0.9) * rng.choice([-1, -1, 1]) * (since_dawn_h > 12) * _spell(dawn)
        case Plot.DEFOCUS:
            offset -= draw(0.6, 1.5) * _ramp(dawn + draw(0, 1), draw(0.05, 2))
        case Plot.SMALL_KNOCK:
            offset -= draw(0.4, 1.6) * _spell(dawn + draw(0, 1))
        case Plot.HEATWAVE:
            hot(dawn, whole(3, 7))
        case Plot.MUGGY_THEN_HOT:
            muggy(dawn, days := whole(2, 5))
            hot(dawn + days, whole(2, 5))
        case Plot.KNOCK_THEN_HOT:
            offset -= draw(0.4, 1.6) * _spell(dawn + draw(0, 1))
            hot(dawn + whole(4, 9), whole(2, 5))
        case Plot.COLD_WEEK:
            cold = _spell(dawn, whole(5, 10))
            growth, depth = usual_growth * np.where(cold, draw(0.05, 0.25), 1), np.where(cold, draw(0.35, 0.7), 1)
        case Plot.DRY_SUDDENLY:
            dry = _spell(dawn + draw(0, 0.25))
            growth, depth = np.where(dry, -draw(0.8, 2), usual_growth), np.where(dry, draw(1.3, 2.4), 1)
        case Plot.DRY_IN_LAG_PHASE:
            growth = np.where(_spell(dawn), -draw(0.3, 0.7), growth)
            depth += draw(0.5, 1.2) * _ramp(dawn, draw(0.1, 2))
        case Plot.DRY_FROM_THE_START:
            growth, depth = np.full(len(_HOURS), -draw(0.25, 0.8)), depth * draw(1.6, 2.6)
        case Plot.STALLED_SLOWLY:
            stalled = _ramp(draw(8, 14), draw(12, 21))
            growth, depth = usual_growth * (1 - stalled), 1 + draw(0.7, 1.5) * stalled
        case Plot.FROZEN_PICTURE if rng.random() < 0.5:
            growth = np.full(len(_HOURS), usual_growth)
        case Plot.WHITE_SHRIVEL:
            growth = np.where(_spell(dawn), usual_growth * draw(0.3, 0.6), growth)
            growth = np.where(_spell(dawn + draw(7, 10)), -draw(0.3, 0.9), growth)
            depth -= draw(0.6, 0.8) * _ramp(dawn, 3)

    weather = np.exp(wander(rng, DAYS + 1, draw(0.1, 0.2), memory=1))[((_HOURS - dawn_h) // 24 + 1).astype(int)]
    shape = np.sin(np.pi * np.minimum(since_dawn_h / draw(17, 22), 1)) ** 2
    sizes = np.cumsum(growth) / 24 + offset - usual_dip * weather * depth * shape
    noise = draw(0.04, 0.15)
    sizes += wander(rng, len(_HOURS), draw(0.3, 0.7) * noise, memory=24)
    if plot == Plot.FROZEN_PICTURE:
        frozen = _spell(dawn + draw(0, 0.75))
        sizes[frozen] = sizes[frozen][0]
    return Story(plot, sizes + rng.normal(0, noise, len(_HOURS)), event_day)


def _ramp(start_day: float, days: float) -> Floats:
    """From 0 to 1."""
    return np.asarray(np.clip((_DAY_OF - start_day) / days, 0, 1))


def _spell(start_day: float, days: float = np.inf) -> np.typing.NDArray[np.bool_]:
    return (start_day <= _DAY_OF) & (start_day + days > _DAY_OF)
