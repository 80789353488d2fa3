"""Every outlet is asked about the same rig, in each of its states."""

import cProfile
import json
import pstats
from datetime import datetime

import pytest

from monitor.readings import DAY_S, Readings
from monitor.record import chains
from monitor.record.berries import alerts, days
from monitor.record.chains import Chain
from monitor.record.exports import TABLES
from monitor.store.record_tables import code_version
from monitor.store.staleness import RecordPart
from tests.fakes.curves import curve, store_index
from tests.fakes.pages import banner, chart, marks, words
from tests.fakes.receiver import retained
from tests.fakes.rigs import HOUR, START, exported, live_alerts, stored_photos, write_config

# Story, hours that pass, what the camera does meanwhile; then the state, and the page's colour.
STATES = {
    "watered": ("watered", 0, "nothing", "ok", "ok"),
    "thirsty": ("thirsty", 0, "nothing", "irrigate", "irrigate"),
    "thirsty, then watered": ("thirsty", 1, "nothing", "watch", "watch"),
    "no photos": ("watered", 7, "nothing", "unknown", "unknown"),
    "frozen": ("watered", 10, "frozen", "unknown", "unknown"),
    "dark": ("watered", 8, "dark", "unknown", "unknown"),
    "thirsty, then no photos": ("thirsty", 7, "nothing", "irrigate", "irrigate"),
    "thirsty, then long unseen": ("thirsty", 13, "nothing", "unknown", "irrigate"),
    "thirsty, then days of darkness": ("thirsty", 72, "dark", "unknown", "irrigate"),
}


@pytest.mark.parametrize("case", STATES)
def test_every_outlet_gives_the_same_advice(site, cli, mosquitto, influxdb, time_machine, case):
    story, hours, camera, state, colour = STATES[case]
    rig = site(story, [camera], mqtt={"host": "127.0.0.1", "port": mosquitto.port}, influxdb=influxdb.settings())
    clock, start = rig.page.clock, rig.page.clock.time
    rig.cycle.catch_up()
    if case.endswith("then watered"):
        rig.client.post("/diary", data={"kind": "watered"})
    for hour in range(2, hours + 1, 2 if hours < 24 else 12) if camera != "nothing" else ():
        clock.time = start + hour * HOUR
        rig.cycle.shoot()
    clock.time = start + hours * HOUR
    assert rig.cycle.catch_up() == []
    time_machine.move_to(clock.time.timestamp(), tick=False)

    told = json.loads(retained(mosquitto.port)["vinepulse/house-1/zones/row-3/advice"])
    (point,) = influxdb.rows("SELECT * FROM advice ORDER BY time DESC LIMIT 1")
    page = rig.client.get("/")
    assert (told["state"], point["state"], banner(page)[0]) == (state, state, colour)
    status = cli("status").out
    assert point["reason"] == told["reason"] and f"row-3: {state}. {told['reason']}" in status
    assert ("Stress is " in status) == (state != "unknown")
    assert told["reason"].replace("`vinepulse note picked`", "the diary note “picked”") in words(page)
    assert ("last seen thirsty" in told["reason"]) == (state != colour)
    if state == "ok":
        assert datetime.fromisoformat(told["valid_until"]) == stored_photos(rig.page.store)[-1].time + 6 * HOUR


def everything(cli):
    return {table: exported(cli, table) for table in TABLES}


def test_a_record_that_other_code_made_is_derived_again_and_sends_no_old_alert(site, cli, monkeypatch):
    rig = site("thirsty", ["photo"])
    store = rig.page.store
    rig.cycle.catch_up()
    for command in (
        ("exclude", "--berry", "3"),
        ("exclude", "--photo", "2026-06-02 04:00"),
        ("exclude", "--photo", "2026-06-03_04-00-00.png", "--berry", "5"),
        ("exclude", "--from", "2026-06-04 10:00", "--to", "2026-06-04 16:00"),
        ("note", "watered", "--at", "2026-06-05"),
        ("note", "dormant", "--at", "2026-06-01 01:00"),
        ("note", "new-season", "--at", "2026-06-01 05:00"),
    ):
        assert cli(*command).code == 0
    rig.cycle.catch_up()
    before, raised = everything(cli), live_alerts(store)
    with store.writing() as session:
        session.connection().exec_driver_sql("UPDATE record_bunches SET index_pct = 0")
    assert everything(cli) != before
    other = code_version() ^ 1
    monkeypatch.setattr("monitor.store.record_tables.code_version", lambda: other)
    rig.cycle.catch_up()
    assert everything(cli) == before and live_alerts(store) == raised


