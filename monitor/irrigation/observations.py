"""What one dawn and one afternoon show. Amounts are in the series' unit."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

WEEK_DAWNS = 7
PACE_DAWNS = 3
_MAX_GROWTH_SPAN_DAYS = 3


@dataclass(frozen=True)
class Dawn:
    time_s: float
    change: float | None = None  # of the pre-dawn size, less movement; None if the two cannot be compared
    days: int = 1  # since the last dawn that was read
    noise: float | None = None  # of `change`
    dip: float | None = None  # how far yesterday's afternoon lay below the line from dawn to dawn
    morning_dip: float | None = None  # and its late morning
    night_change: float | None = None  # since that afternoon
    step: float = 0.0  # a sudden change since then
    has_gap: bool = False
    wet: bool = False
    watered: bool = False  # since the last dawn
    had_shots: bool = False  # of a timer, in the last day
    loss_may_be_movement: bool = False
    hidden_loss: float = 0.0  # that movement towards the lens would hide, unless the berries have merely shifted
    dip_ratio: float | None = None  # of `dip` to a watered plant's, in that weather if it is known
    has_turned: bool = False  # from brisk growth to loss, and not in a step
    has_leapt: bool = False  # it has made up for several nights' loss in one
    is_smooth: bool = False  # nothing since the last dawn looks like a knock or a movement
    soil_is_dry: bool = False  # too dry for any vine to be well watered
    control_growth: float | None = None

    @property
    def growth(self) -> float | None:
        """The change for each day."""
        return None if self.change is None or self.days > _MAX_GROWTH_SPAN_DAYS else self.change / self.days

    @property
    def change_at_worst(self) -> float:
        """The change if movement has hidden a loss, and 0 if it is not known."""
        return (self.change or 0.0) - self.hidden_loss


@dataclass(frozen=True)
class Morning:
    """The late morning, which shows the day's weather before a pot has run dry."""

    change: float  # since before dawn
    days_since_predawn: float

    def dip(self, growth: float) -> float:
        """How far it lies below the line of that growth."""
        return growth * self.days_since_predawn - self.change


@dataclass(frozen=True)
class Afternoon:
    """Or as much of the day as there has been."""

    time_s: float
    change: float  # since before dawn, less movement
    days_since_predawn: float
    progress: float  # how much of the time to the deepest dip has passed
    noise: float
    step: float  # a sudden change since before dawn
    has_gap: bool
    morning: Morning | None = None

    def dip(self, growth: float) -> float:
        """How far it lies below the line of that growth."""
        return growth * self.days_since_predawn - self.change


def growths(dawns: Sequence[Dawn]) -> list[float]:
    return [dawn.growth for dawn in dawns if dawn.growth is not None]


def dips(dawns: Sequence[Dawn]) -> list[float]:
    return [dawn.dip for dawn in dawns if dawn.dip is not None]


def pace(dawns: Sequence[Dawn]) -> float:
    """The growth of the last few days."""
    return median(growths(dawns)[-PACE_DAWNS:] or [0.0])
