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

    def convert(a: Any) -> Any:
        if not problem.dtype.isnative:
            swapped = a << 24 | (a & 0xFF00) << 8 | a >> 8 & 0xFF00 | a >> 24
            a = jax.lax.bitcast_convert_type(swapped, "float32")
        wide = permute(a).astype("float32")
        scaled = wide * problem.scale + problem.shift if case.normalised else wide * case.alpha
        return scaled.astype(case.result)

    call = _compiled(convert if case.result else permute, problem)
    yield Entry("jit, donated output", call, problem.returning_its_result())


def _compiled(function: Callable[[Any], Any], problem: Problem) -> Call:
    """Each call is given the last result's memory, so that none has to map new pages."""
    compiled = jax.jit(lambda a, _: function(a), donate_argnums=1, keep_unused=True)
    a = jax.numpy.array(problem.stored_a if problem.dtype.isnative else problem.a.view("u4"))
    result = compiled(a, jax.numpy.array(np.zeros_like(problem.out)))

    def call() -> Any:
        nonlocal result
        result = compiled(a, result).block_until_ready()
        return result

    return call