def test_what_is_excluded_says_so_in_every_table_and_on_the_page(site, cli):
    rig = site("watered")
    assert cli("exclude", "--berry", "3", "--reason", "=split").code == 0
    assert cli("exclude", "--photo", "2026-06-01_04-00-00.png", "--reason", "a hand").code == 0
    assert cli("exclude", "--photo", "2026-06-01 06:00", "--berry", "5").code == 0
    assert cli("exclude", "--from", "2026-06-03", "--to", "2026-06-03").code == 0

    def excluded(table, *columns):
        return {tuple(row[name] for name in columns) for row in exported(cli, table) if row["quality"] == "excluded"}

    times = [photo.time.isoformat() for photo in stored_photos(rig.page.store)]
    whole = {time for time in times if time.startswith(("2026-06-03", "2026-06-01T04"))}
    assert excluded("photos", "time") == excluded("bunches", "time") == {(time,) for time in whole}
    berries = {(time, str(berry)) for time in times for berry in range(1, 9) if time in whole or berry == 3}
    assert excluded("berries", "time", "berry") == berries | {(times[3], "5")}
    dates = {(f"2026-06-0{day}", str(berry)) for day in range(1, 9) for berry in range(1, 9) if 3 in (day, berry)}
    assert excluded("berry-days", "date", "berry") == dates
    assert [row["berries"] for row in exported(cli, "bunches")[1:5]] == ["7", "0", "6", "7"]
    assert [row["reason"] for row in exported(cli, "exclusions")] == ["'=split", "a hand", "", ""]
    assert "berry 5 in photo 2026-06-01_06-00-00.png" in cli("exclude").out and "13 excluded" in cli("status").out
    assert "left out of the curve: excluded" in words(rig.client.get("/photos/3"))
    assert rig.client.get("/photos/4").text.count("<td>excluded</td>") == 2


def test_an_alert_goes_with_the_note_that_caused_it(site, cli):
    rig = site("watered", ["photo"])
    alerts.begin_watching(rig.page.store, START)
    rig.client.post("/diary", data={"kind": "veraison", "at": "2026-06-08T08:00"})
    assert [mark.label for mark in marks(chart(rig.client), "alert")] == ["ripening"]
    rig.client.post("/diary/1/remove")
    assert marks(chart(rig.client), "alert") == [] and "Ripening" not in words(rig.client.get("/"))
    assert [(row["kind"], row["withdrawn"]) for row in exported(cli, "alerts")] == [("ripening", "True")]


def test_a_slot_that_a_later_try_filled_is_no_gap(rig, cli):
    running = rig(a=["unplugged", "unplugged", "photo"], camera={"attempts": 1})
    running.run(START, START + HOUR, START + 1.5 * HOUR)
    assert [row["time"][11:16] for row in exported(cli, "gaps")] == ["00:00"]


@pytest.mark.parametrize("kind, day", [("watered", "06-13"), ("veraison", "07-20")])
def test_a_past_note_gives_the_days_that_reading_them_all_gives(store, cli, tmp_path, kind, day):
    """Each counts only later: at the dawn that follows it, and in the next season."""
    write_config(tmp_path)
    store_index(store, curve([1] * 9 + [-1.5] * 3 + [5] + [1] * 12, every_h=3))
    store_index(store, Readings((later := curve([1] * 20, every_h=3)).times_s + 100 * DAY_S, later.values), segment=1)
    plain = exported(cli, "days")
    assert cli("note", kind, "--at", f"2026-{day}").code == 0
    noted = exported(cli, "days")
    with store.writing() as session:
        chains.drop(session, Chain(RecordPart.DAYS, "row-3", "row-3"))
    assert exported(cli, "days") == noted != plain


def test_a_note_reads_only_the_season_that_it_can_change(store, cli, monkeypatch, tmp_path):
    write_config(tmp_path)
    summer = curve([1] * 30, every_h=3)
    for year in range(4):
        store_index(store, Readings(summer.times_s - year * 365 * DAY_S, summer.values), segment=3 - year)
    plain, read, real = exported(cli, "days"), [], days.read_season
    monkeypatch.setattr(days, "read_season", lambda *given: (read.append(step) or step for step in real(*given)))
    assert cli("note", "watered", "--at", "2026-06-29").code == 0 and len(read) == 30
    assert cli("note", "veraison", "--at", "2023-06-25").code == 0 and len(read) == 60
    noted = exported(cli, "days")
    assert [row["date"][:4] for row in noted if row["state"] == "ripening"] == ["2023"] * 7
    with store.writing() as session:
        chains.drop(session, Chain(RecordPart.DAYS, "row-3", "row-3"))
    assert exported(cli, "days") == noted != plain


@pytest.mark.parametrize("at", ["2026-06-29", "2023-06-10"])
def test_a_note_fetches_no_other_season_from_the_database(store, cli, tmp_path, at):
    write_config(tmp_path)
    summer = curve([1] * 30, every_h=1)
    for year in range(4):
        store_index(store, Readings(summer.times_s - year * 365 * DAY_S, summer.values), segment=3 - year)
    exported(cli, "days")
    with cProfile.Profile() as profile:
        assert cli("note", "watered", "--at", at).code == 0
    times_read = pstats.Stats(profile).get_stats_profile().func_profiles["process_result_value"].ncalls
    assert 0 < int(times_read) < 1.5 * len(summer)


def test_the_first_page_fetches_no_other_season_from_the_database(site):
    rig, summer = site("watered"), curve([1] * 30, every_h=1)

    def times_read():
        with cProfile.Profile() as profile:
            assert rig.client.get("/").status_code == 200
        return int(pstats.Stats(profile).get_stats_profile().func_profiles["process_result_value"].ncalls)

    before = times_read()
    store_index(rig.page.store, Readings(summer.times_s - 365 * DAY_S, summer.values))
    assert times_read() < before + len(summer) / 10
