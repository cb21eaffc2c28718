py.extension_module(
  'driver',
  'driver.pyx',
  dependencies: dependency('dl'),
  subdir: 'blas_ext/_cuda',
  kwargs: binding,
)

# NVRTC compiles the kernels on the user's machine, from these.
foreach folder, names : {
  'cuda': ['entry.cu'],
  'gpu': [
    'arithmetic.hpp',
    'blocks.hpp',
    'combine.hpp',
    'convert.hpp',
    'elements.hpp',
    'kernels.hpp',
    'norm.hpp',
    'pack.hpp',
    'params.hpp',
    'quantize.hpp',
    'stage.hpp',
    'fragments.hpp',
    'tally.hpp',
    'triangles.hpp',
    'tuning.hpp',
  ],
  'plan': ['args.hpp', 'basics.hpp', 'block_scale.hpp', 'dtypes.hpp', 'formats.hpp', 'scalars.hpp', 'sum.hpp', 'triangle.hpp'],
}
  foreach name : names
    py.install_sources(
      meson.project_source_root() / 'kernels' / folder / name,
      subdir: 'blas_ext/_cuda/kernels' / folder,
    )
  endforeach
endforeach
