"""What the page and the report show of one bunch's season, and of several bunches side by side."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

import numpy as np

from monitor.charts.model import Chart
from monitor.errors import PhotoError
from monitor.fruit.ripening import Crossing
from monitor.measure.berries import OK
from monitor.measure.photos import read_photo
from monitor.publish.fruit_charts import EarlierSeason, bunches_chart, groups_chart, season_chart
from monitor.record.fruit.days import BunchDay, BunchSeason, bunch_days, seasons_of
from monitor.record.fruit.ripening import BerryPosition, DamagedBerry, colour_dates, damaged_berries, veraison_of
from monitor.record.fruit.summary import FruitSummary, fruit_summary
from monitor.record.fruit.trials import group_days
from monitor.record.photos import Photo, photos_between
from monitor.record.snapshot import Bunch, Snapshot
from monitor.web.pictures import close_up, decoding, preview_jpeg

_YEAR_DAYS = 365.25
_MOST_BARS = 14  # in the histogram of widths
_NARROWEST_BAR_MM = 0.5
_NEAR = timedelta(days=1)  # how far from a thinned photo another may stand in for it


@dataclass(frozen=True)
class SeasonView:
    season: BunchSeason
    days: Sequence[BunchDay]
    summary: FruitSummary
    chart: Chart
    remark: str  # about the earlier season that is drawn behind it
    colour_dates: Mapping[int, Crossing]
    damage: Sequence[DamagedBerry]  # newest first

    @property
    def size_classes(self) -> list[tuple[float, float, int]]:
        """The histogram of widths: each bar's lower and upper end, and its number of berries."""
        widths_mm = np.array(self.summary.widths_mm)
        if not len(widths_mm):
            return []
        step = _NARROWEST_BAR_MM
        while np.ptp(widths_mm) > step * _MOST_BARS:
            step *= 2
        classes = (widths_mm // step).astype(int)
        counts = enumerate(np.bincount(classes - classes.min()).tolist(), classes.min())
        return [(step * number, step * (number + 1), count) for number, count in counts]


def earlier_seasons(snapshot: Snapshot, season: BunchSeason) -> list[BunchSeason]:
    """The seasons that can be drawn behind this one: the bunch's own first, and the newest first.

    Other bunches count too, since an old time-lapse may bear another name.
    """
    earlier = [one for bunch in snapshot.bunches for one in seasons_of(snapshot, bunch) if _years(one, season)]
    earlier = [one for one in earlier if one.end <= season.start]
    return sorted(earlier, key=lambda one: (one.bunch == season.bunch, one.start), reverse=True)


def view_season(
    snapshot: Snapshot,
    season: BunchSeason,
    now: datetime | None,
    earlier: BunchSeason | None,
    *,
    by_veraison: bool = False,
) -> SeasonView | None:
    """A season's chart and figures. None if all of it is excluded. Without `now`, nothing is said of the present."""
    bunch, timezone = season.bunch, snapshot.timezone(season.bunch.camera)
    days = bunch_days(snapshot, bunch, season.start, season.end)
    summary = fruit_summary(snapshot, bunch, now, season.end)
    if not (days and summary):
        return None
    behind, remark = None, ""
    if earlier and (former := bunch_days(snapshot, earlier.bunch, earlier.start, earlier.end)):
        name, shift = season_name(earlier, timezone), timedelta(round(_YEAR_DAYS * _years(earlier, season)))
        remark = f"Behind it lies {name}, by date."
        if by_veraison:
            ours, theirs = veraison_of(snapshot, season, days), veraison_of(snapshot, earlier, former)
            if ours and theirs:
                shift = ours - theirs
                remark = f"Behind it lies {name}, with its veraison of {theirs:%-d %B} on this season's, {ours:%-d %B}."
            else:
                remark += (
                    f" {'That' if ours else 'This'} season has no veraison: none is noted, and no colour shows it."
                )
        behind = EarlierSeason(name, former, shift)
    chart = season_chart(bunch.name, days, timezone, summary.target, behind)
    damage = list(damaged_berries(snapshot, bunch, days))[::-1]
    return SeasonView(
        season=season,
        days=days,
        summary=summary,
        chart=chart,
        remark=remark,
        colour_dates=colour_dates(days),
        damage=damage,
    )


def season_name(season: BunchSeason, timezone: tzinfo) -> str:
    years = dict.fromkeys(str(time.astimezone(timezone).year) for time in (season.start, season.end))
    return f"{season.bunch.name} in {'/'.join(years)}"


def compare_bunches(
    snapshot: Snapshot, bunches: Sequence[Bunch], start: datetime, end: datetime, quantities: Iterable[str]
) -> Chart | None:
    names = [bunch.name for bunch in bunches]
    labels = [f"{one.name} ({one.camera})" if names.count(one.name) > 1 else one.name for one in bunches]
    days = {label: bunch_days(snapshot, bunch, start, end) for label, bunch in zip(labels, bunches, strict=True)}
    return bunches_chart(days, quantities, snapshot.timezone())


def compare_groups(snapshot: Snapshot, start: datetime, end: datetime, quantities: Iterable[str]) -> Chart | None:
    return groups_chart(list(group_days(snapshot, start, end)), quantities, snapshot.timezone())


def photo_showing(snapshot: Snapshot, bunch: Bunch, place: BerryPosition, *, before: bool) -> Photo | None:
    """The place's own photo or, where that was thinned, the nearest that lies further from the damage."""
    span = (place.time - _NEAR, place.time) if before else (place.time, place.time + _NEAR)
    photos = photos_between(snapshot, span[0], span[1] + timedelta(seconds=1), bunch.camera)
    kept = (photo for photo in photos if photo.quality == OK and photo.file)
    return min(kept, key=lambda photo: abs(photo.time - place.time), default=None)


def close_up_jpeg(photo: Photo, x_px: float, y_px: float, length_px: float) -> bytes | None:
    with suppress(PhotoError), decoding:
        if file := photo.file:
            return preview_jpeg(close_up(read_photo(file), x_px, y_px, length_px))
    return None


def _years(earlier: BunchSeason, later: BunchSeason) -> int:
    middles = [one.start + (one.end - one.start) / 2 for one in (earlier, later)]
    return round((middles[1] - middles[0]).days / _YEAR_DAYS)
