import io
import re
from datetime import timedelta

import numpy as np
import pytest
from PIL import Image
from sqlalchemy import delete, update

from monitor.measure.photos import read_photo
from monitor.readings import NoteKind
from monitor.record import diary
from monitor.store.record_tables import BunchRow
from monitor.store.tables import BerryRow
from monitor.web.pictures import upright_size
from tests.fakes.pages import chart, marks, runs, targets, words
from tests.fakes.painted import DRY_FORTNIGHT
from tests.fakes.rigs import HOUR, START, derive_again, stored_photos


def test_the_curve_holds_the_index_its_noise_the_nights_the_diary_and_the_alerts(site):
    rig = site("thirsty", site={"timezone": "Europe/Paris", "latitude": 0, "longitude": 0})
    diary.add_note(rig.page.store, START + 30 * HOUR, None, NoteKind.SPRAYED, "</script><b>sulphur")
    drawn, page = chart(rig.client), rig.client.get("/").text
    truth = [DRY_FORTNIGHT.size_pct(START + 2 * n * HOUR) - DRY_FORTNIGHT.size_pct(START) for n in range(125)]
    assert (
        drawn.lines[0].values == pytest.approx(100 * np.expm1(np.array(truth) / 100), abs=0.4) and len(runs(page)) == 1
    )
    assert all((drawn.bands[0].high > drawn.bands[0].low)[1:])
    night = [span for span in drawn.spans if span.name == "night"][1]
    assert [(time_s - START.timestamp()) // 3600 for time_s in (night.start_s, night.end_s)] == [18, 29]
    texts = [target[2] for target in targets(page)]
    assert texts[0] == "1 Jun, 02:00: size 0.00 %" and "2 Jun, 08:00: sprayed </script><b>sulphur" in texts
    assert "<b>" not in page
    assert "irrigate" in [mark.label for mark in marks(drawn, "alert")]
    assert drawn.spans[-1].name == "irrigate"


def test_no_line_crosses_a_gap_a_new_segment_or_an_excluded_period(site):
    rig = site("watered")
    with rig.page.store.writing() as session:
        session.execute(delete(BunchRow).where(BunchRow.time.between(START + 20 * HOUR, START + 30 * HOUR)))
        session.execute(update(BunchRow).where(BunchRow.time >= START + 100 * HOUR).values(segment=1))
        session.execute(update(BunchRow).where(BunchRow.time == START + 150 * HOUR).values(quality="fogged"))
    diary.exclude_period(rig.page.store, None, START + 60 * HOUR, START + 70 * HOUR)
    assert [len(run) for run in runs(rig.client.get("/").text)] == [10, 14, 15, 38]
    left_out = [mark.text for mark in marks(chart(rig.client), "left out")]
    assert left_out == ["left out, excluded"] * 5 + ["left out, fogged"]


def test_paging_jumps_over_a_winter_and_back(site):
    rig = site("watered")
    with rig.page.store.writing() as session:
        session.execute(update(BunchRow).where(BunchRow.time == START).values(time=START - timedelta(days=300)))
    response = rig.client.get("/")
    for label, shown in (("Earlier", "5 Aug 2025 to 5 Aug 2025"), ("Later", "to 8 Jun 2026")):
        response = rig.client.get(re.search(f'title="{label}" href="([^"#]+)', response.text)[1])
        assert shown in words(response)


def test_a_berry_has_its_own_history_without_its_doubtful_sightings(site):
    rig = site("watered")
    with rig.page.store.writing() as session:
        session.execute(update(BerryRow).filter_by(photo_id=5, position=2).values(quality="hidden"))
        session.execute(update(BerryRow).filter_by(photo_id=9, position=2).values(major_px=BerryRow.major_px * 1.1))
        session.execute(update(BerryRow).filter_by(photo_id=12, position=2).values(major_px=BerryRow.major_px * 1.02))
    derive_again(rig.page.store)
    drawn = chart(rig.client, "/photos/3/berries/2")
    own, bunch = dict(zip(drawn.lines[0].photo_ids, drawn.lines[0].values, strict=True)), [None, *drawn.lines[1].values]
    assert [(mark.text, mark.photo_id) for mark in marks(drawn, "left out")] == [
        ("left out, hidden", 5),
        ("left out, jumped", 9),
    ]
    assert not {5, 9} & own.keys()
    assert [own[photo] - bunch[photo] for photo in (11, 12)] == pytest.approx([0, 2], abs=0.5)


def test_a_photo_that_is_gone_or_damaged_keeps_its_outlines(site):
    rig = site("watered")
    gone, damaged, sound = (rig.page.store.folder / "photos" / one.path for one in stored_photos(rig.page.store)[:3])
    gone.unlink()
    damaged.write_bytes(b"no photo")
    for photo_id, said in ((1, "no longer in the archive"), (2, "Its file is damaged.")):
        response = rig.client.get(f"/photos/{photo_id}")
        assert response.text.count("<ellipse") == 8 and said in words(response)
        assert rig.client.get(f"/photos/{photo_id}/image.jpg").status_code == 404
    served = np.asarray(Image.open(io.BytesIO(rig.client.get("/photos/3/image.jpg").data)), float)
    assert np.abs(served - read_photo(sound)).mean() < 4


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_outlines_use_the_size_of_the_upright_photo(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.new("RGB", (40, 30)).save(path := tmp_path / f"turned.{suffix}", exif=exif)
    assert upright_size(path) == read_photo(path).shape[1::-1]


def test_odd_addresses_get_a_message(site):
    client = site("watered").client
    missing = ("/photos/999", f"/photos/{10**30}", "/photos/1/berries/99", "/data/x.csv", "/setup?camera=x")
    assert [client.get(path).status_code for path in missing] == [404] * len(missing)
    for until in ("tomorrow", "0001-01-01", "9999-12-31"):
        assert "is not a date" in words(client.get(f"/?until={until}"))
    assert "no photos of these days" in words(client.get("/?until=2020-01-01&days=x&bunch=y"))
