"""What a call would do."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from blas_ext._arrays import jobs, joining, routines
from blas_ext._engine.execute import Execution, Launch
from blas_ext._onemkl.routines import SIGNATURES, Routines
from blas_ext._onemkl.submit import submit

_ARRAY_JOBS: dict[str, Callable[..., Execution]] = {
    "omatcopy": jobs.omatcopy,
    "omatcopy2": jobs.omatcopy2,
    "omatadd": jobs.omatadd,
    "imatcopy": jobs.imatcopy,
    "transpose": jobs.transpose,
    "concatenate": joining.concatenate,
    "norm": jobs.norm,
}

_MOST_STEPS_SHOWN = 8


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
    name, execution = _dry_run(routine, args, kwargs)
    main = next((each for each in execution.launches if not each.is_snapshot), None)
    running = [each for each in execution.launches if each.kernel != "none"]
    reason = main.reason if main else "the output is empty"
    return Explanation(
        routine=name,
        device=execution.backend.name,
        kernel=main.kernel if main else "none",
        reason=reason,
        launches=sum(2 if each.reduces and not each.grid_reduction else 1 for each in running),
        scratch_bytes=execution.scratch_bytes,
        grid_reduction=main.grid_reduction if main and main.reduces else None,
        steps=tuple(map(_describe, running)) or (f"nothing to do: {reason}",),
    )


def _dry_run(routine: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[str, Execution]:
    def values_for(function: Callable[..., Any]) -> tuple[Any, ...]:
        call = inspect.signature(function).bind(*args, **kwargs)
        call.apply_defaults()
        return tuple(call.arguments.values())

    if isinstance(layout := getattr(routine, "__self__", None), Routines):
        name = routine.__name__
        return name, submit(SIGNATURES[name], layout.column_major, values_for(routine), True)
    for name, job in _ARRAY_JOBS.items():
        function = getattr(routines, name)
        if routine is function or (isinstance(routine, str) and routine == name):
            return name, job(*values_for(function), dry_run=True)
    raise ValueError(f"routine={routine!r} must be a routine of blas_ext, such as omatcopy")


def _describe(launch: Launch) -> str:
    reason = "copies an input that overlaps the output" if launch.is_snapshot else launch.reason
    return f"{launch.kernel} kernel, {launch.shape}: {reason}"
