from typing import Any

def combine(
    terms: int,
    a: object,
    transa: object,
    alpha: object,
    b: object,
    transb: object,
    beta: object,
    out: object,
    order: object,
    queue: object,
) -> Any: ...
