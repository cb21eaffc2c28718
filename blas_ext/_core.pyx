"""Bindings for the planner and the host launcher."""

from libc.string cimport memset

from blas_ext._planner cimport (
    NativePlan,
    Problem,
    Reduction,
    Term,
    Type,
    i64,
    kMaxRank,
    make_plan,
    output_bytes,
    u64,
)


cdef extern from "host/launcher.hpp" namespace "bx" nogil:
    enum class Isa(int):
        baseline, avx2, avx512

    struct HostOptions:
        Isa isa
        i64 streaming_bytes, thread_bytes

    Isa best_isa()
    i64 native_cache_bytes "bx::cache_bytes"()
    i64 host_workspace_bytes(const NativePlan& plan)
    void run_on_host(const NativePlan& plan, const HostOptions& options, u64 workspace) except +


cdef extern from "host/threads.hpp" nogil:
    int native_get_num_threads "bx::get_num_threads"()
    void native_set_num_threads "bx::set_num_threads"(int count)


cdef extern from "build_config.h":
    const bint BX_HAS_SYCL
    const char* BX_VERSION
    const char* BX_COMPILER
    const char* BX_LIBSYCL
    const char* BX_DPCTL_RELEASE
    const char* BX_SYCL_TARGETS


has_sycl = BX_HAS_SYCL
version = BX_VERSION.decode()
compiler = BX_COMPILER.decode()
libsycl = BX_LIBSYCL.decode()
dpctl_release = BX_DPCTL_RELEASE.decode()
sycl_targets = tuple(BX_SYCL_TARGETS.decode().split())

ISAS = ("baseline", "avx2", "avx512")
cdef tuple KERNELS = ("none", "linear", "tile", "narrow", "swap", "strided", "panels")

# Below this, giving up the GIL and waiting to get it back costs much of what the work does.
cdef i64 RELEASE_GIL_BYTES = 128 * 1024

cdef HostOptions host_options


cdef int read_term(Term& native, object term) except -1:
    view, scalar, conjugate, known_disjoint = term
    native.address = view.address
    native.conjugate = conjugate
    native.known_disjoint = known_disjoint
    if isinstance(scalar, complex):
        native.real = scalar.real
        native.imag = scalar.imag
    else:
        native.scalar_address = scalar.address
        native.scalar_type = <Type><int>scalar.dtype.code
    return 0


cdef class Plan:
    """The planner's answer for views of one shape. See kernels/plan/plan.hpp."""

    def __init__(
        self,
        out,
        terms=(),
        int reduction=0,
        i64 table_length=0,
        u64 table_offset_bits=0,
        i64 in_place_bytes=0x7FFFFFFFFFFFFFFF,
    ):
        cdef Problem problem
        cdef tuple shape = out.shape
        cdef tuple strides = out.strides
        cdef int i
        if len(shape) > kMaxRank:
            raise ValueError(f"{len(shape)} axes are more than the {kMaxRank} supported")
        memset(&problem, 0, sizeof(problem))
        problem.type = <Type><int>out.dtype.code
        problem.size = out.dtype.size
        problem.out = out.address
        problem.rank = len(shape)
        problem.reduction = <Reduction>reduction
        problem.table_length = table_length
        problem.table_offset_bits = table_offset_bits
        problem.in_place_bytes = in_place_bytes
        for i in range(problem.rank):
            problem.axes[i].extent = shape[i]
            problem.axes[i].out = strides[i]
        if len(terms) > 0:
            read_term(problem.x, terms[0])
            strides = terms[0].view.strides
            for i in range(problem.rank):
                problem.axes[i].x = strides[i]
        if len(terms) > 1:
            read_term(problem.y, terms[1])
            strides = terms[1].view.strides
            for i in range(problem.rank):
                problem.axes[i].y = strides[i]
        make_plan(problem, self.native)

    @property
    def kernel(self):
        return KERNELS[<int>self.native.kernel]

    @property
    def reason(self):
        return self.native.reason.decode()

    @property
    def extent(self):
        return self.native.args.matrices, self.native.args.rows, self.native.args.cols

    @property
    def reduces(self):
        return self.native.args.reduction != Reduction.none

    @property
    def grid_reduction(self):
        return self.native.grid_reduction

    @property
    def needs_float64(self):
        return self.native.args.type == Type.f64 or self.native.args.type == Type.c128

    @property
    def copy_first(self):
        return self.native.copy_x_first, self.native.copy_y_first

    @property
    def out_may_repeat(self):
        return self.native.out_may_repeat

    @property
    def excess_axes(self):
        return [
            (axis.extent, (axis.out, axis.x, axis.y))
            for axis in self.native.excess[: self.native.excess_rank]
        ]

    def set_table(self, u64 address):
        self.native.args.table = address

    def host_workspace_bytes(self):
        return host_workspace_bytes(self.native)

    def run_on_host(self, u64 workspace):
        run_native(self.native, workspace)


cdef int run_native(const NativePlan& plan, u64 workspace) except -1:
    cdef HostOptions options = host_options
    if output_bytes(plan.args) < RELEASE_GIL_BYTES:
        run_on_host(plan, options, workspace)
    else:
        with nogil:
            run_on_host(plan, options, workspace)
    return 0


def configure_host(isa, i64 streaming_bytes, i64 thread_bytes):
    host_options.isa = <Isa><int>min(ISAS.index(isa), <int>best_isa())
    host_options.streaming_bytes = streaming_bytes
    host_options.thread_bytes = max(thread_bytes, 1)


def supported_isas():
    return list(ISAS[: <int>best_isa() + 1])


def active_isa():
    return ISAS[<int>host_options.isa]


def cache_bytes():
    return native_cache_bytes()


def get_num_threads():
    return native_get_num_threads()


def set_num_threads(int count):
    native_set_num_threads(count)
