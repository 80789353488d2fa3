"""Time and memory of `vinepulse publish` catching up on a real InfluxDB 1, which shares the machine."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from sqlalchemy import insert

from monitor.store.database import Store
from monitor.store.record_tables import BunchRow, TrackedRow
from monitor.store.tables import BerryRow, PhotoRow
from tests.benchmarks.scorecard import MACHINE_BOUND, Scorecard, Target, show
from tests.fakes.influx import InfluxDB
from tests.fakes.rigs import HOUR, START, write_config

BERRIES = 50
CARD = Scorecard(
    {
        "seconds for 500,000 points": Target("at most", 60, ".0f", MACHINE_BOUND),
        "times the CPU time of the server": Target("at most", None, ".1f", noise=0.6),
        "memory against a tenth of them": Target("at most", 1.1, ".2f", noise=0.05),
    }
)
RANDOM_COLUMNS = ("x_px", "y_px", "major_px", "minor_px", "angle_deg", "area_sd_pct", "visible")


def fill(session, photos):
    """Hourly photos with every field known, at full precision."""
    rng = np.random.default_rng(0)
    for number in range(1, photos + 1):
        moment, own = {"camera": "row", "time": START + number * HOUR}, {"photo_id": number, "quality": "ok"}
        berries = [
            dict(zip(RANDOM_COLUMNS, values, strict=True), **own, position=n, berry=n, red=90, green=160, blue=60)
            for n, values in enumerate(rng.uniform(50, 150, (BERRIES, len(RANDOM_COLUMNS))).tolist())
        ]
        index = {"berries": BERRIES, "index_pct": rng.normal(), "noise_pct": 0.1, "segment": 0, "correction_pct": 0}
        tracked = {"mm_per_px": 0.1, "unrecognised": False, "berries": json.dumps([["row", "ok", True]] * BERRIES)}
        for table, rows in (
            (PhotoRow, moment | {"id": number, "name": "", "sha256": ""}),
            (TrackedRow, moment | own | tracked),
            (BunchRow, moment | own | index | {"bunch": "row"}),
            (BerryRow, berries),
        ):
            session.execute(insert(table.__table__), rows)


def publish(folder):
    """Wall seconds, CPU seconds and peak megabytes."""
    started = time.monotonic()
    command = [Path(sys.executable).with_name("vinepulse"), "--data", "data", "publish"]
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    print(f"Catching up on InfluxDB 1 (simulated numbers, {BERRIES} berries a photo)")
    peaks_mb = []
    for photos in (1000, 10_000):
        with TemporaryDirectory() as scratch, InfluxDB(folder := Path(scratch)) as influxdb:
            with Store(folder / "data") as store, store.writing() as session:
                fill(session, photos)
            write_config(folder, influxdb=influxdb.settings())
            wall_s, cpu_s, peak_mb = publish(folder)
            server_s = sum(psutil.Process(influxdb.process.pid).cpu_times()[:2])
            (stored,) = influxdb.rows("SELECT count(area_px2) FROM berry")
            assert stored["count"] == photos * BERRIES
            cpu = f"CPU {cpu_s:.0f} s here and {server_s:.0f} s in the server"
            show(f"{stored['count']:,} berry points", f"{wall_s:.0f} s and {peak_mb:.0f} MB; {cpu}")
            peaks_mb.append(peak_mb)
    CARD.score("seconds for 500,000 points", wall_s)
    CARD.score("times the CPU time of the server", cpu_s / server_s)
    CARD.score("memory against a tenth of them", peaks_mb[1] / peaks_mb[0])
    CARD.finish()


if __name__ == "__main__":
    main()
