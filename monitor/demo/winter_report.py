"""The report of `demo --winter`: one HTML file."""

from pathlib import Path

from monitor.demo.summer import ZONE
from monitor.demo.winter import TRAINING_PHOTOS, WinterOutcome
from monitor.record.buds.counts import surveys_between
from monitor.record.snapshot import reading
from monitor.store.database import Store
from monitor.web.buds.pictures import views_with_photos
from monitor.web.templating import write_standalone


def write_winter_report(store: Store, outcome: WinterOutcome, destination: Path) -> None:
    with reading(store) as snapshot:
        vines = [(count, views_with_photos(snapshot, count)) for count in outcome.counts]
        surveys = list(surveys_between(snapshot))
        repeats = {view: [one for one in surveys if one.photo.camera == view] for view in outcome.true_counts}
    values = {"outcome": outcome, "vines": vines, "repeats": repeats, "training_photos": TRAINING_PHOTOS}
    write_standalone(destination, "buds/report.html", ZONE, **values)
