"""The list of cases, in named suites. It is the same on every run."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from ..case import Case
from ..spaces import Space
from . import (
    aliasing,
    arrays,
    block_scales,
    conversions,
    norms,
    onemkl,
    peer_grids,
    shapes,
    tensors,
    triangles,
)
from .draw import Draw

_DRAWN: dict[str, Callable[[Draw], Iterator[Case]]] = {
    "copies": arrays.copies,
    "stepped_copies": arrays.stepped_copies,
    "adds": arrays.adds,
    "scalars": arrays.scalars,
    "permuted_axes": arrays.permuted_axes,
    "concatenations": arrays.concatenations,
    "short_joins": arrays.short_joins,
    "vectors_and_numbers": arrays.vectors_and_numbers,
    "empty_shapes": arrays.empty_shapes,
    "narrow_matrices": shapes.narrow_matrices,
    "small_matrices": shapes.small_matrices,
    "ragged_tiles": shapes.ragged_tiles,
    "aligned_tiles": shapes.aligned_tiles,
    "fused_sides": tensors.fused_sides,
    "shared_fastest_axes": tensors.shared_fastest_axes,
    "irregular_sources": tensors.irregular_sources,
    "three_fastest_axes": tensors.three_fastest_axes,
    "square_in_place": aliasing.square_in_place,
    "non_square_in_place": aliasing.non_square_in_place,
    "permuted_in_place": aliasing.permuted_in_place,
    "overlaps": aliasing.overlaps,
    "conversion_pairs": conversions.pairs,
    "conversion_layouts": conversions.layouts,
    "channel_scales": conversions.channel_scales,
    "scales_on_several_axes": block_scales.several_axes,
    "quantized": block_scales.quantized,
    "dequantized": block_scales.dequantized,
    "given_scales": block_scales.given_scales,
    "to_formats": block_scales.to_formats,
    "from_formats": block_scales.from_formats,
    "broadcasts": conversions.broadcasts,
    "byte_orders": conversions.byte_orders,
    "norms": norms.norms,
    "packed_triangles": triangles.packed,
    "expanded_triangles": triangles.expanded,
    "overlapping_triangles": triangles.overlapping,
    "onemkl_triangles": triangles.in_flat_buffers,
    "onemkl_calls": onemkl.single_and_strided,
    "onemkl_shared_memory": onemkl.shared_memory,
    "onemkl_groups": onemkl.groups,
}
_GRIDS = {"portblas_grid": peer_grids.portblas, "onemath_grid": peer_grids.onemath}

SUITES = (*_DRAWN, *_GRIDS, "unguarded")

_FULL_ROUNDS = 4
# Odd, so that a sample does not keep step with the loops over flags.
_SAMPLE_STEP = 9


def suite(name: str, full: bool = False) -> Iterator[Case]:
    if name == "unguarded":
        for other in _DRAWN:
            for case in islice(suite(other, full), 0, None, _SAMPLE_STEP):
                yield replace(case, guarded=False)
    elif name in _GRIDS:
        yield from _GRIDS[name](Draw(name), full)
    else:
        for number in range(_FULL_ROUNDS if full else 1):
            yield from _DRAWN[name](Draw(f"{name} {number}"))


def cases_for(space: Space, full: bool = False, suites: tuple[str, ...] = SUITES) -> list[Case]:
    """The cases for a space, some of which it may be unable to run: see ``Space.cannot_run``.

    NumPy arrays on a queue reach the same kernels as USM arrays do, so they get a sample. Only
    they can be byte-swapped, though.
    """
    step = 1 if space.queue is None or space.memory == "usm" else _SAMPLE_STEP
    first = int(space.memory == "staged")
    return [
        case
        for name in suites
        for case in islice(suite(name, full), first, None, 1 if name == "byte_orders" else step)
    ]
