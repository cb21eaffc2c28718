"""oneMKL's routines, for matrices stored row by row."""

from blas_ext._onemkl.routines import Routines as _Routines

_routines = _Routines(column_major=False)

omatcopy = _routines.omatcopy
omatcopy2 = _routines.omatcopy2
imatcopy = _routines.imatcopy
omatadd = _routines.omatadd
omatcopy_batch = _routines.omatcopy_batch
imatcopy_batch = _routines.imatcopy_batch
omatadd_batch = _routines.omatadd_batch
omatcopy_batch_group = _routines.omatcopy_batch_group
imatcopy_batch_group = _routines.imatcopy_batch_group
omatadd_batch_group = _routines.omatadd_batch_group
trttp = _routines.trttp
tpttr = _routines.tpttr
