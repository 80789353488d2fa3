import csv
import io
import os
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from monitor.store.tables import PhotoRow
from monitor.web.pictures import jpeg_of
from tests.fakes import discs
from tests.fakes.rigs import exported, stored_photos, write_config, write_time_lapse

TABLES = ("berries", "bunches", "photos", "days", "alerts")


@pytest.fixture
def take(cli, quick_models, tmp_path):
    """Imports the given hours of one time-lapse."""
    write_config(tmp_path)

    def run(hours, *options, camera="row"):
        return cli("import", write_time_lapse(tmp_path / "lapse", hours), "--camera", camera, *options)

    return run


def everything(cli, tmp_path):
    files = sorted(path.relative_to(tmp_path) for path in (tmp_path / "data" / "photos").rglob("*"))
    return files, [exported(cli, table) for table in TABLES]


def start_again(tmp_path):
    shutil.rmtree(tmp_path / "data")


def use_model(monkeypatch, **options):
    monkeypatch.setattr("monitor.record.berries.measuring.load_measurer", lambda _: partial(discs.measure, **options))


def index_of(cli):
    return [float(row["index_pct"]) for row in exported(cli, "bunches")]


def test_a_time_lapse_becomes_a_series(take, cli):
    outcome = take(range(6), "--timezone", "Europe/Paris")
    assert outcome.code == 0 and "Europe/Paris" in outcome.err and "6 photos (6 ok)" in outcome.out
    berries = exported(cli, "berries")
    assert len(berries) == 6 * 8 and len({(row["berry"], round(float(row["x_px"]))) for row in berries}) == 8
    assert {"time": "2026-05-31T22:00:00+00:00", "area_mm2": "", "model": "discs-1"}.items() <= berries[0].items()
    assert index_of(cli) == pytest.approx(0.1 * np.arange(6), abs=0.04)


def test_repeating_or_splitting_an_import_changes_nothing(take, cli, tmp_path):
    take(range(8))
    at_once = everything(cli, tmp_path)
    assert "Imported 0 photos; 8 were stored" in take([]).out
    assert "stored earlier with other times" in take([], "--timezone", "Asia/Tokyo").err
    assert everything(cli, tmp_path) == at_once
    for first_part in (range(4), range(4, 8), range(0, 8, 2)):
        start_again(tmp_path)
        shutil.rmtree(tmp_path / "lapse")
        take(first_part)
        take(range(8))
        assert everything(cli, tmp_path) == at_once


KILLED_IMPORT = """
import os, pkgutil, signal, sys
from monitor.cli.main import main
from monitor.record.berries import measuring
from tests.fakes import discs

measuring.load_measurer = discs.load_measurer
owner, name = pkgutil.resolve_name(sys.argv[1]), sys.argv[2]
real, calls = getattr(owner, name), iter(range(3))
def fatal(*arguments):
    return os.kill(os.getpid(), signal.SIGKILL) if next(calls, None) is None else real(*arguments)
setattr(owner, name, fatal)
main(["--data", "data", "import", "lapse", "--camera", "row"])
"""


def test_an_import_killed_at_each_stage_ends_as_an_undisturbed_one(take, cli, tmp_path):
    take(range(8))
    undisturbed = everything(cli, tmp_path)
    start_again(tmp_path)
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    stages = [
        "monitor.files.writing flush_to_disk",
        "monitor.record.berries.measuring save_measurement",
        "monitor.record.berries.retracking _advance",
    ]
    for stage in stages:
        killed = subprocess.run([sys.executable, "-c", KILLED_IMPORT, *stage.split()], env=environment)
        assert killed.returncode == -signal.SIGKILL
    take([])
    assert everything(cli, tmp_path) == undisturbed


def test_bad_files_are_named_and_the_rest_are_taken(take, cli, tmp_path):
    folder = write_time_lapse(tmp_path / "lapse", range(2))
    (folder / "2026-06-01_05-00-00.png").write_bytes(discs.png()[:-200])
    (folder / "2026-06-01_06-00-00.jpg").touch()
    (folder / "holiday.png").write_bytes(discs.png())
    (folder / "notes.txt").write_text("watered")
    outcome = take([])
    assert outcome.code == 1
    assert all(name in outcome.err for name in ("05-00-00.png: it is cut off", "06-00-00.jpg", "holiday.png"))
    assert "notes.txt" not in outcome.err and "1 .txt file" in outcome.err
    assert len(exported(cli, "photos")) == 2


def test_thumbnails_displace_no_photo_and_what_is_skipped_is_counted(take, cli, tmp_path):
    folder = write_time_lapse(tmp_path / "lapse", range(3))
    (folder / "0").mkdir()
    for photo in folder.glob("*.png"):
        Image.open(photo).reduce(2).save(folder / "0" / photo.name)
    for name in ("a.CR2", "b.cr2", "day.mp4"):
        (folder / name).touch()
    outcome = take([])
    assert outcome.code == 0 and "2 .cr2 files, 1 .mp4 file." in outcome.err
    assert "Left out 3 thumbnails" in outcome.err and "0/2026-06-01_02-00-00.png" in outcome.err
    assert [row["quality"] for row in exported(cli, "photos")] == ["ok"] * 3
    assert index_of(cli) == pytest.approx([0, 0.1, 0.2], abs=0.04)


