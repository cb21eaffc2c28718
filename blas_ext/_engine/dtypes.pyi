from typing import Any

import numpy as np

class DType:
    name: str
    size: int
    alignment: int
    is_floating: bool
    is_complex: bool
    is_opaque: bool
    def as_numpy(self) -> np.dtype[Any]: ...

DTYPES: dict[str, DType]

def dtype_named(dtype_name: str, name: str) -> DType: ...
def dtype_of(described: np.dtype[Any]) -> DType | None: ...
