"""A trial's result, its tables and its charts, from one stored trial of six vines."""

import base64
import csv
import html
import io
import re
from datetime import datetime
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from monitor.record import diary
from monitor.record.fruit.result import TrialQuantity, trial_result
from tests.fakes.fruit import bunch_of, column, configure, store_views, table, true_width_mm
from tests.fakes.pages import words
from tests.fakes.rigs import HOUR, START, ask
from tests.fakes.trial import BERRIES, DAYS, GROWTHS_PCT, size_pct

DAY = 24 * HOUR


def findings(rig, first_day=0, end_day=DAYS):
    (comparison,) = ask(rig.page.store, trial_result, START + first_day * DAY, START + end_day * DAY)
    assert (comparison.treatment, comparison.control) == ("=déficit <i>", "Control")
    return {one.quantity: one for one in comparison.findings}


def test_the_result_is_the_true_difference_over_the_chosen_days(six_vines):
    found = findings(six_vines)
    area, water = found[TrialQuantity.AREA_GROWTH_PCT], found[TrialQuantity.WATER_LITRES]
    assert (area.treatment.mean, area.control.mean) == pytest.approx((4, 10), abs=0.3)
    assert -8 < area.difference.low < -6 < area.difference.high < -4
    assert found[TrialQuantity.GROWTH_MM_PER_DAY].difference.value == pytest.approx(-14.3 * 0.029 / 10, rel=0.1)
    assert (water.difference.value, water.treatment.vines) == (-42, 2)  # two zones, though three vines
    assert TrialQuantity.STRESS in found and not found[TrialQuantity.WIDTH_MM].left_out
    later = findings(six_vines, first_day=5)
    assert later[TrialQuantity.AREA_GROWTH_PCT].difference.value == pytest.approx(-2.9, abs=0.3)
    assert later[TrialQuantity.WATER_LITRES].difference.value == -21
    assert set(findings(six_vines, first_day=DAYS - 1)) == {TrialQuantity.WIDTH_MM, TrialQuantity.STRESS}
    assert findings(six_vines, DAYS, DAYS + 5) == {}


def test_a_vine_that_was_lost_is_named_and_the_others_go_on(six_vines):
    diary.exclude_period(six_vines.page.store, "s2", START + 4 * DAY, START + DAYS * DAY)
    area = findings(six_vines)[TrialQuantity.AREA_GROWTH_PCT]
    assert (area.last.day, area.treatment.vines, area.left_out) == (DAYS, 2, ["s2"])
    assert area.treatment.mean == pytest.approx(4, abs=0.3)


def test_compare_opens_with_the_result_and_saves_its_chart(six_vines):
    page = six_vines.client.get("/fruit/compare?quantity=shrinkage&by=groups")
    said = words(page)
    assert said.index("=déficit <i> against Control") < said.index("mm a day slower") < said.index("Daily shrinkage")
    assert "<i>" not in page.text and "same interval" in said
    saved = six_vines.client.get(html.unescape(re.search(r'href="([^"]*save=svg)"', page.text)[1]))
    assert saved.headers["Content-Disposition"].endswith("shrinkage_2026-06-01_2026-06-11.svg")
    assert "=déficit <i> (3 vines)" in ElementTree.fromstring(saved.data).itertext()
    for address in ("/fruit?save=svg", "/?save=svg&until=2026-06-11"):
        assert "Width, mm" in ElementTree.fromstring(six_vines.client.get(address).data).itertext()
    assert six_vines.client.get("/fruit/compare?from=2020-01-01&to=2020-01-02&save=svg").status_code == 404


def test_the_tables_say_where_a_row_belongs_and_how_well_it_is_known(six_vines):
    for name in ("days", "bunches", "berries", "berry-sizes"):
        rows = csv.DictReader(io.StringIO(six_vines.client.get(f"/data/{name}.csv?to=2026-06-01").text))
        places = {(row["zone"], row["vine"], row["group"]) for row in rows}
        assert len(places) == 6 and ("south", "s1 in south", "'=déficit <i>") in places
    days = [row for row in table(six_vines.page.store, "days") if row["growth_mm"] is not None]
    daily_pct = np.array([size_pct(row["series"], 24) - size_pct(row["series"], 0) for row in days])
    errors_mm = column(days, "growth_mm") - column(days, "width_mm") * daily_pct / 200
    assert len(days) > 50 and 0.5 < np.std(errors_mm / column(days, "growth_sd_mm")) < 1.5
    assert {row["usable_photos"] for row in days} == {6}
    bunches = [bunch_of(seed, BERRIES) for seed in range(500)]
    true_sd_mm = np.std([true_width_mm(bunch, np.mean(list(GROWTHS_PCT.values())) / 2) for bunch in bunches])
    assert np.mean(column(days, "width_sd_mm")) == pytest.approx(true_sd_mm, rel=0.25)


