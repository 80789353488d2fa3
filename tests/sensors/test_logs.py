"""Loggers' files, read without a store."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from monitor.errors import InputError, QuestionError
from monitor.files.sensor_log import LogChoices, read_sensor_log
from monitor.files.sensors import FileOptions, read_series_file
from monitor.files.table import read_table
from monitor.sensor_quality import Quantity, qualities
from monitor.sensor_units import MEASURES, unit_named

CASES = Path(__file__).parent / "cases"
SIX = datetime(2024, 7, 14, 6, tzinfo=UTC)
MEASURE = {str(one): one for one in MEASURES}


def hourly(header, *rows, time="{:%Y-%m-%d %H:%M}"):
    return "\n".join([header, *(f"{time.format(SIX + timedelta(hours=n))},{row}" for n, row in enumerate(rows))])


@pytest.fixture
def read(tmp_path):
    def read(case, column=None, *, unit=None, where=(), zone="UTC", time_column=None, **how):
        """The log, with the readings of `column` as its `one`."""
        path = CASES / case if "\n" not in case else tmp_path / "log.csv"
        if "\n" in case:
            path.write_text(case)
        name, _, heading = (column or "soil_kpa").partition("=")
        measure = MEASURE[name]
        choices = LogChoices(
            {measure: heading} if heading else {}, {measure: unit_named(measure, unit)} if unit else {}, where
        )
        log = read_sensor_log(read_table(path, time_column), FileOptions(ZoneInfo(zone), **how), choices)
        return log.readings[""][measure], " ".join([*log.understood, *log.remarks])

    return read


@pytest.mark.parametrize(
    ("case", "column", "first", "last"),
    [
        ("three-ports.csv", "soil_kpa=kPa Matric Potential", 31, 34),
        ("three-ports.csv", "soil_kpa=Port 2 kPa Matric Potential", 12.5, 15.5),
        ("three-ports.csv", "soil_kpa=kPa Matric Potential (4)", 12.5, 15.5),
        ("three-ports.csv", "soil_water_pct=m3/m3 Water Content", 28.4, 28.1),
        ("three-ports.csv", "soil_water_pct= m³/m³ Water Content", 28.4, 28.1),
        ("two-line-heading.txt", "temperature_c=Temp Out", 15.2, 18.2),
        ("two-line-heading.txt", "humidity_pct=Out Hum", 88, 76),
        ("two-line-heading.txt", "humidity_pct=In Hum", 40, 43),
        ("heading-as-written.csv", "temperature_c=Outdoor Temperature(℃)", 15.5, 18.5),
        ("bracketed-times.txt", "soil_kpa=psi", 30.5, 33.5),
        ("unix-time-any-heading.csv", "humidity_pct=humidity", 71.5, 68.5),
    ],
)
def test_layouts_of_real_loggers(read, case, column, first, last):
    readings, _ = read(case, column)
    assert (readings.times_s[0], len(readings)) == (SIX.timestamp(), 4)
    assert readings.values[[0, -1]].tolist() == [first, last]


def test_the_first_of_two_like_columns_is_named(read):
    assert "taken: Port 1 kPa Matric Potential" in read("three-ports.csv", "soil_kpa=kPa Matric Potential")[1]


@pytest.mark.parametrize(("heading", "measure"), [("Stem (bar)", "stem_mpa"), ("leaf_mpa [kPa]", "leaf_mpa")])
def test_a_chambers_column_is_not_proposed_as_the_soils(read, heading, measure):
    with pytest.raises(QuestionError) as question:
        read(hourly(f"time,{heading}", 9, 8))
    assert question.value.answer == ("--column", f"{measure}={heading}")


def test_a_heading_in_two_lines_of_tabs(read):
    text = "\t\tTemp\tIn\nDate\tTime\tOut\tTemp\n2024-07-14\t6:00\t15.2\t22\n2024-07-14\t7:00\t16.2\t23\n"
    assert read(text, "temperature_c=In Temp")[0].values.tolist() == [22, 23]


@pytest.mark.parametrize(
    ("column", "cell", "stored"),
    [
        ("soil_kpa=Psi (MPa)", "-0.31", 310),
        ("soil_kpa=SWP_bar", "-0.31", 31),
        ("soil_kpa=Tension cbar", "31", 31),
        ("soil_kpa=Soil Moisture 1 (cb)", "31", 31),
        ("soil_kpa=Saugspannung [hPa]", "310", 31),
        ("soil_kpa=T8 mbar", "310", 31),
        ("soil_kpa=pF", "2", 9.80665),
        ("soil_kpa=probe", "-0.31 MPa", 310),
        ("soil_kpa=soil_kpa", "-0.1", 0.1),
        ("temperature_c=Temp (°F)", "41", 5),
        ("temperature_c=Outdoor(℉)", "41", 5),
        ("temperature_c=tempinf", "41", 5),
        ("temperature_c=AirTF_Avg", "41", 5),
        ("temperature_c=air", "41 °F", 5),
        ("temperature_c=TA_F", "41", 41),
        ("temperature_c=T [K]", "278.15", 5),
        ("soil_water_pct=VWC m^3/m^3", "0.28", 28),
        ("soil_water_pct=theta (cm³ cm⁻³)", "0.28", 28),
    ],
)
def test_a_unit_that_the_file_states_is_converted(read, column, cell, stored):
    assert read(hourly(f"time,{column.partition('=')[2]}", cell, cell), column)[0].values.tolist() == [stored] * 2


def test_signs_beyond_ascii_are_not_garbled(read):
    text = hourly("time,Psi (MPa),Air (°F)", *(f"\N{MINUS SIGN}0.3{n},6{n}.4" for n in range(8)))
    assert read(text, "temperature_c=Air (°F)")[0].values[4] == 18


def test_a_unit_in_a_row_or_a_column_of_its_own(read):
    assert read("megapascals.txt", "soil_kpa=probe")[0].values[[0, -1]].tolist() == [310, 429]
    assert read(hourly("time,value,unit", "-0.3,MPa", "-0.4,MPa"), "soil_kpa=value")[0].values.tolist() == [300, 400]


@pytest.mark.parametrize(
    ("name", "cells", "unit", "stored"),
    [
        ("soil_kpa", (-0.3, -0.4), "MPa", 300),
        ("temperature_c", (68, 77), "F", 20),
        ("soil_water_pct", (0.3, 0.2), "m3/m3", 30),
    ],
)
def test_a_doubtful_unit_is_asked_about_and_the_answer_works(read, name, cells, unit, stored):
    with pytest.raises(QuestionError) as asked:
        read(hourly("time,probe", *cells), f"{name}=probe")
    assert asked.value.answer == ("--unit", f"{name}={unit}")
    assert read(hourly("time,probe", *cells), f"{name}=probe", unit=unit)[0].values[0] == stored


def test_a_column_in_the_unit_of_something_else_is_refused(read):
    with pytest.raises(InputError, match="is in kPa, so it does not hold soil_water_pct"):
        read("three-ports.csv", "soil_water_pct=kPa Matric Potential")


def test_very_dry_soil_counts_and_a_change_of_sign_does_not(read):
    dry, _ = read("very-dry-soil.dat", "soil_kpa=Psi_Avg")
    assert dry.values[-1] == pytest.approx(2600, rel=0.01) and set(qualities(Quantity.SUCTION, dry)) == {"ok"}
    failing, said = read("probe-changes-sign.dat", "soil_kpa=Psi_Avg")
    assert qualities(Quantity.SUCTION, failing).tolist() == ["ok"] * 72 + ["impossible"] * 24
    assert "changes its sign" in said


def test_home_assistants_entities_are_listed_and_one_can_be_chosen(read):
    with pytest.raises(QuestionError, match=r"house_temperature, sensor\.house_humidity, sensor\.\w+") as asked:
        read("home-assistant-history.csv", "soil_water_pct=state")
    where = [tuple(asked.value.answer[1].split("="))]
    assert read("home-assistant-history.csv", "soil_water_pct=state", where=where)[0].values.tolist() == [
        31,
        30,
        29,
        28,
    ]


@pytest.mark.parametrize(("heading", "labels"), [("where", "ab"), ("depth_cm", (10, 30)), ("sensor_id", (7, 8))])
def test_probes_in_one_column_never_merge(read, heading, labels):
    text = hourly(f"time,{heading},soil_kpa", *(f"{labels[n % 2]},{20 + 30 * (n % 2) + n}" for n in range(8)))
    with pytest.raises(QuestionError, match=f"by its column '{heading}'"):
        read(text)
    assert read(text, where=[(heading, str(labels[1]))])[0].values.tolist() == [51, 53, 55, 57]
    assert len(read(text, where=[(heading, "*")])[0]) == 8


def test_the_wind_and_another_probe_name_no_sensors(read):
    rows = (f"{'NS'[n % 2]},{30 + n % 2},{20 + n}" for n in range(12))
    assert len(read(hourly("time,Wind Dir,Probe 2,soil_kpa", *rows))[0]) == 12


@pytest.mark.parametrize("zeros", ["", "000", "000000", "000000000"])
def test_unix_time_is_found_beside_a_serial_number(read, zeros):
    text = "serial,at,soil_kpa\n" + "".join(f"1700000001,{1720936800 + n}{zeros},2{n}\n" for n in range(3))
    assert read(text)[0].times_s.tolist() == [SIX.timestamp() + n for n in range(3)]


def test_the_column_of_times_can_be_named(read):
    text = hourly("uploaded,taken,soil_kpa", "2024-07-01 05:00,20", "2024-07-01 06:00,21")
    assert read(text, time_column="Taken")[0].times_s[0] == datetime(2024, 7, 1, 5, tzinfo=UTC).timestamp()
    with pytest.raises(InputError, match="heading that was given for its times"):
        read(text, time_column="soil_kpa")


def test_a_logger_on_standard_time_loses_no_row(read):
    readings, said = read("no-summer-time.csv", zone="Europe/Paris")
    first_s = datetime(2024, 3, 30, 23, tzinfo=UTC).timestamp()
    assert readings.times_s.tolist() == [first_s + 3600 * n for n in range(6)] and "standard time" in said
    summer, _ = read(hourly("time,soil_kpa", 20, 21), zone="Europe/Paris", standard_time=True)
    assert summer.times_s[0] == SIX.timestamp() - 3600


@pytest.mark.parametrize(("heading", "cell"), [("Duration", "0:20:00"), ("Run (s)", 1200), ("Duration", 20)])
def test_the_length_of_a_watering(read, heading, cell):
    assert read(hourly(f"start,{heading}", cell, cell), f"watered_minutes={heading}")[0].values.tolist() == [20, 20]


def test_a_meters_total_is_not_taken_for_waterings(read):
    with pytest.raises(QuestionError, match="total"):
        read(hourly("time,watered_litres", 10, 20, 20, 30, 40, 50), "watered_litres")


def test_analyse_reads_fahrenheit_and_waterings_and_leaves_out_a_flat_maximum(tmp_path):
    rows = (f"{-n},0,77,50,{'20' * (n == 2)}" for n in range(6))
    (tmp_path / "in.csv").write_text(hourly("time,value,max,Temp (°F),RH,watered_minutes", *rows))
    (series,) = read_series_file(tmp_path / "in.csv", FileOptions(ZoneInfo("UTC"))).series.values()
    assert series.vpd_kpa.values == pytest.approx([1.584] * 6, abs=0.001)
    assert [(note.time_s - SIX.timestamp(), note.kind) for note in series.notes] == [(7200, "watered")]
