"""Frozen dataclasses of arrays: their rows and medians, and their JSON, which is exact to the bit."""

import base64
import io
import math
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator, TypeAdapter

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Value = TypeVar("Value")
Table = TypeVar("Table", bound="DataclassInstance")


def _encode(array: NDArray[Any]) -> str:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return base64.b64encode(buffer.getvalue()).decode()


def _decode(text: str) -> Any:
    return np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False)


Array = Annotated[NDArray[Any], PlainValidator(_decode), PlainSerializer(_encode)]


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def dump(value: object) -> str:
    kind: type = type(value)
    return _adapter(kind).dump_json(value).decode()


def load(kind: type[Value], text: str) -> Value:
    key: type = kind
    value: Value = _adapter(key).validate_json(text, extra="forbid")
    return value


def median(values: NDArray[Any] | Sequence[float]) -> float:
    """As `np.median` of one column, which takes ten times as long for a bunch's few berries."""
    ordered, count = np.sort(values), len(values)
    if not count or math.isnan(ordered[-1]):
        return math.nan
    return float(ordered[(count - 1) // 2] + ordered[count // 2]) / 2


def take_rows(table: Table, rows: NDArray[Any] | slice) -> Table:
    """Some rows of a dataclass of parallel arrays."""
    return replace(table, **{column.name: getattr(table, column.name)[rows] for column in fields(table)})


def join_rows(first: Table, second: Table) -> Table:
    """Two dataclasses of parallel arrays, end to end."""
    names = [column.name for column in fields(first)]
    return replace(first, **{name: np.concatenate([getattr(first, name), getattr(second, name)]) for name in names})
