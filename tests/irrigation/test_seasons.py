import numpy as np
import pytest

from monitor.irrigation.seasons import season_starts_s
from monitor.readings import DAY_S
from tests.fakes.curves import START_S, noted

ALL_YEAR = range(400)


@pytest.mark.parametrize(
    ("days", "notes", "starts"),
    [
        ([], [("new-season", 3)], []),
        ([0, 60, 121, 122], [], [0, 121]),
        (ALL_YEAR, [("new-season", -5), ("new-season", 30.5)], [0, 30.5]),
        (ALL_YEAR, [("veraison", 50.5)], [0, 231]),
        (ALL_YEAR, [("veraison", 50.5), ("picked", 90.5)], [0, 271]),
        (ALL_YEAR, [("veraison", 50.5), ("green", 52)], [0]),
        (ALL_YEAR, [("dormant", 150), ("new-season", 300)], [0, 300]),
    ],
)
def test_where_seasons_begin(days, notes, starts):
    found_s = season_starts_s(START_S + DAY_S * np.array(days), [noted(*note) for note in notes])
    assert [(start_s - START_S) / DAY_S for start_s in found_s] == starts
