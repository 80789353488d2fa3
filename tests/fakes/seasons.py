"""Simulated seasons of a bunch index, with the magnitudes reported for grapes. The rule never sees the truth."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from scipy.signal import lfilter

from monitor.readings import DAY_S, HOUR_S, Note, NoteKind, Readings, Series

START_S = datetime(2026, 5, 20, tzinfo=UTC).timestamp()
SLOW_NOISE_SHARE = 0.7  # on top of the white noise, with a memory of a day


@dataclass(frozen=True)
class Season:
    series: Series
    true_deficit_pct: np.ndarray  # before each day's dawn
    lag_day: int
    veraison_day: int
    dry_days: range


def simulate_season(seed, noise_pct, *, dry):
    rng = np.random.default_rng([seed, dry])
    lag_day = int(rng.integers(22, 40))
    veraison_day = lag_day + int(rng.integers(7, 19))
    days = np.arange(veraison_day + 40)
    hours = np.arange(24 * len(days))
    weather = np.exp(lfilter([0.22], [1, -0.5], rng.normal(size=len(days))))

    # Diameter: fast growth that tails off into the lag phase, a second growth from veraison, then shrivel.
    tailing = 1 / (1 + np.exp((days - lag_day + 3) / rng.uniform(0.7, 2.5)))
    growth_mm = rng.uniform(0, 0.043) + rng.uniform(0.15, 0.3) * tailing
    growth_mm[veraison_day:] = 0.09 * np.exp(-(days[veraison_day:] - veraison_day) / 25)
    growth_mm[veraison_day] = 0.25
    growth_mm[veraison_day + 28 :] = -rng.uniform(0, 0.04)
    growth_mm *= np.exp(rng.normal(0, 0.2, len(days)))

    # Thirst builds over days: growth stops, the dips deepen and each night falls short.
    stress, loss_pct, dry_days = np.zeros(len(days)), np.zeros(len(days) + 1), range(0)
    notes = []
    if dry:
        first = int(rng.integers(8, veraison_day - 7))
        dry_days = range(first, min(first + int(rng.integers(6, 12)), veraison_day))
        stress[dry_days] = np.minimum((np.arange(len(dry_days)) + 1) / rng.uniform(1, 4), 1)
        full_loss_pct = np.exp(rng.uniform(np.log(0.3), np.log(6)))
        loss_pct[first + 1 : dry_days.stop + 1] = np.cumsum((full_loss_pct * stress**2 * weather)[dry_days])
        loss_pct[dry_days.stop + 1] = 0.2 * loss_pct[dry_days.stop]
        if rng.random() < 0.5:
            notes.append(Note(START_S + (dry_days.stop + 0.4) * DAY_S, NoteKind.WATERED))
    full_pct = 200 * np.log(5 + np.append(0, np.cumsum(growth_mm * (1 - stress))))
    dip_pct = rng.uniform(1, 4) * weather * (1 + 2 * stress) * np.where(days < veraison_day, 1, 0.25)

    dawn_h = rng.uniform(5, 7)
    since_dawn_h = (hours - dawn_h) % 24
    day_of = np.clip((hours - dawn_h) // 24, 0, None).astype(int)
    refill_h = rng.uniform(2, 4)
    shape = np.where(since_dawn_h < 10, np.sin(np.pi * since_dawn_h / 20) ** 2, np.exp((10 - since_dawn_h) / refill_h))
    true_pct = np.interp(hours, 24 * np.arange(len(full_pct)) + dawn_h, full_pct - loss_pct) - dip_pct[day_of] * shape
    predawn_pct = np.interp(24 * days + dawn_h - 1, hours, true_pct)

    memory = np.exp(-1 / 24)
    slow = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=len(hours)))
    measured_pct = true_pct - true_pct[0] + noise_pct * (rng.normal(size=len(hours)) + SLOW_NOISE_SHARE * slow)
    fogged, missing = np.zeros(len(hours), bool), rng.random(len(hours)) < 0.03
    for day in np.flatnonzero(rng.random(len(days)) < 0.06):
        start = 24 * day + int(rng.integers(0, 5))
        end = start + int(rng.integers(2, 7))
        fogged[start:end] = True
        measured_pct[end : end + 3] += rng.uniform(0.2, 1)  # droplets that no check catches
    for start in rng.integers(0, len(hours), 3):
        missing[start : start + int(rng.integers(4, 48))] = True

    # Half of the bunches are white: their colour shows nothing, and the grower notes veraison late.
    coloured = np.clip((hours / 24 - veraison_day) / 12, 0, 1)
    if rng.random() < 0.5:
        coloured[:] = 0
        notes.append(Note(START_S + (veraison_day + rng.uniform(3, 20)) * DAY_S, NoteKind.VERAISON))
    times_s, seen = START_S + HOUR_S * hours, ~fogged & ~missing
    series = Series(
        Readings(times_s[seen], measured_pct[seen]),
        flagged_s=times_s[~seen],
        fogged_s=times_s[fogged & ~missing],
        coloured=Readings(times_s[seen], coloured[seen]),
        notes=tuple(notes),
    )
    return Season(series, np.maximum.accumulate(predawn_pct) - predawn_pct, lag_day, veraison_day, dry_days)
