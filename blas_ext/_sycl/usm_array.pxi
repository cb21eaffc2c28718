# A typed view of dpctl's memory.


@cython.final
cdef class USMArray:
    """An array in the memory of a SYCL queue: new and uninitialised, or over `buffer`.

    It is a view with no arithmetic of its own. The routines take it, and give such results.

    Parameters
    ----------
    shape : int or sequence of int
    dtype : dtype or str
        Any that the routines take, in the native byte order.
    queue : dpctl.SyclQueue, dpctl.SyclDevice or str, optional
        Where calls on it run. By default, that of `buffer`. One of the two is required.
    usm_type : {"device", "shared", "host"}
        Of new memory.
    order : {"C", "F"}
    buffer : dpctl.memory.MemoryUSMDevice, MemoryUSMShared or MemoryUSMHost, optional

    Examples
    --------
    >>> import numpy as np, blas_ext as bx
    >>> a = bx.USMArray.from_numpy(np.arange(6, dtype="f4").reshape(2, 3), "cpu")
    >>> bx.omatcopy(a[:, 1:], trans="T", alpha=2).to_numpy()
    array([[ 2.,  8.],
           [ 4., 10.]], dtype=float32)
    """

    # NumPy makes the views, of an array whose address is the device's. Nothing may read through it,
    # so it never leaves this class.
    cdef np.ndarray layout
    cdef readonly object sycl_queue, usm_data
    cdef object __weakref__

    __array_ufunc__ = None

    def __cinit__(self):
        self.layout = NO_ELEMENTS

    def __init__(self, shape, dtype, *, queue=None, usm_type="device", order="C", buffer=None):
        cdef Call call
        cdef View view
        cdef Order layout = read_order(order)
        described = read_usm_dtype(dtype)
        sides = shape if isinstance(shape, Iterable) and getattr(shape, "ndim", 1) else [shape]
        sides = [read_integer(side, "shape") for side in sides] + list(described.shape)
        element = dtype_of(described.base)
        view.dtype = <PyObject*>element
        set_axes(&call, &view, sides, None, 1)
        make_dense(&view, layout)
        if not isinstance(usm_type, str) or usm_type not in USM_CLASSES:
            raise ValueError(f"usm_type={usm_type!r} must be 'device', 'shared' or 'host'")
        if buffer is None:
            queue = read_usm_queue(queue, None)
            buffer = allocate_usm(queue, usm_type, bytes_in(view))
        elif kinds.is_usm_memory(buffer):
            queue = read_usm_queue(queue, buffer.sycl_queue)
        else:
            raise TypeError(f"buffer must be of dpctl.memory, not a {type(buffer).__name__}")
        self.lay_over(buffer, queue, described.base, view, 0)

    cdef int lay_over(self, memory, queue, dtype, View view, i64 offset) except -1:
        view.address = start_of(memory) + offset
        cdef Span span = span_of(view)
        cdef u64 first = span.begin - (view.address - offset), nbytes = span.end - span.begin
        if bytes_in(view) == INT64_MAX or (nbytes and <u128>first + nbytes > <u128>memory.nbytes):
            raise ValueError(
                f"buffer has {memory.nbytes} bytes, too few for shape {shape_of(view)} of {dtype}"
            )
        self.layout = new_array(dtype, view, view.address)
        self.sycl_queue, self.usm_data = queue, memory
        return 0

    cdef USMArray viewing(self, np.ndarray layout):
        cdef USMArray view = USMArray.__new__(USMArray)
        view.layout, view.sycl_queue, view.usm_data = layout, self.sycl_queue, self.usm_data
        return view

    def _strided(self, offset, shape, steps):
        """Any view of its buffer, for conformance. `offset` and `steps` count elements."""
        cdef Call call
        cdef View view
        cdef USMArray array = USMArray.__new__(USMArray)
        element = dtype_of(self.dtype)
        view.dtype = <PyObject*>element
        set_axes(&call, &view, shape, steps, element.size)
        array.lay_over(self.usm_data, self.sycl_queue, self.dtype, view, offset * element.size)
        return array

    @property
    def _offset(self):
        """In bytes, of its first element in its buffer."""
        return <u64>np.PyArray_DATA(self.layout) - start_of(self.usm_data) if self.nbytes else 0

    @staticmethod
    def from_numpy(a, queue, *, usm_type="device"):
        """A contiguous copy of `a` on `queue`, in Fortran order if `a` is."""
        return imported("blas_ext._sycl.transfers").from_numpy(a, queue, usm_type)

    def to_numpy(self):
        """A copy on the host, once pending work on it has ended. It keeps Fortran order."""
        return imported("blas_ext._sycl.transfers").to_numpy(self)

    def _is_contiguous(self, order):
        return self.layout.flags[order]

    def _wait(self):
        """For the queued calls that write it, and for dpnp's work on its queue."""
        cdef Call call
        cdef Array array
        memset(&array, 0, sizeof(array))
        element = dtype_of(self.dtype)
        array.view.dtype, array.space = <PyObject*>element, Space.usm
        array.view.address = <u64>np.PyArray_DATA(self.layout)
        set_axes(&call, &array.view, self.shape, self.strides, 1)
        cdef Array* arrays = &array
        events = imported("blas_ext._sycl.runtime").pending_events(self.sycl_queue)
        for event in [*events, *events_before(&arrays, 1, None)]:
            known_queue(self.sycl_queue, current_settings).wait(event)

    def _copy(self, np.ndarray on_host not None, bint to_host):
        """Both are contiguous, in one order."""
        ours, theirs = bytes_of(self.layout), bytes_of(on_host)
        to, source = (theirs, ours) if to_host else (ours, theirs)
        if self.nbytes:
            with imported("blas_ext._sycl.runtime").device_errors():
                self.sycl_queue.memcpy(to, source, self.nbytes)

    @property
    def shape(self):
        return (<object>self.layout).shape

    @property
    def dtype(self):
        return self.layout.dtype

    @property
    def strides(self):
        """In bytes."""
        return (<object>self.layout).strides

    @property
    def ndim(self):
        return self.layout.ndim

    @property
    def nbytes(self):
        return self.layout.nbytes

    @property
    def usm_type(self):
        return self.usm_data.get_usm_type()

    @property
    def T(self):
        return self.viewing(self.layout.T)

    def transpose(self, *axes):
        """A view, as NumPy's method gives."""
        return self.viewing(self.layout.transpose(*axes))

    def reshape(self, *shape, order="C"):
        """A view, as NumPy's method gives. One that would need a copy is a `ValueError`."""
        cdef Call call
        cdef View view
        cdef Order layout = read_order(order)
        shape = numpy.empty(self.shape, "V0").reshape(*shape).shape
        element = dtype_of(self.dtype)
        view.dtype = <PyObject*>element
        set_axes(&call, &view, shape, None, 1)
        make_dense(&view, layout)
        if self.nbytes and not regroup_axes(self.layout, &view, layout):
            raise ValueError(
                f"shape {self.shape} with byte strides {self.strides} can't become {shape} without"
                " a copy; make one with omatcopy"
            )
        return self.viewing(new_array(self.dtype, view, <u64>np.PyArray_DATA(self.layout)))

    def __getitem__(self, key):
        entries = [read_basic_index(each) for each in (key if isinstance(key, tuple) else (key,))]
        if Ellipsis not in entries:  # with which NumPy gives a view, and never an element
            entries.append(Ellipsis)
        return self.viewing(self.layout[tuple(entries)])

    def __len__(self):
        return len(self.layout)

    def __array__(self, *arguments, **options):
        raise TypeError("a USMArray is in SYCL memory; for a copy on the host, call its to_numpy()")

    def __repr__(self):
        device = self.sycl_queue.sycl_device.name
        return f"<USMArray {self.shape} of {self.dtype}, in {self.usm_type} memory of {device}>"

    @property
    def __sycl_usm_array_interface__(self):
        """Its consumer may know nothing of pending work, so this waits for that, as dpnp's does."""
        self._wait()
        size = self.layout.itemsize
        return {
            "version": 1,
            "data": (start_of(self.usm_data), False),
            "offset": self._offset // size,
            "shape": self.shape,
            "strides": tuple([stride // size for stride in self.strides]),
            "typestr": f"|V{size}" if self.dtype.isbuiltin == 2 else self.dtype.str,
            "syclobj": self.sycl_queue,
        }


cdef np.ndarray NO_ELEMENTS = numpy.empty(0, "u1")


cdef read_usm_dtype(dtype):
    cdef bint swapped = False
    if dtype is None:
        raise TypeError("dtype=None must name the array's dtype")
    cdef DType element = read_result_dtype(dtype, &swapped)
    described = element.as_numpy()
    if swapped or not described.base.isnative or described.base.itemsize == 0:
        raise TypeError(f"dtype={dtype!r} must have a size, and the native byte order")
    return described


cdef read_usm_queue(queue, own_queue):
    """`own_queue` is the buffer's, if there is one."""
    if queue is None and own_queue is None:
        raise ValueError("queue is None, but a USMArray needs a queue or a buffer")
    if isinstance(queue, str) and queue == "host":
        raise ValueError("queue='host' has no SYCL memory; name a SYCL device, such as 'cpu'")
    resolved = own_queue if queue is None else queue
    if not isinstance(resolved, imported("blas_ext._sycl.runtime").load().dpctl.SyclQueue):
        resolved = imported("blas_ext._sycl.queues").resolve_queue(queue, own_queue)
    if own_queue is not None and resolved.sycl_context != own_queue.sycl_context:
        raise ValueError(f"buffer and queue={queue!r} must share a SYCL context, but don't")
    known_queue(resolved, current_settings)  # which refuses an unsupported device
    return resolved


cdef USMArray empty_usm_array(USMArray like, const View& view):
    cdef USMArray array = USMArray.__new__(USMArray)
    memory = allocate_usm(like.sycl_queue, like.usm_type, bytes_in(view))
    array.lay_over(memory, like.sycl_queue, dtype_in(view).as_numpy(), view, 0)
    return array


cdef bytes_of(np.ndarray dense):
    """It keeps nothing alive."""
    cdef DType byte = DTYPES["uint8"]
    cdef i64 nbytes = dense.nbytes, stride = 1
    cdef View view = View(0, <PyObject*>byte, False, 1, &nbytes, &stride, NULL, 1, False)
    return new_array(byte.as_numpy(), view, <u64>np.PyArray_DATA(dense))


cdef read_basic_index(entry):
    if entry is None or entry is Ellipsis or isinstance(entry, slice):
        return entry
    if isinstance(entry, bool) or not isinstance(entry, (int, numpy.integer)):
        raise IndexError(
            f"a USMArray's indices are integers, slices, None and ..., not {type(entry).__name__}"
        )
    return operator.index(entry)


cdef bint regroup_axes(np.ndarray old, View* view, Order order) except -1:
    """Gives `view` the strides of the same elements in that order, if there are any."""
    axes = [(old.shape[i], old.strides[i]) for i in range(old.ndim) if old.shape[i] != 1]
    if order == F_ORDER:
        axes.reverse()
    cdef i64 left = 1, stride = size_in(view[0])  # of the old axes taken so far, merged
    for i in range(view.rank):
        axis = view.rank - 1 - i if order == C_ORDER else i
        while left % view.extent[axis]:
            extent, step = axes.pop()
            if left == 1:
                stride = step
            elif step != stride * left:
                return False
            left *= extent
        view.stride[axis] = stride
        stride, left = stride * view.extent[axis], left // view.extent[axis]
    return True