def test_a_phones_photo_joins_the_series_and_keeps_its_format(take, cli, tmp_path):
    heic = Path(__file__).parents[1] / "measure" / "phone" / "portrait.heic"
    shutil.copy(heic, write_time_lapse(tmp_path / "lapse", [0]) / "IMG_0001.HEIC")
    assert take([], "--timezone", "UTC").code == 0
    photo = exported(cli, "photos")[1]
    assert (photo["time"], photo["quality"]) == ("2026-06-01T01:00:00+00:00", "ok")
    (stored,) = (tmp_path / "data" / "photos").rglob("*.heic")
    assert stored.read_bytes() == heic.read_bytes()
    assert Image.open(io.BytesIO(jpeg_of(stored))).size == (discs.WIDTH_PX, discs.HEIGHT_PX)


def test_a_photo_too_large_for_the_memory_fails_alone(take, cli, tmp_path, monkeypatch):
    folder = write_time_lapse(tmp_path / "lapse", [0, 2, 3])
    Image.fromarray(discs.draw()).resize((1000, 600)).save(folder / "2026-06-01_01-00-00.png")
    with monkeypatch.context() as short:
        short.setattr("monitor.measure.memory.free_bytes", lambda: 10**6)
        outcome = take([])
    assert outcome.code == 1 and "01-00-00.png: it is too large for the memory" in outcome.err
    assert [row["quality"] for row in exported(cli, "photos")] == ["ok"] * 3
    assert "Imported 1 photos" in take([]).out


def test_flagged_photos_are_kept_with_their_reason_and_left_out_of_the_index(take, cli, tmp_path):
    folder = write_time_lapse(tmp_path / "lapse", [0, 3])
    shutil.copy(folder / "2026-06-01_00-00-00.png", folder / "2026-06-01_01-00-00.png")
    (folder / "2026-06-01_02-00-00.png").write_bytes(discs.png(brightness=0.1))
    (folder / "2026-06-01_03-00-00_other.png").write_bytes(discs.png(shot=99))
    assert take([]).code == 0
    photos = exported(cli, "photos")
    assert [row["quality"] for row in photos] == ["ok", "repeated", "dark", "ok", "same time as another photo"]
    assert all((tmp_path / "data" / "photos" / row["file"]).exists() for row in photos)
    assert [bool(row["index_pct"]) for row in exported(cli, "bunches")] == [True, False, False, True]
    assert sum(row["quality"] == "ok" for row in exported(cli, "berries")) == 16


def test_one_photo_that_breaks_measuring_does_not_stop_the_rest(take, cli, monkeypatch):
    results = iter([discs.measure, None, discs.measure])
    monkeypatch.setattr("monitor.record.berries.measuring.load_measurer", lambda _: lambda rgb: next(results)(rgb))
    assert take(range(3)).code == 1
    assert [row["quality"] for row in exported(cli, "photos")] == ["ok", "unreadable", "ok"]
    use_model(monkeypatch)
    assert cli("reprocess").code == 0
    assert len(index_of(cli)) == 3


@pytest.mark.parametrize("camera", ["../../out", "=SUM(A1)", 'Rang 3, "été"'])
def test_a_camera_name_is_only_ever_text(take, cli, tmp_path, camera):
    assert take([0], camera=camera).code == 0
    assert exported(cli, "bunches")[0]["camera"] == (f"'{camera}" if camera.startswith("=") else camera)
    assert len(list((tmp_path / "data" / "photos").glob("*/*/*.png"))) == 1


def test_named_bunches_and_a_scale(take, cli, tmp_path):
    bunches = [{"name": "west", "region": [0, 0, 100, 120]}, {"name": "east", "region": [100, 0, 200, 120]}]
    write_config(
        tmp_path, cameras=[{"name": "row", "driver": "import", "bunches": bunches, "reference": {"mm_per_px": 0.5}}]
    )
    take(range(3))
    assert [(row["bunch"], row["berries"]) for row in exported(cli, "bunches")] == [("east", "4"), ("west", "4")] * 3
    berries = exported(cli, "berries")
    assert all((row["bunch"] == "west") == (float(row["x_px"]) < 100) for row in berries)
    berry = next(row for row in berries if round(float(row["x_px"])) == 22)
    sizes = [float(berry[column]) for column in ("diameter_mm", "area_mm2", "volume_mm3", "green")]
    assert sizes == pytest.approx([14, np.pi * 7**2, np.pi / 6 * 14**3, 200], rel=0.01)


