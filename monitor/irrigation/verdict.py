"""What the advice can say."""

from dataclasses import dataclass
from enum import StrEnum

CHECK_VALVE = "Check the valve and the drippers, and that water reaches the roots."


class State(StrEnum):
    LEARNING = "learning"
    OK = "ok"
    WATCH = "watch"
    IRRIGATE = "irrigate"
    RIPENING = "ripening"
    UNKNOWN = "unknown"


class Cause(StrEnum):
    """Why, for code. The grower reads the reason."""

    PLAIN = "plain"
    BEFORE_DAWN = "before-dawn"
    NO_DAWN = "no-dawn"
    DEEP_DIP = "deep-dip"  # the state was made in the daytime, and not at dawn
    NO_REBOUND = "no-rebound"  # watered, and still thirsty
    NOT_GROWING = "not-growing"
    ASK_VERAISON = "ask-veraison"
    SHRIVEL = "shrivel"
    WET_SOIL = "wet-soil"  # thirsty, although the probe finds water
    PROBE = "probe"  # ripening, so the soil decides
    NO_PROBE = "no-probe"  # it would, but gives no reading
    RESTING = "resting"  # picked or dormant


@dataclass(frozen=True)
class Verdict:
    state: State
    reason: str
    cause: Cause = Cause.PLAIN


def amount(value: float, unit: str) -> str:
    """Two or three figures, without an exponent."""
    digits = next((digits for digits in range(9) if abs(value) >= 10.0 ** (1 - digits)), 2)
    return f"{value:z.{digits}f}{unit}"
