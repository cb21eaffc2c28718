from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from blas_ext._engine.dtypes import DType

class View:
    address: int
    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    def __init__(
        self, address: int, shape: Sequence[int], strides: Sequence[int] | None, dtype: DType
    ) -> None: ...
    def count(self) -> int: ...
    def member(self, index: int) -> View: ...
    def without_repeats(self) -> View: ...
    def packed_bytes(self) -> int: ...
    def packed_at(self, address: int) -> View: ...
    def as_numpy(self) -> NDArray[Any]: ...

class Array(View):
    name: str
    source: Any
    is_tensor: bool
    is_cupy: bool
    place: Any
    is_empty: bool
