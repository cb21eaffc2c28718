# DPC++ builds one library, beside the module that binds it. Meson has no SYCL language.

no_download = get_option('sycl') == 'system' ? ['--no-download'] : []
found = run_command(toolchain, 'icpx', no_download, check: false)
if found.returncode() != 0
  error('No SYCL compiler. To build without one, pass -Dsycl=disabled.\n' + found.stderr())
endif
icpx = find_program(found.stdout().strip())

kernels = meson.project_source_root() / 'kernels'
sycl_flags = [
  '-fsycl',
  '-std=c++20',
  '-O3',
  '-fPIC',
  '-fvisibility=hidden',
  '-ffile-prefix-map=' + meson.project_source_root() + '=.',
  # The default reassociates sums and flushes subnormals, and "precise" still fuses.
  '-fp-model=precise',
  '-ffp-contract=off',
  '-Wno-overriding-option',
  '-Wno-psabi',
  # A device compiles only the kernels that it runs, and need not have float64 for the others.
  '-fsycl-device-code-split=per_kernel',
]
if get_option('sycl_sanitize')
  sycl_flags += ['-g', '-Xarch_device', '-fsanitize=address']
endif

all_targets = []
if get_option('sycl_targets').length() > 0
  cuda_path = get_option('nvidia_toolkit')
  if cuda_path == ''
    cuda_path = run_command(toolchain, 'cuda', no_download, check: true).stdout().strip()
  endif
  all_targets = [
    '-fsycl-targets=' + ','.join(['spir64'] + get_option('sycl_targets')),
    '--cuda-path=' + cuda_path,
    # No launch has an offset, so no kernel needs a twin that takes one.
    '-mllvm',
    '-enable-global-offset=false',
  ]
endif

sycl_objects = []
foreach source, targets : {
  'sycl/cpu_family.cpp': ['-Xclang', '-fsycl-allow-func-ptr'],
  'sycl/gpu_family.cpp': all_targets,
  'sycl/launcher.cpp': [],
}
  sycl_objects += custom_target(
    input: kernels / source,
    output: '@BASENAME@.o',
    depfile: '@BASENAME@.d',
    command: [icpx, sycl_flags, targets, '-I', kernels, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )
endforeach

geometry = static_library(
  'geometry',
  [cpu_tiling, gpu_geometry],
  include_directories: kernel_includes,
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none'],
)

# It needs no search path for libsycl: it is only loaded once dpctl has loaded that.
sycl_library = custom_target(
  input: [sycl_objects, geometry.extract_all_objects(recursive: false)],
  output: 'libblas_ext_sycl.so',
  command: [icpx, sycl_flags, all_targets, '-shared', '-static-intel', '-Wl,-soname,libblas_ext_sycl.so', '@INPUT@', '-o', '@OUTPUT@'],
  install: true,
  install_dir: py.get_install_dir() / 'blas_ext' / '_sycl',
  install_tag: 'runtime',
)

py.extension_module(
  '_launcher',
  '_launcher.pyx',
  link_with: sycl_library,
  install_rpath: '$ORIGIN',
  subdir: 'blas_ext/_sycl',
  kwargs: binding,
)
