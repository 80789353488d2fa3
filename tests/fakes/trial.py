"""The `six_vines` fixture: a small trial, in which three vines' berries grow by 10 % in area and three by 4."""

import shutil

import numpy as np
import pytest

from monitor.readings import NoteKind
from monitor.record import diary
from monitor.store.database import Store
from tests.fakes.fruit import MM_PER_PX, bunch_of, configure, store_views
from tests.fakes.rigs import HOUR, START
from tests.fakes.sites import SITE

DAYS = 11
GROWTHS_PCT = {
    "n1": 9.5,
    "n2": 10,
    "n3": 10.5,
    "s1": 3.5,
    "s2": 4,
    "s3": 4.5,
}  # of area, over all the days
LITRES = {"north": 30, "east": 34, "south": 10, "côté <b>": 12}  # on two days each
ZONES = [
    {"name": "south", "bunches": ["s1", "s2"], "group": "=déficit <i>"},
    {"name": "côté <b>", "bunches": ["s3"], "group": "=déficit <i>"},
    {"name": "north", "bunches": ["n1", "n2"], "group": "Control", "target": {"width_mm": 16, "by": "29 June"}},
    {"name": "east", "bunches": ["n3"], "group": "Control"},
]
BERRIES = 8
SCHEDULE = {"every_minutes": 240}


def size_pct(vine, hour):
    growth_pct = 100 * np.log1p(GROWTHS_PCT[vine] / 100) * hour / 24 / (DAYS - 1)
    return growth_pct + 0.5 * np.cos(2 * np.pi * (hour - 5) / 24)


def _store_trial(folder):
    with Store(folder / "data") as store:
        configure(store, list(GROWTHS_PCT), zones=ZONES, site=SITE, schedule=SCHEDULE)
        for zone, litres in LITRES.items():
            for day in (2, 6):
                diary.add_note(store, START + (24 * day + 9) * HOUR, zone, NoteKind.WATERED, litres=litres)
        for seed, vine in enumerate(GROWTHS_PCT):
            bunch = bunch_of(seed, BERRIES)
            views = {hour: bunch.view(size_pct(vine, hour)) for hour in range(1, 24 * DAYS, 4)}
            store_views(store, views, vine, pictures=vine == "n1")


@pytest.fixture(scope="session")
def trial_folder(tmp_path_factory, fill_once):
    folder = tmp_path_factory.mktemp("trial")
    fill_once("trial", folder, lambda: _store_trial(folder))
    return folder / "data"


@pytest.fixture
def open_trial(trial_folder, site, tmp_path):
    """Opens the page. `others` has the settings of the cameras that were not imported."""

    def opened(others=None, **sections):
        shutil.copytree(trial_folder, tmp_path / "data")
        imported = {name: {"driver": "import", "reference": {"mm_per_px": MM_PER_PX}} for name in GROWTHS_PCT}
        cameras = [{"name": name, **own} for name, own in (imported | (others or {})).items()]
        return site(cameras=cameras, zones=ZONES, schedule=SCHEDULE, **sections)

    return opened


@pytest.fixture
def six_vines(open_trial):
    return open_trial()
