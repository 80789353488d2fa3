"""Where a bunch is in its season. From veraison on, berries no longer follow the vine's water."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from statistics import fmean, median

from monitor.irrigation.observations import dips, growths
from monitor.irrigation.plant_memory import STEADY_GROWTH, PlantMemory
from monitor.readings import COLOURED_SHARE, DAY_S, Note, NoteKind

_GREEN_AGAIN_SHARE = 0.05
ASK_AFTER_DAYS = 60
_GREEN_LASTS_DAYS = 10
_LAG_DAWNS = 5
_LAG_SHARE = 0.3  # of the fastest growth
_RESUMED_DAWNS = 3
_RESUMED = 1.4  # times the growth in the lag phase
_FULL_SHARE = 0.75  # of the fastest growth: the second growth is slower, so this is the first one going on
_COLD_DIPS = 0.75  # of normal ones: the lag phase does not flatten the dips, but cold weather does
_FADED_DIPS = 0.5  # of normal ones, as after veraison
_NOTED = "as noted in the diary"


class Doubt(Enum):
    """Why the berries may be ripening unseen, as white ones do."""

    GROWTH_RESUMED = auto()
    OLD_RECORD = auto()
    DIPS_FADED = auto()


@dataclass(frozen=True)
class Stage:
    began_s: float | None = None
    resting: str = ""  # picked or dormant
    ripening: str = ""  # how that is known: by a note, or by the first coloured berries
    ended_s: float | None = None  # when the bunch began to ripen or rest
    green_s: float | None = None  # when the grower last saw hard, green berries
    green_share: float = 0.0  # berries that look coloured although the grower saw them green
    coloured: tuple[float, ...] = ()  # the last two days' shares
    fastest_growth: float = 0.0
    lag_growth: float | None = None
    unstressed_dawns: int = 0
    resumed: bool = False
    usual_dip: float = 0.0  # when it last grew at nearly its best pace
    faded: bool = False  # the dips, before any present thirst


def apply_note(stage: Stage, note: Note) -> Stage:
    match note.kind:
        case NoteKind.PICKED | NoteKind.DORMANT:
            return replace(stage, resting=note.kind, ended_s=note.time_s)
        case NoteKind.VERAISON:
            return replace(stage, ripening=_NOTED, ended_s=note.time_s)
        case NoteKind.GREEN:
            share = max(stage.coloured, default=0.0)
            return replace(
                stage, ripening="", ended_s=None, green_s=note.time_s, green_share=share, resumed=False, lag_growth=None
            )
        case _:
            return stage


def advance_colour(stage: Stage, share: float | None, time_s: float) -> Stage:
    """`share` is a whole day's. Two days of colour begin the ripening, and two green days undo it."""
    if share is None:
        return stage
    stage = replace(stage, coloured=(*stage.coloured, share)[-2:])
    if len(stage.coloured) < 2 or stage.resting or stage.ripening == _NOTED:
        return stage
    if max(stage.coloured) < _GREEN_AGAIN_SHARE:
        return replace(stage, ripening="", ended_s=None, green_share=0.0)
    if not stage.ripening and min(stage.coloured) >= stage.green_share + COLOURED_SHARE:
        return replace(stage, ripening=f"as {share:.0%} of the berries have changed colour", ended_s=time_s)
    return stage


def advance_growth(stage: Stage, plant: PlantMemory, dip_scale: float, *, is_well: bool, is_called: bool) -> Stage:
    """Looks for the lag phase, and for the second growth and the faded dips that follow it."""

    def dip_share(dawns: int) -> float:
        seen = dips(plant.week[-dawns:])
        return median(seen) / stage.usual_dip if seen and stage.usual_dip else 1.0

    if not is_called:  # dips also fade late in a drought
        stage = replace(stage, faded=plant.known_watered and dip_share(_LAG_DAWNS) < _FADED_DIPS)
    # The first dawn after thirst holds the rebound, which is not growth.
    stage = replace(stage, unstressed_dawns=stage.unstressed_dawns + 1 if is_well else -1)
    if not plant.known_watered and any(dawn.watered for dawn in plant.week):
        return replace(stage, lag_growth=None)  # if growth starts now, the vine was thirsty and not in its lag phase
    recent = growths(plant.week)[-_LAG_DAWNS:]
    if len(recent) < _LAG_DAWNS or stage.unstressed_dawns < _LAG_DAWNS:
        return stage
    pace = fmean(recent)
    if pace > _FULL_SHARE * stage.fastest_growth or not stage.usual_dip:
        stage = replace(stage, usual_dip=plant.dip)

    if stage.lag_growth is not None:
        least = min(recent[-_RESUMED_DAWNS:])
        full_pace = least > _FULL_SHARE * stage.fastest_growth > STEADY_GROWTH * dip_scale
        if full_pace and not stage.resumed and dip_share(_RESUMED_DAWNS) > _COLD_DIPS:
            return replace(stage, lag_growth=None)
        if least > _RESUMED * max(stage.lag_growth, 0) + STEADY_GROWTH * dip_scale:
            return replace(stage, resumed=True)
    stage = replace(stage, fastest_growth=max(stage.fastest_growth, pace))
    if pace < max(_LAG_SHARE * stage.fastest_growth, STEADY_GROWTH * plant.dip) and dip_share(_LAG_DAWNS) > _COLD_DIPS:
        return replace(stage, lag_growth=pace if stage.lag_growth is None else min(stage.lag_growth, pace))
    return stage


def doubt_of(stage: Stage, time_s: float, *, shrinking: bool) -> Doubt | None:
    """White grapes barely change colour, so late in the season the grower is asked."""
    if stage.ended_s or (stage.green_s is not None and time_s - stage.green_s < _GREEN_LASTS_DAYS * DAY_S):
        return None
    if stage.resumed:
        return Doubt.GROWTH_RESUMED
    if stage.began_s is not None and time_s - stage.began_s >= ASK_AFTER_DAYS * DAY_S:
        return Doubt.OLD_RECORD
    return Doubt.DIPS_FADED if stage.faded and shrinking else None
