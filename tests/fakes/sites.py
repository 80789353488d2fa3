"""The `site` fixture: the rig's page, over a stored story."""

import shutil
import threading
from contextlib import ExitStack
from datetime import timedelta
from functools import cache
from types import SimpleNamespace

import pytest

from monitor.config.loading import load_config
from monitor.config.settings import Config
from monitor.daemon.assembly import assembled
from monitor.demo.summer import ZONE
from monitor.files.dating import Dating
from monitor.record.adopting import adopt
from monitor.record.berries.measuring import Meter
from monitor.record.importing import copy_photos
from monitor.record.intake import Intake
from monitor.record.progress import quietly
from monitor.record.update import PhotoWork, update
from monitor.store.database import Store
from monitor.web.app import create_app
from monitor.web.context import Daemon, Page
from monitor.web.server import listening
from tests.fakes import discs
from tests.fakes.cameras import ScriptedCamera
from tests.fakes.painted import DRY_FORTNIGHT
from tests.fakes.rigs import HOUR, START, SetClock, write_config, write_time_lapse

SITE = {"name": "house-1", "timezone": "UTC", "latitude": 0, "longitude": 0}
LAST_HOURS = {"watered": 7 * 24 + 8, "thirsty": 10 * 24 + 8}


@pytest.fixture(scope="session")
def stories(tmp_path_factory, fill_once):
    """Data folders of a painted vine, drawn as discs: before its dry spell, and in it."""
    folder = tmp_path_factory.mktemp("stories")
    fill_once("stories", folder, lambda: _store_stories(folder))
    return folder


def _store_stories(folder):
    config, first_hour = Config.model_validate({"site": SITE}), 0
    for story, last_hour in LAST_HOURS.items():
        hours = range(first_hour, last_hour + 1, 2)
        lapse = write_time_lapse(
            folder / f"{story}-photos", hours, lambda hour: DRY_FORTNIGHT.size_pct(START + hour * HOUR)
        )
        times = dict(zip(sorted(lapse.iterdir()), (START + hour * HOUR for hour in hours), strict=True))
        with Store(folder / "growing") as store:
            copy_photos(Intake(store, ZONE), "row-3", Dating(times), quietly)
            adopt(store, config, START)
            update(store, START + last_hour * HOUR, PhotoWork(config, Meter(discs.measure), ["row-3"]))
        shutil.copytree(folder / "growing", folder / story)
        first_hour = last_hour + 2


@pytest.fixture
def site(request, tmp_path):
    """Opens the page 20 minutes after a story's last photo. With a camera's `script`, a daemon stands behind it."""
    with ExitStack() as stack:

        def open_site(story=None, script=None, **sections):
            if story:
                shutil.copytree(request.getfixturevalue("stories") / story, tmp_path / "data")
            usual = {
                "site": SITE,
                "schedule": {"every_minutes": 120},
                "storage": {"reserve_gb": 0},
                "web": {"port": 0},
                "cameras": [{"name": "row-3", "driver": "simulated", "retry_wait_s": 0}],
            }
            write_config(tmp_path, **usual | sections)
            path, cycle, daemon = tmp_path / "config.yaml", None, None
            config = load_config(path)
            clock = SetClock(START + LAST_HOURS.get(story, 0) * HOUR + timedelta(minutes=20))
            camera = ScriptedCamera(tmp_path / "calls", script)
            if script:
                stand_ins, never = {"row-3": camera}, threading.Event()
                rig = assembled(config, tmp_path / "data", ZONE, clock, never, discs.load_measurer, stand_ins, path)
                cycle = stack.enter_context(rig)
                daemon = Daemon(cycle.stations, discs.measure, cycle.catch_up)
            store = stack.enter_context(Store(tmp_path / "data"))
            page = Page(store, config, path, config.site.timezone, clock, daemon)
            adopt(store, config, clock.now(), path)
            update(store, clock.now())
            url = cache(lambda: stack.enter_context(listening(page)))
            client = create_app(page).test_client()
            return SimpleNamespace(page=page, client=client, url=url, cycle=cycle, camera=camera)

        yield open_site
