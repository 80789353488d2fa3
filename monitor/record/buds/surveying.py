"""From a stored bud photo to its count."""

import logging
import threading
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from models.errors import WeightsError
from monitor.buds.classifier.model import BudModel
from monitor.buds.counting import NEW_WINTER_AFTER, REPEATS_WITHIN
from monitor.buds.quality import DARK_LEVEL, levels
from monitor.buds.survey import NO_MODEL, REFUSALS, Survey, survey_photo
from monitor.config.settings import Config
from monitor.errors import PhotoError
from monitor.measure.photos import read_photo
from monitor.record.buds.counts import BUD_NUMBERS
from monitor.record.buds.labels import BudMark
from monitor.record.doubts import BELIEVED
from monitor.record.progress import Progress
from monitor.store.bud_tables import BudRow, SurveyRow
from monitor.store.database import Store
from monitor.store.tables import PhotoRow

log = logging.getLogger(__name__)

UNCOUNTED = "no model"
UNREADABLE = "unreadable"
_KEPT = select(PhotoRow).join(SurveyRow).where(PhotoRow.path.is_not(None)).order_by(PhotoRow.time)
_proposing = threading.Lock()  # one large photo in memory at a time
_COUNTED_BY = func.coalesce(SurveyRow.model, "")


def current_model(config: Config, data_folder: Path) -> BudModel | str:
    """The model as it is on disk now, or what to do about its absence."""
    path = config.winter.model_path(data_folder)
    try:
        return _load(path, path.stat().st_mtime_ns) if path.exists() else NO_MODEL
    except WeightsError as error:
        return str(error)


@lru_cache(maxsize=1)
def _load(path: Path, _modified_ns: int) -> BudModel:
    return BudModel.load(path)


def survey_waiting(
    store: Store, config: Config, progress: Progress, again: Collection[str], at_most: int | None
) -> list[str]:
    """Counts the bud photos that need it, or all of the cameras `again`. Returns what was done, for the grower."""
    with store.reading() as session:
        if session.scalar(select(SurveyRow.photo_id).limit(1)) is None:
            return []
        found = current_model(config, store.folder)
        model = found if isinstance(found, BudModel) else None
        photos = _waiting(session, model, again)[:at_most]
    qualities: Counter[str] = Counter()
    for photo in progress(photos, "Counting buds") if photos else ():
        survey, message = _survey(store.archive.folder / (photo.path or ""), model)
        with store.writing() as session:
            if row := session.get(SurveyRow, photo.id):  # or it has stopped being a bud photo meanwhile
                row.quality, row.message = survey.quality, message
                if survey.quality != UNREADABLE or not row.model:  # a count outlives its file
                    row.model, row.buds = model.fingerprint if model else "", survey.count
                    session.execute(delete(BudRow).filter_by(photo_id=photo.id))
                    session.add_all(
                        BudRow(photo_id=photo.id, number=number, **dict(zip(BUD_NUMBERS, bud, strict=True)))
                        for number, bud in enumerate(survey.buds.tolist(), 1)
                    )
        qualities[survey.quality] += 1
    if not qualities:
        return []
    tally = ", ".join(f"{count} {quality}" for quality, count in qualities.most_common())
    return [f"Winter photos, for the bud survey: {tally}.", *([found] if isinstance(found, str) else [])]


def present_backlog(store: Store, config: Config) -> int:
    """How many photos must be counted before the vines' counts are up to date."""
    model = current_model(config, store.folder)
    with store.reading() as session:
        return len(_present(session, model)) if isinstance(model, BudModel) else 0


def propose_marks(model: BudModel, photo: Path) -> tuple[list[BudMark], str]:
    """The buds that the model finds in a training photo, with its warning or why it gives no count."""
    with _proposing:
        survey, message = _survey(photo, model)
    return [BudMark(*bud) for bud in survey.buds[:, :3].tolist()], message


def _waiting(session: Session, model: BudModel | None, again: Collection[str]) -> Sequence[PhotoRow]:
    if model is None:
        return session.scalars(_KEPT.where(SurveyRow.model.is_(None))).all()
    others = session.scalars(_KEPT.where((_COUNTED_BY == "") | PhotoRow.camera.in_(again)))
    awaited = session.scalars(_KEPT.where(SurveyRow.uploaded, SurveyRow.model.is_(None)))  # by a grower in the row
    return list(dict.fromkeys([*awaited, *_present(session, model), *others]))


def _present(session: Session, model: BudModel) -> list[PhotoRow]:
    """Each view's last repeats in the latest winter, unless this model has counted them. Older counts stand."""
    newest = select(PhotoRow.camera, func.max(PhotoRow.time)).join(SurveyRow).where(BELIEVED)
    views = session.execute(newest.group_by(PhotoRow.camera)).all()
    outdated = _KEPT.where(
        _COUNTED_BY.is_distinct_from(model.fingerprint), SurveyRow.quality.is_distinct_from(UNREADABLE)
    )
    return [
        photo
        for view, time in views
        if max(latest for _, latest in views) - time <= NEW_WINTER_AFTER
        for photo in session.scalars(outdated.where(PhotoRow.camera == view, PhotoRow.time >= time - REPEATS_WITHIN))
    ]


def _survey(path: Path, model: BudModel | None) -> tuple[Survey, str]:
    """Counts one photo's buds. The sentence is a warning for the grower, or says why there is no count."""
    try:
        rgb = read_photo(path)
        survey = survey_photo(rgb, model) if model else Survey("dark" if _is_dark(rgb) else UNCOUNTED)
    except PhotoError as error:
        return Survey(UNREADABLE), f"The photo cannot be used: {error}."
    except Exception as error:  # one odd photo must not hold up the rest of the winter
        log.exception("Counting the buds in %s failed", path.name)
        return Survey(UNREADABLE), f"Counting failed ({error!r}). Please report this, with the photo."
    return survey, f"The photo is {survey.message}." if survey.quality in REFUSALS else survey.warning


def _is_dark(rgb: NDArray[np.uint8]) -> bool:
    """So that a dead lamp is noticed without a model too."""
    return levels(rgb)[1] < DARK_LEVEL
