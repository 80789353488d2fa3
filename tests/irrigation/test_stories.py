import pandas as pd
import pytest

from tests.data_sets import SHARED_DATA
from tests.fakes.plots import Plot
from tests.fakes.stories import is_right, ok_share, run_story, states_of

CASES_EVENT_DAY = 21


@pytest.mark.parametrize("plot", Plot)
def test_each_kind_of_story_gets_its_right_answer(plot):
    states, right = run_story(plot, seed=0)
    assert right, states


@pytest.mark.parametrize(("plot", "seed"), [(Plot.DEFOCUS, 2), (Plot.DEFOCUS, 6), (Plot.EVERY_THIRD_NIGHT, 3)])
def test_a_loss_with_usual_dips_or_one_that_is_soon_made_up_is_not_called(plot, seed):
    states, right = run_story(plot, seed)
    assert right, states


@pytest.mark.usefixtures("shared_data")
def test_the_stories_that_once_went_wrong():
    table = pd.read_csv(SHARED_DATA.parent / "cases" / "thirst-stories.csv", index_col="time")
    found = {Plot(name): states_of(sizes.to_numpy()) for name, sizes in table.items()}
    assert {plot: states for plot, states in found.items() if not is_right(plot, states, CASES_EVENT_DAY)} == {}
    assert min(ok_share(states) for plot, states in found.items() if plot.watered) >= 0.75
