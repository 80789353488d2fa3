"""Can this rig be trusted? A few checks, each worked out from the rig's own data. Every outlet asks here."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from importlib.metadata import version
from statistics import median

from monitor.irrigation.day import Day
from monitor.irrigation.response import Result
from monitor.measure.berries import OK
from monitor.record.berries.series import Row, load_days, readings_of, season_starts
from monitor.record.hand.calliper import CalliperComparison, comparisons
from monitor.record.hand.pressure import Pressure, calibration_in_words, pressures
from monitor.record.health.daylight import daylight_on
from monitor.record.snapshot import Bunch, Snapshot
from monitor.record.water.waterings import outcomes_of

_WEEK = timedelta(days=7)
_LEAST_PHOTOS = 12  # chosen: of one week, to judge the noise by
_MOST_NOISE_PCT = 0.25  # of area. The advice has been tried on simulated cameras up to here
_CYCLE_DAYS = 14  # chosen: the daily cycle is judged by so many of the latest days
_LEAST_CYCLE_DAYS = 3  # chosen
_CYCLE_PER_NOISE = 5  # noise alone puts a day's highest and lowest photo 3 to 4 standard deviations apart
_MOST_CALLIPER_PCT = 5  # the median of ten berries by hand is good to about that
_MOST_PRESSURE_ERROR_MPA = 0.15  # chosen


class CheckResult(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    OPEN = "not yet known"


@dataclass(frozen=True)
class RigCheck:
    name: str
    mark: CheckResult
    words: str
    numbers: Row = field(default_factory=dict)  # without any name, date or hour, which could tell where the rig is


@dataclass(frozen=True)
class FirstSeason:
    checks: list[RigCheck]
    readings: list[Pressure | CalliperComparison]  # of this season, newest first


def first_season(snapshot: Snapshot, bunch: Bunch, now: datetime) -> FirstSeason:
    """The checks and hand readings of the bunch's latest season."""
    start = max(season_starts(snapshot, bunch), default=datetime.fromtimestamp(0, UTC))
    days = load_days(snapshot, bunch, snapshot.date_of(start, bunch.camera))
    widths = [one for one in comparisons(snapshot, bunch) if one.time >= start]
    potentials = [one for one in pressures(snapshot, bunch) if one.time >= start]
    noise = _noise(snapshot, bunch, days)
    checks = [
        noise,
        _cycle(days, noise.numbers.get("noise_pct")),
        _daylight(snapshot, bunch, now),
        _calliper(widths, start),
        _watering(snapshot, bunch, start),
        _pressure(potentials, days, start),
    ]
    readings: list[Pressure | CalliperComparison] = [*widths, *potentials]
    return FirstSeason(checks, sorted(readings, key=lambda one: one.time, reverse=True))


def numbers_to_share(snapshot: Snapshot, now: datetime) -> Row:
    """For a grower who wants to send them to the project."""
    bunches = [
        {check.name: {"result": check.mark} | check.numbers for check in first_season(snapshot, bunch, now).checks}
        for bunch in snapshot.bunches
    ]
    return {"vinepulse": version("vinepulse"), "bunches": bunches}


def _marked(has_passed: bool) -> CheckResult:
    return CheckResult.PASSED if has_passed else CheckResult.FAILED


def _noise(snapshot: Snapshot, bunch: Bunch, days: list[Day]) -> RigCheck:
    rows = list(readings_of(snapshot, bunch, days[-1].dawn - _WEEK)) if days else []
    noises_pct = [row["noise_pct"] for row in rows if row["quality"] == OK and row["noise_pct"] is not None]
    if len(noises_pct) < _LEAST_PHOTOS:
        return RigCheck("Noise", CheckResult.OPEN, f"It takes {_LEAST_PHOTOS} usable photos in a week.")
    noise_pct = round(median(noises_pct), 2)  # judged as it is shown
    is_quiet = noise_pct <= _MOST_NOISE_PCT
    words = f"One photo's size is uncertain by {noise_pct:.2f} % of area. It should be at most {_MOST_NOISE_PCT} %."
    remedy = "" if is_quiet else " Bring more berries into view, and check the focus and the mount."
    numbers = {"noise_pct": noise_pct, "photos": len(rows), "usable_photos": len(noises_pct)}
    return RigCheck("Noise", _marked(is_quiet), words + remedy, numbers)


