"""The timer blueprint on the real Home Assistant, with a real Mosquitto and a stand-in for the valve."""

import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from monitor.publish.delivering import deliver
from monitor.readings import NoteKind
from monitor.record.adopting import adopt
from monitor.record.water.notes import notes_of
from monitor.record.water.reports import Report, take_report
from monitor.record.water.timers import routine_ids
from monitor.record.water.totals import controllers_total
from tests.benchmarks.home_assistant_rig import (
    QUIET_S,
    TOPIC,
    ZONE,
    comes,
    run_trials,
    site_with_dawn_two_hours_ago,
    thirsty_now,
)
from tests.fakes.rigs import ask, current_advice

OWN_MINUTES, MOST_MINUTES = 0.4, 1.2
HOME_TIMEZONE = ZoneInfo("Europe/Paris")  # of `home_assistant_host`
SENSOR = "sensor.house_south_daily_total"


def two_times(first, timezone):
    return [f"{(first + timedelta(hours=hours)).astimezone(timezone):%H:%M}" for hours in (0, 12)]


def report_past_shots(store, config):
    now = datetime.now(UTC)
    adopt(store, config, now)
    for half_days in range(1, 19):
        take_report(store, Report("south", OWN_MINUTES / 2, time=now - half_days * timedelta(hours=12)), now)


def trials(home, valve, store, config):
    """Yields what was tried, and whether it held. Each shot is made due by a reload with a new time."""
    report_past_shots(store, config)
    now = thirsty_now(store, config)
    total = ask(store, controllers_total, current_advice(store, now)[0]).minutes
    due_minutes = iter(range(-6, 0))

    def start(*, shot):
        first = now + timedelta(minutes=next(due_minutes)) if shot else now + timedelta(hours=3)
        inputs = {"zone_topic": TOPIC, "total": SENSOR, "times": ", ".join(two_times(first, HOME_TIMEZONE))}
        inputs |= {"own_minutes": OWN_MINUTES, "most_minutes": MOST_MINUTES}
        home.configure("vinepulse-timer.yaml", inputs)
        if home.is_running:
            home.states("automation", "reload", {})
        else:
            home.start()

    def noted():
        return [note for note in ask(store, notes_of, "south", NoteKind.WATERED) if note.time > now]

    def gave(count, minutes):
        return comes(lambda: not valve.is_open and len(noted()) == count) and abs(noted()[-1].minutes - minutes) < 0.04

    start(shot=False)
    assert deliver(store, config, datetime.now(UTC), ZONE) == []
    yield "the total is discovered", total > OWN_MINUTES and comes(lambda: home.states().get(SENSOR) == str(total))
    start(shot=True)
    yield "a shot is its share of the total, and is reported", gave(1, total / 2)
    yield "the rig takes it for a routine shot", noted()[0].id in ask(store, routine_ids, "south")
    yield "the zone stays at irrigate", current_advice(store, datetime.now(UTC))[0].state == "irrigate"
    home.stop()
    home.start()
    time.sleep(QUIET_S)
    yield "a restart does not repeat the shot", valve.openings == 1

    assert deliver(store, config, now + timedelta(hours=4), ZONE) == []
    yield "stale advice withdraws the total", comes(lambda: home.states()[SENSOR] in ("unknown", "unavailable"))
    start(shot=True)
    yield "the next shot is a share of the grower's own total", gave(2, OWN_MINUTES / 2)

    start(shot=True)
    comes(lambda: valve.is_open)
    home.kill()
    was_open = valve.is_open
    home.start()
    yield "it closes after Home Assistant was killed and started", was_open and gave(3, OWN_MINUTES / 2)

    valve.jammed = True
    start(shot=True)
    comes(lambda: len(home.states()["input_text.run"].split()) == 3)
    ended = comes(lambda: len(home.states()["input_text.run"].split()) == 1)
    yield "a valve that never opens is not reported", ended and len(noted()) == 3
    valve.jammed = False
    valve.obey(True)
    yield "a valve that is left open is closed", comes(lambda: not valve.is_open, 90)


def main():
    site = site_with_dawn_two_hours_ago()
    timer = {"at": two_times(datetime.now(UTC), ZoneInfo(site["timezone"])), "daily_minutes": OWN_MINUTES}
    timer |= {"reports": True, "min_daily_minutes": 0.6 * OWN_MINUTES, "max_daily_minutes": MOST_MINUTES}
    run_trials(trials, site, timer=timer)


if __name__ == "__main__":
    main()
