"""Which zone, camera or bunch has a name, and which bunches a fact was given for."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.store.subject_tables import Kind, NameRow, SubjectRow, ZoningRow

_SUBJECTS = select(SubjectRow)
_NAMES = select(NameRow.kind, NameRow.name, NameRow.subject_id)
_ZONINGS = select(ZoningRow.id, ZoningRow.zones).order_by(ZoningRow.id)


@dataclass(frozen=True)
class Subjects:
    """All zones, cameras and bunches. A bunch that no zone lists is a zone of its own, under the bunch's id."""

    by_id: dict[str, SubjectRow]
    ids: dict[tuple[str, str], str]  # by kind and name, former names too
    zonings: dict[int, dict[str, str]]  # oldest first: the id of each bunch's zone

    @classmethod
    def load(cls, session: Session) -> Self:
        return cls(
            {row.id: row for row in session.scalars(_SUBJECTS)},
            {(kind, name): subject_id for kind, name, subject_id in session.execute(_NAMES)},
            {row.id: row.zones for row in session.execute(_ZONINGS)},
        )

    def id_of(self, kind: Kind, name: str) -> str | None:
        """Of the subject that has this name, or had it last."""
        return self.ids.get((kind, name))

    def bearer_of(self, kind: Kind, name: str) -> str | None:
        """The id of the subject that has this name, and has not given it up."""
        subject_id = self.id_of(kind, name)
        return subject_id if subject_id and self.name_of(subject_id) == name else None

    def name_of(self, subject_id: str) -> str:
        return self.by_id[subject_id].name

    @property
    def present_zoning(self) -> dict[str, str]:
        return next(reversed(self.zonings.values()), {})

    @property
    def present_zoning_number(self) -> int:
        return max(self.zonings, default=0)

    def standing_for(self, bunch_id: str, zoning: int) -> set[str]:
        """The ids that meant this bunch while that zoning held: its own, and that of the zone it was in.

        A bunch that did not exist yet takes after those that it was drawn from, and after its first zone.
        """
        then = self.zonings.get(zoning, {})
        ids: set[str] = set()
        bunch_ids = [bunch_id]
        for one in bunch_ids:  # it grows by the parents of those that did not exist
            if one in then:
                ids |= {one, then[one]}
            else:
                ids |= {one, *self.zones_of(one)[:1]}
                bunch_ids += [parent for parent in self.by_id[one].drawn_from if parent not in bunch_ids]
        return ids

    def zones_of(self, bunch_id: str) -> list[str]:
        """Every zone that the bunch has been in, the first one first."""
        return list(dict.fromkeys(zones[bunch_id] for zones in self.zonings.values() if bunch_id in zones))

    def last_members(self) -> dict[str, frozenset[str]]:
        """The bunches that each listed zone held when it was last in use. The most recent zones come first."""
        members: dict[str, frozenset[str]] = {}
        for zones in reversed(self.zonings.values()):
            held = defaultdict(set)
            for bunch_id, zone_id in zones.items():
                if zone_id != bunch_id and zone_id not in members:
                    held[zone_id].add(bunch_id)
            members |= {zone_id: frozenset(bunch_ids) for zone_id, bunch_ids in held.items()}
        return members
