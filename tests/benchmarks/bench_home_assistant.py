"""Discovery and the valve blueprint on the real Home Assistant, with a real Mosquitto and a stand-in for the valve."""

import json
import time
from datetime import UTC, datetime, timedelta

from monitor.publish.delivering import deliver
from monitor.readings import NoteKind
from monitor.record.water.notes import notes_of
from tests.benchmarks.home_assistant_rig import (
    QUIET_S,
    TOPIC,
    ZONE,
    comes,
    run_trials,
    site_with_dawn_two_hours_ago,
    thirsty_now,
)
from tests.fakes.rigs import ask

SHORT_MINUTES, LONGEST_MINUTES = 0.1, 1.5


def trials(home, valve, store, config):
    """Yields what was tried, and whether it held."""

    def request(name, minutes, expires_in_s=600):
        expires = (datetime.now(UTC) + timedelta(seconds=expires_in_s)).isoformat()
        valve.client.publish(
            f"{TOPIC}/request", json.dumps({"id": name, "minutes": minutes, "expires": expires}), qos=2
        )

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

    home.configure("vinepulse-valve.yaml", {"zone_topic": TOPIC, "longest_minutes": LONGEST_MINUTES})
    home.start()  # so that the broker keeps a session for it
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
        valve.client.publish(f"{TOPIC}/request", nonsense, qos=2)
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
    run_trials(trials, site_with_dawn_two_hours_ago(), watering={"minutes": SHORT_MINUTES})


if __name__ == "__main__":
    main()
