"""One bunch's index: the pooled level, less the light's bias, carried across changes of model."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from monitor.tracking import pooling
from monitor.tracking.history import IndexHistory, expected_level_pct, noise_pct
from monitor.tracking.light_bias import estimate_bias_pct
from monitor.tracking.pooling import Pool, PooledLevel, Sizes

_LEAST_SD_PCT = 0.01  # of one berry, so that none has infinite weight


@dataclass(frozen=True)
class IndexState:
    pool: Pool = field(default_factory=lambda: Pool.unmeasured(np.empty(0, np.int64)))
    history: IndexHistory = field(default_factory=IndexHistory.empty)
    light_bias_pct: float = 0.0
    started_h: float = 0.0
    model: str = ""  # that measured the latest photo
    previous_model: str = ""


@dataclass(frozen=True)
class IndexPhoto:
    """What the index needs of one photo."""

    time_h: float
    sizes: Sizes
    model: str
    remembered: NDArray[np.int64]  # every identity still worth keeping
    spacing_pct: float
    recent_lights: dict[float, bool]  # by time: whether each recent photo is now thought to be in the second light
    former_sizes: Sizes | None = None  # the same photo as the series' present model measured it


@dataclass(frozen=True)
class IndexPoint:
    index_pct: float
    noise_pct: float
    berries: int


def advance_index(
    state: IndexState, photo: IndexPhoto, may_restart: bool
) -> tuple[IndexState, IndexPoint, bool] | None:
    """The new state, the photo's index, and whether that is carried over rather than measured.

    None if no berry links the photo to the earlier ones, unless the index may restart from its last value.
    """
    history, sizes = state.history, photo.sizes
    if not len(sizes.identities):
        return None
    if not len(history):
        state = replace(state, started_h=photo.time_h)
    earlier_labels = zip(history.time_h, history.second_light, strict=True)
    relabelled = [photo.recent_lights.get(time_h, second_light) for time_h, second_light in earlier_labels]
    history = replace(history, second_light=np.array(relabelled, bool))
    elapsed_h = max(photo.time_h - history.time_h[-1], 0) if len(history) else 0
    pool = pooling.age(state.pool, photo.remembered, elapsed_h / 24)
    bias_now = state.light_bias_pct * sizes.second_light

    def expected_pct() -> float:
        return bias_now + (expected_level_pct(history, photo.time_h, state.light_bias_pct) if len(history) else 0)

    new_model = photo.model not in (state.model, state.previous_model)
    former = pooling.read_level(pool, photo.former_sizes) if photo.former_sizes else None
    if photo.model != state.model:
        pool = pooling.swap_model(pool, known_before=not new_model)
        state = replace(state, model=photo.model, previous_model=state.model)
    level = pooling.read_level(pool, sizes)
    restarted = level is None
    if level is None:
        if len(history) and not may_restart:
            return None
        sd_pct = float(np.sum(np.maximum(sizes.sd_pct, _LEAST_SD_PCT) ** -2) ** -0.5)
        level = PooledLevel(expected_pct(), sd_pct, berries=len(sizes.sd_pct))
    elif new_model or former:  # the step between the models is not growth
        value_pct = former.value_pct if former else expected_pct()
        pool = pooling.absorb_model_step(pool, level.value_pct - value_pct)
        level = replace(level, value_pct=value_pct)

    stretch = history.stretch[-1] + (restarted or new_model) if len(history) else 0
    carried_over = restarted and len(history) > 0
    history = history.with_photo(
        time_h=photo.time_h,
        level_pct=level.value_pct,
        sd_pct=level.sd_pct,
        spacing_pct=photo.spacing_pct,
        second_light=sizes.second_light,
        stretch=stretch,
    )
    bias = estimate_bias_pct(history, state.light_bias_pct, photo.time_h - state.started_h)
    state = replace(state, pool=pooling.learn(pool, sizes, level.value_pct), history=history, light_bias_pct=bias)
    point = IndexPoint(level.value_pct - bias * sizes.second_light, noise_pct(history, bias), level.berries)
    return state, point, carried_over
