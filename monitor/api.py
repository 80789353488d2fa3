"""Vinepulse from Python: a photo to its berries, size series to days, and a time-lapse or a data folder to tables."""

import logging
import weakref
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import ValidationError

from monitor.charts.png import CHART_SUFFIXES, chart_file
from monitor.config.settings import Config
from monitor.errors import InputError, StoreError
from monitor.files.dating import Dating, date_photos
from monitor.files.sensors import FileOptions, read_series_file, read_series_frame
from monitor.files.thumbnails import find_thumbnails
from monitor.files.writing import write_durably
from monitor.irrigation.day import DAY_COLUMNS
from monitor.irrigation.plan import plan_of
from monitor.irrigation.settings import Settings
from monitor.irrigation.side_by_side import day_rows, read_side_by_side
from monitor.measure.examining import examine
from monitor.measure.photo_files import DateOrder, sort_files
from monitor.measure.photos import read_photo
from monitor.measure.scale import Ball, FixedScale, Marker, Scale
from monitor.measure.table import ADDED_COLUMNS, MEASURE_COLUMNS, berry_numbers
from monitor.publish.fruit_charts import QUANTITIES, groups_chart
from monitor.readings import Note, NoteKind
from monitor.record.adopting import adopt
from monitor.record.berries.measuring import Meter, load_measurer
from monitor.record.exports import TABLES
from monitor.record.frames import table_frame
from monitor.record.fruit.trials import group_days
from monitor.record.importing import copy_photos
from monitor.record.intake import Intake
from monitor.record.naming import ensure_ids
from monitor.record.progress import quietly
from monitor.record.snapshot import Snapshot, reading
from monitor.record.update import PhotoWork, update
from monitor.store.archive import Archive
from monitor.store.database import DATABASE_NAME, Store
from monitor.store.guards import BULK_JOB

__all__ = [
    "Ball",
    "BerryMeter",
    "Data",
    "FixedScale",
    "InputError",
    "Marker",
    "MeasuredPhoto",
    "NoteKind",
    "StoreError",
    "analyse",
    "open_data",
    "track",
]

log = logging.getLogger(__name__)

_BERRY_COLUMNS = [
    name for name in (*MEASURE_COLUMNS, *ADDED_COLUMNS) if name not in ("photo", "time", "berry", "model")
]
_DAY_NUMBERS = [name for name in DAY_COLUMNS if name not in ("date", "series", "state", "reason", "dawn")]


@dataclass(frozen=True)
class MeasuredPhoto:
    berries: pd.DataFrame  # as in the CSV of `vinepulse measure`, indexed by berry
    quality: str  # "ok", or why no berry of this photo is trusted
    mm_per_px: float | None  # None without a reference, or where it was not seen
    model: str

    @property
    def trusted(self) -> pd.DataFrame:
        return self.berries[self.berries["quality"] == "ok"]


class BerryMeter:
    """Loads the networks once: the shipped ones, or those that `vinepulse train` wrote to the folder `weights`."""

    def __init__(self, weights: str | PathLike[str] | None = None) -> None:
        self._measurer = load_measurer(None if weights is None else Path(weights))

    def measure(self, photo: str | PathLike[str] | NDArray[np.uint8], reference: Scale | None = None) -> MeasuredPhoto:
        """`photo` is a file, or upright RGB pixels of shape (height, width, 3)."""
        rgb = photo if isinstance(photo, np.ndarray) else read_photo(Path(photo))
        if rgb.dtype != np.uint8 or rgb.shape[2:] != (3,) or not rgb.size:
            raise InputError(f"A photo is uint8 of shape (height, width, 3), not {rgb.dtype} of shape {rgb.shape}.")
        measurement, cues = examine(rgb, self._measurer, reference)
        berries = pd.DataFrame(berry_numbers(measurement.berries, cues.mm_per_px), columns=_BERRY_COLUMNS)
        berries.index = pd.RangeIndex(1, len(berries) + 1, name="berry")
        return MeasuredPhoto(berries, measurement.quality, cues.mm_per_px, measurement.model)


