"""The whole job on a simulated rig and a fast clock. Only the camera is told the vine's true size."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from drivers.devices import DeviceError
from drivers.simulated import SimulatedCamera
from models.synthetic.plant import Traits
from monitor.capture.simulation import SimulatedSeason, VineScene
from monitor.config.settings import Config
from monitor.daemon.assembly import assembled
from monitor.daemon.cycle import Cycle
from monitor.demo.dry_morning import keep_if_dry
from monitor.record.adopting import adopt
from monitor.record.berries.measuring import MeasurerLoader
from monitor.record.intake import file_tickets
from monitor.record.progress import Progress
from monitor.record.update import update

CAMERA = "demo-vine"
ZONE = ZoneInfo("UTC")
DAYS = 14
_VINE = Traits(store_days=4, first_growth=0.06, first_day=8, lag_phase_day=43)  # young berries on a small bed
SEASON = SimulatedSeason(datetime(2026, 6, 1, tzinfo=UTC), DAYS, _VINE, dry_from_day=8.25, dry_until_day=11.4)
CONFIG = Config.model_validate(
    {
        "site": {"name": "demo", "timezone": "UTC", "latitude": 0, "longitude": 0},
        "schedule": {"every_minutes": 120},
        "storage": {"reserve_gb": 0},
        "cameras": [{"name": CAMERA, "driver": "simulated", "lamp": "lamp"}],
        "lamps": [{"name": "lamp", "driver": "simulated", "when": "dark", "settle_s": 0}],
    }
)


@dataclass
class FastClock:
    time: datetime

    def now(self) -> datetime:
        return self.time

    def is_set(self) -> bool:
        return True

    def uptime_s(self) -> float:
        return self.time.timestamp()


def run_demo(folder: Path, load_measurer: MeasurerLoader, progress: Progress, seed: int) -> None:
    slots = [SEASON.start + CONFIG.schedule.interval * n for n in range(timedelta(DAYS) // CONFIG.schedule.interval)]
    camera_clock, analysis_clock = FastClock(SEASON.start), FastClock(SEASON.start)
    camera = SimulatedCamera(VineScene(seed, ZONE, SEASON))
    with (
        assembled(CONFIG, folder, ZONE, camera_clock, threading.Event(), load_measurer, {CAMERA: camera}) as cycle,
        ThreadPoolExecutor(1) as camera_thread,
    ):
        cycle = replace(cycle, clock=analysis_clock)

        def shoot(slot: datetime) -> dict[str, str]:
            camera_clock.time = slot
            return cycle.shoot()

        shot = camera_thread.submit(shoot, slots[0])
        for number in progress(range(len(slots)), f"Simulating {DAYS} days"):
            if failures := shot.result():
                raise DeviceError(f"The simulated camera failed. {failures[CAMERA]}")
            analysis_clock.time = slots[number]
            file_tickets(cycle.intake.store)
            if number + 1 < len(slots):  # as in the daemon, the next shot does not wait for the analysis
                shot = camera_thread.submit(shoot, slots[number + 1])
            cycle.catch_up(take_in=False)
            keep_if_dry(cycle.intake.store, slots[number])
        retire(cycle)


def retire(cycle: Cycle) -> None:
    """Turns the simulated cameras into imported ones, so that no more photos are expected of them."""
    cameras = [{"name": camera.name, "vine": camera.vine, "driver": "import"} for camera in cycle.config.cameras]
    then = cycle.clock.now() + cycle.config.schedule.interval
    adopt(
        cycle.intake.store,
        Config.model_validate(dict(cycle.config) | {"cameras": cameras, "lamps": (), "winter": {}}),
        then,
    )
    update(cycle.intake.store, then)
