"""Arrays in memory that need not exist. `explain` only looks at addresses, so it can plan them."""

from types import SimpleNamespace

import numpy as np


def imaginary(address, shape, steps=None, dtype="float32"):
    dtype = np.dtype(dtype)
    described = {
        "version": 3,
        "data": (address, False),
        "shape": shape,
        "strides": steps and tuple(dtype.itemsize * step for step in steps),
        "typestr": dtype.str,
    }
    return SimpleNamespace(__array_interface__=described)
