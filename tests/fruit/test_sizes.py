import colorsys
from dataclasses import replace
from datetime import date, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from monitor.config.advice import TargetSettings
from monitor.config.loading import parse_config
from monitor.errors import ConfigError
from monitor.fruit.pace import Pace, recent_pace
from monitor.measure.table import berry_numbers
from monitor.publish.curves import load_curve
from monitor.publish.influx_points import StoredDay
from monitor.publish.influx_schema import Origin
from monitor.publish.periods import Period
from monitor.readings import DAY_S, NoteKind, Readings
from monitor.record import diary
from monitor.record.fruit.days import seasons_of
from monitor.record.fruit.summary import fruit_summary, zone_width_mm
from monitor.record.snapshot import Bunch
from monitor.record.update import update
from monitor.web.report.chapters import find_season
from tests.fakes.fruit import MM_PER_PX, bunch_of, column, configure, store_views, table, true_width_mm
from tests.fakes.rigs import HOUR, START, ask, derive_again
from tests.tracking.ellipse_bunch import daily_cycle_pct

ROW = Bunch("row", "row")


def steps_pct(values):
    return 100 * np.abs(np.diff(np.log(values)))


def test_a_long_berry_has_a_width_a_length_and_the_hue_of_any_other_program():
    berries, skins = bunch_of(count=50).view()[0].berries, np.random.default_rng(0).integers(0, 256, (50, 3), np.uint8)
    skins[0] = 80
    grey, *rows = berry_numbers(replace(berries, major_px=1.5 * berries.minor_px, colour_rgb=skins), 0.1)
    assert np.isnan(grey["hue_deg"])
    assert column(rows, "hue_deg") == pytest.approx([360 * colorsys.rgb_to_hsv(*rgb / 255)[0] for rgb in skins[1:]])
    assert column(rows, "width_mm") == pytest.approx(0.1 * berries.minor_px[1:])
    assert column(rows, "length_mm") == pytest.approx(1.5 * column(rows, "width_mm"))
    assert column(rows, "diameter_mm") == pytest.approx(1.5**0.5 * column(rows, "width_mm"))


def test_the_width_does_not_jump_when_the_large_berries_come_and_go(store):
    bunch, hours = bunch_of(), range(0, 9 * 24, 3)
    small = bunch.diameters_px < np.quantile(bunch.diameters_px, 0.65)
    sizes = {hour: hour / 12 + daily_cycle_pct(hour) for hour in hours}
    views = {hour: bunch.view(sizes[hour], small if 48 <= hour < 120 else None) for hour in hours}
    store_views(store, views)
    configure(store)
    rows, truth = table(store, "bunches"), np.array([true_width_mm(bunch, size) for size in sizes.values()])
    plain = [MM_PER_PX * np.median(view[0].berries.minor_px) for view in views.values()]
    assert steps_pct(plain / truth).max() > 2 and steps_pct(column(rows, "width_mm") / truth).max() < 0.25
    assert column(rows, "width_mm") == pytest.approx(truth, rel=0.01)
    assert column(rows, "volume_mm3") == pytest.approx(np.pi / 6 * 1.05**2 * truth**3, rel=0.03)
    derive_again(store)
    assert table(store, "bunches") == rows


def test_berries_that_are_new_move_the_width_only_slowly_and_a_poor_first_photo_is_not_built_upon(store):
    bunch = bunch_of()
    ranks = np.argsort(np.argsort(bunch.diameters_px))
    store_views(store, {hour: bunch.view(0, ranks < (13 if hour < 12 else 20)) for hour in range(0, 144, 3)})
    store_views(store, {hour: bunch.view(0, ranks < (6 if hour < 3 else 20)) for hour in range(0, 12, 3)}, "poor")
    configure(store, ["row", "poor"])
    widths, poor = (
        column([r for r in table(store, "bunches") if r["bunch"] == one], "width_mm") for one in ("row", "poor")
    )
    assert steps_pct(widths).max() < 0.35 and widths[0] < 0.98 * widths[-1]
    assert [widths[-1], poor[-1]] == pytest.approx([true_width_mm(bunch)] * 2, rel=0.01)


