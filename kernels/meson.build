kernel_includes = include_directories('.')
# OpenMP only holds the limit on threads, so that other libraries can set it.
host_threads = [dependency('threads'), dependency('dl'), dependency('openmp', required: get_option('openmp'))]

# The cpu family, once for each instruction set. host/launcher.cpp chooses at run time.
instruction_sets = {'baseline': []}
if is_x86_64
  instruction_sets += {
    'avx2': ['-mavx2', '-mf16c'],
    'avx512': ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mf16c'],
  }
endif

host_kernels = []
foreach name, flags : instruction_sets
  host_kernels += static_library(
    name,
    ['host/kernels.cpp', 'host/line_kernels.cpp', 'host/quantize_kernels.cpp', 'host/triangle_kernels.cpp'],
    # Neither errno nor exception flags are read, and saying so lets magnitudes be vectorised.
    cpp_args: ['-DBX_TARGET=' + name, '-fno-math-errno', '-fno-trapping-math', flags],
    gnu_symbol_visibility: 'hidden',
  )
endforeach

planner = static_library(
  'planner',
  ['plan/axes.cpp', 'plan/box.cpp', 'plan/plan.cpp', 'plan/types.cpp'],
  ['cpu/blocks.cpp', 'cpu/copy_plan.cpp', 'cpu/line_tiling.cpp'],
  ['cpu/quantized_tiling.cpp', 'cpu/reduction_tiling.cpp', 'cpu/route.cpp', 'cpu/tiling.cpp'],
  ['cpu/triangle_tiling.cpp', 'gpu/triangle_shape.cpp'],
  ['gpu/layout.cpp', 'gpu/schedule.cpp', 'gpu/shape.cpp', 'gpu/pass.cpp', 'gpu/block.cpp'],
  gnu_symbol_visibility: 'hidden',
)

native = static_library(
  'native',
  ['schedule/describe.cpp', 'schedule/device_plan.cpp', 'schedule/join_plan.cpp'],
  ['schedule/plan_cache.cpp', 'host/join.cpp'],
  ['host/in_place.cpp', 'host/large_buffers.cpp', 'host/launcher.cpp', 'host/panels.cpp'],
  ['host/process.cpp', 'host/thread_limit.cpp', 'host/threads.cpp'],
  dependencies: host_threads,
  link_with: [planner, host_kernels],
  gnu_symbol_visibility: 'hidden',
)

sycl_launcher = files(
  'sycl/device_code.cpp',
  'sycl/device_state.cpp',
  'sycl/dpctl.cpp',
  'sycl/launcher.cpp',
  'sycl/opencl.cpp',
  'sycl/sequence.cpp',
)
