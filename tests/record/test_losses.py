"""Whatever is lost or broken, photos go on and the grower is told."""

import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from monitor.readings import NoteKind
from monitor.record.buds.uploads import add_upload, remove_upload
from monitor.record.diary import add_note, correct_watering
from monitor.record.intake import Intake
from monitor.store.database import DATABASE_NAME, Store
from monitor.store.guards import BULK_JOB, exclusive, is_held
from tests.fakes import discs
from tests.fakes.rigs import HOUR, START, exported, live_alerts, stored_photos, write_config, write_time_lapse

pytestmark = pytest.mark.usefixtures("quick_models")
DATABASE = Path("data", DATABASE_NAME)
CAMERA = "Row 3"


@pytest.fixture
def hour(cli, tmp_path):
    """Runs a rig once, with the photos of these hours in its watched folder."""
    camera = {"name": CAMERA, "driver": "folder", "path": "drop", "quiet_s": 0}
    write_config(tmp_path, cameras=[camera], storage={"reserve_gb": 0}, schedule={"trust_clock": True})

    def run(*hours):
        shutil.rmtree(tmp_path / "drop", ignore_errors=True)
        write_time_lapse(tmp_path / "drop", hours)
        outcome = cli("run", "--once")
        assert outcome.code == 0, outcome.err

    run(0, 1, 2)
    return run


def index(cli):
    return [(row["camera"], row["time"][11:13], round(float(row["index_pct"]), 1)) for row in exported(cli, "bunches")]


def whole(hours):
    return [(CAMERA, f"{hour:02}", round(0.1 * hour, 1)) for hour in range(hours)]


def damage_page_of(table):
    with closing(sqlite3.connect(DATABASE)) as database:
        (page,) = database.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (table,)).fetchone()
    with DATABASE.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)


