"""What is known of one day, and the columns in which it is exported."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime

from monitor.irrigation.calibration import Calibration, Score
from monitor.irrigation.dose_words import Dose
from monitor.irrigation.plan import Standing, StressBand
from monitor.irrigation.response import Response
from monitor.irrigation.verdict import Cause, State
from monitor.readings import Floats, Readings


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
    demand: float | None = None  # how hard the weather drew water, against a usual day
    rebound: str = ""
    soil_water_pct: float | None = None  # at dawn
    soil_kpa: float | None = None
    soil: str = ""  # drying or wet, on a day of thirst
    ripe: bool = False
    band: StressBand | None = None  # of the plan
    standing: Standing | None = None
    response: Response | None = None  # to the waterings since the last dawn, other than a timer's shots
    dose: Dose | None = None
    daily_minutes: float | None = None
    daily_litres: float | None = None
    stem_mpa: float | None = None  # at midday, once a pressure chamber has calibrated it
    stem_mpa_low: float | None = None  # the 90 % interval
    stem_mpa_high: float | None = None
    scores: tuple[Score, ...] = ()  # of the day's pressure readings
    fit: Calibration | None = None  # on a day that has changed it


CYCLE_COLUMNS = ("min", "max", "predawn", "shrinkage", "night_recovery", "growth", "deficit")
CURVE_COLUMNS = ("zero_growth_deficit_min", "zero_growth_deficit_max", "shrinking_h", "recovering_h", "growing_h")
STRESS_COLUMNS = ("stress", "stress_low", "stress_high")
ADVICE_COLUMNS = (
    *("date", "series", "min", "max", "shrinkage", "growth", "deficit", "state", "reason"),
    *("dawn", "predawn", "night_recovery", *CURVE_COLUMNS, "vpd_kpa"),
)
DOSE_COLUMNS = ("daily_minutes", "daily_litres")
STEM_COLUMNS = ("stem_mpa", "stem_mpa_low", "stem_mpa_high")
DAY_COLUMNS = (*ADVICE_COLUMNS, *STRESS_COLUMNS, *DOSE_COLUMNS, *STEM_COLUMNS)
PHASE_COLUMNS = ("time", "series", "size", "zero_growth_deficit", "phase")


@dataclass(frozen=True)
class DayStep:
    day: Day
    sizes: Readings  # the day's, cleaned
    zero_growth_deficits: Floats
    phases: list[str]

    def phase_rows(self, series: str) -> Iterator[dict[str, object]]:
        times = (datetime.fromtimestamp(time_s, UTC) for time_s in self.sizes.times_s)
        for time_of, *rest in zip(times, self.sizes.values, self.zero_growth_deficits, self.phases, strict=True):
            yield dict(zip(PHASE_COLUMNS, (time_of, series, *rest), strict=True))
