# Installed as a folder, so that an editable installation sees new modules at once. Whatever is
# not Python stays behind: Cython sources, bytecode, strays.
not_python = run_command(
  py,
  '-c',
  '''import sys, pathlib
folder = pathlib.Path(sys.argv[1])
for path in folder.rglob("*"):
    if path.is_file() and path.suffix not in (".py", ".pyi", ".typed"):
        print(path.relative_to(folder))''',
  meson.current_source_dir(),
  check: true,
)
install_subdir(
  '.',
  install_dir: py.get_install_dir() / 'blas_ext',
  strip_directory: true,
  exclude_files: not_python.stdout().splitlines(),
  install_tag: 'python-runtime',
)

config = configuration_data({'BX_HAS_SYCL': has_sycl.to_int()})
config.set_quoted('BX_VERSION', version)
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

# The front end. Each module imports only from those before it.
foreach path : [
  '_flags',
  '_engine/dtypes',
  '_engine/view',
  '_engine/backend',
  '_engine/job',
  '_engine/overlap',
  '_engine/execute',
  '_host',
  '_sycl/queue_backend',
  '_cuda/driver',
  '_cuda/stream_backend',
  '_operands/dlpack',
  '_operands/tensors',
  '_operands/intake',
  '_operands/results',
  '_operands/scalars',
  '_operands/conversions',
  '_operands/call',
  '_arrays/operands',
  '_arrays/jobs',
  '_arrays/joining',
  '_onemkl/arguments',
  '_onemkl/storage',
  '_onemkl/submit',
]
  py.extension_module(
    import('fs').name(path),
    path + '.pyx',
    dependencies: [numpy, dependency('dl')],
    cpp_args: ['-fno-plt', '-DCYTHON_USE_TP_FINALIZE=0'],  # a call makes and drops a dozen objects
    link_with: planner,
    subdir: import('fs').parent('blas_ext' / path),
    kwargs: binding + {
      'cython_args': binding['cython_args'] + ['-X', 'binding=False,auto_pickle=False,infer_types=True'],
      'override_options': binding['override_options'] + ['optimization=2'],
    },
  )
endforeach

subdir('_cuda')
if has_sycl
  subdir('_sycl')
endif
