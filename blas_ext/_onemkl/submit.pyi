from typing import Any, Literal, overload

from blas_ext._engine.events import Event
from blas_ext._engine.execute import Execution
from blas_ext._onemkl.arguments import Signature

@overload
def submit(signature: Signature, column_major: bool, values: tuple[Any, ...]) -> Event: ...
@overload
def submit(
    signature: Signature, column_major: bool, values: tuple[Any, ...], dry_run: Literal[True]
) -> Execution: ...
