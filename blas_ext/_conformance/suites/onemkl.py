"""The oneMKL level. Every buffer is as short as the bounds allow."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any

from ..case import Case, Scalar, Shape, View
from ..values import FLOATS
from .draw import ALL_DTYPES, FLAGS, KERNEL_DTYPES, Draw, turned

LAYOUTS = ("column_major", "row_major")

PARAMETERS = {
    "omatcopy": "trans m n alpha a lda b ldb",
    "omatcopy2": "trans m n alpha a lda stridea b ldb strideb",
    "imatcopy": "trans m n alpha ab lda ldb",
    "omatadd": "transa transb m n alpha a lda beta b ldb c ldc",
    "omatcopy_batch": "trans m n alpha a lda stride_a b ldb stride_b batch_size",
    "imatcopy_batch": "trans m n alpha ab lda ldb stride batch_size",
    "omatadd_batch": (
        "transa transb m n alpha a lda stride_a beta b ldb stride_b c ldc stride_c batch_size"
    ),
}

# Given an operand's name and the least value allowed, the value to use.
Widen = Callable[[str, int], int]


def least(name: str, value: int) -> int:
    return value


def onemkl_arguments(
    layout: str, name: str, given: dict[str, Any], ld: Widen = least, stride: Widen = least
) -> dict[str, Any]:
    """A call's arguments in order: those given, and buffers and strides that suit them."""
    matrix, count = (given["m"], given["n"]), given.get("batch_size", 1)
    shapes: dict[str, Shape]
    if name.startswith("omatadd"):
        shapes = {x: turned(matrix, given.get(f"trans{x}", "N")) for x in "abc"}
    else:
        shapes = {"a": matrix, "b": turned(matrix, given["trans"])}
    found, spans = dict(given), {}
    for x, shape in shapes.items():
        inner, outer = shape if layout == "column_major" else shape[::-1]
        line = given.get(f"stride{x}", 1) * (inner - 1) + 1
        leading = found.setdefault(f"ld{x}", ld(x, max(1, line)))
        found.setdefault(f"stride_{x}", stride(x, leading * outer))
        spans[x] = leading * (outer - 1) + line if inner and outer else 0
    found["stride_ab"] = found.setdefault("stride", max(found["stride_a"], found["stride_b"]))
    spans["ab"] = max(spans["a"], spans["b"])
    for x, span in spans.items():
        length = (count - 1) * found[f"stride_{x}"] + span if count and span else 0
        found.setdefault(x, View(x, (length,), (1,)))
    return {parameter: found[parameter] for parameter in PARAMETERS[name].split()}


def _drawn(draw: Draw, layout: str, name: str, dtype: str, **fixed: Any) -> dict[str, Any]:
    m, n = draw.matrix(50)
    given: dict[str, Any] = {"m": m, "n": draw.pick(m, n, n, n)}
    given |= {flag: draw.choice(FLAGS) for flag in ("trans", "transa", "transb")}
    given |= {"alpha": draw.scalar(dtype), "beta": draw.scalar(dtype)}
    if name == "omatcopy2":
        given |= {"stridea": draw.pick(1, 2, 7), "strideb": draw.pick(1, 2, 7)}
    if name.endswith("_batch"):
        given["batch_size"] = draw.pick(1, 2, 3, 5)
        if name.startswith("o") and draw.chance(0.2):
            given["stride_a"] = draw.pick(0, 1)
    given |= fixed
    for scalar, operand in [("alpha", "a")] + [("beta", "b")] * name.startswith("omatadd"):
        if given[scalar] == 0 and draw.chance(0.5):
            given[operand] = None
    dense = draw.chance(0.4)

    def widen(_: str, value: int) -> int:
        return value if dense else value + draw.pick(0, 1, 7, value)

    return {
        key: replace(value, offset=draw.offset()) if isinstance(value, View) else value
        for key, value in onemkl_arguments(layout, name, given, widen, widen).items()
    }


def _dtypes(name: str) -> tuple[str, ...]:
    return FLOATS if name.startswith("omatadd") else KERNEL_DTYPES


