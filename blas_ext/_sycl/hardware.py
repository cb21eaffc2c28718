"""What a SYCL device's own description means for its kernels and their schedule."""

from typing import Any

from blas_ext._errors import DeviceError
from blas_ext._sycl import runtime


def family_for(device: Any, forced: str | None) -> str:
    if forced == "cpu" and not device.is_cpu:
        raise DeviceError(
            f"BLAS_EXT_SYCL_KERNELS=cpu, but that family runs only on CPUs, not on {device.name}"
        )
    return forced or ("cpu" if device.is_cpu else "gpu")


def compute_units(device: Any) -> int:
    """Each holds whole work-groups. An Intel GPU counts its EUs, of which an Xe-core has many."""
    details = runtime.load().dpctl.utils.intel_device_info(device)
    return int(device.max_compute_units // details.get("gpu_eu_count_per_subslice", 1))
