# Copies between the host and what kernels use: tables and scales on their way to a device, and
# packed twins of host arrays that are unaligned, out of reach, or share their elements.


@cython.final
cdef class Staging:
    cdef Backend backend
    # Pairs of a target and its source. NumPy's copy also swaps bytes, and takes any alignment.
    cdef list packs, unpacks
    cdef list uploads, downloads

    def __cinit__(self, Backend backend):
        self.backend = backend
        self.packs, self.unpacks, self.uploads, self.downloads = [], [], [], []

    cdef View twin(self, Call* call, const View& view, bint is_read, bint is_written) except *:
        nbytes = packed_bytes(call, view)
        cdef Memory on_host = allocate_scratch(call, nbytes, True), used = on_host
        if self.backend.must_stage:
            used = allocate_scratch(call, nbytes)
            if is_written:
                self.downloads.append((on_host, used))
            if is_read:
                self.uploads.append((used, on_host))
        cdef View original = without_repeats(call, view)
        cdef View packed = without_repeats(call, packed_at(call, view, on_host.address))
        for index in range(view.count):
            theirs = as_numpy_bits(member_of(original, index))
            pair = theirs, as_numpy_bits(member_of(packed, index))
            if is_written:
                self.unpacks.append(pair)
            if is_read:
                self.packs.append(pair[::-1])
        return packed_at(call, view, used.address)

    cdef int copy_in(self) except -1:
        if self.packs:
            self.backend.synchronize()
        for to, source in self.packs:
            np.PyArray_CopyInto(to, source)
        for to, source in self.uploads:
            self.backend.upload(to, source)
        return 0

    cdef int copy_out(self) except -1:
        for to, source in self.downloads:
            self.backend.download(to, source)
        if self.unpacks:
            self.backend.synchronize()
        for to, source in self.unpacks:
            np.PyArray_CopyInto(to, source)
        return 0


cdef Staging staging_of(Call* call):
    if call.staging == NULL:
        call.staging = call.memory.hold(Staging(<Backend>call.backend))
    return <Staging>call.staging


cdef u64 reachable_address(Call* call, Memory on_host, i64 nbytes) except? 0:
    """The address at which kernels will find what this scratch holds."""
    if (<Backend>call.backend).reads_host_memory:
        return on_host.address
    cdef Memory on_device = allocate_scratch(call, nbytes)
    staging_of(call).uploads.append((on_device, on_host))
    return on_device.address
