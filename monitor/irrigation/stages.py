"""Where a bunch is in its season, and what that does to the rule's verdict.

From veraison on, berries no longer follow the vine's water, so neither `ok` nor `irrigate` can be trusted.
"""

from dataclasses import dataclass, replace
from statistics import fmean

from monitor.irrigation.history import HEALTHY_GROWTH, History, dip_ratio, growths
from monitor.irrigation.rule import NOTABLE, SLIGHT
from monitor.irrigation.verdict import Cause, Judgement, State, Verdict, amount
from monitor.readings import COLOURED_SHARE, DAY_S, Note, NoteKind

_GREEN_AGAIN_SHARE = 0.05
_ASK_AFTER_DAYS = 60
_GREEN_LASTS_DAYS = 10
_LAG_DAWNS = 5
_LAG_SHARE = 0.3  # of the fastest growth
_RESUMED_DAWNS = 3
_RESUMED = 1.4  # times the growth in the lag phase
_FULL_SHARE = 0.75  # of the fastest growth: the second growth is slower, so this is the first one going on
_COLD_DIPS = 0.75  # of normal ones: the lag phase does not flatten the dips, but cold weather does
_FADED_DIPS = 0.5  # of normal ones, as after veraison
_NOTED = "as noted in the diary"


@dataclass(frozen=True)
class Stage:
    began_s: float | None = None
    resting: str = ""  # picked or dormant
    ripening: str = (
        ""  # how it is known: from a note of veraison, or from the first coloured berries, which come sooner
    )
    ended_s: float | None = None  # when the bunch began to ripen or rest
    green_s: float | None = None  # when the grower last saw hard, green berries
    green_share: float = 0.0  # berries that look coloured although the grower saw them green
    coloured: tuple[float, ...] = ()  # the last two days' shares
    fastest_growth: float = 0.0
    lag_growth: float | None = None
    unstressed_dawns: int = 0
    resumed: bool = False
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


def advance_growth(stage: Stage, history: History, yardstick: float) -> Stage:
    """Looks for the lag phase, and for the second growth and the faded dips that follow it."""
    dips = dip_ratio(history, _LAG_DAWNS) or 1.0
    if not history.deficit.called:
        stage = replace(stage, faded=bool(history.healthy) and dips < _FADED_DIPS)
    # The first dawn after thirst holds the rebound, which is not growth.
    stressed = history.deficit.size > NOTABLE * yardstick or history.deep_dips
    stage = replace(stage, unstressed_dawns=-1 if stressed else stage.unstressed_dawns + 1)
    if not history.healthy and any(day.watered for day in history.recent):
        return replace(stage, lag_growth=None)  # if growth starts now, the vine was thirsty and not in its lag phase
    recent = growths(history.recent)[-_LAG_DAWNS:]
    if len(recent) < _LAG_DAWNS or stage.unstressed_dawns < _LAG_DAWNS:
        return stage
    if stage.lag_growth is not None:
        least = min(recent[-_RESUMED_DAWNS:])
        full_pace = least > _FULL_SHARE * stage.fastest_growth > HEALTHY_GROWTH * yardstick
        if full_pace and not stage.resumed and (dip_ratio(history, _RESUMED_DAWNS) or 1.0) > _COLD_DIPS:
            return replace(stage, lag_growth=None)
        if least > _RESUMED * max(stage.lag_growth, 0) + SLIGHT * yardstick:
            return replace(stage, resumed=True)
    pace = fmean(recent)
    stage = replace(stage, fastest_growth=max(stage.fastest_growth, pace))
    if pace < max(_LAG_SHARE * stage.fastest_growth, HEALTHY_GROWTH * history.normal.dip) and dips > _COLD_DIPS:
        return replace(stage, lag_growth=pace if stage.lag_growth is None else min(stage.lag_growth, pace))
    return stage


def resting_verdict(stage: Stage) -> Verdict:
    return Verdict(State.UNKNOWN, f"Noted as {stage.resting}: no advice until the next season.", Cause.RESTING)


def ripening_verdict(stage: Stage, history: History, judgement: Judgement | None, unit: str) -> Verdict:
    deficit = history.deficit
    if judgement and deficit.size - deficit.worst_nights[0] > NOTABLE * judgement.yardstick:
        reason = (
            f"The ripening berries are {amount(deficit.size, unit)} below their peak size. "
            "Look for shrivel, sunburn or a dying stalk; water may not bring them back."
        )
        return Verdict(State.WATCH, reason, Cause.SHRIVEL)
    reason = f"Ripening, {stage.ripening}. Berry size no longer shows thirst: judge water by the soil and leaves."
    return Verdict(State.RIPENING, reason)


def doubt_verdict(stage: Stage, history: History, verdict: Verdict, unit: str) -> Verdict:
    """White grapes barely change colour, so late in the season the grower is asked."""
    time_s = history.recent[-1].time_s
    if stage.green_s is not None and time_s - stage.green_s < _GREEN_LASTS_DAYS * DAY_S:
        return verdict
    if stage.resumed:
        why = "Growth has resumed after the lag phase"
    elif stage.began_s is not None and time_s - stage.began_s >= _ASK_AFTER_DAYS * DAY_S:
        why = f"The record is over {_ASK_AFTER_DAYS} days old"
    elif stage.faded and verdict.state == State.IRRIGATE:
        why = "The daytime dips have faded"
    else:
        return verdict
    question = (
        f"{why}, so ripening may have begun. Are the berries softening? "
        "Answer with `vinepulse note veraison` or `vinepulse note green`."
    )
    if verdict.state == State.OK:
        return Verdict(State.UNKNOWN, question, Cause.ASK_VERAISON)
    # Ripe berries hardly dip, so deep dips show that these still follow the vine's water.
    if verdict.state == State.IRRIGATE and not history.deficit.deep_dips:
        loss = f"Is {amount(history.deficit.size, unit)} below its peak, from thirst or from shrivel. Check the soil."
        return Verdict(State.WATCH, f"{loss} {question}", Cause.ASK_VERAISON)
    return replace(verdict, reason=f"{verdict.reason} {question}")
