"""Conics, thinning, RANSAC and the rim fit, on edges drawn from known ellipses."""

from functools import reduce

import cv2
import numpy as np
import pytest

from models.ellipses import area_px2, distance_px, outline_points, to_own_axes, turns
from models.patches import RAYS, crop_frame, edge_map
from monitor.measure import conics
from monitor.measure.edges import MAP_PX, thin
from monitor.measure.ransac import fit_ellipses, iterations
from monitor.measure.rim_fit import Expectation, Rays, expectation_from, fit_rays
from monitor.measure.trust import distinct
from monitor.measure.uncertainty import area_sd_pct


def random_ellipse(rng):
    minor_px = rng.uniform(30, 400)
    return np.array([*rng.uniform(500, 5000, 2), minor_px * rng.uniform(1.05, 1.8), minor_px, rng.uniform(1, 179)])


def box_of(points):
    return np.concatenate([points.min(0), points.max(0)])


def soft_map(points, box):
    return cv2.GaussianBlur(edge_map(points, box, MAP_PX), (0, 0), 0.6)[None]


@pytest.mark.parametrize("seed", range(10))
def test_five_points_give_their_ellipse_back(seed):
    rng = np.random.default_rng(seed)
    ellipse = random_ellipse(rng)
    origin, axes = ellipse[:2] + 9, ellipse[3] * np.array([[0.5, 0.1], [-0.2, 0.6]])
    points = (outline_points(ellipse, turns(5) + rng.random(5)) - origin) @ np.linalg.inv(axes).T
    assert conics.to_ellipses(conics.least_squares(points, np.ones(5)), origin, axes) == pytest.approx(
        ellipse, rel=1e-5
    )


def test_a_hyperbola_is_no_ellipse():
    along = np.linspace(-1, 1, 9)
    conic = conics.least_squares(np.column_stack([2 * np.cosh(along), np.sinh(along)]), np.ones(9))
    assert np.isnan(conics.to_ellipses(conic, np.zeros(2), np.eye(2))[2])


def test_equation_4():
    assert iterations(confidence=0.99, outlier_share=0.5) == 146


def test_thinning_leaves_one_pixel_on_the_crest():
    circle = np.array([100.0, 100, 90, 90, 0])
    outline = outline_points(circle, turns(500))
    edges, (origin, steps_px) = thin(soft_map(outline, box_of(outline))), crop_frame(box_of(outline), MAP_PX)
    kept = edges.xy[0][edges.strength[0] > 0]
    assert len(kept) == pytest.approx(np.pi * 90 / steps_px[0], rel=0.1)
    assert np.abs(distance_px(circle, origin + kept * steps_px)).mean() < 0.15 * steps_px[0]


@pytest.mark.parametrize("seed", range(10))
def test_ransac_ignores_a_stray_edge_and_bridges_a_gap(seed):
    rng = np.random.default_rng(seed)
    ellipse = random_ellipse(rng)
    arc = outline_points(ellipse, turns(400)[:300] + rng.uniform(0, 6))
    stray = np.linspace(ellipse[:2], 0.25 * ellipse[:2] + 0.75 * arc[100], 100)
    box = box_of(arc)
    [found], [fitness] = fit_ellipses(thin(soft_map(np.vstack([arc, stray]), box)), box[None], rng)
    assert area_px2(found) == pytest.approx(area_px2(ellipse), rel=0.03)
    assert fitness == pytest.approx(0.75, abs=0.2)


@pytest.mark.parametrize("points", [np.empty((0, 2)), np.linspace((0, 50), (100, 50), 300)], ids=["nothing", "a line"])
def test_no_ellipse_is_made_of(points):
    box = np.array([0.0, 0, 100, 100])
    assert fit_ellipses(thin(soft_map(points, box)), box[None], np.random.default_rng(0))[1][0] < 0.2


def rays_to(guess, outline, owned=True, error=0.001):
    along, across = to_own_axes(guess, outline)
    u, v = along / guess[2] * 2, across / guess[3] * 2
    reach = np.interp(turns(RAYS), np.arctan2(v, u), np.hypot(u, v), period=2 * np.pi)
    owned = np.broadcast_to(owned, (1, RAYS)).astype(float)
    return Rays(guess[None], reach[None], np.full((1, RAYS), error), owned, np.zeros(1))


