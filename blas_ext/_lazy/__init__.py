"""Lazy results for Dask arrays, in Dask's own graphs. Chunks go through the ordinary routines."""

from blas_ext._lazy.blocks import dequantize, quantize
from blas_ext._lazy.joins import join
from blas_ext._lazy.norms import norm
from blas_ext._lazy.sums import omatadd, omatcopy, transpose
from blas_ext._lazy.triangles import expand_triangle, pack_triangle, unpack_triangle

__all__ = [
    "dequantize",
    "expand_triangle",
    "join",
    "norm",
    "omatadd",
    "omatcopy",
    "pack_triangle",
    "quantize",
    "transpose",
    "unpack_triangle",
]
