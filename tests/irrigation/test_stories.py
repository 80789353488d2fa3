import pandas as pd
import pytest

from models.synthetic.stories import Plot
from tests.data_sets import SHARED_DATA
from tests.fakes.stories import is_right, ok_share, run_story, states_of

CASES_EVENT_DAY = 21
TOO_OFTEN_WATCHED = pytest.mark.xfail(strict=True, reason="A known fault: it is never called, but `watch` on most days")


@pytest.mark.parametrize(
    "plot", [pytest.param(plot, marks=[TOO_OFTEN_WATCHED] * (plot == Plot.EVERY_THIRD_NIGHT)) for plot in Plot]
)
def test_each_kind_of_story_gets_its_right_answer(plot):
    states, right = run_story(plot, seed=0)
    assert right, states


@pytest.mark.usefixtures("shared_data")
def test_the_stories_that_once_went_wrong():
    table = pd.read_csv(SHARED_DATA.parent / "cases" / "thirst-stories.csv", index_col="time")
    found = {Plot(name): states_of(sizes.to_numpy()) for name, sizes in table.items()}
    assert {plot: states for plot, states in found.items() if not is_right(plot, states, CASES_EVENT_DAY)} == {}
    assert min(ok_share(states) for plot, states in found.items() if plot.watered) >= 0.75
