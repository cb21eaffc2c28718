class DType:
    name: str
    size: int
    alignment: int
    is_floating: bool
    is_complex: bool

DTYPES: dict[str, DType]

def dtype_named(dtype_name: str, name: str) -> DType: ...
