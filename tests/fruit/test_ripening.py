from datetime import date, timedelta

import numpy as np
import pytest

from monitor.fruit.ripening import crossing
from monitor.readings import NoteKind
from monitor.record import diary
from tests.fakes.fruit import bunch_of, coloured, configure, store_views, table
from tests.fakes.rigs import HOUR, START

HOURS = range(0, 16 * 24, 6)
FIRST = START.date()


def day(number):
    return FIRST + timedelta(int(number))


def true_numbers(store, bunch):
    """By the number on record."""
    rows = table(store, "berries")[: len(bunch)]
    return {
        row["berry"]: np.abs(bunch.places_px + bunch.middle_px - row["x_px"] - 1j * row["y_px"]).argmin()
        for row in rows
    }


def test_one_odd_day_does_not_set_a_date_and_a_gap_is_shown():
    dates = [day(number) for number in (0, 1, 2, 3, 4, 10, 11, 12)]
    shares = np.array([0, 60, 0, 5, 20, 80, 45, 85.0])
    assert vars(crossing(dates, shares, 50)) == {"date": day(7), "after": day(4), "by": day(10)}
    assert crossing(dates, shares, 90) is None and crossing(dates[5:], shares[5:], 10).after is None
    assert crossing([date.min], np.array([np.nan]), 10) is None


def test_the_bunch_and_each_berry_get_their_dates_by_daylight(store):
    bunch, turns = bunch_of(), np.array([3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 8, 8, 9, 9, 10, 10, 11, 12, 12, 99])
    configure(store)
    # Under its poor lamp a tenth of the green berries look dark.
    black = {hour: (turns <= hour // 24) | ((hour % 24 != 12) & (np.arange(20) >= 18)) for hour in HOURS}
    store_views(store, {hour: coloured(bunch.view(hour / 24), black[hour]) for hour in HOURS})
    assert {row["coloured_pct"]: row["date"] for row in table(store, "ripening")} == {
        10: day(4),
        50: day(8),
        90: day(12),
    }
    assert [row["coloured_pct"] for row in table(store, "days")] == pytest.approx(
        [100 * np.mean(turns <= n) for n in range(16)]
    )
    truth = true_numbers(store, bunch)
    found = {truth[row["berry"]]: (row["date"], row["after"]) for row in table(store, "berry-ripening")}
    assert found == {n: (day(turn), day(turn - 1)) for n, turn in enumerate(turns[:-1])} | {19: (None, day(15))}


def test_a_berry_that_shrivels_and_one_that_drops_are_named_unless_the_grower_thinned(store):
    bunch, own = bunch_of(), np.arange(20)
    configure(store)
    sizes = {hour: hour / 48 - 3 * max(hour / 24 - 6, 0) * (own == 2) for hour in HOURS}
    store_views(store, {hour: bunch.view(sizes[hour], (own != 5) | (hour < 200)) for hour in HOURS})
    truth, (vanished, shrivelled) = true_numbers(store, bunch), table(store, "damage")
    assert (vanished["kind"], truth[vanished["berry"]]) == ("vanished", 5)
    assert (vanished["photo_before"], vanished["photo"]) == ("180.jpg", "204.jpg")
    assert complex(vanished["x_px"], vanished["y_px"]) == pytest.approx(bunch.middle_px + bunch.places_px[5], abs=2)
    assert (shrivelled["kind"], truth[shrivelled["berry"]]) == ("shrivelled", 2)
    assert -14 < shrivelled["area_change_pct"] < -8 and shrivelled["time"].date() <= day(11)
    diary.add_note(store, START + 204 * HOUR, None, NoteKind.THINNED)
    assert table(store, "damage") == [shrivelled]


@pytest.mark.parametrize(
    "mishap", ["a leaf", "hidden for days", "glimpsed by night", "a thirsty spell", "noise", "picked"]
)
def test_what_is_no_damage_is_not_called_so(store, mishap):
    bunch, own = bunch_of(noise_pct=2.5 if mishap == "noise" else 0.3), np.arange(20)
    under_leaf = np.argsort(np.argsort(np.abs(bunch.places_px - bunch.places_px[0]))) < 6
    shown = {
        "a leaf": lambda hour: ~under_leaf | (hour < 200),
        "hidden for days": lambda hour: (own != 5) | (not 150 < hour < 280),
        "glimpsed by night": lambda hour: (own != 5) | (hour < 200) | (hour % 24 == 0),
        "picked": lambda hour: (own < 2) | (hour < 200),
    }.get(mishap, lambda _: None)
    dip = {
        hour: np.interp(hour / 24, [5, 8, 10, 11], [0, -11, -11, 0]) * (mishap == "a thirsty spell") for hour in HOURS
    }
    store_views(store, {hour: bunch.view(hour / 100 + dip[hour], shown(hour)) for hour in HOURS})
    assert table(store, "damage") == []
