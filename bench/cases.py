"""What is measured: one table of cases, in groups."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import ml_dtypes  # noqa: F401 (NumPy then knows bfloat16 by name)
import numpy as np

from bench import permutations

Routine = Literal[
    "omatcopy", "omatcopy2", "omatadd", "imatcopy", "transpose", "concatenate", "norm"
]


@dataclass(frozen=True)
class Case:
    """One call, on C-ordered arrays."""

    routine: Routine
    dtype: str
    shape: tuple[int, ...]  # of the elements read from `a`
    trans: str = "T"  # a letter an input, "N", "T" or "C"
    alpha: float = 1.0
    beta: float = 1.0
    padding: int = 0  # elements after each row of each operand
    stride: int = 1  # between the elements of a row, in omatcopy2's input and output
    axes: tuple[int, ...] = ()  # a permutation of `a`, in place of `trans`
    b_axes: tuple[int, ...] = ()
    flipped: bool = False  # `a` is read backwards along its last axis
    broadcast: bool = False  # or has one element there
    b_is_a: bool = False
    out: Literal["separate", "a", "new"] = "separate"
    result: str = ""  # the dtype that a permutation converts to
    normalised: bool = False  # with a scale and a shift for each index of the result's axis 1

    @property
    def name(self) -> str:
        orders = ["".join(np.base_repr(n, 36) for n in axes) for axes in (self.axes, self.b_axes)]
        is_cube = len(self.shape) > 6 and len(set(self.shape)) == 1
        sides = f"{self.shape[0]}^{len(self.shape)}" if is_cube else "x".join(map(str, self.shape))
        words = [self.routine, "+".join(filter(None, orders)) or self.trans, self.dtype, sides]
        remarks = {
            f"to {self.result}": bool(self.result),
            "normalised": self.normalised,
            "scaled": self.alpha != 1,
            f"ld+{self.padding}": self.padding > 0,
            f"stride {self.stride}": self.stride > 1,
            "flipped": self.flipped,
            "broadcast": self.broadcast,
            "b=a": self.b_is_a,
            "out=a": self.out == "a" and self.routine == "omatadd",
            "no out": self.out == "new" and self.routine != "norm",
        }
        return " ".join(words + [remark for remark, applies in remarks.items() if applies])

    @property
    def transposes(self) -> bool:
        return set(self.trans) != {"N"} or bool(self.axes or self.b_axes)

    @property
    def is_square(self) -> bool:
        return self.shape[-1] == self.shape[-2]

    @property
    def operand_bytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    @property
    def bytes_moved(self) -> int:
        """The least traffic possible: each input element read once, each output written once."""
        if self.result:
            return self.operand_bytes + math.prod(self.shape) * np.dtype(self.result).itemsize
        read = 0 if self.broadcast else 1 if self.b_is_a else len(self.trans)
        written = {"norm": 0, "concatenate": read}.get(self.routine, 1)
        return (read + written) * self.operand_bytes

    def at_toy_size(self) -> "Case":
        shape = [n if n <= 16 else 17 + n % 23 for n in self.shape]
        while math.prod(shape) > 60_000:
            shape[shape.index(max(shape))] //= 2
        return replace(self, shape=tuple(shape))


@dataclass(frozen=True)
class Group:
    name: str
    title: str
    contenders: tuple[str, ...]
    cases: list[Case]
    together: int = 1  # cases that share their rounds, to be compared with each other


MATRIX_PEERS = ("numpy", "torch", "mkl", "openblas", "opencv")
HOST_PEERS = (*MATRIX_PEERS, "ducc", "jax")
EVERYONE = ("ceiling", "host", "queue", *MATRIX_PEERS, "onemkl", "dpnp")


def _permuted(dtype: str, shape: tuple[int, ...], axes: tuple[int, ...] = ()) -> Case:
    return Case("transpose", dtype, shape, axes=axes or tuple(reversed(range(len(shape)))))


def _converted(dtype: str, shape: tuple[int, ...], result: str, alpha: float = 1) -> Case:
    """Images become normalised planes, and a matrix its transpose."""
    is_images = len(shape) == 4
    permuted = _permuted(dtype, shape, (0, 3, 1, 2) if is_images else (1, 0))
    return replace(permuted, result=result, alpha=alpha, normalised=is_images)


def _accumulated(shape: tuple[int, ...], axes: tuple[int, ...]) -> Case:
    """out = 0.5*out + 2*permuted."""
    permuted = tuple(shape[axis] for axis in axes)
    return Case("omatadd", "float32", permuted, "NN", 0.5, 2.0, b_axes=axes, out="a")


# The short calls come before any group with oneMKL or dpnp, which start a second OpenMP team: from
# then on libgomp counts more threads than cores, and its threads sleep between calls.
GROUPS = [
    Group(
        "cache",
        "In cache",
        ("ceiling", "host", "queue", *MATRIX_PEERS),
        [
            *(Case("omatcopy", "float32", (n, n)) for n in (64, 128, 256, 512, 1000, 1024)),
            *(Case("omatcopy", "float64", (n, n), alpha=2.0) for n in (100, 256, 777)),
            Case("omatadd", "float32", (512, 512), "NT"),
        ],
    ),
    Group(
        "tiny",
        "Tiny",
        ("host", "multiply", "queue", "queue-usm", "empty-kernel"),
        [Case("omatcopy", "float64", (n, n), alpha=2.0) for n in (4, 16)],
    ),
    Group(
        "scan",
        "Random permutes of 0.2 to 30 MB",
        ("host", "numpy"),
        [_permuted(dtype, *each) for dtype, each in permutations.scan(300, seed=0)],
    ),
    Group(
        "pixels",
        "Pixels and attention heads",
        ("ceiling", "host", "queue", "numpy", "torch", "opencv", "ducc", "jax"),
        [
            _permuted("uint8", (2160, 3840, 3), (1, 0, 2)),
            _permuted("uint8", (2160, 3840, 4), (1, 0, 2)),
            _permuted("float32", (2160, 3840, 3), (1, 0, 2)),
            Case("transpose", "uint8", (2160, 3840, 3), axes=(0, 1, 2), flipped=True),
            _permuted("float32", (187, 217, 105), (1, 0, 2)),
            _permuted("float16", (1, 512, 12, 64), (0, 2, 1, 3)),
            _permuted("float16", (16, 2048, 16, 128), (0, 2, 1, 3)),
            Case("transpose", "uint8", (110, 64, 6, 180), axes=(1, 0, 2, 3), broadcast=True),
        ],
    ),
    Group(
        "tensors",
        "Permutes of 3 to 22 axes",
        ("ceiling", "host", "queue", "opencv", "ducc", "jax"),
        [
            _permuted("float32", (8, 2_406_031, 3)),
            _permuted("uint8", (3, 6001, 7001)),
            _permuted("float64", (2,) * 22),
            _permuted("float64", (11, 13, 15, 17, 19, 21)),
            _permuted("uint8", (61, 67, 13, 45, 51), (3, 0, 4, 2, 1)),
            _permuted("float16", (93, 81, 99, 87), (1, 3, 0, 2)),
            _permuted("float32", (7, 9, 11, 5, 13, 7, 9, 11), (6, 2, 7, 0, 5, 3, 1, 4)),
            _permuted("complex128", (51, 55, 53, 57), (2, 0, 3, 1)),
            _permuted("float32", (2_000_003, 3, 5), (0, 2, 1)),
            _permuted("float16", (1_000_003, 7, 9), (0, 2, 1)),
            _permuted("uint8", (1_000_003, 11, 13), (0, 2, 1)),
        ],
    ),
    Group(
        "convert",
        "Conversions",
        ("ceiling", "host", "queue", "numpy", "torch", "opencv", "jax"),
        [
            _converted("uint8", (8, 1080, 1920, 3), "float32"),
            _converted("uint8", (256, 224, 224, 3), "float32"),
            _converted("uint8", (8, 1080, 1920, 3), "bfloat16"),
            _converted("float32", (4096, 11008), "bfloat16"),
            _converted("float32", (7001, 5003), "bfloat16"),
            _converted("int16", (20_000_003, 2), "float32", 2**-15),
            _converted("int16", (5_000_011, 8), "float32", 2**-15),
            _converted("uint8", (7001, 9003), "float32"),
            _converted("bfloat16", (4096, 11008), "float32"),
            _converted("float64", (5001, 3999), "float32"),
            _converted("bfloat16", (4096, 11008), "float8_e4m3fn"),
            _converted("float8_e4m3fn", (4096, 11008), "bfloat16"),
            _converted(">f4", (7001, 5003), "float32"),
        ],
    ),
    Group(
        "inplace-parts",
        "In place: small, batched or byte-swapped",
        ("ceiling", "host", "temporary", "numpy"),
        [
            Case("imatcopy", "float32", (100, 61), out="a"),
            Case("imatcopy", "complex128", (500, 246), out="a"),
            Case("imatcopy", "float32", (200, 300, 250), out="a"),
            Case("imatcopy", ">f4", (1500, 2000), out="a"),
        ],
    ),
    Group(
        "hptt",
        "The HPTT paper's 57 permutes",
        ("ceiling", "host", "queue", "ducc"),
        [_permuted("float32", *each) for each in permutations.hptt()],
    ),
    Group(
        "hptt-add",
        "The same, as out = 2*permuted + 0.5*out",
        ("ceiling", "host"),
        [_accumulated(*each) for each in permutations.hptt()],
    ),
    Group(
        "first",
        "Common sizes",
        EVERYONE,
        [
            case
            for shape in [(4000, 4000), (4096, 4096), (5001, 3999)]
            for case in [
                Case("omatcopy", "float32", shape),
                Case("omatcopy", "float64", shape),
                Case("omatadd", "float32", shape, "NT"),
            ]
        ],
    ),
    Group(
        "large",
        "Large: 128 MB an operand or more",
        (*EVERYONE, "avx2"),
        [
            Case("omatcopy", "uint8", (8192, 16384)),
            Case("omatcopy", "uint8", (11587, 11579)),
            Case("omatcopy", "float16", (8192, 8192)),
            Case("omatcopy", "float16", (9001, 7499)),
            Case("omatcopy", "float32", (4096, 8192)),
            Case("omatcopy", "float32", (7001, 5003)),
            Case("omatcopy", "float32", (6000, 6000), alpha=2.0),
            Case("omatcopy", "float64", (4096, 4096)),
            Case("omatcopy", "float64", (5001, 3999), alpha=2.0),
            Case("omatcopy", "complex128", (2048, 4096)),
            Case("omatcopy", "complex64", (4096, 4096), "C"),
            Case("omatcopy", "complex128", (3001, 2801), "C"),
            Case("omatcopy", "float32", (6000, 6000), padding=144),
            Case("omatcopy", "float64", (4096, 4096), padding=8),
            Case("omatcopy", "float32", (6000, 6000), "N", alpha=2.0, padding=3),
            Case("omatadd", "float32", (6000, 6000), "NN"),
            Case("omatadd", "float32", (7001, 5003), "NT"),
            Case("omatadd", "float64", (4096, 4096), "NT", alpha=2.0, beta=3.0),
            Case("omatadd", "float64", (4001, 4003), "TT"),
            Case("omatadd", "float32", (6000, 6000), "NT", out="a"),
            Case("omatadd", "float64", (4100, 4100), "NT", 0.5, 0.5, b_is_a=True, out="a"),
            Case("imatcopy", "float32", (6000, 6000), out="a"),
            Case("omatcopy", "float32", (16_000_000, 2)),
            Case("omatcopy", "float32", (2, 16_000_000)),
            Case("omatcopy", "float64", (3, 5_400_001)),
            Case("omatcopy", "float32", (6_400_001, 5)),
            Case("omatcopy", "float32", (4_194_304, 8)),
            Case("omatcopy", "float32", (8, 4_194_304)),
            Case("transpose", "uint8", (6000, 8000, 3), axes=(2, 0, 1)),
            Case("omatcopy", "float32", (100_000, 16, 24)),
            Case("omatcopy", "float64", (100_000, 13, 13)),
            Case("transpose", "float32", (320, 330, 340), axes=(2, 1, 0)),
        ],
    ),
    Group(
        "inplace",
        "In place",
        ("ceiling", "host", "queue", "mkl", "openblas", "opencv"),
        [
            Case("imatcopy", "float64", (3000, 7001), out="a"),
            Case("imatcopy", "float32", (5003, 3989), out="a"),
            Case("imatcopy", "float64", (4096, 4096), out="a"),
            Case("imatcopy", "float32", (5003, 5003), out="a"),
        ],
    ),
    Group(
        "norm",
        "Distance from symmetry",
        ("ceiling", "host", "queue", "numpy", "torch"),
        [Case("norm", "float64", (6000, 6000), "NT", beta=-1.0, b_is_a=True, out="new")],
    ),
    Group(
        "other",
        "Strides, three fastest axes, concatenation and new outputs",
        EVERYONE,
        [
            Case("omatcopy2", "float32", (4000, 4000), stride=2),
            Case("omatcopy2", "float32", (2200, 2200), stride=7),
            Case(
                "omatadd",
                "float32",
                (200,) * 3,
                "NN",
                axes=(1, 2, 0),
                b_axes=(2, 0, 1),
                b_is_a=True,
            ),
            Case("concatenate", "float16", (8000, 4001), "NN"),
            Case("omatcopy", "float32", (6000, 6000), out="new"),
            Case("omatadd", "float32", (6000, 6000), "NT", out="new"),
        ],
    ),
    Group(
        "sweep",
        "Every side from 4,080 to 4,112",
        ("host",),
        [Case("omatcopy", "float32", (n, n)) for n in range(4080, 4113)],
        together=33,
    ),
    Group(
        "scaling",
        "Ten times the elements",
        ("host",),
        [
            Case("omatcopy", "float32", (5793, 5793)),
            Case("omatcopy", "float32", (18319, 18319)),
            Case("omatadd", "float64", (4001, 4001), "NT"),
            Case("omatadd", "float64", (12652, 12652), "NT"),
        ],
        together=2,
    ),
]
