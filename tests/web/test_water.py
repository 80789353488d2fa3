import re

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
