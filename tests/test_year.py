"""A grower's year, through the commands, with a real InfluxDB and a real Mosquitto.

The clock is set for each slot. The camera is simulated, and a stand-in takes the place of the berry networks.
"""

import json
import math
import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
import requests
import yaml

from monitor.clock import SystemClock
from monitor.config.loading import load_config
from monitor.daemon.assembly import assembled
from tests.fakes import discs, year
from tests.fakes.grower import Grower
from tests.fakes.receiver import subscribed
from tests.fakes.rigs import wait_until
from tests.fakes.servers import free_port
from tests.fakes.year import june

SLOT = timedelta(hours=3)
SUMMER_TABLES = ("berries", "bunches", "photos", "days", "alerts", "diary")


class YearsGrower(Grower):
    def __init__(self, cli, clock, influxdb, mosquitto):
        def types(*arguments):
            outcome = cli(*arguments)
            assert outcome.code == 0, outcome
            return outcome.out

        super().__init__(types, Path.cwd(), "west", mosquitto, influxdb)
        self.cli, self.clock, self.page_port, self.next_slot = cli, clock, free_port(), year.JUNE + SLOT

    def waits(self, until, since=None):
        """While the rig takes every slot. The last is a `run --once`; the others share a set-up and some analysis."""
        first = since or self.next_slot
        *slots, last = (first + number * SLOT for number in range(math.ceil((until - first) / SLOT)))
        rig = (load_config(Path("config.yaml")), Path("data"), year.ZONE, SystemClock(trusted=True), threading.Event())
        with assembled(*rig, lambda _: year.measure) as cycle:
            for number, slot in enumerate(slots, start=1):
                self.clock.move_to(slot.timestamp())
                assert cycle.shoot() == {}
                if number % 3 == 0:
                    cycle.catch_up()
        self.clock.move_to(last.timestamp())
        self.types("run", "--once")
        self.next_slot = last + SLOT

    def table(self, name, since=year.JUNE, until=None):
        rows = self.exports(name)
        times = (datetime.fromisoformat(row["dawn" if name == "days" else "time"]) for row in rows)
        return [row for row, time in zip(rows, times, strict=True) if since <= time < (until or time + SLOT)]

    def alerts(self, since):
        return [row["kind"] for row in self.table("alerts", since)]

    def state(self):
        """The one that the broker, InfluxDB and `status` agree on."""
        state = self.topic("zones/west/state")
        assert state == self.state_in_influxdb() == self.state_in_status()
        return state

    def finds_influxdb_complete(self):
        assert all(count and not wrong for _, wrong, count in self.compares_influxdb())

    def index_error_pct(self, since):
        points = {datetime.fromisoformat(row["time"]): row["index_pct"] for row in self.table("bunches", since)}
        return np.ptp([float(index) - year.true_size_pct(time) for time, index in points.items() if index])


def test_a_year(cli, influxdb, mosquitto, monkeypatch, time_machine):
    monkeypatch.setattr("monitor.record.berries.measuring.load_measurer", lambda _: year.measure)
    monkeypatch.setattr("monitor.capture.hardware.VineScene", lambda *_: year.Scene())
    time_machine.move_to(year.JUNE.timestamp() + 60)
    grower = YearsGrower(cli, time_machine, influxdb, mosquitto)

    set_up(grower)
    aim_and_calibrate(grower)
    dry_spell(grower)
    bumped_camera(grower)
    outage(grower)
    veraison_and_harvest(grower)
    summer = export_back_up_and_restore(grower)
    winter_survey(grower)
    new_season(grower)

    for name, rows in summer.items():
        assert grower.exports(name)[: len(rows)] == rows, name
    grower.finds_influxdb_complete()


def set_up(grower):
    grower.types("init")
    assert grower.cli("run", "--once").code == 1  # no camera yet
    settings = {
        "site": {"name": "house", "timezone": "Europe/Paris", "latitude": 44.84, "longitude": -0.58},
        "schedule": {"every_minutes": 180, "trust_clock": True},
        "storage": {"reserve_gb": 0},
        "cameras": [{"name": "row", "driver": "simulated", "lamp": "led", "reference": {"marker_mm": year.MARKER_MM}}],
        "lamps": [{"name": "led", "driver": "simulated", "settle_s": 0}],
        "winter": {"start": "1 December", "end": "31 March", "every_minutes": 180},
        "web": {"port": grower.page_port},
        "mqtt": {"host": "127.0.0.1", "port": grower.broker.port},
        "influxdb": grower.influxdb.settings(),
    }
    with Path("config.yaml").open("a") as file:
        yaml.safe_dump(settings, file)
    grower.types("marker", "--side-mm", str(year.MARKER_MM))
    assert {"row", "led", "MQTT", "InfluxDB"} <= set(grower.types("doctor").replace(":", " ").split())


