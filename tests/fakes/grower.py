"""The harness of a season, for `test_year` and `bench_soak`: what a grower types, and what each outlet then shows."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from models.synthetic.canes import render_canes
from monitor.record.buds.labels import BudLabels
from tests.fakes.broker import Mosquitto
from tests.fakes.influx import InfluxDB
from tests.fakes.receiver import retained

CANES_SEED = 50  # a view of five buds
_MARKED_PX = (1100, 800)  # small photos, which are quick to learn from
_EXPORTED_TO = 1e-4  # the last digit of an exported number


def canes(shot=0):
    """What the camera sees in winter."""
    return render_canes(CANES_SEED, shot)


@dataclass
class Grower:
    """Of one zone at the site `house`."""

    types: Callable[..., str]  # runs `vinepulse` with these arguments, requires success, and returns its output
    folder: Path
    zone: str
    broker: Mosquitto
    influxdb: InfluxDB

    def exports(self, table):
        return list(csv.DictReader(io.StringIO(self.types("export", table))))

    def trains_the_bud_scanner(self):
        marked = BudLabels(self.folder / "marked")
        for photo in (render_canes(seed, size_px=_MARKED_PX) for seed in range(6)):
            jpeg = cv2.imencode(".jpg", photo.rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()
            marked.mark(marked.add(jpeg), _MARKED_PX, photo.buds)
        self.types("buds", "train", marked.folder)

    def share_of_buds_miscounted(self):
        true_count = len(canes().buds)
        return abs(int(self.exports("vines")[-1]["buds"]) - true_count) / true_count

    def state_in_status(self):
        return re.search(rf"{self.zone}: (\w+)\.", self.types("status"))[1]

    def state_in_influxdb(self):
        return self.influxdb.rows(f"SELECT last(state) FROM advice WHERE zone = '{self.zone}'")[0]["last"]

    def topic(self, name):
        """What the broker retains under the site."""
        return retained(self.broker.port).get(f"vinepulse/house/{name}")

    def state_on_mqtt(self):
        """As a controller should read it."""
        topics = retained(self.broker.port)
        online = topics.get("vinepulse/house/availability") == "online"
        return topics.get(f"vinepulse/house/zones/{self.zone}/state") if online else "offline"

    def compares_influxdb(self):
        """For bunches and for berries: their name there, how many values are wrong, and how many are exported."""
        trusted = [row for row in self.exports("berries") if row["quality"] == "ok"]
        for name, rows, column in (("bunch", self.exports("bunches"), "index_pct"), ("berry", trusted, "area_px2")):
            stored = np.sort([float(row[column]) for row in rows if row[column]])
            fed = np.sort([row[column] for row in self.influxdb.rows(f"SELECT {column} FROM {name}")])
            wrong = abs(len(stored) - len(fed)) or int(np.sum(np.abs(stored - fed) > _EXPORTED_TO))
            yield name, wrong, len(stored)
