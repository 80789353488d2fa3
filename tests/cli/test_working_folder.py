"""Real processes, started in a folder that is full of traps, gone, or closed to their user."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests

from tests.fakes import discs, modbus_board, quick_vinepulse
from tests.fakes.rigs import exported, wait_until, write_config, write_time_lapse

ROOT = Path(__file__).parents[2]
TRAPS = ("models", "monitor", "drivers", "multiprocessing", "signal")
AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
FOLDERS = {"trapped": "true", "deleted": 'rm -r "$PWD"', "unreadable": "chmod 0 . ..", "in a closed home": "chmod 0 .."}


@pytest.fixture
def started_in(tmp_path):
    folder = tmp_path / "someone" / "clone"
    folder.mkdir(parents=True)
    for module in TRAPS:
        (folder / f"{module}.py").write_text(f"open({str(tmp_path / 'sprung')!r}, 'w')")
    write_config(tmp_path, cameras=[{"name": "a", "driver": "simulated"}], storage={"reserve_gb": 0})

    @contextmanager
    def start(kind, *arguments, rig=("--config", tmp_path / "config.yaml", "--data", tmp_path / "data")):
        spoil = ["sh", "-c", f'{FOLDERS[kind]} && exec "$@"', "sh"]
        command = [*spoil, *AS_A_USER, sys.executable, quick_vinepulse.__file__, *rig, *arguments]
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONSAFEPATH"}
        environment["PYTHONPATH"] = str(ROOT)
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(command, cwd=folder, env=environment, **options) as process:
            try:
                yield process
            finally:
                process.kill()
                subprocess.run(["chmod", "-R", "u+rwx", folder.parent], check=True)
        assert not (tmp_path / "sprung").exists()
        assert {path.stem for path in folder.glob("*")} <= set(TRAPS)

    start.folder = folder
    return start


@pytest.mark.parametrize("kind", FOLDERS)
def test_doctor_takes_its_photo(started_in, kind):
    with started_in(kind, "doctor") as doctor:
        output = doctor.communicate()[0]
    assert "ok      camera a" in output and "Traceback" not in output, output


@pytest.mark.parametrize("kind", ["trapped", "in a closed home"])
def test_workers_measure(started_in, kind, tmp_path, cli):
    lapse = write_time_lapse(tmp_path / "lapse", range(3))
    with started_in(kind, "import", lapse, "--camera", "row", "--workers", "2") as importing:
        output = importing.communicate()[0]
    assert importing.returncode == 0 and "Traceback" not in output, output
    assert [row["quality"] for row in exported(cli, "photos")] == ["ok"] * 3


def test_the_bud_trainer_starts_after_the_folder_has_gone(started_in, store):
    """One mark is too few to learn from, which only a trainer that runs can say."""
    with started_in("trapped", "serve", "--port", "0") as serve:
        page = re.search(r"http://[\d.:]+", serve.stdout.readline())[0] + "/buds/training/"
        shutil.rmtree(started_in.folder)
        marking = requests.post(page + "photos", files={"photo": ("a.png", discs.png())}).url
        requests.post(marking, {"marks": "[[60, 60, 40]]"}).raise_for_status()
        requests.post(page).raise_for_status()
        wait_until(lambda: re.search(r'notice error"[^>]*>\s*\w', requests.get(page).text))
        assert "Mark at least" in requests.get(page).text


def test_a_run_outlives_its_folder(started_in, tmp_path):
    with modbus_board.serving() as port:
        lamp = {"name": "l", "driver": "modbus", "host": "127.0.0.1", "port": port, "coil": 0, "settle_s": 1}
        write_config(tmp_path, cameras=[{"name": "a", "driver": "simulated", "lamp": "l"}], lamps=[lamp])
        with started_in("trapped", "run", "--once", rig=("--config", "../../config.yaml", "--data", "../data")) as run:
            wait_until(lambda: run.poll() is not None or modbus_board.coil_is_on(port))
            shutil.rmtree(started_in.folder)
            output = run.communicate()[0]
    assert run.returncode == 0, output
    assert len(list(tmp_path.glob("someone/data/photos/a/*/*"))) == 1


def test_a_relative_path_is_not_taken_to_mean_somewhere_else(started_in):
    with started_in("deleted", "init", rig=()) as init:
        output = init.communicate()[0]
    assert init.returncode == 1 and "full path" in output and "Traceback" not in output


def test_the_real_lgpio_loads(started_in, tmp_path):
    """It then finds that this machine is no Pi."""
    pytest.importorskip("_lgpio")
    lamp = {"name": "l", "driver": "gpio", "pin": 17, "active_high": True}
    write_config(tmp_path, cameras=[{"name": "a", "driver": "simulated", "lamp": "l"}], lamps=[lamp])
    with started_in("unreadable", "lamps-off") as lamps_off:
        output = lamps_off.communicate()[0]
    assert "pins cannot be opened" in output and "lgd-nfy" not in output and "Traceback" not in output, output
