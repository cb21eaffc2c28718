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
  compile_args: [
    '-isystem',
    numpy_includes.stdout().strip(),
    '-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION',
    '-DNPY_TARGET_VERSION=NPY_2_0_API_VERSION',
  ],
)

binding = {
  'cython_args': ['-X', 'binding=False,embedsignature=True,embedsignature.format=clinic,auto_pickle=False,infer_types=True'],
  'include_directories': kernel_includes,
  'override_options': ['cython_language=cpp', 'warning_level=1', 'optimization=2'],
  'install': true,
}

py.extension_module(
  '_core',
  '_core.pyx',
  dependencies: [numpy, host_threads],
  # A small call is mostly calls into Python, and loops of two or three steps.
  cpp_args: cpp.get_supported_arguments('-fno-plt', '-fno-tree-vectorize', '-Wno-unused-function'),
  link_with: [native],
  subdir: 'blas_ext',
  kwargs: binding,
)

subdir('_cuda')
if has_sycl
  subdir('_sycl')
endif
