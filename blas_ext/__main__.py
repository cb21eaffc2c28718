"""The command line: ``python -m blas_ext devices`` and ``python -m blas_ext conformance``."""

import argparse
import sys

from blas_ext import _conformance, devices


def _main() -> int:
    parser = argparse.ArgumentParser(prog="python -m blas_ext")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("devices", help="list what can run here, and how to get what can't")
    check = commands.add_parser("conformance", help="check this installation against the oracle")
    check.add_argument(
        "--device", default="host", metavar="D", help="host (the default), cuda or a filter string"
    )
    check.add_argument("--full", action="store_true", help="run the whole grids of cases")
    check.add_argument("--json", metavar="FILE", help="also write the results there")
    args = parser.parse_args()
    if args.command == "conformance":
        return _conformance.run(args.device, args.full, args.json)
    print(*devices(), sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(_main())
