"""Fitting generated C++ into a user's source: its names, namespace, margin and line breaks."""

import re
from collections.abc import Iterable
from textwrap import indent, wrap

_COMMENT_WIDTH = 56
_CK_NAME = re.compile(
    r"(?<![\w:])(?:index_t\b|(?:sequence|tuple|number|tile_distribution_encoding)(?=<)"
    r"|(?:make_\w+|transform_tensor_descriptor|get_warp_size)(?=\())"
)


def as_comment(text: str) -> str:
    return "".join(f"// {line}\n" for line in wrap(text, _COMMENT_WIDTH))


def first_unused(names: Iterable[str], source: str) -> str:
    return next(name for name in names if not re.search(rf"\b{name}\b", source))


def qualified_like(source: str, at: int, code: str) -> str:
    """With `ck_tile::` before CK's names, if the word at this place in the source has it."""
    is_qualified = source.endswith(("ck_tile::", "ck_tile::detail::"), 0, at)
    return _CK_NAME.sub(r"ck_tile::\g<0>", code) if is_qualified else code


def at_file_scope(source: str, code: str) -> str:
    """For either end of the source. A paste that never names the namespace is inside it."""
    is_outside = re.search(r"\bnamespace\s+ck_tile\b|\bck_tile::", source)
    return f"namespace ck_tile {{\n{code}}} // namespace ck_tile\n" if is_outside else code


def indented_like(source: str, at: int, code: str) -> str:
    line = source[source.rfind("\n", 0, at) + 1 : at]
    return indent(code, line[: len(line) - len(line.lstrip())])


def below(source: str, at: int, code: str) -> tuple[int, str]:
    """Where to insert what, so that the code follows this place's line after a blank one."""
    rest_of_line = source[at:].partition("\n")[0].removesuffix("\r")
    return at + len(rest_of_line), "\n\n" + code.rstrip("\n")


def with_line_breaks_of(source: str, code: str) -> str:
    return code.replace("\n", "\r\n") if "\r\n" in source else code
