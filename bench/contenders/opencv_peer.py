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
_MOST_AXES = 10


def entries(problem: Problem) -> Iterator[Entry]:
    for formulation, call in (_conversions if problem.case.result else _formulations)(problem):
        yield Entry(formulation, call, problem)


def _conversions(problem: Problem) -> Formulations:
    case, a, out = problem.case, problem.a, problem.out
    if case.result != "float32" or case.dtype == "bfloat16":  # OpenCV has no bfloat16
        return
    if problem.dtype.isnative and a.shape[-1] > 16:  # too many for channels
        turned = problem.spare.reshape(out.shape)
        convert = partial(cv2.addWeighted, turned, case.alpha, turned, 0, 0, out, cv2.CV_32F)
        yield "transpose, addWeighted", in_turn(partial(cv2.transpose, a, turned), convert)
        return
    if not problem.dtype.isnative:
        given, native = (each.view("u1").reshape(*a.shape, 4) for each in (a, problem.spare))
        swap = partial(cv2.mixChannels, [given], [native], [0, 3, 1, 2, 2, 1, 3, 0])
        turn = partial(cv2.transpose, problem.spare.view("f4"), out)
        yield "mixChannels, transpose", in_turn(swap, turn)
        return
    channels = a.shape[-1]
    images = a.reshape(len(a) if case.normalised else 1, 1, -1, channels)
    planes = list(np.empty((channels, *images.shape[1:3]), a.dtype))
    scales = problem.scale.ravel().tolist() if case.normalised else [case.alpha] * channels
    shifts = problem.shift.ravel().tolist() if case.normalised else [0] * channels
    steps: list[Call] = []
    for image, results in zip(images, out.reshape(len(images), channels, 1, -1), strict=True):
        steps.append(partial(cv2.split, image, planes))
        for plane, scale, shift, into in zip(planes, scales, shifts, results, strict=True):
            steps.append(partial(cv2.addWeighted, plane, scale, plane, 0, shift, into, cv2.CV_32F))
    yield "split, addWeighted", in_turn(*steps)


def _formulations(problem: Problem) -> Formulations:
    case, a, out = problem.case, problem.a, problem.out
    if case.b_axes or case.broadcast:
        return
    match case.routine:
        case "transpose" if case.flipped:
            yield "cvtColor", partial(cv2.cvtColor, problem.stored_a, cv2.COLOR_BGR2RGB, out)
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
    axes = problem.case.axes or (*range(a.ndim - 2), a.ndim - 1, a.ndim - 2)
    ordered = tuple(range(a.ndim))
    if axes == (1, 0, 2) and a.shape[-1] <= 4:
        yield "transpose", partial(cv2.transpose, a, out)
    elif axes == (ordered[-1], *ordered[:-1]) and len(out) <= _MOST_CHANNELS:
        planes = [plane.reshape(1, -1) for plane in out]
        yield "split", partial(cv2.split, a.reshape(1, -1, len(out)), planes)
    elif axes == (*ordered[1:], 0) and len(a) <= _MOST_CHANNELS:
        planes = [plane.reshape(1, -1) for plane in a]
        yield "merge", partial(cv2.merge, planes, out.reshape(1, -1, len(a)))
    elif 3 <= a.ndim <= _MOST_AXES and a.dtype.kind != "c":
        # Without this wrapper, the last axis would be taken for channels.
        source, target = (cv2.Mat(array, wrap_channels=False) for array in (a, out))
        yield "transposeND", partial(cv2.transposeND, source, axes, target)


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
