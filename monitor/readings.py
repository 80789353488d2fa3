"""Readings against time: sizes, the air, and the grower's diary. Times are seconds since 1970, UTC."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray

from monitor.values import Array

HOUR_S = 3600.0
DAY_S = 24 * HOUR_S
NEW_SEASON_AFTER_S = 60 * DAY_S  # without a reading
COLOURED_SHARE = 0.15  # of the berries: from here on a bunch counts as changing colour

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Readings:
    """One quantity against time, in time order, with no missing values."""

    times_s: Array = field(default_factory=lambda: np.empty(0))
    values: Array = field(default_factory=lambda: np.empty(0))

    @classmethod
    def tidy(cls, times_s: Floats, values: Floats) -> Self:
        """From readings in any order. Missing ones go, and those that share a time give their lower median."""
        known = np.isfinite(values)
        order = np.lexsort((values[known], times_s[known]))
        times_s, first, counts = np.unique(times_s[known][order], return_index=True, return_counts=True)
        return cls(times_s, values[known][order][first + (counts - 1) // 2])

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(np.concatenate([part.times_s for part in parts]), np.concatenate([part.values for part in parts]))

    def __len__(self) -> int:
        return len(self.times_s)

    def __getitem__(self, rows: slice | NDArray[np.bool_]) -> Self:
        return type(self)(self.times_s[rows], self.values[rows])

    def __add__(self, later: Self) -> Self:
        return self.joined([self, later])

    def between(self, start_s: float, end_s: float) -> Self:
        """From `start_s` up to, but without, `end_s`."""
        return self[slice(*np.searchsorted(self.times_s, (start_s, end_s)))]

    def mean(self) -> float | None:
        return float(self.values.mean()) if len(self) else None

    def hourly(self) -> Self:
        """Means around each full hour, so that the advice sees the same thing however often a logger writes."""
        _, hours, counts = np.unique(np.floor(self.times_s / HOUR_S + 0.5), return_inverse=True, return_counts=True)
        return type(self)(np.bincount(hours, self.times_s) / counts, np.bincount(hours, self.values) / counts)


class NoteKind(StrEnum):
    WATERED = "watered"
    THINNED = "thinned"
    SPRAYED = "sprayed"
    MOVED = "moved"
    SCALE_CHECKED = "scale-checked"  # a fixed scale still holds, although the view has changed
    GREEN = "green"  # the berries are still hard and green
    VERAISON = "veraison"
    PICKED = "picked"
    DORMANT = "dormant"
    NEW_SEASON = "new-season"
    REPAIRED = "repaired"  # the valve or the controller, so requests for water may go on
    CALIBRATED = "calibrated"  # the grower accepts the soil threshold that the berries propose
    NO_FLOW = "no-flow"  # a controller ran the valve, but measured no water
    DIARY_CHECKED = "diary-checked"  # after a loss, the grower has entered what was missing
    PRESSURE = "pressure"  # a pressure chamber's reading
    CALLIPER = "calliper"
    OTHER = "other"


@dataclass(frozen=True)
class Note:
    time_s: float
    kind: NoteKind
    minutes: float | None = None  # of a watering
    litres: float | None = None
    is_logged: bool = False  # by a controller or in a logger's file, and not by hand
    stem_mpa: float | None = None  # of a bagged leaf in a pressure chamber; negative


@dataclass(frozen=True)
class Control:
    """A well-watered neighbour's days, each timed at its dawn."""

    demand: Readings  # how hard the weather drew water, against a usual day
    growth: Readings


@dataclass(frozen=True)
class Series:
    """Everything known about one bunch or sensor. Only `sizes` is needed."""

    sizes: Readings
    noise: Readings = field(default_factory=Readings)  # of each size, where the instrument knows it
    flagged_s: Floats = field(default_factory=lambda: np.empty(0))  # attempts that gave no size
    fogged_s: Floats = field(default_factory=lambda: np.empty(0))
    breaks_s: Floats = field(default_factory=lambda: np.empty(0))  # where sizes stop being comparable
    coloured: Readings = field(default_factory=Readings)  # share of the berries that are not green
    humidity_pct: Readings = field(default_factory=Readings)
    vpd_kpa: Readings = field(default_factory=Readings)
    control: Control | None = None
    notes: tuple[Note, ...] = ()
    shots: tuple[Note, ...] = ()  # a timer's routine waterings, in time order. They are not among the notes
    # What a camera knows of its picture: see `BunchReading`.
    spacing_pct: Readings = field(default_factory=Readings)
    blur_px: Readings = field(default_factory=Readings)
    light_change: Readings = field(default_factory=Readings)

    def noted(self, start_s: float, end_s: float) -> list[Note]:
        return sorted((note for note in self.notes if start_s <= note.time_s < end_s), key=lambda note: note.time_s)


def vapour_pressure_deficit_kpa(temperature_c: Floats, humidity_pct: Floats) -> Floats:
    """Tetens' equation."""
    return 0.6108 * np.exp(17.27 * temperature_c / (temperature_c + 237.3)) * (1 - humidity_pct / 100)
