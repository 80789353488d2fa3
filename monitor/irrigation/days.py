"""A size series in, days with a stress, a state and a reason out.

    read the dawn  ->  estimate  ->  decide  ->  dose  ->  explain

Each day is read from its own readings and what is remembered of the days before, so advice never depends on later data
and a replay equals the live run.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta, tzinfo
from itertools import pairwise

import numpy as np

from monitor.irrigation import cycle, dawns, stages
from monitor.irrigation.calibration import MIDDAY_S, Calibration, Midday, Pair, calibrate
from monitor.irrigation.cleaning import Cleaned, clean_day
from monitor.irrigation.cycle import Phase, PredawnWindow
from monitor.irrigation.daily_doses import DoseMemory, dose_at_dawn, taught_by_dose
from monitor.irrigation.dawns import AFTERNOON_S, DEEPEST_DIP_S, CurveMemory, midnight_s
from monitor.irrigation.day import Day, DayStep
from monitor.irrigation.decide import Findings, Situation, decide, standing_of
from monitor.irrigation.estimate import HalfDay
from monitor.irrigation.explain import explain, explain_watering
from monitor.irrigation.observations import WEEK_DAWNS, Dawn, growths, pace
from monitor.irrigation.plan import StemBand, band_on
from monitor.irrigation.plant_memory import Deficit, PlantMemory, doubt_reference, pass_day, pass_night
from monitor.irrigation.response import Result, response_to
from monitor.irrigation.seasons import season_starts_s
from monitor.irrigation.settings import Settings
from monitor.irrigation.soil import Probe, SoilFinding, SoilLevel, find_soil, judge_soil, with_shrivel
from monitor.irrigation.stages import Stage
from monitor.irrigation.surroundings import Air, at_dawn
from monitor.irrigation.timers import is_raised, shots_between
from monitor.irrigation.verdict import Cause, State, Verdict
from monitor.readings import DAY_S, HOUR_S, NEW_SEASON_AFTER_S, Control, NoteKind, Readings, Series
from monitor.sensor_quality import Quantity

_RELEARN_AFTER_S = 14 * DAY_S  # without a dawn
DAYLIGHT_S = (2 * HOUR_S, 10 * HOUR_S)  # after dawn: when colour is judged
_DUE_SHARE = 0.9  # of the interval: a dawn is read once no further reading is due before it
_DISTURBING = (NoteKind.MOVED, NoteKind.THINNED)
_WELL_DAWNS = 14  # whose soil is remembered
# A deficit that is left after so many dawns without thirst or further loss came from the instrument.
_WRITTEN_OFF_AFTER_DAWNS = 3
_STILL_LOSING = 0.1  # dips
_READY_TO_DRY = 25  # times the usual chance, once a probe is drier than on any well day
_READY_AGAIN = 4  # and after thirst beyond doubt, since such a vine gets its water late or too little of it
_AGAIN_WITHIN_S = 12 * DAY_S
_BEYOND_DOUBT = 0.98  # a chance
_NO_PROBE = Probe()


def read_days(sizes: Readings | Series, settings: Settings, probe: Probe = _NO_PROBE) -> list[Day]:
    series = sizes if isinstance(sizes, Series) else Series(sizes)
    return [step.day for step in read_day_by_day(series, settings, probe)]


def read_day_by_day(series: Series, settings: Settings, probe: Probe = _NO_PROBE) -> Iterator[DayStep]:
    """Every day to the last reading."""
    for start_s, end_s in seasons_s(season_starts_s(series.sizes.times_s, series.notes), settings.timezone):
        yield from read_season(series, settings, probe, start_s, end_s)


def seasons_s(starts_s: Iterable[float], timezone: tzinfo) -> list[tuple[float, float]]:
    """Each season's start and end, at midnights. The first has no start, and the last no end."""
    midnights_s = sorted(
        {midnight_s(datetime.fromtimestamp(start_s, timezone).date(), timezone) for start_s in starts_s}
    )
    return list(pairwise([-np.inf, *midnights_s[1:], np.inf]))


