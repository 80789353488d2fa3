"""Discovery and the valve blueprint on the real Home Assistant, with a real Mosquitto and a stand-in for the valve.

HOME_ASSISTANT_PYTHON names the Python of an environment that holds it; docs/validation.md says how to make one.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

import yaml

from monitor.clock import SystemClock
from monitor.config.settings import Config
from monitor.daemon.broker import connected
from monitor.publish.delivering import deliver
from monitor.readings import DAY_S, HOUR_S, NoteKind, Readings
from monitor.record.water.notes import notes_of
from monitor.store.database import Store
from tests.benchmarks.scorecard import Scorecard, Target, show
from tests.fakes.broker import Mosquitto
from tests.fakes.curves import DRY_SPELL, curve, store_index
from tests.fakes.receiver import subscribed
from tests.fakes.rigs import advise, ask, wait_until

BLUEPRINT = Path(__file__).parents[2] / "deploy/home-assistant/vinepulse-valve.yaml"
TOPIC, ZONE = "vinepulse/house/zones/south", ZoneInfo("UTC")
SHORT_MINUTES, LONGEST_MINUTES = 0.1, 1.5
QUIET_S = 8  # longer than the blueprint's check takes to come round


class HomeAssistant:
    def __init__(self, python, folder, port):
        self.command = [python, Path(__file__).with_name("home_assistant_host.py"), folder, str(port)]
        self.folder, self.process = folder, None

    @property
    def is_running(self):
        return self.process is not None and self.process.poll() is None

    def configure(self, blueprint, inputs):
        (blueprints := self.folder / "blueprints/automation").mkdir(parents=True, exist_ok=True)
        shutil.copy(blueprint, blueprints)
        inputs = inputs | {"valve": "valve.drip", "memory": "input_text.run"}
        config = {
            "input_text": {"run": {}},
            "mqtt": {"valve": {"name": "drip", "command_topic": "drip/set", "state_topic": "drip/state", "qos": 1}},
            "automation": [{"id": "1", "alias": "south", "use_blueprint": {"path": blueprint.name, "input": inputs}}],
        }
        (self.folder / "configuration.yaml").write_text(yaml.safe_dump(config))

    def start(self):
        clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        self.process = subprocess.Popen(
            self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=clean
        )
        self.states()  # answered once it has started
        wait_until(lambda: time.sleep(0.5) or self.states().get("valve.drip") in ("open", "closed"))
        time.sleep(3)  # it subscribes in batches

    def states(self, *call):
        print(json.dumps(call or None), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def stop(self):
        self.process.communicate()

    def kill(self):
        self.process.kill()
        self.process.communicate()


class Valve:
    """Speaks MQTT, as a real one might. While `jammed` it ignores every command."""

    def __init__(self, client):
        self.client, self.jammed, self.openings = client, False, 0
        client.message_callback_add("drip/set", lambda _client, _data, message: self.obey(message.payload == b"OPEN"))
        self.obey(False)

    def obey(self, opening):
        if not self.jammed:
            self.is_open, self.openings = opening, self.openings + opening
            self.client.publish("drip/state", "open" if opening else "closed", qos=1, retain=True)


def thirsty_now(store, config):
    """The first `irrigate`, with its dawn some two hours ago."""
    sizes, now = curve(DRY_SPELL)[:225], datetime.now(UTC)
    store_index(store, Readings(sizes.times_s + (now.timestamp() - sizes.times_s[-1]) // 60 * 60, sizes.values), "row")
    advise(store, config, now)
    return now


def site_with_dawn_two_hours_ago():
    since_midnight_s = (time.time() - 2 * HOUR_S) % DAY_S
    longitude = (360 * (6 * HOUR_S - since_midnight_s) / DAY_S + 180) % 360 - 180
    return {"name": "house", "timezone": f"Etc/GMT{-round(longitude / 15):+d}", "latitude": 0, "longitude": longitude}


def comes(condition, timeout_s=60):
    try:
        wait_until(lambda: time.sleep(0.2) or condition(), timeout_s)
    except AssertionError:
        return False
    return True


def trials(home, valve, client, store, config):
    """Yields what was tried, and whether it held."""

    def request(name, minutes, expires_in_s=600):
        expires = (datetime.now(UTC) + timedelta(seconds=expires_in_s)).isoformat()
        client.publish(f"{TOPIC}/request", json.dumps({"id": name, "minutes": minutes, "expires": expires}), qos=2)

    def noted(name=None):
        return [note for note in ask(store, notes_of, "south", NoteKind.WATERED) if name in (None, note.report)]

    def stays_shut():
        before = valve.openings
        time.sleep(QUIET_S)
        return valve.openings == before

    def ends(name):
        return comes(lambda: not valve.is_open and noted(name) and home.states()["input_text.run"] == name)

    def sensor(name):
        return home.states().get(f"sensor.house_{name}")

    home.stop()
    assert deliver(store, config, thirsty_now(store, config), ZONE) == []
    was_shut = stays_shut()
    home.start()
    yield "the rig's own request, sent during a restart, opens the valve", was_shut and comes(lambda: valve.openings)
    yield "the advice is discovered", comes(lambda: sensor("south_irrigation_advice") == "irrigate")
    yield (
        "so are the numbers",
        comes(lambda: sensor("rig_problems") == "0" and sensor("south_last_watering") == "unknown"),
    )
    yield "with their values", float(sensor("south_deficit")) > 1 and float(sensor("south_growth")) < -1
    yield "the valve closes, and the diary has the watering", comes(lambda: not valve.is_open and noted())
    (first,) = noted()
    yield "with its request and its minutes", "request" in first.text and abs(first.minutes - SHORT_MINUTES) < 0.03
    yield "only once, however often it was asked for", stays_shut() and valve.openings == 1
    deliver(store, config, datetime.now(UTC), ZONE)
    yield (
        "the last watering shows",
        comes(lambda: sensor("south_last_watering") == first.time.isoformat(timespec="seconds")),
    )
    home.states("button", "press", {"entity_id": "button.house_south_i_watered"})
    yield "the button enters a watering", comes(lambda: len(noted()) == 2)

    request(first.report, SHORT_MINUTES)
    request("expired", SHORT_MINUTES, -1)
    for nonsense in ("", "open", "[1]", '{"id": "a", "minutes": "soon"}', '{"id": "b", "minutes": 1}'):
        client.publish(f"{TOPIC}/request", nonsense, qos=2)
    yield "a repeated, an expired and a garbled request open nothing", stays_shut()

    request("reloaded", 0.3)
    comes(lambda: valve.is_open)
    home.states("automation", "turn_off", {"entity_id": "automation.south"})
    home.states("automation", "turn_on", {"entity_id": "automation.south"})
    yield "it closes after the automation was stopped and started", ends("reloaded")

    request("stopped", 1.4)
    comes(lambda: valve.is_open)
    home.stop()
    yield "it closes when Home Assistant stops", not valve.is_open
    home.start()
    yield "and reports the part that ran", ends("stopped") and noted("stopped")[0].minutes < 1

    request("killed", 0.3)
    comes(lambda: valve.is_open)
    home.kill()
    was_open = valve.is_open
    home.start()
    yield "it closes after Home Assistant was killed and started", was_open and ends("killed")

    request("jammed", SHORT_MINUTES)
    comes(lambda: valve.is_open)
    valve.jammed = True
    time.sleep(2 * QUIET_S)
    silent, valve.jammed = not noted("jammed"), False
    yield "it goes on closing a valve that does not obey", silent and ends("jammed")

    valve.jammed = True
    request("dead", SHORT_MINUTES)
    comes(lambda: "dead" in home.states()["input_text.run"])
    yield (
        "a valve that never opens is not reported",
        comes(lambda: home.states()["input_text.run"] == "dead") and not noted("dead"),
    )
    valve.jammed = False
    valve.obey(True)
    yield "a valve that is left open is closed", comes(lambda: not valve.is_open, 60 * LONGEST_MINUTES + 30)


def main():
    if not (python := os.environ.get("HOME_ASSISTANT_PYTHON")):
        print("Skipped: set HOME_ASSISTANT_PYTHON, as docs/validation.md describes.")
        return
    if not Mosquitto.program:
        sys.exit("This benchmark needs the mosquitto server.")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        broker = stack.enter_context(Mosquitto(folder))
        config = Config.model_validate(
            {
                "site": site_with_dawn_two_hours_ago(),
                "cameras": [{"name": "row", "driver": "simulated"}],
                "zones": [{"name": "south", "bunches": ["row"], "watering": {"minutes": SHORT_MINUTES}}],
                "mqtt": {"host": "127.0.0.1", "port": broker.port},
            }
        )
        store = stack.enter_context(Store(folder / "data"))
        client, _ = stack.enter_context(subscribed(broker.port))
        valve, home = Valve(client), HomeAssistant(python, folder / "home", broker.port)
        home.configure(BLUEPRINT, {"zone_topic": TOPIC, "longest_minutes": LONGEST_MINUTES})
        stack.callback(home.kill)
        home.start()
        stack.enter_context(connected(store, config, SystemClock(), ZONE))
        failures = 0
        for what, held in trials(home, valve, client, store, config):
            show(what, "ok" if held else "FAILED")
            failures += not held
    card = Scorecard({"trials failed": Target("at most", 0, "d")})
    card.score("trials failed", failures)
    card.finish()


if __name__ == "__main__":
    main()
