import errno
import os
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.config import editing
from monitor.config.cameras import ViewSettings
from monitor.config.loading import load_config, parse_config, template
from monitor.errors import ConfigError

BLOCK = """\
# my rig
cameras:
  - name: other  # 1
    driver: simulated
  - name: row-3
    driver: gphoto2   # 2
    reference:
      ball_mm: 20     # 3
    bunches:          # 4
      # 5
      - name: "a # b"  # 6
        region:
        - 0  # 7
        - 0
        - 50
        - 50
    settings: {iso: 0100}
  # 8
web: {password: 01234567}
"""
BARE = "cameras:\n- name: row-3\n  driver: simulated # 1"
FLOW = "cameras: [{name: row-3, driver: usb,  # 1\n  reference: {marker_mm: 30}}]  # 2\n"
BLANK = "cameras:\n  - bunches:  # 1\n    reference:\n    name: row-3\n    driver: usb\n"
SPELLINGS = [BLOCK, BARE, FLOW, BLANK, "\ufeff" + BLOCK.replace("\n", "\r\n")]
NAMES = st.sampled_from(
    ["left", "no", "12:30", "a: b", "x, y]", "c\N{LATIN SMALL LETTER O WITH CIRCUMFLEX}te", "'\"", "null", "007", "*a"]
)
MARKS = st.builds(
    lambda names, reference, top: ViewSettings(
        name="row-3", bunches=[{"name": name, "region": [0, top, 60, 90]} for name in names], reference=reference
    ),
    st.lists(NAMES, unique=True, max_size=3),
    st.sampled_from([None, {"ball_mm": 20, "ball_at": [5, 6]}, {"ball_mm": 19.5}]),
    st.sampled_from([0, 7.5]),
)
BALL = ViewSettings(name="row-3", reference={"ball_mm": 20, "ball_at": [5, 6]})


def save(path, marks):
    editing.save_marks(path, marks, path.with_suffix(".before"))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("editing") / "config.yaml"


@settings(max_examples=40)
@given(text=st.sampled_from(SPELLINGS), rounds=st.lists(MARKS, min_size=1, max_size=2))
def test_marks_are_saved_in_any_layout_with_every_comment_and_other_setting(path, text, rounds):
    path.write_bytes(text.encode())
    original = load_config(path)
    for marks in rounds:
        save(path, marks)
    assert load_config(path) == editing.with_marks(original, rounds[-1])
    saved = path.read_bytes().decode()
    assert re.findall(r"# \d", saved) == re.findall(r"# \d", text)
    assert "\r" not in text or saved.count("\r\n") == saved.count("\n")


def test_only_the_changed_line_is_touched_and_the_file_stays_the_same_file(path):
    path.write_text(BLOCK)
    path.chmod(0o660)
    before = path.stat()
    save(path, BALL.model_copy(update={"bunches": load_config(path).view_of("row-3").bunches}))
    assert path.read_text() == BLOCK.replace("# 3\n", "# 3\n      ball_at: [5, 6]\n")
    assert (path.stat().st_ino, path.stat().st_mode) == (before.st_ino, before.st_mode)
    spare = path.with_suffix(".before")
    assert spare.read_text() == BLOCK and spare.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "content",
    [
        BARE.encode("utf-16"),
        b"cameras:\n- {name: a, driver: usb, reference: &b {ball_mm: 20}}\n- {name: row-3, driver: usb, reference: *b}",
        b"site: {name: house-1}",
    ],
    ids=["utf-16", "shared through an alias", "camera not listed"],
)
def test_what_cannot_be_changed_safely_is_left_to_the_grower(path, content):
    path.write_bytes(content)
    with pytest.raises(ConfigError, match=r"(?s)Nothing was saved.*reference: \{ball_mm: 20, ball_at: \[5, 6\]\}"):
        save(path, BALL)
    assert path.read_bytes() == content


@pytest.mark.parametrize("start", [None, BLOCK, BARE], ids=["no file", "block", "bare"])
def test_settings_come_and_go_and_every_comment_stays(path, start):
    path.unlink(missing_ok=True)
    if start:
        path.write_text(start)
    before, spare = parse_config(path, (start or "").encode()), path.with_suffix(".before")
    remarks = re.findall("# .*", start or template().decode())
    camera, place = {"name": "no: #1", "driver": "usb", "device": "0"}, len(before.cameras)
    editing.edit_config(path, {("cameras", place): camera, ("alerts", "notify", 0): "${file:/a b}"}, spare)
    editing.edit_config(path, {("alerts", "notify", 1): "json://b", ("storage", "budget_gb"): 0.5}, spare)
    added = load_config(path)
    assert added.cameras[:-1] == before.cameras and (added.cameras[-1].name, added.storage.budget_gb) == ("no: #1", 0.5)
    assert [secret.get_secret_value() for secret in added.alerts.notify][:2] == ["${file:/a b}", "json://b"]
    editing.edit_config(
        path, dict.fromkeys([("cameras", place), ("alerts", "notify"), ("storage", "budget_gb")]), spare
    )
    assert load_config(path) == before and re.findall("# .*", path.read_text()) == remarks


def test_the_file_is_not_touched_without_its_spare_copy(path):
    path.write_text(BARE)
    with pytest.raises(ConfigError, match="cannot be written"):
        editing.save_marks(path, BALL, path.parent / "missing" / "before")
    assert path.read_text() == BARE


