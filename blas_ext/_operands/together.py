"""The rules that the operands of any call obey together, at both levels."""

from collections.abc import Iterable, Sequence

from blas_ext._engine.backend import Backend
from blas_ext._engine.dtypes import DType
from blas_ext._engine.job import Term
from blas_ext._engine.view import View
from blas_ext._host import HostBackend
from blas_ext._operands.intake import Array, Space
from blas_ext._operands.scalars import Scalar, is_zero


def common_dtype(arrays: Sequence[Array]) -> DType:
    first = arrays[0]
    for array in arrays:
        if array.view.dtype is not first.view.dtype:
            raise TypeError(
                f"{array.name} has dtype {array.view.dtype.name} and {first.name} has"
                f" {first.view.dtype.name}, but operands must share one dtype"
            )
    return first.view.dtype


def make_terms(parts: Iterable[tuple[View, Scalar, bool]]) -> tuple[Term, ...]:
    """The terms that must be read, from (view, scalar, conjugate)."""
    return tuple(
        Term(view, scalar.view if isinstance(scalar, Array) else scalar, conjugate)
        for view, scalar, conjugate in parts
        if not is_zero(scalar, view.dtype)
    )


def choose_backend(
    queue: object, arrays: Sequence[Array], scalars: Iterable[Scalar] = ()
) -> Backend:
    arrays = [*arrays, *(scalar for scalar in scalars if isinstance(scalar, Array))]
    space = arrays[0].space if arrays else Space.HOST
    for array in arrays:
        if array.space is not space:
            raise TypeError(
                f"{array.name} is in {array.space.value} and {arrays[0].name} is in {space.value},"
                " but operands must be in one place: copy one of them there"
            )
    names_host = isinstance(queue, str) and queue == "host"
    if space is Space.HOST and (queue is None or names_host):
        return HostBackend()
    if space is Space.CUDA:
        if queue is not None:
            raise ValueError(f"queue={queue!r} must be None: CUDA arrays run on their own stream")
        from blas_ext._cuda import CudaBackend

        return CudaBackend(arrays)
    if names_host:
        raise ValueError(f"queue='host' can't reach {arrays[0].name}, which is in {space.value}")
    from blas_ext._sycl.backend import SyclBackend

    return SyclBackend(queue, arrays if space is Space.USM else ())
