import shlex
from datetime import UTC, datetime

import pytest

from monitor.config.loading import parse_config
from monitor.config.settings import Config
from monitor.errors import ConfigError
from monitor.readings import NoteKind, Readings
from monitor.record import diary
from monitor.record.adopting import adopt
from monitor.record.exports import TABLES
from monitor.record.health.problems import problems_now
from monitor.record.water.checks import water_problems
from monitor.store.database import Store
from tests.fakes.curves import DRY_SPELL, curve, store_index, without
from tests.fakes.rigs import HOUR, START, advise, ask, current_advice, exported, write_config, write_time_lapse
from tests.fakes.soil import daily, store_sensors

LOG = "time,temperature_c,humidity_pct,soil_water_pct,soil_kpa\n" + "".join(
    f"2026-06-01 {hour:02}:00,2{hour}.5,50,3{hour}.25,-1{hour}\n" for hour in range(6)
)
SOUTH = {"name": "south", "bunches": ["row-3"]}
SOIL_KPA = [8] * 7 + [12, 17, 24, 31, 38] + [8] * 5 + [15, 28, 30, 9, 9]
SIZES = curve(DRY_SPELL + [1] * 7)


def imported(cli, tmp_path, text, *options, encoding="utf-8"):
    (tmp_path / "log.csv").write_text(text, encoding)
    return cli("import-sensors", "log.csv", *options)


def live(**zone):
    cameras, site = [{"name": "row-3", "driver": "simulated"}], {"latitude": 0, "longitude": 0}
    return Config.model_validate({"site": site, "cameras": cameras, "zones": [SOUTH | zone]})


def test_importing_twice_or_an_export_changes_nothing_and_can_be_undone(cli, tmp_path):
    write_config(tmp_path, zones=[SOUTH])
    assert imported(cli, tmp_path, LOG, "--for", "South").out.startswith("24 readings are new")
    rows = exported(cli, "sensors")
    assert [float(rows[1][name]) for name in ("soil_kpa", "soil_water_pct", "vpd_kpa")] == pytest.approx(
        [11, 31.25, 1.282], abs=0.001
    )
    assert {(row["zone"], row["quality"]) for row in rows} == {("south", "ok")}
    assert imported(cli, tmp_path, LOG, "--for", "south").out.startswith("0 readings")
    assert imported(cli, tmp_path, cli("export", "sensors").out).out.startswith("0 readings")
    assert exported(cli, "sensors") == rows and exported(cli, "climate") == []
    assert imported(cli, tmp_path, LOG, "--for", "south", "--undo").out.startswith("24 readings removed")
    assert exported(cli, "sensors") == []


def test_a_spreadsheets_file_with_other_headings_gives_the_same(cli, tmp_path):
    write_config(tmp_path)
    assert imported(cli, tmp_path, LOG).code == 0
    header, body = "Time;Temperature (°C);Humidity %;Soil water %;Probe 1;Battery\r\n", LOG.partition("\n")[2]
    saved = header + body.replace(",", ";").replace(".", ",").replace("\n", ";3,6\r\n")
    outcome = imported(cli, tmp_path, saved, "--column", "soil_kpa=Probe 1", encoding="utf-16")
    assert outcome.out.startswith("0 readings are new: temperature_c, humidity_pct, soil_water_pct, soil_kpa")
    assert "Not imported: Battery" in outcome.err and len(exported(cli, "climate")) == 6


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (LOG, ("--for", "north"), "Nothing here is named 'north'"),
        (LOG, ("--column", "soil=x"), "Write --column like"),
        (LOG, ("--column", "soil_kpa=x"), "no column 'x'"),
        ("time,a\n2026-06-01 00:00,1\n2026-06-01 01:00,2\n", (), "none of its columns"),
        (LOG.replace(":00,2", ":00,7"), (), "log.csv --unit temperature_c=F"),
        (LOG.replace(",50,", ",0.5,"), (), "fraction"),
        (LOG.replace("2026", "2126"), (), "in the future"),
        (LOG + LOG.partition("\n")[2].replace("-1", "-2"), (), "several readings for one time"),
        (LOG.replace("soil_water_pct", "soil_kpa"), (), "2 columns for soil_kpa"),
        ("time,soil_kpa,a\n2026-06-01 00:00,,1\n2026-06-01 01:00,,2\n", (), "no column of readings"),
    ],
)
def test_a_file_that_could_mislead_is_refused_whole(cli, store, tmp_path, text, options, words):
    write_config(tmp_path, zones=[SOUTH])
    outcome = imported(cli, tmp_path, text, *options)
    assert outcome.code == 1 and words in outcome.err
    assert exported(cli, "sensors") == []


