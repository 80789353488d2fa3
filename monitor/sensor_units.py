"""The one way in for a sensor's number: finds its unit, and converts it to the unit in which it is stored."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal
from unicodedata import normalize

import numpy as np

from monitor.errors import InputError
from monitor.hand_readings import MPA_PER_BAR, ByHand
from monitor.readings import Floats
from monitor.sensor_quality import Quantity, is_possible

NO_READING = (-999, -999.9, -6999, -7999, -9999, -9999.9, -99999)  # what loggers write for a gap
_KPA_PER_CM_OF_WATER = 0.0980665
_LITRES_PER_US_GALLON = 3.785411784
_DECIMALS = 6  # so that 0.28 m3/m3 is 28 % exactly
_WARMEST_USUAL_C = 45  # air that is mostly warmer is more likely in Fahrenheit
_MOST_MPA_OR_BAR = 5  # a probe that never reads more may not be in kPa
_MOST_BAR_IN_DROUGHT = 20  # plants wilt for good at 15 bar, so a probe that reads more is in kPa
_PONDED_KPA = 3  # 30 cm of water over a tensiometer, which then reads with the other sign
_NEARLY_WET_KPA = 33  # field capacity: soil comes to saturation by way of such readings

Sign = Literal["negative", "positive"]


class Amount(StrEnum):
    """Of a watering."""

    MINUTES = "watered_minutes"
    LITRES = "watered_litres"


Measure = Quantity | Amount | ByHand
MEASURES: tuple[Measure, ...] = (*Quantity, *Amount, *ByHand)


@dataclass(frozen=True)
class Unit:
    name: str
    spellings: str  # a pattern for text in lower case, with spaces for underscores
    to_stored: Callable[[Floats], Floats] = lambda values: values

    def convert(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return self.to_stored(values).round(_DECIMALS)


def _word(pattern: str) -> str:
    return rf"(?<![a-z])(?:{pattern})(?![a-z])"


def _degrees(letter: str) -> str:
    """A lone letter could name a probe, so it counts only in brackets or after a word for degrees or temperature."""
    return _word(
        rf"(?:(?<=[(\[\u00b0*])|o|deg(?:rees?)?\.? ?|(?:air ?)?t|[a-z]*temp(?:erature|in|out)?\d*,? ?){letter}"
    )


def _times(factor: float) -> Callable[[Floats], Floats]:
    return lambda values: values * factor


_PER_CENT = Unit("%", rf"(?<!\d)%|{_word('pct|per ?cent')}")
_FRACTION = _word("frac(?:tion)?")
_VOLUME_SHARE = _word(r"c?m\^?3\W{0,3}c?m\W{0,2}3|v/v")
_CHAMBER_UNITS = (
    Unit("MPa", "mpa(?![a-z])|megapascal"),
    Unit("bar", _word("bars?"), _times(MPA_PER_BAR)),
    Unit("kPa", "kpa(?![a-z])|kilopascal", _times(0.001)),
)

# The first of each is the one that is stored.
UNITS: dict[Measure, tuple[Unit, ...]] = {
    Quantity.TEMPERATURE: (
        Unit("C", rf"{_degrees('c')}|\u00b0c|celsius"),
        Unit("F", rf"{_degrees('f')}|\u00b0f|fahrenheit", lambda values: (values - 32) / 1.8),
        Unit("K", r"[(\[]k[)\]]|kelvin", lambda values: values - 273.15),
    ),
    Quantity.HUMIDITY: (_PER_CENT, Unit("fraction", _FRACTION, _times(100))),
    Quantity.SOIL_WATER: (_PER_CENT, Unit("m3/m3", f"{_VOLUME_SHARE}|{_FRACTION}", _times(100))),
    Quantity.SUCTION: (
        Unit("kPa", "kpa(?![a-z])|kilopascal"),
        Unit("cbar", _word("cb|cbars?|centibars?")),
        Unit("MPa", "mpa(?![a-z])|megapascal", _times(1000)),
        Unit("bar", _word("bars?"), _times(100)),
        Unit("hPa", rf"hpa(?![a-z])|hectopascal|{_word('mb|mbars?|millibars?')}", _times(0.1)),
        Unit("Pa", _word("pa|pascals?"), _times(0.001)),
        Unit("cmH2O", _word("cm ?h2o|cm ?wc"), _times(_KPA_PER_CM_OF_WATER)),
        Unit("pF", _word("pf"), lambda values: _KPA_PER_CM_OF_WATER * 10**values),
    ),
    Amount.MINUTES: (
        Unit("min", _word("mins?|minutes?")),
        Unit("s", _word("s|secs?|seconds?"), _times(1 / 60)),
        Unit("h", _word("h|hrs?|hours?"), _times(60)),
    ),
    Amount.LITRES: (
        Unit("l", _word("l|litres?|liters?")),
        Unit("ml", _word("ml"), _times(0.001)),
        Unit("m3", _word(r"m\^?3"), _times(1000)),
        Unit("gal", _word("gal|gallons?"), _times(_LITRES_PER_US_GALLON)),
    ),
    ByHand.STEM: _CHAMBER_UNITS,
    ByHand.LEAF: _CHAMBER_UNITS,
    ByHand.CALLIPER: (Unit("mm", _word("mm")), Unit("cm", _word("cm"), _times(10))),
}
_ELECTRICAL = Unit("volts or ohms", rf"{_word('mv|volts?|k?ohms?')}|[(\[]v[)\]]|\u03c9")


def unit_names(measure: Measure) -> str:
    return ", ".join(unit.name for unit in UNITS[measure])


def unit_named(measure: Measure, typed: str) -> Unit:
    """As the user states it."""
    if (unit := stated_unit(measure, [f"({typed.strip()})"])) is None:
        raise InputError(f"'{typed}' is no unit of {measure}. Choose from: {unit_names(measure)}.")
    return unit


def stated_unit(measure: Measure, texts: Iterable[str]) -> Unit | None:
    """The unit of `measure` in the first text that has one. A text that is only a unit must stand in brackets."""
    return _find(UNITS[measure], texts)


def other_unit(measure: Measure, texts: Iterable[str]) -> Unit | None:
    """A unit which shows that the texts describe something other than `measure`."""
    units = [_ELECTRICAL, *(unit for quantity in Quantity for unit in UNITS[quantity])]
    return _find([unit for unit in units if unit not in UNITS[measure]], texts)


def _find(units: Iterable[Unit], texts: Iterable[str]) -> Unit | None:
    for text in texts:
        plain = normalize("NFKC", text).casefold().replace("_", " ")
        found = [(match.start(), unit) for unit in units for match in re.finditer(unit.spellings, plain)]
        if found:  # in `soil_kpa (MPa)` the last holds
            return max(found, key=lambda one: one[0])[1]
    return None


def likelier_unit(quantity: Quantity, stated: Unit | None, numbers: Floats) -> Unit | None:
    """Another unit that these numbers may well be in. It is a reason to ask the user, and never to convert."""
    stored = UNITS[quantity][0]
    if quantity == Quantity.SUCTION:
        return unit_named(quantity, "MPa") if not stated and np.abs(numbers).max() <= _MOST_MPA_OR_BAR else None
    current = stated or stored

    def possible_share(unit: Unit) -> float:
        return float(is_possible(quantity, unit.convert(numbers)).mean())

    too_warm = quantity == Quantity.TEMPERATURE and np.median(current.convert(numbers)) > _WARMEST_USUAL_C
    if too_warm or possible_share(current) < 0.5:
        return next((unit for unit in UNITS[quantity] if unit != current and possible_share(unit) > 0.5), None)
    return None


def is_surely_kpa(sent: Floats, *, was_in_doubt: bool) -> bool:
    """For the recent numbers of a live probe that states no unit.

    A doubt ends only at a higher number than it began with, or a probe in bar would be believed just as the soil dries.
    """
    suction = np.abs(sent[-1:] if was_in_doubt else sent)
    highest = suction[is_possible(Quantity.SUCTION, suction)].max(initial=0)
    return bool(highest > (_MOST_BAR_IN_DROUGHT if was_in_doubt else _MOST_MPA_OR_BAR))


def _own_sign(sent_kpa: Floats) -> Sign:
    """The sign with which this probe gives dry soil. A failing probe may send the other one too.

    Three signs vote: that of the first reading, that with more different values, and that with the drier ones.
    """
    signed = sent_kpa[(sent_kpa != 0) & is_possible(Quantity.SUCTION, np.abs(sent_kpa))]
    different = np.unique(np.sign(signed) * np.ceil(np.abs(signed)))
    first, more, drier = np.sign([signed[:1].sum(), np.sign(different).sum(), different.sum()])
    return "negative" if (first + more + drier or drier) < 0 else "positive"


def suction_kpa(sent_kpa: Floats, sign: Sign | None = None) -> Floats:
    """One probe's readings, given in time order, as positive suctions. Those of the wrong sign come out negative."""
    sign = sign or _own_sign(sent_kpa)
    suction = (-sent_kpa if sign == "negative" else sent_kpa) + 0.0  # which turns -0.0 into 0.0
    last_right = np.maximum.accumulate(np.where(suction >= 0, np.arange(len(suction)), 0))
    ponded = (suction < 0) & (suction >= -_PONDED_KPA) & (suction[last_right] <= _NEARLY_WET_KPA)
    return np.where(ponded, 0.0, suction)
