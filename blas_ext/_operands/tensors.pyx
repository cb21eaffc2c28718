"""PyTorch's tensors. Each question to one costs a tenth of a microsecond, so few are asked."""

from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid

from blas_ext._engine.dtypes cimport dtype_named
from blas_ext._engine.view cimport Space
from blas_ext._operands.dlpack cimport COMPLEX, Exchange, Tensor, read_description
from blas_ext._planner cimport u64

from blas_ext._errors import DeviceError


cdef int read_tensor(Array array, torch) except -1:
    tensor = array.source
    if tensor.requires_grad and torch.is_grad_enabled():
        raise TypeError(
            f"{array.name} requires gradients, which would be lost; pass {array.name}.detach()"
        )
    cdef Tensor described
    cdef u64 begin, nbytes
    try:
        _capsule = describe(tensor, torch, &described)
        if tensor.is_neg() or (described.code == COMPLEX and tensor.is_conj()):
            if array.is_output:
                raise ValueError(
                    f"{array.name} is a lazily conjugated or negated view, and can't be written"
                )
            array.source = array.owner = tensor.resolve_conj().resolve_neg()
            return read_tensor(array, torch)
        read_description(array, &described)
        storage = tensor.untyped_storage()
        begin, nbytes = storage.data_ptr(), storage.nbytes()
    except (BufferError, RuntimeError, TypeError) as error:
        explain_refusal(array, torch)
        reason = str(error).partition("\n")[0]
        raise TypeError(f"{array.name} is a tensor without memory of its own: {reason}") from None
    if not tensor.is_cpu:
        if not tensor.is_cuda:
            explain_refusal(array, torch)
        array.space = Space.cuda
    if has_tangent(tensor, torch.autograd.forward_ad):
        raise TypeError(
            f"{array.name} has a forward-mode tangent, so its gradients would be lost;"
            f" pass {array.name}.detach()"
        )
    if array.size() > 0 and not (begin and array.span().end <= begin + nbytes):
        raise TypeError(f"{array.name} is a tensor whose memory was freed, or never allocated")
    array.is_tensor = True
    return 0


cdef describe(tensor, torch, Tensor* described):
    """By the C function of a recent PyTorch, or else by a capsule, which the caller must keep."""
    functions = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
    if PyCapsule_IsValid(functions, "dlpack_exchange_api"):
        exchange = <Exchange*>PyCapsule_GetPointer(functions, "dlpack_exchange_api")
        if exchange.major == 1:
            exchange.describe(tensor, described)
            return None
    capsule = torch.utils.dlpack.to_dlpack(tensor)
    described[0] = (<Tensor*>PyCapsule_GetPointer(capsule, "dltensor"))[0]
    return capsule


cdef int explain_refusal(Array array, torch) except -1:
    """Raises if the tensor is of a kind that no call takes."""
    tensor = array.source
    if tensor.layout is not torch.strided or tensor.is_nested:
        raise TypeError(f"{array.name} must be a dense tensor, not a sparse or nested one")
    if not (tensor.is_cpu or tensor.is_cuda):
        raise DeviceError(
            f"{array.name} is on PyTorch's device {tensor.device}, which is unsupported"
        )
    dtype_named(str(tensor.dtype).removeprefix("torch."), array.name)
    return 0


cdef bint has_tangent(tensor, forward_ad) except -1:
    """Unpacking costs as much as all the other questions, so it is done only in a `dual_level`."""
    level = getattr(forward_ad, "_current_level", 0)
    return level >= 0 and forward_ad.unpack_dual(tensor).tangent is not None
