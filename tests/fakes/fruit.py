"""Stores simulated bunches as measurements, with a plain picture of each where a test looks at one."""

from dataclasses import replace

import cv2
import numpy as np

from monitor.config.settings import Config
from monitor.measure.frame_checks import Cues
from monitor.record.adopting import adopt
from monitor.record.exports import TABLES
from monitor.record.snapshot import reading
from monitor.record.update import update
from monitor.store.measurements import save_measurement
from monitor.store.tables import PhotoRow
from monitor.values import dump
from tests.fakes.rigs import HOUR, START
from tests.tracking.ellipse_bunch import EllipseBunch

GREEN, BLACK = (110, 150, 60), (55, 50, 70)
MM_PER_PX = 0.15
LEAVES = tuple(np.log([90, 120, 70]))


def bunch_of(seed=0, count=20, **options):
    return EllipseBunch(seed, count, middle_px=400 + 400j, **options)


def true_width_mm(bunch, size_pct=0.0):
    return MM_PER_PX * np.median(bunch.diameters_px) / 1.05 * np.exp(size_pct / 200)


def coloured(view, black):
    """`black` is a mask over the true numbers."""
    measurement, numbers = view
    skins = np.where(np.asarray(black)[numbers, None], BLACK, GREEN).astype(np.uint8)
    return replace(measurement, berries=replace(measurement.berries, colour_rgb=skins)), numbers


def configure(store, cameras=("row",), reference=None, **sections):
    own = {"driver": "import", "reference": reference or {"mm_per_px": MM_PER_PX}}
    cameras = [own | (one if isinstance(one, dict) else {"name": one}) for one in cameras]
    settings = {"site": {"timezone": "UTC", "latitude": 0, "longitude": 0}, "cameras": cameras} | sections
    adopt(store, Config.model_validate(settings), START)
    assert update(store, START).failures == []
    return settings


def store_views(store, views, camera="row", ball=None, pictures=False):
    """`views` are by hour. `ball(hour)` is the scale that a 20 mm ball shows."""
    with store.writing() as session:
        for hour, (measurement, _) in views.items():
            time, look = START + hour * HOUR, np.random.default_rng(abs(hour)).normal(0, 0.02, 5)
            photo = PhotoRow(camera=camera, time=time, name=f"{hour}.jpg", sha256=str(hour))
            cues = Cues(str(hour), (*LEAVES, *look))
            if ball:
                cues, photo.scale, photo.scale_mm = replace(cues, reference="ok", mm_per_px=ball(hour)), "ball", 20
            if pictures:
                photo.path = f"{camera}/{hour}.png"
                store.archive.put(photo.path, _picture(measurement.berries))
            session.add(photo)
            session.flush()
            save_measurement(session, photo, measurement, dump(cues))
    assert update(store, START).failures == []


def table(store, name):
    with reading(store) as snapshot:
        return [{column: row[column] for column in TABLES[name].columns} for row in TABLES[name].rows(snapshot)]


def column(rows, name):
    return np.array([row[name] for row in rows], float)


def _picture(berries):
    canvas = np.zeros((800, 800, 3), np.uint8)
    shapes = zip(berries.x_px, berries.y_px, berries.major_px, berries.minor_px, berries.colour_rgb, strict=True)
    for x, y, major, minor, rgb in shapes:
        for colour, thickness in ((rgb[::-1].tolist(), -1), ((30, 30, 30), 2)):
            cv2.ellipse(canvas, ((x, y), (major, minor), 90), colour, thickness)
    return cv2.imencode(".png", canvas)[1].tobytes()
