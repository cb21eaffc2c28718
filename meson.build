project(
  'blas_ext',
  'c',
  'cpp',
  'cython',
  meson_version: '>=1.4',
  # With 'none', a compiler that lacks C++20 gets as far as the message below.
  default_options: [
    'buildtype=release',
    'b_ndebug=if-release',
    'cpp_std=c++20,none',
    'warning_level=2',
  ],
)

cpp = meson.get_compiler('cpp')
if host_machine.system() not in ['linux', 'darwin']
  error('blas_ext builds on Linux and macOS, not on @0@.'.format(host_machine.system()))
endif
least = {'gcc': '>=11', 'clang': '>=14', 'intel-llvm': '>=2023'}
if cpp.get_id() not in least or not cpp.version().version_compare(least[cpp.get_id()])
  compiler = cpp.get_id() + ' ' + cpp.version()
  error('blas_ext needs GCC 11 or Clang 14, or later, not @0@.'.format(compiler))
endif
if host_machine.endian() != 'little' or cpp.sizeof('void*') != 8
  error('blas_ext needs a 64-bit, little-endian processor.')
endif

py = import('python').find_installation(pure: false)
toolchain = [py, files('tools/toolchain.py')]
# Reading the file here also makes a change to its pins reconfigure the build.
version = import('fs').read('pyproject.toml').split('\nversion = "')[1].split('"')[0]

is_x86_64 = host_machine.cpu_family() == 'x86_64'
has_sycl = get_option('sycl') != 'disabled' and is_x86_64 and host_machine.system() == 'linux'

# Every back end gives the same bits only if no compiler fuses a multiply with an add.
add_project_arguments('-ffp-contract=off', language: 'cpp')
# An aggregate's omitted members are zero on purpose.
add_project_arguments('-Wno-missing-field-initializers', language: 'cpp')
# Error messages and debug records would otherwise hold the build machine's paths.
add_project_arguments('-ffile-prefix-map=' + meson.project_source_root() + '=.', language: 'cpp')

subdir('kernels')
subdir('blas_ext')
