"""A fact reaches exactly the bunches that it was given for, and water is asked for only on facts that hold."""

import json
import shutil
import sqlite3
import threading
from contextlib import closing
from datetime import UTC, timedelta

import pytest
from alembic import command
from sqlalchemy import delete

from monitor.config.cameras import ViewSettings
from monitor.config.editing import with_marks
from monitor.config.settings import Config
from monitor.errors import InputError
from monitor.record import diary, upkeep
from monitor.record.adopting import adopt
from monitor.record.exports import TABLES
from monitor.record.health.losses import replace_if_damaged
from monitor.record.snapshot import Bunch, writing
from monitor.record.water.reports import Report, take_report
from monitor.record.water.sensors import probe_of
from monitor.store.backup import write_backup
from monitor.store.database import DATABASE_NAME, Store
from monitor.store.subject_tables import Kind
from monitor.store.water_tables import RequestRow
from tests.fakes.rigs import HOUR, START, ask, current_advice, live_alerts, problems_of
from tests.fakes.soil import daily, store_sensors
from tests.fakes.two_vines import BOXES, zone


def rows(store, table):
    found = ask(store, lambda snapshot: list(TABLES[table].rows(snapshot)))
    return [{column: row[column] for column in TABLES[table].columns} for row in found]


def notes_for(store, bunch, camera="row-3"):
    return [note.text or note.kind for note in ask(store, lambda snapshot: snapshot.notes_for(Bunch(camera, bunch)))]


def draw(store, boxes):
    bunches = [{"name": name, "region": box} for name, box in boxes.items()]
    adopt(store, Config(cameras=[{"name": "row-3", "driver": "simulated", "bunches": bunches}]), START)


def draw_and_note_two_bunches(store):
    draw(store, {"west": BOXES[0], "east": BOXES[1]})
    for name in ("west", "east"):
        diary.add_note(store, START, name, "sprayed", name)


def soil_pct(vines, bunch):
    probe = ask(vines.store, probe_of, Bunch(vines.camera, bunch), START)
    return round(probe.levels(vines.now.timestamp())[0].value)


@pytest.mark.parametrize(("kind", "state"), [("watered", "watch"), ("picked", "unknown")])
@pytest.mark.parametrize("subject", ["row-3", "north"])
def test_a_note_on_the_bunch_that_is_named_like_its_camera_leaves_the_other_alone(vines, kind, state, subject):
    vines.note(kind, subject)
    assert list(vines.turn()) == ["south"] and vines.states() == [state, "irrigate"]


@pytest.mark.parametrize(("subject", "meaning"), [("Camera row-3", None), ("row-3", Kind.CAMERA)])
def test_the_camera_of_that_name_can_be_asked_for(vines, subject, meaning):
    vines.note("picked", subject, meaning=meaning)
    assert vines.turn() == {} and vines.states() == ["unknown", "unknown"]


def test_a_zone_does_not_swallow_the_bunch_that_it_is_named_like(vines):
    vines.edit(zone("row-3-2", "row-3"))
    with pytest.raises(InputError, match="'zone row-3-2' or 'bunch row-3-2'"):
        vines.note("sprayed", "row-3-2")
    vines.note("sprayed", "zone row-3-2", text="zone")
    vines.note("sprayed", "bunch row-3-2", text="bunch")
    assert [notes_for(vines.store, name) for name in vines.bunches] == [["veraison", "zone"], ["veraison", "bunch"]]
    zones = {one.zone: [bunch.bunch for bunch in one.bunches] for one in current_advice(vines.store, vines.now)}
    assert zones == {"row-3-2": ["row-3"], "bunch row-3-2": ["row-3-2"]}


@pytest.mark.parametrize("by_command", [False, True])
def test_a_renamed_zone_keeps_its_request_its_readings_and_its_controller(vines, by_command):
    store_sensors(vines.store, "north", soil_water_pct=daily([12] * 3))
    vines.note("picked", "south")
    (request_id,) = vines.turn().values()
    alerts = len(live_alerts(vines.store))
    vines.rename("north", "east", by_command=by_command)
    vines.rename("south", "west", by_command=by_command)
    assert vines.turn() == {} and soil_pct(vines, "row-3") == 12 and len(live_alerts(vines.store)) == alerts
    assert take_report(vines.store, Report("north", 20, id=request_id), vines.now)
    assert take_report(vines.store, Report("north", 5), vines.now)
    assert [(row["zone"], row["answered"]) for row in rows(vines.store, "requests")] == [("east", vines.now)]
    assert [row["subject"] for row in rows(vines.store, "diary")] == [None, "west", "east", "east"]


