"""Native CUDA: the GPU kernel family on CuPy and PyTorch arrays, through NVRTC.

`backend` carries out a call, `libraries` knows each array library's streams and memory, `geometry`
lays out the launches, `compiler` makes the kernels, and only `driver` needs a GPU.
"""

from blas_ext._cuda.backend import CudaBackend, describe_devices

__all__ = ["CudaBackend", "describe_devices"]
