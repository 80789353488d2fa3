"""The columns that a tracked photo adds to its bunches' rows: the size of the median berry."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np

from monitor.tracking.camera import TrackedPhoto
from monitor.tracking.gauge import Gauge, advance_gauge, follow_scale, read_gauge
from monitor.tracking.identity import NO_IDENTITY


def gauge_bunches(
    before: Mapping[str, Gauge], time: datetime, step: TrackedPhoto, excluded: Collection[int]
) -> tuple[dict[str, Gauge], list[dict[str, Any]]]:
    """The gauges after the photo, and a row of `BunchRow` for each bunch."""
    gauges, rows = dict(before), []
    usable = step.berries.trusted & ~np.isin(step.identities, [NO_IDENTITY, *excluded])
    for reading in step.bunches:
        own, row = usable & (step.bunch_names == reading.bunch), dict(vars(reading))
        if reading.index_pct is not None and own.any():
            gauge = gauges.get(reading.bunch, Gauge())
            gauge = advance_gauge(gauge, time.timestamp() / 3600, reading, step.berries[own], step.identities[own])
            if step.scale and step.mm_per_px:
                gauge = follow_scale(gauge, reading, step.mm_per_px, step.view_changed)
            else:
                gauge = replace(gauge, moved=gauge.moved or step.view_changed)
            gauges[reading.bunch] = gauge
            row |= vars(read_gauge(gauge, reading.index_pct))
        rows.append(row)
    return gauges, rows
