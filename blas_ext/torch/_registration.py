"""Registers an operator, so that every way of calling it meets its rules.

`torch.library.custom_op` would take a backward rule only, and drop tangents. An `autograd.Function`
takes all the rules, but compilers and exported programs don't keep it. So the operator's own
dispatch applies the `Function`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import torch

from blas_ext._torch_errors import out_of_memory

Arguments = tuple[Any, ...]  # as the dispatcher gives them: without trailing defaults
_Function = Callable[..., Any]
_PassOn = Callable[[Any, Arguments], Any]

if not hasattr(torch.library, "get_kernel"):
    raise ImportError(f"blas_ext.torch needs PyTorch 2.9 or later, not {torch.__version__}")

_LIBRARY = torch.library.Library("blas_ext", "DEF")

# The one dispatch key that comes before all of `torch.func`, where a `Function` may still be used.
_BEFORE_TRANSFORMS = "FuncTorchDynamicLayerFrontMode"


class Rules(NamedTuple):
    keep: Callable[[Any, Arguments, Any], None]  # from the context, the arguments and the result
    backward: Callable[..., Arguments]  # from the context, `needs_input_grad` and the gradients
    jvp: Callable[[Any, Arguments], Any]
    vmap: Callable[[int, Arguments, Arguments], Any]  # gives results whose first axis is the batch
    autocast: Callable[[Arguments], Arguments] | None = None


def define(schema: str, kernel: _Function, fake: _Function, rules: Rules) -> Any:
    """Returns the operator."""
    kernel = _with_pytorchs_errors(kernel)
    # A compiled graph's other kernels drop the tangents of its inputs, so its calls of ours refuse.
    in_graph = _declare(f"compiled_{schema}", kernel, fake)
    refusing = rules._replace(jvp=_refuse_tangent)
    _register(in_graph, "Autograd", _under_autograd(_passing_on(kernel, in_graph), refusing))

    operator = _declare(schema, kernel, fake)
    pass_on = _passing_on(kernel, operator, in_graph)
    _register(operator, "Autograd", _under_autograd(pass_on, rules))
    _register(operator, _BEFORE_TRANSFORMS, _under_transforms(operator, rules))
    if cast := rules.autocast:
        for key in "AutocastCPU", "AutocastCUDA":
            _register(
                operator,
                key,
                lambda keys, *arguments: operator.redispatch(_after_first(keys), *cast(arguments)),
            )
    return operator


def _with_pytorchs_errors(kernel: _Function) -> _Function:
    def run(*arguments: Any) -> Any:
        try:
            return kernel(*arguments)
        except MemoryError as error:
            raise out_of_memory(error) from error

    return run


def _declare(schema: str, kernel: _Function, fake: _Function) -> Any:
    name = _LIBRARY.define(schema, tags=[torch.Tag.pt2_compliant_tag])
    operator = getattr(torch.ops.blas_ext, name).default
    torch.library.register_fake(operator, fake, lib=_LIBRARY)
    _register(operator, "CompositeExplicitAutograd", kernel, with_keyset=False)
    return operator


def _register(operator: Any, key: str, function: _Function, with_keyset: bool = True) -> None:
    _LIBRARY.impl(operator, torch.compiler.disable(function), key, with_keyset=with_keyset)


def _refuse_tangent(context: Any, tangents: Arguments) -> NoReturn:
    raise TypeError(
        "an input of a compiled function has a forward-mode tangent, which would be lost; call"
        " torch.func.jvp inside that function"
    )


def _after_first(keys: Any) -> Any:
    return keys.remove(keys.highestPriorityTypeId())


def _passing_on(kernel: _Function, operator: Any, in_graph: Any = None) -> _PassOn:
    """Gives a call to the dispatch key after autograd's, where a compiler may record it."""
    only_devices: set[int] = set()  # keys that lead straight to the kernel, which saves a dispatch

    def pass_on(keys: Any, arguments: Arguments) -> Any:
        if keys.raw_repr() in only_devices:
            return kernel(*arguments)
        rest = _after_first(keys)
        if rest.highestPriorityTypeId().name in ("CPU", "CUDA"):
            only_devices.add(keys.raw_repr())
        if in_graph and torch.compiler.is_compiling() and not torch.compiler.is_exporting():
            return in_graph.redispatch(rest, *arguments)
        return operator.redispatch(rest, *arguments)

    return pass_on


def _under_autograd(pass_on: _PassOn, rules: Rules) -> Any:
    """Even a call without gradients applies the `Function`, which alone sees every tangent.

    It has no `setup_context`, for which PyTorch would inspect a signature at each call.
    """

    class BlasExt(torch.autograd.Function):  # type: ignore[misc]
        @staticmethod
        def forward(context: Any, keys: Any, *arguments: Any) -> Any:
            result = pass_on(keys, arguments)
            rules.keep(context, arguments, result)
            return result

        @staticmethod
        def backward(context: Any, *gradients: Any) -> Arguments:
            return None, *rules.backward(context, context.needs_input_grad[1:], *gradients)

        @staticmethod
        def jvp(context: Any, *tangents: Any) -> Any:
            return rules.jvp(context, tangents[1:])

    return BlasExt.apply


def _under_transforms(operator: Any, rules: Rules) -> _Function:
    class BlasExt(torch.autograd.Function):  # type: ignore[misc]
        setup_context = staticmethod(rules.keep)

        @staticmethod
        def forward(*arguments: Any) -> Any:
            return operator(*arguments)

        @staticmethod
        def backward(context: Any, *gradients: Any) -> Arguments:
            return rules.backward(context, context.needs_input_grad, *gradients)

        @staticmethod
        def jvp(context: Any, *tangents: Any) -> Any:
            return rules.jvp(context, tangents)

        @staticmethod
        def vmap(info: Any, batch_axes: Arguments, *arguments: Any) -> tuple[Any, int]:
            return rules.vmap(info.batch_size, batch_axes, arguments), 0

    without_rules = torch.library.get_kernel(operator, _BEFORE_TRANSFORMS)

    def transform(keys: Any, *arguments: Any) -> Any:
        try:
            return BlasExt.apply(*(rules.autocast(arguments) if rules.autocast else arguments))
        except RuntimeError as error:
            if "Functionalize" not in str(error):
                raise
        # `functionalize` takes no `Function`, and needs no rule. A derivative inside it raises.
        return without_rules.call_boxed(keys, *arguments)

    return transform
