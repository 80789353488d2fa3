"""`vinepulse import-sensors`."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.context import DateOrderOption, TimezoneOption, rig_of, tell
from monitor.cli.publish import publish_changes
from monitor.errors import InputError

if TYPE_CHECKING:
    from monitor.sensor_quality import Quantity

_CLOCK_AHEAD = timedelta(days=1)


def import_sensors(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="CSV: time, temperature_c, humidity_pct, soil_water_pct, soil_kpa.")],
    zone: Annotated[str | None, typer.Option("--for", "--zone", help="A zone. Default: every zone.")] = None,
    column: Annotated[list[str] | None, typer.Option(help="Another heading, as in 'soil_kpa=Probe 1'.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take this file's readings out again.")] = False,
    timezone: TimezoneOption = None,
    date_order: DateOrderOption = None,
    decimal_comma: Annotated[bool | None, typer.Option("--decimal-comma/--decimal-point", help="For 1,234.")] = None,
) -> None:
    """Take in a logger's readings of the air and the soil. Importing a file twice changes nothing."""
    from monitor.files.sensor_log import read_sensor_log
    from monitor.files.sensors import FileOptions
    from monitor.record.snapshot import writing
    from monitor.record.typed_names import zone_named
    from monitor.record.water.sensors import EVERY_ZONE, store_readings

    rig = rig_of(context)
    timezone = rig.timezone(timezone)
    log = read_sensor_log(file, FileOptions(timezone, (), date_order, decimal_comma), dict(map(_heading, column or ())))
    if zone and len(log.readings) > 1:
        raise InputError(f"{file} has a `zone` column with several zones. Leave out --for.")
    times_s = [time_s for own in log.readings.values() for one in own.values() for time_s in one.times_s[[0, -1]]]
    first, last = (datetime.fromtimestamp(end(times_s), timezone) for end in (min, max))
    if last > datetime.now(UTC) + _CLOCK_AHEAD:
        raise InputError(f"{file} runs to {last:%Y-%m-%d}, in the future. Check the logger's clock, or --date-order.")
    with rig.open_store(create=not undo) as store:
        with writing(store) as snapshot:
            count, zones = 0, []
            for name, readings in log.readings.items():
                zone_id = zone_named(snapshot, zone or name) if zone or name else EVERY_ZONE
                zones.append(zone_id and snapshot.subjects.name_of(zone_id))
                count += store_readings(snapshot, zone_id, readings, undo=undo)
        for remark in log.remarks:
            tell(remark)
        rig.update(store)
        publish_changes(rig, store)
    quantities = ", ".join(dict.fromkeys(quantity for own in log.readings.values() for quantity in own))
    print(
        f"{count} readings {'removed' if undo else 'are new'}: {quantities} for "
        f"{', '.join(one or 'every zone' for one in zones)}, from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M %Z}."
    )


def _heading(text: str) -> tuple[Quantity, str]:
    from monitor.sensor_quality import Quantity

    name, _, heading = map(str.strip, text.partition("="))
    if name not in list(Quantity) or not heading:
        raise InputError(f"Write --column like 'soil_kpa=Probe 1', with one of: {', '.join(Quantity)}.")
    return Quantity(name), heading
