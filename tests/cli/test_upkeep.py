import io
import shutil
import subprocess
import sys
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest

from monitor.config.loading import load_config
from monitor.store.guards import DAEMON_JOB, exclusive
from monitor.store.tables import GapRow
from tests.fakes import discs
from tests.fakes.cameras import ScriptedCamera
from tests.fakes.rigs import START, exported, write_config, write_time_lapse

pytestmark = pytest.mark.usefixtures("quick_models")


@pytest.fixture
def watched(cli, tmp_path):
    write_config(tmp_path, cameras=[{"name": "row", "driver": "folder", "path": "drop", "quiet_s": 0}])
    return write_time_lapse(tmp_path / "drop", range(3))


@pytest.fixture
def backed_up(cli, watched):
    assert cli("run", "--once").code == 0
    assert cli("backup", "saved.zip").code == 0
    return exported(cli, "berries")


def test_help_loads_no_heavy_library():
    script = "import sys; from monitor.cli.main import app; app(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "reprocess" in loaded
    assert not {"numpy", "sqlalchemy", "pydantic", "pandas", "torch"} & set(loaded)


def test_init_writes_a_configuration_and_never_replaces_an_edited_one(cli, tmp_path):
    (tmp_path / "config.yaml").touch()  # as a first try on a full disk leaves it
    assert cli("init").code == 0
    assert load_config(tmp_path / "config.yaml").data == tmp_path / "data"
    write_config(tmp_path)
    assert cli("init").code == 1
    assert load_config(tmp_path / "config.yaml").data is None


def test_init_at_a_terminal_offers_a_password_that_only_its_owner_can_read(cli, tmp_path, monkeypatch):
    answers = iter(["short", "short", "${HOME} #vines", "${HOME} #vines"])
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n"))
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr("getpass.getpass", lambda _: next(answers))
    outcome = cli("init")
    assert outcome.code == 0 and "8 characters" in outcome.err and ".local:8420/" in outcome.out
    web, text = load_config(tmp_path / "config.yaml").web, (tmp_path / "config.yaml").read_text()
    assert (web.host, web.password.reveal()) == ("0.0.0.0", "${HOME} #vines")
    assert "#vines" not in text + outcome.out and "# cameras:" in text
    assert [path.stat().st_mode & 0o777 for path in (tmp_path / "data" / "secrets").glob("*")] == [0o600]


def test_commands_explain_an_empty_rig(cli):
    assert "No camera is configured" in cli("run", "--once").err
    assert "No photos are stored" in cli("status").out
    assert "Nothing is stored" in cli("export", "berries").err
    assert "Choose from: berries" in cli("export", "grapes").err
    assert not Path("data").exists()


def test_run_once_takes_each_file_of_a_watched_folder_once(cli, watched):
    shutil.copy(watched / "2026-06-01_00-00-00.png", watched / "2026-06-01_00-00-00 copy.png")
    assert cli("run", "--once").code == 0
    assert [row["time"][11:13] for row in exported(cli, "bunches")] == ["00", "01", "02"]
    nothing_new = cli("run", "--once")
    assert nothing_new.code == 1 and "row gave no photo. No new photo" in nothing_new.err
    (watched / "latest.png").write_bytes(discs.png(shot=9))
    assert cli("run", "--once").code == 0
    age = datetime.now(UTC) - datetime.fromisoformat(exported(cli, "photos")[-1]["time"])
    assert 0 <= age.total_seconds() < 600
    assert len(list(watched.iterdir())) == 5


def test_status_shows_the_last_photo_and_does_not_call_a_stopped_rig_well(cli, watched):
    cli("run", "--once")
    status = cli("status").out
    assert "last photo 2026-06-01 02:00: ok" in status and "8 berries, area +0." in status
    assert "row: unknown" in status and "days old" in status and "that the rig is running" in status


@pytest.mark.parametrize("target", ["data/vinepulse.sqlite", "config.yaml"])
def test_export_never_replaces_its_inputs(cli, backed_up, target):
    assert cli("export", "berries", "--csv", target).code == 1
    assert exported(cli, "berries") == backed_up


