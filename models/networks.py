"""The three trained networks, run through ONNX Runtime."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from models.errors import WeightsError

SHIPPED_WEIGHTS = Path(__file__).parent / "weights"
NAMES = ("detector", "edges", "rim")


class Network:
    """One ONNX file whose single output is called `name`."""

    def __init__(self, path: Path, name: str, content: bytes | None = None) -> None:
        """`content` is given for a network that lies inside the file, among other things."""
        try:
            self._weights = path.read_bytes() if content is None else content
            self._session = _open_session(self._weights)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise WeightsError(f"{path} cannot be loaded as a network: {error}") from error
        if [output.name for output in self._session.get_outputs()] != [name]:
            raise WeightsError(f"{path} is not a Vinepulse {name} network. Make one with 'vinepulse train'.")
        self.digest = hashlib.sha256(self._weights).digest()

    def __getstate__(self) -> tuple[bytes, bytes]:
        return self._weights, self.digest

    def __setstate__(self, state: tuple[bytes, bytes]) -> None:
        """A copy goes to a worker, which may not see our files and has one core to itself."""
        self._weights, self.digest = state
        self._session = _open_session(self._weights, threads=1)

    def __call__(self, images: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray(self._session.run(None, {"images": np.ascontiguousarray(images)})[0], np.float32)


def _open_session(weights: bytes, threads: int = 0) -> onnxruntime.InferenceSession:
    """With 0 threads, it takes every core."""
    onnxruntime.disable_telemetry_events()  # in case the user's program imported it first
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # idle threads would starve OpenCV
    return onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])


@dataclass(frozen=True)
class Networks:
    detector: Network
    edges: Network
    rim: Network

    @classmethod
    def load(cls, folder: Path | None = None) -> Self:
        """The shipped networks, each replaced by the file of its name in `folder`, if there is one."""
        own = {name: folder / f"{name}.onnx" for name in NAMES if folder and (folder / f"{name}.onnx").exists()}
        if folder and not own:
            raise WeightsError(f"{folder} holds no detector.onnx, edges.onnx or rim.onnx.")
        return cls(*(Network(own.get(name, SHIPPED_WEIGHTS / f"{name}.onnx"), name) for name in NAMES))

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.detector.digest + self.edges.digest + self.rim.digest).hexdigest()[:10]
