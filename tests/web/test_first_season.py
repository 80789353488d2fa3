import json
import re

import pytest

from monitor.cli.status import advice_lines
from monitor.config.loading import load_config
from monitor.errors import InputError
from monitor.hand_readings import ByHand
from monitor.publish.delivering import deliver
from monitor.record import diary
from tests.fakes.pages import undo_address, words
from tests.fakes.receiver import retained
from tests.fakes.rigs import HOUR, START, ask, exported

NOON = "2026-06-07T12:00"


def add(rig, **fields):
    return rig.client.post("/check/reading?bunch=row-3", data={"at": NOON} | fields, follow_redirects=True)


def take_offer(rig, page):
    value = re.search(r'name="value" value="([^"]+)"', page.text)[1]
    return rig.client.post("/check/scale?bunch=row-3", data={"value": value}, follow_redirects=True)


def test_a_pressure_is_noted_once_drawn_and_undone(site, cli):
    rig = site("watered")
    page = add(rig, pressure="-4,5", unit="bar")
    assert "The chamber read -0.45 MPa, where" in words(page) and "when the vine is drier" in words(page)
    assert "already" in words(add(rig, pressure="0.45", unit="MPa"))
    assert "not fitted" in words(add(rig, pressure="0.8", bare_leaf="on"))
    assert "10 bar are 1 MPa" in words(add(rig, pressure="9", unit="MPa"))
    assert all(name in rig.client.get("/").text for name in ("bagged leaf", "bare leaf"))
    assert [day["date"] for day in exported(cli, "days") if day["chamber_mpa"]] == ["2026-06-07"]
    rig.client.post(undo_address(page))
    assert [(note["stem_mpa"], float(note["leaf_mpa"])) for note in exported(cli, "diary")] == [("", -0.8)]


def test_readings_come_from_a_file_and_the_command_alike(site, cli, tmp_path):
    site("thirsty")
    (file := tmp_path / "hand.csv").write_text("date,stem_mpa,calliper_mm\n2026-06-06,0.4,15\n2026-06-07,-0.45,\n")
    cli("import-sensors", str(file))
    cli("import-sensors", str(file))
    assert len(exported(cli, "diary")) == 3
    assert not any(day["stem_mpa"] for day in exported(cli, "days"))
    cli("note", "pressure", "--bar", "-7", "--at", "2026-06-10 13:00")
    days = {day["date"]: day for day in exported(cli, "days")}
    assert float(days["2026-06-10"]["stem_mpa"]) == pytest.approx(-0.7, abs=0.12)
    assert not days["2026-06-09"]["stem_mpa"] and float(days["2026-06-06"]["calliper_mm"]) == 15
    cli("import-sensors", str(file), "--undo")
    assert len(exported(cli, "diary")) == 1


def test_the_potential_and_the_daily_total_reach_the_servers(site, cli, influxdb, mosquitto):
    zone = {"name": "south", "bunches": ["row-3"], "timer": {"at": ["07:00"], "daily_minutes": 30}}
    rig = site(
        "thirsty", zones=[zone], influxdb=influxdb.settings(), mqtt={"host": "127.0.0.1", "port": mosquitto.port}
    )
    for day, mpa in (("06", "0.4"), ("07", "0.45"), ("10", "0.7")):
        add(rig, pressure=mpa, unit="MPa", at=f"2026-06-{day}T13:00")

    def published_mpa(now):
        assert deliver(rig.page.store, rig.page.config, now, rig.page.timezone) == []
        return json.loads(retained(mosquitto.port)["vinepulse/house-1/zones/south/numbers"])["stem_mpa"]

    today = exported(cli, "days")[-1]
    assert published_mpa(rig.page.clock.now()) == pytest.approx(float(today["stem_mpa"]), abs=0.01)
    about = f"about {float(today['stem_mpa']):.1f} MPa"
    assert about in words(rig.client.get("/")) and about in ask(rig.page.store, advice_lines, rig.page.clock.now())[0]
    (point,) = influxdb.rows("SELECT * FROM day ORDER BY time DESC LIMIT 1")
    for column in ("stem_mpa", "stem_mpa_low", "daily_minutes"):
        assert point[column] == pytest.approx(float(today[column]), abs=0.01)
    assert published_mpa(rig.page.clock.now() + 48 * HOUR) is None


def test_a_calliper_gives_a_rig_its_millimetres_and_a_later_one_checks_them(site, cli):
    rig = site("watered")
    page = take_offer(rig, add(rig, width="15.2"))
    assert "The calliper read 15.2 mm and the rig 15.2 mm" in words(page)
    assert "Correct the scale" not in words(page) and "Calliper not yet known" in words(page)
    rig.client.post("/diary/1/remove")
    page = add(rig, width="19")
    assert "or -20 %" in words(page) and "Calliper failed" in words(page)
    page = take_offer(rig, page)
    assert "and the rig 19.0 mm" in words(page) and "The rig said 15.2 mm before it knew" in words(page)
    assert "Calliper failed" in words(page)
    rig.client.post(undo_address(page))
    assert "and the rig 15.2 mm" in words(rig.client.get("/check"))


def test_the_download_holds_the_numbers_and_nothing_that_tells_whose_they_are(site):
    rig = site("watered")
    add(rig, pressure="0.5")
    answer = rig.client.get("/check/numbers.json")
    (checks,) = answer.json["bunches"]
    assert checks["Daily cycle"]["shrinkage_pct"] > 5 * checks["Noise"]["noise_pct"]
    assert [checks[name]["result"] for name in ("Daily cycle", "Watering")] == ["passed", "not yet known"]
    assert checks["Pressure chamber"]["readings"][0]["stem_mpa"] == -0.5
    assert not re.search("row-3|house-1|2026|UTC|latitude", answer.text)


def test_a_plan_in_megapascals_is_saved_and_shown_again(site):
    rig = site(zones=[{"name": "south", "bunches": ["row-3"], "plan": [{"stem_mpa": [-1.2, -0.9]}]}])
    form = rig.client.get("/watering?zone=south").text
    assert 'value="-1.2"' in form and 'name="in_mpa_0" value="yes" checked' in form
    version = re.search(r'name="version" value="([^"]+)"', form)[1]
    fields = {"version": version, "way": "hand", "plan": "own", "low_0": "-1.1", "high_0": "0,8", "in_mpa_0": "yes"}
    rig.client.post("/watering?zone=south", data=fields)
    assert str(load_config(rig.page.config_path).zones[0].plan[0].build().band) == "-1.1 to -0.8 MPa"


def test_a_reading_that_could_be_of_either_vine_is_refused(site):
    boxes = [{"name": "left", "region": [0, 0, 100, 120]}, {"name": "right", "region": [100, 0, 200, 120]}]
    rig = site(cameras=[{"name": "row-3", "driver": "simulated", "bunches": boxes}])
    for measure, value in ((ByHand.STEM, 0.9), (ByHand.CALLIPER, 15)):
        with pytest.raises(InputError, match="Say which it is for"):
            diary.add_reading(rig.page.store, START, None, measure, value)
        diary.add_reading(rig.page.store, START, "left", measure, value)
    assert "No usable photo" in words(rig.client.get("/check?bunch=left"))
    assert "The calliper read" not in words(rig.client.get("/check?bunch=right"))
