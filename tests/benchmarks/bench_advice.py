"""The advice on real stems and fruit, on physical vines of two families, and on painted stories.

With --quick, there are fewer vines and stories, from other seeds.
"""

import logging
import sys
import time
from dataclasses import replace
from itertools import product
from zoneinfo import ZoneInfo

import numpy as np

from models.synthetic.plant import FAMILIES
from monitor.irrigation.dawns import midnight_s
from monitor.irrigation.days import read_days
from monitor.irrigation.decide import THIRSTY_STRESS
from monitor.irrigation.settings import Settings
from tests.benchmarks.scorecard import MACHINE_BOUND, Scorecard, show
from tests.fakes import real_series, vines
from tests.fakes.curves import letters
from tests.fakes.plots import Plot
from tests.fakes.real_series import days_in, first_irrigate, series_in, share
from tests.fakes.stories import HEAT_PLOTS, ok_share, run_painted_story, run_story
from tests.fakes.vines import WITH_SITE, WITHOUT_SITE, Regime, Tally, grow_dripped, grow_pot, grow_vine

# The estimate was worked out on seeds below 10,000. Never look at these while changing it.
STORY_SEEDS, QUICK_STORY_SEEDS = range(10_000, 10_030), range(200, 202)
VINE_SEEDS, QUICK_VINE_SEEDS = range(10_000, 10_012), range(200, 203)
POT_SEEDS_PER_VINE = 2
HELD_STRESS = 1.4
TARGETS = {
    "droughts called by the second dawn": ("at least", 0.85, ".0%", 0.05),
    "droughts never called": ("at most", 0, "d"),
    "days on wet soil at irrigate": ("at most", 0.005, ".1%", 0.002),
    "days on wet soil at ok": ("at least", 0.9, ".1%", 0.01),
    "ok after three thirsty days": ("at most", 0.02, ".1%", 0.01),
    "mean error of stress below 3": ("at most", 0.1, ".1%", 0.005),
    "truth inside the interval": ("at least", 0.85, ".1%", 0.01),
    "truth outside the interval": ("at least", 0.05, ".1%", 0.01),
    "thirsty pots called by 15:00": ("at least", 0.9, ".0%", 0.05),
    "watered pots called": ("at most", 0, "d"),
    "summer days on dry soil at irrigate": ("at least", 0.8, ".0%", 0.02),
    "summer days on wet soil at irrigate": ("at most", 0.1, ".0%", 0.02),
    "summer days on wet soil at ok": ("at least", 0.5, ".0%", 0.02),
    "CPU seconds for 100 days": ("at most", 1, ".1f", MACHINE_BOUND),
    "wrong stories": ("at most", 0.04, ".1%", 0.01),
    "ok days of the watered story that has fewest": ("at least", 0.75, ".1%", 0.02),
    "first irrigate": ("at most", real_series.DROUGHT_DEADLINE, "%d %B"),
    "days of watch before it": ("at least", 1, "d"),
    "irrigate days": ("at most", 0, "d"),
    "ok days": ("at least", 0.75, ".1%"),
    "largest difference in mm": ("at most", 1e-6, ".0e"),
    "readings in another phase": ("at most", 0, ".2%"),
    "days that change when later data is taken away": ("at most", 0, "d"),
}


def stories(card, seeds):
    print(f"{len(seeds)} stories of each kind. A drought is right only if it is called in time")
    wrong, ok = {}, {}
    for plot in Plot:
        runs = [run_story(plot, seed) for seed in seeds]
        wrong[plot] = np.mean([not right for _, right in runs])
        if plot.watered:
            ok[plot] = np.mean([ok_share(states) for states, _ in runs])
        print(f"  {plot:<28} {wrong[plot]:4.0%} wrong" + (f", {ok[plot]:.0%} ok" if plot.watered else ""), flush=True)
    card.score("wrong stories", np.mean(list(wrong.values())))
    card.score("ok days of the watered story that has fewest", min(ok.values()))
    for plot in HEAT_PLOTS:
        painted = [not run_painted_story(plot, seed)[1] for seed in seeds]
        show(f"wrong in painted heat that no vine can show, {plot}", f"{np.mean(painted):.0%} (of {len(painted)})")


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


def physical_vines(card, seeds):
    """Each vine is read once: every other one without the air, and every third without the site's position."""
    print(f"{len(seeds) * len(Regime)} simulated vines of each of two families of equations, for {vines.DAYS} days")
    tallies = {kind: Tally() for kind in (*(family.__name__ for family in FAMILIES), "with air", "without air")}
    whole = Tally()
    for number, (family, seed, regime) in enumerate(product(FAMILIES, seeds, Regime)):
        vine, has_air = grow_vine(family, regime, 10 * seed + list(Regime).index(regime)), number % 2
        days = read_days(vine.series if has_air else vine.without_air, WITH_SITE if number % 3 else WITHOUT_SITE)
        for tally in (whole, tallies[family.__name__], tallies["with air" if has_air else "without air"]):
            tally.add(days, vine.thirsty, vine.stress)
    _score_tally(card, whole, "all")
    show("truth inside the interval where stress is 1.2 to 3", f"{np.mean(whole.covered_when_stressed):.1%}")
    for kind, tally in tallies.items():
        card.score("droughts called by the second dawn", tally.in_time, kind, f"of {len(tally.days_late)}")
        card.score("days on wet soil at irrigate", tally.wet_share("I"), kind)
        card.score("mean error of stress below 3", np.mean(tally.errors), kind)


