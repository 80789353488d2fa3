import errno
import os
import resource
import shutil
import time
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

from monitor.record.health.disk import DISK_FULL, DISK_WARNING
from monitor.record.health.problems import NOTHING_STORED, problems_now
from monitor.record.water.requests import request_to_repeat
from monitor.store.inbox import Inbox
from tests.fakes.pages import words
from tests.fakes.receiver import Receiver, subscribed
from tests.fakes.rigs import HOUR, START, ask, exported, stored_photos, wait_until, write_config, write_time_lapse

LATER = START + timedelta(days=20)


class PowerCut(BaseException):
    pass


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


def set_free_bytes(monkeypatch, free):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))


def kept_hours(store):
    return [(photo.time - START) // HOUR for photo in stored_photos(store) if photo.path and photo.camera == "old"]


@pytest.fixture
def two_old_days(cli, quick_models, tmp_path, fill_once):
    write_config(tmp_path)
    originals = write_time_lapse(tmp_path / "originals", range(1, 48, 2))

    def import_them():
        assert cli("import", originals, "--camera", "old").code == 0

    fill_once("two old days", tmp_path / "data", import_them)


def test_a_budget_warns_then_thins_the_oldest_day_and_keeps_every_number(two_old_days, rig, store, cli, tmp_path):
    numbers, originals = exported(cli, "berries"), files_in(tmp_path / "originals")
    budget_gb = 0.8 * sum(photo.file.stat().st_size for photo in stored_photos(store)) / 1e9
    running = rig(a=["photo"], sections={"storage": {"budget_gb": budget_gb, "reserve_gb": 0}})
    running.run(LATER, LATER + 23 * HOUR)
    assert DISK_WARNING in running.problems()
    assert len(kept_hours(store)) == 24
    running.run(LATER + 24 * HOUR)
    assert kept_hours(store) == [5, 15, *range(25, 48, 2)]
    assert len(files_in(store.folder / "photos")) == 14 + 3
    assert [row for row in exported(cli, "berries") if row["camera"] == "old"] == numbers
    assert files_in(tmp_path / "originals") == originals


def lack_bytes(monkeypatch, store, lacking):
    """Of the default reserve. Photos that come and go change it, as on a real disk."""

    def used():
        return sum(path.stat().st_size for path in store.archive.folder.rglob("*.png"))

    size = used() + 1e9 - lacking
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=size - used()))


def photo_bytes(store):
    return max(photo.file.stat().st_size for photo in stored_photos(store))


def test_without_a_budget_nothing_goes_until_the_disk_is_nearly_full(two_old_days, rig, store, monkeypatch):
    running = rig(a=["photo"], sections={"storage": {}, "site": {"latitude": 52, "longitude": 0}})
    set_free_bytes(monkeypatch, 1.5e9)
    running.run(LATER, LATER + 48 * HOUR)
    assert len(kept_hours(store)) == 24
    lack_bytes(monkeypatch, store, 12 * photo_bytes(store))
    running.run(LATER + 49 * HOUR)
    assert kept_hours(store) == [3, 15, 27, 39]
    assert DISK_FULL not in running.problems()


@pytest.mark.parametrize("cause", ["another program", "a second name for each file", "the budget"])
def test_nothing_is_deleted_for_a_shortage_that_thinning_cannot_end(two_old_days, rig, store, monkeypatch, cause):
    running = rig(a=["photo"], sections={"storage": {"budget_gb": 1e-9 if cause == "the budget" else None}})
    if cause == "a second name for each file":
        shutil.copytree(store.archive.folder, store.folder.parent / "snapshot", copy_function=os.link)
    lack_bytes(monkeypatch, store, {"another program": 610e6, "the budget": -5e9}.get(cause, 1))
    running.run(LATER)
    assert "cannot free enough" in running.problems()[DISK_FULL]
    running.run(LATER + HOUR, LATER + 100 * HOUR)
    assert len(kept_hours(store)) == 24


def test_thinning_spares_the_last_week(two_old_days, rig, store, monkeypatch):
    running = rig(a=["photo"], sections={"storage": {}})
    lack_bytes(monkeypatch, store, 1)
    running.run(START + timedelta(days=6), START + timedelta(days=7.5))
    assert len(kept_hours(store)) == 24
    running.run(START + timedelta(days=8.5))
    assert kept_hours(store) == [5, 15, *range(25, 48, 2)]


@pytest.mark.parametrize("step_days", [0, 2, -2, 400])
@pytest.mark.parametrize("reboots", [False, True])
def test_the_grower_has_a_day_whatever_the_clock_does(two_old_days, rig, store, monkeypatch, step_days, reboots):
    running = rig(a=["photo"], sections={"storage": {}})
    clock = running.clock
    lack_bytes(monkeypatch, store, 1)
    running.run(LATER, LATER + 12 * HOUR)
    clock.step(timedelta(days=step_days))
    if reboots:
        clock.booted = clock.time
        running = rig(a=["photo"], sections={"storage": {}}, clock=clock)
    running.run(clock.time + 11 * HOUR)
    assert len(kept_hours(store)) == 24
    running.run(clock.time + HOUR)
    assert len(kept_hours(store)) == 14


