"""The demo as a user runs it: how long it takes, when it alerts, and how well it reads bunch and berry."""

import csv
import io
import resource
import subprocess
import sys
import tempfile
import time
from datetime import datetime

import numpy as np
import pandas as pd

from drivers.devices import Conditions
from monitor.capture.simulation import VineScene
from monitor.demo.summer import SEASON, ZONE
from monitor.measure.berries import JUMPED, OK
from tests.benchmarks.scorecard import MACHINE_BOUND, Scorecard, Target, show
from tests.fakes.rigs import HOUR

DRY_H = (SEASON.dry_until - SEASON.dry_from) / HOUR
JUMP_PCT = 5
CARD = Scorecard(
    {
        "seconds on two cores": Target("at most", 180, ".0f", MACHINE_BOUND),
        "times as long as rendering its photos": Target("at most", None, ".1f", noise=1),
        "alerts before the dry spell": Target("at most", 0, "d"),
        "hours from the last watering to `irrigate`": Target("at most", 24 + DRY_H, ".0f", noise=12),
        "jumps against the bunch, and back": Target("at most", 0, "d"),
        "trusted berries a photo": Target("at least", 18, ".1f", noise=0.3),
    }
)


def count_jumps(rows):
    sizes = rows.pivot(index="time", columns="berry", values="size_pct").astype(float)
    own = sizes - sizes.median()
    steps = [np.diff(column.dropna()) for _, column in own.sub(own.median(axis=1), axis=0).items()]
    return sum(((one[:-1] * one[1:] < 0) & (np.minimum(abs(one[:-1]), abs(one[1:])) > JUMP_PCT)).sum() for one in steps)


def rendering_s(times):
    scene, started = VineScene(0, ZONE, SEASON), time.monotonic()
    for moment in times:
        scene(Conditions(moment, dark=False, lamp_on=True))
    return time.monotonic() - started


def main(*options):
    with tempfile.TemporaryDirectory() as folder:
        program = [sys.executable, "-c", "from monitor.cli.main import main; main()", "--data", folder]

        def table(name):
            text = subprocess.run([*program, "export", name], capture_output=True, text=True, check=True).stdout
            return [row | {"time": datetime.fromisoformat(row["time"])} for row in csv.DictReader(io.StringIO(text))]

        started = time.monotonic()
        subprocess.run([*program, "demo", *options], capture_output=True, check=True)
        wall_s, cpu_s = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        alerts, points, berries = table("alerts"), table("bunches"), pd.DataFrame(table("berries"))

    early = [alert for alert in alerts if alert["time"] < SEASON.dry_from]
    calls = [alert["time"] for alert in alerts if alert["kind"] == "irrigate"]
    errors = [float(point["index_pct"]) - SEASON.size_pct(point["time"]) for point in points if point["index_pct"]]
    print("The demo (rendered)")
    CARD.score("seconds on two cores", wall_s, detail=f"with {cpu_s:.0f} CPU s in the daemon")
    CARD.score("times as long as rendering its photos", wall_s / rendering_s(point["time"] for point in points))
    CARD.score("alerts before the dry spell", len(early))
    first_h = (min(calls) - SEASON.dry_from) / HOUR if calls else np.inf
    CARD.score("hours from the last watering to `irrigate`", 24 + first_h)
    show(f"error of the index in {len(errors)} of {len(points)} photos", f"{np.std(errors):.2f} % RMS")
    berries = berries[(berries.berry != "") & (berries.size_pct != "")]
    trusted, by_photo = berries[berries.quality == OK], berries[berries.quality.isin([OK, JUMPED])]
    show("jumps of outlines that their own photo trusts", count_jumps(by_photo))
    CARD.score("jumps against the bunch, and back", count_jumps(trusted), detail=f"in {len(trusted)} trusted rows")
    CARD.score("trusted berries a photo", len(trusted) / len(points))
    CARD.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
