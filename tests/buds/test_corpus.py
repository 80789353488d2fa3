import json

import numpy as np
import pytest
from PIL import Image

from models.errors import TrainingDataError
from monitor.buds.corpus import read_corpus, with_views
from monitor.buds.matching import distances_px
from monitor.buds.sheets import sheets_of
from monitor.buds.training_images import PackedImage, TrainingImage, learn_vocabularies
from monitor.errors import InputError

HEADER = "imageName,imageOrigin,xBudCenter,yBudCenter,radio,class,type\n"


def make(folder, files):
    """A number stands for a 200 x 100 photo of noise with that seed."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, int):
            Image.fromarray(np.random.default_rng(content).integers(0, 256, (100, 200, 3), np.uint8)).save(
                folder / name
            )
        else:
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def labelme(*shapes, **more):
    drawn = [{"label": label, "shape_type": kind, "points": points} for label, kind, points in shapes]
    return json.dumps({"shapes": drawn, **more})


CIRCLE = ("bud", "circle", [[60, 40], [60, 60]])
TWO_CLASSES = "1 0.3 0.4 0.2 0.4\n0 0.8 0.5 0.1 0.1"


@pytest.mark.parametrize(
    "files",
    [
        {"a.jpg": 0, "a.json": labelme(CIRCLE, CIRCLE, imageWidth=200, imageHeight=100)},
        {
            "a.jpg": 0,
            "a.json": labelme((" Bud_2", "rectangle", [[80, 60], [40, 20]]), ("wire", "line", [[0, 0], [9, 0]])),
        },
        {"buds/a.jpg": 0, "buds/a.json": labelme(("oeil", "polygon", [[40, 40], [60, 20], [80, 40], [60, 60]]))},
        {"images/train/a.jpg": 0, "labels/train/a.txt": "0 0.3 0.4 0.2 0.4"},
        {"images/a.jpg": 0, "labels/a.txt": TWO_CLASSES, "labels/classes.txt": "knot\r\nBud\r\n"},
        {"images/a.jpg": 0, "labels/a.txt": TWO_CLASSES, "data.yaml": "names: {0: knot, 1: bud}"},
        {"x/obj_train_data/a.jpg": 0, "x/obj_train_data/a.txt": TWO_CLASSES, "x/obj.names": "knot\nbud\n"},
        {"photos/a.JPG": 0, "bud/a.jpg": 1, "c.csv": HEADER + "7.jpg,a.jpg,60,40,20,TRUE,1\n8.jpg,a.jpg,9,9,5,FALSE,1"},
        {
            "a.jpg": 0,
            "c.csv": "Buds\n\nImage Origin;radio;xBudCenter;yBudCenter\n;;\na.jpg;20,0;60;40".encode("utf-16"),
        },
    ],
)
def test_every_format_gives_the_same_bud(tmp_path, files):
    [photo] = read_corpus(make(tmp_path, files)).photos
    assert photo.buds == pytest.approx(np.array([[60, 40, 40]]), abs=0.51)


def test_yolo_labels_refer_to_the_upright_photo(tmp_path):
    make(tmp_path, {"a.txt": "0 0.3 0.4 0.4 0.2"})
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (200, 100)).save(tmp_path / "a.jpg", exif=exif)
    assert read_corpus(tmp_path).photos[0].buds.tolist() == [[29.5, 79.5, 40]]


def test_an_unlabelled_photo_is_left_out_but_an_empty_label_file_means_no_buds(tmp_path):
    corpus = read_corpus(make(tmp_path, {"a.jpg": 0, "a.json": labelme(CIRCLE), "b.jpg": 1, "b.txt": "", "c.jpg": 2}))
    assert [(photo.path.name, len(photo.buds)) for photo in corpus.photos] == [("a.jpg", 1), ("b.jpg", 0)]
    assert "left out: 1" in corpus.remarks[0]


def test_labelme_and_yolo_may_share_a_folder(tmp_path):
    corpus = read_corpus(make(tmp_path, {"a.jpg": 0, "a.json": labelme(CIRCLE), "b.jpg": 1, "b.txt": "0 .3 .4 .2 .4"}))
    assert [len(photo.buds) for photo in corpus.photos] == [1, 1]


@pytest.mark.parametrize(("folder", "label"), [("", None), ("", "bud"), ("obj_train_data", None)])
def test_a_cvat_export_names_its_classes(shared_data, folder, label):
    corpus = read_corpus(shared_data.parent / "cases" / "cvat-class-names" / "export" / folder, label)
    assert [(len(photo.buds), [other.label for other in photo.others]) for photo in corpus.photos] == [
        (1, ["knot"])
    ] * 4
    assert corpus.remarks == ["These labels count as non-bud: knot."]


def test_label_files_that_match_no_photo_are_named(tmp_path):
    strays = {"labels/b.txt": TWO_CLASSES, "images/c (1).json": labelme(CIRCLE)}
    others = {"train.txt": "images/a.jpg", "labels/classes.txt": "bud", "notes.json": "{}"}
    make(tmp_path, {"images/a.jpg": 0, "labels/a.txt": "0 .3 .4 .2 .4"} | strays | others)
    for folder in (tmp_path, tmp_path / "images"):
        [remark] = read_corpus(folder).remarks
        assert "match no photo, left out: images/c (1).json, labels/b.txt. " in remark
    (tmp_path / "labels" / "a.txt").rename(tmp_path / "labels" / "a.jpg.txt")
    with pytest.raises(InputError, match=r"match no photo.*a\.jpg\.txt"):
        read_corpus(tmp_path)


def test_a_hidden_bud_is_neither_bud_nor_non_bud(tmp_path):
    hidden = ("Hidden bud", "circle", [[150, 50], [150, 70]])
    files = {"a.jpg": 0, "a.json": labelme(("oeil", *CIRCLE[1:]), hidden)}
    corpus = read_corpus(make(tmp_path, files))
    [photo] = corpus.photos
    assert (len(photo.buds), photo.others, corpus.remarks) == (1, [], [])
    assert photo.hidden == pytest.approx(np.array([[150, 50, 40]]), abs=0.51)

    rng = np.random.default_rng(0)
    vocabularies = learn_vocabularies([photo], 1, 2, rng)
    for shot in (TrainingImage.of(photo, 1).augmented(rng) for _ in range(6)):
        scene = PackedImage(shot, 0, vocabularies)
        assert distances_px(shot.buds, shot.hidden) == pytest.approx(shot.zoom * np.hypot(90, 10), abs=1)
        assert distances_px(scene.bud_windows(9, rng), shot.hidden).min() > 40
        windows = np.vstack([shot.hidden * (1, 1, 0.3), shot.hidden, (500, 500, 40)])
        assert scene.misses_buds(windows).tolist() == [False, False, True]


def test_the_label_option_picks_the_class(tmp_path):
    [photo] = read_corpus(make(tmp_path, {"a.jpg": 0, "a.txt": TWO_CLASSES}), label="1").photos
    assert (photo.buds[:, 2].tolist(), [other.label for other in photo.others]) == ([40], ["0"])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "no marked buds"),
        ({"a.txt": TWO_CLASSES}, "--label"),
        ({"a.json": labelme(("knot", "circle", CIRCLE[2]), ("bud", "point", [[3, 3]]))}, "a point"),
        ({"a.json": labelme(CIRCLE, imageWidth=400, imageHeight=200)}, "drawn on a photo of 400 x 200"),
        ({"a.json": labelme(("bud", "circle", [[260, 40], [260, 60]]))}, "marked outside"),
        ({"a.json": labelme(CIRCLE), "a.jpg": "not a photo"}, r"a\.jpg: it is not"),
        ({"c.csv": HEADER + "7.jpg,b.jpg,60,40,20,TRUE,1"}, r"such as b\.jpg, are missing"),
        ({"c.csv": HEADER + "7.jpg,a.jpg,60,,20,TRUE,1"}, "line 2: ybudcenter"),
        ({"c.csv": HEADER + '7.jpg,a.jpg,"2,343",40,20,TRUE,1'}, "thousands"),
        ({"c.csv": HEADER + "7.jpg,a.jpg,60,5,40,20,TRUE,1"}, "more cells"),
        ({"c.csv": HEADER + "7.jpg,a.jpg,60,40,20,TRUE,1", "old/a.jpg": 1}, "could mean"),
    ],
)
def test_unusable_labels_are_named(tmp_path, files, message):
    with pytest.raises((InputError, TrainingDataError), match=message):
        with_views(read_corpus(make(tmp_path, {"a.jpg": 0} | files)).photos)


def test_copies_of_a_photo_are_one_view(tmp_path):
    files = {"a.jpg": 0, "b.jpg": 1, "c.png": 0} | {f"{name}.json": labelme(CIRCLE) for name in "abc"}
    first, second, copy = (photo.view for photo in with_views(read_corpus(make(tmp_path, files)).photos))
    assert first == copy != second


def test_patches_are_laid_out_so_that_no_two_views_share_one(tmp_path):
    files = {f"Bud/{number}.png": number for number in range(3)} | {"non-bud/Knot/1.png": 4, "non-bud/2.png": 5}
    patches = read_corpus(make(tmp_path, files)).patches
    assert sorted((patch.is_bud, patch.category) for patch in patches) == [
        (False, ""),
        (False, "knot"),
        *[(True, "")] * 3,
    ]
    sheets = sheets_of(patches, np.random.default_rng(0))
    assert len({(sheet.view, patch.path) for sheet in sheets for patch in sheet.neighbours}) == 2
    [[x, y, side]] = sheets[0].buds
    assert sheets[0].pixels().shape == (2 * y + 1, 2 * x + 1, 3)
    assert side == 150


def test_the_papers_corpus_table_is_read_whole(shared_data, tmp_path):
    table = (shared_data / "buds" / "corpus-labels.csv").read_text()
    photos = dict.fromkeys((line.split(",")[1] for line in table.splitlines()[1:]), b"")
    corpus = read_corpus(make(tmp_path, {"labels.csv": table} | photos) / "labels.csv")
    assert (len(corpus.photos), sum(len(photo.buds) for photo in corpus.photos)) == (741, 790)
    assert corpus.photos[0].buds.tolist() == [[2343, 1745, 200]]
