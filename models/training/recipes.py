"""How each network is trained: from photos and renders to a checked ONNX file."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from models.errors import TrainingDataError
from models.networks import SHIPPED_WEIGHTS
from models.patches import RAY_SAMPLES, RAYS
from models.training.export import export, load_exported
from models.training.hed import VGG16_WIDTH, Hed, hed_loss
from models.training.hed_batches import hed_batches
from models.training.loop import Batch, TrainingPlan, fit
from models.training.real_photos import RealPhotos, backdrops
from models.training.renders import Renders
from models.training.rim_batches import rim_batches
from models.training.rim_net import RimNet, rim_loss
from models.training.stream import Sources
from models.training.yolo_batches import yolo_batches

SHIPPED_WIDTH = 16
REBUILD_SCENES = 4400
FINE_TUNE_SCENES = 400
FINE_TUNE_STEPS = 600
FINE_TUNE_RATE_SHARE = 0.2


@dataclass(frozen=True)
class Job:
    name: str  # detector, edges or rim
    out: Path
    labelled: tuple[Path, ...] = ()
    closeups: tuple[Path, ...] = ()
    rebuild: bool = False  # otherwise training goes on from the shipped weights
    steps: int | None = None
    scenes: int | None = None
    width: int = SHIPPED_WIDTH
    seed: int = 0


@dataclass(frozen=True)
class _Recipe:
    network: nn.Module
    loss: Callable[[Batch], Tensor]
    batches: Callable[[Sources, np.random.Generator], Iterator[Batch]]
    steps: int
    learning_rate: float
    sizes_px: tuple[tuple[int, int], ...]  # that the export is checked at


def train(job: Job, report: Callable[[str], None]) -> Path:
    """Trains one network and returns its ONNX file. The same job, run again, goes on from its last checkpoint."""
    if not job.rebuild and not job.labelled + job.closeups:
        raise TrainingDataError("Fine-tuning needs photos: give --labels FOLDER, or --rebuild to train from the start.")
    if not job.rebuild and job.width != SHIPPED_WIDTH:
        raise TrainingDataError(f"The shipped edge network has width {SHIPPED_WIDTH}; add --rebuild for another.")
    sources, data_key = _sources(job, report)
    threads = torch.get_num_threads()
    torch.manual_seed(job.seed)
    recipe = _recipe(job)
    torch.set_num_threads(threads)  # importing ultralytics may have lowered it
    schedule = TrainingPlan(job.steps or recipe.steps, recipe.learning_rate, job.seed)
    if not job.rebuild:
        load_exported(recipe.network, SHIPPED_WEIGHTS / f"{job.name}.onnx")
        schedule = TrainingPlan(job.steps or FINE_TUNE_STEPS, FINE_TUNE_RATE_SHARE * recipe.learning_rate, job.seed)
    checkpoint = job.out / "work" / f"{job.name}-{_digest(repr(job).encode(), data_key.encode())}.pt"
    fit(recipe.network, recipe.loss, partial(recipe.batches, sources), schedule, checkpoint, report)
    samples = [torch.rand(count, 3, *size_px) for count, size_px in enumerate(recipe.sizes_px, 2)]
    return export(recipe.network, job.name, samples, job.out)


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:8]


def _sources(job: Job, report: Callable[[str], None]) -> tuple[Sources, str]:
    """The examples, and a key that changes with them, so that no stale checkpoint is taken up."""
    work = job.out / "work"
    photos = RealPhotos(work / "outlines", report)
    # Edges need outlines. The detector takes a user's boxes as drawn, but those of the public set are loose.
    outline_boxes = job.name == "edges" or job.rebuild
    labelled = [photos.labelled(folder, outline_boxes) for folder in job.labelled]
    real = labelled + [photos.closeups(folder) for folder in job.closeups]
    pieces = backdrops([example for folder in labelled for example in folder], np.random.default_rng(job.seed))
    scenes = job.scenes or (REBUILD_SCENES if job.rebuild else FINE_TUNE_SCENES)
    renders = Renders(work / f"renders-{_digest(*(piece.tobytes() for piece in pieces))}", scenes, job.seed)
    renders.fill(pieces, report)
    return Sources(renders, real), _digest(*(example.boxes.tobytes() for folder in real for example in folder))


def _recipe(job: Job) -> _Recipe:
    if job.name == "detector":
        from models.training.yolo import Yolo, YoloLoss

        yolo = Yolo(pretrained=job.rebuild)
        return _Recipe(yolo, YoloLoss(yolo), yolo_batches, 5400, 0.002, ((96, 128), (160, 64)))
    if job.name == "edges":
        hed = Hed(job.width)
        if job.width == VGG16_WIDTH:
            hed.start_from_vgg16()
        rate = 0.0005 if job.width == VGG16_WIDTH else 0.003
        return _Recipe(
            hed, lambda batch: hed_loss(hed, batch[0], batch[1]), hed_batches, 6500, rate, ((64, 64), (48, 48))
        )
    rim = RimNet()
    return _Recipe(rim, lambda batch: rim_loss(rim, *batch), rim_batches, 20000, 0.004, ((RAYS, RAY_SAMPLES),) * 2)
