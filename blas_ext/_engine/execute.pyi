from blas_ext._core import Plan
from blas_ext._engine.job import Job

class Launch(Plan):
    is_snapshot: bool

class Execution(Job):
    launches: list[Launch]
    scratch_bytes: int
