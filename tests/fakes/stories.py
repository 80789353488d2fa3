"""Runs simulated stories through the advice, and knows the right answer to each."""

import numpy as np

from monitor.irrigation.days import read_days
from monitor.irrigation.plant_memory import LEARNING_DAWNS
from monitor.irrigation.settings import Settings
from monitor.readings import HOUR_S, Readings
from tests.fakes.curves import START_S, letters
from tests.fakes.plots import Plot, tell_story
from tests.fakes.vines import grow_in_heat

# Painted heat dips up to three times as deep as usual, which no vine on wet soil can. So a physical vine lives these.
HEAT_PLOTS = {
    Plot.HEATWAVE: {},
    Plot.MUGGY_THEN_HOT: {"muggy_before": True},
    Plot.KNOCK_THEN_HOT: {"knock_before": True},
}


def states_of(sizes_pct):
    """As `vinepulse analyse --berries` gives them: it knows neither the unit nor the sunrise."""
    return letters(read_days(Readings(START_S + HOUR_S * np.arange(len(sizes_pct)), sizes_pct), Settings(berries=True)))


def ok_share(states):
    return states[LEARNING_DAWNS:].count(".") / len(states[LEARNING_DAWNS:])


def is_right(plot, states, event_day):
    before = states[: event_day + 1]
    match plot:
        case Plot.DRY_SUDDENLY:
            return "I" not in before[:-1] and set(states[event_day + 2 :]) == {"I"}  # it may be called the same day
        case Plot.DRY_IN_LAG_PHASE:
            return "I" not in before and set(states[event_day + 4 :]) == {"I"}
        case Plot.DRY_FROM_THE_START:
            return "." not in states and set(states[14:]) == {"I"}
        case Plot.STALLED_SLOWLY:
            return set(states[-7:]) <= {"w", "I"}
        case Plot.FROZEN_PICTURE:
            return "I" not in states and set(states[event_day + 2 :]) == {"?"}
        case Plot.WHITE_SHRIVEL:
            return "I" not in states and "." not in states[-7:]
        case _:
            return "I" not in states and ok_share(states) > 0.5


def run_story(plot, seed):
    """The states, and whether they are right."""
    if plot not in HEAT_PLOTS:
        return run_painted_story(plot, seed)
    states = letters(read_days(grow_in_heat(seed, **HEAT_PLOTS[plot]), Settings(berries=True)))
    return states, is_right(plot, states, event_day=0)


def run_painted_story(plot, seed):
    story = tell_story(plot, seed)
    states = states_of(story.sizes_pct)
    return states, is_right(plot, states, story.event_day)
