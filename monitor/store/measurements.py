"""Moves measurements between arrays and rows."""

import json
from collections.abc import Sequence

import numpy as np
from sqlalchemy import bindparam, delete, insert, select
from sqlalchemy.orm import Session

from monitor.measure.berries import Berries, Measurement
from monitor.store.tables import BerryRow, PhotoRow

_NUMBERS = ("x_px", "y_px", "major_px", "minor_px", "angle_deg", "area_sd_pct", "visible")
_COLOURS = ("red", "green", "blue")
MEASURED_COLUMNS = [getattr(BerryRow, name) for name in (*_NUMBERS, *_COLOURS, "quality")]
_OF_A_PHOTO = (
    select(*MEASURED_COLUMNS, BerryRow.berry)
    .where(BerryRow.photo_id == bindparam("photo_id"))
    .order_by(BerryRow.position)
)
_SAME_PLACE_WIDTHS = 0.25  # chosen: two outlines whose centres are nearer than this are of one berry


def save_measurement(session: Session, photo: PhotoRow, measurement: Measurement, cues: str | None) -> None:
    """Replaces the photo's numbers. An outline that lies where a numbered one did takes over its number."""
    photo.model, photo.measured_quality, photo.cues = measurement.model, measurement.quality, cues
    own = delete(BerryRow).filter_by(photo_id=photo.id)
    before = session.execute(own.returning(BerryRow.berry, BerryRow.x_px, BerryRow.y_px, BerryRow.minor_px)).all()
    rows = [
        dict(zip((*_NUMBERS, *_COLOURS, "quality"), values, strict=True), photo_id=photo.id, position=at, berry=None)
        for at, values in enumerate(_rows_of(measurement.berries))
    ]
    if rows:
        for number, x_px, y_px, minor_px in before:
            off_px = np.hypot(measurement.berries.x_px - x_px, measurement.berries.y_px - y_px)
            if number is not None and off_px.min() < _SAME_PLACE_WIDTHS * minor_px:
                rows[off_px.argmin()]["berry"] = number
        session.execute(insert(BerryRow), rows)


def load_berries(session: Session, photo_id: int) -> tuple[Berries, list[int | None]]:
    """A photo's berries as they were measured, and the number that each was first shown under."""
    rows = session.execute(_OF_A_PHOTO, {"photo_id": photo_id}).all()
    return berries_from(rows), [row.berry for row in rows]


def number_at(session: Session, photo_id: int, place: BerryRow) -> int | None:
    """The number of the photo's outline that lies where this one does."""
    berries, numbers = load_berries(session, photo_id)
    off_px = np.hypot(berries.x_px - place.x_px, berries.y_px - place.y_px)
    return numbers[off_px.argmin()] if numbers and off_px.min() < _SAME_PLACE_WIDTHS * place.minor_px else None


def save_first_numbers(session: Session, numbers: Sequence[tuple[int, int, int]]) -> None:
    """Each is a number, a photo's id and a position. An outline that has a number keeps it."""
    if numbers:
        sql = "UPDATE berries SET berry = ? WHERE photo_id = ? AND position = ? AND berry IS NULL"
        session.connection().exec_driver_sql(sql, list(numbers))


def load_measurement(session: Session, photo: PhotoRow) -> Measurement:
    assert photo.model is not None and photo.measured_quality is not None
    return Measurement(load_berries(session, photo.id)[0], photo.measured_quality, photo.model)


def to_json(measurement: Measurement) -> str:
    return json.dumps([_rows_of(measurement.berries), measurement.quality, measurement.model])


def from_json(text: str) -> Measurement:
    rows, quality, model = json.loads(text)
    return Measurement(berries_from(rows), quality, model)


def _rows_of(berries: Berries) -> list[tuple[object, ...]]:
    columns = [*(getattr(berries, name) for name in _NUMBERS), *berries.colour_rgb.T, berries.quality]
    return list(zip(*(column.tolist() for column in columns), strict=True))


def berries_from(rows: Sequence[Sequence[object]]) -> Berries:
    """Each row starts with `MEASURED_COLUMNS`."""
    count = len(_NUMBERS) + len(_COLOURS)
    table = np.array([row[:count] for row in rows], np.float64).reshape(-1, count)
    return Berries(
        **{name: table[:, column].copy() for column, name in enumerate(_NUMBERS)},
        colour_rgb=table[:, len(_NUMBERS) :].astype(np.uint8),
        quality=np.array([row[count] for row in rows], np.str_),
    )
