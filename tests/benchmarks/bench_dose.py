"""The daily total in closed loop on the physical vines, in soil and in pots, beside two timers set with hindsight.

Half of the vines have an air sensor, and a third a heatwave. None has a probe, a floor or a ceiling.
"""

import sys
from dataclasses import replace

import numpy as np

from monitor.irrigation.plan import Standing, plan_of
from tests.benchmarks.scorecard import Scorecard, Target, show
from tests.fakes.closed_loop import DAYS, Adviser, Vineyard
from tests.fakes.vines import WITH_SITE

SEEDS = range(5000, 5012)  # nothing was tuned on these
STARTS = (0.6, 2)
BAND, TOO_FAR, PLAN_FROM_DAY = (1.4, 2.2), 2.8, 15
MOST_WATER, MOST_THIRSTY_DAYS, MOST_VOLUME_LOST = 1.2, 5, 0.04
TARGETS = {
    "water in the last 20 days, over the use": Target("at most", MOST_WATER, ".2f", 0.08),
    "thirsty days in 50": Target("at most", MOST_THIRSTY_DAYS, ".1f", 1.5),
    "volume lost against the starting timer": Target("at most", MOST_VOLUME_LOST, ".1%", 0.01),
    "days in the band, from day 16": Target("at least", 0.7, ".0%", 0.08),
    "days above 2.8": Target("at most", 0.03, ".1%", 0.015),
}


def fixed(vineyard, minutes):
    return vineyard.live(lambda life: minutes)


def by_weather(vineyard, minutes):
    """Scales with yesterday's midday air, as a schedule by evapotranspiration does."""
    middays_kpa = vineyard.vpd_kpa.reshape(-1, 24)[:, 10:16].mean(1)
    factors = np.append(1, (middays_kpa / np.median(middays_kpa)) ** 0.65)
    return vineyard.live(lambda life: minutes * factors[life.day])


def best(rival, vineyard):
    """The least setting that meets the targets for thirst and volume. No grower could know it."""
    low, high = 0.5, 2.5
    for _ in range(6):
        life = rival(vineyard, (middle := (low + high) / 2) * vineyard.first_use_minutes)
        is_enough = life.thirsty_days <= MOST_THIRSTY_DAYS and life.volume_lost(vineyard.watered) <= MOST_VOLUME_LOST
        low, high = (low, middle) if is_enough else (middle, high)
    return rival(vineyard, high * vineyard.first_use_minutes)


def advised(vineyard, seed, start, band=None):
    adviser = Adviser(start * vineyard.first_use_minutes, replace(WITH_SITE, plan=plan_of(band)), air=seed % 4 < 2)
    return vineyard.live(adviser), adviser


def summary(lives):
    water, thirsty = np.mean([(life.late_water, life.thirsty_days) for life in lives], axis=0)
    lost = np.mean([life.volume_lost(life.vineyard.watered) for life in lives])
    return f"water {water:.2f}, {thirsty:.1f} thirsty days, volume {lost:z.1%} under a watered vine's"


def score_each(card, name, values, case):
    target = TARGETS[name]
    met, worst = sum(not target.is_missed_by(one) for one in values), max(values)
    card.score(name, np.mean(values), case, f"met by {met} of {len(values)}; worst {worst:{target.form}}")


def judge_totals(card, seeds, place):
    vineyards = {seed: Vineyard(seed, pot=place == "pots") for seed in seeds}
    print(f"In {place}:")
    show("the best fixed timer", summary([best(fixed, one) for one in vineyards.values()]))
    show("the best timer that follows the weather", summary([best(by_weather, one) for one in vineyards.values()]))
    for start in STARTS:
        case = f"{place}, from {start:g}"
        lives = [advised(vineyard, seed, start)[0] for seed, vineyard in vineyards.items()]
        timers = [fixed(one, start * one.first_use_minutes) for one in vineyards.values()]
        show(f"the timer left at {start:g}", summary(timers))
        show(f"Vinepulse from {start:g}", summary(lives))
        score_each(card, "water in the last 20 days, over the use", [life.late_water for life in lives], case)
        score_each(card, "thirsty days in 50", [life.thirsty_days for life in lives], case)
        lost = [max(life.volume_lost(timer), 0) for life, timer in zip(lives, timers, strict=True)]
        score_each(card, "volume lost against the starting timer", lost, case)


def judge_plan(card, seeds):
    print(f"With a plan of {BAND[0]} to {BAND[1]}, in soil:")
    runs = [advised(Vineyard(seed), seed, STARTS[seed // 4 % 2], BAND) for seed in seeds]
    stress = np.array([life.stress for life, _ in runs])
    inside = (stress >= BAND[0]) & (stress <= BAND[1])
    shares = inside[:, PLAN_FROM_DAY:].mean(1)
    card.score("days in the band, from day 16", shares.mean(), detail=f"met by {sum(shares >= 0.7)} of {len(runs)}")
    show(f"days in the band, of all {DAYS}", f"{inside.mean():.0%}")
    score_each(card, "days above 2.8", (stress[:, PLAN_FROM_DAY:] > TOO_FAR).mean(1), "")
    said = np.array([[day.standing or "" for day in adviser.mornings] for _, adviser in runs])
    true = np.select([stress < BAND[0], stress > BAND[1]], [Standing.TOO_WET, Standing.TOO_DRY], Standing.ON_PLAN)
    show("dawns at which too wet, on plan or too dry was right", f"{(said == true)[said != ''].mean():.0%}")


def main():
    seeds = SEEDS[:4] if "--quick" in sys.argv else SEEDS
    card = Scorecard(TARGETS)
    print(f"Means over {len(seeds)} simulated vines. Water is that of the last 20 days, over a watered vine's use.")
    for place in ("soil", "pots"):
        judge_totals(card, seeds, place)
    judge_plan(card, seeds)
    card.finish()


if __name__ == "__main__":
    main()
