"""`vinepulse serve` and `report`."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

import typer

from monitor.cli.context import DEMO_MARKER, Rig, rig_of, show_progress, tell
from monitor.errors import ConfigError, InputError

if TYPE_CHECKING:
    from monitor.store.database import Store


def serve(
    context: typer.Context,
    host: Annotated[
        str | None, typer.Option(help="Address to listen on. Default: web.host, or this machine only.")
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Default: web.port, or 8420. 0 finds a free one.")
    ] = None,
    create: Annotated[
        bool, typer.Option("--create", help="Start the data folder if there is none, to count buds with only a phone.")
    ] = False,
) -> None:
    """Show the stored data on the rig's page, until stopped. `run` serves the same page."""
    from pydantic import ValidationError

    from monitor.clock import Clock, SystemClock
    from monitor.config.web import WebSettings
    from monitor.daemon.service import stopping_on_signals
    from monitor.demo import summer
    from monitor.demo.dry_morning import DRY_MORNING, dry_morning
    from monitor.web.context import Page
    from monitor.web.server import listening

    rig = rig_of(context)
    options = {key: value for key, value in (("host", host), ("port", port)) if value is not None}
    try:
        config = rig.config.model_copy(update={"web": WebSettings.model_validate(dict(rig.config.web) | options)})
    except ValidationError:
        raise ConfigError(
            f"Other machines could open the page on '{host}'. Set a `password` under `web` in {rig.config_path} first."
        ) from None
    with stopping_on_signals() as stopping, ExitStack() as stack:
        is_demo = (rig.data_folder / DEMO_MARKER).exists()
        clock: Clock = SystemClock()
        if is_demo and (rig.data_folder / DRY_MORNING).exists():
            store, morning = stack.enter_context(dry_morning(rig.data_folder))
            config, clock = summer.CONFIG.model_copy(update={"web": config.web}), summer.FastClock(morning)
        else:
            store = stack.enter_context(rig.open_store(create=create))
        page = Page(store, config, rig.config_path, _timezone_of_days(rig, store), clock, is_demo=is_demo)
        page.update()
        with listening(page) as address:
            print(f"The page is at {address} (Ctrl+C stops it)", flush=True)
            if create:
                print(f"Photos and counts are kept in {rig.data_folder}. --data names another folder.", flush=True)
                settings = rig.config_path.absolute()
                print(f"A password is kept in {settings}, so always start it from this folder.", flush=True)
            stopping.wait()


def report(
    context: typer.Context,
    folder: Annotated[
        Path | None, typer.Argument(help="Where to write. Default: `reports` in the data folder.")
    ] = None,
    first: Annotated[str | None, typer.Option("--from", help="First day, such as 2026-05-01.")] = None,
    last: Annotated[str | None, typer.Option("--to", help="Last day.")] = None,
    video: Annotated[bool, typer.Option(help="Also write a full video of each camera.")] = True,
) -> None:
    """Write a season's report as one HTML file, and a dated video of each camera. Default: the latest season."""
    from monitor.files.writing import write_durably
    from monitor.publish.periods import read_date
    from monitor.store.archive import folder_name
    from monitor.web.report.chapters import chapters_of, find_season, report_html
    from monitor.web.report.time_lapse import write_time_lapse

    rig = rig_of(context)
    dates = [read_date(text) if text else None for text in (first, last)]
    if folder and folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the report and its videos.")
    with rig.open_store(for_reading=True) as store:
        rig.update(store)
        period = find_season(store, _timezone_of_days(rig, store), *dates)
        folder, name = folder or store.folder / "reports", f"{period.first}_{period.last}"
        chapters = chapters_of(store, period)
        for camera in sorted({chapter.curve.bunch.camera for chapter in chapters}) if video else ():
            path = folder / f"{name}_{folder_name(camera)}.webm"
            if write_time_lapse(store, camera, period, path, show_progress):
                print(path)
            else:
                tell(f"No usable photo from {camera} is left in the archive, so it has no time-lapse.")
        write_durably(folder / f"{name}.html", report_html(store, rig.config.site.name, period, chapters))
    print(folder / f"{name}.html")


def _timezone_of_days(rig: Rig, store: Store) -> ZoneInfo:
    from monitor.record.snapshot import reading

    with reading(store) as snapshot:
        return snapshot.known_timezone() or rig.timezone()