def analyse(
    sizes: "str | PathLike[str] | pd.DataFrame | pd.Series[float]",
    timezone: str,
    *,
    position: tuple[float, float] | None = None,
    berries: bool = False,
    stress: tuple[float, float] | str | None = None,
    notes: Iterable[tuple[datetime, NoteKind | str]] = (),
    reference: str | None = None,
    columns: Sequence[str] = (),
    date_order: str | None = None,
    decimal_comma: bool | None = None,
) -> pd.DataFrame:
    """One row for each series and day, as `vinepulse analyse` writes them.

    `sizes` is a CSV file, or is indexed by time with one column for each sensor. Days begin in `timezone`, and times
    without a zone are read in it. `position` is latitude and longitude; the rest are the command's options.
    """
    local, plan = _timezone(timezone), plan_of(stress)
    if position and not (abs(position[0]) <= 90 and abs(position[1]) <= 180):
        raise InputError(f"{position} is not a latitude and a longitude.")
    names = [columns] if isinstance(columns, str) else list(map(str, columns))
    how = FileOptions(local, names, _date_order(date_order), decimal_comma)
    if isinstance(sizes, pd.DataFrame | pd.Series):
        table = read_series_frame(pd.DataFrame(sizes), how)
    else:
        table = read_series_file(Path(sizes), how)
    log.info("%s", table.understood)
    for remark in table.remarks:
        log.warning("%s", remark)
    diary = tuple(Note(time.replace(tzinfo=time.tzinfo or local).timestamp(), NoteKind(kind)) for time, kind in notes)
    steps = read_side_by_side(table.series, Settings(local, position, berries, plan), diary, reference)
    days = pd.DataFrame(day_rows(steps), columns=list(DAY_COLUMNS))
    return days.astype({**dict.fromkeys(_DAY_NUMBERS, float), "state": str})


class Data:
    """The tables of a data folder as it was when it was opened. Make one with `open_data` or `track`."""

    def __init__(self, folder: Path, timezone: str | None = None) -> None:
        if not (folder / DATABASE_NAME).is_file():
            raise InputError(f"{folder} is no data folder: it has no {DATABASE_NAME}. `vinepulse status` names yours.")
        asked = _timezone(timezone) if timezone else None
        self._store = Store(folder, in_memory=True)
        self._close = weakref.finalize(self, self._store.close)
        ensure_ids(self._store)
        if failures := update(self._store, datetime.now(UTC)).failures:
            raise StoreError("\n".join(failures))
        with reading(self._store) as snapshot:
            self.timezone = asked or snapshot.timezone()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees the memory."""
        self._close()

    @property
    def tables(self) -> dict[str, str]:
        """What each name holds."""
        return {name: table.contents for name, table in TABLES.items()}

    def table(self, name: str) -> pd.DataFrame:
        """As `vinepulse export NAME` writes it. Times are in `timezone`, and dates are midnights without a zone."""
        if name not in TABLES:
            raise InputError(f"There is no table '{name}'. Choose from: {', '.join(TABLES)}.")
        with self._reading() as snapshot:
            return table_frame(snapshot, name, self.timezone)

    def draw_groups(self, path: str | PathLike[str], *quantities: str) -> None:
        """Writes the groups' means and intervals as PNG or SVG, with a panel for each quantity of `groups`."""
        if Path(path).suffix.lower() not in CHART_SUFFIXES or not set(quantities) <= QUANTITIES.keys():
            raise InputError(f"Give a file that ends in .png or .svg, and quantities from: {', '.join(QUANTITIES)}.")
        with self._reading() as snapshot:
            chart = groups_chart(list(group_days(snapshot)), quantities or ["width_mm"], self.timezone)
        if not chart:
            raise InputError("No group has that figure. Zones need a `group`, and millimetres need a reference.")
        write_durably(Path(path), chart_file(chart, Path(path)))

    def _reading(self) -> AbstractContextManager[Snapshot]:
        if not self._close.alive:
            raise InputError("This data has been closed. Open it again.")
        return reading(self._store)


def open_data(folder: str | PathLike[str], timezone: str | None = None) -> Data:
    """Reads the numbers into memory, and changes nothing in the folder. The rig may go on running."""
    return Data(Path(folder).expanduser(), timezone)


