"""What a released version wrote must keep working. Never change these folders; add one for each new format.

Each holds a configuration, the data folder of a simulated rig, and the tables that its version exported from it.
The rig counted buds once in winter, then watched discs into a dry spell. Its last photo is still in the inbox.
That of 0.2 also has bud marks, a watering with its amount, exclusions with reasons, and a logger's readings.
That of 0.3 adds a timer with its reported shots, a plan, and readings from a pressure chamber and a calliper.
"""

import csv
import gzip
import shutil
import sqlite3
import threading
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from monitor.config.advice import AlertSettings
from monitor.config.loading import load_config
from monitor.daemon.assembly import assembled
from monitor.irrigation.day import DOSE_COLUMNS, STEM_COLUMNS, STRESS_COLUMNS
from monitor.measure.photos import read_photo
from monitor.record.buds.labels import BudMark
from monitor.record.buds.marks import save_marks
from monitor.record.buds.uploads import set_keep
from monitor.record.fruit.trials import PLACE_COLUMNS
from monitor.store.database import Store
from tests.fakes import discs
from tests.fakes.rigs import SetClock, exported

VERSIONS = sorted(path.parent for path in Path(__file__).parent.glob("*/config.yaml"))
first_version_only = pytest.mark.parametrize("written", VERSIONS[:1], indirect=True, ids=["0.1"])


@pytest.fixture(params=VERSIONS, ids=lambda folder: folder.name)
def written(request, tmp_path):
    """Its exported tables, once its data lies where `cli` looks. The configuration is not where `cli` would use it."""
    shutil.copytree(request.param / "data", tmp_path / "data")
    shutil.copy(request.param / "config.yaml", tmp_path / "old.yaml")
    texts = {path.name.split(".")[0]: gzip.decompress(path.read_bytes()) for path in request.param.glob("*.csv.gz")}
    return {table: list(csv.DictReader(text.decode().splitlines())) for table, text in texts.items()}


def test_its_configuration_means_the_same(written, tmp_path):
    config = load_config(tmp_path / "old.yaml")
    (camera,) = config.live_cameras
    assert (str(config.site.timezone), config.schedule.interval) == ("Europe/Paris", timedelta(hours=3))
    assert (camera.bunch_names, camera.vine, config.zone_of("west").name) == (["west"], "merlot-7", "south")
    assert (config.winter.start, config.web.port, config.influxdb.version) == ((12, 1), 8421, 2)


def test_its_tables_are_exported_as_they_were(written, cli):
    assert {"berries", "days", "alerts", "diary", "buds"} <= written.keys()
    if "exclusions" not in written:  # version 0.1 did not show its exclusion
        for row in written["berries"]:
            row["quality"] = "excluded" if row["berry"] == "3" else row["quality"]
    # The advice is judged again, in other words. It calls for water on the same days, and may warn sooner.
    called = [[row["state"] == "irrigate" for row in days] for days in (written["days"], exported(cli, "days"))]
    assert called[0] == called[1] and any(called[0])
    for row in written["days"]:
        for column in ("state", "reason", *STRESS_COLUMNS, *STEM_COLUMNS, *DOSE_COLUMNS):
            row.pop(column, None)
    for table, rows in written.items():
        lines = cli("--config", "old.yaml", "export", table).out.splitlines()
        assert [{column: row[column] for column in rows[0]} for row in csv.DictReader(lines)] == rows, table


def test_its_series_and_advice_go_on(written, cli, tmp_path):
    config = load_config(tmp_path / "old.yaml")
    config = config.model_copy(update={"mqtt": None, "influxdb": None, "alerts": AlertSettings()})
    last = written["bunches"][-1]
    clock = SetClock(datetime.fromisoformat(last["time"]) + config.schedule.interval + timedelta(minutes=1))
    rig = (config, tmp_path / "data", config.site.timezone, clock, threading.Event(), discs.load_measurer)
    with assembled(*rig) as cycle:
        assert cycle.catch_up() == []
    *earlier, new = exported(cli, "bunches")
    assert len(earlier) == len(written["bunches"])
    assert (new["segment"], new["berries"]) == (last["segment"], "7")  # one berry of the eight is excluded
    before, after = np.log([float(row["area_px2"]) for row in exported(cli, "berries")[-16:]]).reshape(2, 8).mean(1)
    assert float(new["index_pct"]) - float(last["index_pct"]) == pytest.approx(100 * (after - before), abs=0.1)
    assert {row["berry"] for row in exported(cli, "berries")} == {row["berry"] for row in written["berries"]}
    assert exported(cli, "days")[-1]["state"] == "irrigate"
    assert [row["kind"] for row in exported(cli, "alerts")] == [row["kind"] for row in written["alerts"]]


