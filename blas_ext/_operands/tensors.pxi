# PyTorch's tensors. Each question to one costs a twentieth of a microsecond, so few are asked.


cdef int read_torch_state(Call* call, const Array* array) except -1:
    """What holds for all of a call's tensors."""
    if pytorch.is_tracing() or (
        pytorch.has_function_mode(<object>array.source)
        and imported("torch.fx.experimental.proxy_tensor").get_proxy_mode() is not None
    ):
        raise TypeError(
            f"{name_of(array)} is being traced, and the trace would not record this call; use the"
            " operators in blas_ext.torch"
        )
    # Inside an autograd function tangents are off, and asking for one may trip PyTorch's asserts.
    call.is_in_dual_level = (
        getattr(pytorch.forward_ad, "_current_level", 0) >= 0
        and pytorch.module._C._is_fwd_grad_enabled()
    )
    call.has_tensors = True
    return 0


cdef int read_tensor(Call* call, Array* array) except -1:
    tensor = <object>array.source
    if not call.has_tensors:
        read_torch_state(call, array)
    if type(tensor) is not pytorch.tensor:
        require_plain(tensor, name_of(array), array.is_output)
    if tensor.requires_grad and pytorch.module.is_grad_enabled():
        raise losing_gradients(array, "requires gradients, which")
    if call.is_in_dual_level and pytorch.forward_ad.unpack_dual(tensor).tangent is not None:
        raise losing_gradients(array, "has a forward-mode tangent, so its gradients")
    if array.is_output and tensor.is_inference() and not pytorch.module.is_inference_mode_enabled():
        raise ValueError(
            f"{name_of(array)} is an inference tensor, and can be written only in inference mode"
        )
    cdef Tensor described
    cdef u64 nbytes
    try:
        if pytorch.exchange != NULL:
            pytorch.exchange.describe(tensor, &described)
            read_description(call, array, &described)
        else:
            read_through_capsule(call, array, &described)
        storage = tensor.untyped_storage()  # held, since the tensor may be given another
        array.storage_address, nbytes = storage.data_ptr(), len(storage)
    except (BufferError, RuntimeError, TypeError) as error:
        explain_refusal(array)
        reason = str(error).partition("\n")[0]
        raise TypeError(
            f"{name_of(array)} is a tensor without memory of its own: {reason}"
        ) from None
    array.owner, array.is_tensor = call.memory.hold(storage), True
    if not tensor.is_cpu:
        if not tensor.is_cuda:
            explain_refusal(array)
        array.space = Space.cuda
    cdef u64 end = span_of(array.view).end
    if end and not (array.storage_address and end <= array.storage_address + nbytes):
        raise freed_memory(array)
    if tensor.is_neg() or (described.code == COMPLEX_CODE and tensor.is_conj()):
        if array.is_output:
            raise ValueError(
                f"{name_of(array)} is a lazily conjugated or negated view, and can't be written"
            )
        wait_to_read(array)
        array.source = call.memory.hold(tensor.resolve_conj().resolve_neg())
        return read_tensor(call, array)
    return 0


cdef int read_through_capsule(Call* call, Array* array, Tensor* described) except -1:
    """For PyTorch before 2.10, which has no C function for this, and can't export float8."""
    tensor = <object>array.source
    cdef DType float8 = None
    if tensor.is_floating_point() and tensor.element_size() == 1:
        float8 = dtype_named(str(tensor.dtype).removeprefix("torch."), name_of(array))
        tensor = tensor.view(pytorch.module.uint8)
    capsule = <object>call.memory.hold(pytorch.module.utils.dlpack.to_dlpack(tensor))
    described[0] = (<Tensor*>PyCapsule_GetPointer(capsule, "dltensor"))[0]
    read_description(call, array, described)
    if float8 is not None:
        array.view.dtype = <PyObject*>float8
    return 0


cdef losing_gradients(const Array* array, str reason):
    name = name_of(array)
    return TypeError(
        f"{name} {reason} would be lost; use blas_ext.torch, or to do without them,"
        f" pass `{name}.detach()`"
    )


cdef int explain_refusal(const Array* array) except -1:
    """Raises if the tensor is of a kind that no call takes."""
    tensor = <object>array.source
    if tensor.layout is not pytorch.module.strided or tensor.is_nested:
        raise TypeError(f"{name_of(array)} must be a dense tensor, not a sparse or nested one")
    if not (tensor.is_cpu or tensor.is_cuda):
        raise DeviceError(
            f"{name_of(array)} is on PyTorch's device {tensor.device}, which is unsupported"
        )
    dtype_named(str(tensor.dtype).removeprefix("torch."), name_of(array))
    return 0


cdef int note_writes_to_tensors(Call* call) except -1:
    """Autograd must notice the change, as with PyTorch's own in-place operations."""
    for i in range(call.arrays.size):
        if call.arrays[i].is_output and call.arrays[i].is_tensor:
            pytorch.increment_version(<object>call.arrays[i].source)
    return 0
