"""Run the conformance cases under sanitizers, and show that each catches a planted fault.

The host's kernels run under AddressSanitizer and UBSan, for each instruction set of this CPU,
with their assertions on, and its thread pool under ThreadSanitizer.
Both SYCL kernel families run under DPC++'s device sanitizer, which watches USM memory. It
needs the kernels linked to their compiler's own runtime, and so the dpctl that goes with that.
"""

import argparse
import os
import re
from concurrent.futures import ThreadPoolExecutor

from commands import ROOT, run
from scratch_build import Fault, ScratchBuild
from toolchain import DPCPP_RELEASE, PINS

# In the planner, this makes every kernel overrun, and takes seconds to rebuild.
LATE_INPUT = Fault(
    "an input that starts one element late",
    "kernels/plan/plan.cpp",
    "{u64(facts.misalignment),",
    "{u64(facts.misalignment + (o == kX ? facts.element.size : 0)),",
)
# Only UBSan sees an overrun that stays inside its struct. It skips an array that ends one.
PAST_A_MEMBER = Fault(
    "an index past an array inside the plan",
    "kernels/plan/plan.cpp",
    "plan.kernel = Kernel::boxes;",
    "plan.kernel = Kernel::boxes; plan.mirror[kMaxRank + problem.rank] = 0;",
)
NO_WAIT = Fault(
    "a call that does not wait for its workers",
    "kernels/host/threads.cpp",
    "return state_ == 0; };",
    "return true; };",
)

# On the device's own memory alone, with the host's scales staged into it. The device sanitizer
# takes a NumPy array for freed memory if malloc has reused the address of a USM block.
ALL_CASES = """
import sys
from blas_ext._conformance import cases_for, check, open_space

space = open_space(sys.argv[1])
space.settings["force_staging"] = True
cases = [case for case in cases_for(space) if not space.cannot_run(case)][:: int(sys.argv[2])]
for case in cases:
    check(case, space)
print(len(cases), "cases passed")
"""
# Only cases without guard cells can show an overrun of one element. The oracle's verdict is
# ignored, so that nothing but a sanitizer can fail this.
UNGUARDED_CASES = """
import sys
from blas_ext._conformance import cases_for, failure, open_space

space = open_space(sys.argv[1])
for case in cases_for(space, suites=("unguarded",)):
    failure(case, space)
"""


def check(
    build: ScratchBuild, device: str, variants: dict[str, dict[str, str]], every: int
) -> None:
    def check_variant(name: str) -> None:
        report = build.python("-c", ALL_CASES, device, str(every), env=variants[name])
        # Leaks are reported at exit, and leave the exit status alone. dpctl keeps one block of
        # host USM to the end, and the cpu family its pool of shared USM.
        verdicts = dict.fromkeys(re.findall(r"\d+ cases passed|ERROR: .*", report))
        print(f"{name}, {device}: {'; '.join(verdicts)}", flush=True)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(check_variant, variants))


def catch(
    build: ScratchBuild, device: str, variants: dict[str, dict[str, str]], fault: Fault, report: str
) -> None:
    build.install(fault)
    for name, env in variants.items():
        build.python("-c", UNGUARDED_CASES, device, env=env, fails_with=report)
        print(f"{name}, {device}: caught {fault.name} ({report})", flush=True)


def on_host(every: int) -> None:
    sanitizers = ["-Db_sanitize=address,undefined", "-Db_lundef=false", "-Db_ndebug=false"]
    flags = "-Dcpp_args=-g1 -fno-sanitize-recover=all"
    build = ScratchBuild("sanitize-host", "-Dsycl=disabled", "-Doptimization=1", flags, *sanitizers)
    build.install()

    # Python is not linked with the sanitizer, which must be loaded first, and before it looks for
    # the C++ runtime's functions. Python also frees little at exit, so leaks would be noise.
    compiler = os.environ.get("CXX", "c++")
    runtimes = [run(compiler, f"-print-file-name=lib{name}.so") for name in ("asan", "stdc++")]
    env = {"LD_PRELOAD": ":".join(map(str.strip, runtimes)), "ASAN_OPTIONS": "detect_leaks=0"}
    isas = build.python("-c", "import blas_ext; print(*blas_ext._core.supported_isas())", env=env)
    variants = {isa: {**env, "BLAS_EXT_ISA": isa} for isa in isas.split()}

    check(build, "host", variants, every)
    catch(build, "host", variants, LATE_INPUT, "AddressSanitizer: heap-buffer-overflow")
    catch(build, "host", variants, PAST_A_MEMBER, "runtime error: index")


def on_threads() -> None:
    folder = ROOT / "build" / "sanitize-threads"
    folder.mkdir(parents=True, exist_ok=True)
    pool, program = folder / "threads.cpp", folder / "share_tasks"
    flags = ["-std=c++20", "-O1", "-g1", "-fsanitize=thread", f"-I{ROOT}/kernels"]
    compiler, driver = os.environ.get("CXX", "c++"), ROOT / "tools" / "share_tasks.cpp"
    sound, faulty = (ROOT / NO_WAIT.file).read_text(), NO_WAIT.planted()
    for text, report in (sound, None), (faulty, "WARNING: ThreadSanitizer"):
        pool.write_text(text)
        run(compiler, *flags, driver, pool, ROOT / "kernels/host/process.cpp", "-o", program)
        # The sanitizer's shadow memory needs a fixed layout of addresses.
        env = {**os.environ, "TSAN_OPTIONS": "halt_on_error=1"}
        printed = run("setarch", "-R", program, env=env, fails_with=report)
        print(f"thread pool: {f'caught {NO_WAIT.name}' if report else printed.strip()}", flush=True)


def on_sycl(every: int) -> None:
    build = ScratchBuild("sanitize-sycl", "-Dsycl_sanitize=true", "-Doptimization=1")
    runtime = [f"dpctl=={PINS['dpctl']}.*", f"intel-opencl-rt=={DPCPP_RELEASE}.*"]
    build.use_libraries(*runtime, "ml_dtypes")
    build.install()
    # Freed USM blocks are held back. If a later kernel's constants were mapped at such an address,
    # the sanitizer would report a read of them as a use after free.
    env = {"UR_ENABLE_LAYERS": "UR_LAYER_ASAN", "UR_LAYER_ASAN_OPTIONS": "quarantine_size_mb:4000"}
    variants = {
        f"{family} family": {**env, "BLAS_EXT_SYCL_KERNELS": family} for family in ("cpu", "gpu")
    }
    check(build, "cpu", variants, every)
    catch(build, "cpu", variants, LATE_INPUT, "DeviceSanitizer: out-of-bounds-access on Device USM")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["threads", "host", "sycl"])
    parser.add_argument("--every", type=int, default=1, metavar="N", help="run every Nth case")
    args = parser.parse_args()
    for fault in LATE_INPUT, PAST_A_MEMBER, NO_WAIT:
        fault.planted()  # before any time goes into building
    if args.only in (None, "threads"):
        on_threads()
    if args.only in (None, "host"):
        on_host(args.every)
    if args.only in (None, "sycl"):
        on_sycl(args.every)


if __name__ == "__main__":
    main()
