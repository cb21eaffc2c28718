# cython: freethreading_compatible=True
"""The route of every call, from its arguments to its launches.

It is one module, so that a call's views and assignments can stay C structs on its stack. Each
paragraph below is a layer, which uses no later one: tools/layers.py checks that.
"""

include "_imports.pxi"
include "_flags.pxi"
include "_libraries.pxi"
include "_process.pxi"

include "_engine/dtypes.pxi"
include "_engine/call.pxi"
include "_engine/views.pxi"

include "_engine/assignments.pxi"
include "_engine/overlap.pxi"
include "_engine/aliases.pxi"
include "_engine/storages.pxi"
include "_engine/host_memory.pxi"
include "_engine/pending.pxi"

include "_engine/backend.pxi"
include "_engine/staging.pxi"
include "_engine/execute.pxi"

include "_host.pxi"

include "_sycl/ordering.pxi"
include "_sycl/queue_backend.pxi"
include "_sycl/usm_array.pxi"
include "_cuda/stream_backend.pxi"

include "_operands/dlpack.pxi"
include "_operands/tensors.pxi"
include "_operands/intake.pxi"
include "_operands/results.pxi"
include "_operands/scalars.pxi"
include "_operands/conversions.pxi"
include "_operands/together.pxi"

include "_arrays/operands.pxi"
include "_arrays/permutations.pxi"
include "_arrays/sums.pxi"
include "_arrays/pieces.pxi"
include "_arrays/joining.pxi"
include "_arrays/formats.pxi"
include "_arrays/regions.pxi"
include "_arrays/blocks.pxi"
include "_arrays/triangles.pxi"
include "_arrays/routines.pxi"

include "_onemkl/arguments.pxi"
include "_onemkl/storage.pxi"
include "_onemkl/submit.pxi"

has_sycl = BX_HAS_SYCL
version = BX_VERSION.decode()
compiler = BX_COMPILER.decode()
libsycl = BX_LIBSYCL.decode()
dpctl_release = BX_DPCTL_RELEASE.decode()
sycl_targets = tuple(BX_SYCL_TARGETS.decode().split())
