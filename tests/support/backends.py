"""The back ends that a test runs on."""

import functools
from dataclasses import dataclass, field, replace

import numpy as np
import pytest

from blas_ext import _core, _settings
from blas_ext._conformance import Case, check, failure, open_space, reproducer

space_of = functools.cache(open_space)


@dataclass(frozen=True)
class Backend:
    name: str
    device: str
    settings: dict = field(default_factory=dict)

    @property
    def is_sycl(self):
        return self.device not in ("host", "cuda")

    @property
    def space(self):
        return space_of(self.device)

    @property
    def queue(self):
        return self.space.queue

    def selected(self):
        return _settings.override(**self.settings)

    def array(self, values, dtype=None):
        """A copy in this back end's memory, in the same order."""
        copy = np.array(values, dtype)
        if reason := self.space.cannot_run(Case("omatcopy", copy.dtype.name, {})):
            pytest.skip(reason)
        flat = copy.ravel("K") if copy.size else np.zeros(1, copy.dtype)
        strides = tuple(stride // copy.itemsize for stride in copy.strides)
        return self.space.view(self.space.upload(flat), 0, copy.shape, strides)

    def numpy(self, array):
        return self.space.download(array)

    def check(self, routine, dtype, values="special", /, **arguments):
        """Hold one call, with `View`s for arrays, to the oracle."""
        check(Case(routine, dtype, arguments, values, self.settings), self.space)

    def check_all(self, cases, space=None):
        space = space or self.space
        cases = [replace(case, settings=self.settings | case.settings) for case in cases]
        runnable = [case for case in cases if not space.cannot_run(case)]
        failed = [(case, error) for case in runnable if (error := failure(case, space))]
        shown = "\n".join(f"# {error}\n{reproducer(case, space)}" for case, error in failed[:3])
        if failed:
            raise AssertionError(f"{len(failed)} of {len(runnable)} cases failed\n{shown}")


def backends_on(device):
    if device == "host":
        return [Backend(f"host-{isa}", device, {"isa": isa}) for isa in _core.supported_isas()]
    if device == "cuda":
        return [Backend("cuda", device)]
    return [
        Backend("sycl-cpu-kernels", device, {"sycl_kernels": "cpu"}),
        Backend("sycl-gpu-kernels", device, {"sycl_kernels": "gpu"}),
        # With so few work-groups, each kernel's loop over the grid wraps.
        Backend("sycl-gpu-kernels-capped", device, {"sycl_kernels": "gpu", "max_groups": 2}),
    ]