def read_season(series: Series, settings: Settings, probe: Probe, start_s: float, end_s: float) -> Iterator[DayStep]:
    """The days of one of `seasons_s`. A long time without any attempt at a reading has no days."""
    attempts_s = np.sort(np.append(series.sizes.times_s, series.flagged_s))
    attempts_s = attempts_s[(attempts_s >= start_s) & (attempts_s < end_s)]
    if not len(attempts_s):
        return
    latest_s = end_s if np.isfinite(end_s) else float(attempts_s[-1])
    today = datetime.fromtimestamp(attempts_s[0], settings.timezone).date()
    series = settings.timers.with_shots_apart(series, attempts_s[0] - DAY_S, attempts_s[-1] + 1, settings.timezone)
    reader = SeasonReader(series, settings, probe, latest_s)
    while (today_s := midnight_s(today, settings.timezone)) <= attempts_s[-1]:
        next_attempt_s = attempts_s[np.searchsorted(attempts_s, today_s)]
        if next_attempt_s - today_s > NEW_SEASON_AFTER_S:
            today = datetime.fromtimestamp(next_attempt_s, settings.timezone).date()
        yield reader.read(today)
        today += timedelta(1)


def as_control(days: Iterable[Day]) -> Control:
    """A well-watered series' days, for another to be compared with."""
    rows = [(day.dawn.timestamp(), day.demand, day.growth) for day in days]
    times_s, demands, growths = np.array(rows, float).reshape(-1, 3).T
    return Control(Readings.tidy(times_s, demands), Readings.tidy(times_s, growths))


