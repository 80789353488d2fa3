"""A watched folder's photos are taken in as they come, and the page says how far that is."""

import os

from monitor.record.deliveries import pending_alerts
from monitor.record.health.checks import check_rig
from monitor.record.intake import file_tickets
from tests.fakes import discs
from tests.fakes.fruit import table
from tests.fakes.pages import words
from tests.fakes.rigs import HOUR, stored_photos

NO_PHOTOS = "far is giving no photos"


def open_rig(site, tmp_path):
    (folder := tmp_path / "incoming").mkdir()
    rig = site(script=["photo"], cameras=[{"name": "far", "driver": "folder", "path": str(folder), "quiet_s": 0}])
    return rig, rig.cycle.stations[0], folder


def test_a_new_folder_waits_then_shows_its_progress_and_misses_a_slot_only_when_nothing_came(site, tmp_path):
    rig, station, folder = open_rig(site, tmp_path)
    station.begin_collecting()
    assert not station.collect() and station.shoot() == {}
    assert "are taken in at once, as those of far" in words(rig.client.get("/"))
    for day in (1, 2, 3):
        (folder / f"2026-05-0{day} 10-00.png").write_bytes(discs.png(day))
    rig.page.clock.time += 2 * HOUR
    assert station.collect() and not station.collect()
    file_tickets(rig.page.store)
    assert "Measuring the photos of far: 3 to go" in words(rig.client.get("/"))
    rig.page.clock.time += 2 * HOUR
    assert station.shoot() == {}
    rig.cycle.catch_up()
    today = words(rig.client.get("/"))
    assert "to go" not in today and NO_PHOTOS not in today and "from far is 28 days old" in today
    rig.page.clock.time += 2 * HOUR
    assert "No new photo" in station.shoot()["far"]


def test_old_photos_that_arrive_late_end_the_problem(site, tmp_path):
    rig, station, folder = open_rig(site, tmp_path)
    station.shoot()
    rig.cycle.catch_up()
    assert NO_PHOTOS in words(rig.client.get("/"))
    (folder / "2026-05-01 10-00.png").write_bytes(discs.png())
    station.collect()
    rig.cycle.catch_up()
    arrived_s = rig.page.clock.now().timestamp()
    os.utime(rig.page.store.archive.folder / stored_photos(rig.page.store)[0].path, (arrived_s, arrived_s))
    assert NO_PHOTOS not in words(rig.client.get("/"))


def test_a_file_that_cannot_be_read_is_named_and_not_tried_over_and_over(site, tmp_path):
    rig, station, folder = open_rig(site, tmp_path)
    (folder / "half.png").write_bytes(discs.png()[:200])
    assert station.collect() and not station.collect()
    assert "half.png cannot be read" in words(rig.client.get("/setup"))
    assert "half.png" in station.shoot()["far"]


def test_a_lamp_that_is_removed_is_not_said_to_work_again(site):
    rig = site()
    store, config = rig.page.store, rig.page.config
    check_rig(store, config, rig.page.clock, {"The lamp a": "It is stuck. Check it.", "The lamp b": "It is dead."})
    check_rig(store, config, rig.page.clock, {"The lamp a": None})
    ended = [(row["zone"], row["reason"]) for row in table(store, "alerts") if row["kind"] == "cleared"]
    assert ended == [("The lamp a", "This is over: It is stuck.")] and "dead" not in words(rig.client.get("/"))
    waiting = pending_alerts(store, "an address that is added now", "its cursor", rig.page.clock.now())
    assert [one.alert.zone for one in waiting] == ["The lamp a"] * 2