def test_the_command_in_a_question_works(cli, tmp_path):
    write_config(tmp_path, zones=[SOUTH])
    rows = (f"{name},0.3{hour},2026-06-01T0{hour}:00Z" for name in ("air", "soil moisture") for hour in range(3))
    outcome = imported(
        cli, tmp_path, "\n".join(["entity_id,state,last_changed", *rows]), "--for", "south", "--timezone", "UTC"
    )
    for _question in ("--column", "--where", "--unit"):
        outcome = cli(*shlex.split(outcome.err.splitlines()[-1])[1:])
    assert outcome.out.startswith("3 readings are new: soil_water_pct for south")
    assert [float(row["soil_water_pct"]) for row in exported(cli, "sensors")] == [30, 31, 32]


def test_a_controllers_log_enters_each_watering_once_and_can_be_undone(cli, store, tmp_path):
    write_config(tmp_path, zones=[SOUTH])
    rows = ("01 06:00,20,8", "02 06:00,0,0", "03 06:00,20,", "04 06:00,20,8", "05 06:00,20,0")
    log = "time,watered_minutes,watered_litres\n" + "".join(f"2026-06-{row}\n" for row in rows)

    def entered(text, *options):
        said = imported(cli, tmp_path, text, "--for", "south", "--timezone", "UTC", *options).out
        return said[:11], ask(
            store, lambda one: [(note.time.day, note.kind, note.minutes, note.litres) for note in one.notes]
        )

    assert cli("note", "watered", "--for", "south", "--at", "2026-06-04T06:20Z").code == 0
    by_hand = (4, "watered", None, None)
    notes = [(1, "watered", 20, 8), (3, "watered", 20, None), by_hand, (5, "no-flow", 20, None)]
    assert (entered(log), entered(log)) == (("3 waterings", notes), ("0 waterings", notes))
    log = log.replace("01 06:00,20", "01 06:00,25")
    assert entered(log) == ("1 waterings", [(1, "watered", 25, 8), *notes[1:]])
    assert entered(log, "--undo") == ("3 waterings", [by_hand])


def test_impossible_readings_are_kept_and_marked(cli, tmp_path):
    write_config(tmp_path)
    assert "1 readings are impossible" in imported(cli, tmp_path, LOG.replace("32.25", "320")).err
    assert [row["quality"] for row in exported(cli, "sensors")][1:4] == ["ok", "soil_water_pct impossible", "ok"]


def test_the_berries_calibrate_the_probe_of_an_imported_season(cli, store, tmp_path):
    write_config(tmp_path, zones=[SOUTH])
    store_index(store, SIZES)
    assert cli("note", "veraison", "--at", "2026-06-16").code == 0
    assert "no threshold to accept" in cli("note", "calibrated").err
    soil = daily(SOIL_KPA)
    rows = (f"{datetime.fromtimestamp(at_s, UTC)},{kpa}\n" for at_s, kpa in zip(soil.times_s, soil.values, strict=True))
    assert imported(cli, tmp_path, "time,soil_kpa\n" + "".join(rows), "--for", "row-3").code == 0

    def states():
        return [row["state"] for row in exported(cli, "days")][16:]

    assert "drying soil" in exported(cli, "days")[10]["reason"] and set(states()) == {"ripening"}
    assert "kPa (on 2026-06-10). To have the probe advise" in cli("status").out
    assert cli("note", "calibrated").code == 0
    assert states() == ["ok", "ok", "irrigate", "irrigate", "ok", "ok"]
    assert [row["kind"] for row in exported(cli, "alerts")][-4:] == ["ripening", "irrigate", "reminder", "recovered"]
    assert cli("note", "--undo", "2").code == 0 and set(states()) == {"ripening"}
    write_config(tmp_path, zones=[SOUTH | {"soil": {"dry_kpa": -12}}])
    assert states()[:2] == ["ok", "irrigate"] and "configuration sets" in cli("note", "calibrated").err


def test_readings_that_come_live_give_the_days_that_an_import_gives(store, tmp_path):
    config, soil, alerts = live(soil={"dry_kpa": 20}), daily(SOIL_KPA), []
    with Store(tmp_path / "live") as running:
        for one in (store, running):
            advise(one, config, START)
            diary.add_note(one, START + 15.5 * 24 * HOUR, None, NoteKind.VERAISON)
        for hour in range(0, len(SIZES), 16):
            store_sensors(running, "south", soil_kpa=soil[hour : hour + 16])
            alerts += advise(running, config, store_index(running, SIZES[hour : hour + 16]))
        advise(store, config, now := store_index(store, SIZES), history=True)
        store_sensors(store, "south", soil_kpa=soil)
        advise(store, config, now, history=True)
        assert (
            len({repr(ask(one, lambda snapshot: list(TABLES["days"].rows(snapshot)))) for one in (store, running)}) == 1
        )
    assert [alert.kind for alert in alerts][-5:] == ["ripening", "irrigate", "reminder", "reminder", "recovered"]