def test_a_full_disk_stops_the_photos_only_while_it_is_full(rig, store, monkeypatch):
    running = rig(a=["photo"])
    with monkeypatch.context() as full:
        set_free_bytes(full, 1e6)
        assert "is full" in running.run(START)["a"]
    with monkeypatch.context() as full:

        def no_space(path, content, write=Path.write_bytes):
            write(path, content[:10])
            raise OSError(errno.ENOSPC, "No space left on device")

        full.setattr(Path, "write_bytes", no_space)
        assert "No space" in running.run(START + HOUR)["a"]
    assert running.run(START + 2 * HOUR) == {}
    assert files_in(store.folder / "photos") == [photo.name for photo in stored_photos(store)]
    assert files_in(store.folder / "inbox") == []


def test_a_disk_that_takes_no_writes_is_reported_daily_and_stops_the_heartbeat(rig):
    with Receiver() as receiver:
        alerts = {"notify": [receiver.url("/hook")], "heartbeat": receiver.url("/beat", "http")}
        running, limits = rig(a=["photo"], sections={"alerts": alerts}), resource.getrlimit(resource.RLIMIT_FSIZE)
        running.run(START)
        receiver.taken.clear()
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))  # the kernel then fails every write to a file
        try:
            running.run(START + 13 * HOUR, START + 14 * HOUR, START + 37 * HOUR)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert [path for path, _ in receiver.taken] == ["/hook", "/hook"]
        assert {one["title"] for one in receiver.messages("/hook")} == {"vinepulse: nothing can be stored"}
        running.run(START + 38 * HOUR)
        assert receiver.taken[-1][0] == "/beat" and running.problems() == {}
        assert receiver.messages("/hook")[-1]["title"] == "vinepulse: working again"


def test_no_water_is_requested_while_the_disk_is_full_even_if_the_database_has_room(site, mosquitto, monkeypatch):
    def no_space(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def requests_in_a_round():
        with subscribed(mosquitto.port) as (client, messages):
            rig.cycle.catch_up()
            client.publish("end", qos=1)
            wait_until(lambda: messages[-1].topic == "end")
        return sum(message.topic.endswith("/request") for message in messages)

    zones = [{"name": "south", "bunches": ["row-3"], "watering": {"minutes": 20, "max_minutes": 40}}]
    rig = site("thirsty", ["photo"], zones=zones, mqtt={"host": "127.0.0.1", "port": mosquitto.port})
    with monkeypatch.context() as full:
        full.setattr("monitor.store.room.tempfile", SimpleNamespace(TemporaryFile=no_space))
        assert requests_in_a_round() == 0
        assert NOTHING_STORED in words(rig.client.get("/"))
    assert requests_in_a_round() == 1
    assert NOTHING_STORED not in words(rig.client.get("/"))
    assert request_to_repeat(rig.page.store, "south", rig.page.clock.now())
    monkeypatch.setattr("monitor.store.room.tempfile", SimpleNamespace(TemporaryFile=no_space))
    assert request_to_repeat(rig.page.store, "south", rig.page.clock.now()) is None


def test_looking_at_the_problems_tries_the_disk_once_a_minute(store, monkeypatch):
    tries = []
    monkeypatch.setattr("monitor.store.database.why_unwritable", tries.append)
    assert [ask(store, problems_now, START) for _ in range(3)] == [[]] * 3 and len(tries) == 1
    later_s = time.monotonic() + 61
    monkeypatch.setattr("time.monotonic", lambda: later_s)
    monkeypatch.setattr("monitor.store.database.why_unwritable", lambda _: "It is read-only.")
    assert ask(store, problems_now, START) == [f"{NOTHING_STORED} It is read-only."]


def test_nothing_is_written_where_the_data_disk_was(rig, store):
    running = rig(a=["photo"])
    store.folder.rename(store.folder.with_name("unplugged"))
    store.folder.mkdir()
    assert "vanished" in running.cycle.shoot()["a"]
    assert list(store.folder.iterdir()) == []


def test_a_locked_database_costs_no_photo(rig, store):
    running = rig(a=["photo"])
    with store.writing() as session:
        session.connection()
        assert running.cycle.shoot() == {}
    rig(a=["photo"]).cycle.catch_up()
    assert [photo.quality for photo in stored_photos(store)] == ["ok"]


@pytest.mark.parametrize(
    ("function", "photos"),
    [
        ("monitor.store.archive.Archive.put", 0),
        ("monitor.record.intake.add_photo", 1),
        ("pathlib.Path.unlink", None),
        ("monitor.record.berries.measuring.save_measurement", 1),
        ("monitor.record.berries.retracking._advance", 1),
    ],
)
def test_a_power_cut_at_any_step_loses_at_most_the_shot_in_progress(rig, store, monkeypatch, function, photos):
    def cut(*_, **__):
        raise PowerCut

    running = rig(a=["photo"])
    if photos is None:  # between a ticket's row and its removal
        running.cycle.shoot()
    with monkeypatch.context() as failing, pytest.raises(PowerCut):
        failing.setattr(function, cut)
        running.run()
    running = rig(a=["photo"])
    running.cycle.catch_up()
    assert [photo.quality for photo in stored_photos(store)] == ["ok"] * (photos != 0)
    assert files_in(store.folder / "photos") == [photo.name for photo in stored_photos(store)]
    assert files_in(Inbox(running.cycle.intake.archive).folder) == []
