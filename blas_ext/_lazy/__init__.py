"""Lazy results for Dask arrays, in Dask's own graphs. Chunks go through the ordinary routines."""

from blas_ext._lazy.blocks import dequantize, quantize
from blas_ext._lazy.joins import join
from blas_ext._lazy.norms import norm
from blas_ext._lazy.sums import omatadd, omatcopy, transpose

__all__ = ["dequantize", "join", "norm", "omatadd", "omatcopy", "quantize", "transpose"]
