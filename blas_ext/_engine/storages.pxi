# Holding a tensor's storage does not stop a resize, and taking a later operand may run any code.


cdef freed_memory(const Array* array):
    return TypeError(f"{name_of(array)} is a tensor whose memory was freed, or never allocated")


cdef inline int check_tensors_have_stayed(Call* call) except -1:
    if call.has_tensors and call.has_run_user_code:
        check_storages(call.arrays)
        check_storages(call.scalar_arrays)
    return 0


cdef int check_storages(const List[ArrayPointer]& arrays) except -1:
    cdef const Array* array
    for i in range(arrays.size):
        array = arrays.items[i]
        if array.is_tensor and (<object>array.owner).data_ptr() != array.storage_address:
            raise freed_memory(array)
    return 0
