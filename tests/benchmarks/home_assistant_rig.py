"""A rig, a real Mosquitto, the real Home Assistant and a stand-in for the valve, on which a blueprint is tried.

HOME_ASSISTANT_PYTHON names the Python of an environment that holds it; docs/validation.md says how to make one.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

import yaml

from monitor.clock import SystemClock
from monitor.config.settings import Config
from monitor.daemon.broker import connected
from monitor.readings import DAY_S, HOUR_S, Readings
from monitor.store.database import Store
from tests.benchmarks.scorecard import Scorecard, Target, show
from tests.fakes.broker import Mosquitto
from tests.fakes.curves import DRY_SPELL, curve, store_index
from tests.fakes.receiver import subscribed
from tests.fakes.rigs import advise, wait_until

BLUEPRINTS = Path(__file__).parents[2] / "deploy/home-assistant"
TOPIC, ZONE = "vinepulse/house/zones/south", ZoneInfo("UTC")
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
        shutil.copy(BLUEPRINTS / blueprint, blueprints)
        inputs = inputs | {"valve": "valve.drip", "memory": "input_text.run"}
        config = {
            "input_text": {"run": {}},
            "mqtt": {"valve": {"name": "drip", "command_topic": "drip/set", "state_topic": "drip/state", "qos": 1}},
            "automation": [{"id": "1", "alias": "south", "use_blueprint": {"path": blueprint, "input": inputs}}],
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
        if self.is_running:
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


def run_trials(trials, site, **zone):
    """Scores `trials(home, valve, store, config)`, which yields what was tried and whether it held.

    `zone` has the settings of the rig's one zone. Home Assistant is neither configured nor started yet.
    """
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
                "site": site,
                "cameras": [{"name": "row", "driver": "simulated"}],
                "zones": [{"name": "south", "bunches": ["row"], **zone}],
                "mqtt": {"host": "127.0.0.1", "port": broker.port},
            }
        )
        store = stack.enter_context(Store(folder / "data"))
        client, _ = stack.enter_context(subscribed(broker.port))
        valve, home = Valve(client), HomeAssistant(python, folder / "home", broker.port)
        stack.callback(home.kill)
        stack.enter_context(connected(store, config, SystemClock(), ZONE))
        failures = 0
        for what, held in trials(home, valve, store, config):
            show(what, "ok" if held else "FAILED")
            failures += not held
    card = Scorecard({"trials failed": Target("at most", 0, "d")})
    card.score("trials failed", failures)
    card.finish()
