"""Two seasons of the physical vine through the daemon, a real Mosquitto and a small controller.

In one the controller spreads the daily total over a timer's shots. In the other it obeys every request, so a double
would show. The daemon's cycle and connections are the real ones, on a clock that is set for each slot. Drawn discs and
a quick measurer stand in for the camera and the networks.
"""

import json
import logging
import sys
import threading
from collections import Counter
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
from monitor.record.water.notes import notes_of
from monitor.record.water.sensors import possible_rows
from tests.benchmarks.scorecard import Scorecard, show
from tests.fakes import discs
from tests.fakes.broker import Mosquitto
from tests.fakes.closed_loop import DAYS, SHOT_HOURS, Life, Vineyard
from tests.fakes.rigs import HOUR, START, SetClock, ask, live_alerts, wait_until
from tests.fakes.vines import POSITION

ZONE, TOPIC = ZoneInfo("UTC"), "vinepulse/house/zones/pot"
SEED, SLOT_H, DAWN_H = 5101, 2, 6
SLOW_GROWTH = {"first_growth": 0.07, "first_day": 6}  # or the drawn discs would grow into each other
FIRST_SIZE_PCT = -30
GROWER_COMES_AFTER = timedelta(days=1)
TARGETS = {
    "waterings not in the diary exactly once": ("at most", 0, "d"),
    "water in the last 20 days, over the use": ("at most", 1.2, ".2f", 0.15),
    "thirsty days in 50": ("at most", 5, "d", 3),
    "volume lost against the starting timer": ("at most", 0.04, ".1%", 0.02),
    "totals beyond the limits or the step": ("at most", 0, "d"),
    "totals while the camera was dead": ("at most", 0, "d"),
    "hours until the missed shot is reported": ("at most", 4, "d"),
    "requests doubled": ("at most", 0, "d"),
    "requests that arrived expired": ("at most", 0, "d"),
    "dawns until the stuck valve is reported": ("at most", 2, "d"),
    "requests into the stuck valve": ("at most", 2, "d"),
    "hours until the dead probe is reported": ("at most", 24, "d"),
    "requests while the probe was dead": ("at most", 0, "d"),
}


class Season:
    """The rig, its broker and the vine. A subclass is the controller and the grower."""

    def __init__(self, vineyard, folder, broker, **zone):
        self.folder, self.broker, self.rng = folder, broker, np.random.default_rng(SEED)
        self.life, self.clock = Life(vineyard), SetClock()
        self.config = Config.model_validate(
            {
                "site": {"name": "house", "timezone": "UTC", "latitude": POSITION[0], "longitude": POSITION[1]},
                "schedule": {"every_minutes": 60 * SLOT_H},
                "storage": {"reserve_gb": 0},
                "cameras": [{"name": "vine", "driver": "simulated"}],
                "zones": [{"name": "pot", "bunches": ["vine"], "climate": {"topic": "air"}, **zone}],
                "mqtt": {"host": "127.0.0.1", "port": broker.port},
            }
        )
        self.daemon, self.inbox, self.subscribed = ExitStack(), [], threading.Event()
        self.reported, self.camera_works, self.probe_works = 0, True, "soil" in zone

    def run(self):
        topics = [(f"{TOPIC}/request", 2), (f"{TOPIC}/numbers", 2), ("flush", 2)]
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.on_connect = lambda *_: self.client.subscribe(topics)
        self.client.on_subscribe = lambda *_: self.subscribed.set()
        self.client.on_message = lambda _client, _data, message: self.inbox.append(message)
        self.client.reconnect_delay_set(1, 1)
        self.client.connect("127.0.0.1", self.broker.port)
        self.client.loop_start()
        with self.daemon:
            self.restart()
            for hour in range(24 * self.life.vineyard.days):
                self.clock.time = START + hour * HOUR + timedelta(minutes=10)
                if hour % SLOT_H == 0:
                    self.take_readings(hour)
                self.act(*divmod(hour, 24))
                self.life.pass_hours(1)
            self.alerts, self.noted = live_alerts(self.store), self.waterings_noted()
        self.client.disconnect()
        self.client.loop_stop()

    def restart(self):
        self.daemon.close()
        rig = (self.config, self.folder, ZONE, self.clock, threading.Event(), discs.load_measurer)
        self.cycle = self.daemon.enter_context(assembled(*rig))
        self.store = self.cycle.intake.store
        self.daemon.enter_context(connected(self.store, self.config, self.clock, ZONE))

    def take_readings(self, hour):
        plant, vineyard = self.life.plant, self.life.vineyard
        if self.camera_works:
            photo = discs.png(FIRST_SIZE_PCT + plant.size_pct + vineyard.errors_pct[hour], shot=hour)
            self.cycle.intake.keep("vine", Shot(photo), Conditions(self.clock.time, False, None), True)
        air = vineyard.weather.temperature_c[hour], vineyard.weather.humidity_pct[hour]
        readings = {"air": {"temperature": round(air[0], 1), "humidity": round(air[1], 1)}}
        if self.probe_works:
            readings["soil"] = round(-1000 * plant.soil_mpa * (1 + self.rng.normal(0, 0.02)), 1)
        wanted = {"air": "vpd_kpa", "soil": "soil_kpa"}

        def stored():  # the daemon may be connecting again
            rows = ask(self.store, lambda one: list(possible_rows(one, self.clock.time, self.clock.time + HOUR)))
            missing = [topic for topic in readings if not rows or rows[0][wanted[topic]] is None]
            for topic in missing:
                self.client.publish(topic, json.dumps(readings[topic]))
            return not missing

        wait_until(stored)

    def hear_dawn(self, topic):
        """Runs the daemon's round, at times with a restart or an outage. Returns what came on that topic."""
        mishap = self.rng.choice(["none", "restart", "outage"], p=[0.75, 0.2, 0.05])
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
        heard, self.inbox[:] = [json.loads(one.payload) for one in self.inbox if one.topic == f"{TOPIC}/{topic}"], []
        return heard

    def report(self, payload):
        self.reported += 1
        for _ in range(2):  # as a controller does that is not sure that it was heard
            self.client.publish(f"{TOPIC}/watered", json.dumps(payload), qos=1).wait_for_publish()
        wait_until(lambda: self.waterings_noted() >= self.reported)

    def waterings_noted(self):
        return sum(note.report is not None for note in ask(self.store, notes_of, "pot", NoteKind.WATERED))

    def first_alert(self, kind, since):
        times = (one.time for one in self.alerts if one.kind == kind and one.time >= since)
        return next(times, datetime.max.replace(tzinfo=ZONE))

    def judge(self, card, case):
        kinds = Counter(alert.kind for alert in self.alerts)
        show("alerts", ", ".join(f"{count} `{kind}`" for kind, count in kinds.items()))
        card.score("waterings not in the diary exactly once", abs(self.noted - self.reported), case)


