"""Packing, unpacking and mirroring float64 triangles, beside PySCF. Each side is given `out`."""

from collections.abc import Iterator
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from bench.contenders import Entry
from bench.jobs.loops import Loop
from bench.problem import Answer, filled

_SHAPES = [
    (2500, 2500),
    (4000, 4000),
    (5003, 5003),
    (40_000, 9, 9),
    (4000, 30, 30),
    (20_000, 24, 24),
    (2000, 58, 58),
    (400, 114, 114),
]


class _Written(Answer):
    """Expects what is right, in the output, which starts as zeros or as a third array."""

    def reset(self) -> None:
        _, memory, *start = self.expected
        memory[...] = start[0] if start else 0

    def is_solved(self, returned: Any) -> bool:
        return bool(np.array_equal(*self.expected[:2]))


def triangles(bx: ModuleType, toy: bool) -> Iterator[Loop]:
    from pyscf import lib  # which brings its own OpenMP, so no other job loads it

    for shape in [(20, 20)] if toy else _SHAPES:
        rows, cols = np.tril_indices(shape[-1])
        packed = filled((*shape[:-2], rows.size), "float64")
        full, square, vector = np.empty(shape), np.empty(shape), np.empty_like(packed)
        full[..., rows, cols] = full[..., cols, rows] = packed
        jobs: list[Any] = [
            (
                _Written("pack", (packed, vector)),
                partial(bx.pack_triangle, full, out=vector),
                partial(lib.pack_tril, full, out=vector),
            ),
            (
                _Written("unpack", (full, square)),
                partial(bx.unpack_triangle, packed, fill="symmetric", out=square),
                partial(lib.unpack_tril, packed, out=square),
            ),
            (
                _Written("mirror", (full, square, np.tril(full))),
                partial(bx.expand_triangle, square, fill="symmetric", out=square),
                partial(lib.hermi_triu, square),
            ),
        ]
        for answer, ours, theirs in jobs[: 3 if len(shape) == 2 else 2]:  # PySCF mirrors no batch
            rivals = {"PySCF": [Entry("PySCF", theirs, answer)]}
            if bx._core.has_sycl and not toy:
                rivals["the queue"] = [Entry("queue", partial(ours, queue="cpu"), answer)]
            name = f"{answer.name} {' x '.join(map(str, shape))}"
            yield Loop(name, Entry(answer.name, ours, answer), rivals)
