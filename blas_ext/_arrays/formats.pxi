# The stored formats, and the arguments of `quantize` and `dequantize` that describe one.

cdef tuple QUANTIZED = names_with_role(kQuantized), UNQUANTIZED = names_with_role(kUnquantized)
cdef tuple SCALE_DTYPES = tuple(
    [name for name in names_with_role(kSource) if (<DType>DTYPES[name]).kind == Kind.real]
)


@cython.final
cdef class Format:
    """Its types are named as in kernels/plan/dtypes.hpp."""

    cdef readonly str name  # None for a plain dtype, which takes any block and any scales
    cdef DType values
    cdef tuple block  # by default
    cdef bint takes_any_length  # of block, along a row
    cdef DType scales  # None for the numbers' own dtype
    cdef ScaleRule rule  # by default
    cdef tuple other_values  # the dtypes that `dequantize` takes, beside the one that is stored

    def __init__(self, name, values, block, scales, rule, other_values=(), takes_any_length=False):
        self.name, self.values, self.block = name, BY_KERNEL_ID[values], block
        self.scales, self.rule = BY_KERNEL_ID.get(scales), rule
        self.other_values, self.takes_any_length = other_values, takes_any_length

    def stored_dtypes(self, str numbers):
        """The names of those that `quantize` gives, for the values and for the scales."""
        return stored_dtype(self.values).name, stored_dtype(self.scales or DTYPES[numbers]).name

    cpdef int values_in_element(self, str dtype_name) noexcept:
        """How many values one element holds, in an array of that dtype."""
        return (8 if dtype_name == "int32" else 2) if self.values.is_packed else 1

    cpdef tuple read_block(self, block):
        """Checks the `block` argument, and returns its rows and columns."""
        if block is None or (block is ... and self.name is not None):
            return self.block
        if block is ...:
            raise TypeError("without a format, block is required: None or a (rows, columns) pair")
        if not isinstance(block, (tuple, list)) or len(block) != 2:
            raise ValueError(f"block={block!r} must be None or a (rows, columns) pair")
        sides = tuple([None if side is None else read_integer(side, "block", 1) for side in block])
        if self.name is None or sides == self.block:
            return sides
        if self.takes_any_length and sides[0] == 1 and (sides[1] or 0) % 2 == 0:
            return sides
        wanted = "(1, an even number) or (1, None)" if self.takes_any_length else self.block
        raise ValueError(f"block={block!r} must be {wanted} for {self.name}")

    cpdef int check_length(self, length) except -1:
        if self.values.is_packed and length % 2 == 1:
            raise ValueError(
                f"op(a) has {length} columns, but {self.name} packs two to a byte, so they must"
                " be even"
            )
        return 0

    cpdef ScaleRule read_rule(self, power_of_two, bint has_scales) except *:
        is_flag = isinstance(power_of_two, (bool, numpy.bool_))
        if not (power_of_two is None or is_flag or isinstance(power_of_two, str)):
            raise TypeError(f"power_of_two={power_of_two!r} must be {POWERS_IN_WORDS}")
        rule = "ceil" if is_flag and power_of_two else None if is_flag else power_of_two
        if rule is not None and rule not in POWER_RULES:
            raise UnknownRule(f"power_of_two={power_of_two!r} must be {POWERS_IN_WORDS}")
        has_powers = self.scales is E8M0
        if rule is None and not (is_flag and has_powers):
            return self.rule
        if rule is None:
            reason = f"{self.name}'s scales are powers of two"
        elif has_scales:
            reason = "the scales are given"
        elif self.name is not None and not has_powers:
            reason = f"{self.name} has a rule of its own"
        else:
            return POWER_RULES[rule]
        raise ValueError(f"power_of_two={power_of_two!r} can't be followed: {reason}")

    cpdef int check_tensor_scale(self, bint is_given) except -1:
        if self.rule == ScaleRule.relative and not is_given:
            raise ValueError(f"{self.name} needs a tensor_scale{USUAL_TENSOR_SCALE}")
        if self.rule != ScaleRule.relative and is_given:
            raise ValueError(f"tensor_scale must be None for {self.name or self.values.name}")
        return 0


class UnknownRule(TypeError, ValueError):
    """A string that names no rule is of a wrong type to a caller that expects a flag."""


cdef DType E8M0 = BY_KERNEL_ID["e8m0"]
cdef dict POWER_RULES = {"floor": ScaleRule.floor, "ceil": ScaleRule.ceil, "even": ScaleRule.even}
cdef str POWERS_IN_WORDS = "None, True, False, 'floor', 'ceil' or 'even'"
cdef str USUAL_TENSOR_SCALE = '; the usual one is bx.norm(a, "max") / 2688'
cdef str TORCH_E2M1 = "float4_e2m1fn_x2"

