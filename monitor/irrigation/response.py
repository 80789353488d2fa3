"""What a watering did: whether it arrived, and whether the vine responded.

The dawn that follows it decides this once. The reason, the table of waterings and the requests all read that answer.
"""

from dataclasses import dataclass
from enum import StrEnum

from monitor.irrigation.verdict import Cause, State


class Result(StrEnum):
    AWAITED = "awaited"
    REBOUND = "rebound"
    NO_REBOUND = "no rebound"
    NOT_THIRSTY = "not thirsty"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Response:
    result: Result
    arrived: bool | None = None  # at the roots; None where neither a probe nor a rebound shows that

    @property
    def words(self) -> str:
        """For one without a rebound."""
        arrival = {True: "it reached the probe, but there was ", False: "it did not reach the probe, and there was "}
        return f"{'' if self.arrived is None else arrival[self.arrived]}no rebound"


def response_to(
    state: State, cause: Cause, before: State, *, rebounded: bool | None, reached_probe: bool | None
) -> Response:
    """From the state at the dawn after the watering, and the state before it.

    `rebounded` is None where the size cannot show that, and `reached_probe` where no probe can.
    """
    if cause in (Cause.NO_REBOUND, Cause.WET_SOIL):
        return Response(Result.NO_REBOUND, reached_probe)
    if state in (State.UNKNOWN, State.RIPENING):
        return Response(Result.UNKNOWN, reached_probe)
    if before not in (State.WATCH, State.IRRIGATE):
        return Response(Result.NOT_THIRSTY, reached_probe)
    if rebounded or state == State.OK or cause == Cause.PROBE:
        return Response(Result.REBOUND, arrived=True)
    return Response(Result.UNKNOWN if rebounded is None else Result.NO_REBOUND, reached_probe)
