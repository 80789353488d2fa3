"""The whole instrument on a rendered week, under a moving sun and a night lamp."""

from datetime import timedelta

import numpy as np

from models.networks import Networks
from models.synthetic.vine import SimulatedVine
from monitor.measure.frame_checks import inspect_photo
from monitor.measure.pipeline import measure_photo
from monitor.tracking.camera import CameraState, track_photo
from tests.benchmarks.scorecard import Scorecard, Target, show
from tests.tracking.ellipse_bunch import START, daily_cycle_pct

HOURS = np.arange(7 * 24)
VINE_SEED = 3
CARD = Scorecard(
    {
        "error of a daily range of 1 %": Target("at most", 0.15, ".3f", noise=0.02),
        "error of its hour": Target("at most", 1, ".2f", noise=0.1),
        "range in % of the mean day of a bunch that is still": Target("at most", 0.08, ".3f", noise=0.02),
    }
)


def lamp_is_on(hour):
    return not 7 <= hour % 24 <= 17


def measure_week(range_pct, networks):
    vine, photos = SimulatedVine(VINE_SEED), []
    for hour in HOURS:
        area_ratio = np.exp(daily_cycle_pct(hour, range_pct) / 100)
        rgb = vine.photograph(area_ratio, hour % 24, lamp_is_on(hour), int(hour + 1000 * range_pct)).rgb
        photos.append(inspect_photo(rgb, measure_photo(rgb, networks)))
    return photos


def follow_week(photos, lamp_told):
    """Rows of index, stated noise and removed bias."""
    state, rows = CameraState(), []
    for hour, photo in zip(HOURS.tolist(), photos, strict=True):
        lamp_on = lamp_is_on(hour) if lamp_told else None
        step = track_photo(state, START + timedelta(hours=hour), *photo, lamp_on=lamp_on)
        state, reading = step.state, step.bunches[0]
        rows.append((reading.index_pct, reading.noise_pct, reading.light_bias_pct))
    return np.array(rows, float).T


def daily_wave(index_pct):
    """Range (twice the amplitude) and peak hour of the best-fitting 24-hour sine."""
    wave = 2 * np.nanmean((index_pct - np.nanmean(index_pct)) * np.exp(2j * np.pi * HOURS / 24))
    return 2 * abs(wave), np.angle(wave) * 24 / (2 * np.pi)


def report(photos, range_pct):
    for lamp_told in (True, False):
        index_pct, noise_pct, bias_pct = follow_week(photos, lamp_told)
        read_pct, peak_h = daily_wave(index_pct)
        error_pct = index_pct - daily_cycle_pct(HOURS, range_pct)
        lamp = f"lamp {'told' if lamp_told else 'inferred'}"
        if range_pct:
            late_h = (peak_h - daily_wave(daily_cycle_pct(HOURS))[1] + 12) % 24 - 12
            CARD.score("error of a daily range of 1 %", abs(read_pct - range_pct), lamp)
            CARD.score("error of its hour", abs(late_h), lamp)
        else:
            mean_day_pct = np.ptp(np.nanmean(index_pct.reshape(-1, 24), axis=0))
            CARD.score("range in % of the mean day of a bunch that is still", mean_day_pct, lamp)
            show("its daily wave without the light correction", f"{daily_wave(index_pct + bias_pct)[0]:.3f} %")
        show("noise", f"{np.nanmedian(noise_pct):.3f} % stated, {np.nanstd(error_pct):.3f} % real")


def main():
    print(f"Rendered week ({len(HOURS)} hourly photos of 640 px, shipped weights; ranges are peak to trough)")
    networks = Networks.load()
    for range_pct in (0, 1):
        report(measure_week(range_pct, networks), range_pct)
    CARD.finish()


if __name__ == "__main__":
    main()