def test_its_bud_model_finds_the_same_buds(written, cli, tmp_path):
    photo = next(row["file"] for row in written["photos"] if row["photo"] == written["buds"][0]["photo"])
    assert cli("buds", "survey", tmp_path / "data" / "photos" / photo, "--csv", "buds.csv").code == 0
    found = list(csv.DictReader((tmp_path / "buds.csv").read_text().splitlines()))
    for axis in ("x_px", "y_px"):
        before = [float(row[axis]) for row in written["buds"]]
        assert [float(row[axis]) for row in found] == pytest.approx(before, abs=25)


@first_version_only
def test_its_bud_count_takes_marks_and_a_number_to_keep(written, cli, tmp_path):
    (before,) = written["vines"]
    (photo,) = (tmp_path / "data" / "photos").glob("*/*/*.jpg")
    size_px, marks = read_photo(photo).shape[1::-1], [BudMark(30 * n, 100, 25, n == 9) for n in range(1, 10)]
    with Store(tmp_path / "data") as store:
        save_marks(store, photo.read_bytes(), size_px, marks, "")
        set_keep(store, before["vine"], 2, datetime.fromisoformat(before["time"]) + timedelta(hours=1))
    (after,) = exported(cli, "vines")
    assert before["buds"] != "9" and [after[name] for name in ("buds", "marked_views", "to_prune")] == ["9", "1", "7"]


def test_its_tables_need_no_configuration(written, cli):
    for table in ("bunches", "photos", "days"):
        lines = cli("export", table, "--timezone", "Europe/Paris").out.splitlines()
        configured = list(csv.DictReader(cli("--config", "old.yaml", "export", table).out.splitlines()))
        # Version 0.1 kept its zones in the file alone, so only the file can name them.
        places = [{name: row[name] for name in PLACE_COLUMNS if name in row} for row in configured]
        assert [row | place for row, place in zip(csv.DictReader(lines), places, strict=True)] == configured
        assert len(lines) == len(written[table]) + 1


@first_version_only
@pytest.mark.parametrize("cause", ["says 1970-01-01", "has not been set"])
def test_a_store_that_a_wrong_clock_voided_is_healed_unless_that_clock_was_unset(written, cli, tmp_path, cause):
    with closing(sqlite3.connect(tmp_path / "data" / "vinepulse.sqlite")) as database, database:
        database.execute("UPDATE photos SET fault = 'clock wrong', quality = 'clock wrong' WHERE cues NOT NULL")
        database.execute("UPDATE berries SET measured_quality = quality, quality = 'clock wrong', bunch = NULL")
        database.execute("DELETE FROM bunches")
        alert = ("2026-05-01 00:00:00.000000", f"The clock {cause}")
        database.execute("INSERT INTO alerts (time, zone, kind, reason, live) VALUES (?, 'a', 'clock', ?, 1)", alert)
    lines = cli("--config", "old.yaml", "export", "bunches").out.splitlines()
    healed = [(row["time"], row["index_pct"]) for row in csv.DictReader(lines)]
    assert healed == [(row["time"], row["index_pct"]) for row in written["bunches"] if "1970" in cause]


@first_version_only
def test_a_box_that_was_redrawn_under_its_name_keeps_each_stretch_its_own_berries(written, cli, tmp_path):
    with closing(sqlite3.connect(tmp_path / "data" / "vinepulse.sqlite")) as database, database:
        database.execute("UPDATE series SET state = replace(state, 'left_px=0.0', 'left_px=100.0')")
        database.execute("UPDATE berries SET bunch = NULL, berry = NULL WHERE (photo_id < 40) = (x_px > 100)")
        members = [
            bunch or "" for (bunch,) in database.execute("SELECT bunch FROM berries ORDER BY photo_id, position")
        ]
    assert [row["bunch"] for row in exported(cli, "berries")] == members and len(set(members)) == 2
