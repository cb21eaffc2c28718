"""Resolve the extras beside the libraries that users have, from PyPI alone. Nothing is installed.

pip would not show a conflict on a machine that offers a CPU build of PyTorch, or has one.
"""

import re
import sys
import tempfile
from pathlib import Path

from commands import ROOT, run

PYTHONS = ("3.11", "3.12", "3.13")
PROJECT = ROOT / "pyproject.toml"


def resolve(python: str, requirements: list[str], *options: str | Path) -> dict[str, str]:
    """The version of every package."""
    with tempfile.NamedTemporaryFile("w", suffix=".in") as file:
        print(*requirements, sep="\n", file=file, flush=True)
        target = [f"--python-version={python}", "--python-platform=x86_64-manylinux_2_28"]
        pins = run(
            "uv", "pip", "compile", "--no-config", "--no-build", *target, file.name, *options
        )
    return dict(re.findall(r"^([\w.-]+)==(\S+)", pins, re.MULTILINE))


def check_beside(python: str, libraries: list[str], *options: str) -> None:
    """No library may have to be older than it would be alone."""
    newest = [f"{name}=={resolve(python, [name], '--no-deps')[name]}" for name in libraries]
    pins = resolve(python, newest, PROJECT, *options)
    bindings = pins["cuda-bindings"]
    nvrtc = pins.get("nvidia-cuda-nvrtc-cu12" if bindings < "13" else "nvidia-cuda-nvrtc", "none")
    shown = [f"{name} {pins[name]}" for name in ("torch", "dpctl", *libraries) if name in pins]
    found = ", ".join([*dict.fromkeys(shown), f"bindings {bindings}", f"NVRTC {nvrtc}"])
    print(f"  Python {python}, {' '.join(options)}: {found}", flush=True)
    if nvrtc.partition(".")[0] != bindings.partition(".")[0]:
        sys.exit("The bindings would not find their NVRTC.")
    if "torch" in pins and not any(name.startswith("nvidia-cudnn") for name in pins):
        sys.exit("That is not a CUDA build of PyTorch.")


def check() -> None:
    for python in PYTHONS:
        check_beside(python, ["torch", "cupy-cuda13x", "dpctl", "dpnp"], "--extra=cuda")
        check_beside(python, ["torch", "cupy-cuda13x"], "--extra=cuda13")
        check_beside(python, ["cupy-cuda12x"], "--extra=cuda12")
        check_beside(python, ["dpctl", "dpnp"], "--group=test")
