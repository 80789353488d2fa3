"""Readings of the air and the soil to go with `curves`, and a way to store them."""

import numpy as np

from monitor.readings import HOUR_S, Readings
from monitor.record.snapshot import writing
from monitor.record.typed_names import zone_named
from monitor.record.water.sensors import store_readings
from monitor.sensor_quality import Quantity
from tests.fakes.curves import START_S


def daily(values, ripple=0.05):
    """Hourly readings that pass through one value at each dawn. They ripple, as those of a living sensor do."""
    hours = np.arange(24 * len(values))
    level = np.interp(hours, 6 + 24 * np.arange(len(values)), values)
    return Readings(START_S + HOUR_S * hours, (level + ripple * np.sin(hours)).round(3))


def store_sensors(store, zone, **readings):
    with writing(store) as snapshot:
        zone_id = zone and zone_named(snapshot, zone)
        return store_readings(snapshot, zone_id, {Quantity(name): one for name, one in readings.items() if len(one)})
