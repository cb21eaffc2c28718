# Tells other libraries' objects apart. It imports none: if an object is here, so is its library.

from cpython.object cimport PyObject_TypeCheck, PyTypeObject
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid

from blas_ext._operands import kinds, structures

cdef object is_plain = kinds.is_plain


cdef bint is_instance(source, str module, str kind) except -1:
    library = modules.get(module)
    return library is not None and isinstance(source, getattr(library, kind, ()))


@cython.final
cdef class Torch:
    """The parts of PyTorch that calls use, looked up once."""

    cdef object module, tensor, forward_ad, is_tracing, has_function_mode, increment_version
    cdef const Exchange* exchange  # DLPack's C functions, if this PyTorch has them

    def __init__(self, torch):
        self.module, self.tensor, self.forward_ad = torch, torch.Tensor, torch.autograd.forward_ad
        self.is_tracing = torch._C._is_tracing
        self.has_function_mode = torch.overrides.has_torch_function_unary
        self.increment_version = torch.autograd.graph.increment_version
        functions = getattr(self.tensor, "__dlpack_c_exchange_api__", None)
        if PyCapsule_IsValid(functions, "dlpack_exchange_api"):
            exchange = <Exchange*>PyCapsule_GetPointer(functions, "dlpack_exchange_api")
            self.exchange = exchange if exchange.major == 1 else NULL


cdef Torch pytorch = None


cdef bint is_tensor(source) except -1:
    global pytorch
    if pytorch is None:
        if not is_instance(source, "torch", "Tensor"):
            return False
        loaded = Torch(modules["torch"])
        with cython.critical_section(modules):  # another thread may be using its own already
            if pytorch is None:
                pytorch = loaded
    return PyObject_TypeCheck(source, <PyTypeObject*>pytorch.tensor)


cpdef inline bint is_dask(source) except -1:
    if np.PyArray_Check(source) or "dask.array" not in modules or is_tensor(source):
        return False
    return is_instance(source, "dask.array", "Array")


cdef int require_plain(source, str name, bint writes) except -1:
    if not is_plain(type(source)):
        raise kinds.refusal(source, name, writes)
    return 0
