import io
import re
import shutil
from importlib.metadata import version
from pathlib import Path

import pytest

from monitor.config.loading import load_config
from monitor.store.camera_memory import CameraMemory
from monitor.store.guards import DAEMON_JOB, exclusive
from tests.fakes import discs
from tests.fakes.rigs import exported, write_time_lapse

CONFIG = """\
site: {timezone: UTC}
cameras:
  - name: row  # by the door
    driver: import
    vine: merlot
    reference: {mm_per_px: 0.5}
    bunches:
      - {name: west, region: [0, 0, 100, 120]}
zones:
  - {name: south, bunches: [west]}
"""
TABLES = ("berries", "bunches", "days", "diary", "exclusions", "views", "vines")


@pytest.fixture(autouse=True)
def stored(cli, quick_models, tmp_path, fill_once):
    fill_once("two cameras with notes", tmp_path, lambda: store_two_cameras(cli, tmp_path))


def store_two_cameras(cli, tmp_path):
    Path("config.yaml").write_text(CONFIG)
    for camera in ("row", "other"):
        assert cli("import", write_time_lapse(tmp_path / "lapse", range(0, 16, 4)), "--camera", camera).code == 0
    for subject in ("row", "west", "south", "other"):
        assert cli("note", "sprayed", "--for", subject).code == 0
    assert cli("note", "dormant", "--for", "row", "--at", "2026-06-01 10:00").code == 0
    assert cli("exclude", "--camera", "row", "--berry", "2").code == 0


def tables(cli):
    return [sorted(tuple(row.values()) for row in exported(cli, table)) for table in TABLES]


def renamed(before, old):
    name = re.compile(rf"^{old}\b|(?<= in ){old}$")  # also in a vine such as "row in south"
    return [sorted(tuple(name.sub("Rang 3", cell) for cell in row) for row in rows) for rows in before]


def times(cli, camera="row"):
    return [row["time"][8:16] for row in exported(cli, "photos") if row["camera"] == camera]


def assert_archive_is_whole(cli):
    files = {str(path.relative_to("data/photos")) for path in Path("data/photos").glob("*/*/*")}
    assert files == {row["file"] for row in exported(cli, "photos")} and "photos" not in cli("doctor").out


@pytest.mark.parametrize("old", ["row", "west", "south", "merlot"])
def test_a_new_name_takes_its_history_and_notes_along(cli, old):
    before = tables(cli)
    assert cli("rename", old.upper(), "Rang 3").code == 0
    assert tables(cli) == renamed(before, old)
    assert Path("config.yaml").read_text() == CONFIG.replace(old, "Rang 3")
    assert_archive_is_whole(cli)


@pytest.mark.parametrize("old", ["row", "west", "south"])
def test_a_name_that_is_changed_in_the_configuration_first_can_be_given_its_history(cli, old):
    before = tables(cli)
    Path("config.yaml").write_text(CONFIG.replace(old, "Rang 3"))
    assert cli("status").code == 0 and cli("rename", old, "Rang 3").code == 0
    assert tables(cli) == renamed(before, old)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (("rename", "row", "other"), "history of its own"),
        (("rename", "row", "south"), "history of its own"),
        (("rename", "rwo", "new"), "Choose from"),
        (("rename", "row", " "), "Give a new name"),
        (("retime", "--camera", "row"), "either --timezone"),
        (("retime", "--camera", "row", "--hours", "nan"), "must be a number"),
        (("retime", "--camera", "rwo", "--hours", "1"), "Choose from"),
        (("forget", "--camera", "rwo", "--yes"), "Choose from"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(cli, command, message):
    before = tables(cli)
    outcome = cli(*command)
    assert outcome.code == 1 and message in outcome.err
    assert tables(cli) == before and Path("config.yaml").read_text() == CONFIG


def test_the_daemon_must_be_stopped_first(cli):
    with exclusive(Path("data"), DAEMON_JOB):
        assert "Stop it" in cli("rename", "row", "new").err
    assert load_config(Path("config.yaml")).cameras[0].name == "row"


def test_times_can_be_read_in_another_zone_or_shifted(cli, tmp_path):
    (tmp_path / "lapse" / "2026-06-01T01-00-00+00:00.png").write_bytes(discs.png(shot=99))
    assert cli("import", "lapse", "--camera", "other").code == 0
    for _ in range(2):
        assert cli("retime", "--camera", "other", "--timezone", "Asia/Tokyo").code == 0
        assert times(cli, "other") == ["31T15:00", "31T19:00", "31T23:00", "01T01:00", "01T03:00"]
    assert cli("retime", "--camera", "row", "--hours", "-2.5").code == 0
    assert times(cli) == ["31T21:30", "01T01:30", "01T05:30", "01T09:30"]
    assert [row["berries"] for row in exported(cli, "bunches") if row["camera"] == "row"] == ["3"] * 4
    assert_archive_is_whole(cli)


def test_forgetting_asks_first_and_leaves_other_cameras_alone(cli, monkeypatch):
    before = tables(cli)
    for answer, code in (("", 1), ("n\n", 1), ("y\n", 0)):
        assert tables(cli) == before
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        outcome = cli("forget", "--camera", "row")
        assert outcome.code == code and "the 4 stored photos" in outcome.err
    assert tables(cli) == [[row for row in rows if "other" in row] for rows in before]
    assert_archive_is_whole(cli)


def test_the_version_is_shown(cli):
    assert cli("--version").out == f"vinepulse {version('vinepulse')}\n"


def test_the_focus_that_a_camera_found_follows_its_name_and_its_backup(cli):
    memory = CameraMemory(Path("data"))
    memory.remember("row", "2.5 dioptres")
    assert cli("rename", "row", "new").code == cli("backup", "saved.zip").code == 0
    assert cli("forget", "--camera", "new", "--yes").code == 0 and memory.recall("new") is None
    shutil.rmtree("data")
    assert cli("restore", "saved.zip").code == 0 and memory.recall("new") == "2.5 dioptres"


def test_a_camera_that_went_on_under_a_new_name_can_be_joined_to_its_past(cli, tmp_path):
    assert cli("import", write_time_lapse(tmp_path / "later", [16, 20]), "--camera", "new").code == 0
    assert cli("rename", "other", "new").code == 0
    joined = [row for row in exported(cli, "berries") if row["camera"] == "new"]
    assert len(joined) == 6 * 8 and len({(row["berry"], round(float(row["x_px"]))) for row in joined}) == 8
    assert_archive_is_whole(cli)
