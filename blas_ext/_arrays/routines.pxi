# The public routines that take arrays and return an array. They are compiled too, since a Python
# function with keyword arguments would be a quarter of a small call's time.


def omatcopy(a, *, trans="N", alpha=1, out=None, order="C", queue=None, dtype=None):
    """Compute ``alpha * op(a)``.

    Parameters
    ----------
    a : array, shape (..., m, n)
        A matrix, or a batch of them, with any strides.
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
        Without `dtype`, they share one.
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


def norm(a, ord="fro", *, b=None, transa="N", transb="N", alpha=1, beta=1, queue=None):
    """Compute the norm of ``alpha * op(a) + beta * op(b)`` without storing that matrix.

    Parameters
    ----------
    a : array, shape (..., m, n)
        Floating-point matrices.
    ord : {"fro", "max", 1, inf}
        The Frobenius norm, the largest magnitude, the largest column sum of magnitudes, or the
        largest row sum.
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
