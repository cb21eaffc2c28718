py.extension_module(
  'shortcut',
  'shortcut.pyx',
  dependencies: numpy,
  link_with: planner,
  subdir: 'blas_ext/_arrays',
  kwargs: binding,
)
