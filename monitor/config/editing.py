"""Changes settings in the configuration file, and keeps its comments, layout and other settings."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Callable
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.resolver import VersionedResolver

from monitor.config.base import Section
from monitor.config.cameras import ViewSettings
from monitor.config.comments import with_comments_of, without_comments
from monitor.config.loading import MAX_BYTES, KeyPath, checked, parse_config, plain_values, read_config, template
from monitor.config.rezoning import rezoned, successors_of
from monitor.config.settings import Config
from monitor.errors import ConfigError
from monitor.files.writing import write_in_place

SPARE_CONFIG = "config-before-setup.yaml"  # in the data folder
_ACCESS_KEYS = ("password", "staff_password", "host")
_LEAD_TO_NAMES = {"cameras", "zones", "bunches", "name", "vine", "reference"}  # the keys on the way to a name or a mark

# New values, in order. None removes a key or an entry, and the place after a list's last entry adds one.
Edits = dict[KeyPath, Any]


def with_marks(config: Config, marks: ViewSettings) -> Config:
    update = {"bunches": marks.bunches, "reference": marks.reference}
    cameras = [camera.model_copy(update=update) if camera.name == marks.name else camera for camera in config.cameras]
    zones = rezoned(config.zones, successors_of(config.view_of(marks.name), marks))
    return config.model_copy(update={"cameras": tuple(cameras), "zones": zones})


def save_marks(path: Path, marks: ViewSettings, spare_copy: Path) -> None:
    before = read_config(path) if path.exists() else b""
    config = parse_config(path, before)
    if all(camera.name != marks.name for camera in config.cameras):
        raise _by_hand(f"{path} does not list this camera.", marks, name=marks.name, driver="import")
    expected = with_marks(config, marks)
    checked(path, dict(expected))
    try:
        write_config(path, _with_names(path, before, config, expected), spare_copy)
    except ConfigError as error:
        raise _by_hand(str(error), marks) from error


def edit_config(path: Path, edits: Edits, spare_copy: Path) -> None:
    """Applies the edits to the file. A file that is missing starts from the commented template."""
    before = read_config(path) if path.exists() else template()
    if (content := edited(path, before, edits)) != before:
        write_config(path, content, spare_copy)


def edited(path: Path, before: bytes, edits: Edits) -> bytes:
    """The file's content after the edits, which are checked first."""
    config, values = parse_config(path, before), plain_values(path, before)
    for keys, value in edits.items():
        values = _set(values, keys, value, lambda new: new) or {}
    if (expected := checked(path, values)) == config:
        return before

    def change(editor: YAML, root: Any) -> Any:
        for keys, value in edits.items():
            root = _set(root, keys, value, partial(_fresh, editor))
        return root

    return _rewritten(path, before, expected, change)


def _set(node: Any, keys: KeyPath, value: Any, made: Callable[[Any], Any]) -> Any:
    """The node with the value in its place. One that is left empty goes too."""
    if not keys:
        return None if value is None else made(value)
    key, node = keys[0], node or ([] if isinstance(keys[0], int) else {})
    known = key in (range(len(node)) if isinstance(key, int) else node)
    if (child := _set(node[key] if known else None, keys[1:], value, made)) is None:
        if known:
            del node[key]
    elif known or isinstance(key, str):
        node[key] = child
    else:
        node.append(child)
    return node or None


def _fresh(editor: YAML, value: Any) -> Any:
    """The value as a node for ruamel, with each list in brackets."""
    if isinstance(value, dict):
        return {key: _fresh(editor, part) for key, part in value.items()}
    return editor.load(f"[{_flow(value)}]")[0]


def with_access_of(path: Path, content: bytes, other: bytes) -> bytes:
    """The content with the other's passwords, and with its `host`, which the page sets together with them."""
    web = (plain_values(path, other) or {}).get("web") or {}
    keys = dict.fromkeys([*(key for key in web if key in _ACCESS_KEYS), *_ACCESS_KEYS])  # in the other's order
    return edited(path, content, {("web", key): web.get(key) for key in keys})


def renamed_in(path: Path, old: str, new: str) -> bytes | None:
    """The file's content with each camera, vine, bunch and zone `old` called `new`, or None if it has none."""
    before = read_config(path) if path.exists() else b""
    config = parse_config(path, before)
    if _renamed(config, old, "") == config:  # no name is empty
        return None
    try:
        return _with_names(path, before, config, _renamed(config, old, new))
    except ConfigError as error:
        raise ConfigError(f"{error}\nChange '{old}' to '{new}' under `cameras` and `zones` by hand.") from error


