"""Jobs that run in this process, in a loop."""

import importlib
import math
from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import torch

from bench.contenders import Entry
from bench.problem import Answer, filled

_LIBRARIES: dict[str, Callable[[Any], Any]] = {"NumPy": np.asarray, "PyTorch": torch.from_numpy}
_BOND = 64  # the length of the axis that a matrix product sums over


class Loop(NamedTuple):
    name: str
    ours: Callable[[ModuleType], Entry] | Entry  # for any build of blas_ext, or for this one alone
    rivals: dict[str, list[Entry]]


def new_results(bx: ModuleType, toy: bool) -> Iterator[Loop]:
    """A float32 transpose without `out`, whose result is dropped at once or held, as by `r = `."""
    for megabytes in [0.01] if toy else [8, 36, 128, 500]:
        side = math.isqrt(int(megabytes * 1e6 / 4))
        for library, wrap in _LIBRARIES.items():
            a, out = (wrap(filled((side, side), "float32", seed)) for seed in range(2))
            answer = Answer(f"{library}, {megabytes} MB", _own_permute(a, (1, 0)))
            with_out = Entry("out", partial(bx.omatcopy, a, trans="T", out=out), answer)
            for fate, entry in ("dropped", _dropping), ("held", _holding):
                ours = partial(entry, a, answer)
                yield Loop(f"{answer.name}, {fate}", ours, {"with out": [with_out]})


def _dropping(a: Any, answer: Answer, bx: ModuleType) -> Entry:
    return Entry("no out", partial(bx.omatcopy, a, trans="T"), answer)


def _holding(a: Any, answer: Answer, bx: ModuleType) -> Entry:
    result = None

    def call() -> Any:
        nonlocal result
        result = bx.omatcopy(a, trans="T")
        return result

    return Entry("no out", call, answer)


def products(bx: ModuleType, toy: bool) -> Iterator[Loop]:
    """Two steps of a tensor contraction: each reverses three float32 axes, and multiplies."""
    for library, wrap in _LIBRARIES.items():
        gate = wrap(np.roll(np.eye(_BOND, dtype="float32"), 1, 0))  # so that the sums are exact
        for megabytes in [0.01] if toy else [0.5, 1, 2, 4, 8, 16]:
            side = round(math.sqrt(megabytes * 1e6 / 4 / _BOND))
            contract = partial(_contract, wrap(filled((_BOND, side, side), "float32")), gate)
            answer = Answer(f"{library}, {megabytes} MB", contract(_own_permute))
            # set_num_threads would limit PyTorch's products too.
            alone = partial(bx._settings.override, thread_bytes=1 << 60)
            rivals = {
                "one thread": [Entry("transpose", partial(contract, bx.transpose), answer, alone)],
                "the library's permute": [Entry("copy", partial(contract, _own_permute), answer)],
            }
            yield Loop(answer.name, partial(_contracting, contract, answer), rivals)


def _contracting(contract: Callable[..., Any], answer: Answer, bx: ModuleType) -> Entry:
    return Entry("transpose", partial(contract, bx.transpose), answer)


def _contract(state: Any, gate: Any, permute: Callable[..., Any]) -> Any:
    for _ in range(2):
        state = (permute(state, (2, 1, 0)).reshape(-1, _BOND) @ gate).reshape(state.shape)
    return state


def _own_permute(a: Any, axes: tuple[int, ...]) -> Any:
    return a.transpose(axes).copy() if isinstance(a, np.ndarray) else a.permute(axes).contiguous()


def checkpoint(bx: ModuleType, toy: bool) -> Iterator[Loop]:
    """A made-up model shaped like GPT-2 goes to bfloat16, with its layers' matrices transposed."""
    layers, width, words, positions = (1, 16, 99, 32) if toy else (12, 768, 50257, 1024)
    random = partial(torch.randn, generator=torch.Generator().manual_seed(0))
    matrices = [(width, 3 * width), (width, width), (width, 4 * width), (4 * width, width)] * layers
    vectors = [(columns,) for _, columns in matrices] + [(width,)] * (4 * layers + 2)
    turned = [random(shape) for shape in matrices]
    others = [random(shape) for shape in [(words, width), (positions, width), *vectors]]
    bfloat16, in_order = torch.bfloat16, torch.contiguous_format

    def convert(turn: Callable[[Any], Any], keep: Callable[[Any], Any]) -> list[Any]:
        return [*map(turn, turned), *map(keep, others)]

    def ours(bx: ModuleType) -> Entry:
        def keep(tensor: Any) -> Any:
            return bx.transpose(tensor, tuple(range(tensor.ndim)), dtype=bfloat16)

        turn = partial(bx.transpose, dtype=bfloat16)
        return Entry("transpose", partial(convert, turn, keep), answer)

    turns = {
        "in one step": lambda tensor: tensor.T.to(bfloat16, memory_format=in_order),
        "convert, transpose": lambda tensor: tensor.bfloat16().T.contiguous(),
    }
    calls = {name: partial(convert, turn, torch.Tensor.bfloat16) for name, turn in turns.items()}
    megabytes = sum(tensor.nbytes for tensor in turned + others) / 1e6
    name = f"{len(turned + others)} tensors, {megabytes:.0f} MB"
    answer = Answer(name, calls["in one step"]())
    yield Loop(name, ours, {"PyTorch": [Entry(way, calls[way], answer) for way in calls]})


def heads(bx: ModuleType, toy: bool) -> Iterator[Loop]:
    """The guide's split of activations into attention heads, forward and backward."""
    bfloat16, in_order, axes = torch.bfloat16, torch.contiguous_format, (0, 2, 1, 3)
    splits = {
        "scale, convert": lambda x: (0.125 * x.permute(axes)).to(bfloat16, memory_format=in_order),
        "convert, scale": lambda x: (
            x.permute(axes).to(bfloat16, memory_format=in_order).mul_(0.125)
        ),
    }

    def ours(x: Any, gradient: Any, answer: Answer, bx: ModuleType) -> Entry:
        transpose = importlib.import_module(f"{bx.__name__}.torch").transpose
        split = partial(transpose, axes=axes, alpha=0.125, dtype=bfloat16)
        return Entry("transpose", partial(_there_and_back, split, x, gradient), answer)

    for batch, tokens in [(2, 4)] if toy else [(2, 128), (8, 512), (16, 1024)]:
        x = torch.from_numpy(filled((batch, tokens, 768), "float32")).requires_grad_()
        gradient = torch.from_numpy(filled((batch, 12, tokens, 64), "float32", 1)).to(bfloat16)
        calls = {way: partial(_there_and_back, splits[way], x, gradient) for way in splits}
        answer = Answer(f"{batch} x {tokens} x 768", calls["scale, convert"]())
        rivals = {"PyTorch": [Entry(way, calls[way], answer) for way in calls]}
        yield Loop(answer.name, partial(ours, x, gradient, answer), rivals)


def _there_and_back(split: Callable[[Any], Any], x: Any, gradient: Any) -> list[Any]:
    result = split(x.unflatten(-1, (12, 64)))
    return [result, *torch.autograd.grad(result, x, gradient)]
