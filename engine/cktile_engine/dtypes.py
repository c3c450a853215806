"""The element types a tile can hold, under our names and CK's."""

from dataclasses import dataclass

from cktile_engine.findings import InputError


@dataclass(frozen=True)
class DataType:
    name: str
    size: int
    ck_names: tuple[str, ...]


DTYPES = {
    dtype.name: dtype
    for dtype in (
        DataType("fp64", 8, ("double", "fp64_t")),
        DataType("fp32", 4, ("float", "fp32_t")),
        DataType("fp16", 2, ("half_t", "fp16_t", "_Float16", "half")),
        DataType("bf16", 2, ("bf16_t", "bfloat16_t")),
        DataType("fp8", 1, ("fp8_t",)),
        DataType("bf8", 1, ("bf8_t",)),
        DataType("int32", 4, ("int32_t", "int", "index_t")),
        DataType("int8", 1, ("int8_t",)),
    )
}
DTYPES_BY_SPELLING = {
    spelling: dtype for dtype in DTYPES.values() for spelling in (dtype.name, *dtype.ck_names)
}


def get_dtype(spelling: str) -> DataType:
    """
    >>> get_dtype("ck_tile::half_t").name
    'fp16'
    """
    found = DTYPES_BY_SPELLING.get(spelling.rpartition("::")[2].strip())
    if found is None:
        raise InputError(f"unknown data type {spelling!r}; choose from {', '.join(DTYPES)}")
    return found