def write_config(path: Path, content: bytes, spare_copy: Path) -> None:
    """Writes in place, so the file's owner, links and mounts stay."""
    try:
        before = path.read_bytes() if path.exists() else b""
        write_in_place(spare_copy, before)
        try:
            write_in_place(path, content)
        except OSError:  # a full disk may have taken a part, and still has room for what was there
            write_in_place(path, before)
            raise
    except OSError as error:
        raise ConfigError(f"{error.filename or path} cannot be written ({error.strerror}).") from error


def _by_hand(cause: str, marks: ViewSettings, **more: str) -> ConfigError:
    """The refusal that tells the grower what to type into the file instead."""
    settings = more | {key: _plain(marks).get(key) for key in ("reference", "bunches")}
    advice = "Nothing was saved. Give the camera these settings under `cameras`, then restart Vinepulse:"
    return ConfigError("\n".join([f"{cause} {advice}", *(f"{k}: {_flow(v)}" for k, v in settings.items() if v)]))


def _renamed(setting: Any, old: str, new: str) -> Any:
    if isinstance(setting, Section):
        return setting.model_copy(update={k: _renamed(v, old, new) for k, v in setting if k in _LEAD_TO_NAMES})
    if isinstance(setting, tuple):
        return tuple(_renamed(part, old, new) for part in setting)
    return new if setting == old else setting


def _plain(section: Section) -> Any:
    text = section.model_dump_json(include=_LEAD_TO_NAMES, exclude_none=True)
    return json.loads(text, parse_float=lambda number: json.loads(number.removesuffix(".0")))


def _flow(value: Any) -> str:
    """The value as YAML on one line, quoted by the loader's library, whose rules are stricter than ruamel's."""
    listed = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=MAX_BYTES)
    return listed.strip()[1:-1]


class _AsText(VersionedResolver):
    """Types nothing but a blank, so that `0100`, `no` and `1e3` keep their spelling."""

    @property
    def versioned_resolver(self) -> Any:
        return {"": super().versioned_resolver[""]}


def _with_names(path: Path, before: bytes, config: Config, expected: Config) -> bytes:
    return _rewritten(path, before, expected, partial(_changed, old=_plain(config), new=_plain(expected)))


def _rewritten(path: Path, before: bytes, expected: Config, change: Callable[[YAML, Any], Any]) -> bytes:
    """The content after `change` has been made to its tree. Refused unless it then reads as `expected`."""
    unsafe = ConfigError(f"{path} is written in a way that Vinepulse cannot safely change.")
    editor, dumped = YAML(), StringIO()
    editor.Resolver = _AsText
    editor.preserve_quotes = True
    editor.width = MAX_BYTES  # so that no line is folded
    try:
        text = before.decode("utf-8-sig")
        code = without_comments(text)
        if dash := re.search("(?m)^( *)- +", code):
            editor.indent(sequence=len(dash[0]), offset=len(dash[1]))
        else:
            editor.indent(sequence=4, offset=2)
        if root := change(editor, editor.load(code)):
            editor.dump(root, dumped)
        byte_order_mark = "\ufeff" if before.startswith(BOM_UTF8) else ""
        newline = "\r\n" if "\r\n" in text else "\n"
        text = byte_order_mark + newline.join(with_comments_of(text, dumped.getvalue()))
        yaml.compose(text, Loader=yaml.SafeLoader)  # a syntax error would be ours, so it is not shown as the grower's
    except (UnicodeError, YAMLError, yaml.YAMLError):
        raise unsafe from None  # the cause quotes the file, which may hold passwords
    if parse_config(path, text.encode()) != expected:
        raise unsafe
    return text.encode()


def _changed(editor: YAML, node: Any, old: Any, new: Any, key: str | int = "") -> Any:
    """Replaces the smallest parts that differ, so that comments stay beside what they explain."""
    if isinstance(old, dict) and isinstance(new, dict) and (key != "reference" or old.keys() <= new.keys()):
        parts = [(part, node.get(part), old.get(part), new.get(part)) for part in old | new]
    elif key in _LEAD_TO_NAMES and isinstance(new, list) and len(old) == len(new):
        parts = list(zip(range(len(new)), node, old, new, strict=True))
    else:
        fresh = editor.load(f"[{_flow(new)}]")[0]
        if key == "bunches" and new and isinstance(new[0], dict):
            fresh.fa.set_block_style()
        return fresh
    for part, child, was, now in parts:
        if was != now:
            node[part] = _changed(editor, child, was, now, part)
    return node
