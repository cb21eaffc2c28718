"""Each routine's definition: which cells are read and which are written, by index.

A definition takes the routine's own arguments, with each array as a ``View``.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .case import Array, Case, Scalar, Scale, View, cells


class Cells(NamedTuple):
    buffer: str
    positions: Array


class Read(NamedTuple):
    scalar: complex | Scalar | Scale | View
    source: Cells | complex
    conjugate: bool = False


class Assignment(NamedTuple):
    target: Cells
    reads: list[Read]


# The buffer that stands for a result which the routine allocates, in C order.
RESULT = "result"
SCALES = "scales of the result"
IN_PLACE = ("imatcopy", "itranspose")


def assignments(case: Case) -> list[Assignment]:
    layout, _, name = case.routine.rpartition(".")
    if not layout:
        arguments = {key: value for key, value in case.arguments.items() if key != "dtype"}
        return _ARRAY_LEVEL[name](**arguments)
    if name.endswith("_group"):
        return _group(layout, name.partition("_")[0], **case.arguments)
    return [_ONEMKL_LEVEL[name.partition("_")[0]](layout, **case.arguments)]


def _all(view: View) -> Cells:
    return Cells(view.buffer, cells(view.offset, view.shape, view.strides))


def _op(scalar: complex | Scalar | Scale, source: Cells, trans: str) -> Read:
    index = source.positions.swapaxes(-2, -1) if trans.upper() in "TC" else source.positions
    return Read(scalar, Cells(source.buffer, index), trans.upper() in "CR")


def _target(out: View | None, shape: tuple[int, ...]) -> Cells:
    return _all(out) if out else Cells(RESULT, np.arange(np.prod(shape, dtype=int)).reshape(shape))


def _assign(out: View | None, *reads: Read) -> list[Assignment]:
    arrays = [read.source for read in reads if isinstance(read.source, Cells)]
    shape = np.broadcast_shapes(*(source.positions.shape for source in arrays))
    return [Assignment(_target(out, shape), list(reads))]


def _omatcopy(
    a: View, trans: str = "N", alpha: Any = 1, out: View | None = None, order: str = "C"
) -> list[Assignment]:
    return _assign(out, _op(alpha, _all(a), trans))


def _omatcopy2(
    a: View,
    trans: str = "N",
    alpha: Any = 1,
    stridea: Any = 1,
    strideb: Any = 1,
    out: View | None = None,
    order: str = "C",
) -> list[Assignment]:
    def stepped(view: View, stride: Any) -> Cells:
        row, column = stride if isinstance(stride, tuple) else (1, stride)
        return Cells(view.buffer, _all(view).positions[..., ::row, ::column])

    read = _op(alpha, stepped(a, stridea), trans)
    return [Assignment(stepped(out, strideb), [read])] if out else _assign(None, read)


def _omatadd(
    a: View,
    b: View | complex | None = None,
    transa: str = "N",
    transb: str = "N",
    alpha: Any = 1,
    beta: Any = 1,
    out: View | None = None,
    order: str = "C",
) -> list[Assignment]:
    second = []
    if isinstance(b, View):
        second = [_op(beta, _all(b), transb)]
    elif b is not None:
        second = [Read(beta, b, transb.upper() == "R")]
    return _assign(out, _op(alpha, _all(a), transa), *second)


def _norm(ord: object = "fro", **operands: Any) -> list[Assignment]:
    """The sum whose norm is wanted. A vector is a column."""
    for name, view in operands.items():
        if isinstance(view, View) and len(view.shape) == 1:
            operands[name] = replace(view, shape=(*view.shape, 1), strides=(*view.strides, 0))
    return _omatadd(**operands)


def _in_place(a: View, shape: tuple[int, ...], read: Read) -> list[Assignment]:
    in_memory_order = a.offset + np.arange(np.prod(shape, dtype=int))
    c_ordered = np.array_equal(_all(a).positions.ravel(), in_memory_order)
    stored = in_memory_order.reshape(shape, order="C" if c_ordered else "F")
    return [Assignment(Cells(a.buffer, stored), [read])]


def _imatcopy(a: View, trans: str = "N", alpha: Any = 1) -> list[Assignment]:
    read = _op(alpha, _all(a), trans)
    shape = (*a.shape[:-2], *_turned(trans, *a.shape[-2:]))
    return [Assignment(_all(a), [read])] if shape == a.shape else _in_place(a, shape, read)


def _itranspose(a: View, axes: Any = None) -> list[Assignment]:
    positions = _all(a).positions.transpose(axes)
    return _in_place(a, positions.shape, Read(1, Cells(a.buffer, positions)))


def _transpose(
    a: View, axes: Any = None, alpha: Any = 1, out: View | None = None, order: str = "C"
) -> list[Assignment]:
    return _assign(out, Read(alpha, Cells(a.buffer, _all(a).positions.transpose(axes))))


def _concatenate(
    arrays: list[View], axis: int | None = 0, out: View | None = None, order: str = "C"
) -> list[Assignment]:
    pieces = [
        _all(view).positions.ravel() if axis is None else _all(view).positions for view in arrays
    ]
    along = axis or 0
    target = _target(out, np.concatenate(pieces, along).shape)
    slots = np.split(
        target.positions, np.cumsum([piece.shape[along] for piece in pieces[:-1]], dtype=int), along
    )
    return [
        Assignment(Cells(target.buffer, slot), [Read(1, Cells(view.buffer, piece))])
        for view, piece, slot in zip(arrays, pieces, slots, strict=True)
    ]


def _stack(arrays: list[View], axis: int = 0, **rest: Any) -> list[Assignment]:
    at = axis % (len(arrays[0].shape) + 1)

    def with_axis(view: View) -> View:
        shape, strides = ((*each[:at], 1, *each[at:]) for each in (view.shape, view.strides))
        return replace(view, shape=shape, strides=strides)

    return _concatenate([with_axis(view) for view in arrays], axis, **rest)


def _stored(
    layout: str,
    flat: View | None,
    shape: tuple[int, int],
    ld: int,
    step: int = 1,
    batch_size: int = 1,
    batch_stride: int = 0,
) -> Cells:
    """Element (i, j) of matrix k, in flat memory. An operand that is None is never read."""
    flat = flat or View("", (), ())
    strides = (step, ld) if layout == "column_major" else (ld, step)
    return Cells(flat.buffer, cells(flat.offset, (batch_size, *shape), (batch_stride, *strides)))


def _turned(trans: str, m: int, n: int) -> tuple[int, int]:
    return (n, m) if trans.upper() in "TC" else (m, n)


def _onemkl_omatcopy(
    layout: str,
    trans: str,
    m: int,
    n: int,
    alpha: Any,
    a: View | None,
    lda: int,
    b: View,
    ldb: int,
    stridea: int = 1,
    strideb: int = 1,
    stride_a: int = 0,
    stride_b: int = 0,
    batch_size: int = 1,
) -> Assignment:
    source = _stored(layout, a, (m, n), lda, stridea, batch_size, stride_a)
    target = _stored(layout, b, _turned(trans, m, n), ldb, strideb, batch_size, stride_b)
    return Assignment(target, [_op(alpha, source, trans)])


def _onemkl_imatcopy(layout: str, ab: View, stride: int = 0, **rest: Any) -> Assignment:
    return _onemkl_omatcopy(layout, a=ab, b=ab, stride_a=stride, stride_b=stride, **rest)


def _onemkl_omatadd(
    layout: str, m: int, n: int, c: View, ldc: int, batch_size: int = 1, **rest: Any
) -> Assignment:
    reads = []
    for name, scalar in ("a", "alpha"), ("b", "beta"):
        trans, ld, stride = rest[f"trans{name}"], rest[f"ld{name}"], rest.get(f"stride_{name}", 0)
        source = _stored(layout, rest[name], _turned(trans, m, n), ld, 1, batch_size, stride)
        reads.append(_op(rest[scalar], source, trans))
    target = _stored(layout, c, (m, n), ldc, 1, batch_size, rest.get("stride_c", 0))
    return Assignment(target, reads)


def _group(layout: str, name: str, group_size: list[int], **lists: list[Any]) -> list[Assignment]:
    group_of_matrix = [group for group, size in enumerate(group_size) for _ in range(size)]
    result = []
    for matrix, group in enumerate(group_of_matrix):
        entries = {
            key: entry[matrix if key in ("a", "b", "c", "ab") else group]
            for key, entry in lists.items()
        }
        result.append(_ONEMKL_LEVEL[name](layout, **entries))
    return result


_ARRAY_LEVEL: dict[str, Callable[..., list[Assignment]]] = {
    "omatcopy": _omatcopy,
    "omatcopy2": _omatcopy2,
    "omatadd": _omatadd,
    "imatcopy": _imatcopy,
    "transpose": _transpose,
    "concatenate": _concatenate,
    "stack": _stack,
    "itranspose": _itranspose,
    "norm": _norm,
}

_ONEMKL_LEVEL: dict[str, Callable[..., Assignment]] = {
    "omatcopy": _onemkl_omatcopy,
    "omatcopy2": _onemkl_omatcopy,
    "imatcopy": _onemkl_imatcopy,
    "omatadd": _onemkl_omatadd,
}
