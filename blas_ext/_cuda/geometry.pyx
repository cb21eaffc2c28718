"""Bindings for the GPU family's schedule: which kernels a plan takes, on which grids."""

from collections import namedtuple

from blas_ext._core cimport Plan
from blas_ext._planner cimport NativePlan, Type, i64, u64


cdef extern from "gpu/schedule.hpp" namespace "bx::gpu" nogil:
    enum class Body(int):
        combine, convert, norm

    struct NativeVariant "bx::gpu::Variant":
        Body body
        Type type
        int size

    struct NativeLimits "bx::gpu::Limits":
        int compute_units, max_group_size
        i64 local_memory_bytes, max_groups

    struct NativeTuning "bx::gpu::Tuning":
        int group_size, tile_bytes, groups_per_unit

    struct Params:
        pass

    struct NativeLaunch "bx::gpu::Launch":
        NativeVariant variant
        unsigned choices
        int groups, group_size, local_bytes
        Params params

    struct NativeSchedule "bx::gpu::Schedule":
        int count
        NativeLaunch launches[2]
        i64 workspace_bytes, cleared_bytes

    const NativeTuning kTuning
    NativeSchedule make_schedule(
        const NativePlan&, const NativeLimits&, u64 workspace, const NativeTuning*
    ) except +


cdef extern from "gpu/variants.hpp" namespace "bx::gpu" nogil:
    const NativeVariant* kVariants "bx::gpu::kVariants.data()"
    const int kVariantCount "bx::gpu::kVariants.size()"
    int variant_index(const NativeVariant& variant)


Variant = namedtuple("Variant", "body type size choices", defaults=[0])
Limits = namedtuple("Limits", "compute_units max_group_size local_memory_bytes")
Tuning = namedtuple("Tuning", "group_size tile_bytes groups_per_unit")
Launch = namedtuple("Launch", "variant groups group_size local_bytes params")
Schedule = namedtuple("Schedule", "launches workspace_bytes cleared_bytes")

BODIES = ("combine", "convert", "norm")
TYPES = ("bits", "f16", "bf16", "f32", "f64", "c64", "c128")
VARIANTS = tuple([describe(kVariants[i]) for i in range(kVariantCount)])
PARAMS_BYTES = sizeof(Params)
TUNING = Tuning(kTuning.group_size, kTuning.tile_bytes, kTuning.groups_per_unit)

cdef object make = tuple.__new__  # a named tuple's own constructor is Python


cdef describe(const NativeVariant& variant):
    return Variant(BODIES[<int>variant.body], TYPES[<int>variant.type], variant.size)


def schedule(Plan plan not None, limits, u64 workspace=0, i64 max_groups=0, tuning=None):
    cdef NativeLimits device
    device.compute_units, device.max_group_size, device.local_memory_bytes = limits[:]
    device.max_groups = max_groups
    cdef NativeTuning row
    cdef const NativeTuning* replacement = NULL
    if tuning is not None:
        row.group_size, row.tile_bytes, row.groups_per_unit = tuning
        replacement = &row
    cdef NativeSchedule native = make_schedule(plan.native, device, workspace, replacement)
    launches = [pack(native.launches[i]) for i in range(native.count)]
    return make(Schedule, (launches, native.workspace_bytes, native.cleared_bytes))


cdef pack(const NativeLaunch& launch):
    cdef bytes params = (<const char*>&launch.params)[:sizeof(Params)]
    variant = VARIANTS[variant_index(launch.variant)]
    if launch.choices:
        variant = Variant(*variant[:-1], launch.choices)
    return make(Launch, (variant, launch.groups, launch.group_size, launch.local_bytes, params))
