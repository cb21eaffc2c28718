"""The parameter grids on which portBLAS and oneMath test these routines."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from ..case import Case
from .draw import Draw
from .onemkl import LAYOUTS, PARAMETERS, group_arguments, onemkl_arguments

_DTYPES = ("float32", "float64", "complex64", "complex128")


def _portblas_axes(name: str) -> dict[str, Sequence[Any]]:
    """The values of each parameter. Those of leading dimensions and batch strides are multiples."""
    axes: dict[str, Sequence[Any]] = dict.fromkeys(("m", "n"), (64, 129, 255))
    axes |= dict.fromkeys(("trans", "transa", "transb"), "NT")
    axes |= dict.fromkeys(("lda", "ldb", "ldc"), (1, 2, 3))
    axes |= dict.fromkeys(("stridea", "strideb"), (1, 7))
    axes |= dict.fromkeys(("stride_a", "stride_b", "stride_c"), (1, 3))
    axes |= dict.fromkeys(("alpha", "beta"), (0, 1, 2))
    if name.endswith("_batch"):
        axes |= {"alpha": (2.5,), "beta": (3.5,), "batch_size": (1, 3, 5)}
    return {key: axes[key] for key in PARAMETERS[name].split() if key in axes}


def _portblas_case(name: str, dtype: str, point: dict[str, Any]) -> Case:
    arguments = onemkl_arguments(
        "column_major",
        name,
        {key: value for key, value in point.items() if not key.startswith(("ld", "stride_"))},
        ld=lambda operand, least: least * point.get(f"ld{operand}", 1),
        stride=lambda operand, least: least * point.get(f"stride_{operand}", 1),
    )
    return Case(f"column_major.{name}", dtype, arguments)


def portblas(draw: Draw, full: bool) -> Iterator[Case]:
    """Every point of the grid, or a sample; each in single or double precision."""
    for name in "omatcopy", "omatcopy2", "omatadd", "omatcopy_batch", "omatadd_batch":
        axes = _portblas_axes(name)
        sample = ([draw.choice(values) for values in axes.values()] for _ in range(8))
        for values in product(*axes.values()) if full else sample:
            point = dict(zip(axes, values, strict=True))
            yield _portblas_case(name, draw.pick("float32", "float64"), point)
    sides = (1024, 4050) if full else (1024,)
    for name, m, n, trans in product(("omatcopy", "omatadd"), sides, sides, "NT"):
        flags = {"trans": trans, "transa": "N", "transb": trans}
        yield _portblas_case(name, "float32", {"m": m, "n": n, "alpha": 2, "beta": 1, **flags})


def onemath(draw: Draw, full: bool) -> Iterator[Case]:
    def drawn(layout: str, name: str, dtype: str) -> dict[str, Any]:
        given: dict[str, Any] = {"alpha": draw.factor(dtype), "beta": draw.factor(dtype)}
        given |= {key: draw.choice("NTC") for key in ("trans", "transa", "transb")}
        sizes = ("m", "n", "stridea", "strideb") if name == "omatcopy2" else ("m", "n")
        given |= {key: draw.randint(1, 50) for key in sizes}
        if name.endswith("_batch"):
            given["batch_size"] = draw.randint(1, 20)
        return onemkl_arguments(layout, name, given, ld=lambda _, least: max(least, 50))

    for layout, dtype, _ in product(LAYOUTS, _DTYPES, range(20 if full else 1)):
        for name in PARAMETERS:
            yield Case(f"{layout}.{name}", dtype, drawn(layout, name, dtype))
        for name in "omatcopy", "imatcopy":
            groups = [drawn(layout, name, dtype) for _ in range(5)]
            arguments = group_arguments(name, groups, [draw.randint(1, 20) for _ in groups])
            yield Case(f"{layout}.{name}_batch_group", dtype, arguments)
