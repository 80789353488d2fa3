"""Identities and the index: on a real bunch, against deepberry's tracker (Daviet et al. 2023), and simulated ones."""

import time
from itertools import combinations, pairwise

import numpy as np
import pandas as pd

from models.synthetic.plant import FAMILIES
from models.synthetic.weather import draw_weather
from monitor.measure.berries import OK, Berries, Measurement
from monitor.measure.frame_checks import LOOK_LENGTH, Cues
from monitor.tracking.camera import CameraState, track_photo
from monitor.values import dump
from tests.benchmarks.scorecard import Scorecard, Target, show
from tests.data_sets import SHARED_DATA
from tests.fakes.vines import draw_traits
from tests.tracking.ellipse_bunch import EllipseBunch, Series, daily_cycle_pct, is_night

DAYS = 90
HOURS = np.arange(0, DAYS * 24, 2)
STEP_PCT, REAL_JITTER_PCT = 1.3, 0.22  # as the real berry of `bench_repeatability` has shown them
STEP_VINES, STEP_DAYS, STEP_LEARNT_H = 12, 8, 48
CARD = Scorecard(
    {
        "in our longest tracks, as many as deepberry's": Target("at least", 0.81, ".1%", noise=0.005),  # its own share
        "drift in %": Target("at most", 0.5, ".2f", noise=0.05),
        "identity errors": Target("at most", 0, "d"),
        "share of the step that is removed": Target("at least", 0.75, ".0%", noise=0.03),
    }
)


def track(table):
    """The table with our identity beside deepberry's, and the bunch's readings."""
    state, identities, readings = CameraState(), [], []
    for taken, frame in table.groupby("time_utc"):
        axes, ones = frame[["ell_w", "ell_h"]].to_numpy(), np.ones(len(frame))
        colours, quality = np.zeros((len(frame), 3), np.uint8), np.full(len(frame), OK)
        centres = frame.ell_x.to_numpy(), frame.ell_y.to_numpy()
        berries = Berries(*centres, axes.max(axis=1), axes.min(axis=1), 0 * ones, ones, ones, colours, quality)
        cues = Cues(str(taken), (0.0,) * LOOK_LENGTH)
        step = track_photo(state, pd.Timestamp(taken, tz="UTC"), Measurement(berries, OK, "deepberry"), cues)
        state = step.state
        identities.append(pd.Series(step.identities, frame.index))
        readings.append(step.bunches[0])
    return table.assign(identity=pd.concat(identities)), readings


def tracked_share(table):
    """Online, every ellipse gets an identity. So only our longest tracks count, as many as deepberry has."""
    tracks = table.berry_id[table.berry_id >= 0].nunique()
    return table.identity[table.identity >= 0].value_counts().head(tracks).sum() / len(table)


def agreement(table):
    """Among ellipses that deepberry tracks: its links that we share, ours that it shares, and both for all pairs."""
    table = table[table.berry_id >= 0].sort_values("time_utc")
    shares = []
    for links in (pairwise, lambda rows: combinations(rows, 2)):
        theirs, ours = (
            {link for rows in table.groupby(column).indices.values() for link in links(rows)}
            for column in ("berry_id", "identity")
        )
        shares += [len(theirs & ours) / len(theirs), len(theirs & ours) / len(ours)]
    return shares


def real_bunch():
    table, readings = track(pd.read_csv(SHARED_DATA / "veraison-ellipses" / "berries.csv"))
    in_long_tracks = np.mean(table.groupby("identity").identity.transform("size") >= 10)
    shares = [f"{share:.1%}" for share in agreement(table)]
    index_fall_pct = -np.diff([reading.index_pct for reading in readings]).min()
    mean_fall_pct = -100 * np.diff(np.log(table.groupby("time_utc").area.mean())).min()
    print(f"Tracking on veraison-ellipses (real, {len(table)} ellipses in {len(readings)} frames)")
    CARD.score("in our longest tracks, as many as deepberry's", tracked_share(table))
    print(f"  in our tracks of 10 frames or more: {in_long_tracks:.1%}; segments: {readings[-1].segment + 1}")
    print(f"  links to the next sighting: {shares[0]} of deepberry's are ours, {shares[1]} of ours are deepberry's")
    print(f"  links between any two sightings: {shares[2]} and {shares[3]}")
    print(f"  largest fall while the berries grew: index {index_fall_pct:.2f} %, mean area {mean_fall_pct:.2f} %")