def aim_and_calibrate(grower):
    """On the page of the running daemon."""
    page = f"http://127.0.0.1:{grower.page_port}/setup"

    def has_a_photo():
        with suppress(requests.ConnectionError):
            return "8 trusted of 8" in requests.get(page).text

    def use_the_page():
        try:
            wait_until(has_a_photo)
            assert "8 trusted of 8" in requests.post(f"{page}/shot", {"camera": "row"}).text
            bunches = [{"name": "west", "region": [0, 0, year.BUNCH_AREA_PX, year.FRAME_PX[1]]}]
            marks = {"name": "row", "bunches": bunches, "reference": {"marker_mm": year.MARKER_MM}}
            requests.post(f"{page}/marks", json=marks).raise_for_status()
        finally:
            os.kill(os.getpid(), signal.SIGTERM)

    with ThreadPoolExecutor(1) as browser:
        visit = browser.submit(use_the_page)
        grower.types("run")
        visit.result()
    assert grower.topic("availability") == "offline"
    berries = grower.table("berries")
    assert [row["bunch"] for row in berries] == ["west"] * 8  # the test shot is not stored
    mm_per_radius = 2 * year.MM_PER_PX * np.exp(year.true_size_pct(year.JUNE) / 200)
    true_mm = [mm_per_radius * radius for *_, radius in discs.DISCS]
    assert sorted(float(row["diameter_mm"]) for row in berries) == pytest.approx(sorted(true_mm), rel=0.01)


def dry_spell(grower):
    grower.waits(until=year.FIRST_SEASON.dry_from)
    assert grower.state() == "ok" and grower.alerts(year.JUNE) == []
    with subscribed(grower.broker.port) as (_, messages):
        grower.waits(until=year.FIRST_SEASON.dry_until)
        assert grower.state() == "irrigate"
    assert "irrigate" in [json.loads(one.payload)["kind"] for one in messages if one.topic.endswith("/alerts")]
    grower.types("note", "watered")
    grower.waits(until=year.BUMPED)
    assert grower.state() == "ok"


def bumped_camera(grower):
    grower.waits(until=june(16))
    assert sum("moved towards the lens" in row["note"] for row in grower.table("bunches")) == 1
    assert len({row["berry"] for row in grower.table("berries")}) == 8
    assert grower.index_error_pct(year.JUNE) < 0.5
    assert grower.state() == "ok" and grower.alerts(year.BUMPED) == []


def outage(grower):
    """Both servers are away for a week, on one day of which the lens is covered."""
    grower.influxdb.stop()
    grower.broker.stop()
    grower.waits(until=june(23))
    assert grower.cli("publish").code == 1 and "InfluxDB" in grower.types("status")
    grower.influxdb.start()
    grower.broker.start()
    with subscribed(grower.broker.port) as (_, messages):
        grower.types("publish")
        wait_until(lambda: any(one.topic.endswith("/alerts") and b'"blind"' in one.payload for one in messages), 10)
    grower.finds_influxdb_complete()
    assert grower.state() == "ok" and "InfluxDB" not in grower.types("status")
    assert "irrigate" not in grower.alerts(june(16))


def veraison_and_harvest(grower):
    grower.waits(until=year.PICKED)
    assert grower.state() == "ripening"
    grower.types("note", "picked")
    grower.waits(until=june(28))
    assert grower.state() == "unknown" and grower.alerts(year.PICKED) == []


def export_back_up_and_restore(grower):
    summer = {name: grower.exports(name) for name in SUMMER_TABLES}
    assert len(summer["photos"]) == 28 * 8 and grower.table("gaps") == []
    grower.types("report", "report")
    assert {path.suffix for path in Path("report").iterdir()} >= {".html"}
    grower.types("backup", "summer.zip")
    shutil.rmtree("data")
    grower.types("restore", "summer.zip")
    assert {name: grower.exports(name) for name in SUMMER_TABLES} == summer
    assert all(Path("data/photos", row["file"]).is_file() for row in summer["photos"])
    grower.types("publish")
    grower.finds_influxdb_complete()
    return summer


def winter_survey(grower):
    grower.waits(since=year.DECEMBER + 4 * SLOT, until=year.DECEMBER + 6 * SLOT)
    assert "buds train" in grower.types("status")
    grower.trains_the_bud_scanner()
    grower.waits(until=year.DECEMBER + 7 * SLOT)
    counted = int(grower.table("vines")[-1]["buds"])
    assert grower.share_of_buds_miscounted() <= 0.2
    assert grower.influxdb.rows("SELECT last(buds) FROM bud_count")[0]["last"] == counted
    assert len(grower.table("views")) == 3 and grower.table("berries", year.DECEMBER) == []
    assert grower.state() == "unknown" and "irrigate" not in grower.alerts(year.DECEMBER)


def new_season(grower):
    grower.waits(since=year.NEXT_JUNE, until=year.NEXT_JUNE + timedelta(days=2))
    assert grower.state() == "learning"
    grower.waits(until=year.NEXT_JUNE + timedelta(days=8))
    assert grower.state() == "ok" and grower.index_error_pct(year.NEXT_JUNE) < 0.5
    assert not {"irrigate", "watch", "blind"} & set(grower.alerts(year.NEXT_JUNE))
    old_berries = {row["berry"] for row in grower.table("berries", until=year.PICKED)}
    assert not old_berries & {row["berry"] for row in grower.table("berries", year.NEXT_JUNE)}
