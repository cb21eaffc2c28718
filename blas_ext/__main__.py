"""The command line: ``python -m blas_ext``."""

import argparse
import os
import sys

from blas_ext import DeviceError, devices


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m blas_ext")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("devices", help="list what can run here, and how to get what can't")
    for name, device, purpose in [
        ("compile", "cpu", "compile a device's kernels now, so that no first call waits"),
        ("conformance", "host", "check this installation against the oracle"),
        ("benchmark", "host", "time a dozen calls beside the device's own copy"),
    ]:
        command = commands.add_parser(name, help=purpose, description=purpose)
        kinds = f"host, cuda or a SYCL filter string (default: {device})"
        command.add_argument("--device", default=device, metavar="D", help=kinds)
        if name == "conformance":
            command.add_argument("--full", action="store_true", help="run the whole grids of cases")
        if name != "compile":
            command.add_argument("--json", metavar="FILE", help="also write the results there")
    return parser


def _run(args: argparse.Namespace) -> int:
    if args.command == "devices":
        print(*devices(), sep="\n")
        return 0
    from blas_ext._commands import benchmark, compiling, conformance

    if args.command == "compile":
        return compiling.run(args.device)
    if args.command == "conformance":
        return conformance.run(args.device, args.full, args.json)
    return benchmark.run(args.device, args.json)


def _main() -> int:
    try:
        return _run(_parser().parse_args())
    except BrokenPipeError:  # the reader has seen enough
        os._exit(141)
    except (DeviceError, OSError) as error:
        print("error:", *str(error).split(), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr, flush=True)
        os._exit(130)  # without waiting for threads that compile


if __name__ == "__main__":
    sys.exit(_main())
