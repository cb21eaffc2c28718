"""The SPIR-V in the SYCL library, for what no device here can show."""

import re
import struct
from pathlib import Path

from blas_ext._sycl import runtime

# From the SPIR-V specification.
MAGIC = struct.pack("<I", 0x07230203)
HEADER_BYTES = 20
EXTENSION, IMPORT, MEMORY_MODEL, ENTRY_POINT, CAPABILITY = 10, 11, 14, 15, 17
FLOAT64 = struct.pack("<I", 10)

# The order of `Type` in kernels/plan/args.hpp, whose values appear in the kernels' mangled names.
TYPES = ("bits", "float16", "bfloat16", "float32", "float64", "complex64", "complex128")


def leading_instructions(library, at):
    while True:
        opcode, words = struct.unpack_from("<HH", library, at)
        if opcode not in (EXTENSION, IMPORT, MEMORY_MODEL, ENTRY_POINT, CAPABILITY):
            return
        yield opcode, library[at + 4 : at + 4 * words]
        at += 4 * words


def test_double_in_a_float_kernel(sycl_device):
    """A device without float64 refuses a whole module that declares it."""
    library = Path(runtime.load().launcher.__file__).with_name("libblas_ext_sycl.so").read_bytes()
    with_float64, without = set(), set()
    for module in re.finditer(re.escape(MAGIC), library):
        instructions = list(leading_instructions(library, module.start() + HEADER_BYTES))
        kernels = b"".join(operands for opcode, operands in instructions if opcode == ENTRY_POINT)
        types = {TYPES[int(number)] for number in re.findall(rb"4TypeE(\d)", kernels)}
        (with_float64 if (CAPABILITY, FLOAT64) in instructions else without).update(types)
    assert with_float64 == {"float64", "complex128"}
    assert without == set(TYPES) - with_float64
