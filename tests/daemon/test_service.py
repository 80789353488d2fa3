import signal
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from drivers.devices import LightError
from monitor.daemon import service
from monitor.record.berries.measuring import Meter
from tests.fakes import discs, modbus_board
from tests.fakes.rigs import HOUR, stored_photos, wait_until, write_config


class MovableClock:
    """Real time plus an offset, for the scheduler too."""

    def __init__(self, monkeypatch):
        self.offset = timedelta()
        clock = self

        class Moved(datetime):
            @classmethod
            def now(cls, tz=None):
                return clock.now().astimezone(tz)

        monkeypatch.setattr("apscheduler.schedulers.base.datetime", Moved)
        monkeypatch.setattr(service, "TICK_S", 0.02)

    def now(self):
        return datetime.now(UTC) + self.offset

    def is_set(self):
        return True

    def uptime_s(self):
        return time.monotonic()

    def set(self, hour, minute, second=0):
        self.offset = datetime(2026, 6, 1, hour, minute, second, tzinfo=UTC) - datetime.now(UTC)


@contextmanager
def serving(cycle, stopping):
    daemon = threading.Thread(target=service.Service(cycle, stopping).serve)
    daemon.start()
    try:
        yield
    finally:
        stopping.set()
        daemon.join(60)
    assert not daemon.is_alive()


def test_the_schedule_fires_on_the_hour_and_follows_the_clock_both_ways(rig, store, monkeypatch):
    clock = MovableClock(monkeypatch)
    clock.set(10, 30)
    running = rig(a=["photo"], clock=clock)

    def hours():
        return [photo.time.hour for photo in stored_photos(store) if photo.quality]

    with serving(running.cycle, running.stopping):
        wait_until(lambda: hours() == [10])
        clock.set(10, 59, 59)
        wait_until(lambda: hours() == [10, 11])
        clock.set(15, 20)
        wait_until(lambda: hours() == [10, 11, 15])
        clock.set(11, 59, 59)
        wait_until(lambda: hours() == [10, 11, 12, 15])
    assert len(running.cameras["a"].pids) == 4


def test_a_step_of_a_year_lists_no_missed_runs(rig, monkeypatch):
    """The scheduler lists them while it holds the lock that the watchdog's thread needs."""
    running = rig(a=["photo"], lamp={}, clock=MovableClock(monkeypatch))
    daemon = service.Service(running.cycle, running.stopping)
    thread = threading.Thread(target=daemon.serve)
    thread.start()
    try:
        wait_until(lambda: running.cameras["a"].pids)
        jobs = daemon._scheduler.get_jobs()
        assert [len(job._get_run_times(running.clock.now() + timedelta(days=365))) for job in jobs] == [1, 1]
    finally:
        running.stopping.set()
        thread.join()


def test_a_lamp_that_would_not_go_off_is_tried_again_and_again(rig, monkeypatch):
    monkeypatch.setattr(service, "RELAY_RETRY_S", 0.05)
    running, tries = rig(a=["photo"], lamp={}, clock=MovableClock(monkeypatch)), []

    def refuse(on):
        tries.append(on)
        raise LightError("No answer.")

    running.cycle.stations[0].relay.light.switch = refuse
    with serving(running.cycle, running.stopping):
        wait_until(lambda: tries.count(False) >= 5)


def test_slow_analysis_delays_no_shot_and_a_stalled_one_starves_the_watchdog(rig, store, monkeypatch, tmp_path):
    clock, measuring, released = MovableClock(monkeypatch), threading.Event(), threading.Event()
    clock.set(10, 30)
    running = rig(a=["photo"], clock=clock)

    def slow(rgb):
        measuring.set()
        released.wait(60)
        return discs.measure(rgb)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NOTIFY_SOCKET", "systemd")
    cycle = replace(running.cycle, meter=Meter(slow))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("systemd")
        systemd.settimeout(30)
        with serving(cycle, running.stopping):
            assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
            assert measuring.wait(60)
            clock.set(11, 0)
            wait_until(lambda: cycle.intake.archive.has_photo("a", clock.now() - HOUR / 4, clock.now() + HOUR / 4))
            monkeypatch.setattr(service, "STALLED_S", 0)
            systemd.settimeout(0.5)
            with pytest.raises(TimeoutError):
                for _ in range(1000):
                    systemd.recv(99)
            released.set()
            wait_until(lambda: [photo.quality for photo in stored_photos(store)] == ["ok", "ok"])


@pytest.fixture
def lit_daemon(cli, tmp_path):
    """A real `vinepulse run`, caught with its Modbus lamp on. Yields the process and the relay's port."""
    with modbus_board.serving() as port:
        lamp = {"name": "l", "driver": "modbus", "host": "127.0.0.1", "port": port, "coil": 0, "settle_s": 100}
        write_config(tmp_path, cameras=[{"name": "a", "driver": "simulated", "lamp": "l"}], lamps=[lamp])
        command = [sys.executable, "-c", "from monitor.cli.main import main; main()", "--data", "data", "run"]
        with subprocess.Popen(command) as daemon:
            try:
                wait_until(lambda: modbus_board.coil_is_on(port))
                yield daemon, port
            finally:
                daemon.kill()


def test_a_second_daemon_is_refused_and_sigterm_puts_the_lamp_off(lit_daemon, cli, quick_models):
    daemon, port = lit_daemon
    second = cli("run", "--once")
    assert second.code == 1 and "already working" in second.err
    assert "the daemon is using the devices" in cli("doctor").out
    assert modbus_board.coil_is_on(port)
    daemon.send_signal(signal.SIGTERM)
    assert daemon.wait(60) == 0
    assert not modbus_board.coil_is_on(port)


def test_when_its_disk_goes_the_daemon_ends_with_the_lamp_off_and_can_start_again(
    lit_daemon, cli, quick_models, tmp_path
):
    daemon, port = lit_daemon
    (tmp_path / "data").rename(tmp_path / "unplugged")
    assert daemon.wait(120) == 1
    assert not modbus_board.coil_is_on(port) and not (tmp_path / "data").exists()
    (tmp_path / "unplugged").rename(tmp_path / "data")
    write_config(tmp_path, cameras=[{"name": "a", "driver": "simulated"}])
    assert cli("run", "--once").code == 0


def test_a_lamp_left_on_by_a_kill_goes_off_even_if_the_next_start_fails(lit_daemon, cli, tmp_path):
    daemon, port = lit_daemon
    daemon.kill()
    daemon.wait()
    assert modbus_board.coil_is_on(port)
    with closing(sqlite3.connect(tmp_path / "data" / "vinepulse.sqlite")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    assert cli("run").code == 1
    assert not modbus_board.coil_is_on(port)
