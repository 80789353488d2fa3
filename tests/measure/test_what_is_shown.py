"""A picture shows what is plausibly a berry, and a photo without any says so."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from models.synthetic.camera import CameraLook, develop
from models.synthetic.props import Canvas
from models.synthetic.random_scenes import random_lighting
from models.synthetic.render import render
from models.synthetic.scene import Scene
from monitor.measure.berries import OK, Berries, Measurement
from monitor.measure.frame_checks import REFERENCE, inspect_photo
from monitor.measure.overlay import overlay_jpeg
from monitor.tracking.regions import WHOLE_VIEW
from monitor.web.aim.checks import judge_photo
from monitor.web.pictures import OutlinedPhoto
from tests.benchmarks.photo_figures import measure

GREY = np.full((500, 1000, 3), 100, np.uint8)
GREEN, WHITE = (90, 140, 50), (245, 245, 245)


def in_a_row(qualities, colours=None, visible=None):
    ones = np.ones(len(qualities))
    outlines = 80 + 140 * np.arange(len(ones)), 250 * ones, 100 * ones, 100 * ones, 0 * ones
    colour_rgb = np.array(colours or [GREEN] * len(ones), np.uint8)
    return Measurement(Berries(*outlines, ones, np.array(visible or ones), colour_rgb, np.array(qualities)), OK, "")


def ringed(measurement, **options):
    picture = cv2.imdecode(np.frombuffer(overlay_jpeg(GREY, measurement, **options), np.uint8), cv2.IMREAD_COLOR)
    return [bool(np.ptp(picture[197:203, int(x)], axis=1).max() > 60) for x in measurement.berries.x_px]


def test_what_is_probably_no_berry_is_drawn_only_on_request():
    qualities = ["ok", "hidden", "uncertain", "stray", "no outline", "shadow", "unlike a berry"]
    assert ringed(in_a_row(qualities)) == [True] * 3 + [False] * 4
    assert ringed(in_a_row(qualities), everything=True) == [True] * 7
    page = OutlinedPhoto(
        None, [{"quality": one, "position": place} for place, one in enumerate(qualities)], (1, 1), None
    )
    assert [berry["position"] for berry in page.drawn()] == [0, 1, 2]
    assert [berry["position"] for berry in page.drawn(chosen=5)] == [0, 1, 2, 5]


def test_a_patch_of_white_card_is_no_reference_but_a_whole_ball_is():
    found = in_a_row(["ok"] * 5 + ["hidden", "ok"], [GREEN] * 5 + [WHITE] * 2, [1] * 5 + [0.3, 0.95])
    assert inspect_photo(GREY, found)[0].berries.quality.tolist() == ["ok"] * 5 + ["stray", REFERENCE]


@pytest.mark.parametrize("softness_px", [0.7, 4])
def test_a_photo_of_leaves_is_told_that_no_berries_are_seen_and_not_to_focus(softness_px):
    rng = np.random.default_rng(3)
    leaves = Canvas(rng, 640, 640, 80)
    leaves.card()
    for _ in range(70):
        leaves.leaf()
    exposure = render(Scene([], [], leaves.layer(-300, softness_px), leaves.sky_gaps(0)), random_lighting(rng, "front"))
    rgb = develop(exposure.light, exposure.berry_level, CameraLook(), rng)
    [verdict] = judge_photo(rgb, *inspect_photo(rgb, measure(rgb)), [WHOLE_VIEW], of_berries=True)
    assert verdict.worst.remedy == "No berries are seen. Aim at a bunch, or move the box onto it."


def test_a_photo_too_blurred_to_show_anything_is_told_both_possible_causes():
    nothing = replace(in_a_row(["stray"]), quality="blurred")
    [verdict] = judge_photo(GREY, *inspect_photo(GREY, nothing), [WHOLE_VIEW], of_berries=True)
    assert verdict.worst.remedy.startswith("No berries are seen, and nothing in the photo is sharp.")
