"""An earlier commit's build, under another name, so that one process can time it beside this one.

``python -m bench.earlier COMMIT`` only builds it, and prints the folder that holds the package.
"""

import argparse
import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import ModuleType

PACKAGE = "blas_ext_before"
_ROOT = Path(__file__).resolve().parents[1]


def add_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--beside", metavar="COMMIT", help="also time that commit's build, which is made once"
    )


def builds(commit: str | None) -> list[ModuleType]:
    """This checkout's package, and then the commit's, if there is one."""
    return [importlib.import_module("blas_ext"), *([load(commit)] if commit else [])]


def load(commit: str) -> ModuleType:
    sys.path.append(str(build(commit)))
    return importlib.import_module(PACKAGE)


def build(commit: str) -> Path:
    """The folder to import `PACKAGE` from."""
    whole_hash = _run("git", "rev-parse", "--verify", f"{commit}^{{commit}}").strip()
    folder = _ROOT / "build" / "earlier" / whole_hash[:12]
    work, installed = folder / "work", folder / "installed"
    if installed.exists():
        return installed
    print(f"Building {commit} in {folder}, which takes minutes", file=sys.stderr)
    shutil.rmtree(work, ignore_errors=True)
    source, objects, unfinished = work / "source", work / "objects", work / "installed"
    source.mkdir(parents=True)
    _run("git", "archive", "--output", work / "source.tar", whole_hash)
    _run("tar", "-xf", work / "source.tar", "-C", source)
    _rename_package(source)
    _run("meson", "setup", f"-Dpython.platlibdir={unfinished}", objects, source)
    _run("meson", "install", "-C", objects)
    unfinished.rename(installed)
    shutil.rmtree(work)
    return installed


def _rename_package(source: Path) -> None:
    """tools/ keeps the name, by which it finds its pins and the downloaded compiler."""
    (source / "blas_ext").rename(source / PACKAGE)
    for pattern in "meson.build", f"{PACKAGE}/**/*", "kernels/**/*":
        for path in filter(Path.is_file, source.glob(pattern)):
            path.write_bytes(path.read_bytes().replace(b"blas_ext", PACKAGE.encode()))


def _run(*command: str | Path) -> str:
    """With this environment's meson and Cython, even if it is not activated."""
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    finished = subprocess.run(command, cwd=_ROOT, env=env, capture_output=True, text=True)
    if finished.returncode != 0:
        sys.exit(f"{finished.stdout}{finished.stderr}Failed: {' '.join(map(str, command))}")
    return finished.stdout


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(prog="python -m bench.earlier", description=__doc__)
    arguments.add_argument("commit")
    print(build(arguments.parse_args().commit))