LOSSES = {
    "deleted": DATABASE.unlink,
    "empty": lambda: DATABASE.write_bytes(b""),
    "header": lambda: DATABASE.write_bytes(b"rot" * 40 + DATABASE.read_bytes()[120:]),
    "page of photos": lambda: damage_page_of("photos"),
    "page of berries": lambda: damage_page_of("berries"),
    "page that nothing reads": lambda: damage_page_of("outages"),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_lost_database_is_reported_costs_no_photo_and_can_be_rebuilt(hour, cli, loss):
    assert cli("note", "sprayed").code == 0
    LOSSES[loss]()
    assert "vinepulse rebuild" in cli("doctor").out
    hour(3)
    assert "vinepulse rebuild" in cli("status").out and "vinepulse rebuild" in cli("doctor").out
    assert "database" in [row["kind"] for row in exported(cli, "alerts")]
    assert len(exported(cli, "diary")) == loss.startswith("page")
    assert cli("rebuild").code == 0
    assert index(cli) == whole(4) and "rebuild" not in cli("status").out + cli("doctor").out


@pytest.mark.parametrize("loss", ["deleted", "empty", "header"])
def test_no_command_starts_afresh_beside_old_photos(hour, cli, tmp_path, loss):
    LOSSES[loss]()
    for command in (["status"], ["export", "days"], ["note", "watered"], ["import", "drop", "--camera", "b"]):
        outcome = cli(*command)
        assert outcome.code == 1 and "vinepulse rebuild" in outcome.err
    (tmp_path / "config.yaml").unlink()  # the archive alone knows the camera's name
    assert cli("rebuild", "--timezone", "UTC").code == 0
    assert index(cli) == whole(3)


def test_a_database_that_is_deleted_under_the_daemon_is_noticed(rig, store, cli):
    running = rig(a=["photo"])
    running.run(START)
    store.close()
    for file in store.folder.glob(f"{DATABASE_NAME}*"):
        file.unlink()
    assert running.run(START + HOUR) == {}
    assert "was missing" in running.problems()["database"] and "rebuild" in running.problems()["archive"]
    (new,) = stored_photos(store)
    assert new.quality == "ok" and new.id > 1


@pytest.mark.parametrize("content", [b"", b"{}", b"\xff\xfe"])
def test_an_unreadable_ticket_stops_nothing_and_is_reported(hour, cli, content):
    Path("data/inbox/cut.json").write_bytes(content)
    assert "FAILED  inbox" in cli("doctor").out
    hour(3)
    assert index(cli) == whole(4) and "cut.json cannot be read" in cli("status").out
    assert cli("rebuild").code == 0 and "cut.json" not in cli("status").out


@pytest.mark.parametrize("step", ["days.read_bunch", "alerts.raise_live_alerts", "measuring.Meter.measure_waiting"])
def test_a_step_that_fails_is_told_and_stops_no_other(rig, store, monkeypatch, step):
    running = rig(a=["photo", "dark"], lamp={})
    running.run(START)
    with monkeypatch.context() as broken:
        broken.setattr(f"monitor.record.berries.{step}", lambda *_, **__: 1 / 0)
        running.clock.synchronised = False
        running.run(START + HOUR)
    assert len(stored_photos(store)) == 2 and "clock" in running.problems()
    assert "ZeroDivisionError" in running.problems()["update"]
    assert "update" in [alert.kind for alert in live_alerts(store)]
    running.run(START + 2 * HOUR)
    assert "update" not in running.problems()


def test_missing_photos_are_reported_until_they_are_accepted(hour, cli):
    next(Path("data/photos").glob("*/*/*.png")).unlink()
    assert "1 photos are missing" in cli("doctor").out
    saved = cli("backup", "saved.zip")
    assert "2 photos" in saved.out and "1 photos are missing" in saved.err
    hour(3)
    assert "1 photos are missing" in cli("status").out
    assert "1 are gone" in cli("rebuild").out
    assert index(cli) == whole(4) and "are missing" not in cli("status").out + cli("doctor").out


@pytest.mark.parametrize("options", [[], ["--no-photos"]])
@pytest.mark.parametrize("loss", ["header", None])
def test_a_restore_takes_in_the_photos_that_the_backup_lacks(hour, cli, options, loss):
    assert cli("backup", "saved.zip", *options).code == 0
    hour(3, 4)
    if loss:
        LOSSES[loss]()
    assert "Took in 2 photos" in cli("restore", "saved.zip", "--replace").out
    assert index(cli) == whole(5) and all(Path("data/photos", row["file"]).is_file() for row in exported(cli, "photos"))


# In namespaces of its own, so that it needs no privilege and leaves no mount behind.
ON_A_BAD_DISK = """
mkdir disk && mount -t tmpfs -o size=4m none disk && cp -r data disk/ || exit 77
{ %s; } 2>/dev/null
"$0" -c "$1"
"""
FOUR_COMMANDS = """
from monitor.cli.main import main
for command in ("status", "export diary", "backup saved.zip", "doctor"):
    try:
        main(["--data", "disk/data", *command.split()])
    except SystemExit as stop:
        if stop.code:
            raise
"""


@pytest.mark.parametrize("fault", ["cat /dev/zero >disk/filler", "mount -o remount,ro disk"], ids=["full", "read-only"])
@pytest.mark.parametrize("killed", [False, True], ids=["stopped", "killed"])
def test_the_data_can_be_read_and_saved_from_a_full_or_read_only_disk(hour, cli, store, fault, killed):
    add_note(store, START, None, NoteKind.OTHER, "the last word")
    with store.writing() as session:
        session.connection().exec_driver_sql("PRAGMA user_version = 1")  # as after an upgrade
    if not killed:
        store.close()
    command = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        ON_A_BAD_DISK % fault,
        sys.executable,
        FOUR_COMMANDS,
    ]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    if done.returncode == 77 or done.stderr.startswith("unshare"):
        pytest.skip("needs user namespaces, to mount a small disk")
    assert "3 photos (3 ok)" in done.stdout and "the last word" in done.stdout, done.stderr
    assert "ok      database: sound" in done.stdout and "FAILED  disk" in done.stdout and "restore" not in done.stdout
    store.close()
    shutil.rmtree("data")
    assert cli("restore", "saved.zip").code == 0
    assert index(cli) == whole(3) and exported(cli, "diary")[0]["text"] == "the last word"


def test_the_id_of_a_removed_photo_is_never_used_again(store):
    intake = Intake(store, START.tzinfo)
    add_upload(intake, "vine 1", "spur", discs.png(shot=1), "a.png", START)
    remove_upload(store, removed := stored_photos(store)[0].id)
    add_upload(intake, "vine 2", "spur", discs.png(shot=2), "b.png", START)
    assert stored_photos(store)[0].id != removed


