"""`vinepulse measure`."""

from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.context import CsvOption, DateOrderOption, TimezoneOption, rig_of, show_progress, tell
from monitor.cli.tables import refuse_overwriting, write_csv
from monitor.errors import ConfigError, InputError, PhotoError
from monitor.measure.photo_files import sort_files

if TYPE_CHECKING:
    from monitor.measure.berries import Measurement
    from monitor.measure.frame_checks import Cues

EverythingOption = Annotated[bool, typer.Option("--everything", help="Also draw outlines that are probably no berry.")]


def measure(
    context: typer.Context,
    photos: Annotated[list[Path], typer.Argument(help="JPEG, HEIC, PNG or TIFF files, or folders of them.")],
    csv: CsvOption = None,
    overlays: Annotated[Path | None, typer.Option(help="Write each photo, with its outlines, to this folder.")] = None,
    everything: EverythingOption = False,
    camera: Annotated[str | None, typer.Option(help="Use this configured camera's size reference.")] = None,
    ball_mm: Annotated[float | None, typer.Option(help="Diameter of a white reference ball in the photos.")] = None,
    marker_mm: Annotated[float | None, typer.Option(help="Side of the printed marker in the photos.")] = None,
    mm_per_px: Annotated[float | None, typer.Option(help="A fixed scale.")] = None,
    timezone: TimezoneOption = None,
    date_order: DateOrderOption = None,
) -> None:
    """Measure the berries in each photo by itself. Nothing is stored."""
    from pydantic import ValidationError

    from monitor.config.cameras import ScaleSettings
    from monitor.files.dating import date_photos
    from monitor.files.writing import write_durably
    from monitor.measure.examining import examine
    from monitor.measure.memory import within_memory
    from monitor.measure.overlay import overlay_jpeg
    from monitor.measure.photos import read_photo
    from monitor.measure.table import ADDED_COLUMNS, MEASURE_COLUMNS, berry_numbers
    from monitor.record.berries.measuring import load_measurer
    from monitor.store.archive import printable

    rig = rig_of(context)
    timezone = rig.timezone(timezone)
    paths = photos_named(photos)
    refuse_overwriting(csv, [*paths, rig.config_path])
    if camera is not None and all(view.name != camera for view in rig.config.cameras):
        raise ConfigError(f"No camera named '{camera}' is configured.")
    reference = rig.config.view_of(camera).reference if camera else None
    if (ball_mm, marker_mm, mm_per_px) != (None, None, None):
        try:
            reference = ScaleSettings(ball_mm=ball_mm, marker_mm=marker_mm, mm_per_px=mm_per_px)
        except ValidationError:
            raise ConfigError("Give one of --ball-mm, --marker-mm and --mm-per-px, with a value above 0.") from None

    measurer = load_measurer(rig.config.weights)
    times = date_photos(paths, timezone, order=date_order).times
    if times and csv:
        tell(f"Times without an offset are read in {timezone}.")
    overlay_of = dict(zip(paths, overlay_paths(paths, overlays), strict=True)) if overlays else {}

    @within_memory()
    def measure_file(path: Path) -> "tuple[Measurement, Cues]":
        rgb = read_photo(path)
        measurement, cues = examine(rgb, measurer, reference.build() if reference else None)
        if overlays:
            write_durably(overlay_of[path], overlay_jpeg(rgb, measurement, everything=everything))
        return measurement, cues

    results = []
    for path in show_progress(paths, "Measuring"):
        name = printable(path.name)
        try:
            measurement, cues = measure_file(path)
        except PhotoError as error:
            tell(f"{path}: {error}.")
            continue
        results.append((name, times.get(path), measurement, cues.mm_per_px))
        print(f"{name}: {_summary(measurement, cues)}")
    if csv and results:
        rows = (
            {"photo": name, "time": time, "berry": number, "model": measurement.model, **numbers}
            for name, time, measurement, scale in results
            for number, numbers in enumerate(berry_numbers(measurement.berries, scale), start=1)
        )
        write_csv(csv, (*MEASURE_COLUMNS, *ADDED_COLUMNS), rows, timezone)
    if len(results) < len(paths):
        raise InputError(f"{len(paths) - len(results)} of {len(paths)} photos could not be read.")


def _summary(measurement: "Measurement", cues: "Cues") -> str:
    import numpy as np

    from monitor.measure.berries import OK

    berries = measurement.berries
    if measurement.quality != OK:
        return f"{measurement.quality}, so no berry is trusted"
    if not berries.believed.any():
        return "no berries are seen"
    summary = f"{berries.trusted.sum()} berries trusted, {(~berries.trusted).sum()} set aside"
    if berries.trusted.any():
        area_px2 = np.median(berries.area_px2[berries.trusted])
        summary += f"; median area {area_px2:.0f} px2"
        summary += f" = {area_px2 * cues.mm_per_px**2:.1f} mm2" if cues.mm_per_px else ""
        width_px = np.median(berries.minor_px[berries.trusted])
        summary += f", width {width_px * cues.mm_per_px:.1f} mm" if cues.mm_per_px else ""
    return summary if cues.reference in ("", OK) else f"{summary}; the reference is {cues.reference}, so no millimetres"


def photos_named(named: list[Path]) -> list[Path]:
    """The files, and the photos in the folders, each once."""
    paths = []
    for path in named:
        photos, skipped = sort_files(path) if path.is_dir() else ([path], "")
        paths += photos
        if skipped:
            tell(skipped)
    if not paths:
        raise InputError(f"There is no JPEG, HEIC, PNG or TIFF photo in {named[0]}.")
    return list(dict.fromkeys(paths))


def overlay_paths(photos: list[Path], folder: Path) -> Iterator[Path]:
    """A path for each photo's overlay, which is never that of a photo."""
    taken = {photo.resolve() for photo in photos}
    for photo in photos:
        names = chain([f"{photo.stem}-overlay.jpg"], (f"{photo.stem}-overlay-{number}.jpg" for number in count(2)))
        path = next(path for name in names if (path := (folder / name).resolve()) not in taken)
        taken.add(path)
        yield path
