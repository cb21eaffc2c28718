project(
  'blas_ext',
  'c',
  'cpp',
  'cython',
  meson_version: '>=1.4',
  default_options: ['buildtype=release', 'b_ndebug=if-release', 'cpp_std=c++20', 'warning_level=2'],
)

py = import('python').find_installation(pure: false)
cpp = meson.get_compiler('cpp')
toolchain = [py, files('tools/toolchain.py')]
# Reading the file here also makes a change to its pins reconfigure the build.
version = import('fs').read('pyproject.toml').split('\nversion = "')[1].split('"')[0]

is_x86_64 = host_machine.cpu_family() == 'x86_64'
has_sycl = get_option('sycl') != 'disabled' and is_x86_64 and host_machine.system() == 'linux'

# Every back end gives the same bits only if no compiler fuses a multiply with an add.
add_project_arguments('-ffp-contract=off', language: 'cpp')
# Error messages and debug records would otherwise hold the build machine's paths.
add_project_arguments('-ffile-prefix-map=' + meson.project_source_root() + '=.', language: 'cpp')

subdir('kernels')
subdir('blas_ext')
