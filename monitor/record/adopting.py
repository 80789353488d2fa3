"""Takes a configuration in as facts, each with the date from which it holds."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from sqlalchemy import func, select, update

from monitor.config.cameras import FolderSettings, ViewSettings
from monitor.config.settings import Config
from monitor.errors import PhotoError
from monitor.record.berries.views import FORMATS, REGIONS, SCALE, kind_and_size
from monitor.record.doubts import BELIEVED
from monitor.record.naming import ensure_ids, give_ids, relabel, zones_with_their_sensors
from monitor.record.redrawing import follow_boxes
from monitor.record.setup import CameraSetup, Setup
from monitor.record.snapshot import Snapshot, reading, writing
from monitor.store.archive import printable
from monitor.store.database import Store
from monitor.store.measurements import load_measurement
from monitor.store.subject_tables import Kind
from monitor.store.tables import BEGINNING, CameraRow, PhotoRow, SetupRow, ViewSettingRow
from monitor.values import load


def adopt(
    store: Store,
    config: Config,
    now: datetime,
    path: Path | None = None,
    *,
    running: bool = False,
    renamed_zones: Mapping[str, str] | None = None,
) -> None:
    """Stores what is new in the configuration. A camera that it does not list keeps its regions and scale.

    Unless it is the one that the rig is `running` by, another rig's file can only describe imported cameras.
    `renamed_zones` gives new names by the old, for zones whose bunches may have changed too.
    """
    ensure_ids(store)  # by the settings that held until now
    source = printable(str(path.resolve())) if path else ""
    with reading(store) as snapshot:  # usually nothing is new, and then no writer is waited for
        setup, views = snapshot.setup, config.cameras
        if config != Config() and (running or accepts_config(setup, config, source)):
            setup = _setup_of(config, source)
        else:
            views = tuple(one for one in views if one not in config.live_cameras and one.name not in setup.live_cameras)
        if not any(_new_settings(snapshot, setup, views, now)):
            return
    with writing(store) as snapshot:
        give_ids(snapshot)  # another program may have been here meanwhile
        same_zones = zones_with_their_sensors(snapshot.setup.zones, setup.zones)
        follow_boxes(snapshot, views)
        for old, new in (renamed_zones or {}).items():
            if zone_id := snapshot.subjects.id_of(Kind.ZONE, old):
                relabel(snapshot, {zone_id: new})
        snapshot.session.add_all(list(_new_settings(snapshot, setup, views, now)))
        for view in views:
            _size_old_sightings(snapshot, view)
        give_ids(snapshot.afresh(), same_zones)


def accepts_config(setup: Setup, config: Config, source: str) -> bool:
    """Whether that file may describe the whole rig. One with cameras keeps to its own file, as long as that exists."""
    if source == setup.source or not setup.live_cameras:
        return True
    try:
        Path(setup.source).stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError) and bool(config.live_cameras)
    return False


def set_timezone(store: Store, camera: str, timezone: ZoneInfo) -> None:
    with store.writing() as session:
        session.merge(CameraRow(camera=camera, timezone=timezone.key))


def _setup_of(config: Config, source: str) -> Setup:
    cameras = {view.name: CameraSetup(vine=view.vine) for view in config.cameras}
    for one in config.live_cameras:
        is_folder = isinstance(one, FolderSettings)
        cameras[one.name] = CameraSetup(live=True, vine=one.vine, lamp=one.lamp, is_folder=is_folder)
    return Setup(
        source=source,
        site=config.site,
        schedule=config.schedule,
        zones=config.zones,
        cameras=cameras,
        winter_minutes=config.winter.every_minutes,
        blind_after_h=config.alerts.blind_after_h,
        has_broker=bool(config.mqtt),
        has_climate=bool(config.mqtt and config.mqtt.climate),
    )


def _new_settings(
    snapshot: Snapshot, setup: Setup, views: Sequence[ViewSettings], now: datetime
) -> Iterator[SetupRow | ViewSettingRow]:
    """A row for each setting that differs from the stored one."""
    if setup != snapshot.setup:
        yield SetupRow(since=now, setup=setup.model_dump_json(exclude_defaults=True))
    for view in views:
        for kind, value in ((REGIONS, view.bunches), (SCALE, view.reference)):
            known = snapshot.views(view.name).latest(kind)
            is_new = value != FORMATS[kind].validate_json(known.value) if known else bool(value)
            if is_new:
                newest = select(func.max(PhotoRow.time)).filter_by(camera=view.name).where(BELIEVED)
                after = snapshot.session.scalar(newest)
                is_first = not (known or (kind == SCALE and _has_millimetres(snapshot, view.name)))
                for_all = after is None or (is_first and view.name not in setup.live_cameras)
                replaced_at = _replaced_at(snapshot, setup, view) if kind == SCALE else None
                starts = replaced_at or (BEGINNING if for_all else None)
                yield ViewSettingRow(
                    camera=view.name,
                    kind=kind,
                    value=FORMATS[kind].dump_json(value, exclude_none=True).decode(),
                    after=after or BEGINNING,
                    starts=starts,
                    settled=starts is not None,
                )


def _replaced_at(snapshot: Snapshot, setup: Setup, view: ViewSettings) -> datetime | None:
    """When the view's ball or marker was put up, if it is a new one."""
    since = view.reference.since if view.reference else None
    if not (since and snapshot.views(view.name).is_replacement(view.reference)):
        return None
    return since.replace(tzinfo=since.tzinfo or setup.site.timezone or snapshot.timezone(view.name))


def _has_millimetres(snapshot: Snapshot, camera: str) -> bool:
    scaled = func.json_extract(PhotoRow.cues, "$.mm_per_px").is_not(None)
    return snapshot.session.scalar(select(PhotoRow.id).filter_by(camera=camera).where(scaled).limit(1)) is not None


def _size_old_sightings(snapshot: Snapshot, view: ViewSettings) -> None:
    """Schema 0004 did not keep the size that a ball or marker was said to have. Looking at it again tells."""
    scale = view.reference.build() if view.reference else None
    kind, size_mm = kind_and_size(scale)
    sighting = func.json_extract(PhotoRow.cues, "$.reference")
    unsized = PhotoRow.camera == view.name, PhotoRow.scale.is_(None), sighting != ""
    last = select(PhotoRow).where(*unsized).order_by(PhotoRow.path.is_(None), sighting != "ok", PhotoRow.time.desc())
    if not (size_mm and (photo := snapshot.session.scalar(last.limit(1)))):
        return
    from monitor.measure.frame_checks import Cues, inspect_photo  # slow to load, and needed once
    from monitor.measure.photos import read_photo

    with suppress(PhotoError):
        rgb = read_photo(snapshot.store.archive.folder / (photo.path or ""))
        then = load(Cues, photo.cues or "")
        _, now = inspect_photo(rgb, load_measurement(snapshot.session, photo), scale)
        if then.mm_per_px and now.mm_per_px:
            size_mm = round(size_mm * then.mm_per_px / now.mm_per_px, 2)
    snapshot.session.execute(update(PhotoRow).where(*unsized).values(scale=kind, scale_mm=size_mm))
