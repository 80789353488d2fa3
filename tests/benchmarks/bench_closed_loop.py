"""Whole seasons of a simulated pot, watered through the daemon, a real Mosquitto and a small controller.

The daemon's cycle and connections are the real ones, on a clock that is set for each slot. Drawn discs and a quick
measurer stand in for the camera and the networks. The controller obeys every request, so a double would show.
"""

import json
import logging
import os
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

import numpy as np
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from drivers.devices import Conditions, Shot
from monitor.config.settings import Config
from monitor.daemon.assembly import assembled
from monitor.daemon.broker import connected
from monitor.readings import NoteKind
from monitor.record import diary
from monitor.record.water.sensors import possible_rows
from monitor.record.water.waterings import notes_of
from tests.benchmarks.scorecard import Scorecard
from tests.fakes import discs
from tests.fakes.broker import Mosquitto
from tests.fakes.pot import (
    DAWN_H,
    DAYS,
    DRIPPERS_L_PER_MIN,
    SEVERE,
    THIRSTY,
    VERAISON_DAY,
    Pot,
    on_a_timer,
    season_weather,
)
from tests.fakes.rigs import HOUR, START, SetClock, ask, live_alerts, wait_until

ZONE, TOPIC = ZoneInfo("UTC"), "vinepulse/house/zones/pot"
SLOT_H, NOISE_PCT, LEARNING_DAYS, USUAL_MINUTES = 2, 0.1, 8, 20
STORIES = {"heatwaves": 11, "stuck valve": 12, "dead probe": 13}  # with seeds that nothing was tuned on
VALVE_STICKS_DAY, PROBE_DIES_DAY = 20, 54
GROWER_COMES_AFTER = timedelta(days=1)
TARGETS = {
    "requests doubled": ("at most", 0, "d"),
    "requests that arrived expired": ("at most", 0, "d"),
    "waterings not in the diary exactly once": ("at most", 0, "d"),
    "dawns until the stuck valve is reported": ("at most", 2, "d"),
    "requests into the stuck valve": ("at most", 2, "d"),
    "hours until the dead probe is reported": ("at most", 24, "d"),
    "requests while the probe was dead": ("at most", 0, "d"),
    "thirsty days, less those of the best timer": ("at most", -1, "d"),
}


