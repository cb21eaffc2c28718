# The operands of an array-level call: arrays and nested lists, scalars, and the output. These
# functions are called in the order that they have here, once the small arguments have been read.


cdef struct ArrayCall:
    Call call
    Scalar* alpha
    Scalar* beta
    Array* out  # as given, or once allocated
    Array* number  # with `adds_number`, the second term
    PyObject* result_dtype  # if the caller named one
    bint swaps_result, has_lists, has_new_result, reduces, adds_number


cdef inline int start_array_call(ArrayCall* self, alpha, bint dry_run, bint takes_scales) except -1:
    begin_call(&self.call, dry_run)
    self.call.takes_scales = takes_scales
    self.beta = NULL
    self.out = NULL
    self.result_dtype = NULL
    self.swaps_result = self.has_lists = self.has_new_result = self.reduces = False
    self.adds_number = False
    self.alpha = read_scalar(&self.call, alpha, "alpha", NO_INDEX)
    return 0


cdef inline int take_dtype(ArrayCall* self, dtype) except -1:
    self.call.takes_dtype = True
    if dtype is not None:
        self.result_dtype = self.call.memory.hold(read_result_dtype(dtype, &self.swaps_result))
    return 0


cdef Array* take_output(Call* call, source, str name) except NULL:
    cdef Array* array = take_array(call, source, name, NO_INDEX, True)
    if overlaps_itself(call, array.view):
        raise ValueError(
            f"{name} has shape {shape_of(array.view)} and byte strides {strides_of(array.view)},"
            " so it overlaps itself, but an output's elements must be distinct"
        )
    return array


cdef inline int take_out(ArrayCall* self, out) except -1:
    if out is not None:
        self.out = take_output(&self.call, out, "out")
    return 0


cdef inline int take_input(ArrayCall* self, source, str name, Py_ssize_t index) except -1:
    """A nested list has no dtype, and no memory, until all the arrays are known."""
    cdef Array* array
    if isinstance(source, (list, tuple)):
        lists = imported("blas_ext._operands.lists")
        source = lists.as_operand(source, indexed_name(name, index), self.result_dtype != NULL)
        self.call.has_run_user_code = True
    if isinstance(source, (list, tuple)):
        array, self.has_lists = new_operand(&self.call, source, name, index), True
    else:
        array = take_array(&self.call, source, name, index, False)
    self.call.arrays.push(self.call.memory, array)
    return 0


cdef int check_operands(ArrayCall* self, queue) except -1:
    cdef Call* call = &self.call
    if self.out != NULL:
        call.arrays.push(call.memory, self.out)
    if self.has_lists:
        convert_lists(self)
    cdef Py_ssize_t count = call.arrays.size
    choose_backend(call, queue)
    if self.result_dtype != NULL:
        result = <DType>self.result_dtype
        compute = conversion_dtype(call, count, self.out, result, self.swaps_result)
        call.dtype = <PyObject*>compute
        if result.is_long and not is_pure_move(self.alpha, self.beta):
            check_digits_are_kept(call, count - (self.out != NULL), result)
    else:
        for i in range(count):
            check_dtype(call, call.arrays[i])
    if self.reduces and not (<DType>call.dtype).is_floating:
        name = (<DType>call.dtype).name
        raise TypeError(f"a has dtype {name}, but a norm needs floating-point data")
    return settle_scalars(self.alpha, self.beta, <DType>call.dtype)


cdef int convert_lists(ArrayCall* self) except -1:
    cdef Call* call = &self.call
    cdef Array* array
    module, lists = imported("blas_ext._operands.lists"), {}
    dtype = None if self.result_dtype == NULL else <object>self.result_dtype
    for i in range(call.arrays.size):
        array = call.arrays[i]
        if array.view.dtype == NULL:
            lists[name_of(array)] = <object>array.source
        elif dtype is None:
            dtype = dtype_in(array.view)
    call.has_run_user_code = True
    if self.result_dtype != NULL and is_result_of_conversions(dtype):
        dtype, converted = None, module.widen_lists(lists, dtype)
    else:
        does_arithmetic = self.reduces or self.adds_number
        does_arithmetic |= not is_pure_move(self.alpha, self.beta)
        dtype, converted = module.read_lists(lists, dtype, does_arithmetic)
    for i in range(call.arrays.size):
        array = call.arrays[i]
        if array.view.dtype == NULL:
            source = converted[name_of(array)]
            array = take_array(call, source, <str>array.argument, array.index, False)
            call.arrays.items[i] = array
            if dtype is not None:
                array.view.dtype = call.memory.hold(dtype)
    return 0


cdef inline Array* output_array(ArrayCall* self, const View& shape, Order order) except NULL:
    """The caller's `out`, which must have that shape, or a new array."""
    cdef const Array* first = self.call.arrays[0]
    cdef PyObject* dtype = self.result_dtype
    cdef bint swapped = self.swaps_result
    if self.out == NULL:
        if dtype == NULL:  # numbers come back in the native byte order, and all else as it is
            dtype = self.call.dtype
            swapped = (<DType>dtype).is_opaque and first.view.swapped
        if self.reduces:
            real = (<DType>dtype).real()
            dtype = <PyObject*>real
        self.out = allocate_like(&self.call, first, shape, dtype, swapped, order)
        self.has_new_result = True
    elif not have_one_shape(self.out.view, shape):
        raise ValueError(
            f"out has shape {shape_of(self.out.view)}, but the result's is {shape_of(shape)}"
        )
    return self.out


cdef inline int add_total(ArrayCall* self, Assignment* total) except -1:
    for i in range(total.count):
        total.terms[i].known_disjoint = self.has_new_result
    return add_assignment(&self.call, total)


cdef inline finish_array_call(ArrayCall* self, result):
    """Runs the assignments. A dry run returns its summary instead of `result`."""
    summary = finish_call(&self.call, False)
    if self.call.dry_run:
        return summary
    is_given = self.out != NULL and not self.has_new_result
    return result if is_given else in_library_of(self.call.arrays[0], result)
