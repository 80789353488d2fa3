"""Time, memory and write lock of `import`, `reprocess` and `export` at one and ten seasons.

Usage: bench_archive [SEASONS...]. The commands, store, tracking and advice are real. The networks would take hours,
so a stand-in makes 30 ellipses from the hour that each tiny photo holds. `bench_workers` times the networks.
"""

import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import timedelta
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from monitor.store.database import DATABASE_NAME, Store
from tests.benchmarks.scorecard import MACHINE_BOUND, Scorecard, Target, show
from tests.tracking.ellipse_bunch import START, EllipseBunch, daily_cycle_pct

SEASON_H, YEAR_H = 100 * 24, 365 * 24
CARD = Scorecard(
    {
        "seconds that another writer waited": Target("at most", 10, ".1f", MACHINE_BOUND),
        "that wait as a share of the command's time": Target("at most", None, ".0%", noise=0.04),
        "photos in the index": Target("at least", 0.99, ".1%"),
    }
)
COMMAND = """
import sys
from functools import partial
from monitor.cli.main import main
from monitor.record.berries import measuring
from tests.benchmarks.bench_archive import measure

measuring.load_measurer = lambda _: partial(measure, model=sys.argv[1])
main(sys.argv[2:])
"""


@cache
def bunch_of_year(year):
    """It lies over the photo's corner, as a repeated frame is known by the pixels under the bunch."""
    return EllipseBunch(year, middle_px=100 + 100j)


def measure(rgb, model):
    """Another model moves every number a little, so that `reprocess` has to write them all."""
    hour = int.from_bytes(rgb[0, 0].tobytes())
    bunch = bunch_of_year(hour // YEAR_H)
    bunch.rng = np.random.default_rng([hour, int(model)])
    return bunch.view(hour % YEAR_H / 100 + daily_cycle_pct(hour), model=model)[0]


def write_photos(folder, seasons):
    folder.mkdir()
    for hour in (year * YEAR_H + hour for year in range(seasons) for hour in range(SEASON_H)):
        taken = START + timedelta(hours=hour - 10 * YEAR_H)
        Image.new("RGB", (4, 4), tuple(hour.to_bytes(3))).save(folder / f"{taken:%Y-%m-%dT%H%M%SZ}.png")


def run(data, model, *arguments):
    """Wall and CPU seconds, peak MB, and the longest that another writer had to wait."""
    started, longest_wait_s = time.monotonic(), 0
    command = [sys.executable, "-c", COMMAND, model, "--data", data, *arguments, "--timezone", "UTC"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    with closing(sqlite3.connect(data / DATABASE_NAME, timeout=3600, isolation_level=None)) as other_writer:
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            asked = time.monotonic()
            other_writer.executescript("BEGIN IMMEDIATE; COMMIT")
            longest_wait_s = max(longest_wait_s, time.monotonic() - asked)
            time.sleep(0.1)
    _, process.returncode, usage = ended
    assert process.returncode == 0, f"{arguments} failed"
    return time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, longest_wait_s


def main(*season_counts):
    print(f"A season is {SEASON_H} hourly photos of 30 simulated berries. Stand-in measurer, one process.")
    for seasons in season_counts or (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            data, photos, count = Path(scratch) / "data", Path(scratch) / "lapse", seasons * SEASON_H
            write_photos(photos, seasons)
            Store(data).close()
            for model, *arguments in (
                ("1", "import", photos, "--camera", "row", "--workers", "1"),
                ("2", "reprocess", "--workers", "1"),
                ("2", "export", "berries"),
            ):
                wall_s, cpu_s, peak_mb, wait_s = run(data, model, *arguments)
                what = f"`{arguments[0]}` of {count:,} photos"
                show(what, f"{wall_s:.0f} s, {1000 * cpu_s / count:.1f} CPU ms each, {peak_mb:.0f} MB")
                CARD.score("seconds that another writer waited", wait_s, what)
                CARD.score("that wait as a share of the command's time", wait_s / wall_s, what)
            with closing(sqlite3.connect(data / DATABASE_NAME)) as database:
                ((indexed,),) = database.execute("SELECT count(index_pct) FROM record_bunches")
            database_mb = (data / DATABASE_NAME).stat().st_size / 1e6
            CARD.score(
                "photos in the index", indexed / count, f"of {count:,}", f"in a database of {database_mb:.0f} MB"
            )
    CARD.finish()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