TEMPLATE = Path(editing.__file__).with_name("template.yaml").read_text()
UNCOMMENTED = re.sub(r"(?m)^# (?=\w+:( [{/].*)?$|  )", "", TEMPLATE)
ONLY_CAMERAS = re.sub(r"(?ms)^# cameras:.*?\n\n", lambda found: re.sub("(?m)^# (?!.*lamp:)", "", found[0]), TEMPLATE)
LEFT = BALL.model_copy(
    update={"bunches": ViewSettings(name="a", bunches=[{"name": "left", "region": [0, 0, 9, 9]}]).bunches}
)
NAMED = """\
# OLD stays here
site: {name: OLD}
cameras:
- name: NEW  # OLD
  vine: NEW
  driver: folder
  path: OLD
  lamp: OLD
  bunches:
      # OLD
      - name: NEW
        region: [0, 0, 9, 9]
- {name: other, driver: gphoto2, settings: {name: OLD, iso: 0100}}
lamps:
  - {name: OLD, driver: simulated}
zones:
    - name: NEW
      bunches:
        - NEW
    - {name: north, bunches: [other], reference: NEW}
"""


@pytest.mark.parametrize(
    ("text", "camera", "last_line", "indent"),
    [
        (ONLY_CAMERAS, "row-7", "path: /srv/uploads/row-7\n", "    "),
        (UNCOMMENTED, "row-7", "path: /srv/uploads/row-7\n", "    "),
        (TEMPLATE + BARE + "\n", "row-3", "simulated # 1\n", "  "),
    ],
    ids=["cameras uncommented", "all uncommented", "cameras appended"],
)
def test_new_settings_in_the_template_go_right_below_their_camera(path, text, camera, last_line, indent):
    path.write_text(text)
    marks = BALL.model_copy(update={"name": camera})
    editing.save_marks(path, marks, path.with_suffix(".before"))
    added = f"{indent}reference: {{ball_mm: 20, ball_at: [5, 6]}}\n"
    assert path.read_text() == text.replace(last_line, last_line + added)


def test_a_file_of_comments_is_left_alone(path):
    path.write_text(TEMPLATE)
    with pytest.raises(ConfigError, match=r"(?s)does not list this camera.*name: row-3\ndriver: import"):
        save(path, BALL)
    assert editing.renamed_in(path, "row-3", "east") is None
    assert path.read_text() == TEMPLATE


@pytest.mark.parametrize(("dash", "key"), [("- ", "  "), ("  - ", "    "), ("    -   ", "        ")])
def test_new_lines_follow_the_style_of_the_file(path, dash, key):
    start = f"\ufeff# 1\n---\nweb:\n     password:   {'long ' * 50}1e3\nmqtt: ~\nsite: {{name: 007}}\n"
    text = f"{start}cameras:\n{dash}name: row-3\n{key}driver: usb\n"
    added = f"{key}bunches:\n{key}{dash}{{name: left, region: [0, 0, 9, 9]}}\n"
    path.write_text(text, encoding="utf-8", newline="\r\n")
    save(path, LEFT.model_copy(update={"reference": None}))
    assert path.read_bytes() == (text + added).replace("\n", "\r\n").encode()


@pytest.mark.parametrize("old", ["row-3", "7", "007", "no", "12:30", "ea st"])
def test_renaming_changes_cameras_vines_bunches_and_zones_only(path, old):
    text = NAMED.replace("OLD", old)
    path.write_text(text.replace("NEW", old))
    assert editing.renamed_in(path, old, "east") == text.replace("NEW", "east").encode()
    assert path.read_text() == text.replace("NEW", old)


@given(new=NAMES | st.sampled_from(["why?", "a # b", "~"]))
@settings(deadline=None)
def test_any_new_name_reads_back_as_typed(path, new):
    path.write_text(NAMED.replace("NEW", "old"))
    config = parse_config(path, editing.renamed_in(path, "old", new))
    assert config.cameras[0].name == config.zones[0].bunches[0] == config.zones[1].reference == new


def test_there_is_nothing_to_rename_without_the_file_or_the_name(path):
    path.write_text(NAMED.replace("NEW", "007"))
    assert editing.renamed_in(path, "OLD", "east") is None
    assert editing.renamed_in(path, "7", "east") is None
    assert editing.renamed_in(path.with_name("missing.yaml"), "007", "east") is None


@pytest.mark.parametrize(
    ("encoding", "new", "cause"),
    [("utf-8", "other", "used twice"), ("utf-8", "", "at least 1"), ("utf-16", "east", "cannot safely change")],
)
def test_a_rename_that_is_invalid_or_unsafe_is_left_to_the_grower(path, encoding, new, cause):
    path.write_text(BLOCK, encoding=encoding)
    with pytest.raises(ConfigError, match=f"(?s){cause}.*Change 'row-3' to '{new}' .* by hand"):
        editing.renamed_in(path, "row-3", new)


def test_writing_keeps_the_same_file_and_a_spare_copy(path):
    path.write_text(BLOCK)
    inode = path.stat().st_ino
    editing.write_config(path, BARE.encode(), path.with_suffix(".before"))
    assert (path.read_text(), path.stat().st_ino, path.with_suffix(".before").read_text()) == (BARE, inode, BLOCK)


def test_a_failed_write_puts_the_old_content_back(path, monkeypatch):
    def fsync(_):
        if path.read_text() == BLOCK:
            raise OSError(errno.ENOSPC, "No space left on device")

    path.write_text(BARE)
    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(ConfigError, match=r"cannot be written \(No space"):
        editing.write_config(path, BLOCK.encode(), path.with_suffix(".before"))
    assert path.read_text() == BARE


def test_removing_the_reference_leaves_the_rest_of_the_camera_alone(path):
    text = "cameras:\n- name: row-3\n  driver: rtsp\n  url: rtsp://me:secret@camera/\n  reference: {ball_mm: 20}\n"
    path.write_text(text)
    save(path, ViewSettings(name="row-3"))
    assert path.read_text() == text.replace("{ball_mm: 20}", "null")
