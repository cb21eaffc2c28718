from collections.abc import Sequence

LEAVE_OUT_COUNT: str

class Signature:
    def __init__(self, names: Sequence[str]) -> None: ...
