"""Reads NVIDIA machine code, and says how a kernel breaks the rules that ours must keep."""

import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from blas_ext._cuda.geometry import PARAMS_BYTES, Variant

LOADS_IN_FLIGHT = 4  # of 16 bytes, in each of two loops: for plain tiles, and for others


class Kernel(NamedTuple):
    listing: str  # its instructions, and then the words of its jump tables
    opcodes: Counter[str]
    ptx: str  # empty if the image has none
    registers: int
    stack_bytes: int
    argument_bytes: int  # of the first argument


def output_of(*command: str | Path, env: dict[str, str] | None = None) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True, env=env).stdout


def read_kernels(image: Path, tools: Path) -> dict[str, Kernel]:
    """The kernels in a cubin or a fat binary, by name. `tools` holds cuobjdump and nvdisasm."""
    parts = ["-res-usage", "-elf", "-sass", "-ptx"]
    dump = output_of(tools / "cuobjdump", *parts, image, env={"PATH": str(tools)})

    def sections(heading: str, end: str) -> dict[str, str]:
        return dict(re.findall(rf"{heading}(\w+)(.*?)(?={end})", dump, re.DOTALL))

    code = sections("Function : ", r"\.{10}")
    ptx = sections(r"\.entry ", r"\n}\n")
    info = sections(r"\n\.nv\.info\.", r"\n\.")
    tables = sections(r"\n\.nv\.constant2\.", r"\n\n")
    kernels = {}
    for name, registers, stack in re.findall(r"Function (\w+):\s+REG:(\d+) STACK:(\d+)", dump):
        opcodes = Counter(re.findall(r"/\*[0-9a-f]{4,}\*/\s+(?:@\S+ )?([A-Z][\w.]*)", code[name]))
        first = re.search(r"Ordinal : 0x0\s.*?Size\s*: (0x\w+)", info[name])
        size = int(first[1], 16) if first else 0
        listing = code[name] + tables.get(name, "")
        kernels[name] = Kernel(
            listing, opcodes, ptx.get(name, ""), int(registers), int(stack), size
        )
    return kernels


def violations(variant: Variant, kernel: Kernel) -> Iterator[str]:
    def count(pattern: str) -> int:
        return sum(n for opcode, n in kernel.opcodes.items() if re.match(pattern, opcode))

    is_norm = variant.body == "norm"
    if kernel.argument_bytes != PARAMS_BYTES:
        yield f"an argument block of {kernel.argument_bytes} bytes; {PARAMS_BYTES} are packed"
    if kernel.stack_bytes or count(r"(LDL|STL)\b"):
        yield f"spills, with {kernel.stack_bytes} bytes of stack"
    loads = 2 * (LOADS_IN_FLIGHT - (variant.body in ("convert", "quantize", "dequantize")))
    moves_packs = variant.body != "triangle"  # whose rows have any alignment
    if moves_packs and (found := count(r"LDG.*\.128")) < loads:
        yield f"{found} 128-bit loads, not {loads}"
    if moves_packs and not is_norm and count(r"STG.*\.128") == 0:
        yield "no 128-bit stores"
    if variant.type not in ("f64", "c128") and count(r"D(ADD|MUL|FMA|SETP|MNMX)|.*\.F64"):
        yield "float64 instructions"

    if variant.body == "quantize":
        quotients = set(re.findall(r"\b(?:div|rcp)\.[\w.]*f32", kernel.ptx))
        if quotients - {"rcp.rn.f32"} != {"div.rn.f32"}:  # both round correctly
            yield f"a division by {sorted(quotients)}, not by div.rn.f32 alone"
    if is_norm or variant.body == "quantize":
        # Roots and quotients are themselves made of fused and flushing instructions, so look one
        # step earlier. The assembler may fuse a product that names no rounding.
        if not kernel.ptx:
            yield "no PTX to check"
        fuses = bool(re.search(r"\b(fma\.|mad\.r|mul\.f(32|64))", kernel.ptx))
        flushes = ".ftz" in kernel.ptx
    else:
        fuses = count(r"FFMA|DFMA") > 0
        flushes = count(r"(?!F2I).*\.FTZ") > 0  # integer division has an F2I.FTZ
    if fuses:
        yield "fused multiply-adds"
    if flushes:
        yield "flush to zero"
