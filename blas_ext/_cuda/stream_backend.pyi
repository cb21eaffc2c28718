from blas_ext._cuda.geometry import Tuning

class CudaBackend:
    tuning: Tuning | None

def describe_devices() -> str: ...
