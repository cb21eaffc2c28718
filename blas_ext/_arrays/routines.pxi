# The public routines that take arrays and return an array. They are compiled too, since a Python
# function with keyword arguments would be a quarter of a small call's time.


def omatcopy(a, *, trans="N", alpha=1, out=None, order="C", queue=None, dtype=None):
    """Compute ``alpha * op(a)``.

    Parameters
    ----------
    a : array, shape (..., m, n)
        A matrix, or a batch of them, with any strides. A vector is a row, and has no transpose.
    trans : {"N", "T", "C", "R"} or Transpose
        What ``op`` does: nothing, transpose, conjugate transpose, or conjugate only.
    alpha : number or array
        With 1, every bit survives. With 0, `a` is not read. A floating-point array that broadcasts
        to the result is a scale.
    out : array, optional
        Where the result goes. It may overlap `a`.
    order : {"C", "F"}
        The layout of the result, if there is no `out`.
    queue : dpctl.SyclQueue, dpctl.SyclDevice or str, optional
        Where to run: a SYCL device such as ``"cpu"`` or ``"gpu"``, or ``"host"``. By default,
        where the arrays are.
    dtype : dtype or str, optional
        The result's. `a` is converted on the way, and rounded once; integers saturate.

    Returns
    -------
    array
        `out`, or a new array of the same library and on the same device as `a`.

    Examples
    --------
    >>> import numpy as np, blas_ext as bx
    >>> bx.omatcopy(np.array([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]), trans="T", alpha=2)
    array([[ 2.,  8.],
           [ 4., 10.],
           [ 6., 12.]])
    """
    return run_omatcopy(a, trans, alpha, out, order, queue, dtype, False)


def omatcopy2(
    a, *, trans="N", alpha=1, stridea=1, strideb=1, out=None, order="C", queue=None, dtype=None
):
    """Compute ``out[..., ::strideb] = alpha * op(a[..., ::stridea])``.

    Parameters
    ----------
    a, trans, alpha, out, order, queue, dtype
        As for `omatcopy`, but `alpha` is a single number.
    stridea, strideb : int or (int, int)
        A positive step from column to column, or a (row, column) pair of steps. A `strideb` other
        than 1 needs `out`, whose other elements keep their values.

    Returns
    -------
    array
        The whole of `out`, or a new array.

    Examples
    --------
    >>> import numpy as np, blas_ext as bx
    >>> a = np.arange(8.0).reshape(2, 4)
    >>> bx.omatcopy2(a, trans="T", stridea=2, strideb=2, out=np.full((2, 3), -1.0))
    array([[ 0., -1.,  4.],
           [ 2., -1.,  6.]])
    """
    return run_omatcopy2(a, trans, alpha, stridea, strideb, out, order, queue, dtype, False)


def omatadd(
    a, b, *, transa="N", transb="N", alpha=1, beta=1, out=None, order="C", queue=None, dtype=None
):
    """Compute ``alpha * op(a) + beta * op(b)`` in one pass.

    Parameters
    ----------
    a, b : array
        Matrices whose shapes broadcast after ``op``. A vector is a row, and has no transpose.
        Without `dtype`, they share one. `b` may be a number.
    transa, transb : {"N", "T", "C", "R"} or Transpose
        The ``op`` of each.
    alpha, beta : number or array
        As for `omatcopy`. An operand whose scalar is 0 is not read.
    out : array, optional
        Where the result goes. It may be `a` or `b`: that needs no temporary unless the operand is
        transposed and not square.
    order, queue, dtype
        As for `omatcopy`.

    Returns
    -------
    array
        `out`, or a new array of the same library and on the same device as `a`.

    Examples
    --------
    >>> import numpy as np, blas_ext as bx
    >>> a = np.array([[1.0, 2.0], [4.0, 8.0]])
    >>> bx.omatadd(a, a, transb="T", alpha=0.5, beta=0.5, out=a)
    array([[1., 3.],
           [3., 8.]])
    """
    return run_omatadd(a, b, transa, transb, alpha, beta, out, order, queue, dtype, False)


