"""Sorts the flat argument lists of the oneMKL level into an output and its inputs."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from blas_ext._flags import read_integer
from blas_ext._onemkl.storage import Argument

Arguments = dict[str, Any]

_BUFFERS = ("a", "b", "c", "ab")


class Matrix(NamedTuple):
    buffers: Sequence[Argument]  # one, or a group's
    ld: Argument
    step: Argument | None  # between elements, in omatcopy2
    stride: Argument | None  # between the matrices of a strided batch


class Input(NamedTuple):
    trans: Argument
    scalar: Argument
    matrix: Matrix


class Formula(NamedTuple):
    """One call, or one group of a group call."""

    m: Argument
    n: Argument
    out: Matrix
    inputs: Sequence[Input]
    batch_size: Any


def read_single(arguments: Arguments) -> Formula:
    def argument(name: str) -> Argument:
        return Argument(name, arguments[name])

    return _formula(arguments, argument, lambda name: [argument(name)])


def read_groups(arguments: Arguments) -> list[Formula]:
    sizes = [
        read_integer(size, f"group_size[{group}]")
        for group, size in enumerate(_entries(arguments, "group_size"))
    ]
    inputs = ("a", "b") if "c" in arguments else ("a",)
    for name, value in arguments.items():
        if name in ("self", "queue", "dependencies") or (name in inputs and value is None):
            continue
        count, unit = (sum(sizes), "matrix") if name in _BUFFERS else (len(sizes), "group")
        if (given := len(_entries(arguments, name))) != count:
            raise ValueError(
                f"{name} has {given} entries, but group_size needs {count}: one for each {unit}"
            )

    def entry(name: str, index: int) -> Argument:
        if arguments[name] is None:
            return Argument(name, None)
        return Argument(f"{name}[{index}]", arguments[name][index])

    def formula(group: int, matrices: range) -> Formula:
        return _formula(
            arguments,
            lambda name: entry(name, group),
            lambda name: [entry(name, index) for index in matrices],
        )

    formulas, start = [], 0
    for group, size in enumerate(sizes):
        formulas.append(formula(group, range(start, start + size)))
        start += size
    return formulas


def _entries(arguments: Arguments, name: str) -> Any:
    value = arguments[name]
    is_sequence = hasattr(value, "__len__") and hasattr(value, "__getitem__")
    if not is_sequence or getattr(value, "ndim", 1) == 0:
        raise TypeError(f"{name}={value!r} must be a sequence")
    return value


def _formula(
    arguments: Arguments,
    argument: Callable[[str], Argument],
    buffers: Callable[[str], Sequence[Argument]],
) -> Formula:
    def optional(name: str) -> Argument | None:
        return argument(name) if name in arguments else None

    def matrix(letter: str) -> Matrix:
        in_place = "ab" in arguments
        return Matrix(
            buffers("ab" if in_place else letter),
            argument(f"ld{letter}"),
            optional(f"stride{letter}"),
            optional("stride" if in_place else f"stride_{letter}"),
        )

    if "c" in arguments:
        out, terms = "c", [("transa", "alpha", "a"), ("transb", "beta", "b")]
    else:
        out, terms = "b", [("trans", "alpha", "a")]
    inputs = [
        Input(argument(trans), argument(scalar), matrix(letter)) for trans, scalar, letter in terms
    ]
    return Formula(argument("m"), argument("n"), matrix(out), inputs, arguments.get("batch_size"))