def test_suspects_offers_only_an_exclusion_that_changes_something(store, site):
    """Berry 3 is wrong an hour after a photo, which tracking sees, and a day after one, which only hindsight sees."""
    bunch, hours = bunch_of(count=8), [0, 1, 2, 3, 4, *range(24, 9 * 24, 24)]
    store_views(store, {hour: bunch.view(8 * (hour in (3, 96)) * (np.arange(8) == 3)) for hour in hours})
    client = site(**configure(store)).client
    assert [row["in_curve"] for row in table(store, "suspects")] == [False, True]
    page = client.get("/fruit/suspects")
    assert "1 still counts" in words(page) and words(page).count("It is already left out") == 1
    assert page.text.count("Exclude it from this photo") == 1
    promised_pct = float(re.search(r"by roughly ([\d.]+)", words(page))[1])
    before = column(table(store, "bunches"), "index_pct")
    client.post(re.search(r'action="(/fruit/exclude[^"]+)', page.text)[1])
    assert 0 < np.abs(column(table(store, "bunches"), "index_pct") - before).max() <= promised_pct
    assert "Nothing needs doing" in words(client.get("/fruit/suspects"))
    (berry_day, *_) = (row for row in table(store, "berry-days") if row["date"].day == 2)
    assert (berry_day["vine"], berry_day["group"], berry_day["area_sd_pct"]) == ("row", None, 0.5)


def test_the_report_opens_with_the_result_and_needs_no_other_file(six_vines, phone, tmp_path):
    (tmp_path / "report.html").write_bytes((report := six_vines.client.get("/data/report.html")).data)
    phone.goto((tmp_path / "report.html").as_uri())
    growth = phone.get_by_role("row", name="Growth in area").bounding_box()
    assert growth["y"] + growth["height"] < phone.viewport_size["height"]
    assert phone.evaluate("document.documentElement.scrollWidth") == phone.viewport_size["width"]
    said = phone.inner_text("main")
    assert re.search(r"they grew by [34] to 1[01]\s% in area", said) and "s3 (=déficit <i>)" in said
    assert re.findall(r"\w+_\w+|[{}\[\]]", said) == []
    addresses = set(re.findall(r'(?:href|src)="(?!data:)([^"]*)', report.text))
    assert len(addresses) > 10 and all(one[0] == "#" and phone.locator(one).count() == 1 for one in addresses)
    (webp,) = re.findall('data:image/webp;base64,([^"]+)', report.text)
    assert Image.open(io.BytesIO(base64.b64decode(webp))).n_frames == DAYS
    assert phone.locator(".time-lapse").evaluate("picture => picture.naturalWidth") == 480


def test_data_leads_with_three_tables_that_a_spreadsheet_can_plot(six_vines):
    openpyxl = pytest.importorskip("openpyxl")
    addresses = re.findall(r'href="(/data/[^"]+xlsx)', six_vines.client.get("/data").text)
    assert addresses[:3] == ["/data/days.xlsx", "/data/bunches.xlsx", "/data/berry-sizes.xlsx"]
    book = openpyxl.load_workbook(io.BytesIO(six_vines.client.get("/data/days.xlsx?from=2026-06-09").data))
    heading, *rows = book["days"].values
    expected = list(csv.DictReader(io.StringIO(six_vines.client.get("/data/days.csv?from=2026-06-09").text)))
    assert list(heading) == list(expected[0]) and len(rows) == len(expected) == 18
    last = dict(zip(heading, rows[-1], strict=True))
    assert (last["date"], last["zone"], last["group"]) == (
        datetime.fromisoformat("2026-06-11"),
        "côté <b>",
        "=déficit <i>",
    )
    assert last["width_mm"] == float(expected[-1]["width_mm"]) and last["soil_kpa"] is None
