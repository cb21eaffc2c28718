"""The GPU family's kernels and launches, as Python sees them."""

from typing import NamedTuple

from blas_ext import _core


class Variant(NamedTuple):
    body: str
    type: str
    size: int
    choices: int = 0


class Limits(NamedTuple):
    compute_units: int
    max_group_size: int
    local_memory_bytes: int


class Tuning(NamedTuple):
    group_size: int
    block_bytes: int
    groups_per_unit: int


class Launch(NamedTuple):
    variant: Variant
    groups: int
    group_size: int
    local_bytes: int
    params: bytes


VARIANTS = tuple(Variant(*each) for each in _core.GPU_VARIANTS)
PARAMS_BYTES = _core.GPU_PARAMS_BYTES
TUNING = Tuning(*_core.GPU_TUNING)

tuning = TUNING  # what launches use, which a sweep may change
