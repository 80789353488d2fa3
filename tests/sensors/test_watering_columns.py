"""The waterings in a file that is analysed."""

from zoneinfo import ZoneInfo

import pytest

from monitor.errors import InputError
from monitor.files.sensors import FileOptions, read_series_file


def read(folder, heading, cell_at):
    rows = (f"2026-06-{1 + hour // 24:02} {hour % 24:02}:00,{100 + hour / 7:.2f},{cell_at(hour)}" for hour in range(72))
    (folder / "in.csv").write_text("\n".join([f"time,diameter,{heading}", *rows]))
    return read_series_file(folder / "in.csv", FileOptions(ZoneInfo("UTC")))


@pytest.mark.parametrize(
    ("heading", "cell", "minutes", "litres"),
    [
        ("watered_minutes", 10, 10, None),
        ("Watered Minutes", 10, 10, None),
        ("watered_min", 10, 10, None),
        ("watered_minutes (s)", 600, 10, None),
        ("watered_liters", 4.5, None, 4.5),
    ],
)
def test_a_heading_is_read_as_it_is_typed(tmp_path, heading, cell, minutes, litres):
    found = read(tmp_path, heading, lambda hour: cell if hour % 24 == 7 else "")
    assert [(note.minutes, note.litres) for note in found.series["diameter"].notes] == [(minutes, litres)] * 3
    assert f"{heading} gives 3 waterings." in found.remarks


def test_a_timer_that_is_raised_shot_by_shot_is_no_meter(tmp_path):
    found = read(tmp_path, "watered_minutes", lambda hour: 10 + hour / 3 if hour % 24 in (7, 11, 15) else "")
    assert len(found.series["diameter"].notes) == 9


@pytest.mark.parametrize(
    ("cell_at", "cause"),
    [
        (lambda hour: 10 * (hour // 8), "like a meter's total"),
        (lambda hour: {7: 10, 31: 9999}.get(hour, ""), "9999 on 2026-06-02 at 07:00"),
        (lambda hour: {7: -10}.get(hour, ""), "-10 on 2026-06-01"),
    ],
)
def test_amounts_that_cannot_be_waterings_are_refused(tmp_path, cell_at, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, "watered_minutes", cell_at)


def test_a_heading_that_names_no_unit_is_pointed_out(tmp_path):
    found = read(tmp_path, "watered", lambda hour: 10 if hour % 24 == 7 else "")
    assert any("watered is not read as waterings" in remark for remark in found.remarks)
