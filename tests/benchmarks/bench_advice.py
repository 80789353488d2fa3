"""The irrigation rule on real stem and fruit series, and on simulated stories and seasons of berries.

With --quick, there are fewer stories and no seasons.
"""

import logging
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from models.synthetic.stories import Plot
from monitor.config.settings import Config
from monitor.irrigation.dawns import midnight_s
from monitor.irrigation.days import read_days
from monitor.irrigation.settings import Settings
from monitor.store.database import Store
from tests.benchmarks.scorecard import Scorecard
from tests.fakes import real_series
from tests.fakes.curves import curve, letters, store_index
from tests.fakes.real_series import days_in, first_irrigate, series_in, share
from tests.fakes.rigs import advise
from tests.fakes.seasons import simulate_season
from tests.fakes.stories import ok_share, run_story

# The rule was worked out on seeds below 100. Never look at these while changing it.
STORY_SEEDS, QUICK_STORY_SEEDS = range(10_000, 10_100), range(200, 215)
SEASON_SEEDS = range(10_000, 10_050)
SEASON_NOISES_PCT = (0.1, 0.35)
TARGETS = {
    "wrong stories": ("at most", 0.04, ".1%"),
    "ok days of the watered story that has fewest": ("at least", 0.75, ".1%"),
    "first irrigate": ("at most", real_series.DROUGHT_DEADLINE, "%d %B"),
    "days of watch before it": ("at least", 1, "d"),
    "irrigate days": ("at most", 0, "d"),
    "ok days": ("at least", 0.75, ".1%"),
    "largest difference in mm": ("at most", 1e-6, ".0e"),
    "readings in another phase": ("at most", 0, ".2%"),
    "days that change when later data is taken away": ("at most", 0, "d"),
}


def stories(card, seeds):
    print(f"{len(seeds)} simulated stories of each kind. A drought is right only if it is called in time")
    wrong, ok = {}, {}
    for plot in Plot:
        runs = [run_story(plot, seed) for seed in seeds]
        wrong[plot] = np.mean([not right for _, right in runs])
        if plot.watered:
            ok[plot] = np.mean([ok_share(states) for states, _ in runs])
        print(f"  {plot:<28} {wrong[plot]:4.0%} wrong" + (f", {ok[plot]:.0%} ok" if plot.watered else ""), flush=True)
    card.score("wrong stories", np.mean(list(wrong.values())))
    card.score("ok days of the watered story that has fewest", min(ok.values()))


def drought(card):
    print("Drought experiment (real stems)")
    for name in ("drought-hourly.csv", "drought-raw.csv"):
        for tree, days in days_in(name).items():
            _score_tree(card, tree, name, [days])
    for tree, series in series_in("drought-raw.csv").items():
        moved = [real_series.with_july_jumps(series.sizes, day, 7 * day % 24) for day in range(2, 31, 4)]
        _score_tree(card, tree, "worst of 8 with jumps in July", [read_days(sizes, Settings()) for sizes in moved])


def _score_tree(card, tree, source, runs):
    detail = f"{tree}, {source}"
    if tree.endswith("_D"):
        card.score("first irrigate", max(map(first_irrigate, runs)), detail)
        card.score("days of watch before it", min(letters(days).partition("I")[0].count("w") for days in runs), detail)
    else:
        card.score("irrigate days", max(letters(days).count("I") for days in runs), detail)
        card.score("ok days", min(share(days, "ok") for days in runs), detail)


def peers_and_faults(card):
    differences, phase_share = real_series.pine_differences()
    print("Against dendRoAnalyst (real pines)")
    card.score("largest difference in mm", max(differences.values()))
    card.score("readings in another phase", phase_share)
    print("Faults (real)")
    for device, days in days_in("trunks-with-climate.csv").items():
        count = sum(day.state == "irrigate" for day in days if day.date in real_series.HUMID_DAYS)
        card.score("irrigate days", count, f"trunk {device} from 5 to 13 July", f"its first is {first_irrigate(days)}")
    card.score("irrigate days", letters(days_in("fruit-gauge-raw.csv")["size"]).count("I"), "fruit gauge")


def seasons(noise_pct):
    """From another generator than the stories, with fog, gaps and wilder weather."""
    found, false_alarms, ok = [], 0, ""
    for seed in SEASON_SEEDS:
        season = simulate_season(seed, noise_pct, dry=True)
        states = letters(read_days(season.series, Settings(berries=True)))
        found.append("I" in states[season.dry_days.start : season.dry_days.stop + 1])
        season = simulate_season(seed, noise_pct, dry=False)
        states = letters(read_days(season.series, Settings(berries=True)))
        false_alarms += "I" in states
        ok += states[states.rindex("l") + 1 : season.veraison_day]
    print(f"{len(found)} dry and {len(found)} watered seasons (simulated), noise {noise_pct} % (no targets)")
    print(f"  dry spells that reach irrigate: {np.mean(found):.0%}; watered seasons that do: {false_alarms}")
    print(f"  ok between learning and veraison: {ok.count('.') / len(ok):.0%}")


def replay(card):
    compared = changed = 0
    for name in ("drought-raw.csv", "trunks-with-climate.csv", "fruit-gauge-raw.csv"):
        for sensor, series in series_in(name).items():
            whole = days_in(name)[sensor]
            for count in range(5, len(whole), 23):
                end_s = midnight_s(whole[count].date, ZoneInfo("UTC"))
                parts = ("sizes", "humidity_pct", "vpd_kpa")
                early = replace(series, **{part: getattr(series, part).between(0, end_s) for part in parts})
                days = read_days(early, Settings())
                compared, changed = (
                    compared + len(days),
                    changed + sum(a != b for a, b in zip(days, whole, strict=False)),
                )
    print("Replay (real series)")
    card.score("days that change when later data is taken away", changed, detail=f"of {compared}")


def hourly_cost():
    config = Config.model_validate({"cameras": [{"name": "row-3", "driver": "simulated"}]})
    sizes, costs_ms = curve([1] * 181), []
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder)) as store:
        for start, end in ((0, 10), (11, 180)):
            now = store_index(store, sizes[24 * start : 24 * end])
            advise(store, config, now)
            spent_s = 0.0
            for hour in range(24 * end, 24 * end + 24):
                now = store_index(store, sizes[hour : hour + 1])
                started = time.process_time()
                advise(store, config, now)
                spent_s += time.process_time() - started
            costs_ms.append(1000 * spent_s / 24)
    print("CPU per hourly call: {:.0f} ms on day 10, {:.0f} ms on day 180 (no target)".format(*costs_ms))


def main():
    logging.disable()
    card, quick = Scorecard(TARGETS), "--quick" in sys.argv
    if real_series.FOLDER.is_dir():
        drought(card)
        peers_and_faults(card)
        replay(card)
    else:
        card.skip("the real series need ../shared/data.")
    stories(card, QUICK_STORY_SEEDS if quick else STORY_SEEDS)
    if not quick:
        for noise_pct in SEASON_NOISES_PCT:
            seasons(noise_pct)
        hourly_cost()
    card.finish()


if __name__ == "__main__":
    main()
