"""What is measured: one table of cases, in groups."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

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
    axes: tuple[int, ...] = ()  # for transpose
    b_is_a: bool = False
    out: Literal["separate", "a", "new"] = "separate"

    @property
    def name(self) -> str:
        words = [self.routine, "".join(map(str, self.axes)) or self.trans, self.dtype]
        words.append("x".join(map(str, self.shape)))
        remarks = {
            "scaled": self.alpha != 1,
            f"ld+{self.padding}": self.padding > 0,
            f"stride {self.stride}": self.stride > 1,
            "b=a": self.b_is_a,
            "out=a": self.out == "a" and self.routine == "omatadd",
            "no out": self.out == "new" and self.routine != "norm",
        }
        return " ".join(words + [remark for remark, applies in remarks.items() if applies])

    @property
    def transposes(self) -> bool:
        return set(self.trans) != {"N"}

    @property
    def is_square(self) -> bool:
        return self.shape[-1] == self.shape[-2]

    @property
    def operand_bytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    @property
    def bytes_moved(self) -> int:
        """The least traffic possible: each input element read once, each output written once."""
        read = 1 if self.b_is_a else len(self.trans)
        written = {"norm": 0, "concatenate": read}.get(self.routine, 1)
        return (read + written) * self.operand_bytes

    def at_toy_size(self) -> "Case":
        return replace(self, shape=tuple(n if n <= 16 else 17 + n % 23 for n in self.shape))


@dataclass(frozen=True)
class Group:
    name: str
    title: str
    contenders: tuple[str, ...]
    cases: list[Case]
    together: int = 1  # cases that share their rounds, because a target compares them


HOST_PEERS = ("numpy", "torch", "mkl", "openblas", "opencv")
EVERYONE = ("ceiling", "host", "queue", *HOST_PEERS, "onemkl", "dpnp")

# The short calls come before any group with oneMKL or dpnp, which start a second OpenMP team: from
# then on libgomp counts more threads than cores, and its threads sleep between calls.
GROUPS = [
    Group(
        "cache",
        "In cache",
        ("ceiling", "host", "queue", *HOST_PEERS),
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
        "Strides, concatenation and new outputs",
        EVERYONE,
        [
            Case("omatcopy2", "float32", (4000, 4000), stride=2),
            Case("omatcopy2", "float32", (2200, 2200), stride=7),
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
