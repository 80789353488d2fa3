"""Training and surveying, on small collages of the real patches."""

import csv
import io
import re
from dataclasses import replace
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from scipy.special import logit

from models.errors import WeightsError
from monitor.buds import training
from monitor.buds.classifier.model import BudModel
from monitor.buds.corpus import LabelledPhoto, read_corpus
from monitor.buds.matching import Tally, tally
from monitor.buds.scale import ScaleSearch
from monitor.buds.survey import survey_photo
from monitor.errors import InputError
from monitor.measure.photos import read_photo
from monitor.record.buds.labels import BudLabels
from monitor.record.buds.model_file import ModelFile
from monitor.record.buds.trainer import Trainer
from tests.fakes.bud_collages import MANNERS, collage, real_patches, save_labelled

# An ONNX network of one node, which gives each crop's mean colour as its `features`.
MEAN_COLOURS = bytes.fromhex(
    "08083a85010a3e0a06696d6167657312086665617475726573220a5265647563654d65616e2a0d0a046178657340024003a001072a0f0a08"
    "6b65657064696d731800a001021201675a230a06696d6167657312190a17080112130a0312016e0a0208030a030880010a03088001621b0a"
    "086665617475726573120f0a0d080112090a0312016e0a02080342040a001011"
)


@pytest.fixture(scope="module")
def compose(shared_data):
    patches = [kind[:3] for kind in real_patches(shared_data)]
    return lambda seed, buds=3: collage(patches, MANNERS["hard squares"], seed, buds, others=6, size=(1100, 800))


@pytest.fixture(scope="module")
def trained(compose, tmp_path_factory):
    folder = tmp_path_factory.mktemp("marked")
    for seed in range(7):
        save_labelled(folder / f"{seed}.jpg", *compose(seed))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "_MOST_IMAGES_PER_PHOTO", 4)
        return training.train_model(read_corpus(folder), training.Recipe(), lambda _: None)


@pytest.fixture
def model_file(trained, tmp_path):
    (tmp_path / "model.npz").write_bytes(trained.model.to_bytes())
    return tmp_path / "model.npz"


def names_the_place(warning, bud, rgb):
    row, column = int(3 * bud[1] / rgb.shape[0]), int(3 * bud[0] / rgb.shape[1])
    place = f"{('top', '', 'bottom')[row]} {('left', '', 'right')[column]}".strip() or "centre"
    return re.search(rf"the {place}( and|\.)", warning)


def test_a_saved_model_finds_the_buds_of_unseen_photos(trained, model_file, compose):
    model = BudModel.load(model_file)
    assert model.fingerprint == trained.model.fingerprint
    assert trained.held_out.buds == 6
    total = Tally()
    for rgb, buds in map(compose, range(100, 105)):
        total += tally(survey_photo(rgb, model).buds, buds * (1, 1, 0.5))  # within a quarter diameter
    assert total.f1 > 0.85


@pytest.mark.parametrize("zoom", [0.5, 0.65, 1, 1.4, 1.7, 3])
def test_nearer_and_farther_buds_are_found_at_their_size(trained, compose, zoom):
    rgb, buds = compose(100)
    survey = survey_photo(cv2.resize(rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA), trained.model)
    assert tally(survey.buds, buds * zoom * (1, 1, 0.5)) == Tally(3, 3, 3)
    assert survey.buds[:, 2].mean() == pytest.approx(zoom * buds[:, 2].mean(), rel=0.2)


def test_buds_of_two_very_different_sizes_get_no_confident_count(trained, compose):
    """The photo is refused, or else nothing false is counted, and at most one far bud is missed, with a warning."""
    (near, near_buds), (far, far_buds) = compose(100), compose(101)
    near, near_buds = cv2.resize(near, None, fx=2, fy=2), 2 * near_buds
    photo = np.vstack([near, np.pad(far, ((0, 0), (0, near.shape[1] - far.shape[1]), (0, 0)), "edge")])
    survey = survey_photo(photo, trained.model)
    if survey.quality != "scale":
        buds = np.vstack([near_buds, np.add(far_buds, (0, len(near), 0))])
        assert tally(survey.buds, near_buds).right == 3
        assert tally(survey.buds, buds).right == survey.count
        assert survey.count == 6 or (survey.count == 5 and survey.warning)


