"""A day's dose as it is stored, and in a grower's words."""

from collections.abc import Iterable
from dataclasses import dataclass

from monitor.irrigation.dose import GENEROUS_DAYS, DoseReason
from monitor.irrigation.plan import StressBand

MINUTES, LITRES = "minutes", "litres"
_FRACTIONS = {1 / 10: "a tenth", 1 / 5: "a fifth", 1 / 4: "a quarter", 1 / 3: "a third", 1 / 2: "half"}
_NEAR = 0.015  # of a fraction that has a name
_RAISED = 1.25  # times yesterday's total; a smaller rise is the weather's usual swing
_WHY = {
    DoseReason.LEARNING: "Keep it so while the vine is learned.",
    DoseReason.GENEROUS: (
        f"The berries do not show whether the vine has enough, so give this generous total on {GENEROUS_DAYS} days. "
        "Their response will show whether the timer gives too little."
    ),
    DoseReason.RESPONDED: "The vine responded to the generous watering, so the timer gave too little. Keep this total.",
    DoseReason.NO_RESPONSE: "The generous watering changed nothing, so the vine had enough.",
    DoseReason.LESS: "There is no sign of thirst, so this tries a little less for the weather.",
    DoseReason.MORE: "There are signs that the soil is drying, so this also refills it.",
    DoseReason.USE: "That is what the vine has been found to use in this weather.",
    DoseReason.UNSURE: "Nothing is saved while it is uncertain how the vine is doing.",
    DoseReason.HEAT: "Nothing is saved in this heat.",
    DoseReason.WET_SOIL: "The soil is wet, so more would not help.",
    DoseReason.WEATHER: (
        "The berries are ripening and no soil probe works, so this is only an estimate from the weather."
    ),
}
_USUAL = "There is no sign of thirst, and that is a little under the usual total for this weather."
_WATERLOGGED = "The probe has been waterlogged for days. Check the drainage, and give less."


@dataclass(frozen=True)
class DailyTotal:
    amount: float
    why: DoseReason
    yesterday: float  # by the timer
    start: float  # the timer's first total of the season
    saved: float  # against that, up to this dawn
    is_limited: bool = False  # by the grower's floor or ceiling
    band: StressBand | None = None


@dataclass(frozen=True)
class Dose:
    """Amounts are in `unit`."""

    unit: str
    litres_per_minute: float | None = None
    daily: DailyTotal | None = None  # for a zone on a timer
    one_watering: float | None = None  # for a thirsty vine in any other zone
    use: float | None = None  # on a usual day, once that has been learned
    store: float | None = None  # what the soil gives before thirst begins, likewise
    is_waterlogged: bool = False

    @property
    def daily_minutes(self) -> float | None:
        return self.daily.amount if self.daily and self.unit == MINUTES else None

    @property
    def daily_litres(self) -> float | None:
        return self._litres(self.daily.amount) if self.daily else None

    @property
    def asks_for_more(self) -> bool:
        """Whether today's total is clearly more than the timer gave yesterday."""
        return self.daily is not None and self.daily.amount > _RAISED * self.daily.yesterday

    @property
    def order(self) -> str:
        """Empty for a zone without a timer."""
        if not (daily := self.daily):
            return ""
        if not daily.amount:
            return "Give no water today."
        return f"Give {self.shown(daily.amount)} today, {_against(daily.amount, daily.yesterday)}."

    @property
    def advice(self) -> str:
        """The order with its reasons."""
        sentences = []
        if daily := self.daily:
            why = _WHY.get(daily.why) or f"That steers the stress into the band of {daily.band}."
            if daily.why == DoseReason.LESS and daily.amount >= daily.yesterday:
                why = _USUAL
            sentences = [self.order, why]
            sentences += ["Your floor or ceiling holds it there."] * daily.is_limited
        return " ".join(sentences + [_WATERLOGGED] * self.is_waterlogged)

    @property
    def findings(self) -> str:
        """What has been learned of the zone, and what the season has saved."""
        sentences = []
        if self.use and self.store:
            sentences.append(
                f"The vine uses about {self.shown(self.use)} on a usual day, "
                f"and its soil holds about {self.store / self.use:.1f} days of that before thirst begins."
            )
        if (daily := self.daily) and abs(daily.saved) > daily.start / 10:
            start = f"the starting {rounded(daily.start):g} {self.unit} a day"
            saved, used = f"saved {self.shown(daily.saved)} against", f"taken {self.shown(-daily.saved)} more than"
            sentences.append(f"This season has {saved if daily.saved > 0 else used} {start}.")
        return " ".join(sentences)

    def shown(self, amount: float) -> str:
        litres = self._litres(amount) if self.unit == MINUTES else None
        return f"{rounded(amount):g} {self.unit}" + (f" ({litres:g} {LITRES})" if litres else "")

    def _litres(self, amount: float) -> float | None:
        if self.unit == LITRES:
            return amount
        return rounded(amount * self.litres_per_minute) if self.litres_per_minute else None


def largest_dose(doses: Iterable[Dose | None]) -> Dose | None:
    """A zone is watered for its thirstiest bunch."""
    known = [dose for dose in doses if dose]
    return max(known, key=lambda dose: dose.daily.amount if dose.daily else dose.one_watering or 0, default=None)


def with_dose(reason: str, dose: Dose | None) -> str:
    return f"{reason} {dose.advice}".strip() if dose else reason


def rounded(amount: float) -> float:
    """To two or three figures."""
    return round(amount, 0 if abs(amount) >= 20 else 1 if abs(amount) >= 2 else 2)


def _against(today: float, yesterday: float) -> str:
    if not yesterday:
        return "after none yesterday"
    change = today / yesterday - 1
    if abs(change) < 0.005:
        return "as much as yesterday"
    if abs(change - 1) < 2 * _NEAR:
        return "twice as much as yesterday"
    if abs(change + 0.5) < _NEAR:
        return "half as much as yesterday"
    share = next((name for one, name in _FRACTIONS.items() if abs(abs(change) - one) < _NEAR), None)
    return f"{share or f'{100 * abs(change):.0f} %'} {'more' if change > 0 else 'less'} than yesterday"