@pytest.mark.parametrize("scale", ["ball that moves too", "ball that stays", "fixed, checked", "fixed, entered anew"])
def test_a_knock_towards_the_lens_changes_no_millimetre(store, scale):
    bunch, zoom = bunch_of(), lambda hour: 1.03 if hour >= 30 else 1
    views = {hour: bunch.view(hour / 24, zoom=zoom(hour)) for hour in range(0, 60, 2)}
    ball = {"ball that moves too": lambda hour: MM_PER_PX / zoom(hour), "ball that stays": lambda _: MM_PER_PX}.get(
        scale
    )
    configure(store, reference=ball and {"ball_mm": 20})
    store_views(store, views, ball=ball)
    if not ball:
        assert table(store, "bunches")[-1]["width_mm"] is None
        if scale == "fixed, checked":
            diary.add_note(store, START + 59 * HOUR, None, NoteKind.SCALE_CHECKED)
        else:
            configure(store, reference={"mm_per_px": MM_PER_PX / 1.03})
    truth = np.array([true_width_mm(bunch, hour / 24) for hour in views])
    assert steps_pct(column(table(store, "bunches"), "width_mm") / truth).max() < 0.3
    one = [row for row in table(store, "berry-sizes") if row["berry"] == 1]
    assert len(one) == len(views) and steps_pct(column(one, "width_mm")).max() < 1.2


def test_a_doubled_diameter_is_300_per_cent_and_the_index_keeps_its_meaning(store):
    bunch, sizes = bunch_of(count=8), np.linspace(0, 200 * np.log(2), 60)
    store_views(store, {12 * n: bunch.view(size, spread=np.exp(size / 250)) for n, size in enumerate(sizes)})
    last = table(store, "bunches")[-1]
    assert (last["index_pct"], last["area_change_pct"]) == (pytest.approx(139, abs=1), pytest.approx(300, abs=4))
    assert last["width_mm"] is None
    days = [row for row in table(store, "berry-days") if row["berry"] == 1]
    assert days[0]["min"] == 0 and days[-1]["area_change_pct"] == pytest.approx(295, abs=8)


def test_in_photos_that_are_days_apart_hindsight_finds_the_outlier(store):
    bunch = bunch_of()
    store_views(store, {24 * day: bunch.view(day + 8 * (day == 5) * (np.arange(20) == 3)) for day in range(10)})
    (suspect,) = table(store, "suspects")
    assert (suspect["quality"], suspect["off_pct"]) == ("outlier", pytest.approx(8.3, abs=1.5))
    assert len(table(store, "berry-sizes")) == 10 * 20 - 1


@pytest.mark.parametrize("wrong", [(26, 28), (20, 22, 26, 28), (22, 26, 28), (18, 20, 24, 26)])
def test_a_correct_outline_among_wrong_ones_is_no_suspect(store, wrong):
    bunch, third = bunch_of(), np.arange(20) == 3
    store_views(store, {hour: bunch.view(12 * (hour in wrong) * third) for hour in range(0, 30, 2)})
    suspects = [(row["photo"], row["quality"]) for row in table(store, "suspects")]
    assert suspects == [(f"{hour}.jpg", "jumped") for hour in wrong]
    assert len(table(store, "berry-sizes")) == 15 * 20 - len(wrong)


@pytest.mark.parametrize(
    ("wrong", "outliers"), [((7, 9), [7]), ((0, 2), [2]), ((4, 5), [4, 5]), ((8, 9), []), (range(5, 10), [])]
)
def test_hindsight_doubts_no_correct_outline_and_no_step_that_may_last(store, wrong, outliers):
    bunch, third = bunch_of(), np.arange(20) == 3
    store_views(store, {24 * day: bunch.view(8 * (day in wrong) * third) for day in range(10)})
    assert [row["photo"] for row in table(store, "suspects")] == [f"{24 * day}.jpg" for day in outliers]


