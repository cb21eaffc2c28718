"""Which objects are plain arrays, and what to tell the owner of one that is not.

Code in a message stands in backticks, and gives the right result if it is followed to the letter.
"""

import functools
import numbers
import sys
from collections.abc import Sequence

import numpy as np

# Their operations mean what NumPy's do.
_SUPPORTED = (
    ("numpy", "ndarray"),
    ("torch", "Tensor"),
    ("torch.nn", "Parameter"),
    ("cupy", "ndarray"),
    ("dpnp", "ndarray"),
    ("dpnp.tensor", "usm_ndarray"),
    ("dpctl.tensor", "usm_ndarray"),
)
_HOOKS = ("__array_ufunc__", "__array_function__", "__torch_function__", "__torch_dispatch__")
# By defining one of these, a library says that its arrays are their memory and nothing more.
_EXPORTS = ("__dlpack__", "__cuda_array_interface__", "__sycl_usm_array_interface__")
# They add only labels or storage to their numbers, which these expressions give.
_CONTAINERS = {
    "xarray": "{}.data",
    "pandas": "{}.to_numpy()",
    "h5py": "{}[...]",
    "zarr": "{}[...]",
    "polars": "{}.to_numpy()",
    "pyarrow": "np.asarray({})",
}
_UNASSIGNABLE = ("polars", "pyarrow")
_USM_KINDS = ("Device", "Shared", "Host")


def is_instance(source: object, module: str, kind: str) -> bool:
    """Imports nothing: if a library's object is here, so is the library."""
    return isinstance(source, getattr(sys.modules.get(module), kind, ()))


@functools.lru_cache(maxsize=256)
def is_plain(kind: type) -> bool:
    """Whether it is a supported library's, or else has no operations of its own."""
    if issubclass(kind, np.generic):
        return True
    supported = [getattr(sys.modules.get(module), name, None) for module, name in _SUPPORTED]
    own: dict[str, object] = {}
    for ancestor in kind.__mro__:
        if ancestor in supported:
            break
        own = {**vars(ancestor), **own}
    else:
        if issubclass(kind, (Sequence, numbers.Number)) or any(name in own for name in _EXPORTS):
            own.pop("__add__", None)
    return all(own.get(name) is None for name in (*_HOOKS, "__add__"))


def refusal(source: object, name: str, writes: bool) -> TypeError:
    """For an object that is not plain, or has no memory to share."""
    kind = type(source).__name__
    if is_instance(source, "dask.array", "Array"):
        return TypeError(
            f"{name} is a Dask array, which has no memory yet. It can't be an output, a scale of"
            " data that is not lazy, or go to omatcopy2 or the oneMKL level; explain takes a chunk"
        )
    if inside := _CONTAINERS.get(library := _library_of(source)):
        advice = f"pass `{inside.format(name)}`"
        if writes and library in _UNASSIGNABLE:
            advice = f"pass `np.array({name})`, and make a new {kind} of that"
        elif writes:  # that expression may give a copy
            advice = f"pass `copy = np.array({name})`, and store it afterwards: `{name}[:] = copy`"
        return TypeError(f"{name} must be a plain array, not {library}'s {kind}; {advice}")
    if is_instance(source, "numpy.ma", "MaskedArray"):
        advice = "a plain array" if writes else f"`{name}.filled(value)`, with a value for the gaps"
        return TypeError(
            f"{name} is a masked array ({kind}), whose mask would be lost; pass {advice}"
        )
    if not is_plain(type(source)):  # type: ignore[arg-type, unused-ignore]
        return TypeError(
            f"{name} is a {kind}, whose meaning beyond its numbers would be lost; pass a plain"
            " array, in the same units and form as the other operands"
        )
    advice = f"; pass `np.asarray({name})`" if hasattr(source, "__array__") and not writes else ""
    return TypeError(f"{name} must be an array, not {kind}{advice}")


def is_container(source: object) -> bool:
    return _library_of(source) in _CONTAINERS


def _library_of(source: object) -> str:
    return type(source).__module__.partition(".")[0]


def is_usm_memory(source: object) -> bool:
    return any(is_instance(source, "dpctl.memory", f"MemoryUSM{kind}") for kind in _USM_KINDS)


def refuse_what_has_no_values(source: object, name: str) -> None:
    """For objects that offer a protocol for sharing memory, but can't honour it."""
    if is_instance(source, "jax.core", "Tracer"):
        raise TypeError(
            f"{name} is a JAX tracer, but these routines are eager only: call them outside jit,"
            " grad and vmap"
        )
    if is_usm_memory(source):
        raise TypeError(
            f"{name} is untyped USM memory; to give it a dtype, pass"
            f" `bx.USMArray(shape, dtype, buffer={name})`"
        )
