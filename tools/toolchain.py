"""Find or download the compilers that the build needs.

Usage: ``toolchain.py NAME [--no-download]``. Prints where the tool is, or the value of a pin.
"""

import argparse
import asyncio
import fcntl
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

with (Path(__file__).parents[1] / "pyproject.toml").open("rb") as file:
    PINS = tomllib.load(file)["tool"]["blas_ext"]["sycl"]
DPCPP_RELEASE = PINS["dpcpp"].rpartition(".")[0]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "blas_ext"

PACKAGES = {
    "dpcpp": [f"dpcpp_impl_linux-64 =={PINS['dpcpp']}"],
    # CUDA 13's fatbinary rejects the flags that this DPC++ passes.
    "cuda": [
        "cuda-version 12.9.*",
        "cuda-nvcc-tools",
        "cuda-nvvm-impl",
        "cuda-cuobjdump",
        "cuda-nvdisasm",
    ],
    "free-threading": ["python-freethreading 3.14.*", "pip"],
}


def download(name: str) -> Path:
    """Install a set of conda-forge packages into the per-user cache, once."""
    prefix = CACHE / f"{name}-{DPCPP_RELEASE}"
    complete = prefix / "complete"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            print(f"Downloading {PACKAGES[name]} from conda-forge to {prefix}", file=sys.stderr)
            asyncio.run(install(PACKAGES[name], prefix, CACHE / "packages"))
            shutil.rmtree(CACHE / "packages")
            # Clang takes a folder for a CUDA installation only if it has this one.
            (prefix / "include").mkdir(exist_ok=True)
            complete.touch()
    return prefix


async def install(specs: list[str], prefix: Path, package_cache: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, cache_dir=package_cache, show_progress=False)


def matching_icpx() -> Path | None:
    """The icpx on PATH, if it is of the release that dpctl's runtime needs."""
    icpx = shutil.which("icpx")
    if icpx is None:
        return None
    banner = subprocess.run([icpx, "--version"], capture_output=True, text=True, check=True).stdout
    return Path(icpx) if re.search(rf"\b{re.escape(DPCPP_RELEASE)}\.", banner) else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=["icpx", "cuda", "libsycl", "dpctl"])
    parser.add_argument("--no-download", action="store_true")
    args = parser.parse_args()
    if args.name in PINS:
        print(PINS[args.name])
    elif args.name == "icpx" and (icpx := matching_icpx()):
        print(icpx)
    elif args.no_download:
        sys.exit(
            f"Downloads are off, and there is no icpx {DPCPP_RELEASE} on PATH."
            if args.name == "icpx"
            else "Downloads are off: name a CUDA 12 toolkit with -Dnvidia_toolkit=DIR."
        )
    else:
        print(download("dpcpp") / "bin" / "icpx" if args.name == "icpx" else download("cuda"))


if __name__ == "__main__":
    main()
