"""Native CUDA: the GPU kernel family on CuPy and PyTorch arrays, through NVRTC.

`stream_backend` carries out a call, `geometry` lays out the launches, `compiler` makes the kernels,
and only `driver` needs a GPU.
"""

from blas_ext._cuda.stream_backend import CudaBackend, describe_devices

__all__ = ["CudaBackend", "describe_devices"]
