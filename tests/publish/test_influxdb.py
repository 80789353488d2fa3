"""Against a real InfluxDB 1, by itself or behind the API of 2 and 3, and a real VictoriaMetrics."""

import gzip
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest
import yaml
from sqlalchemy import event, text, update

from monitor.config.settings import Config
from monitor.daemon.doctor import check_services
from monitor.publish import influx_feed, influx_points, influx_server
from monitor.publish.delivering import deliver
from monitor.publish.influx_schema import HISTORY, Origin
from monitor.readings import Readings
from monitor.record.snapshot import Snapshot
from monitor.store.advice_tables import NoteRow
from monitor.store.bud_tables import BudRow, SurveyRow
from monitor.store.database import Store
from monitor.store.record_tables import BunchRow
from monitor.store.water_tables import SensorRow
from tests.fakes import discs
from tests.fakes.curves import DRY_SPELL, curve, store_index
from tests.fakes.influx import PASSWORD, NewerInflux, VictoriaMetrics
from tests.fakes.rigs import HOUR, START, advise, ask, exported, problems_of, write_config, write_time_lapse
from tests.fakes.servers import free_port, serving

ZONE = ZoneInfo("UTC")
SIZES = curve(DRY_SPELL)
NOW = START + 30 * 24 * HOUR


@pytest.fixture
def newer(influxdb):
    with NewerInflux(influxdb) as server:
        yield server


@pytest.fixture
def victoria(tmp_path):
    yield from serving(VictoriaMetrics, tmp_path)


def rig(settings, **sections):
    return Config.model_validate({"influxdb": settings, **sections})


def index_in(influxdb, where="true"):
    return [row["index_pct"] for row in influxdb.rows(f"SELECT index_pct FROM bunch WHERE {where}")]


def holding(influxdb, measurement, field, *names):
    """As a dashboard reads it."""
    rows = influxdb.rows(f"SELECT * FROM {measurement} WHERE withdrawn !~ /{field}/")
    return sorted(
        (datetime.fromisoformat(row["time"]), row[field], *(row[name] for name in names))
        for row in rows
        if row.get(field) is not None
    )


def assert_agrees(cli, influxdb, excluded=lambda row: False):
    for table, measurement, field in (("berries", "berry", "area_px2"), ("bunches", "bunch", "index_pct")):
        stored = [row for row in exported(cli, table) if row["quality"] == "ok" and not excluded(row)]
        stored = sorted((datetime.fromisoformat(row["time"]), float(row[field]), row["bunch"]) for row in stored)
        served = holding(influxdb, measurement, field, "bunch")
        assert stored
        assert sorted(row[::2] for row in served) == sorted(row[::2] for row in stored)
        assert [row[1] for row in served] == pytest.approx([row[1] for row in stored], abs=0.01)


def imported(cli, tmp_path, settings, hours=range(20, 28), **sections):
    write_config(tmp_path, influxdb=settings, **sections)
    assert cli("import", write_time_lapse(tmp_path / "lapse", hours), "--camera", "row").code == 0


