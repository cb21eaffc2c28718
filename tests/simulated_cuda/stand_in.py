"""The test's side of libcuda.cpp, for a process that has that library on its path."""

import ctypes
from typing import NamedTuple

from blas_ext._cuda import compiler, geometry

library = ctypes.CDLL("libcuda.so.1")
library.stand_in_take_log.restype = ctypes.c_char_p


class Launch(NamedTuple):
    kernel: str
    groups: int
    group_size: int
    local_bytes: int
    wide_bytes: int
    other_bytes: int


def variable(name):
    return ctypes.c_int.in_dll(library, f"stand_in_{name}")


def last_params():
    return bytes((ctypes.c_char * geometry.PARAMS_BYTES).in_dll(library, "stand_in_last_params"))


def skip_compiling():
    """The simulator has its own build of the kernels, and finds them by name."""
    compiler.cached_kernel = lambda variant, target: compiler.kernel_name(variant).encode()
    compiler.is_cached = lambda variant, target: True


def _take_log():
    return [line.split() for line in library.stand_in_take_log().decode().splitlines()]


def take_commands():
    """Since the last call: "device command stream", and for `hold` the stream waited for."""
    return [" ".join(words[: 3 if words[1] == "launch" else 4]) for words in _take_log()]


def take_launches():
    lines = [words[3:] for words in _take_log() if words[1] == "launch"]
    return [Launch(name.removeprefix("blas_ext_"), *map(int, rest)) for name, *rest in lines]
