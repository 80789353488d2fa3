import shutil

import cv2
import numpy as np
import pytest

from monitor.measure.scale_marker import marker_pattern
from tests.fakes import discs
from tests.fakes.rigs import HOUR, START, write_config
from tests.fakes.two_vines import TwoVines

FRAME_PX, BUNCH_AREA_PX, CELL_PX = (480, 190), 290, 12


@pytest.fixture
def lapse(cli, tmp_path, monkeypatch):
    """Imports hours of a bunch beside the printed marker. `zoom` and `shift_px` say how the camera has moved."""
    monkeypatch.setattr("monitor.record.berries.measuring.load_measurer", lambda _: _measure)
    write_config(tmp_path)

    def take(hours, *options, zoom=1.0, shift_px=0, cell_px=CELL_PX, size_pct=lambda hour: 0.0):
        (folder := tmp_path / "lapse").mkdir(exist_ok=True)
        for hour in hours:
            rgb = np.zeros((*FRAME_PX[::-1], 3), np.uint8)
            rgb[20:140, 20:220] = discs.draw(size_pct(hour), shot=hour)
            rgb[150:, :280, 2] = 8 * (hour % 24)  # the light moves on, or the picture would count as frozen
            marker = cv2.GaussianBlur(np.pad(marker_pattern(cell_px), cell_px, constant_values=255), (0, 0), 0.8)
            rgb[30 : 30 + len(marker), 300 : 300 + len(marker)] = 20 + 0.8 * marker[..., None]
            rgb = cv2.warpAffine(rgb, np.array([[zoom, 0, shift_px], [0, zoom, 0]]), FRAME_PX)
            cv2.imwrite(str(folder / f"{START + hour * HOUR:%Y-%m-%d_%H-%M-%S}.png"), rgb[..., ::-1])
        outcome = cli("import", folder, "--camera", "row", *options)
        assert outcome.code == 0, outcome.err

    return take


def _measure(rgb):
    return discs.measure(rgb[:, :BUNCH_AREA_PX])


@pytest.fixture(scope="session")
def two_vines_begun(tmp_path_factory):
    vines = TwoVines(tmp_path_factory.mktemp("two-vines"))
    vines.begin()
    vines.store.close()
    return vines.store.folder


@pytest.fixture
def vines(two_vines_begun, tmp_path):
    shutil.copytree(two_vines_begun, tmp_path / "data")
    vines = TwoVines(tmp_path)
    yield vines
    vines.store.close()
