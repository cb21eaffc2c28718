"""Refuse a part of blas_ext/_core.pyx that uses a name from a later layer.

Cython gives all the parts one scope, so it would not object.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from commands import ROOT

_TEXT = re.compile(r'(f?)("""(?s:.*?)"""|"(?:[^"\\\n]|\\.)*"|\'[^\'\n]*\')|#.*')
_DEFINITIONS = re.compile(
    r"^(?:c?p?def|class)\b[^(=\n]*?(\w+)[(:]"  # a function, a class or a struct
    r"|^(?:cdef [^(=\n]*?)?(\w+)(?:\[\w+\])*(?: =|,| *$)",  # a variable
    re.MULTILINE,
)


def code_of(path: Path) -> str:
    """Without comments and strings, but for the expressions in f-strings."""

    def kept(text: re.Match[str]) -> str:
        return " ".join(re.findall(r"{(.*?)}", text[2])) if text[1] else ""

    return _TEXT.sub(kept, path.read_text())


def upward_uses(package: Path) -> Iterator[str]:
    paragraphs = (package / "_core.pyx").read_text().split("\n\n")
    layers = [re.findall(r'^include "(.*)"', each, re.MULTILINE) for each in paragraphs]
    later: dict[str, str] = {}
    for layer in reversed(layers):
        codes = {part: code_of(package / part) for part in layer}
        for part, code in codes.items():
            used = set(re.findall(r"(?<![\w.])\w+", code))
            used -= set(re.findall(r"(\w+)\(self\b", code))  # its own methods
            for name in sorted(used & later.keys()):
                yield f"{part} uses {name}, of {later[name]}"
        for part, code in codes.items():
            later |= {a or b: part for a, b in _DEFINITIONS.findall(code) if a != "enum"}


if __name__ == "__main__":
    sys.exit("\n".join(upward_uses(ROOT / "blas_ext")) or None)
