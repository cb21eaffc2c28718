"""Build, check and time the native CUDA path: `python -m bench.cuda`, from a checkout.

It needs meson, ninja, Cython, NumPy, cuda-bindings, NVRTC, and CuPy or PyTorch, best both. Each
stage is a process of its own, so that a fault on the GPU ends only that stage.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[2]
# The checkout goes last on the path, or its unbuilt package would hide the built one.
_RUN_STAGE = (
    f"import sys; sys.path += [{str(_ROOT)!r}]; from bench.cuda import stages; stages.main()"
)
_SECONDS_IN_ALL = 475
_SECONDS_A_SANITIZER = 30


def _commands(options: argparse.Namespace, site: Path) -> Iterator[tuple[str, list[str]]]:
    def stage(name: str, *more: str) -> list[str]:
        settings = [f"--device={options.device}", f"--out={options.out}", *["--toy"] * options.toy]
        return [sys.executable, "-P", "-c", _RUN_STAGE, name, *settings, *more]

    if options.build:
        # Meson alone, since such machines seldom have meson-python, and can't fetch it.
        build, native = options.out / "build", options.out / "python.ini"
        native.write_text(f"[binaries]\npython = '{sys.executable}'\n")
        folders = [f"-Dpython.{kind}libdir={site}" for kind in ("pure", "plat")]
        settings = ["--reconfigure", f"--native-file={native}", "-Dsycl=disabled", *folders]
        yield "configure", ["meson", "setup", *settings, str(build), str(_ROOT)]
        yield "build", ["meson", "install", "--quiet", "-C", str(build)]
    # What matters most comes first, in case time runs out.
    timed = "benchmark", "timings", "threads"
    for name in "prepare", "glance", *timed, "capture", "conformance", "sweep":
        yield name, stage(name)
    sample = stage("sample", f"--seconds={1 if options.toy else _SECONDS_A_SANITIZER}")
    if options.device == "host":
        yield "sample", sample
        return
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    sanitizer = shutil.which("compute-sanitizer") or str(toolkit / "bin" / "compute-sanitizer")
    for tool in "memcheck", "racecheck":
        # The libraries make calls that fail by design. Ours raise if they fail.
        flags = ["--tool", tool, "--error-exitcode", "1", "--report-api-errors", "no"]
        yield tool, [sanitizer, *flags, *sample]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.cuda", description=__doc__)
    parser.add_argument("--device", choices=["cuda", "host"], default="cuda")
    parser.add_argument("--out", type=Path, default=_ROOT / "build" / "bench-cuda")
    parser.add_argument("--build", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--toy", action="store_true", help="small sizes, to try the script")
    options = parser.parse_args()
    options.out = options.out.resolve()
    options.out.mkdir(parents=True, exist_ok=True)
    site = options.out / "site"
    path = [*[str(site)] * options.build, os.environ.get("PYTHONPATH")]
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, path))}
    # This Python's own meson, ninja and Cython, even if its environment is not activated.
    env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), env.get("PATH", os.defpath)])

    start = time.monotonic()
    deadline = start + _SECONDS_IN_ALL
    outcomes, has_failed = {}, False
    for name, command in _commands(options, site):
        print(f"\n== {name}", flush=True)
        try:
            subprocess.run(
                command, env=env, check=True, timeout=max(0, deadline - time.monotonic())
            )
            outcomes[name] = "passed"
        except subprocess.CalledProcessError:
            outcomes[name] = "FAILED"
        except subprocess.TimeoutExpired:
            outcomes[name] = "OUT OF TIME"
        except FileNotFoundError:
            outcomes[name] = f"NOT RUN: there is no {command[0]}"
        outcomes[name] += f", at {time.monotonic() - start:.0f} s"
        (options.out / "stages.json").write_text(json.dumps(outcomes, indent=1))
        has_failed |= not outcomes[name].startswith("passed")
        if name in ("configure", "build", "prepare") and has_failed:
            break
    print("", *(f"{name:12} {outcome}" for name, outcome in outcomes.items()), sep="\n")
    print(f"Results are in {options.out}")
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
