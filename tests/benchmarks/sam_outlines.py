"""Model-labelled references for real photos: outlines from SAM 2.1, which needs the `train` extra."""

import json

import cv2
import numpy as np
from platformdirs import user_cache_path

from models.ellipses import distance_px, outline_points, radius_px, turns

CACHE = user_cache_path("vinepulse") / "benchmark-outlines"


def sam_outlines(name, rgb, region, side_px):
    """Of whole berries in overlapping tiles, prompted by a grid, so that they owe nothing to what is being scored."""
    path = CACHE / f"{name}.json"
    if not path.exists():
        from models.training.sam_labels import SamLabeller

        sam, found = SamLabeller(), []
        first, last = np.reshape(region, (2, 2)) * rgb.shape[1::-1]
        starts = [
            np.linspace(a, b - side_px, 1 + int(np.ceil((b - a - side_px) / side_px / 0.7)))
            for a, b in zip(first, last, strict=True)
        ]
        for left, top in np.stack(np.meshgrid(*starts), -1).reshape(-1, 2).astype(int):
            for outline in sam.outlines(rgb[top : top + side_px, left : left + side_px]):
                whole, outline = 3 < outline.min() < outline.max() < side_px - 4, outline + np.array([left, top])
                if whole and not any(holds(other, outline.mean(0)[None])[0] for other in found):
                    found.append(outline)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps([outline.round(1).tolist() for outline in found]))
    return [np.array(outline) for outline in json.loads(path.read_text())]


def holds(polygon, points):
    return np.array([cv2.pointPolygonTest(polygon.astype(np.float32), point, False) > 0 for point in points.tolist()])


def clear_berries(example):
    """Centres, widths and areas of the berries at least 30 px wide whose outline is whole and near an ellipse."""
    rows = []
    for outline, owned in zip(example.outlines, example.owned, strict=True):
        if owned.mean() > 0.8:
            centre, axes, angle_deg = cv2.fitEllipse(outline.astype(np.float32))
            ellipse = np.array([*centre, *axes, angle_deg])
            if min(axes) >= 30 and distance_px(ellipse, outline).std() < 0.04 * radius_px(ellipse):
                rows.append((*centre, min(axes), cv2.contourArea(outline.astype(np.float32))))
    return np.reshape(rows, (-1, 4))


def is_wrong(ellipse, outlines):
    """True if it holds most of two berries or leaves out much of its own. None if SAM found no berry in it."""
    spots = np.concatenate(
        [outline_points(ellipse, turns(16) + ring, ring) for ring in np.sqrt(np.arange(0.1, 1, 0.2))]
    )
    near = [outline for outline in outlines if np.linalg.norm(outline.mean(0) - ellipse[:2]) < ellipse[2]]
    areas_px2 = np.array([cv2.contourArea(outline.astype(np.float32)) for outline in near])
    filled = np.array([holds(outline, spots).mean() for outline in near])
    held = filled * (np.pi / 4 * ellipse[2] * ellipse[3]) / areas_px2
    on_its_edge = np.array([(np.abs(distance_px(ellipse, outline)) < 0.06 * ellipse[3]).mean() for outline in near])
    if not len(near) or on_its_edge.max() < 0.3:
        return None
    return bool(held[on_its_edge.argmax()] < 0.75 or ((held > 0.75) & (filled > 0.2)).sum() > 1)