def season(seed, shared_noise_pct):
    """Berries double in diameter, each at its own pace, hide for days, and read 1 % larger under the lamp."""
    bunch, series = EllipseBunch(seed), Series()
    rng, count = bunch.rng, len(bunch)
    pace, lamp_pct, shown = rng.normal(0, 0.05, count), rng.normal(1, 0.3, count), np.ones(count, bool)
    growth_pct = 200 * np.log(2) * np.expm1(-HOURS / 900) / np.expm1(-HOURS[-1] / 900)
    truth_pct = growth_pct + daily_cycle_pct(HOURS)
    for hour, grown_pct, true_pct in zip(HOURS, growth_pct, truth_pct, strict=True):
        shown ^= rng.random(count) < np.where(shown, 1 / 100, 1 / 24)
        size_pct = true_pct + (pace - pace.mean()) * grown_pct + lamp_pct * is_night(hour)
        size_pct += rng.normal(0, shared_noise_pct)
        shift_px = complex(*rng.normal(0, 10, 2)) + 0.1j * hour
        in_view = shown & (rng.random(count) > 0.1)
        series.add(hour, bunch.view(size_pct, in_view, spread=np.exp(grown_pct / 250), shift_px=shift_px))
    return series, (series.column("index_pct") - truth_pct).reshape(DAYS, -1)


def simulated_seasons():
    print(f"Index over {DAYS} days (simulated ellipses, 30 berries, two-hourly, 139 % of growth; lamp not told)")
    for seed, shared_noise_pct in enumerate([0, 0, 0.15, 0.3]):
        started = time.process_time()
        series, error = season(seed, shared_noise_pct)
        cost_ms = 1000 * (time.process_time() - started) / len(HOURS)
        daily = np.nanmean(error, axis=1)
        real = np.sqrt(np.nanmean(np.nanvar(error[2:], axis=1, ddof=1)))
        jitter = f"season {seed + 1}, shared jitter {shared_noise_pct:.2f} %"
        CARD.score("drift in %", abs(daily[-7:].mean() - daily[:7].mean()), jitter)
        CARD.score("identity errors", series.identity_errors(), jitter)
        show("noise", f"{np.nanmedian(series.column('noise_pct')):.3f} % stated, {real:.3f} % real")
    show("cost", f"{cost_ms:.0f} CPU ms a photo, and a state of {len(dump(series.state)) / 1000:.0f} kB")


def removed_share(seed, every_h):
    """Of a step that makes the berries of a watered physical vine read larger under the lamp, or smaller."""
    bunch, series, hours = EllipseBunch(seed, count=15), Series(), np.arange(seed % every_h, 24 * STEP_DAYS, every_h)
    rng, sizes_pct = bunch.rng, []
    plant = FAMILIES[seed % 2](draw_traits(rng), draw_weather(rng, STEP_DAYS, day_length_h=12))
    for hour in range(24 * STEP_DAYS):
        plant.irrigate(plant.traits.store_days * (hour % 24 == 6))
        plant.pass_hour()
        sizes_pct.append(plant.size_pct)
    truth_pct, by_lamp = np.array(sizes_pct)[hours], np.array([is_night(hour) for hour in hours])
    step_pct = STEP_PCT * (1 if seed % 4 < 2 else -1)
    own_pct = rng.normal(0, 0.3, len(bunch))
    for hour, true_pct, lamp_on in zip(hours, truth_pct, by_lamp, strict=True):
        read_pct = true_pct + lamp_on * (step_pct + own_pct - own_pct.mean()) + rng.normal(0, REAL_JITTER_PCT)
        series.add(hour, bunch.view(read_pct))
    error_pct, learnt = series.column("index_pct") - truth_pct, hours >= STEP_LEARNT_H
    return 1 - abs(np.mean(error_pct[learnt & by_lamp]) - np.mean(error_pct[learnt & ~by_lamp])) / STEP_PCT


def known_step():
    print(f"A step of {STEP_PCT} % between lamp and day (simulated, {STEP_VINES} physical vines; lamp not told)")
    for every_h in (1, 2, 3):
        shares = [removed_share(seed, every_h) for seed in range(STEP_VINES)]
        case = f"a photo every {every_h} h"
        CARD.score("share of the step that is removed", np.mean(shares), case, f"{min(shares):.0%} on the worst vine")


if __name__ == "__main__":
    real_bunch()
    simulated_seasons()
    known_step()
    CARD.finish()
