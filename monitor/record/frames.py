"""The exported tables as pandas, with the same types whether or not they have rows."""

from datetime import tzinfo

import pandas as pd

from monitor.record.exports import TABLES
from monitor.record.snapshot import Snapshot

_TIMES = {"time", "time_before", "dawn", "from", "to", "expires", "sent", "answered"}
_DATES = {"date", "after", "by"}
_COUNTS = {"id", "berry", "berries", "segment", "red", "green", "blue", "vines", "bunches", "bud", "buds", "views"}
_COUNTS |= {"counted_views", "marked_views", "keep", "to_prune", "hidden", "usable_photos"}
_FLAGS = {"lamp_on", "withdrawn", "complete", "marked", "thirst_returned", "in_curve"}
_TEXTS = {"camera", "bunch", "series", "zone", "group", "vine", "view", "subject", "photo", "file", "model"}
_TEXTS |= {"quality", "reference", "note", "state", "reason", "kind", "text", "message", "phase", "quantity", "result"}


def table_frame(snapshot: Snapshot, name: str, timezone: tzinfo) -> pd.DataFrame:
    _, columns, rows = TABLES[name]
    frame = pd.DataFrame(
        [[row[column] for column in columns] for row in rows(snapshot)], columns=list(columns), dtype=object
    )
    for column in columns:
        values = frame[column]
        if column in _TIMES:
            frame[column] = pd.to_datetime(values, utc=True).dt.tz_convert(timezone).dt.as_unit("us")
        elif column in _DATES:
            frame[column] = pd.to_datetime(values).dt.as_unit("s")
        elif column in _TEXTS or any(isinstance(value, str) for value in values):
            frame[column] = values.map(str, na_action="ignore").astype("string").fillna("")
        else:
            frame[column] = values.astype(
                "Int64" if column in _COUNTS else "boolean" if column in _FLAGS else "float64"
            )
    return frame
