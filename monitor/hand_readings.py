"""What a grower measures by hand, and which values of it are possible."""

from collections.abc import Mapping
from enum import StrEnum

from monitor.errors import InputError
from monitor.readings import NoteKind

MPA_PER_BAR = 0.1
_MOST_MPA = 4  # where the gauge of a common chamber ends. No living vine is drier
_LEAST_MPA = 0.01
_LEAST_MM = 1  # of a berry's width
_MOST_MM = 60


class ByHand(StrEnum):
    """Each value is the name of a column, in files and in the diary."""

    STEM = "stem_mpa"  # of a leaf that was bagged, and so stands at the stem's potential
    LEAF = "leaf_mpa"  # of a bare leaf
    CALLIPER = "calliper_mm"

    @property
    def kind(self) -> NoteKind:
        return NoteKind.CALLIPER if self == ByHand.CALLIPER else NoteKind.PRESSURE

    def is_possible(self, value: float) -> bool:
        return _LEAST_MM <= value <= _MOST_MM if self == ByHand.CALLIPER else _LEAST_MPA <= abs(value) <= _MOST_MPA

    @property
    def limits(self) -> str:
        if self == ByHand.CALLIPER:
            return f"A berry is from {_LEAST_MM} to {_MOST_MM} mm wide."
        return f"A pressure lies between {_LEAST_MPA} and {_MOST_MPA} MPa, of either sign. 10 bar are 1 MPa."

    def as_stored(self, value: float) -> float:
        """A gauge shows the pressure, and the potential is its negative."""
        if not self.is_possible(value):
            raise InputError(f"{self.limits} Check the figure and its unit.")
        return round(value if self == ByHand.CALLIPER else -abs(value), 4)


def reading_in_words(values: Mapping[str, object]) -> str:
    """Of a note's columns. Empty for a note that is no reading."""
    forms = {ByHand.STEM: "{:g} MPa", ByHand.LEAF: "{:g} MPa in a bare leaf", ByHand.CALLIPER: "{:g} mm"}
    return " ".join(form.format(values[measure]) for measure, form in forms.items() if values.get(measure))
