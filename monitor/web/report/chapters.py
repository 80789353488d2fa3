"""A season as one HTML file that needs no other."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from statistics import median
from zoneinfo import ZoneInfo

from monitor.charts.model import Chart
from monitor.errors import InputError, PhotoError
from monitor.measure.berries import OK
from monitor.publish.curves import Curve, load_curve
from monitor.publish.periods import DAY, Period
from monitor.record.berries.series import readings_of, season_starts
from monitor.record.fruit.days import BunchSeason, seasons_of
from monitor.record.fruit.result import trial_result
from monitor.record.fruit.ripening import BerryPosition, DamagedBerry
from monitor.record.photos import Photo, find_photo
from monitor.record.provenance import Provenance, provenance_of
from monitor.record.snapshot import Snapshot, reading
from monitor.store.database import Store
from monitor.web.fruit import seasons
from monitor.web.fruit.trial_words import ResultText, in_words
from monitor.web.pictures import OutlinedPhoto, jpeg_of, outlined
from monitor.web.report.summary import summarise
from monitor.web.report.time_lapse import Animation, animate
from monitor.web.templating import data_uri, standalone

_LONGEST = 365 * DAY  # of a report whose period was not given
_PHOTO_PX = 900
_PHOTOS_TRIED = 48  # the nearest to an afternoon, for one that still has its file
_ALL_PHOTOS_BYTES = 330_000  # so that the report stays near 1 MB, however many bunches it has


@dataclass(frozen=True)
class Chapter:
    curve: Curve
    group: str | None
    pictures: Sequence[tuple[OutlinedPhoto, bytes]]
    fruit: seasons.SeasonView | None
    photos: Mapping[BerryPosition, Photo | None]  # that show the damaged berries

    def close_up(self, damage: DamagedBerry, place: BerryPosition) -> dict[str, object] | None:
        photo = self.photos[place]
        jpeg = photo and seasons.close_up_jpeg(photo, place.x_px, place.y_px, damage.length_px)
        return {"time": photo.time, "source": data_uri(jpeg)} if photo and jpeg else None

    @property
    def day_counts(self) -> Counter[str]:
        return Counter(day.state for day in self.curve.days)

    @property
    def usual_shrinkage_pct(self) -> float | None:
        known = [day.shrinkage for day in self.curve.days if day.shrinkage is not None]
        return median(known) if known else None


@dataclass(frozen=True)
class Overview:
    """What is said of all the bunches together."""

    results: Sequence[ResultText]
    groups: Chart | None
    bunches: Chart | None
    time_lapse: Animation | None
    provenance: Provenance


def find_season(store: Store, timezone: ZoneInfo, first: date | None, last: date | None) -> Period:
    """The days that a report covers. An end that is not given is the season's; with neither, it is the latest."""
    asked = Period.between(first, last, timezone)
    with reading(store) as snapshot:
        rows = (row for bunch in snapshot.bunches for row in readings_of(snapshot, bunch, asked.start, asked.end))
        times = sorted((row["time"] for row in rows if row["quality"] == OK), reverse=first is None)
        starts = season_starts(snapshot, *snapshot.bunches) if times else []
    if not times:
        if first or last:
            raise InputError("No berries were measured in those days, so there is no report. Check the dates.")
        raise InputError(
            "No berries were measured, so there is no report. The page's Today, or `vinepulse status`, says why."
        )
    if not (first and last):
        season = bisect_right(starts, times[0])
        times = [time for time in times if bisect_right(starts, time) == season and abs(time - times[0]) <= _LONGEST]
    return Period(min(times).astimezone(timezone).date(), max(times).astimezone(timezone).date(), timezone)


def chapters_of(store: Store, period: Period) -> list[Chapter]:
    """A chapter for each bunch that has photos in the period."""
    with reading(store) as snapshot:
        curves = [load_curve(snapshot, bunch, period) for bunch in snapshot.bunches]
        curves = [curve for curve in curves if curve.points]
        return [_chapter(snapshot, curve, len(curves)) for curve in curves]


def _overview(store: Store, period: Period, chapters: Sequence[Chapter]) -> Overview:
    views, span = [chapter.fruit for chapter in chapters if chapter.fruit], (period.start, period.end)
    scaled = all(any(day.figures["width_mm"] for day in view.days) for view in views)
    quantities = ["width_mm" if scaled else "area_change_pct", "stress", "shrinkage", "deficit"]
    if any(view.colour_dates for view in views):
        quantities.append("coloured_pct")
    time_lapse = animate(store, sorted({chapter.curve.bunch.camera for chapter in chapters}), period)
    with reading(store) as snapshot:
        bunches = [view.season.bunch for view in views]
        side_by_side = seasons.compare_bunches(snapshot, bunches, *span, quantities) if len(bunches) > 1 else None
        return Overview(
            results=list(map(in_words, trial_result(snapshot, *span))),
            groups=seasons.compare_groups(snapshot, *span, quantities),
            bunches=side_by_side,
            time_lapse=time_lapse,
            provenance=provenance_of(snapshot, *span),
        )


def _chapter(snapshot: Snapshot, curve: Curve, bunch_count: int) -> Chapter:
    """One bunch's chapter. Its fruit is that of the period's days in the last season that the period reaches."""
    bunch, period, fruit = curve.bunch, curve.period, None
    if own := [one for one in seasons_of(snapshot, bunch) if one.start < period.end and period.start < one.end]:
        season = BunchSeason(bunch, max(own[-1].start, period.start), min(own[-1].end, period.end))
        earlier = next(iter(seasons.earlier_seasons(snapshot, own[-1])), None)
        fruit = seasons.view_season(snapshot, season, None, earlier)
    places = [
        (place, place is one.before) for one in (fruit.damage if fruit else ()) for place in (one.before, one.after)
    ]
    photos = {place: seasons.photo_showing(snapshot, bunch, place, before=before) for place, before in places}
    group = snapshot.setup.zone_of(bunch.name).group
    return Chapter(curve, group, _pictures(snapshot, curve, bunch_count), fruit, photos)


def _pictures(snapshot: Snapshot, curve: Curve, bunch_count: int) -> list[tuple[OutlinedPhoto, bytes]]:
    """Afternoon photos from the first, middle and last days, or fewer where there are many bunches."""
    used, pictures = curve.used, {}
    places = (0, len(used) // 2, -1) if bunch_count <= 2 else (0, -1) if bunch_count <= 4 else (-1,)
    most_bytes = _ALL_PHOTOS_BYTES // (bunch_count * len(places))
    for anchor in (used[place] for place in places if used):
        day = anchor.time.astimezone(curve.period.timezone).date()
        afternoon = datetime.combine(day, time(15), curve.period.timezone)
        for point in sorted(used, key=lambda one: abs(one.time - afternoon))[:_PHOTOS_TRIED]:
            with suppress(PhotoError):
                if (photo := find_photo(snapshot, point.photo_id)) and (picture := outlined(snapshot, photo)).file:
                    pictures[point.photo_id] = picture, jpeg_of(picture.file, _PHOTO_PX, most_bytes)
                    break
    return list(pictures.values())


def report_html(store: Store, site: str, period: Period, chapters: Sequence[Chapter]) -> bytes:
    return standalone(
        "report/index.html",
        period.timezone,
        site=site,
        period=period,
        chapters=chapters,
        summary=summarise([chapter.curve for chapter in chapters]),
        overview=_overview(store, period, chapters),
    )