def test_the_clean_series_lacks_excluded_and_doubted_outlines_and_the_suspects_are_listed(store):
    bunch = bunch_of()
    views = {hour: bunch.view(hour / 12 + 12 * (hour == 20) * (np.arange(20) == 3)) for hour in range(0, 40, 2)}
    hidden = replace(views[10][0].berries, quality=np.array(["hidden"] + ["ok"] * 19))
    views[10] = replace(views[10][0], berries=hidden), views[10][1]
    store_views(store, views)
    configure(store)
    (suspect,) = table(store, "suspects")
    assert (suspect["photo"], suspect["quality"], suspect["off_pct"]) == (
        "20.jpg",
        "jumped",
        pytest.approx(12.7, abs=1.5),
    )
    assert suspect["x_px"] == pytest.approx(400 + bunch.places_px[3].real, abs=1)
    assert len(table(store, "berry-sizes")) == 20 * 20 - 2
    diary.exclude(store, None, suspect["berry"], None, START.tzinfo)
    diary.exclude_period(store, None, START + 30 * HOUR, START + 31 * HOUR)
    update(store, START)
    clean = table(store, "berry-sizes")
    assert table(store, "suspects") == [] and len(clean) == 19 * 19 - (views[10][1][0] != 3)
    raw = {(row["time"], row["berry"]): row for row in table(store, "berries")}
    for name in ("width_mm", "volume_mm3"):
        assert column(clean, name) == pytest.approx([raw[row["time"], row["berry"]][name] for row in clean], rel=0.003)


@pytest.mark.parametrize(
    ("target", "said"),
    [
        ({"width_mm": 20, "by": "29 June"}, "to reach 20 mm by 29 June, so it is now growing slower than that"),
        ({"width_mm": 16, "by": "29 July"}, "growing faster than that. This is no forecast"),
        ({"width_mm": 20, "by": "1 June"}, "mm short of the target of 20 mm, which was for 1 June."),
        ({"width_mm": 20}, "mm short of the target of 20 mm."),
        ({"width_mm": 10}, "It has reached the target of 10 mm, as have 100 % of the berries."),
    ],
)
def test_a_target_is_compared_with_the_pace(store, target, said):
    bunch, now = bunch_of(count=8), START + 8 * 24 * HOUR
    store_views(store, {hour: bunch.view(hour / 24 + daily_cycle_pct(hour, 2)) for hour in range(0, 193, 6)})
    configure(store, zones=[{"name": "south", "bunches": ["row"], "target": target}])
    standing = ask(store, fruit_summary, ROW, now)
    assert said in standing.pace_text and "The median berry is" in standing.size_text
    assert standing.pace.per_day == pytest.approx(true_width_mm(bunch, 5) / 200, rel=0.1)
    assert standing.widths_mm == pytest.approx(
        sorted(MM_PER_PX * bunch.diameters_px / 1.05 * np.exp(8.5 / 200)), rel=0.005
    )
    if target.get("by") == "29 June":
        assert standing.needed_mm_per_day == pytest.approx((20 - standing.width_mm) / 20)
    later = now + 72 * HOUR
    assert [ask(store, zone_width_mm, "south", time) for time in (now, later)] == [standing.width_mm, None]
    assert ask(store, fruit_summary, ROW, later).size_text.startswith("On 2026-06-09 the median berry was")


def test_the_sentences_use_the_days_width_and_call_only_like_paces_alike_and_only_the_present_present(store):
    bunch, now = bunch_of(count=8), START + 143 * HOUR
    store_views(store, {hour: bunch.view(hour / 8) for hour in range(0, 144, 6)})
    configure(store, zones=[{"name": "south", "bunches": ["row"], "target": {"width_mm": 20, "by": "29 June"}}])
    standing = ask(store, fruit_summary, ROW, now)
    assert standing.width_mm == table(store, "days")[-1]["width_mm"] == ask(store, zone_width_mm, "south", now)

    def said(share_of_needed, margin):
        return replace(standing, pace=Pace(share_of_needed * standing.needed_mm_per_day, margin, 7)).pace_text

    assert "about as fast" in said(0.9, 0.001) and "is now growing slower" in said(0.4, 0.001)
    assert "seems to be growing slower" in said(0.4, 1)
    past = " ".join(replace(standing, current=False, coloured_pct=50).sentences)
    assert "was" in past and not {"is", "are", "has", "have", "needs", "now"} & set(past.split())


