"""Compiles one kernel with NVRTC, which needs no GPU, and keeps it on disk."""

import functools
import hashlib
import importlib.resources
import os
from pathlib import Path
from typing import Any, NamedTuple

from blas_ext import _kernel_cache
from blas_ext._cuda.geometry import Variant
from blas_ext._errors import DeviceError

INSTALL = "pip install 'blas_ext[cuda]'"


class Compiled(NamedTuple):
    cubin: bytes  # empty if the target is "compute_..."
    ptx: bytes


def kernel_name(variant: Variant) -> str:
    name = f"blas_ext_{variant.body}_{variant.type}_{variant.size}"
    return f"{name}_{variant.choices:x}" if variant.choices else name


def source_folder() -> Path:
    """Found from a file, since an editable installation maps only files to their real places."""
    entry = importlib.resources.files("blas_ext._cuda") / "kernels" / "cuda" / "entry.cu"
    return Path(str(entry)).parents[1]


@functools.cache
def nvrtc_release() -> tuple[tuple[int, ...], tuple[int, ...]]:
    """NVRTC's version, and the architectures that it knows, such as 80."""
    try:
        from cuda.bindings import nvrtc

        return tuple(nvrtc.nvrtcVersion()[1:]), tuple(nvrtc.nvrtcGetSupportedArchs()[1])
    except (ImportError, RuntimeError) as error:  # the second if NVRTC's library is not found
        message = f"CUDA arrays need cuda-bindings and NVRTC ({error}): {INSTALL}"
        raise DeviceError(message) from error


def check_driver(release: int) -> None:
    """A driver loads no code from a later major release of CUDA than its own."""
    own = nvrtc_release()[0][0]
    if own > release:
        raise DeviceError(
            f"the NVIDIA driver is for CUDA {release}, and can't load what NVRTC {own} compiles;"
            f" update it, or pip install 'blas_ext[cuda{release}]'"
        )


def target_for(architecture: int) -> str:
    """Machine code if NVRTC knows the GPU, or else PTX, which a newer GPU's driver compiles."""
    version, known = nvrtc_release()
    if architecture in known:
        return f"sm_{architecture}"
    if architecture < min(known):
        raise DeviceError(
            f"NVRTC {version[0]}.{version[1]} has no support for sm_{architecture}; the extra"
            " [cuda12] goes back to sm_50"
        )
    return f"compute_{max(older for older in known if older < architecture)}"


def compile_from(folder: Path, variant: Variant, target: str) -> Compiled:
    """One kernel, from the sources in `folder`."""
    program = _nvrtc(
        "CreateProgram", (folder / "cuda/entry.cu").read_bytes(), b"entry.cu", 0, [], []
    )

    def output(name: str) -> bytes:
        contents = bytearray(_nvrtc(f"Get{name}Size", program))
        if contents:
            _nvrtc(f"Get{name}", program, contents)
        return bytes(contents)

    options = [os.fsencode(option) for option in (f"-I{folder}", *_options(variant, target))]
    try:
        _nvrtc("CompileProgram", program, len(options), options)
        return Compiled(output("CUBIN"), output("PTX"))
    except DeviceError as error:
        log = output("ProgramLog").rstrip(b"\0").decode(errors="replace")
        raise DeviceError(f"{kernel_name(variant)}: {error}\n{log}") from None
    finally:
        _nvrtc("DestroyProgram", program)


def compile_kernel(variant: Variant, target: str) -> bytes:
    compiled = compile_from(source_folder(), variant, target)
    return compiled.cubin or compiled.ptx


def cached_kernel(variant: Variant, target: str) -> bytes:
    key = _key(variant, target)
    image = _kernel_cache.read(key)
    if image is None:
        image = compile_kernel(variant, target)
        _kernel_cache.write(key, image)
    return image


def is_cached(variant: Variant, target: str) -> bool:
    return _kernel_cache.read(_key(variant, target)) is not None


def _key(variant: Variant, target: str) -> object:
    return _source_digest(), nvrtc_release(), _options(variant, target)


def _nvrtc(function: str, *args: object) -> Any:
    from cuda.bindings import nvrtc

    status, *results = getattr(nvrtc, f"nvrtc{function}")(*args)
    if status != 0:
        raise DeviceError(f"nvrtc{function} failed with {status.name}")
    return results[0] if results else None


def _options(variant: Variant, target: str) -> list[str]:
    macros = {
        "BX_NAME": kernel_name(variant),
        "BX_BODY": variant.body,
        "BX_TYPE": variant.type,
        "BX_SIZE": str(variant.size),
        "BX_CHOICES": str(variant.choices),
    }
    return [
        f"--gpu-architecture={target}",
        "--std=c++20",
        "--fmad=false",
        "--ftz=false",
        "--device-as-default-execution-space",
        *(f"-D{name}={value}" for name, value in macros.items()),
    ]


@functools.cache
def _source_digest() -> str:
    paths = sorted(path for path in source_folder().glob("*/*") if path.suffix in (".hpp", ".cu"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