def imatcopy(a, *, trans="N", alpha=1, queue=None):
    """Compute ``alpha * op(a)`` in the memory of `a`.

    A square matrix needs no temporary. On the host, a non-square one or a batch needs less than an
    eighth of its size, or under 4 MiB a buffer that is reused. `explain` shows what a call needs.

    Parameters
    ----------
    a : array, shape (..., m, n)
        For a non-square transpose it must be contiguous, and the result keeps its order.
    trans, alpha, queue
        As for `omatcopy`, but `alpha` is a single number.

    Returns
    -------
    array
        A view of the memory of `a`. After a non-square transpose, use it in place of `a`.

    Examples
    --------
    >>> import numpy as np, blas_ext as bx
    >>> bx.imatcopy(np.arange(6).reshape(2, 3), trans="T")
    array([[0, 3],
           [1, 4],
           [2, 5]])
    """
    return run_imatcopy(a, trans, alpha, queue, False)


def transpose(a, axes=None, *, alpha=1, out=None, order="C", queue=None, dtype=None):
    """Permute axes as `numpy.transpose` does, but produce the data, not a view.

    Parameters
    ----------
    a : array
        Of any number of axes.
    axes : sequence of int, optional
        Axis ``i`` of the result is axis ``axes[i]`` of `a`. By default they are reversed.
    alpha, out, order, queue, dtype
        As for `omatcopy`.

    Returns
    -------
    array
        `out`, or a new array of the same library and on the same device as `a`.

    Examples
    --------
    >>> import numpy as np, blas_ext as bx
    >>> bx.transpose(np.zeros((480, 640, 3), np.uint8), (2, 0, 1)).shape
    (3, 480, 640)
    """
    return run_transpose(a, axes, alpha, out, order, queue, dtype, False)


def itranspose(a, axes=None, *, queue=None):
    """Permute axes in the memory of `a`.

    On the host, an array of 4 MiB or more needs less than an eighth of its size. Other devices
    may take a copy. `explain` shows what a call needs.

    Parameters
    ----------
    a : array
        It must be contiguous, and the result keeps its order.
    axes, queue
        As for `transpose`.

    Returns
    -------
    array
        A view of the memory of `a`, to use in place of `a`.

    Examples
    --------
    >>> import numpy as np, blas_ext as bx
    >>> fortran = bx.itranspose(np.arange(24).reshape(2, 3, 4)).T
    >>> fortran.shape, fortran.flags.f_contiguous, int(fortran[1, 0, 2])
    ((2, 3, 4), True, 14)
    """
    return run_itranspose(a, axes, queue, False)


def concatenate(arrays, axis=0, *, out=None, order="C", queue=None, dtype=None):
    """Join arrays as `numpy.concatenate` does, but without promoting dtypes.

    Parameters
    ----------
    arrays : sequence of arrays
        Of one shape but along `axis`. Without `dtype`, they share one.
    axis : int or None
        With None, the arrays are flattened first.
    out, order, queue, dtype
        As for `omatcopy`.

    Returns
    -------
    array
        `out`, or a new array of the same library and on the same device as the first.

    Examples
    --------
    >>> import numpy as np, blas_ext as bx
    >>> bx.concatenate([np.eye(2), np.ones((2, 1))], axis=1)
    array([[1., 0., 1.],
           [0., 1., 1.]])
    """
    return run_concatenate(arrays, axis, out, order, queue, dtype, False)


def stack(arrays, axis=0, *, out=None, order="C", queue=None, dtype=None):
    """Join arrays along a new axis as `numpy.stack` does, but without promoting dtypes.

    Parameters
    ----------
    arrays : sequence of arrays
        Of one shape. Without `dtype`, they share one.
    axis : int
        The new one's place in the result.
    out, order, queue, dtype
        As for `omatcopy`.

    Returns
    -------
    array
        `out`, or a new array of the same library and on the same device as the first.

    Examples
    --------
    >>> import numpy as np, blas_ext as bx
    >>> bx.stack([np.arange(3), np.arange(3, 6)], axis=-1)
    array([[0, 3],
           [1, 4],
           [2, 5]])
    """
    return run_stack(arrays, axis, out, order, queue, dtype, False)