def influx_points(snapshot, day):
    return StoredDay(snapshot, Origin("site", "rig"), day).points()


@pytest.mark.parametrize(("gap_h", "vines_at_the_end"), [(0, 2), (48, 1)])
def test_a_camera_that_is_aimed_anew_shows_no_shrinkage(store, gap_h, vines_at_the_end):
    first, second, hours = bunch_of(1), bunch_of(2, 12), range(0, 240, 6)
    views = {hour: (first if hour < 120 else second).view(hour / 6) for hour in hours if not 120 <= hour < 120 + gap_h}
    store_views(store, views)
    store_views(store, {hour: first.view(hour / 6) for hour in hours}, "still")
    configure(store, ["row", "still"], zones=[{"name": "south", "bunches": ["row", "still"], "group": "wet"}])
    assert len({row["segment"] for row in table(store, "bunches") if row["bunch"] == "row"}) == 2
    own = [row for row in table(store, "days") if row["series"] == "row" and row["area_change_pct"] is not None]
    group = [row for row in table(store, "groups") if row["quantity"] == "area_change_pct"]
    assert (np.diff(column(own, "area_change_pct")) > 0).all() and (np.diff(column(group, "mean")) > 0).all()
    assert group[-1]["vines"] == vines_at_the_end

    period = Period.ending(START.date() + timedelta(9), 10, ZoneInfo("UTC"))
    hourly, dawns, peak = ask(store, load_curve, ROW, period, "pct").chart().panels[0].lines
    assert len(hourly.breaks_s) == 1 and peak.breaks_s == hourly.breaks_s
    for line in (hourly, dawns, peak):
        assert np.diff(line.values[np.isfinite(line.values)]).min() > -1e-6
    sent = [
        fields["season_change_pct"]
        for day in period.dates
        for key, fields in sorted(ask(store, influx_points, day).items())
        if ("bunch", "row") in key.tags and "season_change_pct" in fields
    ]
    assert sent == pytest.approx(hourly.values)


def test_the_pace_needs_four_days_and_is_blind_to_the_daily_cycle():
    rng = np.random.default_rng(0)
    for hours in rng.integers(100, 400, 20):
        days = np.arange(hours) / 24
        sizes = Readings(DAY_S * days + rng.uniform(-60, 60, hours), 0.05 * days + 0.2 * np.sin(2 * np.pi * days))
        assert recent_pace(sizes).per_day == pytest.approx(0.05, abs=0.005)
        assert recent_pace(sizes[:72]) is None


def test_a_target_date_is_the_nearest_and_a_bad_one_is_explained(tmp_path):
    assert TargetSettings(width_mm=20, by="15 February").due(date(2026, 11, 20)) == date(2027, 2, 15)
    for target, cause in (("{width_mm: 20, by: 08-09}", "month's English name"), ("{width_mm: 0}", "width_mm")):
        with pytest.raises(ConfigError, match=cause):
            parse_config(tmp_path / "config.yaml", f"zones: [{{name: a, bunches: [a], target: {target}}}]".encode())


def test_the_fruit_and_the_report_begin_a_season_where_the_advice_does(store):
    bunch = bunch_of(count=6)
    store_views(store, {24 * day: bunch.view(day / 10) for day in (0, 1, 2, 3, 100, 101, 102, 103)})
    diary.add_note(store, START + 24 * 101.5 * HOUR, None, NoteKind.NEW_SEASON)
    assert [(season.start - START).days for season in ask(store, seasons_of, ROW)] == [0, 100, 102]
    latest, earliest = (find_season(store, ZoneInfo("UTC"), first, None) for first in (None, START.date()))
    days = [(day - START.date()).days for period in (earliest, latest) for day in (period.first, period.last)]
    assert days == [0, 3, 102, 103]
