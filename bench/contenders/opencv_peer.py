"""OpenCV, on images that share the NumPy arrays' memory."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

import blas_ext as bx
from bench.contenders import Call, Entry, blas, in_turn
from bench.contenders.elementwise import Formulations
from bench.problem import Array, Problem

cv2.setNumThreads(bx.get_num_threads())

_MOST_CHANNELS = 8


def entries(problem: Problem) -> Iterator[Entry]:
    for formulation, call in _formulations(problem):
        yield Entry(formulation, call, problem)


def _formulations(problem: Problem) -> Formulations:
    case, a, out = problem.case, problem.a, problem.out
    match case.routine:
        case "omatcopy" if case.out == "new":
            yield "transpose", partial(cv2.transpose, _image(a))
        case "omatcopy" if not case.transposes:
            yield "multiply", partial(cv2.multiply, _image(a), (case.alpha,) * 4, _image(out))
        case "omatcopy" | "transpose" | "imatcopy" if case.out != "a" or case.is_square:
            factors = (case.alpha, -case.alpha if case.trans == "C" else case.alpha, 0, 0)
            scale = partial(cv2.multiply, _image(out), factors, _image(out))
            for formulation, move in _transposes(problem):
                yield formulation, move if factors[:2] == (1, 1) else in_turn(move, scale)
        case "omatadd" if case.out != "new":
            yield "transpose, add" if case.transposes else "add", _sum(problem)
        case "concatenate":
            yield "hconcat", partial(cv2.hconcat, problem.terms, out)


def _transposes(problem: Problem) -> Formulations:
    a, out = problem.a, problem.out
    if steps := [partial(cv2.transpose, *map(_image, x)) for x in blas.matrix_pairs(problem)]:
        yield "transpose", in_turn(*steps)
    if a.shape[-1] == len(out) <= _MOST_CHANNELS:
        planes = [plane.reshape(1, -1) for plane in out]
        yield "split", partial(cv2.split, a.reshape(1, -1, len(out)), planes)
    elif len(a) == out.shape[-1] <= _MOST_CHANNELS:
        planes = [plane.reshape(1, -1) for plane in a]
        yield "merge", partial(cv2.merge, planes, out.reshape(1, -1, len(a)))
    elif a.ndim == 3:
        # Without this wrapper, the last axis would be taken for channels.
        source, target = (cv2.Mat(array, wrap_channels=False) for array in (a, out))
        yield (
            "transposeND",
            partial(cv2.transposeND, source, problem.case.axes or (0, 2, 1), target),
        )


def _sum(problem: Problem) -> Call:
    case, a, b, out = problem.case, problem.a, problem.b, problem.out

    def add(x: Array, y: Array, into: Array) -> Call:
        if case.alpha == case.beta == 1:
            return partial(cv2.add, x, y, into)
        return partial(cv2.addWeighted, x, case.alpha, y, case.beta, 0, into)

    if case.trans == "NN":
        return add(a, b, out)
    if case.trans == "TT":
        return in_turn(add(a, b, problem.spare), partial(cv2.transpose, problem.spare, out))
    transposed = problem.spare if case.out == "a" else out
    return in_turn(partial(cv2.transpose, b, transposed), add(a, transposed, out))


def _image(matrix: Array) -> Array:
    """Complex numbers are pixels of two channels."""
    return matrix[..., np.newaxis].view(matrix.real.dtype) if matrix.dtype.kind == "c" else matrix
