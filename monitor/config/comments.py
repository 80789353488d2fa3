"""Takes the comments out of a YAML text, and puts them back once its settings have been changed.

ruamel.yaml's own round trip does not do for a file that the grower also edits. It drops comments in brackets or in a
replaced value, adds a key below the comments of the next section, and indents every block alike.
"""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

import yaml


class _Line(NamedTuple):
    above: list[str]  # the comments and blank lines before it
    code: str
    beside: str  # the comment at its end, with the spaces before that


_NO_LINE = _Line([], "", "")


def without_comments(text: str) -> str:
    lines, _ = _split(text)
    return "".join(f"{line.code}\n" for line in lines)


def with_comments_of(text: str, changed: str) -> list[str]:
    """The lines of `changed`, which has no comments, with the comments and the indentation of `text`."""
    lines, ending = _split(text)
    # In a file of comments only, the first paragraph is its heading, and stays first.
    heading = [] if lines else ending[: [*ending, ""].index("") + 1]
    return [*heading, *_merged(lines, changed.splitlines()), *ending[len(heading) :]]


def _split(text: str) -> tuple[list[_Line], list[str]]:
    """Each line of settings with its comments, and the comments that end the file."""
    ends = (token.end_mark for token in yaml.scan(text) if isinstance(token, yaml.ScalarToken))
    last_value_ends = {end.line: end.column for end in ends if end}  # a value may hold a #
    lines, above = [], list[str]()
    for number, line in enumerate(re.split("\r\n?|\n", text)):
        start = last_value_ends.get(number, 0)
        code = (line[:start] + line[start:].partition("#")[0]).rstrip()
        if code in ("", "---", "..."):
            above.append(line)
        else:
            lines.append(_Line(above, code, beside=line[len(code) :]))
            above = []
    return lines, above


def _paired(lines: list[_Line], changed: list[str]) -> Iterator[tuple[_Line, str]]:
    """Each old line with the new one that takes its place. Where one of them is missing, it is empty."""
    old_words = [tuple(line.code.split()) for line in lines]
    new_words = [tuple(line.split()) for line in changed]
    for _, start, end, new_start, new_end in SequenceMatcher(None, old_words, new_words, autojunk=False).get_opcodes():
        for old, new in zip_longest(lines[start:end], changed[new_start:new_end]):
            yield old or _NO_LINE, new or ""


def _merged(lines: list[_Line], changed: list[str]) -> Iterator[str]:
    """Keeps each unchanged line as it was typed, and moves the others to the file's own columns."""
    shifts = {0: 0}  # for each open block, by its depth: how much further the file indents it than `changed` does
    for old, new in _paired(lines, changed):
        yield from old.above
        same_key = bool(new) and old.code.split()[:1] == new.split()[:1]
        if old.beside.strip() and not same_key:  # what it explained is gone, so it gets a line of its own
            yield " " * _column(old.code) + old.beside.strip()
        if not new:
            continue
        depth = _column(new) + new.lstrip().startswith("- ")  # a list may stand in its key's column
        shifts = {known: shift for known, shift in shifts.items() if known <= depth}
        if same_key:  # the first line of a block places the rest
            shifts.setdefault(depth, _column(old.code) - _column(new))
        moved = " " * (_column(new) + shifts[max(shifts)]) + new.lstrip()
        code = old.code if old.code.split() == new.split() else moved
        yield code + old.beside if same_key else code


def _column(line: str) -> int:
    return len(line) - len(line.lstrip())
