"""The shipped networks, on whole photos."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from models.ellipses import area_px2, distance_px
from models.synthetic.bunch import grow_bunch
from models.synthetic.camera import CameraLook, develop
from models.synthetic.props import Canvas
from models.synthetic.random_scenes import random_lighting
from models.synthetic.render import render
from models.synthetic.scene import Scene
from models.synthetic.vine import TABLE_GRAPE, SimulatedVine
from monitor.measure.photos import read_photo
from monitor.measure.trust import TRUSTED_VISIBLE
from tests.benchmarks.photo_figures import areas_at, errors_pct, measure, share_within_twice_sd


def photograph(side_px, berry_px, count, light="front", least_in_view=0.7, **variety):
    rng = np.random.default_rng(11)
    fruit = grow_bunch(rng, replace(TABLE_GRAPE, **variety), count, berry_px, np.full(2, side_px / 2))
    if count == 1:
        fruit[0].ellipse[:2] = side_px / 2
    leaves = Canvas(rng, side_px, side_px, berry_px)
    leaves.card()
    for _ in range(40):
        leaves.leaf()
    exposure = render(
        Scene(fruit, [], leaves.layer(-4 * berry_px, 2), leaves.sky_gaps(0.2)), random_lighting(rng, light)
    )
    return develop(exposure.light, exposure.berry_level, CameraLook(), rng), exposure.ellipses[
        exposure.in_view.mean(1) > least_in_view
    ]


def share_within(rgb, ellipses, tolerance):
    ratios = areas_at(measure(rgb).berries, ellipses[:, :2], ellipses[:, 3]) / area_px2(ellipses)
    return (np.abs(ratios - 1) < tolerance).mean()


@pytest.fixture(scope="module")
def bunch():
    return SimulatedVine(2).photograph(1, 10, False, 0).rgb


@pytest.mark.parametrize(
    ("colour", "elongation", "light"),
    [("green", 1.0, "back"), ("yellow", 1.6, "front"), ("red", 1.2, "side"), ("black", 1.1, "lamp")],
)
def test_berries_of_any_colour_shape_and_light(colour, elongation, light):
    assert share_within(*photograph(640, 90, 20, light, colours=(colour,), elongation=elongation), 0.02) >= 0.85


def small_berries_in_a_large_photo(light):
    rgb, ellipses = photograph(400, 32, 30, light)
    large = cv2.copyMakeBorder(rgb, 1500, 500, 1500, 1300, cv2.BORDER_CONSTANT, value=(60, 80, 50))
    return large, ellipses + np.array([1500, 1500, 0, 0, 0])


def test_small_berries_in_a_large_photo():
    assert share_within(*small_berries_in_a_large_photo("overcast"), 0.05) >= 0.85


def test_small_berries_under_hard_shadows_are_as_right_as_they_claim():
    rgb, ellipses = small_berries_in_a_large_photo("front")
    errors, sds = errors_pct(measure(rgb).berries, ellipses)
    assert np.isfinite(errors).mean() >= 0.85
    assert np.nanmax(np.abs(errors)) < 15 and share_within_twice_sd(errors, sds) >= 0.95


@pytest.mark.parametrize("berry_px", [32, 70])
def test_crisp_shadows_on_the_leaves_are_not_trusted(berry_px):
    rgb, ellipses = photograph(int(12.5 * berry_px), berry_px, 30, least_in_view=-1)
    berries = measure(rgb).berries
    centres = np.column_stack([berries.x_px, berries.y_px])[berries.trusted]
    assert len(centres) > 12
    assert (distance_px(ellipses, centres).min(0) < 0).all()


@pytest.mark.parametrize("side_px", [60, 1000])
def test_one_berry_that_fills_the_frame(side_px):
    assert share_within(*photograph(side_px, 0.85 * side_px, 1, size_spread=0), 0.02) == 1


def test_a_shrink_of_one_per_cent_is_read():
    vine = SimulatedVine(3)
    before, after = (measure(vine.photograph(ratio, 0, True, shot).rgb).berries for shot, ratio in enumerate((1, 0.99)))
    before = before[before.trusted]
    ratios = areas_at(after, np.column_stack([before.x_px, before.y_px]), before.minor_px) / before.area_px2
    assert np.nanmedian(ratios) == pytest.approx(0.99, abs=0.0015)


def test_a_photo_measured_twice_gives_the_same_numbers(bunch):
    first, second = measure(bunch).berries, measure(bunch).berries
    assert len(first) > 10
    assert np.array_equal(first.area_px2, second.area_px2)


def test_a_berry_mostly_out_of_the_frame_or_hidden_is_not_trusted(bunch):
    berries = measure(bunch[:, :320]).berries
    assert berries.trusted.any()
    assert not berries.trusted[(berries.x_px > 330) | (berries.visible < TRUSTED_VISIBLE)].any()
    assert "hidden" in berries.quality


@pytest.mark.parametrize(
    "rgb",
    [
        photograph(640, 80, 0)[0],
        np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8),
        np.full((1, 1, 3), 128, np.uint8),
        np.full((3, 3000, 3), 128, np.uint8),
    ],
    ids=["leaves", "noise", "one pixel", "a strip"],
)
def test_no_grapes_no_berries(rgb):
    assert not measure(rgb).berries.believed.any()


@pytest.mark.parametrize(
    ("quality", "spoil"),
    [
        ("ok", lambda rgb: 0.4 * rgb),
        ("dark", lambda rgb: 0.04 * rgb),
        ("blown", lambda rgb: 5.0 * rgb),
        ("fogged", lambda rgb: 0.3 * rgb + 140),
        ("blurred", lambda rgb: cv2.GaussianBlur(rgb, (0, 0), 4)),
        ("blurred", lambda rgb: cv2.GaussianBlur(rgb, (0, 0), 25)),
    ],
)
def test_a_spoiled_photo_is_flagged_and_none_of_its_berries_trusted(bunch, quality, spoil):
    measurement = measure(np.clip(spoil(bunch), 0, 255).astype(np.uint8))
    assert measurement.quality == quality
    assert measurement.berries.trusted.any() == (quality == "ok")


def test_a_real_berry_at_night_is_measured(shared_data):
    measurement = measure(read_photo(shared_data / "berry-day-night" / "Berry4_B6_VG16_2023-05-13_02-52-20.jpg"))
    assert measurement.quality == "ok"
    assert measurement.berries.trusted.sum() == 1
