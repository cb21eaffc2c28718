"""Build for free-threaded Python, and run the host's thread tests with the GIL off.

Arguments go to meson.
"""

import sys

import toolchain
from commands import ROOT, last_line, run
from scratch_build import ScratchBuild, machine_file

FOLDER = ROOT / "build" / "check-free-threading"
_LIST_DEVICES = "import sys, blas_ext; blas_ext.devices(); sys.exit(sys._is_gil_enabled())"
_LIBRARIES = "import sysconfig; print(sysconfig.get_path('platlib'))"


def main() -> None:
    python = str(toolchain.download("free-threading") / "bin" / "python")
    run(python, "-m", "pip", "install", "numpy", "ml_dtypes", "pytest", "threadpoolctl")
    native = machine_file(FOLDER / "native.ini", binaries={"python": python})
    build = ScratchBuild(FOLDER.name, f"--native-file={native}", "-Dsycl=disabled", *sys.argv[1:])
    build.use_python(python, run(python, "-c", _LIBRARIES).strip())
    build.install()
    build.python("-c", _LIST_DEVICES)
    print("The GIL stays off.", flush=True)
    # The variable keeps it off whatever else the tests import.
    tests = "-m", "pytest", "--device=host", "tests/host/test_threads.py"
    print(last_line(build.python(*tests, env={"PYTHON_GIL": "0"})))


if __name__ == "__main__":
    main()