def test_a_sure_bud_at_quite_another_scale_puts_the_scale_in_doubt(trained, compose):
    rgb, [[x, y, side]] = compose(102, buds=1)
    bud = rgb[int(y - side / 2) : int(y + side / 2), int(x - side / 2) : int(x + side / 2)]
    photo = np.tile(compose(100)[0], (2, 2, 1))
    photo[100:760, 100:760] = cv2.resize(bud, (660, 660))
    survey = survey_photo(photo, trained.model)
    assert (survey.quality, survey.count, "in doubt" in survey.message) == ("scale", None, True)


@pytest.mark.parametrize(("rival_px", "settled"), [(397, True), (700, False)])
def test_a_bud_that_is_surer_an_octave_away_is_a_rival_only_if_its_size_differs(monkeypatch, rival_px, settled):
    seen = {1: [[180, 940, 349, 2.4], [1250, 250, 313, 7.3]], 0.5: [[226, 938, rival_px, 8.4]]}
    monkeypatch.setattr("monitor.buds.scale.ScaledPhoto", lambda rgb, model, zoom: Mock(buds=np.array(seen[zoom])))
    search = ScaleSearch(np.zeros((1680, 2240, 3), np.uint8), Mock(scale=0.4))
    search.at(-4)
    assert search.is_settled(0, -1) == settled


def test_a_bud_that_could_be_called_either_way_comes_with_a_warning(trained, compose, monkeypatch):
    monkeypatch.setattr(ScaleSearch, "wood_step", lambda _: 0)  # moving the bar must not move the scale too
    rgb, model = compose(100)[0], trained.model
    survey = survey_photo(rgb, model)
    assert (survey.count, survey.warning) == (3, "")
    log_odds = logit(survey.buds[:, 3])
    for bar in log_odds.min() + np.array([-0.2, 0.2]):  # just counted, and just not
        doubted = survey_photo(rgb, replace(model, odds=np.subtract(model.odds, (0, 0, bar))))
        assert (doubted.count, "Check this count" in doubted.warning) == ((log_odds > bar).sum(), True)
        assert names_the_place(doubted.warning, survey.buds[log_odds.argmin()], rgb)


def test_a_sharp_photo_without_buds_counts_zero(trained, compose):
    assert [survey_photo(compose(seed, buds=0)[0], trained.model).count for seed in (100, 101)] == [0, 0]


def test_one_sharp_bud_before_a_blurred_ground_is_counted(trained, compose):
    rgb, [[x, y, side]] = compose(102, buds=1)
    soft, bud = cv2.GaussianBlur(rgb, (0, 0), 12), tuple(slice(int(c - side / 2), int(c + side / 2)) for c in (y, x))
    soft[bud] = rgb[bud]
    assert survey_photo(soft, trained.model).count == 1


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda rgb: cv2.GaussianBlur(rgb, (0, 0), 7), "blurred"),
        (lambda rgb: cv2.blur(rgb, (41, 1)), "blurred"),
        (
            lambda rgb: np.tile(cv2.resize(rgb, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA), (4, 4, 1)),
            "coarse",
        ),
        (lambda rgb: rgb[::20, ::20], "coarse"),
        (lambda rgb: rgb // 12, "dark"),
        (lambda rgb: rgb // 16 + 230, "blank"),
        (lambda rgb: rgb[:1, :1] | 128, "blank"),
    ],
)
def test_a_spoilt_photo_gets_its_reason_and_no_count(trained, compose, spoil, reason):
    survey = survey_photo(np.ascontiguousarray(spoil(compose(100)[0])), trained.model)
    assert (survey.quality, survey.count, len(survey.buds)) == (reason, None, 0)


def test_whole_vines_are_too_coarse(trained, shared_data):
    photos = (shared_data / "buds" / "winter-vines").iterdir()
    assert [survey_photo(read_photo(path), trained.model).quality for path in photos] == ["coarse"] * 4


