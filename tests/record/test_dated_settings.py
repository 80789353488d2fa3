"""A setting is for the view in which it was entered."""

import shutil
from pathlib import Path

import pytest
from sqlalchemy import func, select, update

from monitor.record.berries import retracking
from monitor.store.tables import PhotoRow, SetupRow, ViewSettingRow
from tests.fakes.pages import chart
from tests.fakes.rigs import derive_again, exported, write_config

WEST, EAST = {"name": "west", "region": [0, 0, 120, 190]}, {"name": "east", "region": [120, 0, 290, 190]}


@pytest.fixture
def configure(tmp_path):
    return lambda **view: write_config(tmp_path, cameras=[{"name": "row", "driver": "import", **view}])


def scales(cli):
    return [float(row["mm_per_px"]) if row["mm_per_px"] else None for row in exported(cli, "photos")]


def index(cli):
    return [row["index_pct"] for row in exported(cli, "bunches")]


@pytest.mark.parametrize("corrected_mm", [20, 39.6])
def test_a_corrected_size_holds_at_once_for_the_whole_view_and_never_moves_the_index(
    lapse, cli, configure, corrected_mm
):
    hours = range(0, 60, 6)
    configure(reference={"marker_mm": 40})
    lapse(hours[:6])
    before, true_mm_per_px = index(cli), scales(cli)[0] * corrected_mm / 40
    configure(reference={"marker_mm": corrected_mm})
    assert scales(cli) == pytest.approx([true_mm_per_px] * 6) and index(cli) == before
    lapse(hours[6:])
    assert scales(cli) == pytest.approx([true_mm_per_px] * 10)
    assert list(map(float, index(cli))) == pytest.approx([0] * 10, abs=1e-6)
    assert {row["reference"] for row in exported(cli, "photos")} == {"ok"}


def widths(cli):
    return [float(row["width_mm"]) for row in exported(cli, "bunches")]


@pytest.mark.parametrize("entered", ["before it is put up", "at once", "four days later"])
def test_a_new_marker_leaves_past_widths_alone_and_puts_no_step_in_the_index(lapse, cli, store, configure, entered):
    hours, new = range(0, 162, 18), {"marker_mm": 60, "since": "2026-06-03 00:30"}
    configure(reference={"marker_mm": 40})
    lapse(hours[:2])
    if entered == "before it is put up":
        configure(reference=new)
    lapse(hours[:3])
    before = widths(cli)
    if entered == "at once":
        configure(reference=new)
    lapse(hours[3:], cell_px=18)
    configure(reference=new)
    assert widths(cli)[:3] == pytest.approx(before, rel=1e-9)
    assert widths(cli) == pytest.approx([before[0]] * 9, rel=0.005)
    assert list(map(float, index(cli))) == pytest.approx([0] * 9, abs=1e-6)
    assert {row["reference"] for row in exported(cli, "photos")} == {"ok"}
    derived = exported(cli, "bunches")
    derive_again(store)
    assert exported(cli, "bunches") == derived


@pytest.mark.parametrize("kept", [{"since": "2026-06-01 02:30"}, {}], ids=["with since", "since removed"])
def test_a_correction_reaches_back_only_to_when_its_marker_was_put_up(lapse, cli, configure, kept):
    configure(reference={"marker_mm": 40})
    lapse(range(3))
    configure(reference={"marker_mm": 60, "since": "2026-06-01 02:30"})
    lapse(range(3, 5), cell_px=18)
    before = widths(cli)
    configure(reference={"marker_mm": 66, **kept})
    assert widths(cli) == pytest.approx([*before[:3], *(1.1 * width for width in before[3:])], rel=1e-3)


def test_since_is_local_time_and_photos_of_a_marker_that_was_never_entered_get_no_millimetres(lapse, cli, tmp_path):
    camera = {"name": "row", "driver": "import", "reference": {"marker_mm": 60, "since": "2026-06-01 01:30"}}
    write_config(tmp_path, site={"timezone": "Asia/Tokyo"}, cameras=[camera])
    lapse(range(2))
    lapse(range(2, 4), cell_px=18)
    assert [scale is None for scale in scales(cli)] == [True, True, False, False]


@pytest.mark.parametrize("entered", ["before the next photo", "after some photos"])
def test_a_scale_entered_after_a_move_leaves_earlier_photos_alone(lapse, cli, store, configure, entered):
    configure(reference={"mm_per_px": 0.5})
    lapse(range(3))
    if entered == "after some photos":
        lapse(range(3, 5), zoom=1.25)
        assert scales(cli) == [0.5] * 3 + [None] * 2
        assert "millimetres are withheld" in cli("status").out
    configure(reference={"mm_per_px": 0.4})
    assert cli("status").code == 0
    lapse(range(3, 7), zoom=1.25)
    assert cli("reprocess").code == 0
    assert scales(cli) == [0.5] * 3 + [0.4] * 4 and "withheld" not in cli("status").out
    widths_mm = [float(row["diameter_mm"]) for row in exported(cli, "berries") if row["berry"] == "1"]
    assert widths_mm == pytest.approx([widths_mm[0]] * 7, rel=0.01)
    derive_again(store)
    assert scales(cli) == [0.5] * 3 + [0.4] * 4


