import enum
from typing import TypedDict

class Transpose(enum.StrEnum):
    nontrans = "N"
    trans = "T"
    conjtrans = "C"
    conj = "R"

class _Operation(TypedDict):
    transposes: bool
    conjugates: bool

def read_trans(trans: object, name: str) -> _Operation: ...
def read_integer(value: object, name: str, least: int = 0) -> int: ...