class Season:
    def __init__(self, story, seed, folder, broker):
        self.story, self.folder, self.broker, self.rng = story, folder, broker, np.random.default_rng(seed)
        self.pot, self.clock = Pot(season_weather(seed)), SetClock()
        zone = {
            "name": "pot",
            "bunches": ["vine"],
            "climate": {"topic": "air"},
            "soil": {"topic": "soil", "measures": "soil_kpa"},
            "watering": {"minutes": USUAL_MINUTES, "max_minutes": 2 * USUAL_MINUTES},
        }
        self.config = Config.model_validate(
            {
                "site": {"name": "house", "timezone": "UTC", "latitude": 0, "longitude": 0},
                "schedule": {"every_minutes": 60 * SLOT_H},
                "storage": {"reserve_gb": 0},
                "cameras": [{"name": "vine", "driver": "simulated"}],
                "zones": [zone],
                "mqtt": {"host": "127.0.0.1", "port": broker.port},
            }
        )
        self.daemon, self.inbox, self.subscribed = ExitStack(), [], threading.Event()
        self.requests, self.in_vain, self.reported, self.mishaps = [], [], 0, Counter()
        self.stuck_days, self.probe_dead, self.mended = [], [], False

    def run(self):
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.on_connect = lambda *_: self.client.subscribe([(f"{TOPIC}/request", 2), ("flush", 2)])
        self.client.on_subscribe = lambda *_: self.subscribed.set()
        self.client.on_message = lambda _client, _data, message: self.inbox.append(message)
        self.client.reconnect_delay_set(1, 1)
        self.client.connect("127.0.0.1", self.broker.port)
        self.client.loop_start()
        with self.daemon:
            self.restart()
            while self.pot.hour < 24 * DAYS:
                if self.pot.hour % SLOT_H == 0:
                    self.slot(*divmod(self.pot.hour, 24))
                self.pot.pass_hour()
            self.alerts = live_alerts(self.store)
            self.noted = self.waterings_noted()
        self.client.disconnect()
        self.client.loop_stop()

    def restart(self):
        self.daemon.close()
        rig = (self.config, self.folder, ZONE, self.clock, threading.Event(), discs.load_measurer)
        self.cycle = self.daemon.enter_context(assembled(*rig))
        self.store = self.cycle.intake.store
        self.daemon.enter_context(connected(self.store, self.config, self.clock, ZONE))

    def slot(self, day, hour):
        self.clock.time = START + self.pot.hour * HOUR + timedelta(minutes=10)
        photo = discs.png(self.pot.size_pct + self.rng.normal(-15, NOISE_PCT), shot=self.pot.hour)
        self.cycle.intake.keep("vine", Shot(photo), Conditions(self.clock.time, False, None), True)
        self.sense(day)
        if hour == DAWN_H:
            self.dawn(day)
        elif hour == DAWN_H + 10:
            if self.probe_dead and not self.mended:  # at other times the dawn's round is enough, and quicker
                self.cycle.catch_up()
            self.tend(day)

    def sense(self, day):
        readings = {"air": {key: round(value + self.rng.normal(0, 0.3), 1) for key, value in self.pot.air.items()}}
        if self.story == "dead probe" and day >= PROBE_DIES_DAY and not self.mended:
            self.probe_dead.append(self.clock.time)
        else:
            readings["soil"] = round(-self.pot.suction_kpa * (1 + self.rng.normal(0, 0.02)), 1)
        wanted = {"air": "vpd_kpa", "soil": "soil_kpa"}

        def stored():  # the daemon may be connecting again
            rows = ask(self.store, lambda one: list(possible_rows(one, self.clock.time, self.clock.time + HOUR)))
            missing = [topic for topic in readings if not rows or rows[0][wanted[topic]] is None]
            for topic in missing:
                self.client.publish(topic, json.dumps(readings[topic]))
            return not missing

        wait_until(stored)

    def dawn(self, day):
        mishap = self.rng.choice(["none", "restart", "outage"], p=[0.6, 0.3, 0.1])
        if mishap == "outage":
            self.subscribed.clear()
            self.broker.stop()
            self.cycle.catch_up()
            self.broker.start()
            self.clock.time += timedelta(minutes=20)
            self.restart()
        self.subscribed.wait()
        self.cycle.catch_up()
        if mishap == "restart":  # before the controller has answered
            self.restart()
            self.cycle.catch_up()
        self.client.publish("flush", qos=2)
        wait_until(lambda: self.inbox and self.inbox[-1].topic == "flush")
        requests, self.inbox[:] = [json.loads(message.payload) for message in self.inbox[:-1]], []
        stuck = self.story == "stuck valve" and day >= VALVE_STICKS_DAY and not self.mended
        self.stuck_days += [day] * stuck
        for request in requests:
            self.mishaps[str(mishap)] += 1
            self.requests.append((self.clock.time, request))
            self.in_vain += [self.clock.time] * stuck
            self.pot.water(0 if stuck else request["minutes"] * DRIPPERS_L_PER_MIN)
            self.report({"id": request["id"], "minutes": request["minutes"]})
        if day in range(2, LEARNING_DAYS, 3):  # its own schedule keeps the vine watered while the rig learns
            self.pot.water(12 * DRIPPERS_L_PER_MIN)
            self.report({"minutes": 12})

    def report(self, payload):
        self.reported += 1
        for _ in range(2):  # as a controller does that is not sure that it was heard
            self.client.publish(f"{TOPIC}/watered", json.dumps(payload), qos=1).wait_for_publish()
        wait_until(lambda: self.waterings_noted() >= self.reported)

    def waterings_noted(self):
        return sum(note.report is not None for note in ask(self.store, notes_of, "pot", NoteKind.WATERED))

    def tend(self, day):
        """The grower notes veraison, accepts the threshold, and mends what an alert has named."""
        now = self.clock.time
        if day == VERAISON_DAY:
            for kind in (NoteKind.VERAISON, NoteKind.CALIBRATED):
                diary.add_note(self.store, now, "pot", kind)
        calls = [one.time for one in live_alerts(self.store) if one.kind in ("stopped", "soil-probe")]
        if calls and not self.mended and now - calls[0] >= GROWER_COMES_AFTER:
            self.mended = True
            diary.add_note(self.store, now, "pot", NoteKind.REPAIRED)

    def first_alert(self, kind, since):
        return next(
            (one.time for one in self.alerts if one.kind == kind and one.time >= since),
            datetime.max.replace(tzinfo=ZONE),
        )


