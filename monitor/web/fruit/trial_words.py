"""A trial's result in words, for Compare and the report."""

import math
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from monitor.record.fruit.result import TreatmentComparison, TrialFinding, TrialQuantity

_MOST_DECIMALS = 4


class _Wording(NamedTuple):
    title: str
    unit: str
    decimals: int
    more: str  # what the treatment did, if its mean is the higher
    less: str
    replicate: str = "vine"


_WATER = "got {} more water", "got {} less water", "zone"
_WORDINGS = {
    TrialQuantity.WIDTH_MM: _Wording("Width", " mm", 2, "ended {} wider", "ended {} narrower"),
    TrialQuantity.GROWTH_MM_PER_DAY: _Wording("Growth in width", " mm a day", 3, "grew {} faster", "grew {} slower"),
    TrialQuantity.AREA_GROWTH_PCT: _Wording("Growth in area", " %", 1, "grew {} more in area", "grew {} less in area"),
    TrialQuantity.STRESS: _Wording("Mean stress", "", 2, "had a stress {} higher", "had a stress {} lower"),
    TrialQuantity.WATER_LITRES: _Wording("Water for a zone", " litres", 1, *_WATER),
    TrialQuantity.WATER_MINUTES: _Wording("Water for a zone", " min", 0, *_WATER),
    TrialQuantity.WATERINGS: _Wording("Waterings of a zone", "", 1, *_WATER),
}
_GROWTHS = (TrialQuantity.GROWTH_MM_PER_DAY, TrialQuantity.AREA_GROWTH_PCT)
_WATERS = (TrialQuantity.WATER_LITRES, TrialQuantity.WATER_MINUTES, TrialQuantity.WATERINGS)
_WHY_MISSING = {
    (TrialQuantity.WIDTH_MM,): "There is no width, since millimetres need a scale.",
    (TrialQuantity.STRESS,): "There is no stress, which needs a week of photos that include dawn.",
    _WATERS: "Water is compared only where waterings are on record for every zone, and some fall in these days.",
}


@dataclass(frozen=True)
class ResultRow:
    title: str
    treatment: str
    control: str
    difference: str
    interval: str
    is_clear: bool
    days_and_replicates: str


@dataclass(frozen=True)
class ResultText:
    treatment: str
    control: str
    headline: str
    rows: list[ResultRow]
    remarks: list[str]


def in_words(comparison: TreatmentComparison) -> ResultText:
    findings = comparison.findings
    found = {one.quantity for one in findings}
    remarks = [why for quantities, why in _WHY_MISSING.items() if findings and found.isdisjoint(quantities)]
    if TrialQuantity.STRESS in found:
        remarks.append("Stress is against a vine's own first week, so it misses one that was dry from the start.")
    if findings and comparison.has_one_valve:
        remarks.append("A group that is one zone has one valve, so the treatment cannot be told from the place.")
    return ResultText(
        comparison.treatment, comparison.control, _headline(comparison), list(map(_row, findings)), remarks
    )


def _headline(comparison: TreatmentComparison) -> str:
    """The result in one sentence. It is about growth, which unlike the width does not depend on the first size."""
    growth = next((one for one in comparison.findings if one.quantity in _GROWTHS), None)
    if growth is None:
        return f"“{comparison.treatment}” and “{comparison.control}” need photos of the same two days to be compared."
    wording, found = _WORDINGS[growth.quantity], growth.difference
    unit = " percentage points" if growth.quantity == TrialQuantity.AREA_GROWTH_PCT else wording.unit
    did = (wording.more if found.value > 0 else wording.less).format(f"{abs(found.value):.{_decimals(growth)}f}{unit}")
    said = f"The berries of “{comparison.treatment}” {did} than those of “{comparison.control}”"
    if found.low is None:
        return f"{said}. That may be chance: an interval needs two vines in each group."
    if found.is_clear:
        return f"{said}, which is more than the spread between vines explains."
    return f"The trial shows no clear difference in growth. {said}, which may be chance."


def _row(finding: TrialFinding) -> ResultRow:
    wording, found, decimals = _WORDINGS[finding.quantity], finding.difference, _decimals(finding)
    treatment, control = finding.treatment, finding.control
    interval = "no interval"
    if found.low is not None and found.high is not None:
        interval = f"{_signed(found.low, decimals)} to {_signed(found.high, decimals)}"
    replicates = f"{treatment.vines} and {control.vines} {wording.replicate}{'s' * (control.vines > 1)}"
    without = f", without {', '.join(finding.left_out)}" if finding.left_out else ""
    return ResultRow(
        title=", ".join(filter(None, (wording.title, wording.unit.strip()))),
        treatment=f"{treatment.mean:z.{decimals}f}",
        control=f"{control.mean:z.{decimals}f}",
        difference=_signed(found.value, decimals),
        interval=interval,
        is_clear=found.is_clear,
        days_and_replicates=f"{_days(finding.first, finding.last)}; {replicates}{without}",
    )


def _days(first: date, last: date) -> str:
    if first == last:
        return f"{last:%-d %b}"
    return f"{first:{'%-d' if first.month == last.month else '%-d %b'}} to {last:%-d %b}"


def _decimals(finding: TrialFinding) -> int:
    """How many decimals to show: more than usual where a clear difference would seem to reach zero."""
    usual, found = _WORDINGS[finding.quantity].decimals, finding.difference
    if not (found.is_clear and found.low and found.high):
        return usual
    needed = math.ceil(-math.log10(2 * min(abs(found.low), abs(found.high))))
    return min(max(usual, needed), _MOST_DECIMALS)


def _signed(value: float, decimals: int) -> str:
    sign = "+" if round(value, decimals) else ""
    return f"{value:{sign}z.{decimals}f}".replace("-", "\N{MINUS SIGN}")