@pytest.mark.parametrize("version", [1, 2, 3])
def test_the_server_follows_every_change_of_the_past(
    cli, quick_models, tmp_path, monkeypatch, influxdb, newer, version
):
    settings = influxdb.settings() if version == 1 else newer.settings(version)
    scaled = {"name": "row", "driver": "simulated", "reference": {"mm_per_px": 0.5}}
    imported(cli, tmp_path, settings, cameras=[scaled])
    assert_agrees(cli, influxdb)
    assert len(holding(influxdb, "berry", "area_mm2")) == 64

    cli("exclude", "--berry", "3")
    assert_agrees(cli, influxdb, lambda row: row.get("berry") == "3")
    assert {row[2:] for row in holding(influxdb, "flagged_berry", "area_px2", "berry", "quality")} == {(3, "excluded")}
    cli("exclude", "--undo", "1")
    cli("exclude", "--from", "2026-06-01 22:00", "--to", "2026-06-02 01:00")
    assert_agrees(cli, influxdb, lambda row: "2026-06-01T22" <= row["time"] < "2026-06-02T01")
    cli("exclude", "--undo", "2")
    imported(cli, tmp_path, settings, range(17, 20), cameras=[scaled])  # older photos: the series is made again
    assert_agrees(cli, influxdb)

    # Another model, other bunches that leave some berries out, no scale, and a new name for the site.
    monkeypatch.setattr(discs, "measure", lambda rgb, measure=discs.measure: measure(rgb, "discs-2", 5))
    regions = [{"name": "left", "region": [0, 0, 100, 120]}, {"name": "right", "region": [100, 0, 200, 120]}]
    camera = {"name": "row", "driver": "simulated", "bunches": regions}
    write_config(tmp_path, influxdb=settings, cameras=[camera], site={"name": "house", "timezone": "UTC"})
    assert cli("reprocess").code == 0
    assert_agrees(cli, influxdb)
    assert holding(influxdb, "berry", "area_mm2") == holding(influxdb, "flagged_berry", "area_px2") == []

    cli("note", "watered", "--at", "2026-06-01")
    cli("note", "sprayed", 'a "b",\nc\\', "--at", "2026-06-01")
    cli("note", "--undo", "1")
    assert [row[1:] for row in holding(influxdb, "diary", "text", "kind")] == [('a "b", c\\', "sprayed")]
    if version == 3:
        assert "/api/v2/delete" not in newer.paths
    else:  # a query that knows nothing of withdrawal is right too
        assert influxdb.rows("SELECT count(area_px2) FROM berry")[0]["count"] == 88
        assert influxdb.rows("SELECT * FROM berry, bunch, diary, day WHERE withdrawn != ''") == []
    assert newer.tokens <= {"Token t0ken"}


@pytest.mark.parametrize("version", [1, 3])
def test_a_camera_that_is_renamed_retimed_or_forgotten_leaves_nothing_behind(
    cli, quick_models, tmp_path, influxdb, newer, version
):
    imported(cli, tmp_path, influxdb.settings() if version == 1 else newer.settings(version), range(22, 26))
    for command in (("rename", "row", "west"), ("retime", "--camera", "west", "--hours", "30")):
        assert cli(*command).code == 0
        assert_agrees(cli, influxdb)
    assert cli("forget", "--camera", "west", "--yes").code == 0
    assert holding(influxdb, "berry", "area_px2") == holding(influxdb, "photo", "usable") == []


def test_a_field_that_is_lost_does_not_linger_where_deleting_is_refused(store, influxdb, newer):
    newer.interfere = lambda path, _: path == "/api/v2/delete" and (405, {"message": "not here"})
    config = rig(newer.settings(2))
    store_index(store, SIZES[:2])
    for index_pct, held in ((1.0, 2), (None, 0), (2.0, 2)):
        with store.writing() as session:
            session.execute(update(BunchRow).values(index_pct=index_pct))
        assert deliver(store, config, NOW, ZONE) == []
        assert [row[1] for row in holding(influxdb, "bunch", "index_pct")] == [index_pct] * held
        assert len(holding(influxdb, "bunch", "noise_pct")) == 2


def test_an_outage_is_no_failure_of_import_and_fills_in(cli, quick_models, tmp_path, influxdb):
    influxdb.stop()
    imported(cli, tmp_path, influxdb.settings())
    failed = cli("publish")
    assert failed.code == 1 and "does not answer" in failed.err
    influxdb.start()
    assert cli("publish").code == 0
    assert_agrees(cli, influxdb)

    influxdb.rows("DROP DATABASE vinepulse")
    assert cli("publish").code == 0
    assert_agrees(cli, influxdb)
    influxdb.rows("DELETE FROM berry WHERE slot = '2'")
    assert cli("publish", "--all").code == 0
    assert_agrees(cli, influxdb)


def test_a_months_outage_becomes_a_problem_and_then_fills_in_by_itself(store, influxdb):
    config, sizes = rig(influxdb.settings()), curve([1] * 32, every_h=4)
    deliver(store, config, store_index(store, sizes[:6]), ZONE)
    influxdb.stop()
    now = store_index(store, sizes[6:7])
    assert deliver(store, config, now, ZONE) and deliver(store, config, now + HOUR, ZONE)
    assert problems_of(store) == {}
    now = store_index(store, sizes[7:])
    assert deliver(store, config, now, ZONE)
    assert "does not answer" in problems_of(store)["delivery"]
    influxdb.start()
    assert deliver(store, config, now, ZONE) == []
    assert index_in(influxdb) == sizes.values.tolist()
    assert problems_of(store) == {}


