import os
import shutil
import subprocess
import sys

import pytest

from models.errors import WeightsError
from models.networks import NAMES, SHIPPED_WEIGHTS, Networks


def test_the_shipped_weights_are_small_and_each_has_a_model_card():
    assert sum((SHIPPED_WEIGHTS / f"{name}.onnx").stat().st_size for name in NAMES) <= 20e6
    assert all((SHIPPED_WEIGHTS / f"{name}.md").exists() for name in NAMES)


def test_loading_the_networks_leaves_no_usage_report(tmp_path):
    own = {name: value for name, value in os.environ.items() if name not in ("ORT_DISABLE_TELEMETRY", "CI")}
    program = "from models.networks import Networks; Networks.load()"
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path))
    subprocess.run([sys.executable, "-c", program], env=own | homes, check=True)
    assert not list(tmp_path.iterdir())


def test_a_folder_without_networks_is_refused_rather_than_ignored(tmp_path):
    with pytest.raises(WeightsError, match="holds no"):
        Networks.load(tmp_path)


def test_a_damaged_network_is_named(tmp_path):
    (tmp_path / "rim.onnx").write_bytes(b"half a file")
    with pytest.raises(WeightsError, match=r"rim\.onnx cannot be loaded"):
        Networks.load(tmp_path)


def test_one_network_under_anothers_name_is_refused(tmp_path):
    shutil.copy(SHIPPED_WEIGHTS / "edges.onnx", tmp_path / "rim.onnx")
    with pytest.raises(WeightsError, match="not a Vinepulse rim network"):
        Networks.load(tmp_path)