def _cycle(days: list[Day], noise_pct: float | None) -> RigCheck:
    dips_pct = [day.shrinkage for day in days if day.shrinkage is not None and not day.ripe][-_CYCLE_DAYS:]
    if len(dips_pct) < _LEAST_CYCLE_DAYS or noise_pct is None:
        return RigCheck(
            "Daily cycle", CheckResult.OPEN, f"It takes {_LEAST_CYCLE_DAYS} whole days of photos before veraison."
        )
    dip_pct = round(median(dips_pct), 3)
    is_clear = dip_pct > _CYCLE_PER_NOISE * noise_pct
    words = f"The berries shrink by {dip_pct:.2f} % of area on a usual day. "
    words += f"That is {'' if is_clear else 'not '}more than {_CYCLE_PER_NOISE} times the noise"
    words += "." if is_clear else ", so the advice has little but growth to go by."
    return RigCheck("Daily cycle", _marked(is_clear), words, {"shrinkage_pct": dip_pct, "days": len(dips_pct)})


def _daylight(snapshot: Snapshot, bunch: Bunch, now: datetime) -> RigCheck:
    if (found := daylight_on(snapshot, bunch, now)) is None:
        return RigCheck(
            "Daylight", CheckResult.OPEN, "It takes a midday in the last week with a lamp that the rig switches."
        )
    share = found.share
    mark = CheckResult.OPEN if share.remedy and not share.is_exact else _marked(not share.remedy)
    return RigCheck("Daylight", mark, found.in_words(snapshot.timezone(bunch.camera)), dict(vars(share)))


def _calliper(compared: list[CalliperComparison], start: datetime) -> RigCheck:
    """Scores the width that the rig gave before each reading. A scale taken from a reading is bound to agree."""
    rows = [
        {"day": (one.time - start).days, "calliper_mm": one.calliper_mm}
        | {"rig_before_mm": _rounded(one.before_mm), "rig_now_mm": _rounded(one.rig_mm)}
        for one in compared
    ]
    errors_pct = [100 * (one.before_mm / one.calliper_mm - 1) for one in compared if one.before_mm]
    if not errors_pct:
        words = "Once the rig gives millimetres, measure ten berries that the camera sees, and enter their median."
        return RigCheck("Calliper", CheckResult.OPEN, words, {"readings": rows})
    words = (
        f"Before it knew the last reading, the rig's width differed from it by {errors_pct[-1]:+z.0f} %. "
        f"It should be within {_MOST_CALLIPER_PCT} %."
    )
    is_close = abs(errors_pct[-1]) <= _MOST_CALLIPER_PCT
    remedy = "" if is_close else " If you correct the scale, check it with a new reading."
    return RigCheck("Calliper", _marked(is_close), words + remedy, {"readings": rows})


def _watering(snapshot: Snapshot, bunch: Bunch, start: datetime) -> RigCheck:
    outcomes = outcomes_of(snapshot, snapshot.zone_of(bunch), start)
    # After veraison it is the probe that answers, which shows nothing of the camera.
    seen = [one for one in outcomes if one.rebound_pct is not None]
    counts = Counter(one.result for one in seen)
    rebounds, in_vain = counts[Result.REBOUND], counts[Result.NO_REBOUND]
    rows = [
        {"day": (one.time - start).days, "result": one.result, "change_pct": _rounded(one.rebound_pct)} for one in seen
    ]
    if not rebounds + in_vain:
        words = "Let the vine dry until the rig asks you to look, then water it and note that. The next dawn shows it."
        return RigCheck("Watering", CheckResult.OPEN, words, {"waterings": rows})
    words = f"The berries rebounded after {rebounds} of the {rebounds + in_vain} waterings of a thirsty vine."
    remedy = "" if rebounds > in_vain else " Check that the water arrives. If it does, the thirst may not be real."
    return RigCheck("Watering", _marked(rebounds > in_vain), words + remedy, {"waterings": rows})


def _pressure(read: list[Pressure], days: list[Day], start: datetime) -> RigCheck:
    scored = [(one, one.score) for one in read if one.score]
    rows = [
        {"day": (one.time - start).days, "stem_mpa": one.mpa, "left_out": one.is_left_out}
        | {"rig_before_mpa": list(score.expected), "was_calibrated": score.was_calibrated}
        for one, score in scored
    ]
    errors_mpa = [abs(score.expected.median - one.mpa) for one, score in scored if score.was_calibrated]
    words, mark = calibration_in_words(days), CheckResult.OPEN
    if errors_mpa:
        mark = _marked(median(errors_mpa) <= _MOST_PRESSURE_ERROR_MPA)
        words += (
            f" Before it knew a reading, the rig was typically off by {median(errors_mpa):.2f} MPa. "
            f"That should be at most {_MOST_PRESSURE_ERROR_MPA}."
        )
    return RigCheck("Pressure chamber", mark, words, {"readings": rows})


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 2)