def test_the_daemon_catches_up_in_turns_and_sends_only_what_is_new(store, influxdb, newer, monkeypatch):
    config, bodies = rig(newer.settings(2)), []
    store_index(store, SIZES[:60])
    with monkeypatch.context() as patch:
        patch.setattr(influx_feed, "DAEMON_TURN_S", -1)
        assert deliver(store, config, NOW, ZONE) == ["InfluxDB: Still catching up: 3 days are waiting."]
    assert deliver(store, config, NOW, ZONE) == []
    newer.interfere = lambda _, body: bodies.append(body)
    store_index(store, SIZES[60:61])
    assert deliver(store, config, NOW, ZONE) == deliver(store, config, NOW, ZONE) == []
    assert sum(line.startswith("bunch,") for body in bodies for line in body.splitlines()) == 1
    assert index_in(influxdb) == SIZES.values[:61].tolist()


def test_a_wrong_password_is_a_problem_at_once_and_loses_nothing(store, influxdb, caplog):
    wrong = rig(influxdb.settings(password="wrong-word"))
    store_index(store, SIZES[:30])
    (said,) = deliver(store, wrong, NOW, ZONE)
    ((*_, checked),) = check_services(wrong, NOW)
    assert all("`influxdb.username` and `password`" in one for one in (said, checked, problems_of(store)["delivery"]))
    assert "wrong-word" not in said + caplog.text
    assert list(check_services(rig(influxdb.settings()), NOW)) == [("ok", "InfluxDB", "took a test point")]
    assert deliver(store, rig(influxdb.settings()), NOW, ZONE) == []
    assert len(index_in(influxdb)) == 30 and problems_of(store) == {}

    deliver(store, wrong, NOW, ZONE)
    deliver(store, Config(), NOW, ZONE)
    assert problems_of(store) == {}


def test_a_user_who_may_only_write_is_fed_once_the_database_exists(store, influxdb):
    influxdb.rows(f"CREATE USER writer WITH PASSWORD '{PASSWORD}'")
    config = rig(influxdb.settings(username="writer"))
    store_index(store, SIZES[:5])
    assert "create 'vinepulse'" in deliver(store, config, NOW, ZONE)[0]
    influxdb.rows("CREATE DATABASE vinepulse")
    influxdb.rows("GRANT WRITE ON vinepulse TO writer")
    assert deliver(store, config, NOW, ZONE) == []
    assert len(index_in(influxdb)) == 5


def test_a_rejected_point_is_set_aside_and_reported_and_can_be_sent_later(store, influxdb):
    config = rig(influxdb.settings())
    influxdb.rows("CREATE DATABASE vinepulse")
    influxdb.write(f'climate temperature_c="warm" {int(START.timestamp())}000000000')
    store_index(store, SIZES[:48])
    with store.writing() as session:
        session.add(SensorRow(zone_id="", time=START + HOUR, temperature_c=20, humidity_pct=60))
    (said,) = deliver(store, config, NOW, ZONE)
    assert "rejected 1 points" in said and "field type conflict" in said
    store_index(store, SIZES[48:50])
    assert deliver(store, config, NOW, ZONE) == []
    assert len(index_in(influxdb)) == 50 and list(problems_of(store)) == ["rejection"]
    assert deliver(store, config, NOW, ZONE, by_hand=True) == [said]
    influxdb.rows("DROP MEASUREMENT climate")
    assert deliver(store, config, NOW, ZONE, by_hand=True) == []
    assert influxdb.rows("SELECT temperature_c FROM climate")[0]["temperature_c"] == 20 and problems_of(store) == {}


def test_points_older_than_the_server_keeps_are_reported_once(store, influxdb):
    influxdb.rows("CREATE DATABASE vinepulse WITH DURATION 2d")
    now, config = datetime.now(UTC), rig(influxdb.settings())
    store_index(store, Readings(now.timestamp() - np.array([40, 39, 1]) * 86400, np.array([1.0, 2, 3])))
    (said,) = deliver(store, config, now, ZONE, by_hand=True)
    assert "4 points are older than the server keeps" in said
    assert deliver(store, config, now, ZONE, by_hand=True) == []
    assert index_in(influxdb) == [3]


