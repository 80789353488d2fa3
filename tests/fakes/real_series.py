"""The real stem and fruit series, and the faults of one moved into another part of the season."""

from datetime import UTC, date, datetime
from functools import cache
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from monitor.files.sensors import FileOptions, read_series_file
from monitor.irrigation.days import read_day_by_day, read_days
from monitor.irrigation.settings import Settings
from monitor.readings import Readings
from tests.data_sets import SHARED_DATA
from tests.fakes.curves import letters

FOLDER = SHARED_DATA / "series"
DROUGHT_DEADLINE = date(2023, 7, 27)
HUMID_DAYS = pd.date_range("2022-07-05", "2022-07-13").date


@cache
def series_in(name):
    return read_series_file(FOLDER / name, FileOptions(ZoneInfo("UTC"))).series


@cache
def days_in(name):
    return {sensor: read_days(series, Settings()) for sensor, series in series_in(name).items()}


def first_irrigate(days):
    return next((day.date for day in days if day.state == "irrigate"), date.max)


def share(days, state):
    return np.mean([day.state == state for day in days])


def spruce_summer_states():
    """From May to September: the letters of the days on wet soil, and of those on dry soil."""
    soil_mpa = pd.read_csv(FOLDER / "spruce-soil-daily.csv", index_col="date")["soil_mpa"]
    (days,) = days_in("spruce-hourly.csv").values()
    summer = [(day, soil_mpa.get(str(day.date), np.nan)) for day in days if 5 <= day.date.month <= 9]
    return letters(day for day, mpa in summer if mpa > -0.1), letters(day for day, mpa in summer if mpa < -0.5)


def with_july_jumps(sizes, day, hour):
    """Adds both real jumps of 31 August, three hours apart, the second one upwards."""
    values = sizes.values.copy()
    first = np.searchsorted(sizes.times_s, datetime(2023, 7, day, hour, tzinfo=UTC).timestamp())
    for tree, start, sign in (("D28_W", first, 1), ("D39_W", first + 18, -1)):
        steps = np.diff(series_in("drought-raw.csv")[tree].sizes.values)
        for later, step in enumerate(steps[np.abs(steps) > 1000]):
            values[start + later :] += sign * step
    return Readings(sizes.times_s, values)


def pine_differences():
    """The largest differences from dendRoAnalyst in mm, and the share of readings whose phase differs."""
    daily, hourly = (pd.read_csv(FOLDER / f"pine-expected-{name}.csv") for name in ("daily", "phases"))
    ours = [(day.min, day.max) for tree in daily["tree"].unique() for day in days_in("pine-hourly.csv")[tree]]
    steps = list(read_day_by_day(series_in("pine-hourly.csv")["T2"], Settings()))
    deficits = np.concatenate([step.zero_growth_deficits for step in steps])
    growing = np.concatenate([step.phases for step in steps]) == "growing"
    lowest = hourly.groupby(hourly["time"].str[:10])["TWD"].min()
    return {
        "daily minimum and maximum": np.abs(ours - daily[["Min", "Max"]].to_numpy()).max(),
        "zero-growth deficit of each reading": np.abs(deficits - hourly["TWD"]).max(),
        "its daily minimum": np.abs([step.day.zero_growth_deficit_min for step in steps] - lowest).max(),
    }, np.mean(growing != (hourly["zg_phase"] == 2))
