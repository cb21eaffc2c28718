"""What a call would do."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from blas_ext import _core
from blas_ext._onemkl.routines import SIGNATURES, Routines

_MOST_STEPS_SHOWN = 8


class _Step(NamedTuple):
    kernel: str
    reason: str
    shape: str
    method: str
    launches: int
    kernels: list[Any]
    is_snapshot: bool
    grid_reduction: bool | None

    def __str__(self) -> str:
        reason = "copies an input aside" if self.is_snapshot else self.reason
        return f"{self.kernel} kernel, {self.shape}: {reason}\n    {self.method}"


class Explanation(NamedTuple):
    routine: str
    device: str
    kernel: str
    reason: str
    launches: int
    scratch_bytes: int
    grid_reduction: bool | None
    steps: tuple[str, ...]

    def __repr__(self) -> str:
        lines = [f"{self.routine} on {self.device}", *self.steps[:_MOST_STEPS_SHOWN]]
        if len(self.steps) > _MOST_STEPS_SHOWN:
            lines.append(f"and {len(self.steps) - _MOST_STEPS_SHOWN} more")
        if self.grid_reduction is not None:
            lines.append(
                "grid reduction: yes, one reduction whose result the kernel does not need again"
                if self.grid_reduction
                else "grid reduction: no, the sums must be complete before their largest is taken"
            )
        lines.append(f"launches: {self.launches}, scratch: {self.scratch_bytes} bytes")
        return "\n  ".join(lines)


def explain(routine: Callable[..., Any] | str, /, *args: Any, **kwargs: Any) -> Explanation:
    """Check and plan a call, without running it.

    Parameters
    ----------
    routine : function or str
        A routine of either level, or the name of one that takes arrays.
    *args, **kwargs
        Its arguments.

    Returns
    -------
    object
        Printable, with the fields `routine`, `device`, `kernel`, `reason`, `launches`,
        `scratch_bytes` and `grid_reduction`.

    Examples
    --------
    >>> import numpy as np, blas_ext as bx
    >>> a = np.zeros((100, 100))
    >>> plan = bx.explain(bx.omatadd, a, a, transb="T", out=a)
    >>> plan.kernel, plan.launches, plan.scratch_bytes
    ('swap', 1, 0)
    """
    name, (device, scratch_bytes, described) = _dry_run(routine, args, kwargs)
    steps = [_Step(**each) for each in described]
    main = next((step for step in steps if not step.is_snapshot), None)
    reason = main.reason if main else "the output is empty"
    return Explanation(
        routine=name,
        device=device,
        kernel=main.kernel if main else "none",
        reason=reason,
        launches=sum(step.launches for step in steps),
        scratch_bytes=scratch_bytes,
        grid_reduction=main.grid_reduction if main else None,
        steps=tuple(str(step) for step in steps if step.launches) or (f"nothing to do: {reason}",),
    )


def cuda_kernels(routine: Callable[..., Any], /, *args: Any, **kwargs: Any) -> set[Any]:
    """The variants that a call on CUDA arrays would compile."""
    _, (_, _, steps) = _dry_run(routine, args, kwargs)
    return {kernel for step in steps for kernel in step["kernels"]}


def _dry_run(routine: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[str, Any]:
    def values_for(function: Callable[..., Any]) -> tuple[Any, ...]:
        call = inspect.signature(function).bind(*args, **kwargs)
        call.apply_defaults()
        return tuple(call.arguments.values())

    if isinstance(layout := getattr(routine, "__self__", None), Routines):
        name = routine.__name__
        return name, _core.submit_onemkl_call(
            SIGNATURES[name], layout.column_major, values_for(routine), True
        )
    for function, run in _core.DRY_RUNS.items():
        if routine is function or (isinstance(routine, str) and routine == function.__name__):
            return function.__name__, run(*values_for(function), True)
    raise ValueError(f"routine={routine!r} must be a routine of blas_ext, such as omatcopy")
