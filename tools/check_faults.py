"""Show that the conformance command fails when a fault is planted in a host kernel."""

from commands import last_line
from scratch_build import Fault, ScratchBuild

FAULTS = [
    Fault(
        "a lost conjugation",
        "kernels/cpu/arithmetic.hpp",
        "flipped_bits[word] = 0x80000000U;",
        "flipped_bits[word] = 0;",
    ),
    Fault(
        "an edge off by one",
        "kernels/cpu/nest.hpp",
        "const i64 room = loop.axis.extent - loop.step - loop.at;",
        "const i64 room = loop.axis.extent - loop.step - loop.at - (loop.step > 1);",
    ),
]
CONFORMANCE = ("-m", "blas_ext", "conformance")


def main() -> None:
    for fault in FAULTS:
        fault.planted()  # before any time goes into building
    build = ScratchBuild("check-faults", "-Dsycl=disabled", "-Doptimization=1")
    build.install()
    print(f"With no fault, {last_line(build.python(*CONFORMANCE))}", flush=True)
    for fault in FAULTS:
        build.install(fault)
        report = build.python(*CONFORMANCE, fails_with="\nFAILED ")
        print(f"With {fault.name}, {last_line(report)}", flush=True)


if __name__ == "__main__":
    main()
