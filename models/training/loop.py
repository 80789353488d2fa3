"""The training loop that all three networks share, with checkpoints."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from models.training.precision import quick_arithmetic

STEPS_PER_CHECKPOINT = 100
QUICK_SHARE = 0.96  # the last steps are taken in the precision that the network will run in

Batch = tuple[Tensor, ...]  # the network's input, then its labels


@dataclass(frozen=True)
class TrainingPlan:
    steps: int
    learning_rate: float
    seed: int

    def rate_at(self, step: int) -> float:
        warm_up = min((step + 1) / min(100, self.steps / 4), 1)
        return self.learning_rate * warm_up * (0.01 + 0.495 * (1 + math.cos(math.pi * step / self.steps)))


def fit(
    network: nn.Module,
    loss_of: Callable[[Batch], Tensor],
    batches: Callable[[np.random.Generator], Iterator[Batch]],
    schedule: TrainingPlan,
    checkpoint: Path,
    report: Callable[[str], None],
) -> None:
    """Trains in place, going on from `checkpoint` if it exists.

    The data is seeded afresh at each checkpoint, so an interrupted run ends as an undisturbed one does.
    """
    network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload, call-arg, unused-ignore]
    kernels = [weights for weights in network.parameters() if weights.ndim > 1]
    others = [weights for weights in network.parameters() if weights.ndim <= 1]
    optimiser = torch.optim.AdamW(
        [{"params": kernels, "weight_decay": 0.02}, {"params": others, "weight_decay": 0}], fused=True
    )
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["step"]
    for first in range(done, schedule.steps, STEPS_PER_CHECKPOINT):
        steps = range(first, min(first + STEPS_PER_CHECKPOINT, schedule.steps))
        losses = []
        for step, (images, *labels) in zip(steps, batches(np.random.default_rng([schedule.seed, first])), strict=False):
            for group in optimiser.param_groups:
                group["lr"] = schedule.rate_at(step)
            with quick_arithmetic(step < QUICK_SHARE * schedule.steps):
                loss = loss_of((images.contiguous(memory_format=torch.channels_last), *labels))
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(network.parameters(), 5, error_if_nonfinite=True)
            optimiser.step()
            losses.append(loss.item())
        partial = checkpoint.with_suffix(".part")
        torch.save({"network": network.state_dict(), "optimiser": optimiser.state_dict(), "step": steps.stop}, partial)
        partial.replace(checkpoint)
        report(f"{checkpoint.stem}: step {steps.stop} of {schedule.steps}, loss {np.mean(losses):.3f}")
    network.eval()
