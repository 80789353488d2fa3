import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.synthetic.plant import FAMILIES
from monitor.irrigation import physiology
from monitor.irrigation.days import read_days
from monitor.irrigation.estimate import BERRY, STEM, Belief, HalfDay, through_day, through_night
from tests.fakes.curves import curve
from tests.fakes.vines import WITH_SITE, WITHOUT_SITE, Regime, Tally, case_series, grow_pot, grow_vine, modelled_vines


@pytest.mark.parametrize("watered", [False, True])
@pytest.mark.parametrize("readiness", [0.85, 1, 10, 35])
def test_the_soils_chances_add_up(watered, readiness):
    chances = physiology.soil_changes(watered=watered, readiness_to_dry=readiness)
    assert chances.min() >= 0 and chances.sum(1) == pytest.approx(1)


@settings(max_examples=20, derandomize=True)
@given(st.sampled_from([BERRY, STEM]), st.lists(st.none() | st.floats(-1e4, 1e4), min_size=1, max_size=8))
def test_any_sizes_leave_a_proper_belief(organ, sizes):
    belief = Belief.watered(organ, slow_error=0, growth=1, dip=2)
    for number, size in enumerate(sizes):
        belief = (through_night if number % 2 else through_day)(belief, HalfDay(size, noise=0.1))
    stress = belief.stress()
    assert belief.chances.sum() == pytest.approx(1) and belief.watered_dip > 0
    assert 0.9 < stress.low <= stress.median <= stress.high


@pytest.mark.parametrize("family", FAMILIES)
def test_the_stress_of_a_failed_valve_and_of_its_watered_twin(family):
    tally = Tally()
    for regime in (Regime.WATERED, Regime.VALVE_FAILS_EARLY):
        vine = grow_vine(family, regime, seed=3, days=32)
        tally.add(read_days(vine.series, WITH_SITE), vine.thirsty, vine.stress)
    assert np.mean(tally.errors) < 0.1


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("valve_fails", [True, False])
def test_a_pot_shows_stress_on_the_day_that_its_valve_fails(family, valve_fails):
    day = read_days(grow_pot(family, seed=1, valve_fails=valve_fails).series, WITH_SITE)[-1]
    assert (day.stress > 2) == valve_fails


def test_there_is_no_stress_before_a_watered_week_is_known():
    assert [day.stress for day in read_days(curve([1] * 8), WITHOUT_SITE)] == [None] * 6 + [
        pytest.approx(1, abs=0.03)
    ] * 2
    assert {day.stress for day in read_days(curve([0] * 10), WITHOUT_SITE)} == {None}


@pytest.mark.usefixtures("shared_data")
def test_the_stress_of_vines_from_other_equations():
    tally = Tally()
    for series, thirsty, stress in modelled_vines().values():
        tally.add(read_days(series, WITHOUT_SITE), thirsty, stress)
    assert np.mean(tally.errors) < 0.1
    (pot,) = case_series("modelled-vines/pot.csv").values()
    assert read_days(pot, WITHOUT_SITE)[-1].stress > 2