def test_zones_that_swap_their_names_keep_their_bunches_facts(vines):
    vines.note("picked", "south")
    assert list(vines.turn()) == ["north"]
    vines.edit(zone("south", "row-3"), zone("north", "row-3-2"))
    assert vines.turn() == {} and vines.states() == ["irrigate", "unknown"]


@pytest.mark.parametrize("key", ["topic", "dry_water_pct"], ids=["live probes", "loggers"])
@pytest.mark.parametrize(("swapped", "expected"), [("bunches", [30, 12]), ("name", [12, 30])])
def test_readings_stay_with_their_probe_when_two_zones_swap_in_the_file(vines, key, swapped, expected):
    north, south = zone("north", "row-3"), zone("south", "row-3-2")
    north["soil"][key], south["soil"][key] = ("pot/1", "pot/2") if key == "topic" else (20, 21)
    vines.edit(north, south)
    vines.note("sprayed", "north")
    for name, water_pct in (("north", 12), ("south", 30)):
        store_sensors(vines.store, name, soil_water_pct=daily([water_pct] * 3))
    north[swapped], south[swapped] = south[swapped], north[swapped]
    for _ in range(2):
        vines.edit(north, south)
        assert [soil_pct(vines, name) for name in vines.bunches] == expected
        assert [notes_for(vines.store, name) for name in vines.bunches] == [["veraison", "sprayed"], ["veraison"]]


def test_a_note_stays_with_the_bunches_that_its_zone_held(vines):
    vines.note("picked", "north")
    vines.edit(zone("north", "row-3", "row-3-2"))
    assert list(vines.turn()) == ["north"] and vines.states() == ["unknown", "irrigate"]
    vines.edit(zone("east", "row-3"), zone("west", "row-3-2"))
    assert vines.turn() == {} and vines.states() == ["unknown", "irrigate"]
    vines.wait(24)
    assert list(vines.turn()) == ["west"]


def test_a_probe_stays_with_its_zone_when_a_bunch_leaves(vines):
    vines.edit(zone("north", "row-3", "row-3-2"))
    store_sensors(vines.store, "north", soil_water_pct=daily([30] * 3))
    vines.edit(zone("north", "row-3"), zone("west", "row-3-2"))
    assert [soil_pct(vines, name) for name in vines.bunches] == [30, 15]


@pytest.mark.parametrize(
    ("boxes", "expected"),
    [
        ({"a": [0, 0, 100, 120], "b": [100, 0, 200, 120]}, [["west"], ["east"]]),
        ({"a": [0, 0, 105, 60], "b": [0, 60, 105, 120], "c": [95, 0, 200, 120]}, [["west"], ["west"], ["east"]]),
        ({"east": [0, 0, 100, 120], "west": [100, 0, 200, 120]}, [["west"], ["east"]]),
        ({"a": [0, 0, 100, 120], "west": [100, 0, 200, 120]}, [["west"], ["east"]]),
        ({"a": [0, 0, 200, 120]}, [["west", "east"]]),
        ({"a": [0, 0, 100, 120], "b": [300, 0, 400, 120]}, [["west"], []]),
    ],
)
def test_a_box_that_is_drawn_anew_takes_the_notes_of_the_bunches_that_it_shows(store, boxes, expected):
    draw_and_note_two_bunches(store)
    draw(store, boxes)
    assert [notes_for(store, name) for name in boxes] == expected


@pytest.mark.parametrize(
    ("name", "box", "expected"),
    [("east", [100, 0, 200, 120], ["east"]), ("a", [105, 0, 200, 120], ["east"]), ("east", [300, 0, 400, 120], [])],
)
def test_the_notes_of_a_deleted_box_stay_with_its_place_and_not_its_name(store, name, box, expected):
    draw_and_note_two_bunches(store)
    draw(store, {"west": BOXES[0]})
    draw(store, {"west": BOXES[0], name: box})
    assert notes_for(store, name) == expected


def test_a_bunch_that_is_given_the_name_of_a_forgotten_one_keeps_its_own_zone_and_notes(vines):
    def start(**cameras):
        zones = [zone(name, camera) for camera, name in cameras.items()]
        config = Config(cameras=[{"name": name, "driver": "simulated"} for name in cameras], zones=zones)
        adopt(vines.store, config, vines.now, running=True)

    start(a="east", b="west")
    vines.note("sprayed", "west")
    start(b="west")
    upkeep.forget(vines.store, "a")
    with writing(vines.store) as snapshot:
        upkeep.rename(snapshot, "b", "a")
    assert notes_for(vines.store, "a", camera="a") == ["veraison", "sprayed"]


