"""Writes a trained network as ONNX, checks it against torch, and reads one back for fine-tuning."""

import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from models.errors import WeightsError
from models.networks import Network

TOLERANCE = 2e-3


def export(network: nn.Module, name: str, samples: list[Tensor], folder: Path) -> Path:
    """Writes `folder/name.onnx`, unless it answers differently from torch on one of the `samples`."""
    network.eval().to(memory_format=torch.contiguous_format)  # type: ignore[call-overload, call-arg, unused-ignore]
    partial, path = folder / f"{name}.part", folder / f"{name}.onnx"
    sized_freely = len({sample.shape[2:] for sample in samples}) > 1
    free_axes = {0: "count", 2: "height", 3: "width"} if sized_freely else {0: "count"}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer doubts every shape; the comparison below settles it
        torch.onnx.export(
            network,
            (samples[0],),
            partial,
            input_names=["images"],
            output_names=[name],
            dynamic_axes={"images": free_axes},
            opset_version=17,
            # Unfolded, the file keeps every parameter under its own name, so it is also what fine-tuning starts from.
            do_constant_folding=False,
            dynamo=False,
        )
    exported = Network(partial, name)
    for sample in samples:
        with torch.no_grad():
            expected = network(sample).numpy()
        if not np.allclose(exported(sample.numpy()), expected, rtol=TOLERANCE, atol=TOLERANCE):
            raise WeightsError(f"The exported {name} network answers differently from the trained one: {partial}")
    return partial.replace(path)


def load_exported(network: nn.Module, path: Path) -> None:
    stored = {tensor.name: torch.tensor(numpy_helper.to_array(tensor)) for tensor in onnx.load(path).graph.initializer}
    missing = network.load_state_dict(stored, strict=False).missing_keys
    if missing:
        raise WeightsError(f"{path} lacks {missing[0]}, so training cannot start from it.")
