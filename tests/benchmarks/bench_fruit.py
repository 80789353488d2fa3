"""Width on renders, colour and damage on real bunches through veraison, and the coverage of a trial's intervals."""

import colorsys
import tempfile
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from models.networks import Networks
from models.synthetic.vine import TABLE_GRAPE, SimulatedVine
from monitor import api
from monitor.fruit.trials import difference, group_mean
from monitor.measure.berries import OK, Berries, Measurement
from monitor.measure.frame_checks import inspect_photo
from monitor.measure.pipeline import measure_photo
from monitor.record.fruit.gauging import gauge_bunches
from monitor.store.database import Store
from monitor.tracking.camera import CameraState, track_photo
from tests.benchmarks.scorecard import Scorecard, Target
from tests.data_sets import SHARED_DATA
from tests.fakes.fruit import configure, store_views, table
from tests.fakes.rigs import HOUR, START

TARGETS = {
    "largest error of the width": Target("at most", 0.02, ".1%", noise=0.003),
    "coloured on the first day": Target("at most", 10, ".0f", noise=4),
    "coloured on the last day": Target("at least", 90, ".0f", noise=4),
    "coverage's distance from 95 %": Target("at most", 0.02, ".1%", noise=0.007),
    "coverage of a difference": Target("at least", 0.93, ".1%", noise=0.007),
}
SHAPES = {"round": 1.05, "oval": 1.5, "long": 2.0}
BUNCHES = 5  # of each shape
HOURS = (0, 9, 15)  # by lamp, and in the sun from either side
TURNED = 60  # deepberry's scaled hue: an orange-brown, between 37 for green and 140 for dark
TRIALS = 4000
# Dry vines, watered vines, and the dry ones' spread as a share of their growth
DESIGNS = ((2, 2, 0.25), (3, 3, 0.1), (3, 3, 0.25), (3, 3, 0.5), (3, 6, 0.25), (6, 6, 0.25), (10, 10, 0.5))


def width_error(seed, elongation, networks):
    """Against the median of all the bunch's berries, hidden ones too."""
    vine, state, gauges = SimulatedVine(seed, variety=replace(TABLE_GRAPE, elongation=elongation)), CameraState(), {}
    for day, hour in enumerate(HOURS):
        photo, time = vine.photograph(1, hour, hour == 0, hour), START + timedelta(day, hours=hour)
        step = track_photo(state, time, *inspect_photo(photo.rgb, measure_photo(photo.rgb, networks)))
        state, (gauges, (row,)) = step.state, gauge_bunches(gauges, time, step, ())
    return row["width_px"] / np.median(photo.ellipses[:, 2:4].min(axis=1)) - 1


def widths(card):
    print(f"Width of the median berry (rendered, {BUNCHES} bunches of 30 berries for each shape)")
    networks = Networks.load()
    for shape, elongation in SHAPES.items():
        errors = np.array([width_error(int(100 * elongation) + seed, elongation, networks) for seed in range(BUNCHES)])
        card.score("largest error of the width", np.abs(errors).max(), shape, f"mean {errors.mean():+.1%}")


def real_photos(card):
    print("Colour on veraison-daily (real, 13 photos)")
    with api.track(SHARED_DATA / "veraison-daily", "UTC") as data:
        shares = data.table("bunches")["coloured_pct"]
        card.score("coloured on the first day", shares.iloc[0])
        card.score("coloured on the last day", shares.iloc[-1])
        print(f"  each day: {shares.round().tolist()}; damage reported: {len(data.table('damage'))}")


def as_measured(frame):
    """The set gives hue alone, as (80 - OpenCV's hue) mod 180. Saturation and brightness are those of a green berry."""
    axes, ones = frame[["ell_w", "ell_h"]].to_numpy(), np.ones(len(frame))
    skins = np.uint8([colorsys.hsv_to_rgb((80 - hue) / 180 % 1, 0.5, 150) for hue in frame.hue_scaled])
    centres, quality = (frame.ell_x.to_numpy(), frame.ell_y.to_numpy()), np.full(len(frame), OK)
    return Measurement(
        Berries(*centres, axes.max(1), axes.min(1), 0 * ones, ones, ones, skins, quality), OK, "deepberry"
    )


