"""Doubts an outline that its berry's own history contradicts.

An outline that takes a shadow or a neighbour for the edge can look sure of itself. But berries do not jump against
their bunch, unless they split or are uncovered, and then they stay so.

The pool's offsets cannot serve as that history. They are slow on purpose, and learn nothing from a surprising reading,
so a berry that shrivels would soon seem to have jumped. This memory follows each believed reading halfway.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from monitor.measure.berries import Berries
from monitor.values import Array, join_rows, median, take_rows

_JUMP_PCT = 3.2  # two trusted readings in a row then differ by under 5 %
_OWN_PCT_PER_H = 10 / 24  # how fast a berry may shrivel or outgrow its bunch while it is not seen
_MOST_CREDIT_H = 24  # a wrong outline comes and goes with the light, so it does not last a whole day
_GAIN = 0.5  # share of the way that the expected size moves towards a believed reading
_GAIN_H = 2  # after a longer wait, it moves as if there had been a reading every so many hours
_LEAST_KNOWN_BERRIES = 3  # in view; fewer cannot show what the bunch as a whole did


@dataclass(frozen=True)
class SizeMemory:
    """What each berry should read, in 100 ln(area), if its bunch is as in the last photo."""

    identities: Array
    expected_pct: Array
    last_residual_pct: Array  # of its latest reading
    credit_h: Array  # how much longer the expected size has been seen than contradicted
    unread_h: Array  # since its latest trusted reading

    @classmethod
    def start(cls, identities: NDArray[np.int64], size_pct: Array) -> Self:
        return cls(identities, size_pct, *np.zeros((3, len(identities))))


def find_jumps(
    memory: SizeMemory | None,
    berries: Berries,
    identities: NDArray[np.int64],
    remembered: NDArray[np.int64],
    elapsed_h: float,
) -> tuple[SizeMemory, NDArray[np.bool_]]:
    """The memory after this photo, and which of its trusted berries have jumped. It keeps only the `remembered`."""
    size_pct, jumped = 100 * np.log(berries.area_px2), np.zeros(len(berries), bool)
    read = berries.trusted & np.isin(identities, remembered)
    if memory is None:
        return SizeMemory.start(identities[read], size_pct[read]), jumped
    memory = take_rows(memory, np.isin(memory.identities, remembered))
    _, rows, berry_rows = np.intersect1d(memory.identities, np.where(read, identities, -1), return_indices=True)
    if len(rows) < _LEAST_KNOWN_BERRIES:
        return SizeMemory.start(identities[read], size_pct[read]), jumped

    bunch_change_pct = median(size_pct[berry_rows] - memory.expected_pct[rows])
    expected_pct = memory.expected_pct + bunch_change_pct
    unread_h = memory.unread_h + elapsed_h
    residual_pct = size_pct[berry_rows] - expected_pct[rows]
    limit_pct = np.maximum(_JUMP_PCT, _OWN_PCT_PER_H * unread_h[rows])
    surprising = np.abs(residual_pct) > limit_pct

    # A berry has really changed if it reads the same way again, and has used up the credit of its old size.
    credit_h, last_residual_pct = memory.credit_h.copy(), memory.last_residual_pct.copy()
    credit_h[rows] = np.clip(credit_h[rows] + np.where(surprising, -elapsed_h, elapsed_h), 0, _MOST_CREDIT_H)
    as_last_time = np.abs(residual_pct - last_residual_pct[rows]) <= limit_pct
    has_changed = surprising & as_last_time & (credit_h[rows] == 0)
    jumped[berry_rows] = surprising & ~has_changed

    usual_gain = 1 - (1 - _GAIN) ** np.maximum(unread_h[rows] / _GAIN_H, 1)
    change_pct = residual_pct * np.select([has_changed, surprising], [1, 0], usual_gain)
    expected_pct[rows] += change_pct
    last_residual_pct[rows] = residual_pct - change_pct
    unread_h[rows] = 0

    new = read & ~np.isin(identities, memory.identities)
    memory = SizeMemory(memory.identities, expected_pct, last_residual_pct, credit_h, unread_h)
    return join_rows(memory, SizeMemory.start(identities[new], size_pct[new])), jumped
