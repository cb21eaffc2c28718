from typing import NamedTuple

from blas_ext._core import Plan

class Variant(NamedTuple):
    body: str
    type: str
    size: int
    choices: int = 0  # those of a conversion that are compiled in, or 0 for none

class Limits(NamedTuple):
    compute_units: int
    max_group_size: int
    local_memory_bytes: int

class Tuning(NamedTuple):
    group_size: int
    tile_bytes: int
    groups_per_unit: int

class Launch(NamedTuple):
    variant: Variant
    groups: int
    group_size: int
    local_bytes: int
    params: bytes

class Schedule(NamedTuple):
    launches: list[Launch]
    workspace_bytes: int
    cleared_bytes: int

BODIES: tuple[str, ...]
TYPES: tuple[str, ...]
VARIANTS: tuple[Variant, ...]
PARAMS_BYTES: int
TUNING: Tuning

def schedule(
    plan: Plan,
    limits: Limits,
    workspace: int = 0,
    max_groups: int = 0,
    tuning: Tuning | None = None,
) -> Schedule: ...
