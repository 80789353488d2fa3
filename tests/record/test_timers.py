"""A timer's shots, its total for a controller, and a plan, as the rig's outlets get them."""

from datetime import timedelta

import pytest
from pydantic import ValidationError

from monitor.config.settings import Config
from monitor.readings import NoteKind
from monitor.record import diary
from monitor.record.berries.series import load_days
from monitor.record.snapshot import Bunch
from monitor.record.water.checks import water_problems
from monitor.record.water.given import known_since, water_given
from monitor.record.water.reports import Report, take_report
from monitor.record.water.summary import published_numbers
from monitor.record.water.timers import diary_entries
from tests.fakes.curves import curve, raised, store_index
from tests.fakes.rigs import HOUR, START, advise, ask, current_advice
from tests.fakes.soil import daily, store_sensors

TIMER = {"at": ["07:00", "13:00"], "daily_minutes": 30}
CONTROLLER = TIMER | {"reports": True, "min_daily_minutes": 10, "max_daily_minutes": 50}
THIRSTY = curve([6] * 8 + [-1.5] * 3)[: 10 * 24 + 9]
DAY = timedelta(days=1)


def config_with(**zone):
    return Config.model_validate(
        {
            "site": {"timezone": "UTC", "latitude": 0, "longitude": 0},
            "cameras": [{"name": "row", "driver": "simulated"}],
            "zones": [{"name": "south", "bunches": ["row"], **zone}],
            "mqtt": {"host": "127.0.0.1"},
        }
    )


def rig(store, sizes=THIRSTY, shots_until=None, **zone):
    """Returns its settings, and the time of its last photo."""
    config = config_with(**zone)
    advise(store, config, START)
    now = store_index(store, sizes, "row")
    for time in (START + day * DAY + hour * HOUR for day in range(12) for hour in (7, 13)):
        if zone.get("timer", {}).get("reports") and time < (shots_until or now):
            take_report(store, Report("south", 15, time=time), now)
    advise(store, config, now)
    return config, now


def numbers(store, now):
    return ask(store, published_numbers, current_advice(store, now)[0], now)


def problems(store, now):
    return {one.kind: one.reason for one in ask(store, lambda snapshot: list(water_problems(snapshot, now)))}


def test_a_routine_shot_leaves_the_alarm_standing_and_an_extra_watering_takes_it_down(store):
    _, now = rig(store, timer=CONTROLLER)
    store_sensors(store, "south", soil_kpa=raised(daily([8] * 7 + [12, 20, 30, 40]), -30, 10.29)[: len(THIRSTY)])
    (advice,) = current_advice(store, now)
    assert advice.state == "irrigate" and "Give 50 minutes today" in advice.reason
    assert [len(entry) for entry in ask(store, diary_entries)] == [2] * 10 + [1]
    diary.add_note(store, now, "south", NoteKind.WATERED, minutes=40)
    assert current_advice(store, now)[0].state == "watch"


def test_the_controller_gets_the_total_only_while_the_advice_is_current(store):
    _, now = rig(store, timer=CONTROLLER)
    fresh = numbers(store, now)
    assert (fresh["daily_minutes"], fresh["next_minutes"]) == (50, None) and fresh["daily_valid_until"] > now
    assert numbers(store, now + 4 * HOUR)["daily_minutes"] is None


@pytest.mark.parametrize("lacking", ["min_daily_minutes", "max_daily_minutes"])
def test_it_gets_none_without_a_floor_and_a_ceiling(store, lacking):
    _, now = rig(store, timer=CONTROLLER | {lacking: None})
    assert current_advice(store, now)[0].dose.daily_minutes > 30 and numbers(store, now)["daily_minutes"] is None


def test_it_gets_no_estimate_from_the_weather(store):
    config, now = rig(store, curve([6] * 9)[:-12], timer=CONTROLLER)
    assert numbers(store, now)["daily_minutes"]
    diary.add_note(store, now - 2 * DAY, "south", NoteKind.VERAISON)
    advise(store, config, now)
    assert "only an estimate" in current_advice(store, now)[0].reason and numbers(store, now)["daily_minutes"] is None


def test_a_shot_that_the_controller_does_not_report_is_a_problem_until_the_next_comes(store):
    _, now = rig(store, shots_until=START + 10 * DAY, timer=CONTROLLER)
    assert "missed-shot" not in problems(store, now - HOUR / 2)
    assert "the shot of 2026-06-11 at 07:00" in problems(store, now)["missed-shot"]
    take_report(store, Report("south", 15, time=now + 5 * HOUR), now + 6 * HOUR)
    assert "missed-shot" not in problems(store, now + 6 * HOUR)


