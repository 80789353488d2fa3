"""The zones, cameras and bunches that facts are about. Each has an id for good, and its name is only a label."""

from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, select, text
from sqlalchemy.orm import Mapped, column_property, mapped_column

from monitor.store.tables import Base

# As a column's default, so that no writer can forget to say how the bunches were zoned when a fact was given.
PRESENT_ZONING = text("(SELECT coalesce(max(id), 0) FROM zonings)")


class Kind(StrEnum):
    ZONE = "zone"
    BUNCH = "bunch"
    CAMERA = "camera"
    NAME = "name"  # stored before there were ids; it waits for a zone, bunch or camera that is so named


class SubjectRow(Base):
    __tablename__ = "subjects"

    id: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]
    name: Mapped[str]
    drawn_from: Mapped[list[str]] = mapped_column(JSON, default=list)  # the bunches whose boxes held this one before


def name_of(subject_id: Mapped[Any]) -> Mapped[Any]:
    """Declares an attribute that reads the present name of the subject in that column."""
    name = select(SubjectRow.name).filter_by(id=subject_id).scalar_subquery()
    return column_property(name, expire_on_flush=False)


class NameRow(Base):
    """Every name that was ever used, and the subject that bore it last."""

    __tablename__ = "names"

    kind: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    subject_id: Mapped[str]


class ZoningRow(Base):
    """Which bunches are watered together. Each change adds a row."""

    __tablename__ = "zonings"

    id: Mapped[int] = mapped_column(primary_key=True)
    zones: Mapped[dict[str, Any]]  # the id of each bunch's zone, by the bunch's id; its own id if no zone lists it
