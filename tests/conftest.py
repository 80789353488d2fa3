import os
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from monitor.cli.main import main
from monitor.demo import summer
from monitor.store.database import Store
from tests.data_sets import SHARED_DATA
from tests.fakes import discs
from tests.fakes.broker import Mosquitto
from tests.fakes.influx import InfluxDB
from tests.fakes.rigs import HOUR
from tests.fakes.servers import serving
from tests.fakes.sites import site, stories  # noqa: F401 (fixtures)
from tests.fakes.still_rig import rig  # noqa: F401 (a fixture)
from tests.fakes.trial import open_trial, six_vines, trial_folder  # noqa: F401
from tests.shortcuts import command_line_of, fill_once, shortcuts  # noqa: F401 (two are fixtures)
from tests.slow import LONGEST_FILES, SLOW_FIXTURES, SLOW_PATHS

TESTS = Path(__file__).parent
NO_DATA = "needs the evaluation data: see docs/validation.md"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a skipped test, unless it needs data that is absent")


def pytest_configure():
    """A rig that is told no time zone takes the machine's, so every test and its processes get the same one."""
    os.environ["TZ"] = "UTC"
    time.tzset()


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    if gone := [name for name in (*SLOW_PATHS, *LONGEST_FILES) if not (TESTS / name).exists()]:
        raise pytest.UsageError(f"tests/slow.py names files that are not there: {', '.join(gone)}")
    for item in items:
        if item.path.relative_to(TESTS).as_posix().startswith(SLOW_PATHS) or SLOW_FIXTURES.intersection(
            item.fixturenames
        ):
            item.add_marker(pytest.mark.slow)
    items.sort(key=lambda item: item.path.relative_to(TESTS).as_posix() not in LONGEST_FILES)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _fail_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped((yield), collector.config)


def _fail_if_skipped(report, config):
    if report.skipped and config.getoption("--no-skips") and NO_DATA not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"Skipping is not allowed here: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip(NO_DATA)
    return SHARED_DATA


@pytest.fixture
def store(tmp_path):
    """An empty store in the folder that the `cli` fixture uses."""
    with Store(tmp_path / "data") as opened:
        yield opened


@pytest.fixture
def mosquitto(tmp_path):
    """A real MQTT broker on loopback, with `.port`, `.stop()` and `.start()`."""
    yield from serving(Mosquitto, tmp_path)


@pytest.fixture
def influxdb(tmp_path):
    """A real InfluxDB 1 on loopback, with `.settings()`, `.rows(query)`, `.stop()` and `.start()`."""
    yield from serving(InfluxDB, tmp_path)


@pytest.fixture
def quick_models(monkeypatch):
    """Has the commands measure `tests.fakes.discs` instead of loading the networks."""
    monkeypatch.setattr("monitor.record.berries.measuring.load_measurer", discs.load_measurer)


@pytest.fixture
def quick_demo(quick_models, monkeypatch, request):
    """The demo's own story, on discs. `bench_demo` runs it with the rendered vine and the networks."""
    times = [summer.SEASON.start + hour * HOUR for hour in range(summer.DAYS * 24)]
    sizes = {moment: summer.SEASON.size_pct(moment) for moment in times}
    monkeypatch.setattr(summer, "VineScene", lambda *_: discs.Scene(sizes))
    run_demo, once = summer.run_demo, request.getfixturevalue("fill_once")

    def run_demo_once(folder, load_measurer, progress, seed):
        once(f"demo of {summer.DAYS} days", folder, lambda: run_demo(folder, load_measurer, progress, seed))

    monkeypatch.setattr(summer, "run_demo", run_demo_once)


@dataclass(frozen=True)
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs `vinepulse --data tmp_path/data ARGUMENTS` in this process, with tmp_path as the working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("typer.main.get_command", command_line_of)
    for variable in ("XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main(["--data", str(tmp_path / "data"), *map(os.fspath, arguments)])
        return Outcome(stopped.value.code, *capsys.readouterr())

    return run
