"""The array-level routines as jobs: each checks its arguments and builds views."""

import math
import numbers
from collections.abc import Iterable
from typing import Any, NamedTuple

from numpy.exceptions import AxisError
from numpy.lib.array_utils import normalize_axis_tuple

from blas_ext._arrays.operands import (
    broadcast_matrices,
    output_for,
    require_matrix,
    take_operands,
    take_output,
)
from blas_ext._engine.backend import Backend
from blas_ext._engine.job import Assignment, Job, Reduction, Term
from blas_ext._engine.overlap import may_share
from blas_ext._engine.view import Shape, View, dense_strides
from blas_ext._flags import INT64_MAX, Order, read_integer, read_order, read_trans
from blas_ext._operands.intake import Array
from blas_ext._operands.results import allocate_like, reshape_in_place
from blas_ext._operands.scalars import Scalar, check_scalars, is_pure_move, read_scalar
from blas_ext._operands.together import choose_backend, common_dtype, make_terms

_NORMS = {
    "fro": Reduction.SQUARES,
    "max": Reduction.LARGEST,
    1: Reduction.COLUMN_SUMS,
    math.inf: Reduction.ROW_SUMS,
}

_NO_STEPS = (1, 1)


class _Call(NamedTuple):
    inputs: list[Array]
    target: Array | None
    scalars: list[Scalar]
    backend: Backend


def _take_call(
    inputs: dict[str, Any],
    scalars: dict[str, Any],
    out: object,
    queue: object,
    reduces: bool = False,
) -> _Call:
    factors = {name: read_scalar(value, name) for name, value in scalars.items()}
    values = list(factors.values())
    arrays, target = take_operands(inputs, out, reduces or not is_pure_move(values))
    operands = [*arrays, target] if target else arrays
    backend = choose_backend(queue, operands, values)
    dtype = common_dtype(operands)
    if reduces and not dtype.is_floating:
        raise TypeError(f"a has dtype {dtype.name}, but a norm needs floating-point data")
    check_scalars(factors, dtype)
    return _Call(arrays, target, values, backend)


