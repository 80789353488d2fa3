import csv
import io
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from PIL import Image

from monitor.errors import InputError
from monitor.files.sensors import FileOptions, read_series_file
from monitor.measure.photo_files import DateOrder
from tests.fakes.curves import DRY_SPELL, LETTERS, curve

DRY, WET = curve(DRY_SPELL), curve([1] * 15)
ROWS = [
    (datetime.fromtimestamp(time_s, UTC), round(1200 + dry, 2), round(wet - 5, 2))
    for time_s, dry, wet in zip(DRY.times_s, DRY.values, WET.values, strict=True)
]


def table(row="{t:%Y-%m-%d %H:%M},{a},{b}", header="time,dry,wet", rows=ROWS):
    return (
        "\n".join([header, *(row.format(t=t, a=a, b=b, n=n, s=t.timestamp()) for n, (t, a, b) in enumerate(rows))])
        + "\n"
    )


@pytest.fixture
def read(tmp_path):
    def read(text, zone="UTC", **options):
        (tmp_path / "in.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_series_file(tmp_path / "in.csv", FileOptions(ZoneInfo(zone), **options)).series

    return read


SAVED_AS = {
    "semicolons and decimal commas": table("{t:%d/%m/%Y %H:%M};{a};{b}", "Zeit;dry;wet").replace(".", ","),
    "tabs in UTF-16": table().replace(",", "\t").encode("utf-16"),
    "Windows": table("{t:%Y-%m-%d %H:%M},{a},{b},21.5", "time,dry,wet,\u00b0C").replace("\n", "\r\n").encode("cp1252"),
    "titles and a footer": "Logger 7\nExported,2026-07-01\n\n" + table().replace("\n", "\n,,\n", 3) + "Mean,1,2\n",
    "US clock": table("{t:%m/%d/%y %I:%M:%S %p},{a},{b}"),
    "month names": table('"{t:%a, %d %b %Y %H:%M}",{a},{b}'),
    "date and time apart": table("{n},{t:%d.%m.%Y},{t:%H:%M},{a},{b}", "#,Date,Time,dry,wet"),
    "bare midnights": table().replace(" 00:00", ""),
    "offsets": table("{t:%Y-%m-%dT%H:%M:%S}+02:00,{a},{b}", rows=[(t + timedelta(hours=2), a, b) for t, a, b in ROWS]),
    "offset in the header": table(
        header="Time GMT-07:00,dry,wet", rows=[(t - timedelta(hours=7), a, b) for t, a, b in ROWS]
    ),
    "Unix time": table("{s:.0f},{a},{b}", "timestamp,dry,wet"),
    "thousands and units": table('{t:%Y-%m-%d %H:%M},"{a:,} \u00b5m",{b}').replace(",-", ",\u2212"),
    "newest first and doubled": table(rows=ROWS[::-1] + ROWS[:50]),
    "Campbell": table(
        '"{t:%Y-%m-%d %H:%M:%S}",{n},12.5,20.5,{a},{b}',
        "TOA5,st,CR1000,1,2,3\nTIMESTAMP,RECORD,BattV,AirTC_Avg,dry,wet\nTS,RN,Volts,Deg C,mm,mm\n,,Smp,Avg,Smp,Smp",
    ),
    "long": table("dry,{t:%Y-%m-%d %H:%M},{a},20.5\nwet,{t:%Y-%m-%d %H:%M},{b},20.5", "who,time,diameter,Temperatur"),
    "long with the air": table("{t},dry,{a}\n{t},wet,{b}\n{t},air_temp,20.5", "time,variable,value"),
    "joined files and a cut-off line": table(rows=ROWS[:99]) + table(rows=ROWS[99:]) + "2026-06-1",
    "R's row names": table('"{n}";{t:%Y-%m-%d %H:%M:%S};{a};{b};"none"', '"time";"dry";"wet";"remark"'),
    "R's row names, date and time apart": table("r{n},{t:%Y-%m-%d},{t:%H:%M},{a},{b}", "date,time,dry,wet"),
    "R's row names and no word for time": table("{n}\t{t:%Y-%m-%d %H:%M}\t{a}\t{b}", "when\tdry\twet"),
    "R's row names and an empty column": table("{n};{t};{a};{b};", "time;dry;wet;spare"),
    "R's row names and units": table("{n};{t};{a};{b}", "time;dry;wet\n;um;um"),
    "R's times as row names": table('"{t:%Y-%m-%d %H:%M}";{a};{b}', '"dry";"wet"'),
    "R's spaces": table('"{n}" {t:%Y-%m-%d %H:%M:%S} {a} {b}', '"time" "dry" "wet"'),
    "R's spaces and quoted times": table('"{n}" "{t:%Y-%m-%d %H:%M:%S}" {a} {b}', '"time" "dry" "wet"'),
    "an index with gaps": table("{n}0,{t:%Y-%m-%d %H:%M},{a},{b}", ",time,dry,wet"),
    "unnamed remarks": table("{t:%Y-%m-%d %H:%M},{a},{b},checked"),
    "a heading for notes that nobody wrote": table(header="time,dry,wet,notes"),
    "short year first": table("{t:%y.%m.%d %H:%M},{a},{b}"),
    "short year before a month name": table("{t:%y-%b-%d %H:%M},{a},{b}"),
    "short year after a month name": table("{t:%d-%b-%y %H:%M},{a},{b}"),
    "AM and PM apart": table("{t:%d/%m/%y},{t:%I:%M:%S},{t:%p},{a},{b}", "Date,Time,AM/PM,dry,wet"),
    "a.m. apart and unnamed": table("{t:%Y-%m-%d %I:%M},{t:%p},{a},{b}", "time,,dry,wet").replace("AM", "a.m."),
    "unpadded": table("{t.year}/{t.month}/{t.day} {t.hour}:{t.minute}:{t.second},{a},{b}"),
    "unpadded and apart": table("{t.day}.{t.month}.{t.year},{t.hour}:{t.minute},{a},{b}", "date,time,dry,wet"),
    "unpadded with dashes": table("{t:%Y-%m-%d}_{t.hour}-{t.minute}-{t.second},{a},{b}"),
    "unpadded with points": table("{t:%Y-%m-%d},{t.hour}.{t.minute}.0,{a},{b}", "date,time,dry,wet"),
    "a short offset": table("{t:%Y-%m-%d %H:%M}-07,{a},{b}", rows=[(t - timedelta(hours=7), a, b) for t, a, b in ROWS]),
    "hours apart": table("{t:%Y-%m-%d},{t.hour},{a},{b}", "date,hour,dry,wet"),
    "clocks as numbers": table("{t:%Y%m%d},{t.hour}00,{a},{b}", "date,time,dry,wet").replace(",000,", ",0,"),
    "dates as midnights": table("{t:%Y-%m-%d} 00:00:00,{t:%H:%M},{a},{b}", "Date,Time,dry,wet"),
    "a label in another case": table("{t},dry,{a}\n{t},wet,{b}", "time,tree,size").replace("wet", "Wet", 1),
    "NULs after a power cut": table(rows=ROWS[:99]) + "\0" * 40 + table(rows=ROWS[99:]),
}


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(read, saved_as):
    series = read(SAVED_AS[saved_as])
    assert list(series) == ["dry", "wet"]
    for column, one in enumerate(series.values(), 1):
        assert one.sizes.times_s.tolist() == DRY.times_s.tolist()
        assert one.sizes.values.tolist() == [row[column] for row in ROWS]


def test_codes_for_no_reading_are_gaps(read):
    rows = [(t, a, b) if n % 50 else (t, "NAN", -9999) for n, (t, a, b) in enumerate(ROWS)]
    assert [len(one.sizes) for one in read(table(rows=rows)).values()] == [len(ROWS) - 8] * 2


def test_names_that_only_look_like_temperatures_are_sizes(read):
    assert list(read(table(header="time,Tempranillo,T2"))) == ["Tempranillo", "T2"]
    assert list(read(table(header="time,50%,control"))) == ["50%", "control"]
    assert list(read(table(header="time,dry,T"))) == ["dry"]
    assert list(read(table(header="time,dry,T"), columns=["t"])) == ["T"]


def climate(header, row, hours_ahead=0):
    """Beside the size `a`: a temperature `c`, a soil's water `w`, and the size's running maximum and deficit."""
    highest = np.maximum.accumulate(DRY.values)
    lines = []
    for (time, size, _), top, deficit in zip(ROWS, highest, highest - DRY.values, strict=True):
        warmth = np.cos(2 * np.pi * (time.hour - 15) / 24)
        cells = {"c": 20 + 5 * warmth, "w": 0.3 - warmth / 100, "top": top, "deficit": deficit, "on": int(warmth < 0)}
        cells = {name: round(value, 4) for name, value in cells.items()}
        lines.append(row.format(t=time.replace(tzinfo=None) + timedelta(hours=hours_ahead), a=size, **cells))
    return "\n".join([header, *lines])


@pytest.mark.parametrize(
    ("header", "row", "size"),
    [
        ("time,T1,T2,shortfall", "{t},{c},{a},{deficit}", "T2"),
        ("time,Diameter 1,Diameter 2", "{t},{c},{a}", "Diameter 2"),
        ("time,value,max,valve", "{t},{a},{top},{on}", "value"),
        ("time,fir,TWD_um", "{t},{a},{deficit}", "fir"),
        ("time,Port 1,Radius", "{t},{w},{a}", "Radius"),
        ("time,A_10cm,D_mm", "{t},{w},{a}", "D_mm"),
        ("TIMESTAMP,P1,P2\nTS,m^3/m^3,", "{t},{w},{a}", "P2"),
        ("z6,Port 1,Port 2\nTimestamp, m\u00b3/m\u00b3 Water Content, fir", "{t},{w},{a}", "fir"),
        ("z6,soil probe,dendrometer\nTimestamp,Port 1,Port 2", "{t},{w},{a}", "Port 2"),
        ("time,probe (%),fir", "{t},{w},{a}", "fir"),
        ("time,channel,value", "{t},A,{c}\n{t},B,{a}", "B"),
        ("", "{t};4;-200;{a};205;", "column 4"),
    ],
)
def test_only_the_size_is_judged(read, header, row, size):
    ((name, series),) = read(climate(header, row)).items()
    assert name == size and series.sizes.values.tolist() == [row[1] for row in ROWS]


@pytest.mark.parametrize("hours_ahead", [-10, -8, 8, 10, 12])
def test_a_clock_far_from_the_sun_gives_the_size_or_a_question(read, hours_ahead):
    assert list(read(climate("time,air_temp,fir", "{t},{c},{a}", hours_ahead))) == ["fir"]
    offset = f"{hours_ahead:+03}:00"
    assert list(read(climate("time,T1,fir", f"{{t}}{offset},{{c}},{{a}}"))) == ["fir"]
    with pytest.raises(InputError, match="--column"):
        read(climate("", "{t},{c},{a}", hours_ahead))


def test_columns_that_cannot_be_told_apart_are_asked_about(read):
    with pytest.raises(InputError, match="opposite times of day"):
        read(climate("time,T1,fir", "{t},{c},{a}", hours_ahead=7))
    with pytest.raises(InputError, match="such different amounts"):
        read(climate("time,probe,fir", "{t},{w},{a}e3"))
    warm = climate("time,Radius", "{t},{c}")
    with pytest.raises(InputError, match=r"Radius.*peaks at about 15:00.*--column"):
        read(warm)
    assert list(read(warm, columns=["Radius"])) == ["Radius"]


def test_a_stuck_sensor_is_not_dropped(read):
    assert list(read(table("{t},{a},5", "time,dry,stuck"))) == ["dry", "stuck"]


@pytest.mark.parametrize(
    ("case", "sizes"),
    [
        ("r-row-names/shifted.csv", {"wet": 1006.8, "dry": 5007.3}),
        ("r-row-names/refused.csv", {"wet": 1006.1}),
        ("year-first-short/logger.csv", {"Dendrometer, um": 1007.6}),
        ("deficit-column/processed.csv", {"Radius": 1006.3}),
        ("water-content-column/logger.csv", {"mm Diameter": 10.081}),
        ("am-pm-column/logger.csv", {"D_plus_Dref_mm_a": 1.0067}),
        ("unpadded-times/node.csv", {"displacement_um": 1006.8}),
        ("unpadded-times/mostly-two-digits.csv", {"displacement_um": 1006.8}),
    ],
)
def test_layouts_of_real_loggers(read, shared_data, case, sizes):
    series = read((shared_data.parent / "cases" / case).read_bytes())
    assert {name: one.sizes.values[0] for name, one in series.items()} == sizes
    hours_s = datetime(2021, 6, 1, tzinfo=UTC).timestamp() + 3600 * np.arange(14 * 24)
    assert all(one.sizes.times_s == pytest.approx(hours_s, abs=7200) for one in series.values())


def test_a_logger_without_a_header_is_asked_about_and_the_answer_works(cli, shared_data):
    command = ("analyse", shared_data.parent / "cases/tomst-logger/data_92200001_0.csv", "--timezone", "UTC")
    asked = cli(*command)
    assert asked.code == 1 and "--column 'column 7'" in asked.err and not asked.out
    assert (
        "Read 336 rows from 01 June 2021 00:00 to 14 June 2021 23:00 (UTC), every 1 h. "
        "Sizes: column 7 (7996 to 8422, peaks at about 05:00)."
    ) in cli(*command, "--column", "column 7").err


def test_the_hour_that_autumn_repeats_is_two_hours(read):
    start, paris = datetime(2026, 10, 24, 22, tzinfo=UTC), ZoneInfo("Europe/Paris")
    rows = [((start + timedelta(hours=n)).astimezone(paris), n * n, 0.5) for n in range(6)]
    sizes = read(table(rows=rows), "Europe/Paris")["dry"].sizes
    assert sizes.times_s.tolist() == [start.timestamp() + 3600 * n for n in range(6)]
    assert sizes.values.tolist() == [n * n for n in range(6)]


@pytest.mark.parametrize(
    ("text", "message", "option"),
    [
        (
            table("{t:%d/%m/%Y %H:%M},{a},{b}", rows=ROWS[24:40]),
            "line 2.*--date-order",
            {"date_order": DateOrder.DAY_FIRST},
        ),
        (
            table("{t:%y/%m/%d %H:%M},{a},{b}", rows=ROWS[24:40]),
            r"day-first \(26 June 2002\) or year-first \(02 June 2026\)",
            {"date_order": DateOrder.YEAR_FIRST},
        ),
        (table("{t},{a},{b}", "", ROWS[24:]), "no header.*column 2.*column 3.*--column", {"columns": ["Column 2"]}),
        (
            "time;a\n2026-06-02 00:00;1,234\n2026-06-02 01:00;1,236\n",
            "line 2.*--decimal-comma",
            {"decimal_comma": True},
        ),
    ],
)
def test_what_is_ambiguous_needs_an_option(read, text, message, option):
    with pytest.raises(InputError, match=message):
        read(text)
    sizes = next(iter(read(text, **option).values())).sizes
    assert sizes.times_s[0] == datetime(2026, 6, 2, tzinfo=UTC).timestamp()
    assert sizes.values[0] in (ROWS[24][1], 1.234)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "it is empty"),
        (b"time,a\n", "only one line"),
        (b"PK\x03\x04\x00\x00\x08\x00\x91\x8d\x00\x00\x81\xff\x00", "save it as CSV"),
        (b"time,air_temp\n2026-06-01 00:00,20\n", "--column"),
        (table().replace("06-03 04:00", "06-33 04:00").encode(), "line 54: '2026-06-33'"),
        (table().replace(".", ",").encode(), "semicolons"),
        (b"time,a\n2026-06-01 00:00,1 mm\n2026-06-01 01:00,2 cm\n", "line 3: '2 cm' is not in mm"),
        (table("{t:%d/%m/%y %H:%M},{a},{b}").replace("15/06", "31/06").encode(), "'31/06/26' is not a date"),
        (table("{t:%Y-%m-%d %I:%M},{a},{b}").encode(), "Add AM and PM"),
        (table("{t:%Y-%m-%d},{t.hour} Uhr,{a},{b}", "date,slot,dry,wet").encode(), "'slot' could name sensors"),
        (table("{t:%Y-%m-%d},{t.hour}.5,{a},{b}", "date,hour,dry,wet").encode(), "line 2: '2026-06-01 0.5'"),
        (table(header="date,time,dry,wet").encode(), "names 4 columns, but no row has more than 3"),
        (table(header="dry,wet").encode(), "line 2 has 3 cells, but the header names 2"),
        ((table() + table(header="time,wet,dry")).encode(), "line 362 starts a table with other columns"),
        (table().replace("06-03 04:00,", '06-03 04:00,"').encode(), "a quote that is not closed"),
    ],
    ids=range(15),
)
def test_a_bad_file_gets_its_cause_and_writes_nothing(cli, tmp_path, content, message):
    (tmp_path / "in.csv").write_bytes(content)
    outcome = cli("analyse", "in.csv", "--csv", "out.csv")
    assert outcome.code == 1
    assert message in outcome.err
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def states_in(text, series):
    return "".join(LETTERS[row["state"]] for row in csv.DictReader(io.StringIO(text)) if row["series"] == series)