def test_survey_writes_buds_counts_and_overlays_and_sums_distinct_views(cli, model_file, compose, tmp_path):
    (first, buds), (second, _) = compose(100), compose(101, buds=1)
    for name, rgb in {"a": first, "again": first // 5 * 4, "b": second, "dark": first // 12}.items():
        save_labelled(tmp_path / "in" / f"{name}.jpg", rgb, [])
    outputs = ("--csv", "buds.csv", "--counts", "counts.csv", "--overlays", "drawn")
    outcome = cli("buds", "survey", "in", "--model", model_file, "--vine", "row 3", *outputs)
    assert outcome.code == 0
    assert "again.jpg repeats view 1 (a.jpg)" in outcome.out
    assert "4 buds, in 2 of 3 views" in outcome.out
    found, counts = (list(csv.DictReader((tmp_path / name).read_text().splitlines())) for name in outputs[1:4:2])
    circles = [[float(row[key]) for key in ("x_px", "y_px", "diameter_px")] for row in found if row["photo"] == "a.jpg"]
    assert np.array(circles) == pytest.approx(buds[buds[:, 0].argsort()], abs=60)
    assert {row["vine"] for row in found} == {"row 3"}
    assert [(row["buds"], row["quality"]) for row in counts] == [("3", "ok"), ("3", "ok"), ("1", "ok"), ("", "dark")]
    x, y, diameter = circles[1]
    assert read_photo(tmp_path / "drawn" / "a-overlay.jpg")[
        round(y), round(x + diameter / 2)
    ].tolist() == pytest.approx((0, 255, 255), abs=90)


def test_an_unreadable_photo_fails_the_survey_but_not_the_other_photos(cli, model_file, compose, tmp_path):
    save_labelled(tmp_path / "good.jpg", *compose(100))
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "good.jpg").read_bytes()[:9000])
    outcome = cli("buds", "survey", "cut.jpg", "good.jpg", "--model", model_file, "--vine", "v")
    assert (outcome.code, outcome.out) == (1, "good.jpg: 3 buds\n")
    assert "the vine has no total" in outcome.err
    assert "F1 1.00" in cli("buds", "evaluate", ".", "--model", model_file).out


