"""The bud survey on a simulated rig: mark and train as on the page, then count views that the model has not seen."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import cv2

from drivers.devices import DeviceError
from drivers.simulated import SimulatedCamera
from models.synthetic.canes import render_canes
from monitor.buds.counting import VineCount
from monitor.buds.matching import Tally, tally
from monitor.buds.training import Recipe, Tell
from monitor.capture.simulation import CaneScene
from monitor.config.settings import Config
from monitor.daemon.assembly import assembled
from monitor.demo.summer import ZONE, FastClock, retire
from monitor.record.berries.measuring import load_measurer
from monitor.record.buds.counts import surveys_between, vine_counts
from monitor.record.buds.labels import BudLabels
from monitor.record.buds.training import train_from_labels
from monitor.record.progress import Progress
from monitor.record.snapshot import reading

TRAINING_PHOTOS = 16
VIEWS = {f"vine-{vine}-{side}": f"vine-{vine}" for vine in (1, 2) for side in ("left", "middle", "right")}
SLOTS = [datetime(2026, 1, 15, hour, tzinfo=UTC) for hour in (8, 12, 16)]
KNOCKED_VIEW = "vine-2-right"  # loses its focus before the last slot
CONFIG = Config.model_validate(
    {
        "site": {"name": "demo", "timezone": "UTC"},
        "storage": {"reserve_gb": 0},
        "winter": {"start": "1 December", "end": "15 March"},
        "cameras": [
            {"name": view, "vine": vine, "driver": "simulated", "deadline_s": 600} for view, vine in VIEWS.items()
        ],
    }
)


@dataclass(frozen=True)
class WinterOutcome:
    training: list[str]
    counts: list[VineCount]
    true_counts: Mapping[str, int]  # by view
    tally: Tally  # over the photos that gave a count

    def true_count(self, count: VineCount) -> int:
        return sum(self.true_counts[view.view] for view in count.views)


def run_winter_demo(folder: Path, progress: Progress, tell: Tell, seed: int) -> WinterOutcome:
    first_seed, labels = seed * (TRAINING_PHOTOS + len(VIEWS)), BudLabels(folder)
    for number in progress(range(TRAINING_PHOTOS), "Rendering canes"):
        photo = render_canes(first_seed + number)
        jpeg = cv2.imencode(".jpg", photo.rgb[..., ::-1])[1].tobytes()
        labels.mark(labels.add(jpeg), (photo.rgb.shape[1], photo.rgb.shape[0]), photo.buds)
    training = train_from_labels(labels, CONFIG.winter.model_path(folder), Recipe(seed=seed), tell)

    scenes = {
        view: CaneScene(view_seed, SLOTS[-1] if view == KNOCKED_VIEW else None)
        for view_seed, view in enumerate(VIEWS, first_seed + TRAINING_PHOTOS)
    }
    clock, cameras = FastClock(SLOTS[0]), {view: SimulatedCamera(scene) for view, scene in scenes.items()}
    with assembled(CONFIG, folder, ZONE, clock, threading.Event(), load_measurer, cameras) as cycle:
        for clock.time in progress(SLOTS, "Surveying"):
            for cause in cycle.shoot().values():
                raise DeviceError(f"A simulated camera failed. {cause}")
            cycle.catch_up()
        total, true_counts = Tally(), {}
        with reading(cycle.intake.store) as snapshot:
            for one in surveys_between(snapshot):
                truth = scenes[one.photo.camera].photograph(one.photo.time).buds
                true_counts[one.photo.camera] = len(truth)
                total += Tally() if one.count is None else tally(one.buds, truth)
            counts = vine_counts(snapshot, clock.time)
        retire(cycle)
    return WinterOutcome(training.summary, counts, true_counts, total)