@pytest.mark.parametrize("status", [400, 413, 422])
def test_a_batch_that_is_refused_whole_is_split_down_to_the_bad_point(store, influxdb, newer, status):
    newer.interfere = lambda _, body: "poison" in body and (status, {"code": "invalid", "message": "no good"})
    store_index(store, SIZES[:24])
    with store.writing() as session:
        session.add(NoteRow(time=START, kind="other", text="poison"))
    (said,) = deliver(store, rig(newer.settings(2)), NOW, ZONE)
    assert "rejected 1 points, the latest of 2026-06-01: 'no good'" in said
    assert len(index_in(influxdb)) == 24


@pytest.mark.parametrize(("bucket", "cause"), [("my vines", "invalid character"), ("sixth", "limit of 5 databases")])
def test_a_database_that_influxdb_3_refuses_is_not_taken_for_bad_points(store, influxdb, newer, bucket, cause):
    store_index(store, SIZES[:48])
    (said,) = deliver(store, rig(newer.settings(3) | {"bucket": bucket}), NOW, ZONE)
    assert cause in said and "`bucket`" in said and "the rest is delivered" not in said
    assert len(newer.paths) == 1 and list(problems_of(store)) == ["delivery"]
    assert deliver(store, rig(newer.settings(3)), NOW, ZONE) == []
    assert len(index_in(influxdb)) == 48 and problems_of(store) == {}


def test_a_kind_of_point_that_is_refused_throughout_costs_few_writes_and_no_other_kind(store, influxdb, newer):
    conflict = {"error": "parsing failed", "data": {"error_message": "invalid column type for column 'index_pct'"}}
    newer.interfere = lambda _, body: "index_pct" in body and (400, conflict)
    store_index(store, curve([1], every_h=0.05))
    (said,) = deliver(store, rig(newer.settings(3)), NOW, ZONE)
    assert "rejected 480 points" in said and "invalid column type" in said
    assert len(holding(influxdb, "photo", "usable")) == 480 and len(newer.paths) < 60


@pytest.mark.parametrize(("status", "is_problem"), [(401, True), (404, True), (429, False), (503, False)])
def test_a_round_that_breaks_off_strands_no_point(store, influxdb, newer, monkeypatch, status, is_problem):
    monkeypatch.setattr(influx_server, "BATCH_POINTS", 5)
    newer.interfere = lambda path, body: (path == "/query" or body.startswith("photo")) and (status, {"message": ""})
    config = rig(newer.settings(3))
    store_index(store, SIZES[:10])
    assert str(status) in deliver(store, config, NOW, ZONE)[0]
    assert bool(problems_of(store)) == is_problem
    assert len(holding(influxdb, "bunch", "index_pct")) == 10
    with store.writing() as session:
        session.execute(text("INSERT INTO record_doubts SELECT id, camera, time FROM photos WHERE id > 4"))
    newer.interfere = lambda path, _: path == "/query" and (403, {"message": "may only write"})
    assert deliver(store, config, NOW, ZONE) == []
    assert len(holding(influxdb, "photo", "usable")) == len(holding(influxdb, "bunch", "index_pct")) == 4


@pytest.mark.parametrize(("version", "card_is_lost"), [(1, True), (3, True), (3, False)])
def test_a_restored_backup_has_the_say_on_what_it_holds_and_destroys_nothing_newer(
    cli, quick_models, tmp_path, influxdb, newer, version, card_is_lost
):
    settings = influxdb.settings() if version == 1 else newer.settings(version)
    imported(cli, tmp_path, settings, range(20, 26))
    cli("backup", "old.zip")
    imported(cli, tmp_path, settings, range(26, 28))
    cli("exclude", "--berry", "3")
    if card_is_lost:  # otherwise the newer photos are taken in again, and so is the exclusion
        shutil.rmtree(tmp_path / "data")
    assert cli("restore", "old.zip", "--replace").code == cli("publish").code == 0
    served, later = holding(influxdb, "berry", "area_px2", "rig"), START + 26 * HOUR
    flagged = [START + hour * HOUR for hour in range(26 if card_is_lost else 20, 28)]
    assert [row[0] for row in holding(influxdb, "flagged_berry", "area_px2")] == flagged
    assert Counter(row[0] < later for row in served) == {True: 6 * (8 if card_is_lost else 7), False: 2 * 7}
    assert len({row[2] for row in served}) == 1


