"""The pages of the manual that are made from the code. `make docs` writes them."""

import ast
import inspect
import json
from enum import EnumType
from itertools import pairwise
from pathlib import Path
from typing import Literal, get_args, get_origin

import typer

from drivers.settings import CameraDriver, Section, Switch, declared
from monitor.cli.main import app
from monitor.config import cameras, lamps
from monitor.config.settings import Config
from monitor.record.exports import TABLES
from monitor.record.glossary import meaning

DOCS = Path(__file__).parents[1] / "docs"
MADE = "This page is made from the code by `make docs`."


def _table(heading, rows):
    cells = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *cells])


def _parameter(parameter):
    is_option = parameter.param_type_name == "option"
    names = [*parameter.opts, *parameter.secondary_opts] if is_option else [parameter.name.upper()]
    words = parameter.help or ""
    kind = parameter.type_descriptor.annotation
    if choices := list(kind) if isinstance(kind, EnumType) else get_args(kind) * (get_origin(kind) is Literal):
        words += f" One of {', '.join(f'`{choice}`' for choice in choices)}."
    if parameter.required:
        words += " Required."
    elif parameter.default not in (None, False, "", (), []):
        words += f" The default is `{parameter.default}`."
    return ", ".join(f"`{name}`" for name in names), words


def _sections(command, name):
    rows = [_parameter(parameter) for parameter in command.params if not parameter.hidden]
    yield from (f"## {name}", command.help.strip(), *[_table(["Argument or option", "Meaning"], rows)] * bool(rows))
    for own, child in getattr(command, "commands", {}).items():
        yield from _sections(child, f"{name} {own}")


def _meanings(section):
    """The docstring under each field, of the class and of its bases."""
    bodies = [ast.parse(inspect.getsource(kind)).body[0].body for kind in section.__mro__ if issubclass(kind, Section)]
    pairs = [pair for body in reversed(bodies) for pair in pairwise(body)]
    return {a.target.id: b.value.value for a, b in pairs if isinstance(a, ast.AnnAssign) and isinstance(b, ast.Expr)}


def _section_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)


def _keys(section, prefix="", inherited=()):
    meanings = _meanings(section)
    for name, field in section.model_fields.items():
        inner = None if name == "switch" else _section_in(field.annotation)
        if name in inherited or name == "driver":
            continue
        if not inner or name in meanings:
            choices = [f"`{one}`" for one in get_args(field.annotation) if get_origin(field.annotation) is Literal]
            default = field.get_default(call_default_factory=True)
            shown = "" if default in (None, (), {}) else "required" if field.is_required() else _as_yaml(default)
            yield (
                f"`{prefix}{field.alias or name}`",
                shown,
                meanings[name] + f" One of {', '.join(choices)}." * bool(choices),
            )
        if inner:
            yield from _keys(inner, f"{prefix}{name}{'[]' * (get_origin(field.annotation) is tuple)}.")


def _as_yaml(value):
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _configuration():
    heading, live = ["Key", "Default", "Meaning"], cameras.LiveCamera
    drivers = {
        "cameras": [*declared(CameraDriver), cameras.FolderSettings, cameras.SimulatedSettings, cameras.ImportedCamera],
        "lamps": [*declared(Switch), lamps.TimerLamp],
    }
    sections = {name: _section_in(field.annotation) for name, field in Config.model_fields.items()}
    sections |= {"cameras": live, "lamps": lamps.LampTiming}
    yield _table(heading, _keys(Config, inherited=[name for name, section in sections.items() if section]))
    for name, section in sorted(one for one in sections.items() if one[1]):
        is_list = get_origin(Config.model_fields[name].annotation) is tuple
        yield f"## {name}" + "\n\nThis is a list, and each entry has these keys." * is_list
        yield _table(heading, _keys(section))
        for driver in drivers.get(name, ()):
            (word,) = get_args(driver.model_fields["driver"].annotation)
            rows = list(_keys(driver, inherited=section.model_fields.keys() - inspect.get_annotations(driver).keys()))
            yield f"### {name} with `driver: {word}`\n\n{_meanings(driver)['driver']}"
            yield from [_table(heading, rows)] * bool(rows)


def pages():
    commands = _sections(typer.main.get_command(app), "vinepulse")
    tables = (
        f"## {name}\n\n{table.contents.rstrip('.')}.\n\n"
        + _table(["Column", "Meaning"], [(f"`{column}`", meaning(name, column)) for column in table.columns])
        for name, table in TABLES.items()
    )
    parts = {
        "options.md": ["# Every command and option", f"{MADE} [Commands](commands.md) says more.", *commands],
        "keys.md": ["# Every key", f"{MADE} [Configuration](configuration.md) explains the file.", *_configuration()],
        "columns.md": [
            "# Every table and column",
            f"{MADE} See also [Stored data](data.md#csv-tables).",
            *tables,
        ],
    }
    return {DOCS / name: "\n\n".join(own) + "\n" for name, own in parts.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
