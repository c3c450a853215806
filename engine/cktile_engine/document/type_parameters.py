"""Keeping the tile's data type in step with the parameters that name one, as `ADataType` does."""

from msgspec.structs import replace

from cktile_engine.cpp.parameters import normal_name
from cktile_engine.document import Document, Resolution
from cktile_engine.document.stages import with_own_or_shared, with_value
from cktile_engine.hardware.dtypes import DTYPES_BY_SPELLING


def named_dtype(value: str | int | bool) -> str | None:
    """
    >>> named_dtype("ck_tile::half_t"), named_dtype("RowMajor")
    ('fp16', None)
    """
    found = DTYPES_BY_SPELLING.get(normal_name(str(value)))
    return found.name if found else None


def given_dtypes(resolution: Resolution) -> dict[str, str]:
    """The data types that the chosen encoding was given, by the keys that they were given under."""
    given = resolution.document.parameters
    keys = (each.key for each in resolution.parameters if each.key)
    return {key: dtype for key in keys if (dtype := named_dtype(given.get(key, "")))}


def with_parameter(document: Document, name: str, value: str | int | bool | None) -> Document:
    """Set a parameter for the selected stage, as the Parameters panel does. None unsets it."""
    if document.stages:
        changed = with_own_or_shared(document, document.spec().name, name, value)
        if changed.stages != document.stages:
            return changed
    if value is None:
        return replace(document, parameters=with_value(document.parameters, name, None))
    return follow_parameter(document, name, value)


def follow_parameter(document: Document, name: str, value: str | int | bool) -> Document:
    """Sets the parameter. The tile takes its data type, unless another parameter differs."""
    given = document.parameters
    key = next((key for key in given if normal_name(key) == normal_name(name)), name)
    changed = replace(document, parameters=given | {key: value})
    dtype = named_dtype(value)
    if dtype is None or {*map(named_dtype, changed.parameters.values())} - {dtype, None}:
        return changed
    return changed.with_settings(dtype=dtype)
