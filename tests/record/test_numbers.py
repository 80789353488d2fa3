"""Berries keep their numbers and their exclusions, whatever is edited and in whatever order."""

from datetime import UTC

import pytest

from monitor.record import diary
from monitor.record.berries import retracking
from monitor.record.update import update
from monitor.store.database import Store
from tests.fakes.fruit import bunch_of, store_views, table
from tests.fakes.rigs import START, derive_again
from tests.tracking.ellipse_bunch import EllipseBunch

DAYS, COUNT = 20, 12
STRANGERS = (10, 11)  # the days on which another bunch hangs there, after which the first gets new numbers


def interrupted(store, days=range(DAYS)):
    own, other = bunch_of(count=COUNT), EllipseBunch(7, COUNT, middle_px=2000 + 2000j)
    views = {24 * day: (other if day in STRANGERS else own).view(day / 10) for day in days}
    store_views(store, views)


def edit(store, berry=None, day=None):
    exclusion = diary.exclude(store, None, berry, None if day is None else f"{24 * day}.jpg", UTC)
    assert update(store, START).failures == []
    return exclusion


def numbers_on(store, day, **having):
    rows = (row for row in table(store, "berries") if row["photo"] == f"{24 * day}.jpg")
    return {row["berry"] for row in rows if having.items() <= row.items()}


def series(store):
    """As text, in which NaN equals NaN."""
    return [repr(row) for name in ("berries", "bunches") for row in table(store, name)]


def stored_outlines(store):
    with store.reading() as session:
        return session.connection().exec_driver_sql("SELECT * FROM berries").all()


def test_the_order_of_edits_changes_no_number(tmp_path):
    results = []
    for order in ((10, 11, 1), (1, 11, 10)):
        with Store(tmp_path / str(order)) as store:
            interrupted(store)
            for day in order:
                edit(store, day=day)
            results.append(series(store))
            assert numbers_on(store, DAYS - 1) == numbers_on(store, 0)
    assert all(result == results[0] for result in results)


def test_an_edit_rewrites_no_outline_so_undoing_it_brings_the_numbers_back(store):
    interrupted(store)
    before, outlines = series(store), stored_outlines(store)
    assert not numbers_on(store, DAYS - 1) & numbers_on(store, 0)
    exclusions = [edit(store, day=day) for day in STRANGERS]
    assert stored_outlines(store) == outlines
    for exclusion in exclusions:
        diary.remove_exclusion(store, exclusion)
    update(store, START)
    assert series(store) == before


@pytest.mark.parametrize("day", [0, DAYS - 1])
def test_an_exclusion_follows_its_berry_when_two_turn_out_to_be_one(store, day):
    interrupted(store)
    edit(store, berry := min(numbers_on(store, day)))
    for stranger in STRANGERS:
        edit(store, day=stranger)
    interrupted(store, [DAYS])
    assert numbers_on(store, day, quality="excluded") == numbers_on(store, DAYS, quality="excluded") == {berry}
    assert table(store, "bunches")[-1]["berries"] == COUNT - 1
    as_it_went = series(store)
    derive_again(store)
    assert series(store) == as_it_went


def test_a_berry_that_an_edit_has_the_tracker_forget_keeps_its_number(store):
    bunch, views = bunch_of(count=COUNT), {}
    for day in range(0, 45, 3):
        measurement, true = bunch.view(day / 10)
        seen = (true != 0) | (day in (0, 42)) | (day % 6 == 0)
        views[24 * day] = type(measurement)(measurement.berries[seen], measurement.quality, measurement.model), true
    store_views(store, views)
    assert numbers_on(store, 42) == numbers_on(store, 0)
    for day in range(6, 42, 6):
        edit(store, day=day)
    assert numbers_on(store, 42) == numbers_on(store, 0)


def test_a_new_record_tracks_each_photo_once_although_berries_are_excluded(store, monkeypatch):
    interrupted(store)
    edit(store, 3)
    before, steps, track_photo = table(store, "bunches"), [], retracking.track_photo
    monkeypatch.setattr(retracking, "track_photo", lambda *given: steps.append(given[1]) or track_photo(*given))
    derive_again(store)
    assert table(store, "bunches") == before
    assert len(steps) == DAYS + 1  # the berry's first photo is read again without it


def test_a_series_that_is_stored_in_parts_is_the_same(store, monkeypatch):
    interrupted(store)
    before = series(store)
    monkeypatch.setattr(retracking, "PHOTOS_A_TRANSACTION", 7)
    derive_again(store)
    assert series(store) == before
