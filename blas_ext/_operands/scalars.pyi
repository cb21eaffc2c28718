from typing import Any

from numpy.typing import NDArray

def read_for_workers(value: object, name: str) -> complex | tuple[int, NDArray[Any]]: ...