def judge(season, card):
    story, pot, requests = season.story, season.pot, season.requests
    minutes = [request["minutes"] for _, request in requests]
    print(f"{story}: {len(requests)} requests of {min(minutes):g} to {max(minutes):g} min")
    print(f"  requests at a restart, and at an outage: {season.mishaps['restart']} and {season.mishaps['outage']}")
    kinds = Counter(alert.kind for alert in season.alerts)
    print(f"  alerts: {', '.join(f'{count} `{kind}`' for kind, count in kinds.items())}")
    timers = {days: on_a_timer(pot.weather, pot.given_l, days, season.stuck_days) for days in (1, 2, 3, 4)}
    for name, one in {"Vinepulse": pot, **{f"timer, every {days} d": one for days, one in timers.items()}}.items():
        print(
            f"  {name}: {one.given_l:.0f} l, {one.drained_l:.0f} l of it drained; {one.days_short_by(THIRSTY)} thirsty "
            f"days of {DAYS}, {one.days_short_by(SEVERE)} of them severe"
        )
    card.score("requests doubled", len(requests) - len({time.date() for time, _ in requests}), story)
    expired = sum(datetime.fromisoformat(request["expires"]) <= time for time, request in requests)
    card.score("requests that arrived expired", expired, story)
    card.score("waterings not in the diary exactly once", abs(season.noted - season.reported), story)
    best = min(one.days_short_by(THIRSTY) for one in timers.values())
    card.score("thirsty days, less those of the best timer", pot.days_short_by(THIRSTY) - best, story)
    if story == "stuck valve":
        first = season.in_vain[0]
        card.score(
            "dawns until the stuck valve is reported", (season.first_alert("valve", first).date() - first.date()).days
        )
        card.score("requests into the stuck valve", len(season.in_vain))
    if story == "dead probe":
        first, last = season.probe_dead[0], season.probe_dead[-1]
        card.score("hours until the dead probe is reported", (season.first_alert("soil-probe", first) - first) // HOUR)
        card.score("requests while the probe was dead", sum(first + 3 * HOUR < time <= last for time, _ in requests))


def main():
    if not Mosquitto.program:
        sys.exit("This benchmark needs the mosquitto server.")
    logging.disable(logging.WARNING)
    card, other_seeds = Scorecard(TARGETS), int(os.environ.get("SEED", 0))
    print("Simulated pot, berries and weather; real daemon and broker.")

    def run(story):
        with TemporaryDirectory() as folder, Mosquitto(Path(folder)) as broker:
            season = Season(story, STORIES[story] + len(STORIES) * other_seeds, Path(folder, "data"), broker)
            season.run()
        return season

    with ThreadPoolExecutor() as pool:  # each mostly waits for its broker
        for season in pool.map(run, STORIES):
            judge(season, card)
    card.finish()


if __name__ == "__main__":
    main()
