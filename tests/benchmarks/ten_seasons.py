"""The store of a camera that has run for years: hourly photos of two bunches, winters of buds, the air and a diary.

The latest year is simulated and tracked. Earlier years are copies of its rows, which takes seconds where tracking
takes minutes. Their days, alerts and vine counts are derived by the real update.
"""

from datetime import timedelta
from functools import cache

import numpy as np
from sqlalchemy import insert

from monitor.config.settings import Config
from monitor.measure.berries import OK, Measurement
from monitor.measure.frame_checks import LOOK_LENGTH, Cues
from monitor.readings import NoteKind
from monitor.record.adopting import adopt
from monitor.record.update import update
from monitor.store.advice_tables import NoteRow
from monitor.store.bud_tables import BudRow, SurveyRow
from monitor.store.measurements import save_measurement
from monitor.store.tables import ClockState, PhotoRow
from monitor.store.water_tables import SensorRow
from monitor.values import dump, join_rows
from tests.fakes.painted import PaintedSeason
from tests.fakes.rigs import HOUR
from tests.tracking.ellipse_bunch import EllipseBunch, is_night

DAY, YEAR = timedelta(days=1), timedelta(days=365)
HOURS, BERRIES, BUD_PHOTOS, BUDS = 150 * 24, 30, 120 * 6, 20
CAMERA, PHOTO = "row-3", "photo.jpg"  # every row names the same file
BUNCHES = {"left": [0, 0, 2000, 3000], "right": [2000, 0, 4000, 3000]}
SETTINGS = {
    "site": {"timezone": "UTC", "latitude": 45, "longitude": 0},
    "web": {"port": 0},
    "cameras": [
        {
            "name": CAMERA,
            "driver": "simulated",
            "bunches": [{"name": name, "region": region} for name, region in BUNCHES.items()],
            "reference": {"mm_per_px": 0.1},
        }
    ],
}
CONFIG = Config.model_validate(SETTINGS)
_IDS_A_YEAR = 10_000
_FIRST_ID = 100 * _IDS_A_YEAR  # leaves room below, as the clock is judged by the order of the ids
_COPIED = ("photos", "berries", "surveys", "buds", "sensors", "diary", "record_photos", "record_bunches")


def season_until(now):
    """Its stored photos end a day or two before `now`, which leaves room for a day of new ones."""
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    return PaintedSeason(midnight - DAY - HOURS * HOUR, 0.8, dry_from_day=40, dry_until_day=45)


@cache
def _bunch(number):
    return EllipseBunch(number, BERRIES // len(BUNCHES), middle_px=1000 + 2000 * number + 1500j)


def finding(season, time):
    """What the networks would make of the photo of that time."""
    size_pct, views = season.size_pct(time), []
    for number in range(len(BUNCHES)):
        _bunch(number).rng = rng = np.random.default_rng([number, int(time.timestamp())])
        views.append(_bunch(number).view(size_pct, spread=np.exp(size_pct / 250))[0].berries)
    look = rng.normal(0 if is_night(time.hour) else 0.5, 0.02, LOOK_LENGTH)
    return Measurement(join_rows(*views), OK, "simulated"), Cues(str(time), tuple(look.round(4)))


def store_a_year(store, season, now):
    """A winter, and then the season, up to where `season_until` ends it."""
    adopt(store, CONFIG, now)
    dormant, hours = season.start - 170 * DAY, [season.start + hour * HOUR for hour in range(HOURS)]
    same = {"camera": CAMERA, "name": PHOTO, "sha256": "", "path": PHOTO, "clock": ClockState.SET}
    notes = {dormant: NoteKind.DORMANT, season.start - 50 * DAY: NoteKind.NEW_SEASON}
    notes |= {time: NoteKind.WATERED for time in hours[18::72] if not season.dry_from < time < season.dry_until}
    with store.writing() as session:
        session.add_all(NoteRow(id=n, time=at, kind=notes[at], text="") for n, at in enumerate(notes, _FIRST_ID))
        for photo_id, time in enumerate((dormant + 4 * number * HOUR for number in range(BUD_PHOTOS)), _FIRST_ID):
            session.execute(insert(PhotoRow), same | {"id": photo_id, "time": time})
            survey = {"vine": CAMERA, "model": "simulated", "quality": OK, "message": "", "buds": BUDS}
            session.execute(insert(SurveyRow), survey | {"photo_id": photo_id})
            bud = {"photo_id": photo_id, "y_px": 1500, "diameter_px": 100, "score": 0.9}
            session.execute(insert(BudRow), [bud | {"number": n + 1, "x_px": 100 + 190 * n} for n in range(BUDS)])
        for time in hours:
            session.add(photo := PhotoRow(**same, time=time))
            session.flush()
            measurement, cues = finding(season, time)
            save_measurement(session, photo, measurement, dump(cues))
        air = [{"time": time, "temperature_c": 16 if is_night(time.hour) else 26, "humidity_pct": 60} for time in hours]
        session.execute(insert(SensorRow).values(zone_id=""), air)
    assert update(store, now).failures == []


def add_earlier_years(store, count, now):
    with store.writing() as session:
        run = session.connection().exec_driver_sql
        for table in _COPIED:
            columns = [row.name for row in run(f"PRAGMA table_info({table})")]
            run(f"CREATE TEMP TABLE year AS SELECT * FROM {table}")
            for back in range(1, count + 1):
                earlier = f"datetime({{}}, '-{back * YEAR.days} days') || '.000000'"
                shifts = dict.fromkeys(("id", "photo_id"), f"{{}} - {_IDS_A_YEAR * back}")
                shifts |= {"time": earlier, "view_began": earlier, "berry": f"{{}} + {1000 * back}"}
                values = ", ".join(shifts.get(name, "{}").format(name) for name in columns)
                run(f"INSERT INTO {table} SELECT {values} FROM year")
            run("DROP TABLE year")
        # The copies of tracked rows stand in for tracking.
        run("DELETE FROM record_stale WHERE chain_id IN (SELECT id FROM record_chains WHERE part = 'tracking')")
    assert update(store, now).failures == []
