"""Native CUDA: the GPU kernel family on CuPy and PyTorch arrays, through NVRTC.

`stream_backend.pxi` carries out a call, `geometry` describes its launches, `compiler` makes the
kernels, and only `driver` needs a GPU.
"""
