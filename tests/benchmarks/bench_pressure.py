"""Megapascals from four pressure-chamber readings, on physical vines that the fit's constants were not chosen on."""

import numpy as np

from models.synthetic.plant import FAMILIES
from monitor.irrigation.days import read_days
from monitor.irrigation.verdict import State
from tests.benchmarks.scorecard import Scorecard, Target, show
from tests.fakes.vines import WITH_SITE, Regime, grow_dripped, grow_never_watered, grow_vine, with_pressures

SEEDS = range(700, 724)
READ_ON_DAYS = (8, 16, 24, 31)  # each moved by up to two days
CHAMBER_SD_MPA = 0.05
DRIEST_MPA = 1.6  # beyond it the stomata are shut, and the berries no longer tell
NEVER_WATERED = "never watered"
STORIES = {
    "short ration": lambda family, seed: grow_vine(family, Regime.SHORT_RATION, seed),
    "valve fails late": lambda family, seed: grow_vine(family, Regime.VALVE_FAILS_LATE, seed),
    "held deficit": lambda family, seed: grow_dripped(family, seed, is_held=True),
    NEVER_WATERED: grow_never_watered,
}
CARD = Scorecard(
    {
        "mean error in MPa": Target("at most", 0.12, ".3f", noise=0.02),
        "truth within the 90 % interval": Target("at least", 0.85, ".0%", noise=0.05),
    }
)


def later_days(seed, *, is_mistyped):
    """The story, and each day after the last reading with its true tension."""
    story, rng = list(STORIES)[seed // 2 % len(STORIES)], np.random.default_rng([seed, 1])
    vine, read_on = STORIES[story](FAMILIES[seed % 2], seed), READ_ON_DAYS + rng.integers(-2, 3, len(READ_ON_DAYS))
    read = {day: max(vine.tension_mpa[day] + rng.normal(0, CHAMBER_SD_MPA), 0.1) for day in read_on.tolist()}
    if is_mistyped:
        read[20] = min(vine.tension_mpa[20] * rng.choice([0.1, 3]), 4)
    days = read_days(with_pressures(vine.series if seed // 8 % 2 else vine.without_air, read), WITH_SITE)
    return story, list(zip(days, vine.tension_mpa, strict=True))[read_on[-1] + 1 :]


def errors_of(days):
    return [abs(day.stem_mpa + mpa) for day, mpa in days if day.stem_mpa]


def main():
    for case, is_mistyped in (("four readings", False), ("and a mistyped fifth", True)):
        vines = [later_days(seed, is_mistyped=is_mistyped) for seed in SEEDS]
        days = [(day, mpa) for _, own in vines for day, mpa in own]
        told = [(day, mpa) for day, mpa in days if day.stem_mpa and mpa < DRIEST_MPA]
        ready = sum(bool(errors_of(own)) for _, own in vines)
        CARD.score("mean error in MPa", np.mean(errors_of(told)), case, f"{len(told)} days of {ready} vines")
        covered = [day.stem_mpa_low <= -mpa <= day.stem_mpa_high for day, mpa in told]
        CARD.score("truth within the 90 % interval", np.mean(covered), case)
        if not is_mistyped:
            beyond = errors_of((day, mpa) for day, mpa in days if mpa >= DRIEST_MPA)
            show(f"mean error in MPa beyond -{DRIEST_MPA} MPa", f"{np.mean(beyond):.2f} ({len(beyond)} days)")
            short = [(day, mpa) for story, own in vines if story == NEVER_WATERED for day, mpa in own]
            show("mean error in MPa of vines that were never watered", f"{np.mean(errors_of(short)):.2f}")
            states = [day.state for day, mpa in short if mpa >= 0.8]
            show("their days beyond -0.8 MPa that are `ok`", f"{states.count(State.OK)} of {len(states)}")
    CARD.finish()


if __name__ == "__main__":
    main()
