"""The demo's report: a season's report that also shows the truth."""

from datetime import timedelta
from pathlib import Path

import numpy as np

from monitor.charts.model import GREY, Line, Span
from monitor.demo.summer import DAYS, SEASON, ZONE
from monitor.errors import StoreError
from monitor.publish.periods import DAY, Period
from monitor.store.database import Store
from monitor.web.report.chapters import chapters_of
from monitor.web.templating import write_standalone


def write_demo_report(store: Store, destination: Path) -> None:
    period = Period(SEASON.start.date(), (SEASON.start + (DAYS - 1) * DAY).date(), ZONE)
    chapters = chapters_of(store, period)
    if not chapters or not (curve := chapters[0].curve).used:
        raise StoreError("No berries were found in the demo's photos. Run `vinepulse doctor` to check the models.")
    error_pct = np.array([(point.size_pct or 0) - SEASON.size_pct(point.time) for point in curve.used])
    moments = [SEASON.start + timedelta(minutes=20 * step) for step in range(DAYS * 72)]
    # The index starts from zero wherever the bunch stands, so the two curves are given the same mean.
    sizes_pct = [SEASON.size_pct(moment) + error_pct.mean() for moment in moments]
    truth = Line("true size", [moment.timestamp() for moment in moments], sizes_pct, GREY, "thin")
    dry = Span("no water", SEASON.dry_from.timestamp(), SEASON.dry_until.timestamp(), "#e8a020")
    write_standalone(
        destination,
        "report/demo.html",
        ZONE,
        chapters=chapters,
        season=SEASON,
        error_pct=error_pct.std(),
        chart=curve.chart([truth], [dry], dawns=False),
    )