def track(
    photos: str | PathLike[str] | Mapping[str, str | PathLike[str]],
    timezone: str,
    reference: Scale | Mapping[str, Scale] | None = None,
    *,
    groups: Mapping[str, Sequence[str]] | None = None,
    position: tuple[float, float] | None = None,
    date_order: str | None = None,
    weights: str | PathLike[str] | None = None,
    keep_in: str | PathLike[str] | None = None,
) -> Data:
    """Measures and tracks a fixed camera's folder of photos as `vinepulse import` does, or one folder for each name.

    `groups` lists the names in each group of a trial; each name counts as one vine. With `keep_in`, that data folder
    is kept, and a second call measures only new photos.
    """
    named = photos if isinstance(photos, Mapping) else {Path(photos).resolve().name: photos}
    folders, local = {name: Path(folder).expanduser() for name, folder in named.items()}, _timezone(timezone)
    order = _date_order(date_order)
    config = _config_of(list(folders), local, reference, groups or {}, position)
    with TemporaryDirectory() as scratch:
        data = Path(keep_in or scratch).expanduser()
        own = Archive(data).folder.resolve()
        datings = {name: _date_folder(folder, own, local, order) for name, folder in folders.items()}
        meter = Meter(load_measurer(None if weights is None else Path(weights)))
        with Store(data) as store, store.lock(BULK_JOB):
            with reading(store) as snapshot:
                if snapshot.setup.source or snapshot.setup.live_cameras:
                    raise InputError(f"{data} belongs to a configuration. Add photos to it with `vinepulse import`.")
            adopt(store, config, datetime.now(UTC))
            for name, dating in datings.items():
                problems = dating.problems | copy_photos(Intake(store, local), name, dating, quietly).problems
                for path, problem in problems.items():
                    log.warning("%s: %s.", path, problem)
            outcome = update(store, datetime.now(UTC), PhotoWork(config, meter, list(folders), importing=True))
            for problem in outcome.bad_photos:
                log.warning("%s.", problem)
        if outcome.failures:
            raise StoreError("\n".join(outcome.failures))
        return Data(data)


def _timezone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"The time zone '{name}' is unknown. Give one such as Europe/Paris.") from None


def _date_order(name: str | None) -> DateOrder | None:
    if name not in (None, *DateOrder):
        raise InputError(f"The date order must be one of: {', '.join(DateOrder)}.")
    return DateOrder(name) if name else None


def _date_folder(folder: Path, archive: Path, timezone: ZoneInfo, order: DateOrder | None) -> Dating:
    paths, skipped = sort_files(folder, excluded=archive) if folder.is_dir() else ([], "")
    if skipped:
        log.warning("%s", skipped)
    dating = date_photos(paths, timezone, order=order)
    dating.drop(find_thumbnails(paths, dating.times))
    if not dating.times:
        cause = "".join(f" {path.name}: {problem}." for path, problem in list(dating.problems.items())[:1])
        raise InputError(f"{folder} is not a folder with dated JPEG, HEIC, PNG or TIFF photos.{cause}")
    return dating


def _config_of(
    names: Sequence[str],
    timezone: ZoneInfo,
    reference: Scale | Mapping[str, Scale] | None,
    groups: Mapping[str, Sequence[str]],
    position: tuple[float, float] | None,
) -> Config:
    scales = reference if isinstance(reference, Mapping) else dict.fromkeys(names if reference else (), reference)
    members = [(group, name) for group, own in groups.items() for name in ([own] if isinstance(own, str) else own)]
    if not names or (unknown := sorted({*scales, *(name for _, name in members)} - set(names))):
        raise InputError(f"No folder of photos is named '{unknown[0]}'." if names else "Give a folder of photos.")
    cameras = [{"name": name, "driver": "import", "reference": _as_setting(scales.get(name))} for name in names]
    site = {"timezone": timezone} | dict(zip(("latitude", "longitude"), position or (), strict=False))
    zones = [{"name": name, "bunches": [name], "group": group} for group, name in members]
    try:
        return Config.model_validate({"site": site, "cameras": cameras, "zones": zones})
    except ValidationError as error:
        raise InputError(
            "; ".join(": ".join(map(str, (*one["loc"][-1:], one["msg"]))) for one in error.errors())
        ) from None


def _as_setting(scale: Scale | None) -> dict[str, object] | None:
    match scale:
        case Ball():
            return {"ball_mm": scale.diameter_mm, "ball_at": None if scale.x_px is None else (scale.x_px, scale.y_px)}
        case Marker():
            return {"marker_mm": scale.side_mm}
        case FixedScale():
            return {"mm_per_px": scale.mm_per_px}
        case None:
            return None
    raise InputError("A reference is a Ball, a Marker or a FixedScale.")
