# DPC++ builds the kernels as SPIR-V, and the system's compiler the library that launches them.

fs = import('fs')
kernels = meson.project_source_root() / 'kernels'
spirv = [py, files(meson.project_source_root() / 'tools/spirv.py')]
installed = {
  'install': true,
  'install_dir': py.get_install_dir() / 'blas_ext' / '_sycl',
  'install_tag': 'runtime',
}
no_download = get_option('sycl') == 'system' ? ['--no-download'] : []
sanitize = get_option('sycl_sanitize')
targets = get_option('sycl_targets')

carried = run_command(spirv, 'carried', check: true).stdout().strip()
if not fs.is_dir(carried) or sanitize or targets.length() > 0
  found = run_command(toolchain, 'icpx', no_download, check: false)
  if found.returncode() != 0
    error('No SYCL compiler. To build without one, pass -Dsycl=disabled.\n' + found.stderr())
  endif
  icpx = find_program(found.stdout().strip())
  meson.add_dist_script(spirv, 'sdist', icpx.full_path())
endif

foreach family : sanitize ? [] : ['cpu_family', 'gpu_family']
  if fs.is_dir(carried)
    fs.copyfile(carried / family + '.kernels', kwargs: installed)
  else
    custom_target(
      output: family + '.kernels',
      depfile: family + '.kernels.d',
      command: [spirv, 'build', icpx.full_path(), '@OUTPUT@', '@DEPFILE@'],
      kwargs: installed,
    )
  endif
endforeach

# Code that dpctl can't load is linked to the SYCL runtime instead: see kernels/sycl/linked.cpp.
if sanitize or targets.length() > 0
  flags = run_command(spirv, 'flags', check: true).stdout().splitlines() + [
    '-fPIC',
    '-fvisibility=hidden',
    '-ffile-prefix-map=' + meson.project_source_root() + '=.',
    '-fsycl-device-code-split=per_kernel',
  ]
  if sanitize
    assert(targets.length() == 0, 'The device sanitizer does not work with sycl_targets.')
    sources = ['cpu_family', 'gpu_family', 'linked']
    flags += ['-gline-tables-only', '-Xarch_device', '-fsanitize=address']
  else
    cuda_path = get_option('nvidia_toolkit')
    if cuda_path == ''
      cuda_path = run_command(toolchain, 'cuda', no_download, check: true).stdout().strip()
    endif
    sources = ['gpu_family', 'linked']
    flags += [
      '-fsycl-targets=' + ','.join(targets),
      '--cuda-path=' + cuda_path,
      # No launch has an offset, so no kernel needs a twin that takes one.
      '-mllvm',
      '-enable-global-offset=false',
      # A lambda that is inlined late leaves each work-item with its own copy of the arguments.
      '-mllvm',
      '-inline-threshold=100000',
    ]
  endif

  objects = []
  foreach source : sources
    objects += custom_target(
      input: kernels / 'sycl' / source + '.cpp',
      output: '@BASENAME@.o',
      depfile: '@BASENAME@.d',
      command: [icpx, flags, '-I', kernels, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
    )
  endforeach
  # It needs no search path for libsycl: it is only loaded once dpctl has loaded that.
  custom_target(
    input: objects,
    output: 'libblas_ext_linked.so',
    command: [icpx, flags, '-shared', '-static-intel', '@INPUT@', '-o', '@OUTPUT@'],
    kwargs: installed,
  )
endif

sycl_library = shared_library(
  'blas_ext_sycl',
  sycl_launcher,
  link_with: planner,
  cpp_args: sanitize ? ['-DBX_SYCL_SANITIZE'] : [],
  dependencies: dependency('dl'),
  include_directories: kernel_includes,
  gnu_symbol_visibility: 'hidden',
  kwargs: installed,
)

py.extension_module(
  '_launcher',
  '_launcher.pyx',
  link_with: sycl_library,
  install_rpath: '$ORIGIN',
  subdir: 'blas_ext/_sycl',
  kwargs: binding,
)