cdef dict FORMATS = {
    each.name: each
    for each in [
        Format("mxfp8", "e4m3", (1, 32), "e8m0", ScaleRule.floor, ("uint8",)),
        Format("mxfp4", "e2m1", (1, 32), "e8m0", ScaleRule.floor, (TORCH_E2M1,)),
        Format("nvfp4", "e2m1", (1, 16), "e4m3", ScaleRule.relative, (TORCH_E2M1,)),
        Format("int4", "i4", (1, 128), None, ScaleRule.half_range, ("int32",), True),
    ]
}
cdef dict PLAIN_FORMATS = {
    dtype.name: Format(None, values, (None, None), "f32", ScaleRule.quotient)
    for values, dtype in BY_KERNEL_ID.items()
    if dtype.name in QUANTIZED
}


cdef DType stored_dtype(DType dtype):
    return UINT8 if dtype.is_packed or dtype is E8M0 else dtype


cpdef Format format_of_dtype(dtype):
    """For `quantize`."""
    if isinstance(dtype, str) and dtype in FORMATS:
        return FORMATS[dtype]
    cdef bint swapped = False
    return PLAIN_FORMATS[read_dtype_among(dtype, (*QUANTIZED, *FORMATS), &swapped).name]


cpdef Format format_named(name):
    """For `dequantize`. All plain dtypes have the same rules, so any stands for the values' own."""
    if name is None:
        return PLAIN_FORMATS["int8"]
    if not (isinstance(name, str) and name in FORMATS):
        raise ValueError(f"format={name!r} must be None or one of {', '.join(FORMATS)}")
    return FORMATS[name]


cdef DType read_dtype_among(dtype, tuple names, bint* swapped):
    try:
        result = read_result_dtype(dtype, swapped)
    except TypeError:
        result = None
    if result is None or result.is_opaque or result.name not in names:
        raise TypeError(f"dtype={dtype!r} must be one of {', '.join(names)}")
    return result


def unquantized_dtype_name(dtype):
    """For a tensor."""
    cdef bint swapped = False
    read_dtype_among(dtype, UNQUANTIZED, &swapped)
    return tensor_dtype_name(dtype)


def scales_shape(shape, block):
    """For values of that shape, in elements, and a pair from `read_block`."""
    blocks = [-(-length // (side or max(length, 1))) for length, side in zip(shape[-2:], block)]
    return (*shape[:-2], *blocks)


cpdef bint differ_by_ones(tuple one, tuple other) except -1:
    """Whether the longer shape is the shorter, with axes of length 1 put in."""
    if len(one) > len(other):
        one, other = other, one
    cdef Py_ssize_t matched = 0
    for length in other:
        if matched < len(one) and length == one[matched]:
            matched += 1
        elif length != 1:
            return False
    return matched == len(one)


def read_tensor_scale(given):
    """As float32 in a NumPy array. One on a device is fetched, since it must be checked."""
    source = as_array(given, "tensor_scale", "float32")
    if is_plain_number(source):
        source = numpy.array(read_for_python(source, "tensor_scale"))
    dtype, _, is_on_host = inspect_entry(source, "tensor_scale")
    if not (<DType>dtype).roles & kResult or dtype.is_complex:
        raise TypeError(f"tensor_scale has dtype {dtype.name}, but must be real numbers")
    if not is_on_host:
        fetch = next((name for name in FETCHING_METHODS if hasattr(source, name)), None)
        if fetch is None:
            raise TypeError(f"tensor_scale is a {type(source).__name__}, and must be on the host")
        source = getattr(source, fetch)()
    scales = converted_bits(source, FLOAT32).view("float32")
    if not (are_valid := (scales > 0) & (scales < numpy.inf)).all():
        raise ValueError(
            f"tensor_scale has {scales[~are_valid][0]} as a float32, but must be positive and"
            f" finite{USUAL_TENSOR_SCALE}, or 1 where that is zero"
        )
    return scales


# In turn: ours, dpnp's, CuPy's, PyTorch's.
cdef tuple FETCHING_METHODS = ("to_numpy", "asnumpy", "get", "cpu")


cpdef int check_one_for_each_matrix(tuple shape, tuple batch) except -1:
    if not (differ_by_ones(shape, ()) or differ_by_ones(shape, batch)):
        raise ValueError(
            f"tensor_scale has shape {shape}, but must be one number, or have one for each of the"
            f" {batch} matrices"
        )
    return 0


cdef as_array(source, str name, str dtype_of_lists):
    if not isinstance(source, (list, tuple)):
        return source
    return imported("blas_ext._operands.lists").read_alone(source, name, DTYPES[dtype_of_lists])
