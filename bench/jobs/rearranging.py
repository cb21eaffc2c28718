"""Permuting in place, stacking and flipping."""

import importlib
import importlib.util
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from types import ModuleType
from typing import Any

import numpy as np
import torch

from bench.contenders import Entry
from bench.jobs.loops import Loop
from bench.problem import Answer, Array, filled

_VOLUMES = [
    ("uint16", (401, 503, 283), None),
    ("float32", (512, 384, 160), None),
    ("uint8", (4000, 6001, 3), (2, 0, 1)),
    ("float32", (61, 67, 71, 73), (2, 0, 3, 1)),
    ("float64", (23, 19, 29, 31, 27), (3, 1, 4, 0, 2)),
    ("float32", (11, 13, 15, 17, 19, 21), None),
]
_STACKS = [
    ("uint8", (1080, 1920), 3, -1),
    ("uint8", (480, 640), 4, -1),
    ("uint8", (224, 224), 3, -1),
    ("float32", (1080, 1920), 3, -1),
    ("float32", (20_000, 1), 40, -1),
    ("uint8", (224, 224, 3), 32, 0),
    ("float32", (64,), 3000, 0),
]


class _InPlace(Answer):
    def reset(self) -> None:
        memory, original = self.expected[1:]
        memory[...] = original

    def is_solved(self, returned: Any) -> bool:
        return bool(np.array_equal(returned, self.expected[0]))


def _if_installed(name: str) -> Any:
    return importlib.util.find_spec(name) and importlib.import_module(name)


def in_place(bx: ModuleType, toy: bool) -> Iterator[Loop]:
    """The first rival is `transpose` into a given `out`, once for each exchange."""
    fastremap = _if_installed("fastremap")
    for dtype, shape, axes in [("float32", (5, 6, 7), None)] if toy else _VOLUMES:
        original = filled(shape, dtype)
        a, expected = original.copy(), original.transpose(axes).copy()
        plan = bx.explain(bx.itranspose, a, axes)
        share = plan.scratch_bytes / a.nbytes
        name = f"{dtype} {shape}, axes {axes}: {plan.launches} exchanges, {share:.1%} extra"
        answer = _InPlace(name, (expected, a, original))
        apart = partial(bx.transpose, original, axes, out=np.empty_like(expected))
        each = Entry("transpose", partial(_repeat, apart, plan.launches), Answer(name, expected))
        rivals = {"transposes with out": [each]}
        if fastremap and len(shape) == 3 and axes is None:
            rivals["fastremap"] = [Entry("in place", partial(_reverse, fastremap, a), answer)]
        yield Loop(name, Entry("itranspose", partial(bx.itranspose, a, axes), answer), rivals)


def _repeat(call: Callable[[], Array], times: int) -> Array:
    return [call() for _ in range(times)][-1]


def _reverse(fastremap: Any, a: Array) -> Any:
    return fastremap.asfortranarray(a).T


def stacks(bx: ModuleType, toy: bool) -> Iterator[Loop]:
    cv2 = _if_installed("cv2")
    for dtype, shape, count, axis in [("uint8", (30, 40), 3, -1)] if toy else _STACKS:
        arrays = [filled(shape, dtype, seed % 5) for seed in range(count)]
        tensors = [*map(torch.from_numpy, arrays)]
        answer = Answer(f"{count} of {dtype} {shape}, axis {axis}", np.stack(arrays, axis))
        of_tensors = Answer(answer.name, torch.from_numpy(answer.expected))
        rivals = {
            "NumPy": [Entry("stack", partial(np.stack, arrays, axis), answer)],
            "PyTorch": [Entry("stack", partial(torch.stack, tensors, axis), of_tensors)],
        }
        if cv2 and axis == -1:
            rivals["OpenCV"] = [Entry("merge", partial(cv2.merge, arrays), answer)]
        yield Loop(answer.name, Entry("stack", partial(bx.stack, arrays, axis), answer), rivals)


def columns(bx: ModuleType, toy: bool) -> Iterator[Loop]:
    """A table's 32 columns, of four dtypes, become a float32 matrix."""
    for rows in [200] if toy else [2_000, 50_000, 1_000_000]:
        whole = [filled((rows,), "uint8", seed) for seed in range(32)]
        mixed = [each.astype(("f8", "f4", "i4", "i8")[i % 4]) for i, each in enumerate(whole)]
        answer = Answer(f"{rows} rows", np.stack(whole, 1).astype("f4"))

        def ours(pieces: list[Array], answer: Answer = answer) -> Entry:
            return Entry("stack", partial(bx.stack, pieces, 1, dtype="f4"), answer)

        rivals = {
            f"all {dtype}": [ours([each.astype(dtype) for each in whole])]
            for dtype in ("float32", "float64")
        }
        usual = partial(np.stack, mixed, 1, dtype="f4", casting="unsafe")
        yield Loop(answer.name, ours(mixed), rivals | {"NumPy": [Entry("stack", usual, answer)]})


def flips(bx: ModuleType, toy: bool) -> Iterator[Loop]:
    if not (cv2 := _if_installed("cv2")):
        return
    ways: dict[str, tuple[int, Any, Any, int]] = {
        "mirrored": (3, np.s_[:, ::-1], cv2.flip, 1),
        "BGR to RGB": (3, np.s_[..., ::-1], cv2.cvtColor, cv2.COLOR_BGR2RGB),
        "BGRA to RGB": (4, np.s_[..., 2::-1], cv2.cvtColor, cv2.COLOR_BGRA2RGB),
    }
    sides = [(30, 40)] if toy else [(256, 256), (720, 1280)]
    for dtype, shape, name in product(["uint8", "uint16", "float32"], sides, ways):
        channels, index, theirs, code = ways[name]
        image = filled((*shape, channels), dtype)
        answer = Answer(f"{dtype} {shape}, {name}", image[index].copy())
        rivals = {"OpenCV": [Entry(theirs.__name__, partial(theirs, image, code), answer)]}
        ours = Entry("omatcopy", partial(bx.omatcopy, image[index]), answer)
        yield Loop(answer.name, ours, rivals)