def test_zones_stay_with_boxes_that_swap_their_names_on_the_page(vines):
    boxes = [{"name": name, "region": box} for name, box in zip(reversed(vines.bunches), BOXES, strict=True)]
    zones = with_marks(vines.config, ViewSettings(name=vines.camera, bunches=boxes)).zones
    assert {one.name: one.bunches for one in zones} == {"north": ("row-3-2",), "south": ("row-3",)}


def test_a_button_for_a_bunch_that_is_renamed_since_does_not_reach_its_whole_camera(vines):
    vines.rename("row-3", "left", by_command=False)
    with pytest.raises(InputError, match="renamed or removed"):
        vines.note("watered", "row-3", meaning=Kind.ZONE)


def test_a_restore_keeps_the_boxes_and_zones_of_since(vines):
    write_backup(vines.store.folder, backup := vines.folder / "backup.zip", with_photos=True)
    store_sensors(vines.store, "south", soil_water_pct=daily([12] * 3))
    vines.rename("row-3-2", "right", by_command=True)
    vines.rename("row-3", "row-3-2", by_command=True)
    vines.rename("south", "east", by_command=False)
    vines.edit(zone("east", *vines.bunches))
    vines.note("picked", "right")
    vines.restore(backup)
    assert list(vines.turn()) == ["east"] and vines.states() == ["irrigate", "unknown"]
    assert soil_pct(vines, "row-3-2") == 12 and ask(vines.store, lambda one: one.cameras) == ["row-3-2"]


def test_a_request_that_the_database_has_lost_is_not_sent_again_under_a_new_name(vines):
    assert len(vines.turn()) == 2
    vines.rename("north", "east", by_command=False)
    with vines.store.writing() as session:
        session.execute(delete(RequestRow))
    assert vines.turn() == {}


def test_water_that_comes_at_the_controllers_second_try_is_entered_once(vines):
    request_id = vines.turn()["north"]
    reports = [Report("north", 4, 0, id=request_id), *[Report("north", 20, 10, id=request_id)] * 2]
    assert [take_report(vines.store, report, vines.now) for report in reports] == [True, True, False]
    assert vines.turn() == {} and vines.states()[0] == "watch" and problems_of(vines.store) == {}


@pytest.mark.parametrize("renamed", [None, "north", "row-3"])
def test_a_restore_keeps_newer_notes_and_readings(vines, renamed):
    write_backup(vines.store.folder, backup := vines.folder / "backup.zip", with_photos=True)
    vines.note("watered", "north", minutes=5)
    vines.note("picked", "row-3-2")
    store_sensors(vines.store, "north", soil_water_pct=daily([12] * 3))
    diary.exclude_period(vines.store, "south", START, START + HOUR)
    diary.exclude(vines.store, None, 2, "2026-06-01 04:00", UTC)
    if renamed:
        vines.rename(renamed, "new", by_command=True)
    facts = {table: rows(vines.store, table) for table in ("diary", "exclusions", "sensors")}
    for _ in range(2):
        vines.restore(backup)
        assert vines.turn() == {} and vines.states() == ["watch", "unknown"] and "diary" not in problems_of(vines.store)
        assert {table: rows(vines.store, table) for table in facts} == facts


@pytest.mark.parametrize("mishap", ["damaged", "damaged and restored", "restored on another machine"])
def test_while_notes_may_be_missing_no_water_is_requested(vines, mishap):
    write_backup(vines.store.folder, backup := vines.folder / "backup.zip", with_photos=True)
    vines.store.close()
    if mishap == "restored on another machine":
        shutil.rmtree(vines.store.folder)
        vines.store.folder.mkdir()
    elif mishap == "damaged":
        with closing(sqlite3.connect(vines.store.database_path)) as database:
            (page,) = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'zones'").fetchone()
        with vines.store.database_path.open("r+b") as file:
            file.seek((page - 1) * 4096)
            file.write(b"\xff" * 4096)
        assert replace_if_damaged(vines.store, vines.now)
    else:
        vines.store.database_path.write_bytes(b"garbage" * 1000)
    if mishap != "damaged":
        vines.restore(backup)
    assert vines.turn() == {} and "vinepulse note diary-checked" in problems_of(vines.store)["diary"]
    diary.remove_note(vines.store, vines.note("diary-checked", None))
    assert vines.turn() == {}
    vines.note("picked", "north")
    vines.note("diary-checked", None)
    assert list(vines.turn()) == ["south"] and "diary" not in problems_of(vines.store)