def test_a_backup_made_during_a_write_restores_numbers_and_photos(cli, backed_up, store):
    with exclusive(store.folder, DAEMON_JOB), store.writing() as session:
        session.add(GapRow(camera="row", time=START, reason="not committed"))
        session.flush()
        assert cli("backup", "live.zip").code == 0
        assert "already working" in cli("restore", "live.zip", "--replace").err
    shutil.rmtree(store.folder)
    assert cli("restore", "live.zip").code == 0
    assert exported(cli, "gaps") == []
    assert "measured 3 photos again" in cli("reprocess").out
    assert exported(cli, "berries") == backed_up


def test_a_backup_without_photos_knows_that_they_are_gone(cli, backed_up):
    cli("backup", "numbers.zip", "--no-photos")
    shutil.rmtree("data")
    cli("restore", "numbers.zip")
    assert "3 are gone" in cli("reprocess").out
    assert exported(cli, "berries") == backed_up


def test_neither_backup_nor_restore_overwrites_anything(cli, backed_up, watched):
    write_time_lapse(watched, [3])
    cli("run", "--once")
    with_the_newer_photo = exported(cli, "berries")
    assert "exists already" in cli("backup", "saved.zip").err
    assert "--replace" in cli("restore", "saved.zip").err
    assert len(exported(cli, "photos")) == 4
    assert cli("restore", "saved.zip", "--replace").code == 0
    assert exported(cli, "berries") == with_the_newer_photo != backed_up
    assert len(list(Path("data").glob("replaced-*/photos/*/*/*.png"))) == 4


@pytest.mark.parametrize("damage", ["cut off", "flipped", "other zip", "bad database"])
def test_a_bad_backup_changes_nothing(cli, backed_up, damage):
    content = Path("saved.zip").read_bytes()
    Path("bad.zip").write_bytes(content[:-99] if damage == "cut off" else content[:500] + b"flip" + content[504:])
    if damage in ("other zip", "bad database"):
        with zipfile.ZipFile("bad.zip", "w") as other:
            other.writestr("notes.txt" if damage == "other zip" else "vinepulse.sqlite", "text" * 999)
    outcome = cli("restore", "bad.zip", "--replace")
    assert outcome.code == 1 and "bad.zip" in outcome.err
    assert exported(cli, "berries") == backed_up


def test_doctor_passes_a_sound_rig_and_stores_nothing(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("monitor.capture.hardware.build_camera", lambda *_: ScriptedCamera(tmp_path / "calls"))
    camera, lamp = {"name": "a", "driver": "usb", "lamp": "l"}, {"name": "l", "driver": "simulated", "settle_s": 0}
    write_config(tmp_path, cameras=[camera], lamps=[lamp], storage={"reserve_gb": 0}, schedule={"trust_clock": True})
    outcome = cli("doctor")
    assert outcome.code == 0, outcome.out
    assert "camera a: 200 x 120 px, 8 berries trusted" in outcome.out and "The lamp l: switches" in outcome.out
    assert not Path("data").exists()


def test_doctor_says_how_to_fix_each_fault(cli, tmp_path):
    write_config(
        tmp_path,
        cameras=[
            {"name": "a", "driver": "usb", "device": str(tmp_path / "video"), "lamp": "l"},
            {"name": "b", "driver": "folder", "path": "missing"},
        ],
        lamps=[{"name": "l", "driver": "modbus", "serial_device": str(tmp_path / "tty"), "coil": 0, "settle_s": 0}],
        storage={"reserve_gb": 1e9},
    )
    Path("data").mkdir()
    Path("data/vinepulse.sqlite").write_bytes(b"damaged" * 999)
    outcome = cli("doctor")
    failed = [line for line in outcome.out.splitlines() if line.startswith("FAILED")]
    assert outcome.code == 1
    for remedy in ("Make room", "vinepulse restore", "correct `path`", "Check its cable", "Check its power"):
        assert any(remedy in line for line in failed), remedy
    assert cli("lamps-off").code == 1