def test_reprocess_crosses_a_change_of_model_without_a_step(take, cli, store, monkeypatch):
    take(range(12))
    before = index_of(cli)
    gone = [0, 1, 3, 4, 5]
    with store.writing() as session:
        for position in gone:
            session.get(PhotoRow, stored_photos(store)[position].id).path = None
    use_model(monkeypatch, model="discs-2", bias_pct=3)
    assert "measured 7 photos again; 5 are gone" in cli("reprocess").out
    assert [row["model"] for row in exported(cli, "bunches")] == [f"discs-{1 + (n not in gone)}" for n in range(12)]
    assert index_of(cli) == pytest.approx(before, abs=0.02)
    take([12])
    assert index_of(cli)[-1] == pytest.approx(1.2, abs=0.04)


def test_an_exclusion_stays_on_its_berry_when_older_photos_renumber_the_series(take, cli, store, tmp_path):
    def berry_at_22_px():
        (berry,) = {int(row["berry"]) for row in exported(cli, "berries") if round(float(row["x_px"])) == 22}
        return berry

    take(range(4, 8))
    before = berry_at_22_px()
    assert cli("exclude", "--berry", str(before)).code == 0
    for hour in range(4):
        hidden = discs.draw(0.1 * hour, shot=hour)
        hidden[:50, :40, :2] = 0
        Image.fromarray(hidden).save(tmp_path / "lapse" / f"2026-06-01_0{hour}-00-00.png")
    take([])
    assert berry_at_22_px() == before
    assert {round(float(row["x_px"])) for row in exported(cli, "berries") if row["quality"] == "excluded"} == {22}
    assert {row["berries"] for row in exported(cli, "bunches")} == {"7"}


def test_reprocess_with_the_same_model_changes_nothing(take, cli, tmp_path):
    take(range(5))
    before = everything(cli, tmp_path)
    assert cli("reprocess").code == 0
    assert everything(cli, tmp_path) == before


@pytest.mark.parametrize(
    "stage", ["monitor.record.berries.remeasuring.to_json", "monitor.record.berries.remeasuring.delete"]
)
def test_an_interrupted_reprocess_leaves_the_old_numbers(take, cli, tmp_path, monkeypatch, stage):
    def interrupt(*_):
        raise KeyboardInterrupt

    take(range(3))
    before = everything(cli, tmp_path)
    use_model(monkeypatch, model="discs-2")
    monkeypatch.setattr(stage, interrupt)
    assert cli("reprocess").code != 0
    assert everything(cli, tmp_path) == before


@pytest.mark.parametrize("parts_stored", [1, 2, 3])
def test_a_reprocess_that_is_cut_off_between_its_parts_leaves_no_step(take, cli, tmp_path, monkeypatch, parts_stored):
    def cut_off(parts):
        yield from list(parts)[:parts_stored]
        raise KeyboardInterrupt

    write_time_lapse(tmp_path / "lapse", range(9), lambda hour: hour % 2)
    take([])
    before = index_of(cli)
    use_model(monkeypatch, model="discs-2", bias_pct=3)
    monkeypatch.setattr("monitor.record.berries.remeasuring.PHOTOS_A_TRANSACTION", 3)
    monkeypatch.setattr("monitor.record.berries.remeasuring.in_turns", cut_off)
    assert cli("reprocess").code != 0
    assert [row["model"] for row in exported(cli, "bunches")].count("discs-2") == 3 * parts_stored
    assert index_of(cli) == pytest.approx(before, abs=0.02)


def test_reprocess_names_a_damaged_photo_and_keeps_its_numbers(take, cli, store):
    take(range(3))
    before, photo = exported(cli, "berries"), stored_photos(store)[1]
    (store.folder / "photos" / photo.path).write_bytes(b"bit rot")
    outcome = cli("reprocess")
    assert outcome.code == 1 and photo.name in outcome.err
    assert exported(cli, "berries") == before


def test_real_berries_keep_their_identity_through_a_real_time_lapse(cli, shared_data):
    folder = shared_data / "timelapse-hourly"
    assert cli("import", folder, "--camera", "real").code == 0
    berries = [row for row in exported(cli, "berries") if row["quality"] == "ok"]
    with (folder / "reference.csv").open() as file:
        references = list(csv.DictReader(file))

    def found(reference):
        def off_px(row):
            return np.hypot(*(float(row[axis]) - float(reference[axis]) for axis in ("x_px", "y_px")))

        return [row for row in berries if off_px(row) < float(reference["minor_px"]) / 4]

    sightings = [found(reference) for reference in references if reference["kind"] == "berry"]
    kept = [rows for rows in sightings if len({row["photo"] for row in rows}) == len(rows) == 4]
    identities = [{row["berry"] for row in rows} for rows in kept]
    assert sum(len(names) == 1 and names != {""} for names in identities) >= 11
    assert not any(found(reference) for reference in references if reference["kind"] == "ball")
