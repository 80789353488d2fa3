"""How much of the light on each bunch is daylight? Every outlet asks here."""

from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

import numpy as np
from sqlalchemy import select

from monitor.measure.berries import OK
from monitor.measure.daylight import DaylightMap, Share
from monitor.record.doubts import BELIEVED
from monitor.record.photos import berries_in, find_photo
from monitor.record.snapshot import Bunch, Snapshot
from monitor.store.tables import DaylightRow, PhotoRow

HOLDS_FOR = timedelta(days=7)  # chosen: leaves grow, and shades are moved


@dataclass(frozen=True)
class Daylight:
    time: datetime
    share: Share

    def in_words(self, timezone: tzinfo) -> str:
        day = f"{self.time.astimezone(timezone):%-d %b}"
        return f"Daylight on the bunch at midday on {day}: {self.share.figure}. {self.share.remedy}".strip()


def daylight_on(snapshot: Snapshot, bunch: Bunch, now: datetime) -> Daylight | None:
    """The newest share that could be read. None without a lamp that is switched on by day."""
    recent = PhotoRow.camera == bunch.camera, PhotoRow.time.between(now - HOLDS_FOR, now), BELIEVED
    rows = select(DaylightRow).join(PhotoRow).where(*recent).order_by(PhotoRow.time.desc())
    for row in snapshot.session.scalars(rows).all():
        photo = find_photo(snapshot, row.photo_id)
        berries = berries_in(snapshot, photo) if photo else []
        places = [(one["x_px"], one["y_px"]) for one in berries if (one["bunch"], one["quality"]) == (bunch.name, OK)]
        daylight_map = DaylightMap(row.width_px, row.height_px, row.cells_pct, row.is_exact)
        if photo and (share := daylight_map.share_at(*np.reshape(places, (-1, 2)).T)):
            return Daylight(photo.time, share)
    return None