def single_and_strided(draw: Draw) -> Iterator[Case]:
    for layout, name in product(LAYOUTS, PARAMETERS):
        calls: list[tuple[str, dict[str, Any]]] = []
        for dtype, trans in product(_dtypes(name), FLAGS):
            others = FLAGS if name == "omatadd" else draw.sample(FLAGS, 2)
            calls += [(dtype, {"trans": trans, "transa": trans, "transb": t}) for t in others]
        if not name.startswith("omatadd"):
            calls += [(dtype, {}) for dtype in ALL_DTYPES if dtype not in KERNEL_DTYPES]
        empties = [{"m": 0}, {"n": 0}, {"m": 0, "n": 0}]
        empties += [{"batch_size": 0}] * name.endswith("_batch")
        calls += [(draw.choice(FLOATS), empty) for empty in empties]
        calls += [(draw.choice(FLOATS), {"alpha": Scalar(value)}) for value in (0, 1, 2.5)]
        for dtype, fixed in calls:
            arguments = _drawn(draw, layout, name, dtype, **fixed)
            yield draw.case(f"{layout}.{name}", dtype, **arguments)


def shared_memory(draw: Draw) -> Iterator[Case]:
    """Outputs on their inputs, and batches whose matrices interleave without touching."""
    for layout, dtype, trans in product(LAYOUTS, FLOATS, FLAGS):
        for name, output in ("omatcopy", "b"), ("omatadd", "c"), ("omatadd_batch", "c"):
            call = _drawn(draw, layout, name, dtype, trans=trans, transa=trans, alpha=0.3)
            offset = call["a"].offset + draw.pick(0, 0, 1)
            call[output] = replace(call[output], buffer="a", offset=offset)
            yield draw.case(f"{layout}.{name}", dtype, **call)
        m, n = draw.matrix(20)
        line = turned((m, n), trans)[layout == "row_major"]
        given = {"trans": trans, "m": m, "n": n, "alpha": draw.scalar(dtype), "batch_size": 3}
        call = onemkl_arguments(
            layout, "omatcopy_batch", given | {"ldb": 3 * line, "stride_b": line}
        )
        yield draw.case(f"{layout}.omatcopy_batch", dtype, **call)


def group_arguments(name: str, groups: list[dict[str, Any]], sizes: list[int]) -> dict[str, Any]:
    """Lists for a group form, from one call's arguments a group. Matrices lie side by side."""
    lists: dict[str, Any] = {parameter: [] for parameter in PARAMETERS[name].split()}
    for number, (group, size) in enumerate(zip(groups, sizes, strict=True)):
        for parameter, value in group.items():
            if isinstance(value, View):
                starts = [value.offset + k * value.end for k in reversed(range(size))]
                buffer = f"{parameter}{number}"
                lists[parameter] += [replace(value, buffer=buffer, offset=at) for at in starts]
            else:
                lists[parameter] += [value] * (size if value is None else 1)
    return lists | {"group_size": sizes}


def groups(draw: Draw) -> Iterator[Case]:
    for layout, name in product(LAYOUTS, ("omatcopy", "imatcopy", "omatadd")):
        routine = f"{layout}.{name}_batch_group"
        for dtype, count in product(_dtypes(name), (1, 2, 5)):
            fixed = [draw.pick({}, {}, {}, {}, {"m": 0}, {"m": 130, "n": 70}) for _ in range(count)]
            calls = [_drawn(draw, layout, name, dtype, **each) for each in fixed]
            sizes = [draw.pick(1, 2, 4, 0 if number else 3) for number in range(count)]
            yield draw.case(routine, dtype, **group_arguments(name, calls, sizes))
    for layout, dtype in product(LAYOUTS, KERNEL_DTYPES):
        # Each matrix is written where the next is read.
        given = {"trans": draw.choice(FLAGS), "m": 9, "n": 14, "alpha": draw.factor(dtype)}
        chain = group_arguments("omatcopy", [onemkl_arguments(layout, "omatcopy", given)], [3])
        chain["b"] = chain["a"][1:] + chain["a"][:1]
        yield draw.case(f"{layout}.omatcopy_batch_group", dtype, **chain)
