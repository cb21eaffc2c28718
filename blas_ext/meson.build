install_subdir(
  '.',
  install_dir: py.get_install_dir() / 'blas_ext',
  strip_directory: true,
  exclude_directories: ['__pycache__', '_conformance/__pycache__', '_cuda/__pycache__', '_sycl/__pycache__'],
  exclude_files: [
    'meson.build',
    '_core.pxd',
    '_core.pyx',
    '_planner.pxd',
    '_shortcut.pyx',
    '_cuda/geometry.pyx',
    '_cuda/meson.build',
    '_sycl/meson.build',
    '_sycl/_launcher.pyx',
  ],
  install_tag: 'python-runtime',
)

config = configuration_data({'BX_HAS_SYCL': has_sycl.to_int()})
config.set_quoted('BX_VERSION', meson.project_version())
config.set_quoted('BX_COMPILER', cpp.get_id() + ' ' + cpp.version())
config.set_quoted('BX_SYCL_TARGETS', ' '.join(['spir64'] + get_option('sycl_targets')))
config.set_quoted('BX_LIBSYCL', run_command(toolchain, 'libsycl', check: true).stdout().strip())
config.set_quoted('BX_DPCTL_RELEASE', run_command(toolchain, 'dpctl', check: true).stdout().strip())
configure_file(output: 'build_config.h', configuration: config)

numpy_includes = run_command(py, '-c', 'import numpy; print(numpy.get_include())', check: true)
numpy = declare_dependency(
  compile_args: ['-isystem', numpy_includes.stdout().strip(), '-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION'],
)

binding = {
  'cython_args': ['-I', meson.project_source_root()],
  'include_directories': kernel_includes,
  'override_options': ['cython_language=cpp', 'warning_level=1'],
  'install': true,
}

py.extension_module(
  '_core',
  '_core.pyx',
  dependencies: openmp,
  link_with: [planner, host_launcher],
  subdir: 'blas_ext',
  kwargs: binding,
)
py.extension_module(
  '_shortcut',
  '_shortcut.pyx',
  dependencies: numpy,
  link_with: planner,
  subdir: 'blas_ext',
  kwargs: binding,
)

subdir('_cuda')
if has_sycl
  subdir('_sycl')
endif
