"""Reads several series under the same settings and diary, one of which may be the well-watered control."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from monitor.errors import InputError
from monitor.irrigation.day import DayStep
from monitor.irrigation.days import as_control, read_day_by_day
from monitor.irrigation.dose_words import with_dose
from monitor.irrigation.settings import Settings
from monitor.readings import Note, Series


def read_side_by_side(
    series: Mapping[str, Series], settings: Settings, notes: tuple[Note, ...], control: str | None
) -> dict[str, list[DayStep]]:
    if control and control not in series:
        raise InputError(f"There is no series '{control}'. Choose from: {', '.join(series)}.")
    compared = as_control(step.day for step in read_day_by_day(series[control], settings)) if control else None
    steps = {}
    for name, one in series.items():
        with_diary = replace(one, notes=one.notes + notes, control=None if name == control else compared)
        steps[name] = list(read_day_by_day(with_diary, settings))
    return steps


def day_rows(steps: Mapping[str, list[DayStep]]) -> Iterator[dict[str, object]]:
    """One row for each day of each series, with the `DAY_COLUMNS`."""
    return (
        vars(step.day) | {"series": name, "reason": with_dose(step.day.reason, step.day.dose)}
        for name, own in steps.items()
        for step in own
    )