def rays_around(ellipse, owned=True):
    ellipse = np.array(ellipse, float)
    return rays_to(ellipse, outline_points(ellipse, turns(1000)), owned)


@pytest.mark.parametrize("seed", range(10))
def test_the_rim_fit_finds_the_area_from_a_wrong_guess_despite_stray_rays(seed):
    rng = np.random.default_rng(seed)
    ellipse = random_ellipse(rng)
    guess = ellipse + rng.normal(0, 0.02, 5) * ellipse[[3, 3, 2, 3, 3]] * (1, 1, 1, 1, 0)
    rays = rays_to(guess, outline_points(ellipse, turns(1000)))
    rays.reach[0, rng.choice(RAYS, 12)] += 0.08
    assert area_px2(fit_rays(rays, expectation_from(rays)).ellipses[0]) == pytest.approx(area_px2(ellipse), rel=2e-4)


def test_a_bumpy_berry_keeps_its_area_when_other_rays_become_sure():
    berry, around = np.array([0.0, 0, 160, 150, 0]), turns(1000)
    outline = outline_points(berry, around, 1 + 0.015 * np.cos(3 * around))
    areas_px2 = []
    for sign in (1, -1):  # sure on the bumps, then in the dents
        rays = rays_to(berry, outline, error=np.where(sign * np.cos(3 * turns(RAYS)) > 0, 0.001, 0.003))
        areas_px2.append(area_px2(fit_rays(rays, expectation_from(rays)).ellipses[0]))
    assert areas_px2[0] == pytest.approx(areas_px2[1], rel=0.002)  # weighted least squares alone differs by 2 %


def stated_sd_pct(rays, expected):
    return area_sd_pct(fit_rays(rays, expected), np.array([0.9]))[0]


def test_the_less_is_seen_the_larger_the_stated_uncertainty():
    whole, most, half = (
        stated_sd_pct(rays_around([0, 0, 160, 150, 0], np.arange(RAYS) < seen), Expectation()) for seen in (128, 90, 64)
    )
    assert 3 * whole < most < half


@pytest.mark.parametrize("width_px", [110, 220])
def test_an_outline_of_odd_size_is_less_certain(width_px):
    expected = expectation_from(reduce(Rays.joined, (rays_around([0, 0, 150 + n, 150, 0]) for n in range(12))))
    usual, odd = (stated_sd_pct(rays_around([0, 0, px, px, 0]), expected) for px in (153, width_px))
    assert odd > 3 * usual


@pytest.mark.parametrize("angle_deg", [20, 125])
def test_a_half_hidden_berry_is_completed_like_its_clear_neighbours(angle_deg):
    clear = reduce(Rays.joined, (rays_around([200 * n, 0, 180 + n, 120, angle_deg]) for n in range(12)))
    berry = np.array([0.0, 0, 186, 120, angle_deg])
    guess, seen = np.array([0.0, 0, 170, 130, angle_deg + 10]), np.abs(turns(RAYS) - np.pi) < 0.4 * np.pi
    rays = rays_to(guess, outline_points(berry, turns(1000)), seen, error=0.005)
    alone, helped = (
        area_px2(fit_rays(rays, expected).ellipses[0]) for expected in (Expectation(), expectation_from(clear))
    )
    assert helped == pytest.approx(area_px2(berry), rel=0.02)
    assert alone != pytest.approx(area_px2(berry), rel=0.05)


def test_a_berry_found_twice_counts_once_but_its_neighbours_stay():
    behind_edge = np.abs(turns(RAYS) - np.pi) < 1.4
    candidates = {
        "best": rays_around([100, 100, 80, 76, 0]),
        "the same again": rays_around([101, 100, 82, 76, 0]),
        "a highlight": rays_around([110, 95, 20, 20, 0]),
        "beside it": rays_around([150, 100, 80, 76, 0]),
        "almost behind it": rays_around([88, 100, 80, 76, 0], behind_edge),
    }
    fits = fit_rays(reduce(Rays.joined, candidates.values()), Expectation())
    kept = distinct(fits, merit=-np.arange(len(candidates)))
    assert np.array(list(candidates))[kept].tolist() == ["best", "beside it", "almost behind it"]
