"""Reads the configuration file, and reports each mistake by line, key and cause."""

import re
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from monitor.config.settings import Config
from monitor.errors import ConfigError, InputError

MAX_BYTES = 200_000
MAX_DEPTH = 20
MAX_VALUES = 20_000
# Where YAML needs a real space: in the indentation, or after a dash or a key.
_NO_BREAK_SPACE = re.compile(rb"[ -]*(\w+: *)?\xc2\xa0")
_QUOTE_IT = "Put 'single quotes' around a password or any other value that holds one of * & ! # @ % ? , : [ {"
# To YAML these are a comment, an anchor and a tag, and the secret would be lost in silence.
_SWALLOWED_SECRET = re.compile(r"(password|token) *: +(#\S|!|&\S* *(\r?$|[#,}\0]))", re.MULTILINE)

KeyPath = tuple[str | int, ...]


def load_config(path: Path) -> Config:
    return parse_config(path, read_config(path))


def read_config(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}. `vinepulse init` writes a configuration.") from error


def parse_config(path: Path, text: bytes) -> Config:
    if len(text) > MAX_BYTES:
        raise ConfigError(f"{path} is over {MAX_BYTES // 1000} kB, too large to be a configuration.")
    for number, line in enumerate(text.splitlines(), 1):
        if _NO_BREAK_SPACE.match(line):
            raise ConfigError(f"{path}, line {number} has a no-break space, as pasted text may. Retype its spaces.")
    document = _Document(path, text)
    try:
        return Config.model_validate(document.values, context={"folder": path.parent})
    except ValidationError as error:
        # Not chained: pydantic's own message quotes the values, which may be secrets.
        raise ConfigError("\n".join(map(document.explain, error.errors()))) from None


def plain_values(path: Path, text: bytes) -> Any:
    """The file as dictionaries, lists and text, unchecked."""
    return _Document(path, text).values


def checked(path: Path, values: Any) -> Config:
    """Validates settings that are not in the file yet, so a refusal gives its cause and no line."""
    try:
        return Config.model_validate(values, context={"folder": path.parent})
    except ValidationError as error:
        raise InputError(f"Nothing was saved: {_cause(error.errors()[0])}.") from None


def template() -> bytes:
    return files("monitor.config").joinpath("template.yaml").read_bytes()


class _Document:
    """A YAML file as plain values, with the line of each key.

    Scalars stay text until pydantic types them, because YAML's own guesses turn the name `no` into False, the time
    `12:30` into 750 and the password `0123` into 83. A key with nothing after it counts as left out.
    """

    def __init__(self, path: Path, text: bytes) -> None:
        self._path = path
        self._lines: dict[KeyPath, int] = {}
        try:
            root = yaml.compose(text, Loader=yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            # Not in the library's words, which quote the text, and so perhaps a password.
            line, column = (mark.line + 1, mark.column + 1) if (mark := error.problem_mark) else (1, 1)
            raise ConfigError(
                f"{path}, line {line}: this cannot be read at column {column}. "
                f"Check the indentation (spaces, not tabs) and the colons. {_QUOTE_IT}"
            ) from None
        except yaml.YAMLError:
            raise ConfigError(f"{path} is not plain text. Save it as UTF-8.") from None
        except RecursionError:
            raise ConfigError(f"{path} is nested more than {MAX_DEPTH} deep.") from None
        self.values = {} if root is None or _is_blank(root) else self._convert(root, ())

    def _convert(self, node: yaml.Node, keys: KeyPath) -> Any:
        self._lines.setdefault(keys, node.start_mark.line + 1)
        if len(keys) > MAX_DEPTH or len(self._lines) > MAX_VALUES:
            raise ConfigError(f"{self._path} holds over {MAX_VALUES} values or is nested more than {MAX_DEPTH} deep.")
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, (*keys, position)) for position, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return dict(self._entries(node, keys))
        return node.value.lower() if keys[-1:] == ("driver",) else node.value  # people write GPIO and gPhoto2

    def _entries(self, mapping: yaml.MappingNode, keys: KeyPath) -> Iterator[tuple[str, Any]]:
        for key_node, value_node in mapping.value:
            line = key_node.start_mark.line + 1
            if not isinstance(key_node, yaml.ScalarNode):
                raise ConfigError(f"{self._path}, line {line}: a key must be a plain word.")
            key_path = (*keys, key_node.value)
            if key_path in self._lines:
                raise ConfigError(
                    f"{self._path}, line {line}: {_dotted(key_path)}: already set on line {self._lines[key_path]}"
                )
            self._lines[key_path] = line
            if _SWALLOWED_SECRET.match(key_node.start_mark.buffer or "", key_node.start_mark.pointer or 0):
                raise ConfigError(f"{self._path}, line {line}: {_dotted(key_path)}: this needs quotes. {_QUOTE_IT}")
            if not _is_blank(value_node):
                yield key_node.value, self._convert(value_node, key_path)

    def explain(self, problem: ErrorDetails) -> str:
        keys: KeyPath = ()
        rule_keys = getattr(problem.get("ctx", {}).get("error"), "keys", ())
        for part in (*problem["loc"], *rule_keys):  # holds union tags and missing keys too, which have no line
            if (*keys, part) in self._lines:
                keys = (*keys, part)
        line = self._lines.get(keys, 1)
        if problem["type"] == "missing" and keys[-1:] != problem["loc"][-1:]:
            keys = (*keys, problem["loc"][-1])
        return f"{self._path}, line {line}: {_dotted(keys)}: {_cause(problem)}"


def _is_blank(node: yaml.Node) -> bool:
    return bool(node.tag == "tag:yaml.org,2002:null")


def _dotted(keys: Sequence[str | int]) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).lstrip(".") or "the file"


def _cause(problem: ErrorDetails) -> str:
    match problem["type"]:
        case "extra_forbidden" | "unexpected_keyword_argument":
            return "unknown key; check its spelling and indentation against docs/keys.md"
        case "missing":
            return "this key is required"
        case "model_type" | "model_attributes_type":
            return "expected `key: value` settings here"
        case "tuple_type" | "list_type":
            return "expected a list, each entry starting with `- `"
        case "union_tag_not_found":
            return "each entry needs a `driver`"
        case "union_tag_invalid":
            return f"unknown driver '{problem['ctx']['tag']}'; choose from {problem['ctx']['expected_tags']}"
        case "zoneinfo_str":
            return "unknown time zone; write it like Europe/Paris"
        case _:
            return problem["msg"].removeprefix("Value error, ")
