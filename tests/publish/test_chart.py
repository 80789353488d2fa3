import io

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageColor

from monitor.charts.model import PALETTE
from monitor.charts.png import chart_png
from monitor.irrigation.days import read_days
from monitor.irrigation.settings import Settings
from monitor.publish.chart import STATE_COLOURS, series_chart
from monitor.readings import HOUR_S, Readings
from tests.fakes.rigs import START


def drawn(sizes, title="west"):
    readings = Readings.tidy(START.timestamp() + HOUR_S * np.arange(len(sizes)), np.array(sizes, float))
    chart = series_chart({title: (readings, read_days(readings, Settings()))}, (), Settings().timezone)
    return np.array(Image.open(io.BytesIO(chart_png(chart))))[112:540, -1308:-28]  # the lines and the strip


def places_of(colour, rgb):
    return np.nonzero(np.abs(rgb.astype(int) - ImageColor.getrgb(colour)).max(axis=2) < 25)


def test_the_curve_rises_with_the_size_and_breaks_at_a_gap_above_each_days_state():
    hours = np.arange(12 * 24)
    sizes = np.where(hours // 24 == 3, np.nan, hours / 24 + 0.3 * np.cos(2 * np.pi * (hours - 6) / 24))
    plot = drawn(sizes)
    rows, columns = places_of(PALETTE[0], plot)
    assert np.corrcoef(columns, rows)[0, 1] < -0.99
    assert set(columns * 48 // 1280) - {12, 15} == set(range(48)) - {12, 13, 14, 15}  # in quarters of a day
    learning, fine = (places_of(STATE_COLOURS[state], plot[-10:])[1] for state in ("learning", "ok"))
    assert learning.min() == 0 and learning.max() < fine.min() and fine.max() > 1275


@settings(max_examples=25)
@given(st.lists(st.floats(-1e14, 1e14, allow_subnormal=False), min_size=1, max_size=60), st.text())
def test_any_series_and_title_can_be_drawn(sizes, title):
    assert drawn(sizes, title)[:400].min() < 130
