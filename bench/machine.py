"""Describe the machine and the libraries of a run."""

import os
import platform
import tomllib
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

import blas_ext as bx
from bench.contenders import CONTENDERS
from bench.results import Run
from blas_ext import _core
from blas_ext._commands.benchmark import processor_name

_ISAS = ["baseline", "avx2", "avx512"]


def new_run(contenders: Iterable[str], beside: str) -> Run:
    names = filter(None, (CONTENDERS[contender].distribution for contender in contenders))
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    versions = {"Python": platform.python_version(), "blas_ext": project["version"]}
    versions |= {name: metadata.version(name) for name in names}
    widest = max(_core.supported_isas(), key=_ISAS.index)
    isa = min(widest, os.environ.get("BLAS_EXT_ISA") or widest, key=_ISAS.index)
    return Run(processor_name(), bx.get_num_threads(), isa, versions, beside)