class TimerSeason(Season):
    title = "A timer at twice the use, with a missed shot and two days without photos"
    MISSED_SHOT, DEAD_CAMERA_DAYS = (18, SHOT_HOURS[1]), range(12, 14)

    def __init__(self, folder, broker):
        vineyard = Vineyard(SEED, **SLOW_GROWTH)
        self.own = round(2 * vineyard.first_use_minutes)
        self.least, self.most, self.published = self.own / 10, 3 * self.own, []
        timer = {"at": [f"{hour}:00" for hour in SHOT_HOURS], "daily_minutes": self.own, "reports": True}
        timer |= {"min_daily_minutes": self.least, "max_daily_minutes": self.most}
        super().__init__(vineyard, folder, broker, timer=timer)

    def act(self, day, hour):
        self.camera_works = day + (hour > 20) not in self.DEAD_CAMERA_DAYS
        if hour == DAWN_H:
            self.published.append(self.hear_dawn("numbers")[-1]["daily_minutes"])
            self.life.totals.append(self.published[-1] or self.own)
        if (day, hour - 1) == self.MISSED_SHOT or (day, hour - 2) == self.MISSED_SHOT:
            self.clock.time += timedelta(minutes=20)
            self.cycle.catch_up()
        if hour in SHOT_HOURS and (day, hour) != self.MISSED_SHOT:
            self.life.water(minutes := self.life.totals[-1] / len(SHOT_HOURS))
            self.report({"minutes": minutes, "time": (START + (24 * day + hour) * HOUR).isoformat()})

    def judge(self, card):
        super().judge(card, "timer")
        life, totals = self.life, [total for total in self.published if total]
        show("totals", f"{len(totals)} of {min(totals):g} to {max(totals):g} min, from a timer at {self.own}")
        card.score("water in the last 20 days, over the use", life.late_water)
        card.score("thirsty days in 50", life.thirsty_days)
        card.score("volume lost against the starting timer", life.volume_lost(life.vineyard.live(lambda _: self.own)))
        steps = [(total, given) for total, given in zip(self.published[1:], life.totals, strict=False) if total]
        wrong = [total for total, given in steps if not 0.4 * given <= total <= 2.02 * given]  # one day lacks a shot
        beyond = [total for total in totals if not self.least <= total <= self.most]
        card.score("totals beyond the limits or the step", len(wrong) + len(beyond))
        card.score("totals while the camera was dead", sum(bool(self.published[day]) for day in self.DEAD_CAMERA_DAYS))
        missed = START + timedelta(days=self.MISSED_SHOT[0], hours=self.MISSED_SHOT[1])
        card.score(
            "hours until the missed shot is reported", (self.first_alert("missed-shot", missed) - missed) // HOUR
        )


