kernel_includes = include_directories('.')
openmp = dependency('openmp')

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
    'host/kernels.cpp',
    # Neither errno nor exception flags are read, and saying so lets magnitudes be vectorised.
    cpp_args: ['-DBX_TARGET=' + name, '-fno-math-errno', '-fno-trapping-math', flags],
    gnu_symbol_visibility: 'hidden',
  )
endforeach

planner = static_library(
  'planner',
  ['plan/axes.cpp', 'plan/classify.cpp', 'plan/describe.cpp', 'plan/overlap.cpp', 'plan/plan.cpp', 'plan/terms.cpp'],
  gnu_symbol_visibility: 'hidden',
)

tile_boxes = files('plan/box.cpp')
cpu_tiling = files('cpu/tiling.cpp', 'plan/axes.cpp') + tile_boxes
host_launcher = static_library(
  'host',
  ['host/launcher.cpp', 'host/in_place.cpp', 'host/panels.cpp', 'host/threads.cpp', cpu_tiling],
  dependencies: openmp,
  link_with: host_kernels,
  gnu_symbol_visibility: 'hidden',
)

gpu_geometry = files('gpu/layout.cpp', 'gpu/schedule.cpp', 'gpu/shape.cpp', 'gpu/task.cpp', 'gpu/tile.cpp')

sycl_launcher = files(
  'sycl/device_code.cpp',
  'sycl/device_state.cpp',
  'sycl/dpctl.cpp',
  'sycl/launcher.cpp',
  'sycl/opencl.cpp',
  'sycl/sequence.cpp',
)
