"""`vinepulse import-sensors`."""

from __future__ import annotations

import shlex
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.context import DateOrderOption, TimezoneOption, rig_of, tell
from monitor.cli.publish import publish_changes
from monitor.errors import InputError, QuestionError

if TYPE_CHECKING:
    from monitor.sensor_units import Measure


def import_sensors(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="CSV: time, temperature_c, humidity_pct, soil_water_pct, soil_kpa.")],
    zone: Annotated[str | None, typer.Option("--for", "--zone", help="A zone. Default: every zone.")] = None,
    column: Annotated[list[str] | None, typer.Option(help="Another heading, as in 'soil_kpa=Probe 1'.")] = None,
    unit: Annotated[list[str] | None, typer.Option(help="A column's unit, as in soil_kpa=MPa.")] = None,
    where: Annotated[list[str] | None, typer.Option(help="Only some rows, as in entity_id=sensor.soil.")] = None,
    time_column: Annotated[str | None, typer.Option(help="The heading of the times.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take this file's readings and waterings out again.")] = False,
    timezone: TimezoneOption = None,
    standard_time: Annotated[bool, typer.Option("--standard-time", help="The logger ignores summer time.")] = False,
    date_order: DateOrderOption = None,
    decimal_comma: Annotated[bool | None, typer.Option("--decimal-comma/--decimal-point", help="For 1,234.")] = None,
) -> None:
    """Take in readings of air and soil, waterings, or readings by hand. Importing twice changes nothing."""
    from monitor.files.sensor_log import LogChoices, read_sensor_log
    from monitor.files.sensors import FileOptions
    from monitor.files.table import read_table
    from monitor.record.water.logs import period_of, take_log
    from monitor.sensor_units import unit_named

    rig = rig_of(context)
    timezone = rig.timezone(timezone)
    how = FileOptions(timezone, date_order=date_order, decimal_comma=decimal_comma, standard_time=standard_time)
    units = _by_measure(unit, "--unit like soil_kpa=MPa")
    choices = LogChoices(
        _by_measure(column, "--column like 'soil_kpa=Probe 1'"),
        {measure: unit_named(measure, name) for measure, name in units.items()},
        [_pair(text, "--where like entity_id=sensor.soil") for text in where or ()],
    )
    try:
        log = read_sensor_log(read_table(file, time_column), how, choices)
    except QuestionError as error:
        command = shlex.join(["vinepulse", "import-sensors", str(file), *_options_given(context), *error.answer])
        raise InputError(f"{file} cannot be imported: {error} For example:\n  {command}") from error
    except InputError as error:
        raise InputError(f"{file} cannot be imported: {error}") from error
    period = period_of(log, timezone, datetime.now(UTC))
    with rig.open_store(create=not undo) as store:
        changed = take_log(store, log, zone, undo=undo)
        for remark in (*log.understood, *log.remarks):
            tell(remark)
        rig.update(store)
        publish_changes(rig, store)
    print(f"{changed}, {period}.")


def _pair(text: str, usage: str) -> tuple[str, str]:
    name, _, value = map(str.strip, text.partition("="))
    if not (name and value):
        raise InputError(f"Write {usage}.")
    return name, value


def _by_measure(texts: list[str] | None, usage: str) -> dict[Measure, str]:
    from monitor.sensor_units import MEASURES

    usage = f"{usage}, with each of these at most once: {', '.join(MEASURES)}"
    given = dict(_pair(text, usage) for text in texts or ())
    found = {measure: given[measure] for measure in MEASURES if measure in given}
    if len(found) != len(texts or ()):
        raise InputError(f"Write {usage}.")
    return found


def _options_given(context: typer.Context) -> list[str]:
    words = []
    for option in context.command.params:
        value = context.params.get(option.name or "")
        if option.param_type_name != "option" or value is None:
            continue
        if isinstance(value, bool):
            words += (option.opts if value else option.secondary_opts)[:1]
        else:
            values = value if isinstance(value, list | tuple) else [value]
            words += [word for one in values for word in (option.opts[0], str(one))]
    return words
