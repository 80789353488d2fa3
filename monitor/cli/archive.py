"""`vinepulse import`, `reprocess` and `export`."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.context import CsvOption, DateOrderOption, TimezoneOption, rig_of, show_progress, tell
from monitor.cli.publish import publish_changes
from monitor.cli.tables import write_csv
from monitor.errors import ConfigError, InputError, StoreError
from monitor.measure.photo_files import TimeSource, sort_files

if TYPE_CHECKING:
    from monitor.measure.examining import Examiner

_MOST_NAMED = 5
TABLE_NAMES = (
    "berries, bunches, days, alerts, photos, gaps, diary, exclusions, climate, sensors, waterings, requests, phases, "
    "berry-days, berry-sizes, suspects, groups, ripening, berry-ripening, damage, buds, views or vines."
)
WorkersOption = Annotated[
    int | None, typer.Option(min=1, max=1024, help="Measuring processes. Default: what the cores and memory allow.")
]
ClusterOption = Annotated[str | None, typer.Option(help="Measure on this Dask scheduler, such as tcp://node:8786.")]


def import_(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="Photos from one fixed camera. Subfolders are included.")],
    camera: Annotated[str, typer.Option(help="Name of the series. It need not be configured.")],
    timezone: TimezoneOption = None,
    times_from: Annotated[TimeSource | None, typer.Option(help="Use only this source of times.")] = None,
    date_order: DateOrderOption = None,
    workers: WorkersOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Copy an existing time-lapse into the store and measure it as a series. Safe to repeat."""
    from monitor.files.dating import date_photos
    from monitor.files.thumbnails import find_thumbnails
    from monitor.record.adopting import set_timezone
    from monitor.record.berries.measuring import Meter, load_measurer
    from monitor.record.importing import copy_photos
    from monitor.record.intake import Intake
    from monitor.record.photos import describe_photos
    from monitor.record.snapshot import reading
    from monitor.record.update import PhotoWork
    from monitor.store.archive import Archive, printable
    from monitor.store.guards import BULK_JOB

    rig, camera = rig_of(context), printable(camera).strip()
    if not camera:
        raise ConfigError("Give the series a name with --camera.")
    if any(camera in view.bunch_names and camera != view.name for view in rig.config.cameras):
        raise ConfigError(f"'{camera}' is the name of a configured bunch. Give its camera's name, or a new one.")
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    paths, skipped = sort_files(folder, excluded=Archive(rig.data_folder).folder.resolve())
    if skipped:
        tell(skipped)
    if not paths:
        raise InputError(f"There is no JPEG, HEIC, PNG or TIFF photo in {folder}.")
    meter = Meter(load_measurer(rig.config.weights), _examiner(workers, cluster))
    with rig.open_store(create=True) as store, store.lock(BULK_JOB):
        with reading(store) as snapshot:
            known = snapshot.known_timezone(camera)
        timezone = rig.timezone(timezone or known)
        tell(f"Found {len(paths)} photos. Times without an offset are read in {timezone}.")
        dating = date_photos(paths, timezone, times_from, date_order)
        if thumbnails := find_thumbnails(paths, dating.times):
            dating.drop(thumbnails)
            named = ", ".join(printable(str(path.relative_to(folder))) for path in thumbnails[:_MOST_NAMED])
            more = " and more" * (len(thumbnails) > _MOST_NAMED)
            tell(f"Left out {len(thumbnails)} thumbnails, which are small copies of other photos: {named}{more}.")
        if dating.disputed:
            tell(
                f"In {len(dating.disputed)} photos, such as {dating.disputed[0].name}, the name gives another time "
                "than the EXIF data, which is used. If the names are right, run `vinepulse forget`, and import again "
                "with --times-from name."
            )
        if known is None or known == rig.config.site.timezone:
            set_timezone(store, camera, known or timezone)
        copied = copy_photos(Intake(store, timezone), camera, dating, show_progress)
        problems = [f"{path}: {problem}" for path, problem in sorted((dating.problems | copied.problems).items())]
        problems += rig.update(store, PhotoWork(rig.config, meter, [camera], importing=True))
        publish_changes(rig, store)
        with reading(store) as snapshot:
            description = describe_photos(snapshot, camera)
    print(f"Imported {copied.new} photos; {copied.known + len(copied.redated)} were stored already.")
    print(f"{camera} now has {description}.")
    if copied.redated:
        tell(
            f"{len(copied.redated)} photos were stored earlier with other times, which they keep. "
            "To change those, run `vinepulse retime`."
        )
    _fail_on(problems, "could not be imported")


