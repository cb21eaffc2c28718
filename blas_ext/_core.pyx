"""Bindings for the planner and the host launcher."""

from libcpp.string cimport string

from blas_ext._planner cimport MemorySystem, Reduction, Type, make_plan, output_bytes


cdef extern from "host/launcher.hpp" namespace "bx" nogil:
    enum class Isa(int):
        baseline, avx2, avx512

    struct HostOptions:
        Isa isa
        MemorySystem memory
        i64 thread_bytes, untiled_elements

    Isa best_isa()
    bint has_distant_memory()
    i64 host_workspace_bytes(const NativePlan& plan)
    void run_on_host(const NativePlan& plan, const HostOptions& options, u64 workspace) except +
    void run_on_this_thread(const NativePlan& plan, const HostOptions& options, char* memory)


cdef extern from "host/threads.hpp" nogil:
    int native_get_num_threads "bx::get_num_threads"()
    void native_set_num_threads "bx::set_num_threads"(int count) except +
    int threads_for "bx::threads_for"(i64 nbytes, i64 thread_bytes)
    ctypedef void (*TaskBody "bx::TaskBody")(const void* context, i64 task, char* memory) noexcept
    void run_tasks "bx::run_tasks"(i64 tasks, int threads, TaskBody, const void* context) except +


cdef extern from "plan/classify.hpp" namespace "bx":
    struct Traffic:
        const char* kind
        const char* reason

    Traffic classify_traffic(const NativePlan& plan)


cdef extern from "plan/describe.hpp" namespace "bx":
    string describe_shape(const NativePlan& plan) except +


cdef extern from "build_config.h":
    const bint BX_HAS_SYCL
    const char* BX_VERSION
    const char* BX_COMPILER
    const char* BX_LIBSYCL
    const char* BX_DPCTL_RELEASE
    const char* BX_SYCL_TARGETS


distant_memory = has_distant_memory()
has_sycl = BX_HAS_SYCL
version = BX_VERSION.decode()
compiler = BX_COMPILER.decode()
libsycl = BX_LIBSYCL.decode()
dpctl_release = BX_DPCTL_RELEASE.decode()
sycl_targets = tuple(BX_SYCL_TARGETS.decode().split())

ISAS = ("baseline", "avx2", "avx512")

# Below this, giving up the GIL and waiting to get it back costs much of what the work does.
cdef i64 RELEASE_GIL_BYTES = 128 * 1024

cdef HostOptions host_options


cdef class Plan:
    """The planner's answer for views of one shape. See kernels/plan/plan.hpp."""

    @property
    def kernel(self):
        return classify_traffic(self.native).kind.decode()

    @property
    def reason(self):
        return classify_traffic(self.native).reason.decode()

    @property
    def shape(self):
        return describe_shape(self.native).decode()

    @property
    def extents(self):
        return tuple([axis.extent for axis in self.native.axes[: self.native.rank]])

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


cdef i64 workspace_on_host(const NativePlan& plan) noexcept:
    return host_workspace_bytes(plan)


cdef int run_native(const NativePlan& plan, u64 workspace) except -1:
    cdef HostOptions options = host_options
    if output_bytes(plan) < RELEASE_GIL_BYTES:
        run_on_host(plan, options, workspace)
    else:
        with nogil:
            run_on_host(plan, options, workspace)
    return 0


cdef struct Problems:
    Describe describe
    void** items
    HostOptions options


cdef int run_problems(Describe describe, void** items, i64 count, i64 nbytes) except -1:
    """Many small ones that need no scratch. Each is planned and run by one thread."""
    cdef Problems problems
    problems.describe, problems.items, problems.options = describe, items, host_options
    cdef int threads = threads_for(nbytes, host_options.thread_bytes)
    if nbytes < RELEASE_GIL_BYTES:
        run_tasks(count, threads, run_problem, &problems)
    else:
        with nogil:
            run_tasks(count, threads, run_problem, &problems)
    return 0


cdef void run_problem(const void* context, i64 task, char* memory) noexcept nogil:
    cdef const Problems* problems = <const Problems*>context
    cdef Problem problem
    cdef NativePlan plan
    problems.describe(problems.items[task], problem)
    make_plan(problem, plan)
    run_on_this_thread(plan, problems.options, memory)


def configure_host(settings):
    host_options.isa = <Isa><int>min(ISAS.index(settings.isa), <int>best_isa())
    host_options.memory = MemorySystem(settings.streaming_bytes, settings.distant_memory)
    host_options.thread_bytes = max(settings.thread_bytes, 1)
    host_options.untiled_elements = settings.untiled_elements


def supported_isas():
    return list(ISAS[: <int>best_isa() + 1])


def active_isa():
    return ISAS[<int>host_options.isa]


def get_num_threads():
    return native_get_num_threads()


def set_num_threads(int count):
    native_set_num_threads(count)
