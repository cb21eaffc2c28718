"""What a call would do."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from blas_ext._arrays import jobs, routines
from blas_ext._engine.job import Job
from blas_ext._engine.schedule import Launch, Schedule
from blas_ext._onemkl.routines import Routines

_ARRAY_ROUTINES = {
    name: getattr(routines, name)
    for name in ("omatcopy", "omatcopy2", "omatadd", "imatcopy", "transpose", "concatenate", "norm")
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
    name, job = _build(routine, args, kwargs)
    schedule = Schedule(job, dry_run=True)
    main = next((each.plan for each in schedule.launches if not each.is_snapshot), None)
    running = [each for each in schedule.launches if each.plan.kernel != "none"]
    reason = main.reason if main else "the output is empty"
    return Explanation(
        routine=name,
        device=job.backend.name,
        kernel=main.kernel if main else "none",
        reason=reason,
        launches=sum(job.backend.count_launches(each.plan) for each in running),
        scratch_bytes=schedule.scratch_bytes,
        grid_reduction=main.grid_reduction if main and main.reduces else None,
        steps=tuple(map(_describe, running)) or (f"nothing to do: {reason}",),
    )


def _build(routine: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[str, Job]:
    if isinstance(layout := getattr(routine, "__self__", None), Routines):
        planning = layout.running_with(lambda job, dependencies: job)
        return routine.__name__, getattr(planning, routine.__name__)(*args, **kwargs)
    for name, function in _ARRAY_ROUTINES.items():
        if routine is function or (isinstance(routine, str) and routine == name):
            call = inspect.signature(function).bind(*args, **kwargs)
            call.apply_defaults()
            return name, getattr(jobs, name)(**call.arguments)
    raise ValueError(f"routine={routine!r} must be a routine of blas_ext, such as omatcopy")


def _describe(launch: Launch) -> str:
    plan = launch.plan
    matrices, rows, cols = plan.extent
    shape = f"{rows} x {cols}" if matrices == 1 else f"{matrices} of {rows} x {cols}"
    reason = "copies an input that overlaps the output" if launch.is_snapshot else plan.reason
    return f"{plan.kernel} kernel, {shape}: {reason}"
