"""Finds when photos were taken, from their EXIF data or their names."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta, tzinfo
from pathlib import Path

from PIL import ExifTags

from monitor.errors import PhotoError
from monitor.measure.photo_files import DateOrder, TimeSource
from monitor.measure.photos import open_photo, open_photo_file

# Cameras whose clock was never set start in 1970, 1980 or 2000.
_BELIEVABLE_YEARS = range(2002, 2100)
_DISAGREEMENT = timedelta(minutes=5)  # between EXIF and name, beyond which a photo is disputed
_SHUTTER_JITTER = timedelta(minutes=1)  # a clock that advances by less between two photos has not advanced
_UNDATED = (
    "its EXIF data and name hold no date and time of capture; rename it like 2024-06-30_14-00-00.jpg, "
    "or pass --times-from exif to use the time of its last edit, if it has one"
)

_YEAR, _MONTH, _DAY = r"(?P<year>20\d\d)", r"(?P<month>0[1-9]|1[0-2])", r"(?P<day>0[1-9]|[12]\d|3[01])"
_DATES = (
    rf"{_YEAR}(?P<separator>[-_./]?){_MONTH}(?P=separator){_DAY}",
    rf"{_YEAR}(?P<separator>[-_./])(?P<month>0?[1-9]|1[0-2])(?P=separator)(?P<day>[0-3]?\d)(?!\d)",
    rf"(?P<first>[0-3]?\d)[-_.](?P<other>[0-3]?\d)[-_.]{_YEAR}",
)
_GAP = r"(?P<gap>[-_ ./t@,]{0,3}| at |/[a-z_-]+)"
_CLOCKS = (
    r"(?<!\d)(?P<hour>[01]?\d|2[0-3])(?P<mark>[-_.:])(?P<minute>[0-5]?\d)(?P=mark)(?P<second>[0-5]?\d)(?:[.,]\d{1,9})?",
    r"(?P<hour>[01]\d|2[0-3]|\d(?=[-_.:h]\d\d))[-_.:h]?(?P<minute>[0-5]\d)"
    r"(?:[-_.:m]?(?P<second>[0-5]\d)(?:[.,]\d{1,9}|\d{3}|\d{6})?)?",
    r"(?<!\d)(?P<hour>[01]?\d|2[0-3])[-_.:h](?P<minute>\d)(?:m(?P<second>[0-5]?\d))?",
)
_ENDING = (
    r"(?!\d)(?:\s?(?P<half>[ap])m(?![a-z]))?"
    r"(?P<offset>[_ ]?(?:z|utc|gmt)(?![a-z+])|\+(?:0\d|1[0-4]):?[0-5]\d|-(?:0[1-9]|1[0-2]):?[03]0(?!\d))?"
)
# Tried in order on the last parts of the path, so a date in a folder's name and a clock in the file's make a pair.
_NAME_PATTERNS = [
    re.compile(rf"(?<!\d)(?P<date>{day}){_GAP}{clock}{_ENDING}[^/]*$", re.IGNORECASE)
    for day in _DATES
    for clock in _CLOCKS
]
_UNIX_TIME = re.compile(r"(?<![\da-z])(1[2-9]\d{8})(?:\d{3})?(?![\da-z])", re.IGNORECASE)


@dataclass
class Dating:
    times: dict[Path, datetime] = field(default_factory=dict)  # UTC
    local: set[Path] = field(default_factory=set)  # those that state no offset, and were read in the time zone
    problems: dict[Path, str] = field(default_factory=dict)
    disputed: list[Path] = field(default_factory=list)  # EXIF and name disagree

    def drop(self, paths: Sequence[Path]) -> None:
        for path in paths:
            self.times.pop(path, None)
            self.problems.pop(path, None)
        self.local &= self.times.keys()
        self.disputed = [path for path in self.disputed if path in self.times]


def date_photos(
    paths: Sequence[Path], timezone: tzinfo, source: TimeSource | None = None, order: DateOrder | None = None
) -> Dating:
    """Dates photos as a set, because neighbours settle what one photo cannot: day or month, and which 02:30.

    Without `source`, EXIF is believed, unless the name alone states its offset or the camera's clock stands still.
    """
    dating = Dating()
    matches = _match_names(paths)
    order = order or _evident_order([match for match in matches.values() if match])
    exif_times: dict[Path, datetime | None] = {}
    for path in paths:
        try:
            exif_times[path] = None if source == TimeSource.NAME else _exif_time(path, source == TimeSource.EXIF)
        except PhotoError as error:
            dating.problems[path] = str(error)
    exif_uses = Counter(exif_times.values())

    stated: dict[Path, datetime] = {}
    for path, from_exif in exif_times.items():
        problem = _UNDATED
        try:
            from_name = None if source == TimeSource.EXIF else _name_time(path, matches[path], order)
        except PhotoError as error:
            from_name, problem = None, str(error)
        time = from_exif or from_name
        if from_exif and from_name:
            if exif_uses[from_exif] > 1 or (from_name.tzinfo and not from_exif.tzinfo):
                time = from_name
            elif abs(_to_utc(from_exif, timezone) - _to_utc(from_name, timezone)) > _DISAGREEMENT:
                dating.disputed.append(path)
        if time:
            stated[path] = time
        else:
            dating.problems[path] = problem
    dating.times = _unfold(stated, timezone)
    dating.local = {path for path, time in stated.items() if time.tzinfo is None}
    return dating


def _exif_time(path: Path, trust_edit_time: bool) -> datetime | None:
    with open_photo_file(path) as file, open_photo(file) as image:
        exif = image.getexif()
        tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
    names = ExifTags.Base
    candidates = [
        (names.DateTimeOriginal, names.OffsetTimeOriginal),
        (names.DateTimeDigitized, names.OffsetTimeDigitized),
    ]
    if trust_edit_time:  # editors overwrite this one, so it counts only at the user's word
        candidates.append((names.DateTime, names.OffsetTime))
    for time_tag, offset_tag in candidates:
        stamp = str(tags.get(time_tag, "")).strip("\0 ")
        offset = str(tags.get(offset_tag, "")).strip("\0 :")
        with suppress(ValueError):
            time = datetime.fromisoformat(re.sub(r"^(\d{4})\D(\d\d)\D", r"\1-\2-", stamp) + offset)
            if time.year in _BELIEVABLE_YEARS and len(stamp) > len("YYYY:MM:DD"):
                return time
    return None


def _match_name(path: Path) -> re.Match[str] | None:
    for text in (path.stem, "/".join((*path.absolute().parent.parts[-3:], path.stem))):
        for pattern in _NAME_PATTERNS:
            match = pattern.search(text)
            if match and ("/" not in match[0] or _is_clock_of_file(match)):
                return match
    return None


def _is_clock_of_file(match: re.Match[str]) -> bool:
    """Whether digits in a file's name, with the date in its folder's, are a time. IMG_0042 only counts frames."""
    clock = match.string[match.start("hour") : max(match.end("minute"), match.end("second"))]
    return not clock.isdigit() or (len(clock) == len("HHMMSS") and not re.search("frame|im|dsc", match["gap"], re.I))


def _match_names(paths: Sequence[Path]) -> dict[Path, re.Match[str] | None]:
    """The date and time in each name, if it has one.

    2024-06-30_3_2 may be vine 3 and shot 2. It is 03:02 only if some name shows that the camera pads nothing.
    """
    matches = {path: _match_name(path) for path in paths}
    unpadded = {path: match for path, match in matches.items() if match and len(match["minute"]) == 1}
    return matches if any(map(_is_surely_a_clock, unpadded.values())) else matches | dict.fromkeys(unpadded)


def _is_surely_a_clock(match: re.Match[str]) -> bool:
    marked = re.search(r"[:@]|\d[ht]", match.string[match.end("date") - 1 : match.start("minute")], re.IGNORECASE)
    return bool(marked or match["second"] or match["minute"] == "0" or re.search(r"(?<!\d)\d(?!\d)", match["date"]))


def _evident_order(matches: Sequence[re.Match[str]]) -> DateOrder | None:
    spelt = [match for match in matches if "first" in match.re.groupindex]
    day_first, month_first = (any(int(match[part]) > 12 for match in spelt) for part in ("first", "other"))
    if day_first == month_first:
        return None
    return DateOrder.DAY_FIRST if day_first else DateOrder.MONTH_FIRST


def _name_time(path: Path, match: re.Match[str] | None, order: DateOrder | None) -> datetime | None:
    if match is None:
        unix = _UNIX_TIME.search(path.stem)
        return datetime.fromtimestamp(int(unix[1]), UTC) if unix else None
    if "first" not in match.re.groupindex:
        day, month = match["day"], match["month"]
    elif order in (None, DateOrder.YEAR_FIRST) and int(match["first"]) != int(match["other"]):
        raise PhotoError("its name may give the day or the month first; pass --date-order day-first or month-first")
    else:
        day, month = match.group("other", "first") if order == DateOrder.MONTH_FIRST else match.group("first", "other")
    hour = int(match["hour"])
    if match["half"]:
        hour = hour % 12 + (12 if match["half"].lower() == "p" else 0)
    offset = match["offset"] or ""
    if offset[-1:].isalpha():
        offset = "Z"
    elif offset.startswith("-") and match["gap"] != "T" and ":" not in offset:  # a frame counter, such as -0100
        offset = ""
    clock = f"{hour:02}:{match['minute']:0>2}:{match['second'] or '':0>2}"
    try:
        return datetime.fromisoformat(f"{match['year']}-{month:0>2}-{day:0>2}T{clock}{offset}")
    except ValueError as error:
        raise PhotoError("the date in its name does not exist; rename it") from error


def _to_utc(time: datetime, timezone: tzinfo) -> datetime:
    return (time if time.tzinfo else time.replace(tzinfo=timezone)).astimezone(UTC)


def _in_counting_order(path: Path) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(path.with_suffix("")))


def _unfold(stated: Mapping[Path, datetime], timezone: tzinfo) -> dict[Path, datetime]:
    """Converts to UTC. In the hour that autumn repeats, a clock that stops advancing has been put back."""
    times = {}
    latest: dict[date, datetime] = {}
    for path in sorted(stated, key=_in_counting_order):
        time = stated[path]
        times[path], second_pass = _to_utc(time, timezone), _to_utc(time.replace(fold=1), timezone)
        if second_pass > times[path]:
            if time.date() in latest and time < latest[time.date()] + _SHUTTER_JITTER:
                times[path] = second_pass
            else:
                latest[time.date()] = time
    return times