def quantize(
    a,
    dtype,
    *,
    block=None,
    trans="N",
    power_of_two=None,
    scales=None,
    tensor_scale=None,
    order="C",
    queue=None,
):
    """Convert ``op(a)`` to 8 or 4 bits an element, with a scale for each block.

    For a dtype, a scale is the block's largest magnitude divided by that of `dtype`, or 1 where
    that is zero, and a value is ``x / scale``, in float32. The reference has each format's rule.
    A NaN or an infinity makes its block's scale NaN.

    Parameters
    ----------
    a : array, shape (..., m, n)
        float16, bfloat16 or float32.
    dtype : {"float8_e4m3fn", "float8_e5m2", "int8", "mxfp8", "mxfp4", "nvfp4", "int4"}
        The values' dtype, in any spelling, or a format.
    block : (int or None, int or None), optional
        Rows and columns of the values. None is a whole axis. The default is the format's, or a
        whole matrix. The last block of an axis may be short.
    power_of_two : {"floor", "ceil", "even"} or bool, optional
        How each scale is rounded to one. True is "ceil", and an MX format's default is "floor".
    scales : array, optional
        One for each block, to use instead.
    tensor_scale : float or array, optional
        For "nvfp4", which requires it: a positive number, or one for each matrix.
    trans, order, queue
        As for `omatcopy`.

    Returns
    -------
    values : array
        Those of 4 bits are uint8, two to a byte along the last axis, the first in the low half.
    scales : array
        One element a block, in C order: float32, or the format's dtype, or as they were given.

    Examples
    --------
    >>> import numpy as np, blas_ext as bx
    >>> bx.quantize(np.array([[254, 10], [0.5, -127]], "f4"), "int8", block=(1, None))
    (array([[ 127,    5],
           [   0, -127]], dtype=int8), array([[2.],
           [1.]], dtype=float32))
    >>> bx.quantize(np.array([[1, 12, 0, -2]], "f4"), "mxfp4")
    (array([[113, 160]], dtype=uint8), array([[128]], dtype=uint8))
    """
    return run_quantize(
        a, dtype, block, trans, power_of_two, scales, tensor_scale, order, queue, False
    )


def dequantize(
    values,
    scales,
    dtype,
    *,
    block=...,
    format=None,
    tensor_scale=None,
    trans="N",
    out=None,
    order="C",
    queue=None,
):
    """Compute ``op(values * scale)`` in float32, with a scale for each block, and round it once.

    Parameters
    ----------
    values : array, shape (..., m, n)
        float8_e4m3fn, float8_e5m2 or int8, or as `format` stores them.
    scales : array
        One element a block: floating-point numbers or float8_e8m0fnu, or as `format` stores them.
    dtype : {"float16", "bfloat16", "float32"} or such a dtype
        The result's.
    block : (int or None, int or None) or None
        As for `quantize`: rows and columns of `values`. It is required without a format.
    format : {"mxfp8", "mxfp4", "nvfp4", "int4"}, optional
    tensor_scale : float or array, optional
        As for `quantize`.
    trans, out, order, queue
        As for `omatcopy`.

    Returns
    -------
    array
        `out`, or a new array of the same library and on the same device as `values`.

    Examples
    --------
    >>> import numpy as np, blas_ext as bx
    >>> values, scales = np.array([[1, 2, 3]], "i1"), np.array([[0.5, 10]], "f4")
    >>> bx.dequantize(values, scales, "float32", block=(1, 2))
    array([[ 0.5,  1. , 30. ]], dtype=float32)
    >>> bx.dequantize(np.uint8([[113, 160]]), np.uint8([[128]]), "float32", format="mxfp4")
    array([[ 1., 12.,  0., -2.]], dtype=float32)
    """
    return run_dequantize(
        values, scales, dtype, block, format, tensor_scale, trans, out, order, queue, False
    )