def test_a_fixed_scale_that_still_holds_can_be_confirmed(lapse, cli, configure):
    configure(reference={"mm_per_px": 0.5})
    lapse(range(3))
    lapse(range(3, 5), shift_px=60)
    assert scales(cli)[-1] is None
    assert cli("note", "scale-checked").code == 0
    assert scales(cli) == [0.5] * 5 and "withheld" not in cli("status").out


def test_a_first_scale_and_first_regions_hold_for_all_of_an_imported_series(lapse, cli, configure):
    lapse(range(3))
    lapse(range(3, 5), shift_px=20)
    configure(reference={"mm_per_px": 0.5}, bunches=[WEST, EAST])
    assert scales(cli) == [0.5] * 5
    assert [(row["bunch"], row["berries"]) for row in exported(cli, "bunches")] == [("east", "4"), ("west", "4")] * 5


def test_new_boxes_get_their_history_without_measuring_and_keep_the_berries_numbers(lapse, cli, store, configure):
    configure(bunches=[WEST])
    lapse(range(4))
    numbers = {row["x_px"]: row["berry"] for row in exported(cli, "berries") if row["berry"]}
    for photo in store.archive.folder.glob("*/*/*"):
        photo.unlink()
    configure(bunches=[EAST, WEST])
    assert [row["bunch"] for row in exported(cli, "bunches")] == ["east", "west"] * 4
    assert numbers.items() < {row["x_px"]: row["berry"] for row in exported(cli, "berries")}.items()
    configure(bunches=[EAST | {"name": "west"}])  # the same name for other berries: one curve, and it is theirs
    assert {(row["bunch"], row["segment"], row["berries"]) for row in exported(cli, "bunches")} == {("west", "0", "4")}
    assert all(float(row["x_px"]) > 120 for row in exported(cli, "berries") if row["bunch"])
    assert {row["series"] for row in exported(cli, "days")} == {"west"}


@pytest.mark.parametrize("first_boxes", [[WEST], [WEST | {"region": [0, 0, 290, 190]}]])
def test_photos_that_come_with_new_boxes_are_tracked_once(lapse, cli, store, configure, monkeypatch, first_boxes):
    configure(bunches=first_boxes)
    lapse(range(3))
    configure(bunches=[EAST, WEST])
    hours, track_photo = [], retracking.track_photo
    monkeypatch.setattr(retracking, "track_photo", lambda *given: hours.append(given[1].hour) or track_photo(*given))
    lapse(range(3, 8))
    assert [hours.count(hour) for hour in range(4, 8)] == [1] * 4  # hour 3 dates the boxes
    as_it_went = exported(cli, "bunches")
    assert [(row["bunch"], row["berries"]) for row in as_it_went] == [("east", "4"), ("west", "4")] * 8
    derive_again(store)
    assert exported(cli, "bunches") == as_it_went


def test_boxes_drawn_just_after_a_move_are_for_the_new_view(lapse, cli, configure):
    configure(bunches=[WEST])
    lapse(range(3))
    before = exported(cli, "bunches")
    configure(bunches=[{"name": "moved", "region": [60, 0, 290, 190]}])
    assert cli("status").code == 0
    lapse(range(3, 5), shift_px=60)
    assert exported(cli, "bunches")[:3] == before
    assert [(row["bunch"], row["berries"]) for row in exported(cli, "bunches")[3:]] == [("moved", "8")] * 2


def test_another_configuration_changes_only_what_it_names(lapse, cli, configure, tmp_path):
    configure(reference={"mm_per_px": 0.5}, bunches=[WEST])
    lapse(range(2))
    before = exported(cli, "berries")
    (tmp_path / "other.yaml").write_text("site: {name: elsewhere}")
    assert cli("--config", "other.yaml", "status").code == 0
    (tmp_path / "config.yaml").unlink()
    assert exported(cli, "berries") == before


def test_days_stay_in_the_time_zone_of_their_import(lapse, cli, tmp_path):
    (tmp_path / "config.yaml").unlink()
    lapse(range(0, 30, 3), "--timezone", "Asia/Tokyo")
    days = exported(cli, "days")
    assert [row["date"] for row in days] == ["2026-06-01", "2026-06-02"]
    assert cli("reprocess").code == 0
    lapse([])
    assert exported(cli, "days") == days and len(exported(cli, "photos")) == 10


