"""What is wrong with the bud survey."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.buds.counting import REPEATS_WITHIN
from monitor.config.settings import Config
from monitor.record.buds.surveying import current_model
from monitor.record.health.problems import Problem
from monitor.record.seasons import winter_began
from monitor.record.snapshot import Snapshot
from monitor.store.bud_tables import SurveyRow
from monitor.store.tables import PhotoRow

MODEL_KIND, VIEW_KIND, OVERDUE_KIND = "bud model", "bud view", "long winter"
SURVEY_KINDS = MODEL_KIND, VIEW_KIND, OVERDUE_KIND
_OVERDUE_AFTER = timedelta(days=120)  # chosen: a survey outside the configured winter may then have been forgotten


def survey_problems(snapshot: Snapshot, config: Config, now: datetime) -> Iterator[Problem]:
    """Nothing outside winter."""
    began = {one: start for one in snapshot.setup.live_cameras if (start := winter_began(snapshot, one, now))}
    if not began:
        return
    if isinstance(missing := current_model(config, snapshot.store.folder), str):
        yield Problem(MODEL_KIND, config.site.name, f"Winter photos are being kept, but not counted. {missing}")
    else:
        for camera, start in began.items():
            if refusal := _lasting_refusal(snapshot.session, camera, start, now):
                reason = f"{camera} has given no bud count for {REPEATS_WITHIN.days} days. {refusal}"
                yield Problem(VIEW_KIND, camera, reason)
    winters = config.winter.periods(now.year - 1, now.year + 1, snapshot.timezone())
    if not any(start <= now < end for start, end in winters) and now - min(began.values()) > _OVERDUE_AFTER:
        reason = (
            f"The bud survey has run for over {_OVERDUE_AFTER.days} days, and there is no irrigation advice while it "
            "does. When the vines wake, say so with `vinepulse note new-season`."
        )
        yield Problem(OVERDUE_KIND, config.site.name, reason)


def _lasting_refusal(session: Session, camera: str, began: datetime, now: datetime) -> str | None:
    """Why a camera's photos have long been refused. Nights without a lamp are not the cause unless nothing else is."""
    judged = select(SurveyRow).join(PhotoRow).where(PhotoRow.camera == camera, SurveyRow.model != "")
    if not session.scalar(judged.where(PhotoRow.time.between(began, now - REPEATS_WITHIN)).limit(1)):
        return None
    recent = session.scalars(judged.where(PhotoRow.time > now - REPEATS_WITHIN).order_by(PhotoRow.time.desc())).all()
    if not recent or any(survey.buds is not None for survey in recent):
        return None
    return min(recent, key=lambda survey: survey.quality == "dark").message