class RequestSeason(Season):
    title = "Requests, with a stuck valve, and a dead probe after veraison"
    LEARNING_DAYS, VALVE_STICKS_DAY, VERAISON_DAY, PROBE_DIES_DAY, USUAL_MINUTES = 8, 18, 36, 42, 120

    def __init__(self, folder, broker):
        vineyard = Vineyard(SEED, store_days=6, veraison_day=6 + self.VERAISON_DAY, **SLOW_GROWTH)
        watering = {"minutes": self.USUAL_MINUTES, "max_minutes": 3 * self.USUAL_MINUTES}
        super().__init__(vineyard, folder, broker, soil={"topic": "soil", "measures": "soil_kpa"}, watering=watering)
        self.requests, self.in_vain, self.probe_dead, self.mended = [], [], [], set()

    def act(self, day, hour):
        self.probe_works = day < self.PROBE_DIES_DAY or "soil-probe" in self.mended
        self.probe_dead += [self.clock.time] * (not self.probe_works)
        if hour == DAWN_H:
            self.dawn(day)
        if hour == DAWN_H + 10:
            if not self.probe_works:  # at other times the dawn's round is enough, and quicker
                self.cycle.catch_up()
            self.tend(day)

    def dawn(self, day):
        is_stuck = day >= self.VALVE_STICKS_DAY and "stopped" not in self.mended
        for request in self.hear_dawn("request"):
            self.requests.append((self.clock.time, request))
            self.in_vain += [self.clock.time] * is_stuck
            self.life.water(0 if is_stuck else request["minutes"])
            self.report({"id": request["id"], "minutes": request["minutes"]})
        if day in range(1, self.LEARNING_DAYS, 2):  # its own schedule keeps the vine watered while the rig learns
            self.life.water(self.USUAL_MINUTES)
            self.report({"minutes": self.USUAL_MINUTES})

    def tend(self, day):
        """The grower notes veraison, accepts the threshold, and mends what an alert has named."""
        now = self.clock.time
        if day == self.VERAISON_DAY:
            for kind in (NoteKind.VERAISON, NoteKind.CALIBRATED):
                diary.add_note(self.store, now, "pot", kind)
        for alert in live_alerts(self.store):
            if alert.kind in {"stopped", "soil-probe"} - self.mended and now - alert.time >= GROWER_COMES_AFTER:
                self.mended.add(alert.kind)
                diary.add_note(self.store, now, "pot", NoteKind.REPAIRED)

    def judge(self, card):
        super().judge(card, "requests")
        requests, first = self.requests, self.in_vain[0]
        show("requests, in minutes", ", ".join(f"{request['minutes']:g}" for _, request in requests))
        show("thirsty days", f"{self.life.thirsty_days} of {DAYS}")
        card.score("requests doubled", len(requests) - len({time.date() for time, _ in requests}))
        expired = sum(datetime.fromisoformat(request["expires"]) <= time for time, request in requests)
        card.score("requests that arrived expired", expired)
        reported = self.first_alert("valve", first)
        card.score("dawns until the stuck valve is reported", (reported.date() - first.date()).days)
        card.score("requests into the stuck valve", len(self.in_vain))
        first, last = self.probe_dead[0], self.probe_dead[-1]
        card.score("hours until the dead probe is reported", (self.first_alert("soil-probe", first) - first) // HOUR)
        card.score("requests while the probe was dead", sum(first + 3 * HOUR < time <= last for time, _ in requests))


def main():
    if not Mosquitto.program:
        sys.exit("This benchmark needs the mosquitto server.")
    logging.disable(logging.WARNING)
    card = Scorecard(TARGETS)
    print("Simulated vine, berries and weather; real daemon and broker.")
    for kind in (TimerSeason, RequestSeason):
        with TemporaryDirectory() as folder, Mosquitto(Path(folder)) as broker:
            season = kind(Path(folder, "data"), broker)
            season.run()
        print(f"{season.title}:")
        season.judge(card)
    card.finish()


if __name__ == "__main__":
    main()
