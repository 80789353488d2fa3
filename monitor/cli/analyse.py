"""`vinepulse analyse`."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.context import CsvOption, DateOrderOption, TimezoneOption, rig_of, tell
from monitor.cli.note import read_kind
from monitor.errors import InputError

if TYPE_CHECKING:
    from zoneinfo import ZoneInfo

    from monitor.irrigation.day import Day, DayStep
    from monitor.readings import Note

_MAX_PANELS = 12


def analyse(
    context: typer.Context,
    series: Annotated[Path, typer.Argument(help="CSV file: a time column, then one column per sensor.")],
    csv: CsvOption = None,
    chart: Annotated[
        Path | None, typer.Option(help="PNG or SVG file. Default: NAME-chart.png beside --csv, or here.")
    ] = None,
    no_chart: Annotated[bool, typer.Option("--no-chart", help="Draw no chart.")] = False,
    phases: Annotated[Path | None, typer.Option(help="Also write every cleaned reading and its phase.")] = None,
    timezone: TimezoneOption = None,
    column: Annotated[list[str] | None, typer.Option(help="Judge only this column. May be repeated.")] = None,
    berries: Annotated[bool, typer.Option("--berries", help="The sizes are of grapes, which ripen.")] = False,
    note: Annotated[list[str] | None, typer.Option(help="A diary entry, such as 'watered=2026-07-14 18:00'.")] = None,
    reference: Annotated[str | None, typer.Option(help="The series that was kept well watered.")] = None,
    stress: Annotated[str | None, typer.Option(help="A planned deficit: a band such as 1.4-2.2, or mild.")] = None,
    date_order: DateOrderOption = None,
    decimal_comma: Annotated[bool | None, typer.Option("--decimal-comma/--decimal-point", help="For 1,234.")] = None,
) -> None:
    """Read the daily cycle, and advise, from any size series such as a dendrometer's."""
    from monitor.cli.tables import refuse_overwriting, write_csv
    from monitor.files.sensors import FileOptions, read_series_file
    from monitor.irrigation.day import DAY_COLUMNS, PHASE_COLUMNS
    from monitor.irrigation.plan import plan_of
    from monitor.irrigation.settings import Settings
    from monitor.irrigation.side_by_side import day_rows, read_side_by_side

    rig, plan = rig_of(context), plan_of(stress)
    timezone, inputs = rig.timezone(timezone), [series, rig.config_path]
    chart = None if no_chart else _chart_path(chart, csv, series)
    outputs = [path for path in (csv, phases, chart) if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("--csv, --phases and --chart must be different files.")
    for path in (csv, phases):
        refuse_overwriting(path, inputs)
    notes = tuple(_read_note(text, timezone) for text in note or ())
    file = read_series_file(series, FileOptions(timezone, column or (), date_order, decimal_comma))
    for remark in (file.understood, *file.remarks):
        tell(remark)

    steps = read_side_by_side(
        file.series, Settings(timezone, rig.config.site.position, berries, plan), notes, reference
    )
    write_csv(csv, DAY_COLUMNS, day_rows(steps), timezone, inputs)
    if phases:
        readings = (row for name, own in steps.items() for step in own for row in step.phase_rows(name))
        write_csv(phases, PHASE_COLUMNS, readings, timezone, inputs)
    for name, own in steps.items():
        tell(_summary(name, [step.day for step in own]))
    if chart:
        _write_chart(chart, steps, notes, timezone)
    if outputs:
        tell(f"Wrote {' and '.join(map(str, outputs))}.")


def _read_note(text: str, timezone: ZoneInfo) -> Note:
    from monitor.readings import Note
    from monitor.record.diary import read_time

    kind, _, time = text.partition("=")
    return Note(read_time(time, timezone).timestamp(), read_kind(kind))


def _summary(name: str, days: list[Day]) -> str:
    from monitor.irrigation.dose_words import with_dose
    from monitor.record.hand.pressure import calibration_in_words

    counts = ", ".join(f"{count} {state}" for state, count in Counter(day.state for day in days).most_common())
    first = next((f" First irrigate: {day.date}." for day in days if day.state == "irrigate"), "")
    last = next((day for day in reversed(days) if day.cause != "before-dawn"), days[-1])
    stem = f"\n  {calibration_in_words(days)}" if any(day.scores for day in days) else ""
    return f"{name}: {counts}.{first}\n  {last.date}: {last.state}. {with_dose(last.reason, last.dose)}{stem}"


def _chart_path(chart: Path | None, csv: Path | None, series: Path) -> Path:
    """Where the chart goes. It may replace an earlier chart, and nothing else."""
    from monitor.charts.png import CHART_SUFFIXES, is_chart_file

    beside = csv if csv and (csv.is_file() or not csv.exists()) and csv.parts[:2] != ("/", "dev") else Path(series.name)
    path = chart or beside.with_name(f"{beside.stem}-chart.png")
    if path.suffix.lower() not in CHART_SUFFIXES:
        raise InputError(f"The chart is a picture, so {path} must end in .png or .svg.")
    if path.exists() and path.stat().st_size and not is_chart_file(path):
        raise InputError(f"{path} exists and is not a chart. Name another file with --chart.")
    return path


def _write_chart(path: Path, steps: dict[str, list[DayStep]], notes: tuple[Note, ...], timezone: ZoneInfo) -> None:
    from monitor.charts.png import chart_file
    from monitor.files.writing import write_durably
    from monitor.publish.chart import series_chart
    from monitor.readings import Readings

    shown = list(steps.items())[:_MAX_PANELS]
    series = {name: (Readings.joined([step.sizes for step in own]), [step.day for step in own]) for name, own in shown}
    if len(steps) > _MAX_PANELS:
        tell(f"The chart shows the first {_MAX_PANELS} series. Choose others with --column.")
    write_durably(path.resolve(), chart_file(series_chart(series, notes, timezone), path))