def test_the_probe_advises_between_dawns_and_without_photos_until_it_falls_silent(store):
    config = live(soil={"dry_kpa": 20})
    advise(store, config, START)
    diary.add_note(store, START + 15 * 24 * HOUR, None, NoteKind.VERAISON)
    store_sensors(store, "south", soil_kpa=daily(SOIL_KPA[:19]))
    advise(store, config, store_index(store, SIZES[: 17 * 24 + 8]))
    states = [
        current_advice(store, START + hours * HOUR)[0].state
        for hours in (17 * 24 + 8, 17 * 24 + 20, 18 * 24 + 20, 19 * 24 + 3)
    ]
    assert states == ["ok", "irrigate", "irrigate", "unknown"]


def test_thirst_on_wet_soil_is_said_after_each_dawn(store):
    store_sensors(store, "", soil_kpa=daily([8] * 15))
    alerts = [
        advise(store, live(), store_index(store, SIZES[start:end])) for start, end in ((0, 224), (224, 230), (230, 248))
    ]
    assert [[alert.kind for alert in own] for own in alerts] == [["wet-soil"], [], ["wet-soil"]]


@pytest.mark.parametrize(
    ("soil", "words"),
    [
        (daily([8] * 3), None),
        (daily([8] * 2), "has given no suction since 2026-06-02 23:00"),
        (daily([8.5] * 3, ripple=0), "is stuck at 8.5 kPa"),
        (daily([400_000] * 3, ripple=0), "gives an impossible 400000 kPa"),
        (daily([-11] * 3), "has changed its sign"),
        (Readings(), "has given no suction lately"),
    ],
)
def test_a_faulty_probe_is_a_problem_of_the_rig(store, soil, words):
    advise(store, live(soil={"dry_kpa": 20}), START)
    store_sensors(store, "south", soil_kpa=soil)
    advise(store, live(soil={"dry_kpa": 20}), now := store_index(store, SIZES[:70]))
    assert [(words in one.reason, one.alarming) for one in ask(store, lambda one: list(water_problems(one, now)))] == [
        (True, True)
    ] * bool(words)
    assert len(ask(store, problems_now, now)) == bool(words)


def test_the_silence_while_the_rig_was_off_pages_nobody(store):
    adopt(store, live(soil={"dry_kpa": 20}), START)
    store_sensors(store, "south", soil_kpa=daily([8]))
    advise(store, live(soil={"dry_kpa": 20}), now := store_index(store, without(SIZES[:49], 1, 2)))
    assert [one.alarming for one in ask(store, lambda one: list(water_problems(one, now)))] == [False]


def test_a_watering_has_an_amount_and_shows_its_result(cli, store, tmp_path):
    write_config(tmp_path, zones=[SOUTH | {"watering": {"minutes": 20}}])
    store_index(store, curve(DRY_SPELL))
    assert cli("note", "watered", "--minutes", "25", "--litres", "7.5", "--at", "2026-06-12 08:00").code == 0
    assert "watered 25 min, 7.5 l" in cli("note").out
    (row,) = exported(cli, "waterings")
    assert (float(row["minutes"]), float(row["litres"]), row["result"]) == (25, 7.5, "rebound")
    status = cli("status").out
    assert "(25 min, 7.5 l): rebound of 4." in status and "give 20 minutes: your own figure" in status
    for wrong in (
        ["watered", "--minutes", "nan"],
        ["watered", "--litres", "-1"],
        ["sprayed", "--litres", "2"],
        ["--minutes", "2"],
    ):
        assert cli("note", *wrong).code == 1
    assert len(exported(cli, "diary")) == 1


def test_readings_follow_a_rename_a_backup_and_a_restore_and_are_forgotten(cli, quick_models, tmp_path):
    write_config(tmp_path, zones=[SOUTH])
    assert cli("import", write_time_lapse(tmp_path / "lapse", range(2)), "--camera", "row-3").code == 0
    assert imported(cli, tmp_path, LOG, "--for", "south").code == imported(cli, tmp_path, LOG).code == 0
    assert cli("rename", "south", "west").code == cli("backup", "all.zip").code == 0
    rows = exported(cli, "sensors")
    assert [row["zone"] for row in rows] == [""] * 6 + ["west"] * 6
    assert cli("forget", "--camera", "row-3", "--yes").code == 0 and exported(cli, "sensors") == rows[:6]
    assert cli("restore", "all.zip", "--replace").code == 0 and exported(cli, "sensors") == rows


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("soil: {dry_kpa: 20, dry_water_pct: 25}", "either"),
        ("soil: {dry_kpa: 0}", "saturated"),
        ("soil: {topic: probe}", "measures"),
        ("soil: {topic: probe, dry_kpa: 20}", "`mqtt` section"),
        ("watering: {minutes: 20, max_minutes: 10}", "less than"),
        ("watering: {max_minutes: 10}", "minutes"),
    ],
)
def test_settings_that_could_not_work_are_refused(tmp_path, keys, words):
    with pytest.raises(ConfigError, match=words):
        parse_config(tmp_path / "config.yaml", f"zones:\n  - name: south\n    bunches: [a]\n    {keys}\n".encode())