def reprocess(
    context: typer.Context,
    camera: Annotated[str | None, typer.Option(help="Only this camera.")] = None,
    timezone: TimezoneOption = None,
    workers: WorkersOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Measure the stored photos again, with today's models. No old alert is sent."""
    from monitor.record.adopting import set_timezone
    from monitor.record.berries.measuring import Meter, load_measurer
    from monitor.record.berries.remeasuring import remeasure
    from monitor.record.snapshot import reading
    from monitor.record.update import PhotoWork
    from monitor.store.guards import BULK_JOB

    rig, problems, examiner = rig_of(context), [], _examiner(workers, cluster)
    with rig.open_store() as store, store.lock(BULK_JOB):
        with reading(store) as snapshot:
            cameras = snapshot.cameras
        if camera is not None and camera not in cameras:
            raise ConfigError(f"No photos are stored for '{camera}'. Stored cameras: {', '.join(cameras)}.")
        cameras, meter = [camera] if camera else cameras, Meter(load_measurer(rig.config.weights), examiner)
        with suppress(StoreError):  # this finds the view that each new setting is for; measuring again may heal it
            rig.update(store, PhotoWork(rig.config, importing=True))
        for name in cameras:
            if timezone:
                set_timezone(store, name, timezone)
            outcome = remeasure(store, name, meter, show_progress)
            print(f"{name}: measured {outcome.measured} photos again; {outcome.gone} are gone and keep their numbers.")
            problems += outcome.problems
        problems += rig.update(store, PhotoWork(rig.config, meter, cameras, importing=True, again=cameras))
        publish_changes(rig, store)
    _fail_on(problems, "could not be read, and keep their old numbers")


def export(
    context: typer.Context,
    table: Annotated[str, typer.Argument(help=TABLE_NAMES)],
    csv: CsvOption = None,
    timezone: TimezoneOption = None,
) -> None:
    """Write a stored table as CSV, to --csv or to standard output."""
    from monitor.record.exports import TABLES
    from monitor.record.pending import pending_notice
    from monitor.record.snapshot import reading
    from monitor.record.update import update

    if table.lower() not in TABLES:
        raise ConfigError(f"There is no table '{table}'. Choose from: {TABLE_NAMES}")
    rig, (_, columns, rows) = rig_of(context), TABLES[table.lower()]
    timezone = rig.timezone(timezone)
    with rig.open_store(for_reading=True) as store:
        failures = update(store, datetime.now(UTC), progress=show_progress).failures
        with reading(store) as snapshot:
            if notice := pending_notice(snapshot):  # an import or reprocess has yet to bring them up to date
                failures.append(notice)
            inputs = [rig.config_path, *store.folder.glob(f"{store.database_path.name}*")]
            count = write_csv(csv, columns, rows(snapshot), timezone, inputs)
    if failures:
        raise StoreError("\n".join(["The table may lack rows.", *failures]))
    if csv:
        print(f"Wrote {count} rows to {csv}, with times in {timezone}.")


def _examiner(workers: int | None, cluster: str | None) -> "Examiner":
    from monitor.record.berries.cluster import examine_on_cluster
    from monitor.record.berries.workers import examine_on_cores

    if cluster is None:
        return partial(examine_on_cores, workers=workers)
    if workers or not cluster.strip():
        raise ConfigError("Give --cluster an address, and leave out --workers: a cluster has its own.")
    return partial(examine_on_cluster, address=cluster.strip())


def _fail_on(problems: list[str], consequence: str) -> None:
    for problem in problems:
        tell(f"{problem}.")
    if problems:
        raise InputError(f"{len(problems)} photos, named above, {consequence}.")
