"""The public routines of `column_major` and `row_major`, which differ only in their layout."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec

from blas_ext._core import LEAVE_OUT_COUNT, Signature, submit_onemkl_call
from blas_ext._engine.events import Event

_Parameters = ParamSpec("_Parameters")


def _without_count(routine: Callable[_Parameters, Event]) -> Callable[_Parameters, Event]:
    """oneMKL's group forms take one more argument, which Python would refuse without saying why."""
    most = routine.__code__.co_argcount

    @functools.wraps(routine)
    def checked(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> Event:
        if "group_count" in kwargs or len(args) + len(kwargs) == most + 1:
            raise TypeError(f"{routine.__name__} has too many arguments: {LEAVE_OUT_COUNT}")
        return routine(*args, **kwargs)

    return checked


def _not_for_groups(routine: Callable[_Parameters, Event]) -> Callable[_Parameters, Event]:
    """In oneMKL, a strided batch and its group form share one name."""
    position_of_m = routine.__code__.co_varnames.index("m")

    @functools.wraps(routine)
    def checked(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> Event:
        try:
            return routine(*args, **kwargs)
        except (TypeError, ValueError):
            m = args[position_of_m] if len(args) > position_of_m else kwargs.get("m")
            if not (isinstance(m, list | tuple) or getattr(m, "ndim", 0) > 0):
                raise
        name = routine.__name__
        raise TypeError(f"{name} is for a strided batch, and m is a sequence: use {name}_group")

    return checked


class Routines:
    """Each method hands on its arguments in order, and their names say what they describe."""

    def __init__(self, column_major: bool) -> None:
        self.column_major = column_major

    def omatcopy(
        self,
        queue: Any,
        trans: str,
        m: int,
        n: int,
        alpha: Any,
        a: Any,
        lda: int,
        b: Any,
        ldb: int,
        dependencies: Sequence[Any] = (),
    ) -> Event:
        """Compute ``B = alpha * op(A)``, where A is `m` x `n`.

        Parameters
        ----------
        queue : dpctl.SyclQueue, dpctl.SyclDevice, str or None
            Where to run. With None, where the buffers are.
        trans : {"N", "T", "C", "R"} or Transpose
            What ``op`` does: nothing, transpose, conjugate transpose, or conjugate only.
        m, n : int
            The rows and columns of A.
        alpha : number or one-element array
            One in device memory is read by the kernel, after the dependencies.
        a, b : array
            Contiguous buffers, read as flat memory. `a` may be None if `alpha` is zero.
        lda, ldb : int
            The distance in elements between columns (column major) or rows (row major).
        dependencies : sequence of Event or dpctl.SyclEvent
            Work that must end first.

        Returns
        -------
        Event
            On a SYCL queue the work may still be running.

        Examples
        --------
        >>> import numpy as np, blas_ext as bx
        >>> a, b = np.arange(6.0), np.empty(6)
        >>> bx.row_major.omatcopy(None, "T", 2, 3, 1, a, 3, b, 2).wait()
        >>> b
        array([0., 3., 1., 4., 2., 5.])
        """
        values = queue, trans, m, n, alpha, a, lda, b, ldb, dependencies
        return submit_onemkl_call(SIGNATURES["omatcopy"], self.column_major, values)

    def omatcopy2(
        self,
        queue: Any,
        trans: str,
        m: int,
        n: int,
        alpha: Any,
        a: Any,
        lda: int,
        stridea: int,
        b: Any,
        ldb: int,
        strideb: int,
        dependencies: Sequence[Any] = (),
    ) -> Event:
        """As `omatcopy`, with a stride between the elements of a column (row major: of a row).

        Parameters
        ----------
        queue, trans, m, n, alpha, a, lda, b, ldb, dependencies
            As for `omatcopy`.
        stridea, strideb : int
            At least 1, in elements. The cells of `b` in between keep their values.

        Examples
        --------
        >>> import numpy as np, blas_ext as bx
        >>> a, b = np.arange(8.0), np.empty(4)
        >>> bx.row_major.omatcopy2(None, "T", 2, 2, 1, a, 4, 2, b, 2, 1).wait()
        >>> b
        array([0., 4., 2., 6.])
        """
        values = queue, trans, m, n, alpha, a, lda, stridea, b, ldb, strideb, dependencies
        return submit_onemkl_call(SIGNATURES["omatcopy2"], self.column_major, values)

    def imatcopy(
        self,
        queue: Any,
        trans: str,
        m: int,
        n: int,
        alpha: Any,
        ab: Any,
        lda: int,
        ldb: int,
        dependencies: Sequence[Any] = (),
    ) -> Event:
        """As `omatcopy`, with A and B in one buffer. Cells outside B keep their values.

        Parameters
        ----------
        queue, trans, m, n, alpha, dependencies
            As for `omatcopy`.
        ab : array
            A contiguous buffer, large enough for either matrix.
        lda, ldb : int
            Its leading dimension before the call, and after.

        Examples
        --------
        >>> import numpy as np, blas_ext as bx
        >>> ab = np.arange(6.0)
        >>> bx.row_major.imatcopy(None, "T", 2, 3, 1, ab, 3, 2).wait()
        >>> ab
        array([0., 3., 1., 4., 2., 5.])
        """
        values = queue, trans, m, n, alpha, ab, lda, ldb, dependencies
        return submit_onemkl_call(SIGNATURES["imatcopy"], self.column_major, values)

    def omatadd(
        self,
        queue: Any,
        transa: str,
        transb: str,
        m: int,
        n: int,
        alpha: Any,
        a: Any,
        lda: int,
        beta: Any,
        b: Any,
        ldb: int,
        c: Any,
        ldc: int,
        dependencies: Sequence[Any] = (),
    ) -> Event:
        """Compute ``C = alpha * op(A) + beta * op(B)``, where C, not A, is `m` x `n`.

        Parameters
        ----------
        queue, dependencies
            As for `omatcopy`.
        transa, transb : {"N", "T", "C", "R"} or Transpose
            The ``op`` of each input.
        m, n : int
            The rows and columns of C.
        alpha, beta : number or one-element array
            One in device memory is read by the kernel, after the dependencies.
        a, b, c : array
            Contiguous buffers, which may overlap. An input may be None if its scalar is zero.
        lda, ldb, ldc : int
            The leading dimension of each, as it is stored.

        Examples
        --------
        >>> import numpy as np, blas_ext as bx
        >>> a, c = np.arange(4.0), np.empty(4)
        >>> bx.column_major.omatadd(None, "N", "T", 2, 2, 1, a, 2, -1, a, 2, c, 2).wait()
        >>> c
        array([ 0., -1.,  1.,  0.])
        """
        values = queue, transa, transb, m, n, alpha, a, lda, beta, b, ldb, c, ldc, dependencies
        return submit_onemkl_call(SIGNATURES["omatadd"], self.column_major, values)

    @_not_for_groups
    def omatcopy_batch(
        self,
        queue: Any,
        trans: str,
        m: int,
        n: int,
        alpha: Any,
        a: Any,
        lda: int,
        stride_a: int,
        b: Any,
        ldb: int,
        stride_b: int,
        batch_size: int,
        dependencies: Sequence[Any] = (),
    ) -> Event:
        """`omatcopy` on `batch_size` matrices.

        Parameters
        ----------
        queue, trans, m, n, alpha, a, lda, b, ldb, dependencies
            As for `omatcopy`.
        stride_a, stride_b : int
            Elements from matrix to matrix. Outputs must not overlap; an input's may be 0.
        batch_size : int

        Examples
        --------
        >>> import numpy as np, blas_ext as bx
        >>> a, b = np.arange(8.0), np.empty(8)
        >>> bx.row_major.omatcopy_batch(None, "T", 2, 2, 1, a, 2, 4, b, 2, 4, 2).wait()
        >>> b
        array([0., 2., 1., 3., 4., 6., 5., 7.])
        """
        values = (
            queue,
            trans,
            m,
            n,
            alpha,
            a,
            lda,
            stride_a,
            b,
            ldb,
            stride_b,
            batch_size,
            dependencies,
        )
        return submit_onemkl_call(SIGNATURES["omatcopy_batch"], self.column_major, values)

    @_not_for_groups
    def imatcopy_batch(
        self,
        queue: Any,
        trans: str,
        m: int,
        n: int,
        alpha: Any,
        ab: Any,
        lda: int,
        ldb: int,
        stride: int,
        batch_size: int,
        dependencies: Sequence[Any] = (),
    ) -> Event:
        """`imatcopy` on `batch_size` matrices.

        Parameters
        ----------
        queue, trans, m, n, alpha, ab, lda, ldb, dependencies
            As for `imatcopy`.
        stride : int
            Elements from matrix to matrix. Outputs must not overlap.
        batch_size : int

        Examples
        --------
        >>> import numpy as np, blas_ext as bx
        >>> ab = np.arange(8.0)
        >>> bx.row_major.imatcopy_batch(None, "T", 2, 2, 1, ab, 2, 2, 4, 2).wait()
        >>> ab
        array([0., 2., 1., 3., 4., 6., 5., 7.])
        """
        values = queue, trans, m, n, alpha, ab, lda, ldb, stride, batch_size, dependencies
        return submit_onemkl_call(SIGNATURES["imatcopy_batch"], self.column_major, values)

    @_not_for_groups
    def omatadd_batch(
        self,
        queue: Any,
        transa: str,
        transb: str,
        m: int,
        n: int,
        alpha: Any,
        a: Any,
        lda: int,
        stride_a: int,
        beta: Any,
        b: Any,
        ldb: int,
        stride_b: int,
        c: Any,
        ldc: int,
        stride_c: int,
        batch_size: int,
        dependencies: Sequence[Any] = (),
    ) -> Event:
        """`omatadd` on `batch_size` matrices.

        Parameters
        ----------
        queue, transa, transb, m, n, alpha, a, lda, beta, b, ldb, c, ldc, dependencies
            As for `omatadd`.
        stride_a, stride_b, stride_c : int
            Elements from matrix to matrix. Outputs must not overlap; an input's may be 0.
        batch_size : int

        Examples
        --------
        >>> import numpy as np, blas_ext as bx
        >>> a, b, c = np.arange(4.0), np.ones(2), np.empty(4)
        >>> add = bx.row_major.omatadd_batch
        >>> add(None, "N", "N", 1, 2, 1, a, 2, 2, 10, b, 2, 0, c, 2, 2, 2).wait()
        >>> c
        array([10., 11., 12., 13.])
        """
        values = (
            queue,
            transa,
            transb,
            m,
            n,
            alpha,
            a,
            lda,
            stride_a,
            beta,
            b,
            ldb,
            stride_b,
            c,
            ldc,
            stride_c,
            batch_size,
            dependencies,
        )
        return submit_onemkl_call(SIGNATURES["omatadd_batch"], self.column_major, values)

    @_without_count
    def omatcopy_batch_group(
        self,
        queue: Any,
        trans: Sequence[str],
        m: Sequence[int],
        n: Sequence[int],
        alpha: Sequence[Any],
        a: Sequence[Any],
        lda: Sequence[int],
        b: Sequence[Any],
        ldb: Sequence[int],
        group_size: Sequence[int],
        dependencies: Sequence[Any] = (),
    ) -> Event:
        """`omatcopy` on groups of matrices, in one launch a group.

        Parameters
        ----------
        queue, dependencies
            As for `omatcopy`.
        trans, m, n, alpha, lda, ldb : sequence
            As for `omatcopy`, with an entry for each group.
        a, b : sequence of arrays
            A buffer for each matrix, group after group.
        group_size : sequence of int
            The matrices in each group. Its length is oneMKL's ``group_count``.

        Examples
        --------
        >>> import numpy as np, blas_ext as bx
        >>> a, b = [np.arange(4.0), np.ones(4)], [np.empty(4), np.empty(4)]
        >>> m = n = ld = [2]
        >>> bx.row_major.omatcopy_batch_group(None, ["T"], m, n, [2], a, ld, b, ld, [2]).wait()
        >>> b
        [array([0., 4., 2., 6.]), array([2., 2., 2., 2.])]
        """
        values = queue, trans, m, n, alpha, a, lda, b, ldb, group_size, dependencies
        return submit_onemkl_call(SIGNATURES["omatcopy_batch_group"], self.column_major, values)

    @_without_count
    def imatcopy_batch_group(
        self,
        queue: Any,
        trans: Sequence[str],
        m: Sequence[int],
        n: Sequence[int],
        alpha: Sequence[Any],
        ab: Sequence[Any],
        lda: Sequence[int],
        ldb: Sequence[int],
        group_size: Sequence[int],
        dependencies: Sequence[Any] = (),
    ) -> Event:
        """`imatcopy` on groups of matrices.

        Parameters
        ----------
        queue, trans, m, n, alpha, lda, ldb, group_size, dependencies
            As for `omatcopy_batch_group`.
        ab : sequence of arrays
            A buffer for each matrix, group after group.

        Examples
        --------
        >>> import numpy as np, blas_ext as bx
        >>> ab = [np.arange(6.0)]
        >>> bx.row_major.imatcopy_batch_group(None, ["T"], [2], [3], [1], ab, [3], [2], [1]).wait()
        >>> ab
        [array([0., 3., 1., 4., 2., 5.])]
        """
        values = queue, trans, m, n, alpha, ab, lda, ldb, group_size, dependencies
        return submit_onemkl_call(SIGNATURES["imatcopy_batch_group"], self.column_major, values)

    @_without_count
    def omatadd_batch_group(
        self,
        queue: Any,
        transa: Sequence[str],
        transb: Sequence[str],
        m: Sequence[int],
        n: Sequence[int],
        alpha: Sequence[Any],
        a: Sequence[Any],
        lda: Sequence[int],
        beta: Sequence[Any],
        b: Sequence[Any],
        ldb: Sequence[int],
        c: Sequence[Any],
        ldc: Sequence[int],
        group_size: Sequence[int],
        dependencies: Sequence[Any] = (),
    ) -> Event:
        """`omatadd` on groups of matrices.

        Parameters
        ----------
        queue, group_size, dependencies
            As for `omatcopy_batch_group`.
        transa, transb, m, n, alpha, lda, beta, ldb, ldc : sequence
            As for `omatadd`, with an entry for each group.
        a, b, c : sequence of arrays
            A buffer for each matrix, group after group.

        Examples
        --------
        >>> import numpy as np, blas_ext as bx
        >>> a, c, two = [np.arange(4.0)], [np.empty(4)], [2]
        >>> add = bx.row_major.omatadd_batch_group
        >>> add(None, ["N"], ["T"], two, two, [1], a, two, [1], a, two, c, two, [1]).wait()
        >>> c
        [array([0., 3., 3., 6.])]
        """
        values = (
            queue,
            transa,
            transb,
            m,
            n,
            alpha,
            a,
            lda,
            beta,
            b,
            ldb,
            c,
            ldc,
            group_size,
            dependencies,
        )
        return submit_onemkl_call(SIGNATURES["omatadd_batch_group"], self.column_major, values)

    def trttp(
        self,
        queue: Any,
        uplo: str,
        n: int,
        a: Any,
        lda: int,
        ap: Any,
        dependencies: Sequence[Any] = (),
    ) -> Event:
        """Pack one triangle of A: by columns in column major, and by rows in row major.

        Parameters
        ----------
        queue, lda, dependencies
            As for `omatcopy`.
        uplo : {"L", "U"}
            The lower triangle, or the upper. The other is not read.
        n : int
            The side of A.
        a, ap : array
            Contiguous buffers, for A and for its ``n * (n + 1) / 2`` packed elements.

        Examples
        --------
        >>> import numpy as np, blas_ext as bx
        >>> a, ap = np.arange(4.0), np.empty(3)
        >>> bx.column_major.trttp(None, "U", 2, a, 2, ap).wait()
        >>> ap
        array([0., 2., 3.])
        """
        values = queue, uplo, n, a, lda, ap, dependencies
        return submit_onemkl_call(SIGNATURES["trttp"], self.column_major, values)

    def tpttr(
        self,
        queue: Any,
        uplo: str,
        n: int,
        ap: Any,
        a: Any,
        lda: int,
        dependencies: Sequence[Any] = (),
    ) -> Event:
        """Unpack into one triangle of A. The other keeps its values.

        Parameters
        ----------
        queue, uplo, n, ap, a, lda, dependencies
            As for `trttp`.

        Examples
        --------
        >>> import numpy as np, blas_ext as bx
        >>> ap, a = np.array([1.0, 2, 3]), np.zeros(4)
        >>> bx.column_major.tpttr(None, "U", 2, ap, a, 2).wait()
        >>> a
        array([1., 0., 2., 3.])
        """
        values = queue, uplo, n, ap, a, lda, dependencies
        return submit_onemkl_call(SIGNATURES["tpttr"], self.column_major, values)


SIGNATURES = {
    name: Signature(list(inspect.signature(method).parameters)[1:])
    for name, method in vars(Routines).items()
    if not name.startswith("_")
}
