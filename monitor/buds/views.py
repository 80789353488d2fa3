"""Tells repeats of one view from distinct views, for photos that come with no view's name."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

_SIDE_PX = 800  # photos are compared at this length of their longer side
_MOST_POINTS = 1000  # SIFT keypoints of each
_LEAST_MATCHES = 15  # of them, that one affine map must agree with
_LEAST_SHARED = 0.5  # of the detailed area; neighbouring stretches of a cane share less


@dataclass(frozen=True)
class Landmarks:
    points: NDArray[np.float32]  # (N, 2)
    descriptors: NDArray[np.float32]  # (N, 128)


def find_landmarks(rgb: NDArray[np.uint8]) -> Landmarks:
    """The SIFT keypoints of a small copy. They take little enough memory to keep for hundreds of photos."""
    scale = _SIDE_PX / max(rgb.shape[:2])
    size = [max(round(side * scale), 1) for side in rgb.shape[1::-1]]
    grey = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
    keypoints, descriptors = cv2.SIFT.create(_MOST_POINTS, contrastThreshold=0.02).detectAndCompute(grey, None)
    points = np.array([keypoint.pt for keypoint in keypoints], np.float32).reshape(-1, 2)
    return Landmarks(points, np.asarray(descriptors if keypoints else [], np.float32).reshape(-1, 128))


def number_views(photos: Sequence[Landmarks]) -> list[int]:
    """Each photo's view, from 1. Photos are compared with a view's first one, so a pan along a cane is not one view."""
    firsts: list[Landmarks] = []
    numbers = []
    for photo in photos:
        number = next((n for n, first in enumerate(firsts, 1) if _same_view(first, photo)), len(firsts) + 1)
        if number > len(firsts):
            firsts.append(photo)
        numbers.append(number)
    return numbers


def _same_view(one: Landmarks, other: Landmarks) -> bool:
    if min(len(one.points), len(other.points)) < _LEAST_MATCHES:
        return False
    pairs = cv2.BFMatcher().knnMatch(one.descriptors, other.descriptors, k=2)
    rows = np.array([(best.queryIdx, best.trainIdx) for best, second in pairs if best.distance < 0.8 * second.distance])
    if len(rows) < _LEAST_MATCHES:
        return False
    here, there = one.points[rows[:, 0]], other.points[rows[:, 1]]
    agree = cv2.estimateAffine2D(here, there, ransacReprojThreshold=0.01 * _SIDE_PX)[1].ravel() > 0
    return int(agree.sum()) >= _LEAST_MATCHES and all(
        _area(matched[agree]) >= _LEAST_SHARED * _area(photo.points) for matched, photo in ((here, one), (there, other))
    )


def _area(points: NDArray[np.float32]) -> float:
    return cv2.contourArea(cv2.convexHull(points))