def test_neither_a_model_nor_another_file_is_overwritten_by_mistake(cli, model_file, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "one of the inputs" in cli("buds", "survey", "a.jpg", "--model", model_file, "--csv", model_file).err
    assert "not a bud model" in cli("buds", "train", ".", "--model", "notes.txt").err
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_three_photos_do_not_replace_a_good_model_unless_asked_and_there_is_a_way_back(
    cli, trained, model_file, compose, tmp_path, monkeypatch
):
    monkeypatch.setattr(training, "_MOST_IMAGES_PER_PHOTO", 2)
    for seed in range(200, 203):
        save_labelled(tmp_path / "few" / f"{seed}.jpg", *compose(seed))
    good, train = model_file.read_bytes(), ("buds", "train", "few", "--model", model_file)
    outcome = cli(*train)
    assert (outcome.code, outcome.out.startswith("The earlier model stays in use")) == (0, True)
    assert model_file.read_bytes() == good
    refused = cli("buds", "go-back", "--model", model_file)
    assert (refused.code, "no earlier model" in refused.err) == (1, True)

    assert "buds go-back --model" in cli(*train, "--replace").out
    assert BudModel.load(model_file).card.buds == 9
    assert trained.verdict in cli("buds", "go-back", "--model", model_file).out
    assert model_file.read_bytes() == good


def test_the_trainer_speaks_of_the_model_in_use_and_goes_back(trained, model_file, tmp_path):
    recounts, file = [], ModelFile(model_file)
    trainer = Trainer(BudLabels(tmp_path), model_file, lambda: recounts.append(file.model().fingerprint))
    assert (trainer.verdict, trainer.summary, trainer.can_go_back) == (trained.verdict, trained.summary, False)
    assert "gamma" in trainer.summary[0] and "gamma" not in trainer.verdict
    for _ in range(2):  # the same model again must not displace the earlier one
        file.install(replace(trained.model, odds=trained.model.odds + 1, card=None))
    assert (trainer.verdict, trainer.summary, trainer.can_go_back) == ("", [], True)
    trainer.go_back()
    assert (trainer.verdict, recounts) == (trained.verdict, [trained.model.fingerprint])

    file.previous.write_bytes(file.previous.read_bytes()[:-100])
    with pytest.raises(InputError, match="damaged"):
        trainer.go_back()
    assert file.model().fingerprint == trained.model.fingerprint


def test_a_find_on_a_hidden_bud_is_neither_right_nor_wrong(trained, compose, tmp_path):
    rgb, buds = compose(100)
    save_labelled(tmp_path / "a.jpg", rgb, [])
    photo = LabelledPhoto(tmp_path / "a.jpg", buds[:2], hidden=np.vstack([buds[2], (5, 5, 9)]))
    assert training.score_model(trained.model, [photo]) == (Tally(2, 2, 2), [])


def test_photos_that_the_model_in_use_has_not_learnt_are_held_out_first(tmp_path):
    photos = [LabelledPhoto(tmp_path, np.ones((1, 3)), view=str(number)) for number in range(16)]
    for seed in range(5):
        _, aside = training._split(photos, set(map(str, range(12))), np.random.default_rng(seed))
        assert sorted(int(photo.view) >= 12 for photo in aside) == [False, False, True, True]


def test_without_a_model_the_survey_says_how_to_get_one(cli):
    outcome = cli("buds", "survey", "a.jpg")
    assert (outcome.code, "vinepulse buds train" in outcome.err) == (1, True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99}, "another version"),
        ({"odds": np.array([print], object)}, "not a bud model"),
        ({"bud_svm.vectors": np.zeros((3, 3))}, "not a bud model"),
        ({"scale": np.nan}, "not a bud model"),
        ({"opinion.onnx": np.zeros(9, np.uint8)}, "cannot be loaded as a network"),
    ],
)
def test_a_foreign_model_file_is_refused(model_file, change, message):
    np.savez(model_file, **dict(np.load(io.BytesIO(model_file.read_bytes()), allow_pickle=False)) | change)
    with pytest.raises(WeightsError, match=message):
        BudModel.load(model_file)


def test_a_cut_off_model_file_is_refused(model_file):
    model_file.write_bytes(model_file.read_bytes()[:-100])
    with pytest.raises(WeightsError, match="damaged"):
        BudModel.load(model_file)


def test_patch_folders_train_the_default_model(cli, shared_data, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_MOST_IMAGES_PER_PHOTO", 2)
    assert "that it had not seen: precision" in cli("buds", "train", shared_data / "buds" / "patches").out
    model = BudModel.load(tmp_path / "data" / "buds" / "model.npz")
    sheet = training.sheets_of(read_corpus(shared_data / "buds" / "patches").patches, np.random.default_rng(0))[0]
    assert survey_photo(sheet.pixels(), model).count == 1


@pytest.mark.parametrize(("bias", "buds"), [(0.0, 3), (-99.0, 0)])
def test_a_stored_model_with_a_second_opinion_still_asks_it(model_file, compose, bias, buds):
    arrays = dict(np.load(model_file))
    arrays["odds"][1] = 1
    network = {"opinion.onnx": np.frombuffer(MEAN_COLOURS, np.uint8), "opinion.weights": np.zeros(3, np.float32)}
    np.savez(model_file, **arrays, **network, **{"opinion.bias": bias})
    assert len(survey_photo(compose(100)[0], BudModel.load(model_file)).buds) == buds


@pytest.mark.parametrize(("diameters", "message"), [([200], "Mark at least 3"), ([12] * 4, "too small")])
def test_training_that_cannot_work_says_why(cli, tmp_path, diameters, message):
    buds = [(100 + 50 * number, 100, diameter) for number, diameter in enumerate(diameters)]
    save_labelled(tmp_path / "a.png", np.zeros((300, 400, 3), np.uint8), buds)
    outcome = cli("buds", "train", ".")
    assert (outcome.code, message in outcome.err) == (1, True)
