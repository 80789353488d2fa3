"""`vinepulse overlays`."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.context import TimezoneOption, rig_of, show_progress, tell
from monitor.cli.measure import EverythingOption
from monitor.errors import InputError, PhotoError


def overlays(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="Where to write. Each camera gets a folder in it.")],
    camera: Annotated[str | None, typer.Option(help="Only this camera.")] = None,
    start: Annotated[str | None, typer.Option("--from", help="First day or time.")] = None,
    end: Annotated[str | None, typer.Option("--to", help="Last day or time.")] = None,
    suspects: Annotated[bool, typer.Option("--suspects", help="Only photos with a suspect outline.")] = False,
    everything: EverythingOption = False,
    timezone: TimezoneOption = None,
) -> None:
    """Write stored photos with their outlines, under the berry numbers that `exclude` and `export` use."""
    from dataclasses import replace

    import numpy as np

    from monitor.files.writing import write_durably
    from monitor.measure.berries import OK
    from monitor.measure.overlay import overlay_jpeg
    from monitor.measure.photos import read_photo
    from monitor.record import diary
    from monitor.record.fruit.berries import suspects as suspects_of
    from monitor.record.photos import BUD_PHOTO, berries_in, measurement_of, photos_between
    from monitor.record.snapshot import reading
    from monitor.record.typed_names import one_of
    from monitor.store.archive import folder_name

    rig, written, unread = rig_of(context), 0, []
    timezone = rig.timezone(timezone)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the pictures.")
    span = {"start": diary.read_time(start, timezone, timedelta())} if start else {}
    span |= {"end": diary.read_time(end, timezone, timedelta(days=1, seconds=-1)) + timedelta(seconds=1)} if end else {}
    with rig.open_store(for_reading=True) as store:
        if folder.resolve().is_relative_to(store.archive.folder.resolve()):
            raise InputError(f"{folder} lies among the stored photos. Name another folder.")
        rig.update(store)
        with reading(store) as snapshot:
            camera = camera and one_of(snapshot.cameras, camera)
            doubted = {
                (row["photo_id"], row["position"]): row["quality"]
                for bunch in snapshot.bunches
                if camera in (None, bunch.camera)
                for row in suspects_of(snapshot, bunch, **span)
            }
            photos = [one for one in photos_between(snapshot, camera=camera, **span) if one.path]
            wanted = {photo_id for photo_id, _ in doubted} if suspects else {one.id for one in photos}
            photos = [one for one in photos if one.id in wanted and one.quality not in (None, BUD_PHOTO)]
            for photo in show_progress(photos, "Drawing"):
                rows, measured = berries_in(snapshot, photo), measurement_of(snapshot, photo)
                quality = np.array([doubted.get((photo.id, row["position"]), row["quality"]) for row in rows], np.str_)
                judged = replace(
                    measured, berries=replace(measured.berries, quality=quality), quality=photo.quality or OK
                )
                try:
                    rgb = read_photo(photo.file or store.archive.folder / "missing")
                except PhotoError as error:
                    unread.append(photo.name)
                    tell(f"{photo.name}: {error}.")
                    continue
                name = f"{photo.time.astimezone(timezone):%Y-%m-%d_%H-%M-%S}_{photo.id}-overlay.jpg"
                jpeg = overlay_jpeg(rgb, judged, [row["berry"] for row in rows], everything=everything)
                write_durably(folder / folder_name(photo.camera) / name, jpeg)
                written += 1
    print(f"Wrote {written} pictures to {folder}." if photos else "No stored photo fits, so nothing was written.")
    if unread:
        raise InputError(f"{len(unread)} photos, named above, could not be read.")
