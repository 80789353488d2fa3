import re

from monitor.config.loading import load_config
from tests.fakes.pages import words
from tests.fakes.rigs import exported
from tests.fakes.soil import daily, store_sensors

ZONES = [{"name": "south", "bunches": ["row-3"], "watering": {"minutes": 20}}]


def test_the_page_and_the_report_draw_air_soil_and_waterings_under_the_curve(site, cli):
    rig = site("thirsty", zones=ZONES)
    assert "Soil" not in words(rig.client.get("/")) and "give 20 minutes: your own figure" in words(rig.client.get("/"))
    soil = daily([8] * 7 + [12, 17, 24, 31])
    store_sensors(rig.page.store, "south", soil_kpa=soil, temperature_c=daily([25] * 11), humidity_pct=daily([50] * 11))
    note = {"kind": "watered", "at": "2026-06-08T09:00", "minutes": "12", "litres": "7,5"}
    assert "12 min, 7.5 l" in words(rig.client.post("/diary", data=note, follow_redirects=True))
    for address in ("/", "/data/report.html"):
        response = rig.client.get(address)
        assert all(title in response.text for title in ("Dryness of the air (VPD), kPa", "Soil suction, kPa"))
        assert "12 min, 7.5 l 8 Jun 2026, 09:00 The vine was not thirsty, lasted" in words(response)
        assert "The cause is drying soil" in words(response)

    today = words(rig.client.get("/"))
    assert re.search(r"it was at [\d.]+ kPa at dawn", today) and len(re.findall(r"is at [\d.]+ kPa", today)) == 1
    assert "The berries first showed thirst at" in words(rig.client.get("/"))
    rig.client.post("/diary", data={"kind": "calibrated", "subject": "south"})
    assert "After veraison, the advice is to water at" in words(rig.client.get("/"))
    assert [row["kind"] for row in exported(cli, "diary")] == ["watered", "calibrated"]


def test_an_amount_that_could_be_misread_is_refused(site, cli):
    client = site().client
    for litres in ("1,500", "nan", "-2", "ten"):
        assert "plain number" in words(
            client.post("/diary", data={"kind": "watered", "litres": litres}, follow_redirects=True)
        )
    assert exported(cli, "diary") == []


def form_of(client, zone):
    version = re.search(r'name="version" value="(\w+)"', client.get(f"/watering?zone={zone}").text)[1]
    return {"version": version, "way": "timer", "at": "7:00, 13:00", "daily_minutes": "30", "plan": "none"}


def test_a_timer_and_a_plan_are_set_and_read_on_the_page(site):
    rig = site("thirsty")
    own = {"plan": "own", "day_0": "2", "month_0": "June", "low_0": "1,4", "high_0": "2.2", "max_daily_minutes": "90"}
    form = form_of(rig.client, "row-3") | own
    for _ in range(2):
        shown = words(rig.client.post("/watering?zone=row-3", data=form, follow_redirects=True))
        assert "set to 30 minutes a day, at 07:00, 13:00; its ceiling is 90" in shown and "another device" not in shown
    assert "The plan is a stress of 1.4 to 2.2. The vine is" in shown
    (zone,) = load_config(rig.page.config_path).zones
    assert (zone.bunches, zone.plan[0].start, zone.plan[0].stress) == (("row-3",), (6, 2), (1.4, 2.2))
    assert 'value="07:00, 13:00"' in rig.client.get("/watering?zone=row-3").text
    stale = rig.client.post("/watering?zone=row-3", data=form | {"daily_minutes": "40"})
    assert stale.status_code == 400 and "another device" in words(stale) and 'value="40"' in stale.text


def test_the_card_gives_the_total_and_takes_it_that_the_timer_was_set(site):
    timer = {"at": ["07:00", "13:00"], "daily_minutes": 30, "litres_per_minute": 0.5, "max_daily_minutes": 34}
    rig = site("thirsty", zones=[{"name": "south", "bunches": ["row-3"], "timer": timer, "plan": "mild"}])
    response = rig.client.get("/")
    assert "Give 34 minutes (17 litres) today" in words(response) and "I set the timer to 34 minutes" in words(response)
    assert "total for each day, min" in response.text and "No real vine has checked" in words(response)
    response = rig.client.post("/watering/total?zone=south", data={"daily_minutes": "34"}, follow_redirects=True)
    assert "The timer is set to 34 minutes" in words(response) and "I set the timer" not in words(response)


def test_a_refused_form_changes_nothing(site):
    rig = site(zones=[ZONES[0] | {"deficit_pct": 3}])
    before, form = rig.page.config_path.read_text(), form_of(rig.client, "south")
    limits = {"way": "both", "minutes": "20", "reports": "yes", "min_daily_minutes": "9", "max_daily_minutes": "50"}
    for wrong, why in (
        ({"at": "noon"}, "07:30"),
        ({"daily_minutes": ""}, "plain number"),
        ({"max_daily_minutes": "0"}, "the ceiling as a number above 0"),
        ({"daily_minutes": "3000"}, "minutes in a day as at most 1440"),
        ({"plan": "own", "month_0": "June", "low_0": "1.4", "high_0": "2"}, "both the day and the month"),
        (limits, "never both"),
    ):
        assert why in words(rig.client.post("/watering?zone=south", data=form | wrong))
    assert rig.page.config_path.read_text() == before and rig.client.get("/watering?zone=north").status_code == 404
    rig.client.post("/watering?zone=south", data=form | {"way": "hand", "plan": "mild"})
    assert "deficit_pct" not in rig.page.config_path.read_text() and "plan: mild" in rig.page.config_path.read_text()
