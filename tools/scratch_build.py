"""Builds a copy of the checkout under build/, with other options or with a planted fault."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from commands import ROOT, run

_SOURCES = ["meson.*", "pyproject.toml", "tools/*.py", "blas_ext/**/*", "kernels/**/*"]


class Fault(NamedTuple):
    name: str
    file: str
    correct: str
    faulty: str

    def planted(self) -> str:
        """The file's text, with the fault in it."""
        text = (ROOT / self.file).read_text()
        if text.count(self.correct) != 1:
            sys.exit(f"Can't plant {self.name}: {self.file} must hold {self.correct!r} once.")
        return text.replace(self.correct, self.faulty)


def machine_file(path: Path, **sections: Mapping[str, str | list[str]]) -> Path:
    """Writes one of meson's native or cross files. Its values are spelt as Python's are."""
    lines = []
    for section, entries in sections.items():
        lines += [f"[{section}]", *(f"{key} = {value!r}" for key, value in entries.items())]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines))
    return path


class ScratchBuild:
    """It is kept between runs, so that only what has changed is compiled again."""

    def __init__(self, name: str, *options: str) -> None:
        self._folder = ROOT / "build" / name
        self._source = self._folder / "source"
        self._installed = self._folder / "installed"
        self._options = [*options, f"-Dpython.platlibdir={self._installed}"]
        self._python = sys.executable
        self._libraries = sysconfig.get_path("platlib")

    def use_python(self, python: str, libraries: Path | str) -> None:
        """Run with the interpreter that a machine file names, and not with this one."""
        self._python, self._libraries = python, str(libraries)

    def use_libraries(self, *requirements: str) -> None:
        """Run with these, in an environment of their own, and not with the checkout's."""
        venv = self._folder / "venv"
        run(sys.executable, "-m", "venv", venv)
        run(venv / "bin" / "python", "-m", "pip", "install", *requirements)
        self._libraries = sysconfig.get_path("platlib", vars={"platbase": venv})

    def install(self, fault: Fault | None = None) -> None:
        self._copy_sources(fault)
        shutil.rmtree(self._installed, ignore_errors=True)
        objects = self._folder / "objects"
        run("meson", "setup", "--reconfigure", *self._options, objects, self._source)
        run("meson", "install", "-C", objects)

    def python(
        self, *arguments: str, env: Mapping[str, str] | None = None, fails_with: str | None = None
    ) -> str:
        """Run Python on this copy. Without -S, an editable installation would be found first."""
        path = os.pathsep.join([str(self._installed), self._libraries])
        env = {**os.environ, "PYTHONPATH": path, **(env or {})}
        return run(self._python, "-S", "-P", *arguments, env=env, fails_with=fails_with)

    def _copy_sources(self, fault: Fault | None) -> None:
        wanted = {
            self._source / path.relative_to(ROOT): path.read_bytes()
            for pattern in _SOURCES
            for path in ROOT.glob(pattern)
            if path.is_file() and path.suffix not in (".pyc", ".so")
        }
        if fault:
            wanted[self._source / fault.file] = fault.planted().encode()
        for path in list(self._source.rglob("*")):
            if path.is_file() and path.read_bytes() != wanted.get(path):
                path.unlink()
        # What is left is right already, and keeps its date.
        for path, contents in wanted.items():
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(contents)
