"""`vinepulse init`, `password`, `doctor`, `backup`, `restore` and `rebuild`."""

import json
import socket
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.context import TimezoneOption, rig_of, show_progress, tell
from monitor.errors import ConfigError, InputError

if TYPE_CHECKING:
    from monitor.store.database import Store


def init(context: typer.Context) -> None:
    """Write a commented config.yaml, or the file named by --config. At a terminal, offer to let a phone in."""
    from monitor.config.editing import edited
    from monitor.config.loading import template
    from monitor.config.secret_files import keep_secret
    from monitor.config.web import EVERY_ADDRESS
    from monitor.store.guards import require_data_disk

    rig = rig_of(context)
    path, content = rig.config_path, template()
    if path.exists() and path.read_bytes() not in (content, b""):  # a kill or a full disk leaves it empty
        raise ConfigError(f"{path} exists already. Edit it, or name a new file with --config.")
    password = _ask_for_password() if sys.stdin.isatty() else None
    if rig.data_option:
        folder = json.dumps(str(rig.data_folder), ensure_ascii=False)
        content = content.replace(b"# data: /var/lib/vinepulse", f"data: {folder}".encode())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)  # passwords may be typed into it
    path.write_bytes(template())
    if password:
        require_data_disk(rig.data_folder)
        reference = keep_secret(rig.data_folder, "page", password)
        content = edited(path, content, {("web",): {"host": EVERY_ADDRESS, "password": reference}})
    path.write_bytes(content)
    host = f"{socket.gethostname().partition('.')[0]}.local" if password else "127.0.0.1"
    print(f"Wrote {path}. Start `vinepulse run`, and open http://{host}:{rig.config.web.port}/ to set the rig up.")


def _ask_for_password() -> str | None:
    if not typer.confirm("Set a password, so that a phone on this network can open the rig's page?", default=True):
        return None
    return _new_password()


def _new_password() -> str:
    from monitor.config.web import require_usable_password

    while True:
        typed: str = typer.prompt("Password", hide_input=True, confirmation_prompt=True)
        try:
            require_usable_password(typed)
        except InputError as error:
            tell(str(error))
        else:
            return typed


def password(context: typer.Context) -> None:
    """Set a new password for the rig's page, as when the old one is lost. A running rig takes it at once."""
    from monitor.config.editing import SPARE_CONFIG, edit_config
    from monitor.config.secret_files import file_of_secret, keep_secret
    from monitor.store.guards import require_data_disk

    rig = rig_of(context)
    if not rig.config_source:
        raise ConfigError(f"There is no {rig.config_path}. Name the rig's file with --config, or run `vinepulse init`.")
    web, folder, typed = rig.config.web, rig.data_folder, _new_password()
    if web.staff_password and typed == web.staff_password.reveal():
        raise InputError("That is the staff password. Choose another.")
    require_data_disk(folder)
    edit_config(rig.config_path, {("web", "password"): keep_secret(folder, "page", typed)}, folder / SPARE_CONFIG)
    if web.password and (old := file_of_secret(folder, web.password.get_secret_value())):
        old.unlink()
    print("The password is changed. Every device must log in with it.")


def doctor(context: typer.Context) -> None:
    """Check the cameras, lamps, clock, disk, models and services, and say how to fix what fails."""
    from monitor.clock import SystemClock
    from monitor.daemon.doctor import examine_rig
    from monitor.daemon.service import stopping_on_signals
    from monitor.record.berries.measuring import load_measurer

    rig, failed = rig_of(context), False
    clock = SystemClock(rig.config.schedule.trust_clock)
    with stopping_on_signals() as stopping:
        for check in examine_rig(rig.config, rig.data_folder, rig.timezone(), clock, stopping, load_measurer):
            print(f"{check.verdict:8}{check.subject}: {check.detail}", flush=True)
            failed |= check.verdict == "FAILED"
    if failed:
        raise typer.Exit(1)


