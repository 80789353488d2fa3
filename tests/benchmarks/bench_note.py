"""What a note, `status` and the daemon's update cost with one season stored and with ten, and deriving one again.

The commands are real processes. All is judged by CPU time, user and system, which other jobs on a machine change
less than they change the wall clock. Waiting for the disk is therefore not counted.
"""

import logging
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from zoneinfo import ZoneInfo

import yaml

from drivers.devices import Conditions, Shot
from monitor.record.berries.alerts import begin_watching
from monitor.record.berries.measuring import Meter
from monitor.record.intake import Intake
from monitor.record.update import DaemonWork, PhotoWork, update
from monitor.store.archive import time_in
from monitor.store.database import Store
from monitor.store.record_tables import empty_record
from tests.benchmarks import ten_seasons
from tests.benchmarks.scorecard import MACHINE_BOUND, Scorecard, Target, show
from tests.benchmarks.ten_seasons import CAMERA, CONFIG, DAY, HOURS, YEAR
from tests.fakes import discs
from tests.fakes.rigs import HOUR, SetClock, current_advice

REPEATS = 7
NOTE_NOW, NOTE_BACK, NOTE_DRY = "`note watered`", "a note in the first season", "a note in its dry spell"
NOTE_BUNCH, START_UP = "a note on one bunch", "listing the diary"
STATUS, LIBRARIES = "`status`", "importing a note's libraries alone"
PHOTO, IDLE = "update for one more photo", "update with nothing new"
NOTES = (NOTE_NOW, NOTE_BACK, NOTE_DRY)
CARD = Scorecard(
    {
        "CPU seconds with ten seasons": Target("at most", 1, ".2f", MACHINE_BOUND),
        "CPU seconds beyond start-up with ten seasons": Target("at most", 2, ".2f", MACHINE_BOUND),
        "times the cost of importing its libraries": Target("at most", None, ".1f", noise=0.6),
        "cost with ten seasons against one": Target("at most", 1.5, ".2f", noise=0.25),
    }
)
# A yardstick for the machine, and for its load.
ONLY_IMPORTS = "import gc; gc.disable(); import numpy, pydantic.main, sqlalchemy.orm, typer, yaml; gc.freeze()"


def run(folder, *arguments):
    program = Path(sysconfig.get_path("scripts"), "vinepulse")
    return cost_of([program, "--config", folder / "config.yaml", "--data", folder, *arguments])


def cost_of(command):
    """CPU seconds and peak MB. Python may keep its bytecode, as it does for an installed program."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0, f"{command} failed"
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def daemon_turns(folder, season):
    """A day of hourly photos: for each, the CPU seconds of its update, and of one more."""
    clock, start = SetClock(), season.start + HOURS * HOUR
    meter = Meter(None, lambda paths, *_: (ten_seasons.finding(season, time_in(path)) for path in paths))
    with Store(folder) as store:
        begin_watching(store, start - 30 * DAY)  # so most of it is history, whose alerts are reconstructed
        for hour in range(24):
            clock.time, costs = start + hour * HOUR, {}
            Intake(store, ZoneInfo("UTC")).keep(CAMERA, Shot(discs.png()), Conditions(clock.time, False, None), True)
            for name in (PHOTO, IDLE):
                started = time.process_time()
                outcome = update(store, clock.time, PhotoWork(CONFIG, meter, [CAMERA]), DaemonWork(clock))
                costs[name] = time.process_time() - started
                assert outcome.failures == outcome.bad_photos == []
            assert all(advice.measured == clock.time for advice in current_advice(store, clock.time))
            yield costs


def command_turns(folder, first_season):
    for repeat in range(REPEATS):
        # In the dry spell it changes what the rule learns, and so all the rest of that season.
        back, dry = first_season + (70 + 3 * repeat) * DAY, first_season + (42 + repeat) * DAY
        commands = {
            NOTE_NOW: ["note", "watered"],
            NOTE_BACK: ["note", "watered", "--at", f"{back:%Y-%m-%d}"],
            NOTE_DRY: ["note", "watered", "--at", f"{dry:%Y-%m-%d}"],
            NOTE_BUNCH: ["note", "thinned", "--bunch", "left", "--at", f"{dry:%Y-%m-%d}"],
            START_UP: ["note"],
            STATUS: ["status"],
        }
        costs = {name: run(folder, *arguments)[0] for name, arguments in commands.items()}
        yield costs | {LIBRARIES: cost_of([sys.executable, "-c", ONLY_IMPORTS])[0]}


def medians(one, ten):
    """The two stores take turns, so that a change in the machine's load falls on both."""
    pairs = list(zip(one, ten, strict=True))
    return {name: [median(pair[side][name] for pair in pairs) for side in (0, 1)] for name in pairs[0][0]}


def report(costs):
    for name, (one_s, ten_s) in costs.items():
        if name in NOTES:
            CARD.score("CPU seconds with ten seasons", ten_s, name)
            CARD.score("times the cost of importing its libraries", ten_s / costs[LIBRARIES][1], name)
        else:
            show(f"CPU seconds, {name}", f"{one_s:.2f} with one season, {ten_s:.2f} with ten")
    CARD.score("CPU seconds beyond start-up with ten seasons", costs[NOTE_BUNCH][1] - costs[START_UP][1], NOTE_BUNCH)
    CARD.score("cost with ten seasons against one", costs[PHOTO][1] / costs[PHOTO][0], PHOTO)


def compare(one, ten, season):
    for folder in (one, ten):
        (folder / "config.yaml").write_text(yaml.safe_dump(ten_seasons.SETTINGS))
        run(folder, "status")  # compiles the bytecode
    costs = medians(daemon_turns(one, season), daemon_turns(ten, season))
    report(costs | medians(command_turns(one, season.start), command_turns(ten, season.start - 9 * YEAR)))


def derive_again(folder):
    with Store(folder) as store, store.writing() as session:
        empty_record(session.connection())
    cpu_s, peak_mb = run(folder, "publish")  # unlike `status`, it fails if a step does
    show(f"deriving the whole record of {folder.name} again", f"{cpu_s:.0f} CPU s, {peak_mb:.0f} MB at most")


def main():
    logging.disable(logging.WARNING)
    print(f"A year is {HOURS} photos of {ten_seasons.BERRIES} berries and {ten_seasons.BUD_PHOTOS} of buds, simulated.")
    now = datetime.now(UTC)
    season = ten_seasons.season_until(now)
    with tempfile.TemporaryDirectory() as scratch:
        one, ten = Path(scratch, "one season"), Path(scratch, "ten seasons")
        with Store(one) as store:
            ten_seasons.store_a_year(store, season, now)
        with Store(shutil.copytree(one, ten)) as store:
            ten_seasons.add_earlier_years(store, 9, now)
        compare(one, ten, season)
        derive_again(one)
    CARD.finish()


if __name__ == "__main__":
    main()
