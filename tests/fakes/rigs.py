"""Short ways to set up a rig, and to look at what it stored."""

import csv
import io
import time
from datetime import UTC, datetime, timedelta

import yaml

from monitor.record.adopting import adopt
from monitor.record.berries.advice import advice_now
from monitor.record.berries.alerts import raised_alerts
from monitor.record.health.problems import open_problems
from monitor.record.photos import photos_between
from monitor.record.snapshot import reading
from monitor.record.update import DaemonWork, update
from monitor.store.record_tables import empty_record
from tests.fakes import discs

START = datetime(2026, 6, 1, tzinfo=UTC)
HOUR = timedelta(hours=1)


class SetClock:
    def __init__(self, time=START, synchronised=True):
        self.time, self.synchronised, self.booted = time, synchronised, time

    def now(self):
        return self.time

    def is_set(self):
        return self.synchronised

    def uptime_s(self):
        return (self.time - self.booted).total_seconds()

    def step(self, by):
        """Sets the clock while no time passes."""
        self.time, self.booted = self.time + by, self.booted + by


def write_config(folder, **sections):
    (folder / "config.yaml").write_text(yaml.safe_dump({"site": {"timezone": "UTC"}, **sections}))


def write_time_lapse(folder, hours, size_pct=lambda hour: 0.1 * hour):
    folder.mkdir(exist_ok=True)
    for hour in hours:
        (folder / f"{START + hour * HOUR:%Y-%m-%d_%H-%M-%S}.png").write_bytes(discs.png(size_pct(hour), shot=hour))
    return folder


def exported(cli, table):
    outcome = cli("export", table)
    assert outcome.code == 0, outcome.err
    return list(csv.DictReader(io.StringIO(outcome.out)))


def stored_photos(store):
    return ask(store, lambda snapshot: list(photos_between(snapshot)))


def ask(store, question, *arguments):
    with reading(store) as snapshot:
        return question(snapshot, *arguments)


def current_advice(store, now):
    return ask(store, advice_now, now)


def problems_of(store):
    return {problem.kind: problem.reason for problem in ask(store, open_problems)}


def live_alerts(store):
    return ask(store, lambda snapshot: list(raised_alerts(snapshot)))


def advise(store, config, now, *, history=False):
    """Updates the record as the daemon does, or with `history` as a command does. Returns the alerts raised."""
    before = len(live_alerts(store))
    adopt(store, config, now)
    assert update(store, now, daemon_work=None if history else DaemonWork(SetClock(now))).failures == []
    return live_alerts(store)[before:]


def wait_until(condition, timeout_s=180):
    end = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < end, "gave up waiting"
        time.sleep(0.02)


def derive_again(store, now=START):
    with store.writing() as session:
        empty_record(session.connection())
    assert update(store, now).failures == []
