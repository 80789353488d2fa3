"""The names of vines and views, as they are typed on a phone while walking a row."""

import re
import unicodedata
from collections.abc import Iterable


def spelling(name: str) -> tuple[str, ...]:
    """A key to compare names by: the same for "Spur 01." and "spur1", but not for "row 3.1" and "row 31"."""
    parts = re.findall(r"\d+|\S", unicodedata.normalize("NFKC", name).casefold())
    return tuple(part.lstrip("0") or "0" for part in parts if unicodedata.category(part[0])[0] not in "PC")


def in_row_order(names: Iterable[str]) -> list[str]:
    """Spur 2 comes before spur 10."""
    return sorted(
        names, key=lambda name: ([part.zfill(20) if part.isdigit() else part for part in spelling(name)], name)
    )


def named_alike(names: Iterable[str]) -> dict[str, str]:
    """Each name that is spelt like an earlier one, with that one."""
    firsts: dict[tuple[str, ...], str] = {}
    return {name: first for name in names if (first := firsts.setdefault(spelling(name), name)) != name}


def new_view(latest: str, taken: Iterable[str]) -> str:
    """The name after the highest of those that are numbered like the `latest`. Empty if that has no number."""
    alike = [name for name in taken if _without_numbers(name) == _without_numbers(latest)]
    return _with_next_number(in_row_order([latest, *alike])[-1])


def next_vine(name: str, known: Iterable[str]) -> str:
    """The vine to propose after this one: the next number, or else the next known name. Empty if there is neither."""
    return _with_next_number(name) or _next_known(name, known)


def _without_numbers(name: str) -> list[str]:
    return ["0" if part.isdigit() else part for part in spelling(name)]


def _next_known(name: str, known: Iterable[str]) -> str:
    ordered = [*in_row_order({name, *known}), ""]
    return ordered[ordered.index(name) + 1]


def _with_next_number(name: str) -> str:
    raised, found = re.subn(r"\d+(?=\D*$)", lambda number: str(int(number[0]) + 1).zfill(len(number[0])), name)
    return raised if found else ""
