"""A digest of the code that derives the record, so that nobody has to remember to raise a version number."""

import re
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

# The modules that write the record's tables. All that they import is found from here.
DERIVING_MODULES = (
    "monitor.record.doubts",
    "monitor.record.berries.tracking",
    "monitor.record.berries.days",
    "monitor.record.buds.marks",
    "monitor.record.buds.counts",
)
_ROOT = Path(__file__).parents[2]
# Every command pays for this search, and parsing the files would take many times as long.
_IMPORT = re.compile(r"from (monitor[\w.]*) import (\([^)]*\)|[\w, ]*)")


@cache
def code_version() -> int:
    """A checksum of `deriving_sources`. It is positive and below 2**31, to fit SQLite's `user_version`."""
    sources = deriving_sources()
    return zlib.crc32("".join(sources[module] for module in sorted(sources)).encode()) >> 1 or 1


def deriving_sources() -> dict[str, str]:
    """The text of `DERIVING_MODULES`, and of every module of `monitor` that they import, however indirectly."""
    sources: dict[str, str] = {}
    waiting = set(DERIVING_MODULES)
    while waiting:
        module = waiting.pop()
        sources[module] = _path(module).with_suffix(".py").read_text(encoding="utf-8")
        waiting |= set(_imports(sources[module])) - sources.keys()
    return sources


def _imports(source: str) -> Iterator[str]:
    for origin, names in _IMPORT.findall(source):
        if _is_package(origin):
            yield from (f"{origin}.{name.split()[0]}" for name in names.strip("()").split(",") if name.strip())
        else:
            yield origin


@cache
def _is_package(module: str) -> bool:
    return _path(module).is_dir()


def _path(module: str) -> Path:
    return _ROOT.joinpath(*module.split("."))