@pytest.mark.parametrize("version", [2, 3])
def test_a_server_that_version_0_1_fed_ends_up_as_if_fed_afresh(cli, tmp_path, influxdb, newer, version):
    """The files hold what 0.1 sent of its stored rig, and the cursor that it kept. The token may only write."""
    released, fed = Path(__file__).parents[1] / "compatibility/0.1", Path(__file__).with_name("fed-by-0.1")
    shutil.copytree(released / "data", tmp_path / "data")
    with closing(sqlite3.connect(tmp_path / "data/vinepulse.sqlite")) as database:
        cursor = gzip.decompress((fed / "cursor.sql.gz").read_bytes()).decode()
        database.executescript(cursor.replace("URL", newer.url("", "http")))
    influxdb.write(gzip.decompress((fed / "points.txt.gz").read_bytes()).decode())
    newer.interfere = lambda path, _: path == "/query" and (403, {"message": "may only write"})
    sections = yaml.safe_load((released / "config.yaml").read_text())
    write_config(tmp_path, **sections | {"influxdb": newer.settings(version), "alerts": {}, "mqtt": None})

    def served():
        rows = influxdb.rows(f"SELECT * FROM {', '.join(HISTORY)} GROUP BY *")
        valid = [{name: row[name] for name in row.keys() - row["withdrawn"].split() - {"withdrawn"}} for row in rows]
        tags = {"time", "site", "rig"}.union(*(schema.tags for schema in HISTORY.values()))
        points = [{name: value for name, value in row.items() if value not in (None, "")} for row in valid]
        return Counter(frozenset(point.items()) for point in points if point.keys() - tags)

    as_released = served()
    assert cli("exclude", "--from", "2026-06-03", "--to", "2026-06-04").code == cli("publish").code == 0
    upgraded = served()
    influxdb.rows("DELETE FROM /.*/")
    with Store(tmp_path / "data") as store, store.writing() as session:
        session.execute(text("DELETE FROM influx_days"))
    assert cli("publish").code == 0
    assert as_released != upgraded == served()
    assert len({dict(point)["rig"] for point in as_released + upgraded}) == 1


def test_two_rigs_with_the_same_names_keep_their_own_points(store, influxdb, tmp_path):
    config = rig(influxdb.settings())
    with Store(tmp_path / "other") as other:
        for own, size in ((store, 1.0), (other, 2.0)):
            store_index(own, Readings(SIZES.times_s[:3], np.full(3, size)))
            deliver(own, config, NOW, ZONE)
    with store.writing() as session:
        session.execute(update(BunchRow).values(index_pct=None))
    deliver(store, config, NOW, ZONE)
    assert index_in(influxdb) == [2, 2, 2]


def test_new_berries_in_later_seasons_make_no_new_series(cli, quick_models, tmp_path, store, influxdb):
    counts = []
    for season in range(3):
        folder = write_time_lapse(tmp_path / "lapse", [season * 8760, season * 8760 + 1], lambda _: 0)
        cli("import", folder, "--camera", "row")
        assert deliver(store, rig(influxdb.settings()), NOW, ZONE) == []
        counts.append(len(influxdb.rows("SHOW SERIES FROM berry, bunch, photo")))
    assert counts == [10, 10, 10]
    assert len(influxdb.rows("SELECT distinct(berry) FROM berry")) == 3 * 8


def test_buds_follow_a_photo_that_turns_out_to_be_of_the_survey(cli, quick_models, tmp_path, store, influxdb):
    imported(cli, tmp_path, influxdb.settings(), [0])
    assert cli("publish").code == 0 and influxdb.rows("SELECT * FROM berry")
    assert cli("note", "dormant", "--at", "2026-05-31").code == 0
    for count in (3, 2, None):
        with store.writing() as session:
            session.execute(text("DELETE FROM buds"))
            session.merge(SurveyRow(photo_id=1, vine="v1", model="m", quality="ok" if count else "blurred", buds=count))
            session.flush()
            for number in range(1, (count or 0) + 1):
                session.add(BudRow(photo_id=1, number=number, x_px=number, y_px=5, diameter_px=100, score=0.9))
        assert cli("publish").code == 0
        assert [row[1:] for row in holding(influxdb, "bud", "x_px", "vine")] == [
            (n + 1, "v1") for n in range(count or 0)
        ]
        assert [row[1] for row in holding(influxdb, "bud_view", "buds")] == [count] * bool(count)
        assert influxdb.rows("SELECT * FROM berry, bunch") == []


