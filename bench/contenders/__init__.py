"""Who is measured. A contender offers every sensible way its library has of solving a problem."""

import importlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import NamedTuple

from bench.problem import Answer, Problem

Call = Callable[[], object]


@dataclass(frozen=True)
class Entry:
    """One formulation, ready to be timed."""

    formulation: str
    call: Call
    problem: Problem | Answer | None  # what the call solves; the empty kernel solves nothing
    context: Callable[[], AbstractContextManager[object]] = nullcontext


Contender = Callable[[Problem], Iterator[Entry]]


class Listing(NamedTuple):
    label: str
    module: str
    function: str
    distribution: str | None = None


# In loading order: MKL must pick its threading layer before oneMKL or dpnp picks another for it,
# and after PyTorch has bound to the copy of MKL that it carries.
CONTENDERS = {
    "ceiling": Listing("Copy", "ceiling", "entries"),
    "host": Listing("blas_ext", "ours", "on_host"),
    "avx2": Listing("blas_ext, AVX2", "ours", "on_host_with_avx2"),
    "temporary": Listing("blas_ext, through a temporary", "ours", "through_a_temporary"),
    "queue": Listing("blas_ext, queue", "ours_on_queue", "on_numpy_arrays", "dpctl"),
    "queue-usm": Listing("blas_ext, queue, USM", "ours_on_queue", "on_usm_arrays", "dpctl"),
    "empty-kernel": Listing("Empty kernel", "empty_kernel", "entries", "intel-opencl-rt"),
    "numpy": Listing("NumPy", "numpy_peer", "entries", "numpy"),
    "multiply": Listing("np.multiply", "numpy_peer", "multiply", "numpy"),
    "torch": Listing("PyTorch", "torch_peer", "entries", "torch"),
    "mkl": Listing("MKL", "mkl_peer", "entries", "mkl"),
    "openblas": Listing("OpenBLAS", "openblas_peer", "entries", "scipy-openblas32"),
    "opencv": Listing("OpenCV", "opencv_peer", "entries", "opencv-python-headless"),
    "ducc": Listing("ducc0", "ducc_peer", "entries", "ducc0"),
    "jax": Listing("JAX", "jax_peer", "entries", "jax"),
    "onemkl": Listing("oneMKL SYCL", "onemkl_peer", "entries", "onemkl-sycl-blas"),
    "dpnp": Listing("dpnp", "dpnp_peer", "entries", "dpnp"),
}
# Those that an earlier commit's build enters too, and its names for them.
BEFORE = {"host": "host-before", "queue": "queue-before"}


def load(name: str, build: ModuleType | None = None) -> Contender:
    """Import a contender's library, which only the runs that name it need."""
    listing = CONTENDERS[name]
    module = importlib.import_module(f"{__name__}.{listing.module}")
    contender: Callable[..., Iterator[Entry]] = getattr(module, listing.function)
    return partial(contender, bx=build) if build else contender


def in_turn(*steps: Call) -> Call:
    """One call that makes several."""
    if len(steps) == 1:
        return steps[0]

    def call() -> None:
        for step in steps:
            step()

    return call
