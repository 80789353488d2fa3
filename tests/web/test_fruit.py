import html
import io
import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image
from playwright.sync_api import expect

from monitor.config.loading import load_config
from monitor.readings import DAY_S, NoteKind
from monitor.record import diary
from monitor.record.fruit.days import seasons_of
from monitor.record.snapshot import Bunch, reading
from monitor.store.database import Store
from monitor.web.fruit.seasons import earlier_seasons, view_season
from tests.fakes.fruit import MM_PER_PX, bunch_of, coloured, column, configure, store_views, table
from tests.fakes.pages import chart, runs, words
from tests.fakes.phone import press
from tests.fakes.rigs import HOUR, START

YEAR_H = 365 * 24
ZONES = [
    {"name": "south", "bunches": ["row", "b"], "group": "<i>dry", "target": {"width_mm": 20, "by": "29 June"}},
    {"name": "north", "bunches": ["c"], "group": "wet"},
]


def grow(store):
    """On `row`, berry 5 drops and one outline is wrong; it ripened two days later than a year before."""
    own = np.arange(12)
    for start_h, turns, pictures in ((-YEAR_H, own / 2, False), (0, own / 2 + 2, True)):
        bunch, views = bunch_of(start_h == 0, 12), {}
        for hour in range(4, 10 * 24, 8):
            view = bunch.view(hour / 12 + 12 * (hour == 100) * (own == 3), (own != 5) | (hour < 150))
            views[start_h + hour] = coloured(view, turns < hour // 24)
        store_views(store, views, pictures=pictures)
    for seed, name in enumerate("bc", 2):
        bunch = bunch_of(seed, 6)
        store_views(store, {hour: bunch.view(hour / 24) for hour in range(12, 10 * 24, 24)}, name)


@pytest.fixture
def trial(site, tmp_path, fill_once):
    """Ask for it before `store`."""

    def fill():
        with Store(tmp_path / "data") as store:
            grow(store)

    fill_once("two seasons", tmp_path / "data", fill)
    with Store(tmp_path / "data") as store:
        return site(**configure(store, ["row", "b", "c"], zones=ZONES))


def test_the_curve_is_in_millimetres_and_a_berry_keeps_its_zero(trial, store):
    today = "/?camera=row&bunch=row"
    rows = [row for row in table(store, "bunches") if row["bunch"] == "row" and row["time"] > START]
    for query, heading, name in (("", "Width, mm", "width_mm"), ("&unit=pct", "Change in area, %", "area_change_pct")):
        drawn = chart(trial.client, today + query)
        assert drawn.heading == heading and drawn.lines[0].values == pytest.approx(column(rows, name))
    said = words(trial.client.get(today))
    assert "mm a day to reach 20 mm by 29 June" in said and "has vanished or been covered" in said
    photo_id = chart(trial.client, today).lines[0].photo_ids[-1]
    berry = f"/photos/{photo_id}/berries/0"
    short, long = (chart(trial.client, f"{berry}?unit=pct&days={days}").lines for days in (3, 14))
    assert long[0].values[0] == 0 and short[0].values[0] > 10
    assert [line.values[-1] for line in short] == [line.values[-1] for line in long]
    shown_mm = float(re.search(r"Width ([\d.]+) mm", words(trial.client.get(berry)))[1])
    assert chart(trial.client, berry).lines[0].values[-1] == pytest.approx(shown_mm, abs=0.06)


def test_last_season_lies_behind_by_date_or_by_veraison(trial, store):
    def lead_days(by_veraison):
        with reading(store) as snapshot:
            season = seasons_of(snapshot, Bunch("row", "row"))[-1]
            view = view_season(snapshot, season, None, earlier_seasons(snapshot, season)[0], by_veraison=by_veraison)
        behind, own, target = view.chart.panels[0].lines
        assert (behind.name, list(target.values)) == ("row in 2025", [20, 20])
        return (behind.times_s[0] - own.times_s[0]) / DAY_S

    assert (lead_days(False), lead_days(True)) == (0, 2)
    diary.add_note(store, START + 8 * 24 * HOUR, "south", NoteKind.VERAISON)
    assert lead_days(True) == 5
    assert "with its veraison of 4 June" in words(trial.client.get("/fruit?camera=row&bunch=row&align=veraison"))


def test_damage_has_pictures_and_a_suspect_can_be_excluded(trial, store):
    def middles(address):
        sources = re.findall(r'<img src="(/fruit/close-up[^"]+)', trial.client.get(address).text)
        pictures = (Image.open(io.BytesIO(trial.client.get(html.unescape(one)).data)) for one in sources)
        return [sum(picture.getpixel((picture.width // 2,) * 2)) for picture in pictures]

    before, after = middles("/fruit?camera=row&bunch=row")
    assert before > 150 and after < 30
    address = "/fruit/suspects?camera=row&bunch=row"
    (suspect,) = (row for row in table(store, "suspects") if row["time"] > START)
    berry_page = re.search(r'href="(/photos/\d+/berries/\d+)', trial.client.get(address).text)[1]
    action = re.search(r'action="(/fruit/exclude[^"]+)', trial.client.get(berry_page).text)[1]
    assert len(middles(address)) == 1 and [trial.client.post(action).status_code for _ in "12"] == [302, 302]
    assert [(row["berry"], row["photo"]) for row in table(store, "exclusions")] == [(suspect["berry"], "100.jpg")]
    assert middles(address) == []
    for odd in ("/fruit/close-up/40.jpg", "/fruit/close-up/1.jpg?length=9", f"/fruit/close-up/40.jpg?length={10**12}"):
        assert trial.client.get(odd).status_code == 404


def test_groups_and_bunches_share_a_chart_on_the_page_and_in_the_report(trial, store, cli, tmp_path):
    page = trial.client.get("/fruit/compare").text
    assert "&lt;i&gt;dry (2 vines)" in page and "wet (1 vine)" in page and "<i>" not in page
    assert (
        trial.client.get("/fruit/compare?by=bunches&bunch=0&bunch=2&quantity=volume_mm3").text.count("line solid") == 2
    )
    assert "no such figure" in words(trial.client.get("/fruit/compare?from=2026-07-01&to=2026-06-01&quantity=x"))
    assert cli("exclude", "--berry", "2", "--camera", "b", "--reason", "<b>wasp").code == 0
    written = cli("report", "out", "--no-video")
    assert written.code == 0, written.err
    report = (tmp_path / written.out.strip()).read_text()
    said = " ".join(html.unescape(re.sub("<[^>]+>", " ", report)).split())
    for part in (
        *("The groups", "<i>dry (2 vines)", "The bunches side by side", "row in 2025", "50 % coloured 6 Jun 2026"),
        *(
            "measured with Vinepulse 0.",
            "first measured 50 photos, from 1 Jun 2026, 04:00 to 10 Jun 2026, 20:00",
            "b: berry 2. <b>wasp",
        ),
        *(
            f"scale of row since the first photo a fixed scale of {MM_PER_PX} mm a pixel",
            "target (width 20 mm; by 29 June)",
        ),
    ):
        assert part in said
    assert report.count("A close-up of the berry") == 2 and str(tmp_path) not in report
    assert re.search(r"row: On 2026-06-10 the median berry was 1\d\.\d mm wide", cli("status").out)


def test_the_pages_work_before_there_is_anything(site):
    client = site().client
    assert all("No berries" in words(client.get(f"/fruit{path}")) for path in ("", "/compare", "/suspects"))


def test_two_taps_give_the_scale(site, tab, tmp_path):
    rig = site("watered")
    tab.goto(rig.url() + "setup")
    tab.get_by_role("button", name="Tap a known distance").click()
    picture = tab.locator("#marking svg")
    box = picture.bounding_box()
    for share in (0.1, 0.9):
        picture.click(position={"x": share * box["width"], "y": box["height"] / 2})
    tab.get_by_label("The distance in mm").fill("80")
    with tab.expect_navigation():
        tab.get_by_role("button", name="Save the marks").click()
    assert load_config(tmp_path / "config.yaml").cameras[0].reference.mm_per_px == pytest.approx(0.5, rel=0.01)
    assert float(tab.get_by_label("Millimetres a pixel").input_value()) == pytest.approx(0.5, rel=0.01)
    assert chart(rig.client).heading == "Width, mm"


def test_the_citation_names_this_version():
    root = Path(__file__).parents[2]
    citation = yaml.safe_load((root / "CITATION.cff").read_text("utf-8"))
    assert f'version = "{citation["version"]}"' in (root / "pyproject.toml").read_text()


def test_a_phone_shows_the_pace_for_this_season_only(trial, store, phone):
    trial.page.clock.time = START + 10 * 24 * HOUR
    phone.goto(f"{trial.url()}fruit?camera=row&bunch=row")
    expect(phone.locator("main")).to_contain_text("mm a day to reach 20 mm by 29 June")
    phone.get_by_label("Season", exact=True).select_option(index=1)
    press(phone, "Show")
    expect(phone.locator("main")).to_contain_text("the median berry was")
    expect(phone.locator("main")).not_to_contain_text(re.compile("to reach 20 mm|The median berry is|is now"))


def test_a_phone_shows_no_fall_in_the_curve_where_the_camera_was_aimed_anew(site, store, phone):
    first, second = bunch_of(1), bunch_of(2, 12)
    store_views(store, {hour: (first if hour < 120 else second).view(hour / 6) for hour in range(0, 240, 6)})
    rig = site(**configure(store, ["row"]))
    rig.page.clock.time = START + 235 * HOUR
    phone.goto(f"{rig.url()}?unit=pct&days=14")
    before, after = runs(phone.locator("#curve").inner_html())
    assert after[0][1] <= before[-1][1]  # heights count downwards
