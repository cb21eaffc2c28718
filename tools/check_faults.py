"""Show that the tests fail when a fault is planted in a host kernel, or in the cache of plans."""

from commands import ROOT, last_line
from scratch_build import Fault, ScratchBuild

CONFORMANCE = ("-m", "blas_ext", "conformance")
STALE_PLANS = ("-m", "pytest", "-q", "--device=host", str(ROOT / "tests/engine/test_plan_cache.py"))

FAULTS: dict[Fault, tuple[str, ...]] = {
    Fault(
        "a lost conjugation",
        "kernels/cpu/loops.hpp",
        "load<Words>(x) ^ flipped;",
        "load<Words>(x) ^ (flipped & 0);",
    ): CONFORMANCE,
    Fault(
        "an edge off by one",
        "kernels/cpu/loop_nest.hpp",
        "const i64 room = loop.axis.extent - loop.step - loop.at;",
        "const i64 room = loop.axis.extent - loop.step - loop.at - (loop.step > 1);",
    ): CONFORMANCE,
    Fault(
        "a plan's key without the inputs' alignment and overlap",
        "kernels/schedule/plan_cache.cpp",
        "std::memcmp(&key, &its_problem, used_bytes(its_problem))",
        "std::memcmp(&key.word, &its_problem.word, used_bytes(key) - offsetof(Key, word))",
    ): STALE_PLANS,
    Fault(
        "a plan's key without the settings",
        "kernels/schedule/plan_cache.cpp",
        "&its_target, sizeof its_target)",
        "&its_target, offsetof(Target, processor))",
    ): STALE_PLANS,
}


def main() -> None:
    for fault in FAULTS:
        fault.planted()  # before any time goes into building
    options = ["-Dsycl=disabled", "-Doptimization=1", "-Db_ndebug=false"]
    build = ScratchBuild("check-faults", *options)
    build.install()
    for command in dict.fromkeys(FAULTS.values()):
        print(f"With no fault, {last_line(build.python(*command))}", flush=True)
    for fault, command in reversed(FAULTS.items()):  # the quickest to rebuild first
        build.install(fault)
        report = build.python(*command, fails_with="\nFAILED ")
        print(f"With {fault.name}, {last_line(report)}", flush=True)


if __name__ == "__main__":
    main()
