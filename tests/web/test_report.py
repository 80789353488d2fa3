import io
from datetime import date, datetime, timedelta
from itertools import cycle
from zoneinfo import ZoneInfo

import cv2
import numpy as np
import pytest
from PIL import Image
from sqlalchemy import update

from monitor.errors import InputError
from monitor.files import workbook
from monitor.record.setting_words import in_words
from monitor.store.record_tables import BunchRow
from monitor.web.report import time_lapse
from monitor.web.report.chapters import find_season
from tests.fakes import discs
from tests.fakes.pages import words
from tests.fakes.rigs import START, stored_photos


def frames_of(path):
    video = cv2.VideoCapture(str(path))
    return [video.retrieve()[1] for _ in iter(video.grab, False)]


def test_the_time_lapse_dates_each_frame_and_passes_over_damaged_and_resized_photos(site, cli, tmp_path):
    store = site("watered").page.store
    files = [store.folder / "photos" / photo.path for photo in stored_photos(store)]
    files[0].write_bytes(b"damaged")
    files[1].unlink()
    cv2.imwrite(str(files[5]), np.zeros((333, 111, 3), np.uint8))
    outcome = cli("report", tmp_path / "out", "--to", "2026-06-01")
    assert outcome.code == 0 and outcome.err == ""
    video, report = outcome.out.split()
    assert sorted(map(str, (tmp_path / "out").iterdir())) == [report, video]
    first, second, *rest = frames_of(video)
    assert len(rest) == 8 and first.shape == (288, 480, 3)
    x, y, _ = discs.DISCS[-1]
    assert first[round(2.4 * y), round(2.4 * x), 2:0:-1] == pytest.approx([110, 200], abs=12)
    stamped = np.abs(first[:32, :200].astype(int) - second[:32, :200]).max(axis=(0, 2)) > 128
    assert stamped[130:].any() and not stamped[:120].any()  # the hour differs, and the day does not


def test_a_long_time_lapse_takes_one_photo_a_day(site, cli, monkeypatch):
    site("watered")
    monkeypatch.setattr(time_lapse, "MOST_FRAMES", 50)
    assert len(frames_of(cli("report").out.split()[0])) == 8


def test_a_season_ends_at_a_winter(site):
    page = site("watered").page
    with page.store.writing() as session:
        session.execute(update(BunchRow).where(BunchRow.time == START).values(time=START - timedelta(days=200)))
    last_year, june_1, june_8 = date(2025, 11, 13), date(2026, 6, 1), date(2026, 6, 8)
    for asked, expected in (
        ((None, None), (june_1, june_8)),
        ((date(2025, 1, 1), None), (last_year, last_year)),
        ((None, date(2026, 1, 1)), (last_year, last_year)),
        ((date(2025, 1, 1), june_1), (last_year, june_1)),
    ):
        season = find_season(page.store, page.timezone, *asked)
        assert (season.first, season.last) == expected


def test_a_report_that_cannot_be_made_says_why(site, cli):
    assert "Nothing is stored" in cli("report").err
    site("watered")
    for arguments, cause in (
        (["--from", "2030-01-01"], "No berries were measured in those days"),
        (["--to", "June"], "is not a date"),
        (["config.yaml"], "is a file"),
    ):
        outcome = cli("report", *arguments)
        assert outcome.code == 1 and cause in outcome.err


@pytest.mark.parametrize(
    ("dates", "summary"),
    [
        (
            "",
            "Vinepulse measured the berries of row-3 in 125 photos, and they grew by 10 % in area. It called for water "
            "on 2 of the 5 days that could be judged, first on 10 June. On the last day, 11 June, row-3 needed water.",
        ),
        ("?to=2026-06-08", "On the 2 days that could be judged it never called for water. On the last day, 8 June,"),
        (
            "?to=2026-06-03",
            "None of the 3 days could be judged for thirst. On the last day, 3 June, Vinepulse was still",
        ),
    ],
)
def test_the_report_opens_with_three_sentences_and_explains_its_words(site, dates, summary):
    report = site("thirsty").client.get(f"/data/report.html{dates}")
    assert summary in words(report) and "Deficit is how far" in words(report) and "<script" not in report.text


def test_a_time_lapse_of_noise_is_made_small_enough_to_mail(monkeypatch):
    monkeypatch.setattr(time_lapse, "ANIMATION_BYTES", 30_000)
    noise = np.random.default_rng(0).integers(0, 256, (4, 180, 240, 3), np.uint8)
    webp = time_lapse._webp(list(map(Image.fromarray, noise)))
    assert 10_000 < len(webp) <= 30_000 and Image.open(io.BytesIO(webp)).n_frames == 4


def test_settings_are_given_in_words():
    zone = {"bunches": ["row_3"], "deficit_pct": 0.0, "soil": {"topic": "a/b", "dry_kpa": 40.0}, "new_key_days": 2}
    assert in_words(zone) == "bunches row_3; soil probe (dry at 40 kPa); new key 2 days"


def test_a_workbook_has_local_times_and_keeps_text_as_text(monkeypatch):
    openpyxl = pytest.importorskip("openpyxl")
    texts = ["=1+1", "{=A1}", "http://example.org", "Mourvèdre 葡萄", "007", "<r>&</r>"]
    rows = [{"time": START, "text": text, "size": size} for text, size in zip(texts, cycle([np.nan, 1.5]))]
    arguments = "diary", dict.fromkeys(rows[0], ""), rows, ZoneInfo("Europe/Paris")
    _, *cells = openpyxl.load_workbook(io.BytesIO(workbook.workbook(*arguments)))["diary"]
    assert [(text.value.strip(), text.data_type, text.hyperlink) for _, text, _ in cells] == [
        (text, "s", None) for text in texts
    ]
    assert [cell.value for cell in cells[1][::2]] == [datetime.fromisoformat("2026-06-01 02:00"), 1.5] and cells[0][
        2
    ].value is None
    monkeypatch.setattr(workbook, "MOST_ROWS", 5)
    with pytest.raises(InputError, match="Choose fewer days"):
        workbook.workbook(*arguments)
