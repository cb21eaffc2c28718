# kernels/gpu/

from blas_ext._native.integers cimport i64, u64
from blas_ext._native.plan cimport KernelArgs, Type


cdef extern from "gpu/schedule.hpp" namespace "bx::gpu" nogil:
    enum class Body(int):
        pass

    struct Variant:
        Body body
        Type type
        int size

    struct Limits:
        int compute_units, max_group_size
        i64 local_memory_bytes, max_groups

    struct Tuning:
        int group_size, block_bytes, groups_per_unit

    struct Params:
        pass

    struct Launch:
        Variant variant
        unsigned choices
        int groups, group_size, local_bytes

    struct Schedule:
        int count
        Launch launches[2]
        i64 cleared_bytes

    const Tuning kTuning
    Params bound_params(const Schedule&, int launch, const KernelArgs& args, u64 workspace)


cdef extern from "gpu/variants.hpp" namespace "bx::gpu" nogil:
    const Variant* kVariants "bx::gpu::kVariants.data()"
    const int kVariantCount "bx::gpu::kVariants.size()"
    int variant_index(const Variant& variant)
    const char* body_name "bx::gpu::name_of"(Body body)
