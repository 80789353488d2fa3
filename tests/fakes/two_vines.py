"""A rig whose camera sees two ripe bunches in dry soil, so that each of their zones asks for water at every dawn."""

import copy
from zoneinfo import ZoneInfo

from monitor.config.settings import Config
from monitor.files.dating import Dating
from monitor.readings import NoteKind
from monitor.record import diary, upkeep
from monitor.record.adopting import adopt
from monitor.record.berries.measuring import Meter
from monitor.record.importing import copy_photos
from monitor.record.intake import Intake
from monitor.record.progress import quietly
from monitor.record.recovery import take_in_replaced
from monitor.record.snapshot import writing
from monitor.record.update import DaemonWork, PhotoWork, update
from monitor.record.water.requests import claim_request, waiting_requests
from monitor.store.backup import restore_backup
from monitor.store.database import Store
from tests.fakes import discs
from tests.fakes.rigs import HOUR, START, SetClock, ask, current_advice, write_time_lapse
from tests.fakes.soil import daily, store_sensors

FIRST_HOUR = 24 + 8  # after the first dawn that the probe advises on
PHOTO_EVERY_H = 2
BOXES = [0, 0, 100, 120], [100, 0, 200, 120]


def zone(name, *bunches):
    return {"name": name, "bunches": list(bunches), "watering": {"minutes": 20}, "soil": {"dry_water_pct": 20}}


class TwoVines:
    """It has the names that Aim proposes, so the camera is named like its first bunch."""

    def __init__(self, folder):
        self.folder, self.store, self.hour = folder, Store(folder / "data"), FIRST_HOUR
        self.camera, self.bunches = "row-3", ["row-3", "row-3-2"]
        self.zones = [zone("north", "row-3"), zone("south", "row-3-2")]

    def begin(self):
        self.edit()
        diary.add_note(self.store, START, None, NoteKind.VERAISON)
        store_sensors(self.store, "", soil_water_pct=daily([15] * 12))
        self.photograph(range(0, FIRST_HOUR + 1, PHOTO_EVERY_H))
        self.update(watching=False)

    @property
    def now(self):
        return START + self.hour * HOUR

    @property
    def config(self):
        boxes = [{"name": name, "region": box} for name, box in zip(self.bunches, BOXES, strict=True)]
        return Config.model_validate(
            {
                "site": {"name": "house", "timezone": "UTC", "latitude": 0, "longitude": 0},
                "schedule": {"every_minutes": 60 * PHOTO_EVERY_H},
                "storage": {"reserve_gb": 0},
                "cameras": [{"name": self.camera, "driver": "simulated", "bunches": boxes}],
                "zones": self.zones,
                "mqtt": {"host": "127.0.0.1"},
            }
        )

    def edit(self, *zones):
        """As when the configuration file is changed and the rig is started."""
        self.zones = list(zones) or self.zones
        adopt(self.store, self.config, self.now, running=True)

    def rename(self, old, new, *, by_command):
        if by_command:
            with writing(self.store) as snapshot:
                upkeep.rename(snapshot, old, new)
            upkeep.refile(self.store)
            self.camera = new if self.camera == old else self.camera
        self.bunches = [new if name == old else name for name in self.bunches]
        self.zones = copy.deepcopy(self.zones)
        for one in self.zones:
            one["name"] = new if one["name"] == old else one["name"]
            one["bunches"] = [new if name == old else name for name in one["bunches"]]
        self.edit()

    def photograph(self, hours):
        lapse = write_time_lapse(self.folder / f"from-{hours[0]}", hours, lambda hour: 0.01 * hour)
        times = dict(zip(sorted(lapse.iterdir()), (START + hour * HOUR for hour in hours), strict=True))
        copy_photos(Intake(self.store, ZoneInfo("UTC")), self.camera, Dating(times), quietly)

    def wait(self, hours):
        self.photograph(range(self.hour + PHOTO_EVERY_H, self.hour + hours + 1, PHOTO_EVERY_H))
        self.hour += hours

    def update(self, *, watching=True):
        looking = PhotoWork(self.config, Meter(discs.measure), [self.camera])
        assert (
            update(self.store, self.now, looking, DaemonWork(SetClock(self.now)) if watching else None).failures == []
        )

    def turn(self):
        """One cycle of the daemon. Returns the id of each request that it sends, by the zone's name."""
        self.update()
        waiting = ask(self.store, waiting_requests, self.now)
        return {one.zone: one.id for one in waiting if claim_request(self.store, one, self.now)}

    def note(self, kind, subject, **options):
        return diary.add_note(self.store, self.now, subject, NoteKind(kind), **options)

    def states(self):
        """Of the two bunches."""
        found = {one.bunch: one.state for advice in current_advice(self.store, self.now) for one in advice.bunches}
        return [found[name] for name in self.bunches]

    def restart(self):
        self.store.close()
        self.store = Store(self.store.folder)
        self.edit()

    def restore(self, backup):
        self.store.close()
        restore_backup(backup, self.store.folder, self.now, replace=True)
        self.store = Store(self.store.folder)
        take_in_replaced(self.store, self.now, quietly, [self.camera])
        self.edit()