def _score_tally(card, tally, case):
    card.score("droughts called by the second dawn", tally.in_time, case, f"of {len(tally.days_late)}")
    card.score("droughts never called", tally.days_late.count(np.inf), case)
    card.score("days on wet soil at irrigate", tally.wet_share("I"), case, f"of {len(tally.on_wet_soil)}")
    card.score("days on wet soil at ok", tally.wet_share("."), case)
    card.score("ok after three thirsty days", tally.after_thirst.count(".") / len(tally.after_thirst), case)
    card.score("mean error of stress below 3", np.mean(tally.errors), case)
    card.score("truth inside the interval", np.mean(tally.covered), case)
    card.score("truth outside the interval", 1 - np.mean(tally.covered), case)


def pots(card, seeds):
    print("Simulated pots with five shots a day, whose valve fails in the last night or does not")
    thirsty, watered = [], []
    for family, seed in product(FAMILIES, range(seeds[0], seeds[0] + POT_SEEDS_PER_VINE * len(seeds))):
        for valve_fails in (True, False):
            pot = grow_pot(family, seed, valve_fails=valve_fails)
            is_called = read_days(pot.series if seed % 2 else pot.without_air, WITH_SITE)[-1].state == "irrigate"
            if not valve_fails:
                watered.append(is_called)
            elif pot.thirsty[-1]:
                thirsty.append(is_called)
    card.score("thirsty pots called by 15:00", np.mean(thirsty), detail=f"of {len(thirsty)}")
    card.score("watered pots called", sum(watered), detail=f"of {len(watered)}")


def dripped(card, seeds):
    print("Simulated vines with five shots a day, well watered or held at a mild stress from day 10")
    watered, last_fortnights = Tally(), []
    for family, seed in product(FAMILIES, seeds):
        for is_held in (False, True):
            vine = grow_dripped(family, seed, is_held=is_held)
            days = read_days(vine.series if seed % 2 else vine.without_air, WITH_SITE)
            if not is_held:
                watered.add(days, vine.thirsty, vine.stress)
            elif (true := np.median(vine.stress[-14:])) > HELD_STRESS:
                last_fortnights.append((true, np.nanmedian(np.array([day.stress for day in days[-14:]], float))))
    card.score("days on wet soil at irrigate", watered.wet_share("I"), "dripped", f"of {len(watered.on_wet_soil)}")
    card.score("days on wet soil at ok", watered.wet_share("."), "dripped")
    true, found = np.array(last_fortnights).T
    show(
        f"vines held above {HELD_STRESS} that are taken for watered in the last fortnight",
        f"{np.sum(~(found > THIRSTY_STRESS))} of {len(found)}",
    )
    show("their median stress in that fortnight; the true one", f"{np.nanmedian(found):.2f}; {np.median(true):.2f}")


def modelled_cases(card):
    print("Eight vines from a third model, each with and without the air (simulated)")
    tally = Tally()
    for series, thirsty, stress in vines.modelled_vines().values():
        for known in (series, series.sizes):
            tally.add(read_days(known, WITHOUT_SITE), thirsty, stress)
    _score_tally(card, tally, "third model")


def spruce(card):
    print("A mountain spruce through two years, with no notes (real)")
    wet, dry = real_series.spruce_summer_states()
    card.score("summer days on wet soil at irrigate", wet.count("I") / len(wet), detail=f"of {len(wet)}")
    card.score("summer days on wet soil at ok", wet.count(".") / len(wet))
    card.score("summer days on dry soil at irrigate", dry.count("I") / len(dry), detail=f"of {len(dry)}")


def replay(card):
    compared = changed = 0
    for name in ("drought-raw.csv", "trunks-with-climate.csv", "fruit-gauge-raw.csv"):
        for sensor, series in series_in(name).items():
            whole = days_in(name)[sensor]
            for count in range(11, min(len(whole), 70), 37):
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


def cost(card):
    series = grow_vine(FAMILIES[0], Regime.WATERED, seed=0, days=100).series
    started = time.process_time()
    read_days(series, WITH_SITE)
    print("Cost")
    card.score("CPU seconds for 100 days", time.process_time() - started)


def main():
    logging.disable()
    card, quick = Scorecard(TARGETS), "--quick" in sys.argv
    physical_vines(card, QUICK_VINE_SEEDS if quick else VINE_SEEDS)
    pots(card, QUICK_VINE_SEEDS if quick else VINE_SEEDS)
    dripped(card, QUICK_VINE_SEEDS if quick else VINE_SEEDS)
    if real_series.FOLDER.is_dir():
        modelled_cases(card)
        spruce(card)
        drought(card)
        peers_and_faults(card)
        replay(card)
    else:
        card.skip("the real series need ../shared/data.")
    stories(card, QUICK_STORY_SEEDS if quick else STORY_SEEDS)
    cost(card)
    card.finish()


if __name__ == "__main__":
    main()