def norm(a, ord="fro", *, b=None, transa="N", transb="N", alpha=1, beta=1, queue=None):
    """Compute the norm of ``alpha * op(a) + beta * op(b)`` without storing that matrix.

    Parameters
    ----------
    a : array, shape (..., m, n)
        Floating-point matrices, or one vector.
    ord : {"fro", "max", 1, inf}
        The Frobenius norm, the largest magnitude, the largest column sum of magnitudes, or the
        largest row sum. Of a vector, 1 is the sum of magnitudes, inf the largest, and 2 is "fro".
    b : array, optional
        The second term.
    transa, transb, alpha, beta, queue
        As for `omatadd`, but the scalars are single numbers, and only the batch broadcasts.

    Returns
    -------
    array or NumPy scalar
        One real number a matrix: float64 for float64 and complex128, else float32. NaN if any
        element is, and 0 for an empty matrix.

    Examples
    --------
    >>> import numpy as np, blas_ext as bx
    >>> a = np.array([[1.0, 2.0], [5.0, 1.0]])
    >>> bx.norm(a, "max", b=a, transb="T", beta=-1)
    np.float64(3.0)
    """
    return run_norm(a, ord, b, transa, transb, alpha, beta, queue, False)


def pack_triangle(a, uplo="L", *, by="rows", diagonal=True, out=None, queue=None):
    """Copy one triangle of each square matrix into a vector. The other is not read.

    Parameters
    ----------
    a : array, shape (..., n, n)
        Of any dtype.
    uplo : {"L", "U"}
        The lower triangle, or the upper.
    by : {"rows", "columns"}
        The order of `numpy.tril_indices` and PySCF, or that of LAPACK.
    diagonal : bool
        Whether it is packed too.
    out, queue
        As for `omatcopy`.

    Returns
    -------
    array, shape (..., n * (n + 1) / 2), or (..., n * (n - 1) / 2) without the diagonal

    Examples
    --------
    >>> import numpy as np, blas_ext as bx
    >>> bx.pack_triangle(np.arange(9).reshape(3, 3))
    array([0, 3, 4, 6, 7, 8])
    """
    return run_pack_triangle(a, uplo, by, diagonal, out, queue, False)


def unpack_triangle(
    packed, uplo="L", *, fill, by="rows", diagonal=True, out=None, order="C", queue=None
):
    """Make a square matrix of each packed triangle.

    Parameters
    ----------
    packed : array, shape (..., a triangular number)
    uplo, by, diagonal
        As for `pack_triangle`. A diagonal that was left out is zero.
    fill : {"zero", "symmetric", "hermitian", "antisymmetric", "antihermitian"}
        What the other triangle is. The last two need floating-point data.
    out, order, queue
        As for `omatcopy`.

    Returns
    -------
    array, shape (..., n, n)

    Examples
    --------
    >>> import numpy as np, blas_ext as bx
    >>> bx.unpack_triangle(np.array([1, 2, 3]), fill="symmetric")
    array([[1, 2],
           [2, 3]])
    """
    return run_unpack_triangle(packed, uplo, fill, by, diagonal, out, order, queue, False)


def expand_triangle(a, uplo="L", *, fill, out=None, order="C", queue=None):
    """Keep one triangle of each square matrix, with its diagonal, and fill the other from it.

    Parameters
    ----------
    a : array, shape (..., n, n)
    uplo : {"L", "U"}
        The triangle that is read.
    fill
        As for `unpack_triangle`.
    out, order, queue
        As for `omatcopy`. With ``out=a``, only the other triangle is written.

    Returns
    -------
    array, shape (..., n, n)

    Examples
    --------
    >>> import numpy as np, blas_ext as bx
    >>> a = np.array([[1, np.nan], [2j, 3]])
    >>> bx.expand_triangle(a, fill="hermitian", out=a)
    array([[1.+0.j, 0.-2.j],
           [0.+2.j, 3.+0.j]])
    """
    return run_expand_triangle(a, uplo, fill, out, order, queue, False)


# For `explain`. Each takes its routine's arguments in order, and then `dry_run`.
DRY_RUNS = {
    omatcopy: run_omatcopy,
    omatcopy2: run_omatcopy2,
    omatadd: run_omatadd,
    imatcopy: run_imatcopy,
    transpose: run_transpose,
    itranspose: run_itranspose,
    concatenate: run_concatenate,
    stack: run_stack,
    quantize: run_quantize,
    dequantize: run_dequantize,
    norm: run_norm,
    pack_triangle: run_pack_triangle,
    unpack_triangle: run_unpack_triangle,
    expand_triangle: run_expand_triangle,
}