def _stepped(view: View, steps: tuple[int, int]) -> View:
    """``view[..., ::steps[0], ::steps[1]]``."""
    if steps == _NO_STEPS:
        return view
    extents = [-(-extent // step) for extent, step in zip(view.shape[-2:], steps, strict=True)]
    strides = [
        stride * step if extent > 1 else stride
        for stride, step, extent in zip(view.strides[-2:], steps, extents, strict=True)
    ]
    return view.restrided((*view.shape[:-2], *extents), (*view.strides[:-2], *strides))


def _sum(
    call: _Call,
    flags: dict[str, object],
    out: View | None = None,
    steps: tuple[int, int] = _NO_STEPS,
) -> tuple[Shape, tuple[Term, ...]]:
    """The shape and terms of alpha*op(a) + beta*op(b). The batch broadcasts to `out`'s too."""
    views, conjugates = [], []
    for array, (name, trans) in zip(call.inputs, flags.items(), strict=True):
        operation = read_trans(trans, name)
        require_matrix(array.name, array.view.shape)
        view = _stepped(array.view, steps)
        views.append(view.transposed() if operation.transposes else view)
        conjugates.append(operation.conjugates)
    shape = broadcast_matrices(
        [array.name for array in call.inputs], [view.shape for view in views]
    )
    if out is not None and out.shape != shape:
        if not _broadcasts_to(shape, out.shape):
            raise ValueError(f"out has room for shape {out.shape}, but the result's is {shape}")
        shape = out.shape
    broadcast = [view.broadcast(shape) for view in views]
    return shape, make_terms(zip(broadcast, call.scalars, conjugates, strict=True))


def _broadcasts_to(shape: Shape, target: Shape) -> bool:
    batch = zip(reversed(shape[:-2]), reversed(target[:-2]), strict=False)
    return (
        len(shape) <= len(target)
        and shape[-2:] == target[-2:]
        and all(m in (1, n) for m, n in batch)
    )


def _assign_sum(
    call: _Call,
    flags: dict[str, object],
    order: Order,
    read_steps: tuple[int, int] = _NO_STEPS,
    write_steps: tuple[int, int] = _NO_STEPS,
) -> Job:
    target = call.target
    if target is None:
        shape, terms = _sum(call, flags, None, read_steps)
        target = output_for(None, call.inputs[0], shape, order)
        view = target.view
    else:
        require_matrix("out", target.view.shape)
        view = _stepped(target.view, write_steps)
        _, terms = _sum(call, flags, view, read_steps)
    return Job(call.backend, [Assignment(view, terms)], target.source)


def _read_steps(stride: Any, name: str) -> tuple[int, int]:
    pair = stride if isinstance(stride, tuple | list) else (1, stride)
    if len(pair) != 2:
        raise ValueError(f"{name}={stride!r} must be an integer or a (row, column) pair")
    return read_integer(pair[0], name, 1), read_integer(pair[1], name, 1)


def omatcopy(a: Any, trans: object, alpha: Any, out: Any, order: object, queue: object) -> Job:
    call = _take_call({"a": a}, {"alpha": alpha}, out, queue)
    return _assign_sum(call, {"trans": trans}, read_order(order))


def omatcopy2(
    a: Any,
    trans: object,
    alpha: Any,
    stridea: Any,
    strideb: Any,
    out: Any,
    order: object,
    queue: object,
) -> Job:
    read_steps, write_steps = _read_steps(stridea, "stridea"), _read_steps(strideb, "strideb")
    if out is None and write_steps != _NO_STEPS:
        raise ValueError(f"strideb={strideb!r} leaves gaps in the output, so it needs out")
    call = _take_call({"a": a}, {"alpha": alpha}, out, queue)
    return _assign_sum(call, {"trans": trans}, read_order(order), read_steps, write_steps)


def omatadd(
    a: Any,
    b: Any,
    transa: object,
    transb: object,
    alpha: Any,
    beta: Any,
    out: Any,
    order: object,
    queue: object,
) -> Job:
    call = _take_call({"a": a, "b": b}, {"alpha": alpha, "beta": beta}, out, queue)
    return _assign_sum(call, {"transa": transa, "transb": transb}, read_order(order))


def imatcopy(a: Any, trans: object, alpha: Any, queue: object) -> Job:
    target = take_output(a, "a")
    call = _take_call({"a": a}, {"alpha": alpha}, None, queue)
    shape, terms = _sum(call, {"trans": trans})
    view = target.view
    if shape == view.shape:
        return Job(call.backend, [Assignment(view, terms)], reshape_in_place(target, shape, "C"))
    order: Order = "C" if view.is_contiguous("C") else "F"
    if not view.is_contiguous(order):
        raise ValueError(
            f"a has shape {view.shape} and byte strides {view.strides}, but must be contiguous"
            " for a non-square transpose in place"
        )
    out = view.restrided(shape, dense_strides(shape, view.dtype.size, order))
    return Job(call.backend, [Assignment(out, terms)], reshape_in_place(target, shape, order))


def read_axes(axes: Any, rank: int) -> tuple[int, ...]:
    if axes is None:
        return tuple(reversed(range(rank)))
    try:
        permutation = normalize_axis_tuple(axes, rank, "axes")
    except TypeError:
        raise TypeError(f"axes={axes!r} must be a sequence of integers") from None
    except (ValueError, OverflowError):
        permutation = None
    if permutation is None or len(permutation) != rank:
        raise ValueError(f"axes={axes!r} must name each of a's {rank} axes once")
    return permutation


def transpose(a: Any, axes: Any, alpha: Any, out: Any, order: object, queue: object) -> Job:
    call = _take_call({"a": a}, {"alpha": alpha}, out, queue)
    (array,) = call.inputs
    view = array.view.permuted(read_axes(axes, len(array.view.shape)))
    target = output_for(call.target, array, view.shape, read_order(order))
    terms = make_terms([(view, call.scalars[0], False)])
    return Job(call.backend, [Assignment(target.view, terms)], target.source)


def read_pieces(arrays: object) -> list[Any]:
    if not isinstance(arrays, Iterable):
        raise TypeError(f"arrays must be a sequence of arrays, not {type(arrays).__name__}")
    if not (pieces := list(arrays)):
        raise ValueError("arrays is empty, but must hold at least one array")
    return pieces


def concatenate(arrays: object, axis: Any, out: Any, order: object, queue: object) -> Job:
    inputs = {f"arrays[{i}]": array for i, array in enumerate(read_pieces(arrays))}
    call = _take_call(inputs, {"alpha": 1}, out, queue)
    views = [array.view for array in call.inputs]
    if axis is None:
        index, lengths = 0, [view.size for view in views]
        shape: Shape = (sum(lengths),)
    else:
        index = _joining_axis(call.inputs, axis)
        lengths = [view.shape[index] for view in views]
        shape = (*views[0].shape[:index], sum(lengths), *views[0].shape[index + 1 :])
    target = output_for(call.target, call.inputs[0], shape, read_order(order))

    whole, start = target.view, 0
    step = whole.strides[index]
    assignments: list[Assignment] = []
    copy_first = set()
    for view, length in zip(views, lengths, strict=True):
        strides = dense_strides(view.shape, step, "C") if axis is None else whole.strides
        piece = whole.restrided(view.shape, strides, start * step)
        if call.target and view[:3] != piece[:3] and may_share(view, whole):
            copy_first.add((len(assignments), 0))
        assignments.append(Assignment(piece, (Term(view),)))
        start += length
    return Job(call.backend, assignments, target.source, frozenset(copy_first))


def _joining_axis(arrays: list[Array], axis: Any) -> int:
    first = arrays[0].view.shape
    index = read_integer(axis, "axis", -INT64_MAX)
    if not -len(first) <= index < len(first):
        raise AxisError(index, len(first))
    index %= len(first)
    for array in arrays:
        shape = array.view.shape
        others, expected = (s[:index] + s[index + 1 :] for s in (shape, first))
        if len(shape) != len(first) or others != expected:
            raise ValueError(
                f"{array.name} has shape {shape} and arrays[0] has {first},"
                f" but they may differ only along axis {axis}"
            )
    return index


def norm(
    a: Any, ord: Any, b: Any, transa: object, transb: object, alpha: Any, beta: Any, queue: object
) -> Job:
    if not isinstance(ord, str | numbers.Real) or ord not in _NORMS:
        raise ValueError(f"ord={ord!r} must be 'fro', 'max', 1 or inf")
    inputs, scalars, flags = {"a": a}, {"alpha": alpha}, {"transa": transa}
    if b is None:
        read_trans(transb, "transb")
        read_scalar(beta, "beta")
    else:
        inputs["b"], scalars["beta"], flags["transb"] = b, beta, transb
    call = _take_call(inputs, scalars, None, queue, reduces=True)
    shape, terms = _sum(call, flags)
    dtype = call.inputs[0].view.dtype
    read_integer(math.prod(shape) * dtype.size, "the size in bytes of op(a) and op(b), broadcast")
    norms = allocate_like(call.inputs[0], shape[:-2], dtype.real, "C")
    out = View(norms.view.address, shape, (*norms.view.strides, 0, 0), dtype, norms.view.owner)
    return Job(call.backend, [Assignment(out, terms, _NORMS[ord])], norms.source)
