"""No Grafana runs here: its schemas check the dashboards, a real InfluxDB their queries, and a stand-in the push."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from jsonschema import Draft7Validator
from sqlalchemy import update

from monitor.config.settings import Config
from monitor.demo import summer
from monitor.publish.delivering import deliver
from monitor.publish.grafana.dashboards import dashboards
from monitor.publish.influx_schema import LEVELS
from monitor.readings import Readings
from monitor.record.health.problems import report_problem
from monitor.record.subjects import Subjects
from monitor.store.database import Store
from monitor.store.record_tables import TrackedRow, VineCountRow
from monitor.store.subject_tables import Kind
from monitor.store.tables import GapRow
from monitor.store.water_tables import SensorRow
from tests.fakes import fruit
from tests.fakes.curves import curve, store_index
from tests.fakes.grafana import OpenDashboard
from tests.fakes.influx import NewerInflux
from tests.fakes.receiver import Scripted
from tests.fakes.rigs import HOUR, START, advise, exported, write_config, write_time_lapse
from tests.fakes.servers import free_port

DAY = timedelta(days=1)
ZONE = ZoneInfo("UTC")
FIELD_OPTIONS = {"timeseries": "GraphFieldConfig", "table": "TableFieldOptions"}


def faults(shared_data, board):
    def check(name, definition, value):
        schema = json.loads((shared_data.parent / "schemas" / f"grafana-{name}.json").read_text())
        if cells := schema["definitions"].get("TableCellOptions"):  # its kinds overlap, so nothing is just one of them
            cells["anyOf"] = cells.pop("oneOf")
        part = {"definitions": schema["definitions"], "$ref": f"#/definitions/{definition}"}
        return [error.message for error in Draft7Validator(part).iter_errors(value)]

    # Grafana's type for an override's value is `any`, which the schema renders as `object`. So each override is
    # checked as the setting that it overrides.
    bare = [panel | {"fieldConfig": panel["fieldConfig"] | {"overrides": []}} for panel in board["panels"]]
    found = check("dashboard", "Dashboard", board | {"panels": bare})
    for panel in board["panels"]:
        name, look = panel["type"].replace("-", ""), panel["fieldConfig"]
        found += check(name, "Options", panel["options"])
        if "custom" in look["defaults"]:
            found += check(name, FIELD_OPTIONS[name], look["defaults"]["custom"])
        for setting in (one for override in look["overrides"] for one in override["properties"]):
            custom, _, key = setting["id"].rpartition(".")
            place = (name, FIELD_OPTIONS[name]) if custom else ("dashboard", "FieldConfig")
            found += check(*place, {key: setting["value"]})
    return found


def test_the_dashboards_follow_grafanas_schemas(shared_data):
    assert [faults(shared_data, board) for board in dashboards()] == [[]] * 4
    broken = dashboards()[0] | {"refersh": "5m"}
    broken["panels"][0]["options"]["colorMode"] = "loud"
    broken["panels"][4]["fieldConfig"]["defaults"]["custom"]["drawStile"] = "line"
    broken["panels"][4]["fieldConfig"]["overrides"][0]["properties"][0]["value"] = "hiden"
    assert len(faults(shared_data, broken)) == 4


def test_the_files_in_deploy_are_the_dashboards(cli, tmp_path):
    assert cli("grafana", "write", "written").code == 0
    shipped, written = (
        {path.name: path.read_text() for path in folder.iterdir()}
        for folder in (Path(__file__).parents[2] / "deploy/grafana/dashboards", tmp_path / "written")
    )
    assert shipped == written, "run: vinepulse grafana write deploy/grafana/dashboards"


def test_every_query_gives_sensible_rows_on_the_demo(cli, quick_demo, tmp_path, influxdb):
    write_config(tmp_path, influxdb=influxdb.settings(), site={"name": "real house"})
    assert cli("demo").code == 0
    assert influxdb.rows("SELECT count(area_px2) FROM berry")[0]["count"] == len(exported(cli, "berries"))
    # What the demo's story lacks.
    with Store(tmp_path / "data") as store:
        cli("note", "watered", "two hours", "--minutes", "120", "--litres", "60", "--at", "2026-06-12 09:00")
        cli("exclude", "--from", "2026-06-03 10:00", "--to", "2026-06-03 11:00")
        with store.writing() as session:
            session.execute(update(TrackedRow).values(mm_per_px=0.5))
            session.add(GapRow(camera=summer.CAMERA, time=START + 14 * DAY, reason="The camera is unplugged."))
            session.add(SensorRow(zone_id="", time=START, temperature_c=25, humidity_pct=60))
            zone_id = Subjects.load(session).id_of(Kind.BUNCH, summer.CAMERA)
            session.add(SensorRow(zone_id=zone_id, time=START, soil_water_pct=31, soil_kpa=12))
            for vine, counted in (("north", 2), ("south", 1)):
                views = {"views": 2, "counted_views": counted, "complete": counted == 2}
                session.add(VineCountRow(vine=vine, time=START, buds=4 * counted, note="", **views))
        config = summer.CONFIG.model_copy(update={"influxdb": Config(influxdb=influxdb.settings()).influxdb})
        assert deliver(store, config, datetime.now(UTC), ZONE) == []
    days = exported(cli, "days")

    boards = [OpenDashboard(influxdb, name, START, datetime.now(UTC)) for name in ("irrigation", "berries", "health")]
    for board in boards:
        for panel in board.board["panels"]:
            for target in range(len(panel["targets"])):
                rows = board.rows(panel["title"], target)
                assert rows and all(None not in row.values() for row in rows), panel["title"]
    irrigation, berries, health = boards

    def column(board, title, name, target=0):
        return [row[name] for row in board.rows(title, target)]

    names = {"site": ["demo"], "rig": ["demo"], "bunch": [summer.CAMERA]}
    assert (irrigation.options, health.options) == (names, {"site": ["demo"]})
    assert berries.options == names | {"berry": [str(number) for number in range(1, 9)]}
    assert irrigation.tiles("Advice now") == {summer.CAMERA: "unknown"}  # June's advice is not current
    levels = column(irrigation, "State of each zone", "max")
    assert [LEVELS[level] for level in levels[:14]] == [day["state"] for day in days] and set(levels[14:]) == {-1}
    assert "irrigate" in column(irrigation, "Alerts", "kind")
    for title, name in (("Daily shrinkage", "shrinkage"), ("Growth", "growth"), ("Deficit", "deficit")):
        assert column(irrigation, title, name) == pytest.approx(
            [float(day[name]) for day in days if day[name]], abs=0.01
        )
    sizes = irrigation.rows("Berry size")
    truth = [
        summer.SEASON.size_pct(datetime.fromisoformat(row["time"])) - summer.SEASON.first_size_pct for row in sizes
    ]
    assert len(sizes) == 14 * 12 - 1 and 100 * np.log1p(
        [row["season_change_pct"] / 100 for row in sizes]
    ) == pytest.approx(truth, abs=0.3)
    nights = {row["time"][11:13]: row["max"] for row in irrigation.rows("Berry size", 1)}
    assert (nights["02"], nights["12"], nights["22"]) == (1, 0, 1)
    assert column(irrigation, "Berry size", "kind", 2) == ["watered"]
    assert column(irrigation, "Vapour pressure deficit", "vpd_kpa") == [pytest.approx(1.27, abs=0.01)]
    assert column(irrigation, "Soil", "soil_water_pct") + column(irrigation, "Soil", "soil_kpa", 1) == [31, 12]
    assert column(irrigation, "Waterings", "minutes") + column(irrigation, "Waterings", "litres", 1) == [120, 60]
    assert [column(irrigation, "Buds per vine", "buds", target) for target in (0, 1)] == [[8], [4]]
    assert len(berries.rows("Area of every trusted berry")) == 8 * len(berries.rows("Berry $berry: area")) == 8 * 167
    assert berries.line_names("Area of every trusted berry") == {f"Berry {number}" for number in range(1, 9)}
    assert all(10 < width < 17 for width in column(berries, "Berry $berry: width", "width_mm"))
    assert column(berries, "Berry $berry: measurements not trusted", "quality") == ["excluded"]
    assert column(health, "Flagged and missed photos", "quality") == ["missed", "excluded"]
    assert column(health, "Usable photos each day", "mean")[:4] == pytest.approx([1, 1, 11 / 12, 1])


def test_the_groups_in_grafana_have_the_vine_as_their_replicate(store, influxdb):
    for seed, name in enumerate("abcd"):
        bunch = fruit.bunch_of(seed, 6)
        fruit.store_views(store, {hour: bunch.view(hour / 24 + np.cos(hour / 3.8)) for hour in range(0, 72, 3)}, name)
    cameras = [{"name": "a", "vine": "one"}, {"name": "b", "vine": "one"}, "c", "d"]
    settings = fruit.configure(store, cameras, zones=[{"name": "south", "bunches": list("abc"), "group": "dry"}])
    assert deliver(store, Config(**settings, influxdb=influxdb.settings()), datetime.now(UTC), ZONE) == []
    board = OpenDashboard(influxdb, "groups", START, START + 3 * DAY)
    assert all(board.rows(panel["title"]) for panel in board.board["panels"])
    widths = [row for row in fruit.table(store, "groups") if row["quantity"] == "width_mm"]
    assert [row["mean"] for row in board.rows("Width")] == pytest.approx(fruit.column(widths, "mean"), rel=0.003)
    assert [(row["group"], row["count"]) for row in board.rows("Vines measured")] == [("dry", 2)] * 3


def test_a_withdrawn_value_leaves_the_charts_of_a_server_that_cannot_delete(cli, quick_models, tmp_path, influxdb):
    with NewerInflux(influxdb) as newer:
        write_config(tmp_path, influxdb=newer.settings(3))
        assert cli("import", write_time_lapse(tmp_path / "lapse", range(6)), "--camera", "row").code == 0
        assert cli("exclude", "--from", "2026-06-01 02:00", "--to", "2026-06-01 04:00").code == 0
    assert len(influxdb.rows("SELECT index_pct FROM bunch")) == 6
    irrigation, berries = (OpenDashboard(influxdb, name, START, START + DAY) for name in ("irrigation", "berries"))
    for board, title in ((irrigation, "Berry size"), (berries, "Berry $berry: area")):
        assert [row["time"][11:13] for row in board.rows(title)] == ["00", "01", "04", "05"]


def test_a_rig_that_has_gone_quiet_never_reads_as_ok(tmp_path, influxdb):
    now, sizes = datetime.now(UTC), curve([1] * 9)
    sites = {"alive": 0 * HOUR, "late (north/1)": 2.9 * HOUR, "dead": 3.1 * HOUR, "long dead": 60 * DAY}
    for site, quiet_for in sites.items():
        sections = {"site": {"name": site}, "cameras": [{"name": "row", "driver": "simulated"}]}
        config, then = Config(influxdb=influxdb.settings(), **sections), now - quiet_for
        with Store(tmp_path / str(quiet_for)) as store:
            times_s = sizes.times_s + ((then - START).days - 8) * DAY.total_seconds()
            store_index(store, Readings(times_s, sizes.values).between(0, then.timestamp()), "row")
            if site == "alive":
                report_problem(store, now, "lamp", "row", "The lamp did not light.")
            advise(store, config, then)
            deliver(store, config, then, ZONE)
            if site == "long dead":
                deliver(store, config, now, ZONE, by_hand=True)

    # The time range is one in which all but the last were well.
    health = OpenDashboard(influxdb, "health", now - DAY, now - 4 * HOUR)
    rigs = {name.rsplit(" (", 1)[0]: text for name, text in health.tiles("Rigs").items()}
    assert rigs == dict(zip(sites, (1, "no problems", "silent", "silent"), strict=True))
    advice = {name.removesuffix(": row"): text for name, text in health.tiles("Advice now").items()}
    assert advice == dict(zip(sites, ("ok", "ok", "rig silent", "unknown"), strict=True))
    assert {row["problems"] for row in health.rows("Problems now")} == {"The lamp did not light.", "None known."}
    dead = OpenDashboard(influxdb, "irrigation", now - DAY, now, site=["dead"])
    assert (dead.tiles("Advice now"), dead.rows("Why")) == ({"row": "rig silent"}, [])


@pytest.fixture
def grafana(monkeypatch):
    """Keeps what it is given by uid, and refuses to create anything twice."""

    def answer(method, path, body):
        parts = path.removeprefix("/grafana/api/").split("/")
        kind, uid = parts[0], parts[-1]
        if server.tokens != {"Bearer glsa_secret"}:
            return 401, {"message": "invalid API key"}
        if method == "GET":
            return (200, server.held[kind, uid]) if (kind, uid) in server.held else (404, {"message": "not found"})
        given = json.loads(body)
        uid = given.get("dashboard", given)["uid"]
        if ((kind, uid) in server.held) != (method == "PUT") and not given.get("overwrite"):
            return 409, {"message": "clash"}
        server.held[kind, uid] = given
        return 200, {"uid": uid}

    monkeypatch.setenv("GRAFANA_TOKEN", "glsa_secret")
    monkeypatch.setenv("GRAFANA_INFLUXDB_LOGIN", "reader:word")
    with Scripted(answer) as server:
        server.held = {}
        monkeypatch.setenv("GRAFANA_URL", server.url("/grafana/", "http"))
        yield server


def test_push_can_be_repeated_and_keeps_the_rigs_own_login_to_itself(cli, tmp_path, grafana):
    url = f"http://127.0.0.1:{free_port()}"
    write_config(tmp_path, influxdb={"url": url, "version": 1, "username": "rig", "password": "writes"})
    assert cli("grafana", "push").out.splitlines()[0].endswith("/grafana/d/vinepulse-irrigation")
    source = grafana.held["datasources", "vinepulse"]
    assert (source["url"], source["user"], source["secureJsonData"]) == (url, "reader", {"password": "word"})

    write_config(tmp_path, influxdb={"url": url, "org": "farm", "bucket": "vines", "token": "writes"})
    assert cli("grafana", "push", "--influxdb-url", "http://influxdb:8086").code == 0
    source = grafana.held["datasources", "vinepulse"]
    assert (source["url"], source["jsonData"]["dbName"]) == ("http://influxdb:8086", "vines")
    assert source["secureJsonData"] == {"httpHeaderValue1": "Token reader:word"}
    assert len(grafana.held) == 6 and "writes" not in str(grafana.held)
    for board in dashboards():
        order = grafana.held["dashboards", board["uid"]]
        assert order["dashboard"] == board | {"id": None} and ("folders", order["folderUid"]) in grafana.held


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("GRAFANA_TOKEN", "glsa_wrong", "Admin role"),
        ("GRAFANA_TOKEN", "", "Set GRAFANA_TOKEN"),
        ("GRAFANA_INFLUXDB_LOGIN", "", "may only read"),
        ("GRAFANA_INFLUXDB_LOGIN", "", "InfluxDB 3 Core has none"),
        ("GRAFANA_URL", "grafana", "write it like"),
        ("GRAFANA_URL", "http://127.0.0.1:{closed}", "does not answer"),
    ],
)
def test_a_failed_push_names_the_cause_and_no_secret(cli, tmp_path, grafana, monkeypatch, variable, value, cause):
    write_config(tmp_path, influxdb={"url": f"http://127.0.0.1:{free_port()}", "version": 3, "token": "writes"})
    monkeypatch.setenv(variable, value.format(closed=free_port()))
    outcome = cli("grafana", "push")
    assert outcome.code == 1 and cause in outcome.err and "glsa" not in outcome.err
    assert grafana.held == {}
