import re
from datetime import timedelta

import pytest

from monitor.record.health.problems import report_problem
from tests.fakes.pages import banner, words
from tests.fakes.rigs import HOUR, START

OTHER_CAMERA = [{"name": "row-3", "driver": "simulated"}, {"name": "<b>row-7</b>", "driver": "simulated"}]


def test_green_needs_fresh_photos_but_no_daemon(site):
    rig = site("watered")
    fresh = rig.client.get("/")
    assert banner(fresh) == ("ok", "No water needed")
    assert "measured 20 minutes ago" in words(fresh) and "dawn of 8 Jun 2026, 05:5" in words(fresh)
    assert fresh.headers["Cache-Control"] == "no-store"
    rig.page.clock.time += 7 * HOUR
    stalled = rig.client.get("/")
    assert banner(stalled) == ("unknown", "No current advice")
    assert "taken 7 hours ago" in words(stalled)


@pytest.mark.parametrize("shift", [timedelta(days=400), timedelta(days=-3)])
def test_advice_far_from_the_clock_is_no_advice_but_its_curve_is_shown(site, shift):
    rig = site("watered", cameras=[])
    rig.page.clock.time += shift
    response = rig.client.get("/")
    assert banner(response) == ("unknown", "No current advice")
    assert "1 Jun 2026 to 8 Jun 2026" in words(response)


def test_a_problem_of_the_rig_takes_the_green_away(site):
    rig = site("watered", ["photo"])
    report_problem(rig.page.store, rig.page.clock.now(), "relay", "lamp", "The lamp cannot be switched off.")
    response = rig.client.get("/")
    assert banner(response) == ("unknown", "No water needed, but check the rig")
    assert "The lamp cannot be switched off." in words(response)


def test_a_zone_without_advice_outranks_a_watered_one_and_its_name_stays_text(site):
    response = site("watered", ["photo"], cameras=OTHER_CAMERA).client.get("/")
    assert banner(response) == ("unknown", "No current advice for <b>row-7</b>")
    assert "<b>" not in response.text


def test_thirst_comes_first_even_from_a_stopped_daemon(site):
    rig = site("thirsty", cameras=OTHER_CAMERA)
    response = rig.client.get("/")
    assert banner(response) == ("irrigate", "Water row-3")
    assert "It has stopped growing" in words(response)
    assert "normal 1\u20131.25" in words(response) and "taken as well watered" in words(response)
    rig.page.clock.time += 7 * HOUR
    assert banner(response := rig.client.get("/")) == ("irrigate", "Water row-3")
    assert "may be out of date" in words(response)


def test_a_bunch_that_is_only_on_record_has_no_say(site):
    response = site("thirsty", cameras=[{"name": "new", "driver": "simulated"}]).client.get("/")
    assert banner(response)[0] == "unknown"
    assert "row-3 (past)" in words(response) and "No camera watches row-3 now, and it was thirsty" in words(response)


def test_a_picked_zone_is_named_but_has_no_say(site):
    rig = site("watered", ["photo"], cameras=OTHER_CAMERA)
    rig.client.post("/diary", data={"kind": "picked", "subject": "<b>row-7</b>"})
    response = rig.client.get("/")
    assert banner(response) == ("ok", "No water needed")
    assert "Picked or dormant: <b>row-7</b>." in words(response)


def test_every_page_opens_with_nothing_stored(site):
    client = site(cameras=[]).client
    assert banner(client.get("/")) == ("unknown", "No photos yet")
    for path in ("/diary", "/setup", "/data", "/data/berries.csv"):
        assert client.get(path).status_code == 200


def test_a_first_start_speaks_of_no_dawn_that_is_still_to_come(site):
    rig = site(script=["photo"])
    for hour in (0, 2, 4, 5):
        rig.page.clock.time = START + hour * HOUR
        rig.cycle.shoot(even_if_taken=True)
        rig.cycle.catch_up()
        assert "dawn of" not in words(rig.client.get("/"))


def test_advice_that_is_ready_before_sunrise_does_not_date_itself_ahead(site):
    rig = site("thirsty")
    rig.page.clock.time -= 3 * HOUR
    assert "Advice from the photos of this night" in words(rig.client.get("/"))


def test_what_the_page_can_do_is_a_link_and_no_command(site):
    rig = site("watered", ["photo"])
    rig.cycle.catch_up()
    rig.page.clock.time += 30 * HOUR
    shown = rig.client.get("/")
    assert 'say so with <a href="/diary?kind=picked">' in shown.text and "try a test shot" in words(shown)
    assert not re.search("vinepulse (note|doctor)", shown.text)
    assert '"picked" selected' in rig.client.get("/diary?kind=picked").text


def test_in_winter_the_buds_come_forward_and_the_berries_step_back(site):
    rig = site("watered", ["photo"])
    assert (
        "Today Fruit Diary Set-up Data Buds" in words(summer := rig.client.get("/"))
        and "Last season" not in summer.text
    )
    rig.client.post("/diary", data={"kind": "dormant"})
    assert "Today Buds Fruit Diary" in words(winter := rig.client.get("/")) and "Last season's berries" in words(winter)
