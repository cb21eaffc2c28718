import enum
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypedDict, overload

import numpy as np
from numpy.typing import NDArray

from blas_ext._engine.events import Event

_Block = Sequence[int | None]

has_sycl: bool
version: str
compiler: str
libsycl: str
dpctl_release: str
sycl_targets: tuple[str, ...]
prefers_cached_stores: bool
ISAS: tuple[str, ...]
MECHANISMS: tuple[str, ...]
DRY_RUNS: dict[Any, Callable[..., Any]]
DTYPES: dict[str, DType]
LEAVE_OUT_COUNT: str
GPU_VARIANTS: list[tuple[str, str, int]]
GPU_PARAMS_BYTES: int
GPU_TUNING: tuple[int, int, int]

class Transpose(enum.StrEnum):
    nontrans = "N"
    trans = "T"
    conjtrans = "C"
    conj = "R"

class _Operation(TypedDict):
    transposes: bool
    conjugates: bool

class DType:
    name: str
    size: int
    alignment: int
    is_floating: bool
    is_complex: bool
    is_wide: bool
    is_long: bool
    is_opaque: bool
    def as_numpy(self) -> Any: ...

class USMArray:
    def __init__(
        self,
        shape: int | Sequence[int],
        dtype: Any,
        *,
        queue: Any = None,
        usm_type: str = "device",
        order: str = "C",
        buffer: Any = None,
    ) -> None: ...
    @staticmethod
    def from_numpy(a: NDArray[Any], queue: Any, *, usm_type: str = "device") -> USMArray: ...
    def to_numpy(self) -> NDArray[Any]: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def ndim(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def sycl_queue(self) -> Any: ...
    @property
    def usm_type(self) -> str: ...
    @property
    def usm_data(self) -> Any: ...
    @property
    def T(self) -> USMArray: ...
    @property
    def __sycl_usm_array_interface__(self) -> dict[str, Any]: ...
    def transpose(self, *axes: Any) -> USMArray: ...
    def reshape(self, *shape: Any, order: str = "C") -> USMArray: ...
    def __getitem__(self, key: Any) -> USMArray: ...
    def __len__(self) -> int: ...
    @property
    def _offset(self) -> int: ...
    def _wait(self) -> None: ...
    def _copy(self, on_host: NDArray[Any], to_host: bool) -> None: ...
    def _is_contiguous(self, order: str) -> bool: ...
    def _strided(self, offset: int, shape: Sequence[int], steps: Sequence[int]) -> USMArray: ...

class Signature:
    def __init__(self, names: Sequence[str]) -> None: ...

class PendingWork:
    def __init__(self, order_managers: Any, some_queue: Any, finished_event: Any) -> None: ...
    def events_on(self, queues: list[Any]) -> list[Any]: ...

class RuntimeScope:
    def __enter__(self) -> None: ...
    def __exit__(self, *error: object) -> None: ...

def use_cores(cores: Iterable[int]) -> None: ...
def limit_default_threads(count: int) -> None: ...
def apply_settings(new_settings: Any) -> None: ...
def supported_isas() -> list[str]: ...
def active_isa() -> str: ...
def get_num_threads() -> int: ...
def set_num_threads(count: int) -> None: ...
def read_trans(trans: object, name: str) -> _Operation: ...
def read_integer(value: object, name: str, least: int = 0) -> int: ...
def read_axes(axes: object, rank: int) -> list[int]: ...
def read_for_python(value: object, name: str) -> Any: ...
def require_matrix(shape: Sequence[Any], name: str, takes_rows: bool = False) -> int: ...
def broadcast_shapes(a: Sequence[int], b: Sequence[int]) -> tuple[int, ...]: ...
def dtype_named(dtype_name: str, name: str) -> DType: ...
def unquantized_dtype_name(dtype: object) -> str: ...
def tensor_dtype_name(dtype: object) -> str: ...
def is_plain_number(value: object) -> bool: ...
def is_dask(source: object) -> bool: ...
def inspect_entry(source: object, name: str) -> tuple[DType, tuple[int, ...], bool]: ...
def converted_bits(values: NDArray[Any], dtype: DType) -> NDArray[Any]: ...

class Format:
    name: str | None
    def stored_dtypes(self, numbers: str) -> tuple[str, str]: ...
    def values_in_element(self, dtype_name: str) -> int: ...
    def read_block(self, block: object) -> tuple[int | None, int | None]: ...
    def check_length(self, length: float) -> int: ...
    def read_rule(self, power_of_two: object, has_scales: bool) -> int: ...
    def check_tensor_scale(self, is_given: bool) -> int: ...

def format_of_dtype(dtype: object) -> Format: ...
def format_named(name: object) -> Format: ...
def scales_as_array(stored: Format, scales: object) -> Any: ...
def differ_by_ones(one: tuple[Any, ...], other: tuple[Any, ...]) -> bool: ...
def read_tensor_scale(given: object) -> NDArray[Any]: ...
def check_one_for_each_matrix(shape: tuple[Any, ...], batch: tuple[Any, ...]) -> int: ...
def scales_shape(shape: Sequence[int], block: _Block) -> tuple[int, ...]: ...
def omatcopy(
    a: Any,
    *,
    trans: str = "N",
    alpha: Any = 1,
    out: Any = None,
    order: str = "C",
    queue: Any = None,
    dtype: Any = None,
) -> Any: ...
def omatcopy2(
    a: Any,
    *,
    trans: str = "N",
    alpha: Any = 1,
    stridea: int | tuple[int, int] = 1,
    strideb: int | tuple[int, int] = 1,
    out: Any = None,
    order: str = "C",
    queue: Any = None,
    dtype: Any = None,
) -> Any: ...
def omatadd(
    a: Any,
    b: Any,
    *,
    transa: str = "N",
    transb: str = "N",
    alpha: Any = 1,
    beta: Any = 1,
    out: Any = None,
    order: str = "C",
    queue: Any = None,
    dtype: Any = None,
) -> Any: ...
def imatcopy(a: Any, *, trans: str = "N", alpha: Any = 1, queue: Any = None) -> Any: ...
def transpose(
    a: Any,
    axes: Sequence[int] | None = None,
    *,
    alpha: Any = 1,
    out: Any = None,
    order: str = "C",
    queue: Any = None,
    dtype: Any = None,
) -> Any: ...
def concatenate(
    arrays: Iterable[Any],
    axis: int | None = 0,
    *,
    out: Any = None,
    order: str = "C",
    queue: Any = None,
    dtype: Any = None,
) -> Any: ...
def stack(
    arrays: Iterable[Any],
    axis: int = 0,
    *,
    out: Any = None,
    order: str = "C",
    queue: Any = None,
    dtype: Any = None,
) -> Any: ...
def itranspose(a: Any, axes: Sequence[int] | None = None, *, queue: Any = None) -> Any: ...
def quantize(
    a: Any,
    dtype: Any,
    *,
    block: _Block | None = None,
    trans: str = "N",
    power_of_two: bool | str | None = None,
    scales: Any = None,
    tensor_scale: Any = None,
    order: str = "C",
    queue: Any = None,
) -> tuple[Any, Any]: ...
def dequantize(
    values: Any,
    scales: Any,
    dtype: Any,
    *,
    block: _Block | None = ...,
    format: str | None = None,
    tensor_scale: Any = None,
    trans: str = "N",
    out: Any = None,
    order: str = "C",
    queue: Any = None,
) -> Any: ...
def require_square(shape: tuple[int, ...]) -> int: ...
def packed_shape(shape: tuple[int, ...], diagonal: bool) -> tuple[int, ...]: ...
def unpacked_shape(shape: tuple[int, ...], diagonal: bool) -> tuple[int, ...]: ...
def pack_triangle(
    a: Any,
    uplo: str = "L",
    *,
    by: str = "rows",
    diagonal: bool = True,
    out: Any = None,
    queue: Any = None,
) -> Any: ...
def unpack_triangle(
    packed: Any,
    uplo: str = "L",
    *,
    fill: str,
    by: str = "rows",
    diagonal: bool = True,
    out: Any = None,
    order: str = "C",
    queue: Any = None,
) -> Any: ...
def expand_triangle(
    a: Any, uplo: str = "L", *, fill: str, out: Any = None, order: str = "C", queue: Any = None
) -> Any: ...
def norm(
    a: Any,
    ord: str | float = "fro",
    *,
    b: Any = None,
    transa: str = "N",
    transb: str = "N",
    alpha: Any = 1,
    beta: Any = 1,
    queue: Any = None,
) -> Any: ...
@overload
def submit_onemkl_call(
    signature: Signature,
    column_major: bool,
    values: tuple[Any, ...],
    dry_run: Literal[False] = False,
) -> Event: ...
@overload
def submit_onemkl_call(
    signature: Signature, column_major: bool, values: tuple[Any, ...], dry_run: Literal[True]
) -> Any: ...
