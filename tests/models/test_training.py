"""Tiny but real training runs."""

import json
from functools import partial

import cv2
import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="needs the train extra")

from models.ellipses import area_px2, outline_points, turns  # noqa: E402
from models.networks import Networks  # noqa: E402
from models.patches import ray_step  # noqa: E402
from models.synthetic.vine import SimulatedVine  # noqa: E402
from models.training import loop  # noqa: E402
from models.training.hed import VGG16, Hed, dice_loss, hed_loss, weighted_cross_entropy  # noqa: E402
from models.training.hed_batches import hed_batches  # noqa: E402
from models.training.real_photos import RealPhotos  # noqa: E402
from models.training.renders import Renders  # noqa: E402
from models.training.rim_batches import true_offsets  # noqa: E402
from models.training.stream import Sources  # noqa: E402
from monitor.measure.pipeline import measure_photo  # noqa: E402


@pytest.fixture(scope="module")
def shot():
    return SimulatedVine(5, 400, 400).photograph(1, 11, False, 0)


@pytest.fixture
def labelme_folder(tmp_path, shot):
    folder = tmp_path / "mine"
    folder.mkdir()
    cv2.imwrite(str(folder / "bunch.png"), shot.rgb[..., ::-1])
    outlines = outline_points(shot.ellipses[shot.visible > 0.5], turns(24)) + 0.5
    shapes = [{"label": "berry", "points": outline.tolist()} for outline in outlines]
    (folder / "bunch.json").write_text(json.dumps({"shapes": shapes}))
    return folder


@pytest.mark.parametrize("name", ["detector", "edges", "rim"])
def test_a_fine_tuned_network_differs_from_the_shipped_one_and_still_measures(
    cli, tmp_path, labelme_folder, shot, name
):
    assert cli("train", name, "--labels", labelme_folder, "--steps", "3", "--scenes", "6", "--out", "own").code == 0
    own = Networks.load(tmp_path / "own")
    assert own.fingerprint != Networks.load().fingerprint
    assert measure_photo(shot.rgb, own).berries.trusted.sum() >= 0.7 * (shot.visible > 0.6).sum()


@pytest.mark.parametrize("name", ["detector", "edges"])
def test_a_rebuild_gives_the_same_file_twice(cli, tmp_path, name):
    for out in ("first", "second"):
        assert cli("train", name, "--rebuild", "--steps", "2", "--scenes", "3", "--width", "4", "--out", out).code == 0
    assert (tmp_path / f"first/{name}.onnx").read_bytes() == (tmp_path / f"second/{name}.onnx").read_bytes()


def test_fine_tuning_without_photos_is_refused(cli):
    outcome = cli("train", "edges")
    assert outcome.code == 1
    assert "--labels" in outcome.err


def test_the_edge_network_learns_and_an_interrupted_run_ends_as_an_undisturbed_one(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "STEPS_PER_CHECKPOINT", 12)
    renders = Renders(tmp_path, 4, 0)
    renders.fill([], print)

    def run(checkpoint, report):
        torch.manual_seed(0)
        hed, batches = Hed(4), partial(hed_batches, Sources(renders, []))
        loop.fit(
            hed,
            lambda batch: hed_loss(hed, *batch),
            batches,
            loop.TrainingPlan(24, 0.01, 0),
            tmp_path / checkpoint,
            report,
        )
        return hed.state_dict()

    def interrupt(_):
        raise KeyboardInterrupt

    reports = []
    undisturbed = run("a.pt", reports.append)
    with pytest.raises(KeyboardInterrupt):
        run("b.pt", interrupt)
    resumed = run("b.pt", print)
    assert all(torch.equal(undisturbed[name], resumed[name]) for name in undisturbed)
    first_loss, last_loss = (float(report.split()[-1]) for report in reports)
    assert last_loss < 0.9 * first_loss


def test_the_losses_are_the_papers_equations():
    edges, half = torch.tensor([1.0, 0, 0, 0]).repeat(1000), torch.full((4000,), 0.5)
    assert dice_loss(edges, edges) == pytest.approx(1)
    assert dice_loss(half, edges) == pytest.approx((1000 + 1000) / (2 * 500), rel=1e-3)
    assert torch.isfinite(dice_loss(1 - edges, edges))
    # The one edge pixel in four weighs as much as the three others together.
    missed, invented = (weighted_cross_entropy(torch.full((4000,), logit), edges) for logit in (-5.0, 5.0))
    assert missed == pytest.approx(invented)


def test_the_full_width_network_starts_from_all_of_vgg16():
    import timm

    hed = Hed(64)
    hed.start_from_vgg16()
    vgg = timm.create_model(VGG16, pretrained=True).features
    assert torch.equal(hed.stages[0].layers[0][0].weight, vgg[0].weight)
    assert torch.equal(hed.stages[4].layers[2][0].weight, vgg[28].weight)


def test_rim_labels_say_how_much_larger_the_berry_is_than_the_guess():
    guess = np.array([200.0, 100, 150, 110, 35])
    offset, seen = true_offsets(guess, outline_points(guess, turns(256), 1.02), np.arange(256) < 128)
    assert offset * ray_step(guess) == pytest.approx(0.02, abs=1e-6)
    assert seen[2:62].all()
    assert not seen[66:126].any()


def test_sam_outlines_the_berries_in_yolo_boxes(tmp_path, shot):
    clear = shot.ellipses[shot.visible > 0.95][:3]
    cv2.imwrite(str(tmp_path / "bunch.png"), shot.rgb[..., ::-1])
    (tmp_path / "bunch.txt").write_text("".join(f"0 {x} {y} {major} {major}\n" for x, y, major, *_ in clear / 400))
    [example] = RealPhotos(tmp_path / "cache", print).labelled(tmp_path, outline_boxes=True)
    areas_px2 = [cv2.contourArea(outline.astype(np.float32)) for outline in example.outlines]
    assert areas_px2 == pytest.approx(area_px2(clear), rel=0.15)
