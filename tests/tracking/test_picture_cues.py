from dataclasses import replace

import cv2
import numpy as np
import pytest

from monitor.measure.frame_checks import Cues, inspect_photo
from monitor.tracking.camera import CameraState, track_photo
from monitor.tracking.colour import judge_colour
from monitor.values import load
from tests.fakes import discs
from tests.fakes.mishaps import BLACK_SKIN, PINK
from tests.fakes.rigs import HOUR, START
from tests.tracking.ellipse_bunch import EllipseBunch, daily_cycle_pct, look_at

LEAVES = np.array([70, 110, 50])


def coloured(green, black_share, light=(1, 1, 1)):
    berries = EllipseBunch(count=20).view()[0].berries
    skins = np.where(np.arange(20)[:, None] < 20 * black_share, BLACK_SKIN, berries.colour_rgb) * light
    return judge_colour(green, replace(berries, colour_rgb=skins.astype(np.uint8)), tuple(np.log(LEAVES * light)))


@pytest.mark.parametrize("light", [PINK, (1.6, 1, 0.7), (0.7, 0.5, 1.6), (1.5, 0.3, 1.5)])
def test_no_light_colours_green_berries_or_hides_black_ones(light):
    green, share = coloured(None, 0)
    assert share == 0
    assert not coloured(green, 0, light)[1]
    assert coloured(green, 0.4, light)[1] == pytest.approx(0.4)


def test_a_rig_may_be_put_up_under_pink_light_or_after_veraison():
    assert coloured(None, 0, PINK)[1] is None
    assert coloured(None, 1)[1] == 1


def qualities(pictured_hours, shading_flicker=0.0):
    bunch, state, found = EllipseBunch(count=12, noise_pct=0.1), CameraState(), []
    for hour, pictured in enumerate(pictured_hours):
        look = look_at(pictured, np.random.default_rng(pictured))
        look[-1] += shading_flicker * (hour % 2)
        cues = Cues(str(hour), tuple(look))
        step = track_photo(state, START + hour * HOUR, bunch.view(daily_cycle_pct(pictured, 0.2))[0], cues)
        state = step.state
        found.append(step.quality)
    return found


@pytest.mark.parametrize(("frozen_at", "found_by"), [(4, 23), (35, 42), (43, 57)])
def test_a_frozen_picture_with_fresh_noise_is_repeated_until_it_moves(frozen_at, found_by):
    found = qualities([min(hour, frozen_at) for hour in range(62)] + [62])
    assert set(found[: frozen_at + 1]) == {"ok"}
    assert found[found_by:] == ["repeated"] * (62 - found_by) + ["ok"]


def test_a_frozen_picture_is_found_although_one_berry_comes_and_goes():
    """The shading is read from the berries that are found. On renders, one more of them moved it by 0.03."""
    assert set(qualities([min(hour, 35) for hour in range(62)], shading_flicker=0.04)[42:]) == {"repeated"}


def test_still_nights_are_not_repeated():
    assert set(qualities(range(72))) == {"ok"}


def test_blur_is_read_from_the_edges_whatever_the_brightness():
    def blur_px(sigma_px, brightness=1.0):
        rgb = cv2.GaussianBlur(discs.draw(brightness=brightness), (0, 0), sigma_px)
        return inspect_photo(rgb, discs.measure(discs.draw()))[1].blur_px

    assert blur_px(0.3, 0.5) == pytest.approx(blur_px(0.3), rel=0.02)
    assert blur_px(1) > 1.15 * blur_px(0.3)


def test_cues_stored_without_blur_still_load():
    assert load(Cues, '{"digest": "a", "look": [0.5], "reference": "", "mm_per_px": null}').blur_px is None
