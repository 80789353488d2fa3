"""Installs Vinepulse as a user would, outside the checkout, and uses it there with no network.

From a built wheel, and from the last commit by a git URL. With --quick, as in CI: the wheel, without demo or guide.
Only the standard library is imported here, so that CI can start this before anything is installed.
"""

import csv
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.request import urlopen

from tests.benchmarks.scorecard import MACHINE_BOUND, Scorecard, Target, show
from tests.data_sets import SHARED_DATA

CHECKOUT = Path(__file__).parents[2]
REAL_PHOTOS = SHARED_DATA / "timelapse-hourly"
CARD = Scorecard(
    {
        "size of the environment in MB": Target("at most", 900, ".0f", noise=40),
        "berries trusted in a photo": Target("at least", 10, "d", noise=1),
        "calls to irrigate in the demo": Target("at least", 1, "d"),
        "commands of the guide that fail as written": Target("at most", 0, "d"),
        "seconds for `--help`": Target("at most", 0.5, ".2f", MACHINE_BOUND),
        "times as long as importing Typer": Target("at most", None, ".1f", noise=0.7),
    }
)
RENDER_PHOTOS = """
import cv2, pathlib
from models.synthetic.vine import SimulatedVine
pathlib.Path("photos").mkdir()
for hour in (10, 11, 12):
    cv2.imwrite(f"photos/2026-06-01_{hour}-00-00.jpg", SimulatedVine(0).photograph(1, hour, False, hour).rgb[..., ::-1])
"""
NO_NETWORK = ["unshare", "--map-root-user", "--net"]
PI_PLATFORMS = ["manylinux2014_aarch64", *(f"manylinux_2_{glibc}_aarch64" for glibc in range(17, 37))]  # to Bookworm
# A module that needs more than the core install would fail here.
IMPORT_EVERYTHING = """
import importlib, importlib.util, pkgutil, models, monitor
assert importlib.util.find_spec("torch") is None, "torch is installed"
for module in (*pkgutil.walk_packages(monitor.__path__, "monitor."), *pkgutil.iter_modules(models.__path__, "models.")):
    importlib.import_module(module.name)
"""


def run(folder, *command):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def check(case, source, folder, offline, quick):
    folder.mkdir()
    here, programs = partial(run, folder), folder / "venv" / "bin"
    here(sys.executable, "-m", "venv", "venv")
    here(programs / "pip", "install", source)
    CARD.score("size of the environment in MB", int(here("du", "-sk", "venv").split()[0]) * 1024 / 1e6, case)
    here(programs / "python", "-c", IMPORT_EVERYTHING)

    vinepulse, photos = partial(here, *offline, programs / "vinepulse", "--data", "data"), REAL_PHOTOS
    if not photos.is_dir():
        here(programs / "python", "-c", RENDER_PHOTOS)
        photos = folder / "photos"
    vinepulse("measure", min(photos.glob("*.jpg")), "--csv", "berries.csv")
    trusted = sum(row["quality"] == "ok" for row in csv.DictReader((folder / "berries.csv").read_text().splitlines()))
    CARD.score("berries trusted in a photo", trusted, case, "real" if photos == REAL_PHOTOS else "rendered")
    if quick:  # these read the migrations, templates and scripts that the wheel must hold
        for arguments in (["init"], ["import", photos, "--camera", "row"], ["report"]):
            vinepulse(*arguments)
        return

    vinepulse("demo")
    calls = sum(row["kind"] == "irrigate" for row in csv.DictReader(vinepulse("export", "alerts").splitlines()))
    CARD.score("calls to irrigate in the demo", calls, case)
    help_s = statistics.median(seconds(lambda: here(programs / "vinepulse", "--help")) for _ in range(9))
    CARD.score("seconds for `--help`", help_s, case)
    python_s = statistics.median(seconds(lambda: here(programs / "python", "-c", "import typer")) for _ in range(9))
    CARD.score("times as long as importing Typer", help_s / python_s, case)
    follow_the_guide(case, folder / "home", programs, photos)


def follow_the_guide(case, home, programs, photos):
    shutil.copytree(photos, home / "timelapse", ignore=shutil.ignore_patterns("*.csv"))
    environment = {"HOME": str(home), "PATH": f"{programs}:{os.defpath}"}
    lines = "".join(re.findall(r"```sh\n(.*?)```", (CHECKOUT / "docs" / "guide.md").read_text(), re.S)).splitlines()
    failed = []
    for line in lines:
        with subprocess.Popen(line.split(), cwd=home, env=environment, stdin=subprocess.DEVNULL, stdout=2) as command:
            if line in ("vinepulse run", "vinepulse serve"):
                while command.poll() is None and not page_answers():
                    time.sleep(0.5)
                command.terminate()
        failed += [line] * bool(command.returncode)
    CARD.score(
        "commands of the guide that fail as written", len(failed), case, ", ".join([f"of {len(lines)}", *failed])
    )


def page_answers():
    with suppress(OSError), urlopen("http://127.0.0.1:8420/") as page:
        return b"Vinepulse" in page.read()


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main(quick):
    try:
        subprocess.run([*NO_NETWORK, "true"], check=True)
        offline = NO_NETWORK
    except (OSError, subprocess.CalledProcessError):
        print("No network namespace can be made here, so the commands are NOT cut off from the network.")
        offline = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        pip = partial(run, folder, sys.executable, "-m", "pip")
        pip("wheel", "--no-deps", CHECKOUT)
        (wheel,) = folder.glob("*.whl")
        print(f"From the wheel ({wheel.stat().st_size / 1e6:.1f} MB)", flush=True)
        check("wheel", wheel, folder / "wheel", offline, quick)
        if not quick:
            print("From a git URL", flush=True)
            check("git", f"git+{CHECKOUT.as_uri()}", folder / "git", offline, quick)
            platforms = [f"--platform={platform}" for platform in PI_PLATFORMS]
            pip("download", "--only-binary=:all:", "--python-version=3.11", *platforms, "--dest=pi", wheel)
            show("dependencies, all of which have a wheel for aarch64", len(list((folder / "pi").iterdir())) - 1)
    CARD.finish()


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
