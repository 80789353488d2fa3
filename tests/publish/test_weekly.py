"""The weekly message, from the daemon's own update to a web hook. The stored trial runs from Monday 1 to 11 June."""

import base64
from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from monitor.config.advice import TargetSettings
from monitor.config.loading import load_config
from monitor.irrigation.verdict import State
from monitor.publish.delivering import deliver
from monitor.readings import NoteKind
from monitor.record import diary
from monitor.record.berries.alerts import alerts_between, begin_watching
from monitor.record.update import DaemonWork, PhotoWork, update
from monitor.record.weekly import SizeChange, Week, against_target, raise_weekly_message, thirst_in_words
from monitor.store.database import Store
from tests.fakes.fruit import MM_PER_PX
from tests.fakes.pages import words
from tests.fakes.receiver import Receiver, subscribed
from tests.fakes.rigs import HOUR, START, SetClock, ask

DAY = 24 * HOUR
MONDAY = START + 7 * DAY + 8 * HOUR
LAST_PHOTO = START + 10 * DAY + 21 * HOUR
UTC = ZoneInfo("UTC")


@pytest.fixture
def hook():
    with Receiver() as server:
        yield server


@pytest.fixture
def watched(open_trial, hook):
    """Two of the cameras are the rig's own."""

    def open_rig(since=START, **sections):
        camera = {"driver": "simulated", "reference": {"mm_per_px": MM_PER_PX}}
        live = {"n1": camera, "n2": camera}
        rig = open_trial(live, alerts={"notify": [hook.url("/hook")]}, **sections)
        begin_watching(rig.page.store, since)
        return rig

    return open_rig


def turn(rig, now, **alerts):
    """As a daemon that has just started."""
    config = rig.page.config.model_copy(update={"alerts": rig.page.config.alerts.model_copy(update=alerts)})
    with Store(rig.page.store.folder) as store:
        assert update(store, now, PhotoWork(config), DaemonWork(SetClock(now))).failures == []
        return deliver(store, config, now, UTC, by_hand=True)


def weekly(hook):
    return [one for one in hook.messages("/hook") if one["title"].endswith("the week")]


def test_it_comes_once_with_each_zone_and_a_chart(watched, hook):
    rig = watched()
    turn(rig, MONDAY - HOUR)
    assert weekly(hook) == []
    for now in (LAST_PHOTO, LAST_PHOTO + HOUR):  # the rig was off on Monday
        turn(rig, now)
    (message,) = weekly(hook)
    assert message["title"] == "house-1: the week" and len(message["attachments"]) == 1
    assert base64.b64decode(message["attachments"][0]["base64"]).startswith(b"\x89PNG")
    said = message["message"]
    assert said.startswith("1 June to 7 June") and "south" not in said  # which no camera of the rig's own sees
    assert "grew by 0.4" in said and "The target of 16 mm by 29 June needed 0.3" in said
    assert "had no known problem on Thursday at 21:00" in said and "Thirsty on 0 of" in said
    assert "Watered 2 times: 60 litres." in said
    assert "weekly" not in {alert.kind for alert in ask(rig.page.store, alerts_between)}


def test_a_long_outage_brings_only_the_latest_and_stale_data_is_not_called_well(watched, hook):
    rig = watched()
    hook.down.add("/hook")
    for week in (0, 1):
        assert turn(rig, MONDAY + 7 * week * DAY)
    hook.down.clear()
    turn(rig, MONDAY + 8 * DAY)
    turn(rig, MONDAY + 36 * DAY)  # after a stop of four weeks
    late, after_stop = weekly(hook)
    assert late["title"].startswith("Delayed") and late["message"].startswith("8 June to 14 June")
    assert "from 7 June to 11 June only" in late["message"] and "n1 had 24 of 42 photos" in late["message"]
    assert after_stop["message"].startswith("6 July to 12 July") and "growth is unknown" in after_stop["message"]
    for said in (late["message"], after_stop["message"]):
        assert "needs a look" in said and "no current advice for north" in said and "no known problem" not in said


def test_it_can_be_turned_off_and_waits_for_a_watched_week_of_growing_vines(watched, hook):
    rig = watched(since=MONDAY - DAY)  # the photos before that were imported
    turn(rig, MONDAY)
    hook.down.add("/hook")
    turn(rig, MONDAY + 7 * DAY)
    hook.down.clear()
    turn(rig, MONDAY + 8 * DAY, weekly=False)  # drops the one that waits
    turn(rig, MONDAY + 14 * DAY, weekly=False)
    diary.add_note(rig.page.store, MONDAY + 14 * DAY, None, NoteKind.PICKED)
    turn(rig, MONDAY + 15 * DAY)
    assert weekly(hook) == [] and hook.messages("/hook")


def test_the_page_turns_it_off_and_on(site, hook):
    rig = site(script=["photo"], alerts={"notify": [hook.url("/hook")]})
    rig.page.daemon.wake = lambda: None
    for word, is_on in (("off", False), ("on", True)):
        page = rig.client.post("/setup/alerts/weekly", data={"weekly": word}, follow_redirects=True)
        assert f"message is {word}" in words(page) and load_config(rig.page.config_path).alerts.weekly == is_on


def test_a_controller_on_the_broker_does_not_get_it(watched, hook, mosquitto):
    rig = watched(mqtt={"host": "127.0.0.1", "port": mosquitto.port})
    raise_weekly_message(rig.page.store, MONDAY)
    with subscribed(mosquitto.port) as (_, messages):
        assert deliver(rig.page.store, rig.page.config, MONDAY, UTC) == []
    assert len(weekly(hook)) == 1 and messages and not any(b"weekly" in one.payload for one in messages)


def test_the_week_is_local_also_when_the_clocks_change():
    paris = ZoneInfo("Europe/Paris")
    week = Week.told_at(datetime.fromisoformat("2026-03-30 06:00Z"), paris)
    assert (week.first, week.end.timestamp() - week.start.timestamp()) == (date(2026, 3, 23), 167 * 3600)
    assert Week.told_at(datetime.fromisoformat("2026-03-30 05:59Z"), paris).first == date(2026, 3, 16)


def test_the_words_count_only_what_was_judged():
    assert thirst_in_words([State.OK] * 7) == "Thirsty on 0 of 7 days."
    assert thirst_in_words([State.IRRIGATE, State.WATCH, State.UNKNOWN]) == (
        "Thirsty on 1 of 2 days, with first signs of thirst on 1. 5 of the 7 could not be judged."
    )
    assert thirst_in_words([State.RIPENING] * 7) == "The berries are ripening. No day could be judged for thirst."
    widths = SizeChange(date(2026, 6, 7), date(2026, 6, 14), 14, 15)
    for target, said in (
        ({"width_mm": 18, "by": "5 July"}, "needed 1.00 mm"),
        ({"width_mm": 18, "by": "10 June"}, "3.0 mm short"),
        ({"width_mm": 15}, "have reached"),
    ):
        assert said in against_target(TargetSettings.model_validate(target), widths)