def test_every_table_that_is_published_has_its_changes_counted(cli, quick_models, tmp_path, store):
    cli("import", write_time_lapse(tmp_path / "lapse", range(2)), "--camera", "row")
    with store.writing() as session:
        session.add(SurveyRow(photo_id=2, vine="v1", model="m", quality="ok", buds=0))
        triggers = Counter(session.scalars(text("SELECT tbl_name FROM sqlite_master WHERE name GLOB 'count_*'")))
    statements = []
    event.listen(store.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))

    def tables_read_by(question):
        statements.clear()
        ask(store, question)
        return set(re.findall(r"(?:FROM|JOIN) (\w+)\b(?!\()", " ".join(statements)))

    read = tables_read_by(lambda snapshot: influx_points.StoredDay(snapshot, Origin("", ""), START.date()).points())
    assert {"berries", "record_bunches", "surveys", "record_days"} <= read and set(triggers.values()) == {3}
    assert read - triggers.keys() - tables_read_by(Snapshot.presentation_state) == set()


def test_odd_names_stay_text_and_are_recognised_again(store, influxdb):
    name, config = 'é "a", b=c\n\'\\', rig(influxdb.settings(bucket="vinepulse"), site={"name": "#1 house\\"})
    advise(store, config, store_index(store, SIZES[:48], name))
    assert deliver(store, config, NOW, ZONE) == []
    with store.writing() as session:
        session.execute(text("DELETE FROM influx_days"))
    assert deliver(store, config, NOW, ZONE) == []
    rows = influxdb.rows("SELECT * FROM day")
    assert [(row["site"], row["bunch"]) for row in rows] == [("#1 house%5C", 'é "a", b=c%0A\'%5C')] * 2


def test_victoriametrics_takes_the_points_over_the_v2_api(store, victoria):
    store_index(store, SIZES[:50])
    config = rig({"url": victoria.url, "org": "farm", "token": "t0ken"}, site={"name": "house 1"})
    assert deliver(store, config, NOW, ZONE) == deliver(store, config, NOW, ZONE) == []
    (series,) = victoria.export("bunch_index_pct")
    assert {"site": "house 1", "camera": "row-3", "bunch": "row-3"}.items() <= series["metric"].items()
    assert series["timestamps"] == (SIZES.times_s[:50] * 1000).tolist()
    assert series["values"] == pytest.approx(SIZES.values[:50], abs=1e-6)


def test_a_web_server_that_is_no_influxdb_takes_nothing(store, influxdb, newer):
    newer.interfere = lambda *_: (200, {"welcome": "to the hotspot"})
    store_index(store, SIZES[:3])
    for settings in (influxdb.settings(url=newer.url("", "http")), newer.settings(2)):
        assert "Check `influxdb.url`" in deliver(store, rig(settings), NOW, ZONE)[0]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"url": "127.0.0.1:8086", "version": 1}, "influxdb.url: write it like"),
        ({"url": "http://me:hunter2@127.0.0.1", "version": 1}, "no password"),
        ({"version": 4}, "write 1, 2 or 3"),
        ({}, "needs its `org`"),
        ({"version": "1.8", "token": "hunter2"}, "takes `username` and `password`"),
        ({"version": "v3", "token": "hunter2\nx"}, "odd characters"),
        ({"version": 3, "token": "${NO_SUCH_TOKEN}"}, "is not set"),
    ],
)
def test_a_mistake_in_the_settings_is_named_and_shows_no_secret(cli, store, tmp_path, settings, cause):
    write_config(tmp_path, influxdb={"url": f"http://127.0.0.1:{free_port()}"} | settings)
    outcome = cli("publish")
    assert outcome.code == 1 and cause in outcome.err and "hunter2" not in outcome.err