def test_analyse_writes_days_phases_and_a_chart_and_can_be_repeated(cli, tmp_path):
    (tmp_path / "in.csv").write_text(table(header="time,dry,$^=wet$"))
    for _ in range(2):
        outcome = cli("analyse", "in.csv", "--csv", "days.csv", "--phases", "phases.csv", "--timezone", "UTC")
        assert outcome.code == 0, outcome.err
    assert "read in UTC" in outcome.err
    assert "First irrigate: 2026-06-10" in outcome.err
    assert states_in((tmp_path / "days.csv").read_text(), "dry") == "llllll...III..."
    assert (tmp_path / "phases.csv").read_text().count("\n") == 1 + 2 * len(ROWS)
    with Image.open(tmp_path / "days-chart.png") as chart:
        assert (209, 56, 61) in {colour for _, colour in chart.convert("RGB").getcolors(10**6)}  # irrigate's red


def test_analyse_takes_notes_a_reference_and_a_plan(cli, tmp_path):
    (tmp_path / "in.csv").write_text(table())
    command = ("analyse", "in.csv", "--no-chart", "--timezone", "UTC")
    assert states_in(cli(*command, "--note", "veraison=2026-06-08").out, "dry") == "llllll.rrrwwrrr"
    planned = cli(*command, "--stress", "2-3", "--reference", "wet").out
    assert "for the plan" in planned and states_in(planned, "dry").count("I") < states_in(
        cli(*command).out, "dry"
    ).count("I")
    assert "band of stress" in cli(*command, "--stress", "2.2-1.4").err
    assert "Choose from: dry, wet" in cli(*command, "--reference", "other").err


def test_a_chart_can_be_an_svg_that_replaces_only_its_like(cli, tmp_path):
    (tmp_path / "in.csv").write_text(table())
    (tmp_path / "mine.svg").write_text("<svg/>")
    codes = [cli("analyse", "in.csv", "--chart", name).code for name in ("new.svg", "new.svg", "mine.svg")]
    assert codes == [0, 0, 1] and (tmp_path / "mine.svg").read_text() == "<svg/>"
    assert "dry" in " ".join(ElementTree.parse(tmp_path / "new.svg").getroot().itertext())


def test_analyse_overwrites_neither_its_input_nor_a_picture(cli, tmp_path):
    (tmp_path / "in.csv").write_text(table())
    Image.new("RGB", (4, 4)).save(tmp_path / "mine.png")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cli("analyse", "in.csv", "--csv", "in.csv").code == 1
    assert cli("analyse", "in.csv", "--chart", "mine.png").code == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
