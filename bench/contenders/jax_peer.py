"""JAX on the CPU, compiled, on arrays of its own."""

from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from bench.contenders import Call, Entry
from bench.problem import Problem

jax.config.update("jax_enable_x64", True)


def entries(problem: Problem) -> Iterator[Entry]:
    case = problem.case
    if case.routine != "transpose":
        return

    def permute(a: Any) -> Any:
        viewed = jax.numpy.broadcast_to(a[..., ::-1] if case.flipped else a, case.shape)
        return viewed.transpose(case.axes)

    yield Entry("jit, donated output", _compiled(permute, problem), problem.returning_its_result())


def _compiled(function: Callable[[Any], Any], problem: Problem) -> Call:
    """Each call is given the last result's memory, so that none has to map new pages."""
    compiled = jax.jit(lambda a, _: function(a), donate_argnums=1, keep_unused=True)
    a = jax.numpy.array(problem.stored_a)
    result = compiled(a, jax.numpy.array(np.zeros_like(problem.out)))

    def call() -> Any:
        nonlocal result
        result = compiled(a, result).block_until_ready()
        return result

    return call
