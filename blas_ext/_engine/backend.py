"""What a device must offer. An instance serves one call, and keeps that call's work in order."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from blas_ext._core import Plan
from blas_ext._engine.events import Event


class Memory(NamedTuple):
    address: int
    owner: Any


class Backend(Protocol):
    name: str  # for explain
    must_stage: bool  # the operands are in host memory, which the device can't read
    in_place_bytes: int  # the least size for the `panels` kernel

    def prepare(self, plan: Plan) -> int:
        """Return the bytes of workspace that `plan` needs. Raises if the device can't run it."""

    def count_launches(self, plan: Plan) -> int: ...

    def allocate(self, nbytes: int) -> Memory:
        """Memory that kernels can use, aligned for any element. Raises `MemoryError`."""

    def begin(self, dependencies: Sequence[Event]) -> None:
        """Order what follows after `dependencies` and the operands' libraries' pending work."""

    def upload(self, memory: Memory, array: NDArray[Any]) -> None:
        """Copy a contiguous array, which stays alive and unchanged until the work is done."""

    def launch(self, plan: Plan, workspace: int) -> None: ...

    def synchronize(self) -> None:
        """Return when the host may see the results of everything so far."""

    def finish(self, keep_alive: object, as_event: bool) -> Event | None:
        """End the call, even a failed one, holding `keep_alive` while the device needs it.

        Without `as_event`, the result must be ready for the operands' library on return.
        """


class StagingBackend(Backend, Protocol):
    """One whose `must_stage` can be true."""

    def download(self, array: NDArray[Any], memory: Memory) -> None:
        """The reverse of `upload`."""