def test_a_late_request_is_not_sent_once_the_probe_reads_wet(vines):
    wetted = daily([10, 10, 10])
    wetted.values[vines.hour :] += 5
    store_sensors(vines.store, "north", soil_water_pct=wetted)
    vines.wait(8)
    assert list(vines.turn()) == ["south"]
    assert list(vines.states()) == ["watch", "irrigate"]


@pytest.mark.parametrize("asked", [True, False])
def test_a_valve_that_ran_dry_is_an_alert_and_no_watering(vines, asked):
    report = Report("north", 4, 0, id=vines.turn()["north"] if asked else None)
    assert [take_report(vines.store, report, vines.now) for _ in range(2)] == [True, False]
    assert "north" not in vines.turn() and vines.states()[0] == "irrigate" and rows(vines.store, "waterings") == []
    assert [alert.zone for alert in live_alerts(vines.store) if alert.kind == "no-flow"] == ["north"]
    vines.note("repaired", "north")
    assert vines.turn() == {} and problems_of(vines.store) == {}
    vines.wait(24)
    assert "north" in vines.turn()


def test_a_time_later_today_is_refused_but_todays_date_and_a_quick_phone_are_not():
    now = START + 8 * HOUR
    with pytest.raises(InputError, match="in the future"):
        diary.time_of_note("2026-06-01 08:30", UTC, now)
    assert [diary.time_of_note(text, UTC, now) for text in ("2026-06-01", "2026-06-01 08:02")] == [now, now]
    assert diary.time_of_note("2026-05-31", UTC, now) == now - timedelta(hours=20)


def test_a_writer_has_the_database_before_it_asks_anything(store):
    """On Python 3.11 all snapshots share the lock of a cached answer, so one that waits inside it stops the others."""
    other = sqlite3.connect(store.database_path, timeout=0)
    with closing(other), writing(store), pytest.raises(sqlite3.OperationalError, match="locked"):
        other.execute("BEGIN IMMEDIATE")


def test_many_taps_at_once_are_one_note(vines):
    together = threading.Barrier(6)
    taps = [
        threading.Thread(target=lambda: (together.wait(), vines.note("watered", "north", once=True))) for _ in range(6)
    ]
    for act in (threading.Thread.start, threading.Thread.join):
        list(map(act, taps))
    assert notes_for(vines.store, "row-3") == ["veraison", "watered"]


def test_facts_that_were_stored_by_name_find_their_subjects(tmp_path, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(command, "upgrade", lambda config, _, upgrade=command.upgrade: upgrade(config, "0008"))
        older.setattr("monitor.store.database.empty_record", lambda _: None)
        Store(tmp_path).close()
    boxes = '[{"name": "row-3", "region": [0, 0, 9, 9]}, {"name": "row-3-2", "region": [9, 0, 20, 9]}]'
    notes = {"row-3": "watered", "row-3-2": "thinned", "before": "picked", "gone": "sprayed"}
    with closing(sqlite3.connect(tmp_path / DATABASE_NAME)) as database, database:
        run, time = database.execute, "2026-06-01 00:00:00.000000"
        for name in ("before", "south"):
            setup = json.dumps(
                {"cameras": {"row-3": {"live": True}}, "zones": [{"name": name, "bunches": ["row-3-2"]}]}
            )
            run("INSERT INTO setups (since, setup) VALUES (?, ?)", (time, setup))
        run("INSERT INTO view_settings VALUES (1, 'row-3', 'regions', ?, ?, ?, 1)", (boxes, time, time))
        for subject, kind in (*notes.items(), ("row-3", "dormant")):
            run("INSERT INTO diary (time, subject, kind, text) VALUES (?, ?, ?, '')", (time, subject, kind))
        for name in ("before", "", "gone", "name-gone"):
            run("INSERT INTO sensors (zone, time, soil_kpa) VALUES (?, ?, 9)", (name, time))
        run("INSERT INTO requests VALUES ('before', '2026-06-01', 'asked', 20, ?, ?, ?, ?, NULL)", (time,) * 4)
    with Store(tmp_path) as store:
        adopt(store, Config(), START)
        assert notes_for(store, "row-3") == ["watered", "dormant"]
        assert notes_for(store, "row-3-2") == ["thinned", "picked", "dormant"]
        assert [row["subject"] for row in rows(store, "diary")] == ["row-3", "row-3-2", "south", "gone", "row-3"]
        assert [row["zone"] for row in rows(store, "sensors")] == ["", "gone", "name-gone", "south"]
        assert take_report(store, Report("before", 20, id="asked"), START)
        assert [(row["zone"], row["answered"]) for row in rows(store, "requests")] == [("south", START)]
