"""`vinepulse rename`, `retime` and `forget`: putting right what was stored under a wrong name or time, or in error."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.context import Rig, TimezoneOption, rig_of, tell
from monitor.cli.publish import publish_changes
from monitor.errors import InputError

if TYPE_CHECKING:
    from monitor.store.database import Store

LONGEST_SHIFT_H = 30 * 366 * 24
CameraOption = Annotated[str, typer.Option(help="The camera, as `vinepulse status` names it.")]


def rename(
    context: typer.Context,
    old: Annotated[str, typer.Argument(help="A camera, bunch, zone or vine.")],
    new: Annotated[str, typer.Argument(help="Its new name.")],
) -> None:
    """Rename a camera, bunch, zone or vine, with its history and notes, in the data and in the configuration."""
    from monitor.config.base import LONGEST_NAME
    from monitor.config.editing import renamed_in, write_config
    from monitor.record import upkeep
    from monitor.record.adopting import accepts_config
    from monitor.record.snapshot import writing
    from monitor.record.typed_names import one_of
    from monitor.store.camera_memory import CameraMemory

    rig, new = rig_of(context), new.strip()
    if not (0 < len(new) <= LONGEST_NAME and new.isprintable()):
        raise InputError(f"Give a new name of 1 to {LONGEST_NAME} letters, on one line.")
    with _with_sole_access(rig) as store:
        with writing(store) as snapshot:
            old = one_of(upkeep.names(snapshot, new), old)
            if old == new:
                raise InputError(f"It is named '{new}' already.")
            source = snapshot.setup.source
            if source and not accepts_config(snapshot.setup, rig.config, str(rig.config_path.resolve())):
                raise InputError(f"This rig's names are also in {source}. Give that file with --config.")
            upkeep.rename(snapshot, old, new)
            if config := renamed_in(rig.config_path, old, new):  # last, so that a refusal undoes all
                write_config(rig.config_path, config, store.folder / "config-before-renaming.yaml")
                del rig.config
        with suppress(FileNotFoundError):  # or it would find a new focus, and put a step into its series
            CameraMemory(store.folder).path_of(old).replace(CameraMemory(store.folder).path_of(new))
        upkeep.refile(store)
    print(f"Renamed '{old}' to '{new}'{f', in {rig.config_path} too' if config else ''}.")


def retime(
    context: typer.Context,
    camera: CameraOption,
    timezone: TimezoneOption = None,
    hours: Annotated[float | None, typer.Option(help="Add this to each photo's time instead.")] = None,
) -> None:
    """Correct the times of a camera's photos. With --timezone, those that state their own offset keep it."""
    from monitor.record import upkeep

    if (timezone is None) == (hours is None):
        raise InputError("Give either --timezone, in which the photos' times are to be read, or --hours.")
    if not abs(hours or 0) < LONGEST_SHIFT_H:
        raise InputError("--hours must be a number, and come to less than 30 years.")
    with _with_sole_access(rig_of(context)) as store:
        moved, kept = upkeep.retime(store, camera, timezone or timedelta(hours=hours or 0))
    print(f"{moved} photos have a new time, and {kept} keep theirs. Notes and excluded periods stay where they were.")


def forget(
    context: typer.Context,
    camera: CameraOption,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Delete a camera's photos and numbers for good, with all that is stored about its zones alone. Asks first."""
    from monitor.record import upkeep
    from monitor.record.snapshot import reading
    from monitor.record.typed_names import one_of

    with _with_sole_access(rig_of(context)) as store:
        with reading(store) as snapshot:
            camera = one_of(snapshot.cameras, camera)
            count = upkeep.count_photos(snapshot, camera)
        if not yes:
            tell(
                f"This deletes the {count} stored photos of '{camera}' for good, with their numbers, and with the "
                "notes, sensors' readings and requests of the zones that no other camera sees."
            )
            typer.confirm("Go on?", abort=True, err=True)
        upkeep.forget(store, camera)
    print(f"Forgot '{camera}' and its {count} photos.")


@contextmanager
def _with_sole_access(rig: Rig) -> Iterator[Store]:
    """Opens the store with the daemon stopped and every shot filed, and updates the record afterwards."""
    from monitor.record.adopting import adopt
    from monitor.record.intake import file_tickets
    from monitor.store.guards import BULK_JOB, DAEMON_JOB, UPDATE_JOB

    with rig.open_store() as store, store.lock(DAEMON_JOB):
        with store.lock(BULK_JOB), store.lock(UPDATE_JOB, wait=True):
            file_tickets(store)
            yield store
        adopt(store, rig.config, datetime.now(UTC), rig.config_source)
        rig.update(store)
        publish_changes(rig, store)