def test_a_timer_that_is_set_anew_keeps_its_past(store):
    _, now = rig(store, timer=TIMER)
    before = [day.dose for day in ask(store, load_days, Bunch("row", "row"))]
    advise(store, config_with(timer=TIMER | {"daily_minutes": 60}), now)
    assert [day.dose for day in ask(store, load_days, Bunch("row", "row"))] == before and before[-1].daily


def described_late(store, *timers):
    """The last day's dose, after each timer has been saved in turn on the afternoon of that day."""
    _, now = rig(store, curve([6] * 12)[: 11 * 24 + 14])
    for number, timer in enumerate(timers, 1):
        advise(store, config_with(timer=timer), now + timedelta(minutes=number))
    return ask(store, load_days, Bunch("row", "row"))[-1].dose


@pytest.mark.parametrize("slips", [[], [TIMER | {"daily_minutes": 300}], [TIMER | {"daily_minutes": 40}, None]])
def test_a_slip_in_the_first_description_is_forgotten_and_nothing_is_saved_yet(store, slips):
    daily = described_late(store, *slips, TIMER).daily
    assert (daily.start, daily.yesterday, daily.saved) == (30, 30, 0)


def test_a_first_description_that_is_undone_leaves_no_total(store):
    assert described_late(store, TIMER, None) is None


def test_following_the_first_advice_is_no_slip_and_a_new_ceiling_holds_today(store):
    daily = described_late(store, TIMER, TIMER | {"daily_minutes": 18, "max_daily_minutes": 20}).daily
    assert (daily.start, daily.amount, daily.is_limited) == (30, 20, True)


def test_the_water_is_known_only_since_the_timer_was_described(store):
    _, now = rig(store)
    assert ask(store, known_since, "south", START) is None
    advise(store, config_with(timer=TIMER), now)
    assert ask(store, known_since, "south", START) == (now - 7 * DAY).replace(hour=0, minute=0)


def test_the_generous_watering_is_asked_for_once(store):
    config, sizes, alerts = config_with(timer=TIMER), curve([0.5] * 5), []
    for day in range(5):
        alerts += advise(store, config, store_index(store, sizes[max(24 * day - 16, 0) : 24 * day + 8], "row"))
    assert [alert.kind for alert in alerts] == ["generous"] and "Give 60 minutes today" in alerts[0].reason


def test_the_old_key_for_a_deficit_is_a_problem_and_hides_no_thirst(store):
    _, now = rig(store, deficit_pct=9)
    assert "plan: mild" in problems(store, now)["old-setting"] and current_advice(store, now)[0].state == "irrigate"


@pytest.mark.parametrize(
    ("zone", "words"),
    [
        ({"timer": CONTROLLER, "watering": {"minutes": 20}}, "never both"),
        ({"timer": TIMER | {"at": ["07:00", "07:30"]}}, "an hour apart"),
        ({"timer": TIMER | {"at": ["7 am"]}}, "such as 07:30"),
        ({"timer": TIMER | {"daily_minutes": 900}}, "would still run"),
        ({"timer": CONTROLLER | {"max_daily_minutes": 20}}, "ceiling is less"),
        ({"plan": "strong"}, "write `mild`"),
        ({"plan": [{"stress": [2.2, 1.4]}]}, "lower figure"),
        ({"plan": [{"from": "20 June", "stress": [1.4, 2.2]}] * 2}, "the same day"),
    ],
)
def test_settings_that_cannot_be_meant_are_refused(zone, words):
    with pytest.raises(ValidationError, match=words):
        config_with(**zone)


@pytest.mark.parametrize("reports", [False, True])
def test_the_water_given_counts_each_shot_once_and_gives_no_part_as_the_total(store, reports):
    rig(store, THIRSTY[:72], timer=TIMER | {"reports": reports, "litres_per_minute": 2})
    diary.add_note(store, START + 20 * HOUR, "south", NoteKind.WATERED, minutes=40)
    diary.add_note(store, START + 44 * HOUR, "south", NoteKind.WATERED, litres=5)
    assert ask(store, water_given, "south", START, START + DAY) == (3, 70, 140, not reports)
    assert ask(store, water_given, "south", START, START + 2 * DAY) == (6, None, 205, not reports)
