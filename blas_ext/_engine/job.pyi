from collections.abc import Sequence

from blas_ext._engine.backend import Backend
from blas_ext._engine.events import Event

class Job:
    backend: Backend
    dependencies: Sequence[Event]
    def must_follow(self, earlier: Job) -> bool: ...