@dataclass
class SeasonReader:
    """Reads one season's days in order."""

    series: Series
    settings: Settings
    probe: Probe
    latest_s: float  # of the last attempt at a reading
    memory: CurveMemory = field(default_factory=CurveMemory)
    plant: PlantMemory = field(default_factory=PlantMemory)
    stage: Stage = field(default_factory=Stage)
    air: Air = field(default_factory=Air)
    well_soil: tuple[SoilLevel, ...] = ()  # at the last dawns without thirst
    before: Situation = Situation.LEARNING  # of the last day that had a dawn
    dawns_watched: int = 0  # in a row
    dawns_in_vain: int = 0  # since a watering that did not help
    called_s: float = -np.inf  # the last dawn at which thirst was beyond doubt
    demand: float | None = None  # yesterday's, as the air or a control showed it
    doses: DoseMemory = field(default_factory=DoseMemory)
    pairs: tuple[Pair, ...] = ()  # the pressure readings so far
    calibration: Calibration = field(default_factory=Calibration)
    yesterday: State = State.LEARNING
    # Where a logger's clock puts the afternoon after midnight: how to go through that day again, once it is known.
    unfinished: tuple[PlantMemory, Air, PredawnWindow, bool] | None = None

    def read(self, today: date) -> DayStep:
        series, timezone = self.series, self.settings.timezone
        start_s, end_s = midnight_s(today, timezone), midnight_s(today + timedelta(1), timezone)
        readings = series.sizes.between(start_s, end_s)
        self._begin(start_s, end_s, has_readings=len(readings) > 0)
        sensor, cleaned = clean_day(self.memory.sensor, readings)
        new_hourly = cleaned.sizes.hourly()
        hourly = self.memory.hourly + new_hourly
        if not self.plant.dawns:
            self.memory = replace(self.memory, interval_s=dawns.usual_interval_s(hourly, self.memory.interval_s))
        window = PredawnWindow(dawns.dawn_of(self.memory.rhythm, today, self.settings), self.memory.interval_s)
        moves_s = [note.time_s for note in series.noted(start_s, end_s) if note.kind in _DISTURBING]
        moves_s += series.breaks_s[(series.breaks_s >= start_s) & (series.breaks_s < end_s)].tolist()
        breaks_s = (*self.memory.breaks_s, *cleaned.breaks_s, *moves_s)
        self.memory = replace(self.memory, breaks_s=breaks_s)

        # Readings were paired with multiples of a watered state, so they go when that is learned afresh.
        forgets = not self.plant.dawns and bool(self.pairs)
        if forgets:
            self.pairs, self.calibration = (), Calibration()
        day = self._advise(today, hourly, window, end_s)
        day = replace(day, fit=self.calibration) if forgets else day
        self.plant, self.yesterday = taught_by_dose(self.plant, self.doses, day.dose, day.band), day.state
        dip = None if any(window.start_s <= at_s < end_s for at_s in breaks_s) else cycle.daytime_dip(hourly, window)
        day = replace(
            day,
            reason=" ".join([day.reason, *self._on_instrument(cleaned)]),
            shrinkage=dip.depth if dip and dip.whole else None,
            vpd_kpa=series.vpd_kpa.between(start_s, end_s).mean(),
        )
        step = _with_curve(day, self.memory, cleaned, start_s)

        maximum = self.memory.maximum
        if len(step.sizes):
            maximum = max(float(step.sizes.values.max()), -np.inf if maximum is None else maximum)
        # Thirst bends the cycle, and a dawn that followed it would hide the loss.
        follow = not self.settings.position and (day.state != State.IRRIGATE or not self.plant.known_watered)
        memory = dawns.remember_curve(self.memory, hourly, new_hourly, window, end_s, follow_rhythm=follow)
        self.memory = replace(memory, sensor=sensor, maximum=maximum)
        coloured = series.coloured.between(window.dawn_s + DAYLIGHT_S[0], min(window.dawn_s + DAYLIGHT_S[1], end_s))
        self.stage = stages.advance_colour(
            self.stage, float(np.median(coloured.values)) if len(coloured) else None, end_s
        )
        return step

    def _begin(self, start_s: float, end_s: float, *, has_readings: bool) -> None:
        if self.plant.week and start_s - self.plant.week[-1].time_s > _RELEARN_AFTER_S:
            self.plant, self.memory, self.unfinished = PlantMemory(), replace(self.memory, last=None), None
        # The first day also takes notes from shortly before it: a rig may be put up after veraison.
        is_first = self.stage.began_s is None
        for note in self.series.noted(start_s - NEW_SEASON_AFTER_S if is_first else start_s, end_s):
            if note.kind == NoteKind.NEW_SEASON:
                self.stage = Stage()
            elif note.time_s >= start_s or note.kind in (NoteKind.VERAISON, NoteKind.GREEN):
                self.stage = stages.apply_note(self.stage, note)
        if has_readings and self.stage.began_s is None:
            self.stage = replace(self.stage, began_s=start_s)

    def _advise(self, today: date, hourly: Readings, window: PredawnWindow, end_s: float) -> Day:
        dawn_s, now_s = window.dawn_s, min(self.latest_s, end_s - 1)
        soil, later_soil = (find_soil(self.probe, at_s, self.well_soil) for at_s in (dawn_s, max(now_s, dawn_s)))
        dawn, unread, remark = None, Situation.BEFORE_DAWN, ""
        if self.latest_s + _DUE_SHARE * window.interval_s >= window.end_s or self.latest_s >= end_s:
            dawn, remark = self._pass_night(hourly, window, soil)
            unread = Situation.NO_CYCLE if self.memory.liveness.is_dead else Situation.NO_DAWN
        plant, yesterdays_demand = self.plant, self.demand
        ends_tomorrow = dawn_s + AFTERNOON_S[1] > end_s
        self.unfinished = (plant, self.air, window, dawn is not None) if ends_tomorrow else None
        saw_afternoon = self._pass_day(hourly, window, now_s, later_soil, has_dawn=dawn is not None)

        doubt = stages.doubt_of(self.stage, dawn_s, shrinking=plant.deficit.size > 0)
        aim = band_on(self.settings.plan, today) if plant.known_watered and not self.stage.ended_s else None
        found = Findings(
            settings=self.settings,
            stage=self.stage,
            doubt=doubt if self.settings.berries else None,
            unread=None if dawn else unread,
            plant=plant,
            later=self.plant.belief if saw_afternoon else None,
            soil=soil,
            later_soil=later_soil,
            before=self.before,
            dawns_watched=self.dawns_watched,
            demand=yesterdays_demand,
            band=self.calibration.band_for(aim, dawn_s) if aim else None,
            first_stress=self.calibration.first_stress(dawn_s),
        )
        situation = decide(found)
        rebound = explain_watering(situation, found)
        remarks = [explain(situation, found), rebound, "" if self.stage.ended_s else remark]
        verdict = Verdict(situation.state, " ".join(filter(None, remarks)), situation.cause)
        is_ripe = situation in (Situation.RIPENING, Situation.SHRIVEL)
        if is_ripe:
            waterings_s = [note.time_s for note in self.series.notes if note.kind == NoteKind.WATERED]
            verdict = with_shrivel(verdict, judge_soil(self.probe, dawn_s, dawn_s, waterings_s))

        day = Day(today, **vars(verdict), dawn=datetime.fromtimestamp(dawn_s, self.settings.timezone), ripe=is_ripe)
        day = self._with_water(replace(day, band=found.band, standing=standing_of(situation, found)), found, window)
        if situation not in (Situation.RESTING, Situation.BEFORE_DAWN):
            day = self._with_soil(day, later_soil if situation.cause == Cause.DEEP_DIP else soil)
        if dawn is None:
            return day
        day = self._with_dawn(replace(day, rebound=rebound), dawn, hourly, window)
        self._remember(situation, found)
        # Without a watered week there is nothing to be a multiple of, and ripe berries no longer follow the stem.
        if self.plant.belief and self.plant.known_watered and not self.stage.ended_s:
            stress, demand = self.plant.belief.stress(), self.plant.belief.demand if saw_afternoon else None
            usual, low, high = (round(found.first_stress * one, 2) for one in (stress.median, stress.low, stress.high))
            day = replace(day, stress=usual, stress_low=low, stress_high=high, demand=demand)
        if self.stage.ended_s:
            return day
        day = self._with_pressure(day, dawn_s, saw_afternoon=saw_afternoon)
        if day.scores or isinstance(aim, StemBand):
            day = replace(day, reason=f"{day.reason} {self.calibration.request}".strip())
        return day

    def _with_pressure(self, day: Day, dawn_s: float, *, saw_afternoon: bool) -> Day:
        """The day's own readings count for its megapascals, and for the state from the next dawn on."""
        noted = self.series.noted(dawn_s + MIDDAY_S[0], dawn_s + MIDDAY_S[1])
        read = [(-note.stem_mpa, note.time_s) for note in noted if note.stem_mpa]
        if not (read or self.pairs):
            return day
        midday = Midday.of(dawn_s, self.plant.belief, self.plant.dawns, saw_afternoon=saw_afternoon)
        if pairs := [Pair(midday, *one) for one in read]:
            scores, self.pairs = tuple(map(self.calibration.score, pairs)), (*self.pairs, *pairs)
            self.calibration = calibrate(self.pairs)
            day = replace(day, scores=scores, fit=self.calibration)
        if self.plant.belief and (stem := self.calibration.potential(midday)):
            day = replace(day, stem_mpa=stem.median, stem_mpa_low=stem.low, stem_mpa_high=stem.high)
        return day

    def _with_water(self, day: Day, found: Findings, window: PredawnWindow) -> Day:
        """With the dose, and with what the last waterings did."""
        self.doses, dose = dose_at_dawn(self.doses, found, self.series, self.probe, window, self.latest_s)
        if dose:
            day = replace(day, dose=dose, daily_minutes=dose.daily_minutes, daily_litres=dose.daily_litres)
        since_s = window.day_before.start_s - DAY_S * (not found.unread and found.dawn.days > 1)
        watered_s = [
            note.time_s for note in self.series.noted(since_s, window.start_s) if note.kind == NoteKind.WATERED
        ]
        if not watered_s:
            return day
        change = None if found.unread or day.ripe else found.dawn.change
        rebounded = None if change is None or (change > 0 and not found.rebounded) else found.rebounded
        reached = self.probe.was_reached(watered_s[0], window.dawn_s)
        response = response_to(day.state, day.cause, self.yesterday, rebounded=rebounded, reached_probe=reached)
        # A vine that was watered in vain has been told so, but not what the probe saw.
        is_untold = day.cause != Cause.NO_REBOUND or (reached is not None and not day.ripe)
        if response.result == Result.NO_REBOUND and is_untold:
            day = replace(day, reason=f"{day.reason} The last watering: {response.words}.")
        return replace(day, response=response)

    def _pass_night(self, hourly: Readings, window: PredawnWindow, soil: SoilFinding) -> tuple[Dawn | None, str]:
        if self.unfinished:
            self.plant, self.air, yesterday, had_dawn = self.unfinished
            self._pass_day(hourly, yesterday, window.start_s, soil, has_dawn=had_dawn)
        plant, control = self.plant, self.series.control
        self.memory, dawn, remark = dawns.read_dawn(
            self.memory, hourly, window, self.series, plant.dip, pace(plant.week)
        )
        if dawn:
            control_growth = at_dawn(control.growth, window.dawn_s) if control else None
            had_shots = bool(shots_between(self.series.shots, window.dawn_s - DAY_S, window.dawn_s))
            dawn = replace(dawn, soil_is_dry=soil.is_dry, control_growth=control_growth, had_shots=had_shots)
        night = self._around(window.dawn_s + DEEPEST_DIP_S - DAY_S, window.dawn_s, soil)
        self.plant = pass_night(plant, dawn, night, self.settings)
        return dawn if self.plant.dawns else None, remark

    def _pass_day(
        self, hourly: Readings, window: PredawnWindow, now_s: float, soil: SoilFinding, *, has_dawn: bool
    ) -> bool:
        """Returns whether the afternoon was seen."""
        afternoon = dawns.read_afternoon(self.memory, hourly, self.series) if has_dawn else None
        if afternoon and self.memory.last:
            self.memory = replace(self.memory, last=replace(self.memory.last, afternoon=afternoon))
        self.air, shown = self.air.after(self.series, window.dawn_s, now_s)
        self.demand = shown[0] if shown else None
        day = self._around(window.dawn_s, min(window.dawn_s + DEEPEST_DIP_S, now_s), soil)
        self.plant = pass_day(self.plant, afternoon, replace(day, demand=shown), self.settings)
        return afternoon is not None

    def _around(self, start_s: float, end_s: float, soil: SoilFinding) -> HalfDay:
        watered = any(note.kind == NoteKind.WATERED for note in self.series.noted(start_s, end_s))
        watered = watered or (not self.settings.plan and is_raised(self.series.shots, end_s))
        readiness = _READY_AGAIN if end_s - self.called_s < _AGAIN_WITHIN_S else 1
        if soil.drier_than_ever:  # so whatever water was given has not arrived
            return HalfDay(readiness_to_dry=_READY_TO_DRY)
        return HalfDay(watered=watered, readiness_to_dry=readiness)

    def _remember(self, situation: Situation, found: Findings) -> None:
        is_well = situation.state not in (State.WATCH, State.IRRIGATE) and situation != Situation.ON_PLAN
        is_called = situation.state == State.IRRIGATE
        self.before = situation
        self.dawns_watched = self.dawns_watched + 1 if situation.state == State.WATCH else 0
        self.dawns_in_vain = self.dawns_in_vain + 1 if situation == Situation.WATERED_IN_VAIN else 0
        if self.dawns_in_vain >= WEEK_DAWNS:
            self.plant = doubt_reference(self.plant, self.settings)
        if is_called and found.plant.known_watered and found.chance_of_thirst(found.plant.belief) > _BEYOND_DOUBT:
            self.called_s = found.dawn.time_s
        self.stage = stages.advance_growth(
            self.stage,
            found.plant,
            found.dip_scale,
            is_well=is_well,
            is_called=is_called or situation == Situation.ON_PLAN,
        )
        if situation.state in (State.OK, State.LEARNING) and found.soil.level and not found.band:
            self.well_soil = (*self.well_soil, found.soil.level)[-_WELL_DAWNS:]
        lately = growths(self.plant.week[-_WRITTEN_OFF_AFTER_DAWNS:])
        has_stopped = bool(lately) and min(*lately, sum(lately)) > -_STILL_LOSING * found.dip_scale
        is_settled = has_stopped and self.stage.unstressed_dawns >= 0
        if is_settled and self.plant.deficit.size and self.plant.known_watered:
            self.plant = replace(self.plant, deficit=Deficit())

    def _with_soil(self, day: Day, soil: SoilFinding) -> Day:
        values = {level.quantity: level.value for level in self.probe.levels(day.dawn.timestamp())}
        is_thirsty = day.state in (State.WATCH, State.IRRIGATE) and not day.ripe
        return replace(
            day,
            soil_kpa=values.get(Quantity.SUCTION),
            soil_water_pct=values.get(Quantity.SOIL_WATER),
            soil=soil.state if is_thirsty else "",
        )

    def _with_dawn(self, day: Day, dawn: Dawn, hourly: Readings, window: PredawnWindow) -> Day:
        assert self.memory.last
        size, deficit, recovery = self.memory.last.size, self.plant.deficit.size, None
        dip = cycle.daytime_dip(hourly.between(-np.inf, window.start_s), window.day_before)
        noise = dawn.noise if dawn.noise is not None else 0 if self.plant.known_watered else np.inf
        if dip and dip.whole and dawn.growth is not None and dip.depth > noise:
            recovery = (size - dip.bottom) / dip.depth
        known_deficit = None if dawn.change is None and not deficit else deficit
        return replace(day, predawn=size, night_recovery=recovery, growth=dawn.growth, deficit=known_deficit)

    def _on_instrument(self, cleaned: Cleaned) -> Iterator[str]:
        if cleaned.jumps_s:
            time = datetime.fromtimestamp(cleaned.jumps_s[0], self.settings.timezone)
            yield f"A sensor jump at {time:%H:%M} was taken out."
        if self.memory.rhythm.wanders:
            yield "The hour of the daily cycle wanders, so check the logger's clock."


def _with_curve(day: Day, memory: CurveMemory, cleaned: Cleaned, start_s: float) -> DayStep:
    """Adds what comes from every reading of the calendar day: extremes, zero-growth deficit and phases."""
    sizes = cleaned.sizes.between(start_s, np.inf)
    if not len(sizes):
        return DayStep(day, sizes, np.empty(0), [])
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
    return DayStep(day, sizes, deficits, phases.tolist())
