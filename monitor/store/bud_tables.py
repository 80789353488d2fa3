"""The facts of the bud survey. The grower's marks are files: see `monitor.record.buds.labels`."""

from datetime import datetime

from sqlalchemy import ForeignKey, exists
from sqlalchemy.orm import Mapped, mapped_column

from monitor.store.tables import Base, PhotoRow


class SurveyRow(Base):
    """Makes a photo a bud photo, which no berry series reads. The photo's camera is its view."""

    __tablename__ = "surveys"

    photo_id: Mapped[int] = mapped_column(ForeignKey("photos.id"), primary_key=True)
    vine: Mapped[str] = mapped_column(index=True)
    uploaded: Mapped[bool] = mapped_column(default=False)  # given as a bud photo, whatever the diary says
    model: Mapped[str | None]  # None until the photo is looked at; empty if there was no model then
    quality: Mapped[str | None]
    message: Mapped[str | None]
    buds: Mapped[int | None]  # None if the photo was refused


OF_BERRIES = ~exists().where(SurveyRow.photo_id == PhotoRow.id)  # true for a photo that is no bud photo


class BudRow(Base):
    """One bud that the model found in one photo."""

    __tablename__ = "buds"

    photo_id: Mapped[int] = mapped_column(ForeignKey("surveys.photo_id", ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)  # as on the overlay
    x_px: Mapped[float]
    y_px: Mapped[float]
    diameter_px: Mapped[float]
    score: Mapped[float]


class KeepRow(Base):
    """How many buds the grower wants to leave on a vine, from when they said so."""

    __tablename__ = "keeps"

    id: Mapped[int] = mapped_column(primary_key=True)
    vine: Mapped[str]
    time: Mapped[datetime]
    buds: Mapped[int | None]  # None takes the number away
