from collections.abc import Callable
from typing import Any

from blas_ext._core import Plan

def combine(
    terms: int,
    a: object,
    transa: object,
    alpha: object,
    b: object,
    transb: object,
    beta: object,
    out: object,
    order: object,
    run: Callable[[Plan], bool] | None,
) -> Any: ...
