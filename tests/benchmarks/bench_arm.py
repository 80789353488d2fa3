"""Measures one small photo on this machine and on an emulated Raspberry Pi 4, and compares the berries.

It needs Debian's qemu-user-static. The first run downloads Debian's Python for arm64 and the aarch64 wheels of the
versions that are installed here, about 1 GB, into the user's cache folder. Nothing is installed on the system.
"""

import hashlib
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import tomllib
from importlib.metadata import distributions
from pathlib import Path

import cv2
import numpy as np
from platformdirs import user_cache_path

from models.synthetic.vine import SimulatedVine
from tests.benchmarks.bench_install import CHECKOUT, PI_PLATFORMS
from tests.benchmarks.scorecard import Scorecard, Target, show

EMULATOR = "qemu-aarch64-static"
PROCESSOR = "cortex-a72"  # a Raspberry Pi 4's
CPU_INFO = """processor\t: {}
Features\t: fp asimd evtstrm crc32 cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd08
CPU revision\t: 3

"""
CACHE = user_cache_path("vinepulse") / "arm"
CROP = slice(160, 480)  # the middle of the bunch; emulating the networks takes long for each berry
CARD = Scorecard(
    {
        "berries that are trusted on both": Target("at least", 5, "d", noise=2),
        "berries that are found or judged differently": Target("at most", 0, "d"),
        "largest difference in a trusted berry's area, %": Target("at most", 0.05, ".4f"),
    }
)
MEASURE = """
import json, platform, sys
from monitor.api import BerryMeter
berries = BerryMeter().measure(sys.argv[1]).berries
print(json.dumps({"machine": platform.machine(), "berries": berries.to_dict("list")}))
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def cached(name, fill):
    """A download that was cut short is begun again."""
    folder, partial = CACHE / name, CACHE / "partial"
    if not folder.exists():
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        fill(partial)
        partial.rename(folder)
    return folder


def unpack_python(root):
    """With lists and a cache of its own, so that the system's packages are left alone."""
    with tempfile.TemporaryDirectory() as scratch:
        for folder in ("lists", "archives"):
            Path(scratch, folder, "partial").mkdir(parents=True)
        Path(scratch, "status").touch()
        settings = {
            "APT::Architecture": "arm64",
            "APT::Architectures": "arm64",
            "Dir::State": scratch,
            "Dir::State::status": f"{scratch}/status",
            "Dir::Cache": scratch,
        }
        apt = ["apt-get", *(f"--option={name}={value}" for name, value in settings.items())]
        run(*apt, "update")
        run(*apt, "install", "--yes", "--download-only", "--no-install-recommends", "python3", "libstdc++6")
        for package in Path(scratch).glob("archives/*.deb"):
            run("dpkg-deb", "--extract", package, root)


def describe_processor(root):
    """The emulator would show this machine's /proc/cpuinfo, on which ONNX Runtime for aarch64 crashes."""
    (root / "proc").mkdir(exist_ok=True)
    (root / "proc" / "cpuinfo").write_text("".join(map(CPU_INFO.format, range(os.cpu_count()))))


def wheels_for(python):
    """The folder that holds the rig's dependencies, in the versions that this machine measures with."""
    wanted = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    versions = "\n".join(sorted({f"{one.name}=={one.version}" for one in distributions()}))

    def install(folder):
        (folder / "versions.txt").write_text(versions)
        options = [f"--target={folder}", f"--constraint={folder}/versions.txt", "--only-binary=:all:"]
        options += [f"--python-version={python.resolve().name.removeprefix('python')}"]
        run(sys.executable, "-m", "pip", "install", *options, *(f"--platform={one}" for one in PI_PLATFORMS), *wanted)

    return cached(f"wheels-{hashlib.sha256(f'{wanted}{versions}'.encode()).hexdigest()[:10]}", install)


def measure(photo, python, *libraries):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (CHECKOUT, *libraries)))}
    answer = json.loads(run(*python, "-c", MEASURE, photo, env=environment))
    return answer["machine"], {name: np.array(values) for name, values in answer["berries"].items()}


def compare(ours, theirs):
    """Each of our berries is paired with the nearest of theirs."""
    apart_px = np.hypot(ours["x_px"][:, None] - theirs["x_px"], ours["y_px"][:, None] - theirs["y_px"])
    twins = apart_px.argmin(axis=1)
    alike = (apart_px.min(axis=1) < 0.1 * ours["minor_px"]) & (ours["quality"] == theirs["quality"][twins])
    trusted = alike & (ours["quality"] == "ok")
    differences_pct = 100 * np.abs(theirs["area_px2"][twins] / ours["area_px2"] - 1)
    CARD.score("berries that are trusted on both", int(trusted.sum()))
    CARD.score("berries that are found or judged differently", max(apart_px.shape) - int(alike.sum()))
    CARD.score("largest difference in a trusted berry's area, %", differences_pct[trusted].max())
    signed_pct = 100 * np.log(theirs["area_px2"][twins] / ours["area_px2"])[trusted]
    show("median difference in a trusted berry's area, %", f"{np.median(differences_pct[trusted]):.4f}")
    show("difference in the trusted berries' mean, %", f"{signed_pct.mean():.4f}")
    show("largest difference in any berry's area, %", f"{differences_pct[alike].max():.4f} (of {alike.sum()})")


def main():
    if platform.machine() != "x86_64" or not (shutil.which(EMULATOR) and shutil.which("apt-get")):
        CARD.skip(f"this needs {EMULATOR} on an x86-64 Debian. Run: sudo apt install qemu-user-static")
        return CARD.finish()
    root = cached("python", unpack_python)
    describe_processor(root)
    python = root / "usr" / "bin" / "python3"
    with tempfile.TemporaryDirectory() as scratch:
        photo = Path(scratch) / "bunch.jpg"
        cv2.imwrite(str(photo), SimulatedVine(0).photograph(1, 0, True, 0).rgb[CROP, CROP, ::-1])
        _, ours = measure(photo, [sys.executable])
        machine, theirs = measure(photo, [EMULATOR, "-L", root, "-cpu", PROCESSOR, python], wheels_for(python))
    assert machine == "aarch64", machine
    print(f"A rendered photo of 320 x 320 px, on x86-64 and on an emulated {PROCESSOR}")
    compare(ours, theirs)
    return CARD.finish()


if __name__ == "__main__":
    main()
