import tempfile
import time
from datetime import UTC, datetime, timedelta
from itertools import combinations, pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import select

from monitor.clock import SystemClock
from monitor.record.doubts import ShotTime, doubt_times, doubted_shots
from monitor.record.intake import add_photo
from monitor.store.database import Store
from monitor.store.inbox import NewPhoto
from monitor.store.record_tables import BunchRow, DoubtRow
from tests.fakes.rigs import HOUR, START, SetClock, stored_photos


def index_times(store):
    with store.reading() as session:
        return list(session.scalars(select(BunchRow.time).order_by(BunchRow.time)))


@pytest.mark.parametrize("midnight", [datetime(2026, 3, 28, 23, tzinfo=UTC), datetime(2026, 10, 24, 23, tzinfo=UTC)])
def test_one_photo_an_hour_across_daylight_saving(rig, store, midnight):
    rig(a=["photo"], zone="Europe/Paris").run(*(midnight + half * HOUR / 2 for half in range(8)))
    assert [photo.time for photo in stored_photos(store)] == [midnight + hour * HOUR for hour in range(4)]


def test_a_clock_set_back_and_a_restart_double_no_slot(rig, store):
    rig(a=["photo"]).run(START, START + HOUR, START + 0.2 * HOUR)
    rig(a=["photo"]).run(START + 1.5 * HOUR, START + 2 * HOUR)
    assert index_times(store) == [START + hour * HOUR for hour in range(3)]


def test_no_photo_is_taken_in_1970(rig, store):
    running = rig(a=["photo"], clock=SetClock(synchronised=None))
    assert "1970" in running.run(datetime(1970, 1, 1, tzinfo=UTC))["a"]
    assert "1970" in running.problems()["clock"]
    running.run(START)
    assert [photo.time for photo in stored_photos(store)] == [START]
    assert "clock" not in running.problems()


@pytest.mark.parametrize(("synchronised", "hours"), [(False, 1), (None, -30)])
def test_photos_on_a_doubtful_clock_are_kept_out_of_the_index(rig, store, synchronised, hours):
    rig(a=["photo"]).run(START)
    running = rig(a=["photo"], clock=SetClock(synchronised=synchronised))
    running.run(START + hours * HOUR)
    assert sorted(photo.quality for photo in stored_photos(store)) == ["clock wrong", "ok"]
    assert index_times(store) == [START]
    assert "trust_clock" in running.problems()["clock"]


def test_a_leap_into_the_future_is_undone_when_the_clock_comes_back(rig, store):
    rig(a=["photo"]).run(START, START + timedelta(days=400), START + HOUR)
    assert [photo.quality for photo in stored_photos(store)] == ["ok", "ok", "clock wrong"]
    assert index_times(store) == [START, START + HOUR]


def test_whether_the_system_clock_is_set(tmp_path):
    timesync, battery = tmp_path / "timesync", tmp_path / "since_epoch"
    clock = SystemClock(False, timesync, battery)
    assert clock.is_set() is None
    timesync.mkdir()
    battery.write_text("86400\n")
    assert clock.is_set() is False
    assert SystemClock(True, timesync, battery).is_set() is True
    battery.write_text(f"{time.time():.0f}\n")
    assert clock.is_set() is None
    (timesync / "synchronized").touch()
    assert clock.is_set() is True


@pytest.mark.parametrize("wrong", [datetime(1970, 1, 1, tzinfo=UTC), START + 3.5 * HOUR])
def test_a_trusted_clock_that_is_wrong_once_voids_no_stored_photo(rig, store, wrong):
    running, right = rig(a=["photo"]), [START + 24 * day * HOUR for day in range(6)]
    running.run(*right[:5])
    running.run(wrong)
    assert index_times(store) == right[:5] and "clock" in running.problems()
    running.run(right[5])
    assert index_times(store) == right and "clock" not in running.problems()


def test_doubt_lifts_when_the_clock_is_right_again(rig, store):
    running, right = rig(a=["photo"]), [START + hour * HOUR for hour in (0, 200, 201, 202, 203)]
    running.run(*right[:4], START + 50 * HOUR)  # back, into days on which the rig was off
    assert index_times(store) == [START, START + 50 * HOUR]
    running.run(right[4])
    assert index_times(store) == right


@given(st.lists(st.tuples(st.integers(0, 12), st.sampled_from(["unknown", "unset"])), max_size=9))
def test_as_many_photos_are_believed_as_can_all_be_right(clocks):
    shots = [ShotTime(number, 3600 * hour, state) for number, (hour, state) in enumerate(clocks)]
    doubted = doubted_shots(shots, trusted=False)
    usable = [shot for shot in shots if shot[2] != "unset"]
    subsets = (part for size in range(len(usable), -1, -1) for part in combinations(usable, size))
    best = next(part for part in subsets if all(a[1] <= b[1] for a, b in pairwise(part)))
    assert [shot for shot in shots if shot[0] not in doubted] == list(best)


_CLOCKS = st.tuples(st.sampled_from([1, 1, 1, 0, -2, 100, -60]), st.sampled_from(["set", "set", "unknown", "unset"]))


@settings(max_examples=15, deadline=None)
@given(st.lists(st.lists(_CLOCKS, min_size=1, max_size=3), min_size=8, max_size=12))
def test_doubts_found_photo_by_photo_are_those_of_all_the_photos(batches):
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder)) as store:
        shots, taken = [], START
        for batch in batches:
            with store.writing() as session:
                for step_h, state in batch:
                    taken += step_h * HOUR
                    row = add_photo(session, NewPhoto("a", taken, "", str(len(shots)), "", 0), state)
                    shots.append(ShotTime(row.id, int(taken.timestamp()), state))
            doubt_times(store, "a")
            with store.reading() as session:
                assert set(session.scalars(select(DoubtRow.photo_id))) == doubted_shots(shots, trusted=False)