def test_a_berry_has_the_bunchs_corrections_everywhere(lapse, cli, site):
    lapse(range(0, 30, 3))
    lapse(range(30, 60, 3), zoom=1.025)
    sizes = [float(row["size_pct"]) for row in exported(cli, "berries") if row["berry"] == "1"]
    assert len(sizes) == 20 and max(sizes) - min(sizes) < 0.5
    days = [row for row in exported(cli, "berry-days") if row["berry"] == "1"]
    assert max(float(row["max"]) for row in days) - min(float(row["min"]) for row in days) < 0.5
    drawn = chart(site(cameras=[]).client, "/photos/1/berries/0").lines[0].values
    assert drawn == pytest.approx([size - sizes[0] for size in sizes], abs=1e-3)


def test_a_first_scale_across_a_move_is_used_but_questioned(lapse, cli, configure):
    lapse(range(3))
    lapse(range(3, 5), zoom=1.25)
    configure(reference={"mm_per_px": 0.5})
    assert scales(cli) == [0.5] * 5 and "covers both sides" in cli("status").out
    configure(reference={"mm_per_px": 0.4})
    assert scales(cli) == [0.5] * 3 + [0.4] * 2 and "none known" in cli("status").out


def test_a_scale_entered_after_a_second_move_that_was_noted_is_for_the_newest_view(lapse, cli, configure):
    configure(reference={"mm_per_px": 0.5})
    lapse(range(2))
    lapse(range(2, 4), zoom=1.25)
    assert cli("note", "moved", "--at", "2026-06-01 03:30").code == 0
    configure(reference={"mm_per_px": 0.625})
    assert cli("status").code == 0
    lapse(range(4, 6), zoom=0.8)
    assert scales(cli) == [0.5] * 2 + [None] * 2 + [0.625] * 2


@pytest.mark.parametrize(
    ("remedy", "before_the_move"), [(("restore", "saved.zip", "--replace"), 0.5), (("rebuild",), None)]
)
def test_after_a_loss_todays_scale_is_not_given_to_an_earlier_view(lapse, cli, configure, remedy, before_the_move):
    configure(reference={"mm_per_px": 0.5})
    lapse(range(2))
    assert cli("backup", "saved.zip").code == 0
    lapse(range(2, 4))
    configure(reference={"mm_per_px": 0.4})
    lapse(range(4, 7), zoom=1.25)
    Path("data/vinepulse.sqlite").unlink()
    assert cli(*remedy).code == 0
    assert scales(cli) == [before_the_move] * 4 + [0.4] * 3


def test_a_size_that_is_corrected_along_with_the_upgrade_holds_for_the_old_photos(lapse, cli, store, configure):
    configure(reference={"marker_mm": 40})
    lapse(range(3))
    halved = [scale / 2 for scale in scales(cli)]
    with store.writing() as session:  # as schema 0004 leaves it
        session.execute(update(PhotoRow).values(scale=None, scale_mm=None))
        session.query(ViewSettingRow).delete()
    configure(reference={"marker_mm": 20})
    lapse(range(3, 5))
    assert scales(cli) == pytest.approx(halved + halved[:2]) and "none known" in cli("status").out


def test_another_rigs_configuration_changes_nothing_and_the_same_one_is_stored_once(lapse, cli, store, tmp_path):
    write_config(tmp_path, cameras=[{"name": "row", "driver": "simulated"}])
    lapse(range(2))
    before = cli("status").out.partition("Problems")[0]
    (tmp_path / "other").mkdir()
    write_config(tmp_path / "other", site={"timezone": "Asia/Tokyo"}, cameras=[{"name": "b", "driver": "simulated"}])
    assert cli("--config", "other/config.yaml", "export", "gaps").code == 0
    assert "Give that file with --config" in cli("--config", "other/config.yaml", "rename", "row", "new").err
    with store.reading() as session:
        assert session.scalar(select(func.count(SetupRow.id))) == 1
    shutil.move(tmp_path / "config.yaml", tmp_path / "moved.yaml")
    assert before == cli("--config", "moved.yaml", "status").out.partition("Problems")[0]


def test_a_calliper_proposes_the_size_at_which_a_marker_agrees_with_it(lapse, cli, configure):
    configure(reference={"marker_mm": 40})
    lapse(range(3))
    (first, *_), at = widths(cli), exported(cli, "bunches")[0]["time"]
    assert "`marker_mm: 44`" in cli("note", "calliper", "--mm", str(1.1 * first), "--at", at).out
    configure(reference={"marker_mm": 44})
    said = cli("note", "calliper", "--mm", str(1.1 * first), "--at", at).out
    assert "+0 %" in said and "marker_mm" not in said
