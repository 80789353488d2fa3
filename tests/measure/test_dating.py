from datetime import UTC, datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from PIL import ExifTags, Image

from monitor.files.dating import date_photos
from monitor.measure.photo_files import DateOrder, TimeSource

PARIS = ZoneInfo("Europe/Paris")
TAKEN = datetime(2023, 5, 29, 14, 48, 20, tzinfo=UTC)  # 16:48:20 in Paris


@pytest.fixture
def photo(tmp_path):
    def write(name, **tags):
        exif = Image.Exif()
        for tag, value in tags.items():
            (exif if tag == "DateTime" else exif.get_ifd(ExifTags.IFD.Exif))[ExifTags.Base[tag]] = value
        path = tmp_path / f"{name}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8)).save(path, exif=exif)
        return path

    return write


def times_of(paths, **options):
    return [date_photos(paths, PARIS, **options).times[path] for path in paths]


@pytest.mark.parametrize(
    "name",
    [
        "B6_VG102_2023-05-29_16-48-20",
        "IMG_20230529_164820",
        "20230529164820",
        "20230529-164820-0100",
        "01-20230529164820-00",
        "cam2_20230529_164820123",
        "2023_05_29_16_48_20_00",
        "2023.05.29 16.48.20 (1)",
        "2023-05-29T16:48:20.512",
        "2023-05-29_16h48m20s",
        "2023-05-29 at 4.48.20 PM",
        "2023-05-29T144820Z_ab12cd34",
        "2023-05-29_14-48-20_UTC",
        "2023-05-29T17-48-20+0300",
        "2023-05-29T09:48:20-05:00",
        "20230529T094820-0500",
        "29-05-2023_16-48-20",
        "5-29-2023 16.48.20",
        "frame_1685371700",
        "1685371700123",
        "2023-05-29/16-48-20",
        "2023/05/29/cam_164820",
        "2020-01-01_00-00-00/2023-05-29_16-48-20",
    ],
)
def test_names_as_rigs_write_them(photo, name):
    assert times_of([photo(name)]) == [TAKEN]


@pytest.mark.parametrize("name", ["2023-05-29_1648", "202305291648", "2023-05-29_16h48", "2023-05-29/16-48"])
def test_names_without_seconds(photo, name):
    assert times_of([photo(name)]) == [TAKEN.replace(second=0)]


@pytest.mark.parametrize(
    "name",
    [
        "IMG_0042",
        "2023-05-29",
        "IMG-20230529-WA0001",
        "2023-02-30_10-00-00",
        "2023-05-29_10-00-00/IMG_7",
        "2023-05-29/IMG_0042",
        "2023-05-29/0042",
        "2023-05-29/frame_000142",
        "2023-05-29_3_2",
        "2023-05-29/shot_3-2",
        "2023-10-29_3_2",
        "2023-5-29_7",
    ],
)
def test_no_time_is_made_up(photo, name):
    dating = date_photos([photo(name)], PARIS)
    assert not dating.times
    assert "rename it" in next(iter(dating.problems.values()))


@pytest.mark.parametrize(
    ("name", "local"),
    [
        ("img0001_28-6-2024@9-0", "2024-06-28 09:00"),
        ("28.10.2024@16.5", "2024-10-28 16:05"),
        ("6-28-2024_9-5-7", "2024-06-28 09:05:07"),
        ("cam1_2_2024-7-1_9-30", "2024-07-01 09:30"),
        ("2024_7_1_16_5_30", "2024-07-01 16:05:30"),
        ("2024-7-1_4-5 PM", "2024-07-01 16:05"),
        ("2024-7-1_0900", "2024-07-01 09:00"),
        ("2024-07-01_9-0", "2024-07-01 09:00"),
        ("2024-07-01T9h5", "2024-07-01 09:05"),
        ("2024/7/1/9-0", "2024-07-01 09:00"),
    ],
)
def test_names_without_leading_zeros(photo, name, local):
    assert times_of([photo(name)]) == [datetime.fromisoformat(local).replace(tzinfo=PARIS)]


def test_a_neighbour_shows_that_two_numbers_are_a_clock(photo):
    paths = [photo("2024-9-30_9-5"), photo("2024-10-10_9-5")]
    assert times_of(paths)[1] == datetime(2024, 10, 10, 9, 5, tzinfo=PARIS)


def test_day_or_month_is_settled_by_neighbours_or_an_option_and_never_guessed(photo):
    unclear = photo("03-04-2023_10-00-00")
    assert "--date-order" in date_photos([unclear], PARIS).problems[unclear]
    assert times_of([unclear], order=DateOrder.MONTH_FIRST)[0].month == 3
    assert times_of([unclear, photo("13-04-2023_10-00-00")])[0].month == 4


@pytest.mark.parametrize(
    ("name", "tags"),
    [
        ("a", {"DateTimeOriginal": "2023:05:29 16:48:20", "DateTime": "2024:01:01 00:00:00"}),
        ("a", {"DateTimeOriginal": "2023:05:29 23:48:20", "OffsetTimeOriginal": "+09:00"}),
        ("a", {"DateTimeOriginal": "2023:05:29 16:48:20", "OffsetTimeOriginal": "   :  "}),
        ("20230529_164820", {"DateTime": "2024:01:01 00:00:00"}),
        ("20230529_164820", {"DateTimeOriginal": "0000:00:00 00:00:00"}),
        ("20230529_164820", {"DateTimeOriginal": "2000:01:03 04:00:00"}),
        ("20230529T144820Z", {"DateTimeOriginal": "2023:05:29 15:48:00"}),
    ],
)
def test_exif_times(photo, name, tags):
    assert times_of([photo(name, **tags)]) == [TAKEN]


def test_the_time_of_an_edit_counts_only_at_the_users_word(photo):
    edited = photo("a", DateTime="2023:05:29 16:48:20")
    assert "--times-from exif" in date_photos([edited], PARIS).problems[edited]
    assert times_of([edited], source=TimeSource.EXIF) == [TAKEN]


def test_a_dispute_between_exif_and_name_is_reported_and_can_be_settled(photo):
    path = photo("20230529_164820", DateTimeOriginal="2023:05:29 15:48:20")
    assert date_photos([path], PARIS).disputed == [path]
    assert times_of([path]) == [TAKEN.replace(hour=13)]
    assert times_of([path], source=TimeSource.NAME) == [TAKEN]


def test_names_are_used_when_the_camera_clock_stands_still(photo):
    paths = [photo(f"20230529_{hour}4820", DateTimeOriginal="2015:01:01 00:00:03") for hour in (16, 17)]
    assert times_of(paths) == [TAKEN, TAKEN.replace(hour=15)]


@pytest.mark.parametrize(("clocks", "step_s"), [("01:00 02:00 02:00 03:00", 3600), ("02:00 02:30 02:00 02:30", 1800)])
def test_the_hour_that_autumn_repeats_is_unfolded(photo, clocks, step_s):
    paths = [photo(f"IMG_{n}", DateTimeOriginal=f"2023:10:29 {clock}:00") for n, clock in enumerate(clocks.split(), 8)]
    assert {(later - earlier).total_seconds() for earlier, later in pairwise(times_of(paths))} == {step_s}
