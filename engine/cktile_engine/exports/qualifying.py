"""Making generated C++ compile in a source that is not wholly inside CK's namespace."""

import re

_CK_NAME = re.compile(
    r"(?<![\w:])(?:index_t\b|(?:sequence|tuple|number|tile_distribution_encoding)(?=<)"
    r"|(?:make_\w+|transform_tensor_descriptor|get_warp_size)(?=\())"
)


def qualified_like(source: str, at: int, code: str) -> str:
    """With `ck_tile::` before CK's names, if the word at this place in the source has it."""
    is_qualified = source.endswith(("ck_tile::", "ck_tile::detail::"), 0, at)
    return _CK_NAME.sub(r"ck_tile::\g<0>", code) if is_qualified else code


def at_file_scope(source: str, code: str) -> str:
    """For either end of the source. A paste that never names the namespace is inside it."""
    is_outside = re.search(r"\bnamespace\s+ck_tile\b|\bck_tile::", source)
    return f"namespace ck_tile {{\n{code}}} // namespace ck_tile\n" if is_outside else code