def backup(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="A new ZIP file, best on another disk.")],
    photos: Annotated[bool, typer.Option(help="Include the photos, and not only the numbers.")] = True,
) -> None:
    """Save the numbers and photos in one file. The daemon may keep running."""
    from monitor.store.backup import write_backup

    rig = rig_of(context)
    rig.require_store()
    count, missing = write_backup(rig.data_folder, file, with_photos=photos)
    print(f"Wrote {file}: the database and {count} photos. The configuration is not included.")
    if missing:
        tell(f"{len(missing)} photos are missing from the archive, such as {missing[0]}. Their numbers are saved.")


def restore(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="A file that `backup` wrote.")],
    replace: Annotated[bool, typer.Option("--replace", help="Put the data folder's present data aside.")] = False,
) -> None:
    """Unpack a backup into the data folder. Nothing is overwritten."""
    from monitor.record.recovery import take_in_replaced
    from monitor.store.backup import restore_backup
    from monitor.store.database import Store
    from monitor.store.guards import BULK_JOB, DAEMON_JOB, exclusive, require_data_disk

    rig, now = rig_of(context), datetime.now(UTC)
    folder, cameras = rig.data_folder, [camera.name for camera in rig.config.cameras]
    require_data_disk(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with exclusive(folder, DAEMON_JOB), exclusive(folder, BULK_JOB):
        aside = restore_backup(file, folder, now, replace=replace)
        print(f"Restored {file} into {folder}." + (f" What it held before is in {aside}." if aside else ""))
        with Store(folder) as store:  # first, so that settings entered since the backup find the view they are for
            taken_in = take_in_replaced(store, now, show_progress, cameras)
        if aside:
            print(f"Took in {taken_in.photos} photos and {taken_in.notes} notes that the backup lacks.")
            for number, note in taken_in.brought_back.items():
                print(f"The removed note {note} is back. `vinepulse note --undo {number}` removes it again.")
            with rig.open_store() as store:
                if taken_in.photos:
                    _measure_all(context, store)
                else:
                    rig.update(store)


def rebuild(context: typer.Context, timezone: TimezoneOption = None) -> None:
    """Put a lost or damaged database right from the photos in the archive, and derive every number again."""
    from monitor.record import recovery
    from monitor.record.adopting import set_timezone
    from monitor.record.health.losses import open_or_salvage, replace_if_damaged
    from monitor.record.snapshot import reading
    from monitor.store.database import DATABASE_NAME, DamagedError, check_database
    from monitor.store.guards import BULK_JOB, DAEMON_JOB, UPDATE_JOB, exclusive

    rig, now = rig_of(context), datetime.now(UTC)
    try:
        rig.require_store()
        check_database(rig.data_folder / DATABASE_NAME)
    except DamagedError:
        with exclusive(rig.data_folder, DAEMON_JOB), open_or_salvage(rig.data_folder, now) as store:
            replace_if_damaged(store, now)
    with rig.open_store() as store, store.lock(BULK_JOB):
        with store.lock(UPDATE_JOB, wait=True):
            found, gone = recovery.rebuild(store, now, show_progress)
        with reading(store) as snapshot:
            cameras = [camera for camera in snapshot.cameras if not snapshot.known_timezone(camera)]
        for camera in cameras:
            set_timezone(store, camera, rig.timezone(timezone))
        _measure_all(context, store)
    print(f"Rebuilt. {found} photos were taken in from the archive; {gone} are gone and keep their numbers.")


def _measure_all(context: typer.Context, store: "Store") -> None:
    from monitor.record.berries.measuring import Meter, load_measurer
    from monitor.record.berries.workers import examine_on_cores
    from monitor.record.snapshot import reading
    from monitor.record.update import PhotoWork

    rig = rig_of(context)
    with reading(store) as snapshot:
        meter, cameras = Meter(load_measurer(rig.config.weights), examine_on_cores), snapshot.cameras
    for problem in rig.update(store, PhotoWork(rig.config, meter, cameras, importing=True)):
        tell(f"{problem}.")