def real_ellipses(_):
    print("Colour and damage on veraison-ellipses (real hues and outlines, 31 frames)")
    ellipses = pd.read_csv(SHARED_DATA / "veraison-ellipses" / "berries.csv")
    ellipses["hour"] = (pd.to_datetime(ellipses.time_utc, utc=True) - START) // HOUR
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder)) as store:
        configure(store)
        store_views(store, {hour: (as_measured(frame), None) for hour, frame in ellipses.groupby("hour")})
        names = ("bunches", "berries", "ripening", "berry-ripening", "damage", "suspects")
        found = {name: pd.DataFrame(table(store, name)) for name in names}
    truth = 100 * (ellipses.hue_scaled > TURNED).groupby(ellipses.hour).mean()
    off = np.abs(found["bunches"].coloured_pct.to_numpy(float) - truth)
    print(f"  share against hue over {TURNED}: at most {off.max():.1f} points apart, {off.isna().sum()} frames unknown")
    for row in found["ripening"].itertuples():
        first = START + truth.gt(row.coloured_pct).idxmax() * HOUR
        print(f"  {row.coloured_pct} % on {row.date}; first frame over it: {first}")
    print(f"  last frame: {found['bunches'].coloured_pct.iloc[-1]:.0f} % against {truth.iloc[-1]:.0f} %")
    ours = found["berries"].merge(ellipses, left_on=["x_px", "y_px"], right_on=["ell_x", "ell_y"])
    theirs = ours[ours.berry_id >= 0].groupby("berry").berry_id.agg(lambda ids: ids.mode()[0])
    turned = ellipses[ellipses.hue_scaled > TURNED].groupby("berry_id").hour.min()
    starts = (
        found["berry-ripening"]
        .dropna(subset=["after", "by"])
        .assign(theirs=lambda rows: rows.berry.map(theirs).map(turned))
    )
    days = [abs(row.by - (START + row.theirs * HOUR).date()).days for row in starts.dropna().itertuples()]
    near = np.mean(np.less_equal(days, 1))
    print(f"  berries first seen coloured within a day of deepberry's track: {near:.0%} of {len(days)}")
    kinds = found["damage"].kind.value_counts().to_dict() if len(found["damage"]) else "none"
    print(f"  damage reported: {kinds}; suspect outlines: {len(found['suspects'])} of {len(ellipses)}")


def coverage(card):
    print(f"Coverage of a group's 95 % interval (simulated, {TRIALS} trials each; one to three bunches a vine)")
    rng = np.random.default_rng(0)
    for vines in (2, 3, 5, 10):
        by_vine, by_bunch = [], []
        for _ in range(TRIALS):
            effects = np.exp(rng.normal(0, 0.06, vines) - 0.06**2 / 2)
            widths_mm = [
                (n, 18 * effects[n] + rng.normal(0, 0.5)) for n in range(vines) for _ in range(rng.integers(1, 4))
            ]
            for hits, values in ((by_vine, widths_mm), (by_bunch, enumerate(width for _, width in widths_mm))):
                hits.append((found := group_mean(values)).low <= 18 <= found.high)
        detail = f"{np.mean(by_vine):.1%}, but {np.mean(by_bunch):.1%} with the bunch as the replicate"
        card.score("coverage's distance from 95 %", abs(np.mean(by_vine) - 0.95), f"{vines} vines", detail)


def coverage_of_a_difference(card):
    print(f"Coverage of a difference's 95 % interval (simulated, {TRIALS} trials each; one to three bunches a vine)")
    rng = np.random.default_rng(0)

    def group(vines, growth_pct, spread):
        own = growth_pct * np.exp(rng.normal(0, spread, vines) - spread**2 / 2)
        return group_mean((n, own[n] + rng.normal(0, 0.5)) for n in range(vines) for _ in range(rng.integers(1, 4)))

    for dry, wet, dry_spread in DESIGNS:
        found = [difference(group(dry, 4, dry_spread), group(wet, 10, 0.1)) for _ in range(TRIALS)]
        covered = np.mean([one.low <= -6 <= one.high for one in found])
        case = f"{dry} vines that differ by {dry_spread:.0%} against {wet} that differ by 10%"
        detail = f"growths of 4 and 10 % told apart in {np.mean([one.is_clear for one in found]):.0%}"
        card.score("coverage of a difference", covered, case, detail)


def main():
    card = Scorecard(TARGETS)
    for part in (coverage, coverage_of_a_difference, real_ellipses, widths, real_photos):
        part(card)
    card.finish()


if __name__ == "__main__":
    main()