def test_asking_about_a_lock_never_passes_for_holding_it(tmp_path):
    def ask_often(_):
        return sum(is_held(tmp_path, BULK_JOB) for _ in range(2000))

    with ThreadPoolExecutor(3) as askers:
        assert sum(askers.map(ask_often, range(3))) == 0
    with exclusive(tmp_path, BULK_JOB):
        assert is_held(tmp_path, BULK_JOB)


@pytest.mark.parametrize("since", [("rename", CAMERA, "new"), ("retime", "--camera", CAMERA, "--hours", "1")])
def test_a_restore_doubles_no_photo_that_has_had_another_name_or_time_since(hour, cli, since):
    assert cli("backup", "saved.zip").code == cli(*since).code == cli("restore", "saved.zip", "--replace").code == 0
    configured = "new" if "rename" in since else CAMERA  # or the camera would go on without its history
    assert index(cli) == [(configured, *reading) for _, *reading in whole(3)]


@pytest.mark.parametrize("name", ["replaced-0", "replaced-z"])  # the random name sorts before or after the next one
def test_a_restore_that_was_cut_short_is_finished_by_the_next(hour, cli, monkeypatch, name):
    assert cli("backup", "saved.zip").code == 0
    hour(3, 4)
    with monkeypatch.context() as cut:
        cut.setattr("monitor.record.recovery.add_photo", lambda *_: sys.exit(9))
        assert cli("restore", "saved.zip", "--replace").code == 9
    next(Path("data").glob("replaced-*")).rename(Path("data", name))
    assert cli("restore", "saved.zip", "--replace").code == 0
    assert index(cli) == whole(5)
    assert cli("retime", "--camera", CAMERA, "--timezone", "Asia/Tokyo").out.startswith("5 photos have a new time")


@pytest.mark.parametrize("shifted", [False, True], ids=["same numbers", "other numbers"])
def test_a_restore_keeps_the_exclusion_of_a_berry_that_first_showed_after_the_backup(cli, monkeypatch, shifted):
    def photograph(hours, hidden):
        draw = discs.draw
        with monkeypatch.context() as hiding:
            hiding.setattr(discs, "draw", lambda *size, **shot: without(draw(*size, **shot), hidden))
            folder = write_time_lapse(Path(f"from-{hours[0]}"), hours)
        assert cli("import", str(folder), "--camera", "row", "--timezone", "UTC").code == 0

    def without(rgb, hidden):
        for x, y, radius in (discs.DISCS[one] for one in hidden):
            rgb[y - radius - 3 : y + radius + 3, x - radius - 3 : x + radius + 3, :2] = 0
        return rgb

    def last_disc():
        return [row for row in exported(cli, "berries") if round(float(row["x_px"])) == discs.DISCS[7][0]]

    photograph([3, 4, 5], hidden=[6, 7])
    assert cli("backup", "saved.zip").code == 0
    photograph([6, 7, 8], hidden=[6])
    number = last_disc()[0]["berry"]
    assert cli("exclude", "--berry", number).code == 0
    if shifted:  # a berry in older photos, which a count in the order of time would give that number
        photograph([0, 1, 2], hidden=[7])
    for _ in range(2):
        assert cli("restore", "saved.zip", "--replace").code == 0
        excluded = [row for row in exported(cli, "berries") if row["quality"] == "excluded"]
        assert len(excluded) == 3 and excluded == last_disc()
        assert [row["berry"] for row in exported(cli, "exclusions")] == [number]


def test_a_restore_names_the_notes_that_it_brings_back_and_counts_a_corrected_watering_once(hour, cli):
    assert cli("note", "watered", "--minutes", "200").code == cli("note", "picked").code == 0
    assert cli("backup", "saved.zip").code == cli("note", "--undo", "2").code == 0
    with Store(DATABASE.parent) as store:
        correct_watering(store, 1, 20, None)
    said = cli("restore", "saved.zip", "--replace").out
    assert said.count("is back") == 1 and "`picked`" in said and "note --undo 2" in said
    assert [(row["kind"], row["minutes"]) for row in exported(cli, "diary")] == [("watered", "20"), ("picked", "")]


def test_a_page_that_outlives_a_restore_writes_to_the_restored_data(site, cli):
    client = site("watered").client
    assert cli("backup", "saved.zip").code == cli("restore", "saved.zip", "--replace").code == 0
    client.post("/diary", data={"kind": "watered"})
    assert [row["kind"] for row in exported(cli, "diary")] == ["watered"]
