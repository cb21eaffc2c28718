from typing import Any

from blas_ext._engine.view import View

def omatcopy(
    a: Any, trans: str, alpha: Any, out: Any, order: str, queue: Any, dtype: Any
) -> Any: ...
def omatcopy2(
    a: Any,
    trans: str,
    alpha: Any,
    stridea: Any,
    strideb: Any,
    out: Any,
    order: str,
    queue: Any,
    dtype: Any,
) -> Any: ...
def omatadd(
    a: Any,
    b: Any,
    transa: str,
    transb: str,
    alpha: Any,
    beta: Any,
    out: Any,
    order: str,
    queue: Any,
    dtype: Any,
) -> Any: ...
def imatcopy(a: Any, trans: str, alpha: Any, queue: Any) -> Any: ...
def transpose(
    a: Any, axes: Any, alpha: Any, out: Any, order: str, queue: Any, dtype: Any
) -> Any: ...
def norm(
    a: Any, ord: Any, b: Any, transa: str, transb: str, alpha: Any, beta: Any, queue: Any
) -> Any: ...
def require_matrix(rank: int, array: Any, name: str, takes_rows: bool = False) -> None: ...
def common_shape(a: View, b: View, fixed: int) -> View: ...
def read_axes(axes: object, rank: int) -> list[int]: ...
