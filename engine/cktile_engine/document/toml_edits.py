"""Edits TOML text in place, changing only the values that differ and keeping all comments.

>>> print(edited("a = 0x10  # rows\\nb = 1  # why\\n", {"a": 16, "b": 1}, {"a": 16, "b": 2}))
a = 0x10  # rows
b = 2  # why
<BLANKLINE>
"""

import re
from collections import Counter
from difflib import SequenceMatcher
from typing import Any

import tomlkit
from tomlkit.items import String, StringType, Table, Trivia

Fields = dict[str, Any]  # None stands for a key that is left out

_STRING_OR_COMMENT = re.compile(
    r"""'''.*?'{3,5}|"{3}(?:[^"\\]++|\\.|"(?!""))*+"{3,5}|"(?:[^"\\]++|\\.)*+"|'[^']*'|(#[^\n]*)""",
    re.DOTALL,
)
_NOT_LITERAL = re.compile(r"'''|[\x00-\x08\x0b-\x1f\x7f]")
_NEEDS_ESCAPE = re.compile(r'["\\\x00-\x08\x0b-\x1f\x7f]')


def edited(text: str, old: Fields, new: Fields) -> str:
    """Update the text, whose parsed value is `old`. Comments of removed keys move to the end."""
    tree = tomlkit.parse(text if text.endswith("\n") else f"{text}\n")
    _update(tree, old, new)
    result = tree.as_string()
    orphans = _comments(text) - _comments(result)
    return result + "".join(f"{comment}\n" for comment in orphans.elements())


def _update(table: Any, old: Fields, new: Fields) -> None:
    for key in old | new:
        was, now = old.get(key), new.get(key)
        if _is_same(was, now):
            continue
        if now is None:
            table.pop(key, None)
        elif isinstance(now, dict):
            if key not in table:
                table[key] = {}
            _update_table(table[key], was or {}, now)
        elif _are_named_tables(now):
            _update_named(table.setdefault(key, tomlkit.aot()), was or [], now)
        elif isinstance(was, list) and isinstance(now, list) and len(was) == len(now):
            _update_items(table[key], was, now)
        elif _are_numbers(was) and _are_numbers(now) and "#" in table[key].as_string():
            table[key] = tomlkit.array(_resized(table[key].as_string(), len(now)))
            _update_items(table[key], table[key].unwrap(), now)
        else:
            table[key] = _lines(now) if isinstance(now, str) and "\n" in now else now


def _update_table(table: Any, old: Fields, new: Fields) -> None:
    """New keys go above the comments at its end, since those introduce the next table."""
    body = table.value.body if isinstance(table, Table) else []
    last = max((index for index, (key, _) in enumerate(body) if key), default=-1)
    tail, body[last + 1 :] = body[last + 1 :], []
    _update(table, old, new)
    body += tail


def _update_items(array: Any, old: list[Any], new: list[Any]) -> None:
    for index, (was, now) in enumerate(zip(old, new, strict=True)):
        if isinstance(now, dict):
            _update(array[index], was, now)
        elif was != now:
            array[index] = now


def _are_named_tables(value: object) -> bool:
    tables = value if isinstance(value, list) else []
    return bool(tables) and all(isinstance(each, dict) and "name" in each for each in tables)


def _update_named(array: Any, old: list[Fields], new: list[Fields]) -> None:
    """Match tables by name, so that each keeps its comments when others are added or removed."""
    names = SequenceMatcher(None, [each["name"] for each in old], [each["name"] for each in new])
    for _, start, end, first, last in reversed(names.get_opcodes()):
        both = min(end - start, last - first)
        for was, now in zip(range(start, start + both), new[first:], strict=False):
            _update(array[was], old[was], now)
        for index in reversed(range(start + both, end)):
            del array[index]
        for fields in reversed(new[first + both : last]):
            array.insert(start + both, _compact(fields))


def _compact(fields: Fields) -> Table:
    """A table whose subtables are written inline."""
    table = tomlkit.table()
    for key, value in fields.items():
        if isinstance(value, dict):
            inline = tomlkit.inline_table()
            inline.update(value)
        table[key] = inline if isinstance(value, dict) else value
    return table


def _are_numbers(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, int) for each in value)


def _resized(array: str, length: int) -> str:
    """Truncate or zero-extend an array by hand; tomlkit would drop a comment or a comma."""
    pieces = re.split(r"(#[^\n]*|[\w+-]+|,)", array.removesuffix("]"))
    numbers = [at for at, piece in enumerate(pieces) if re.match(r"[\d+-]", piece)]
    commas = [at for at, piece in enumerate(pieces) if piece == ","]
    if len(commas) < len(numbers):
        pieces[numbers[-1]] += ","
    for at in numbers[length:] + commas[length:]:
        pieces[at] = ""
    lines = [line for line in "".join(pieces).split("\n") if line.strip()]
    return "\n".join([*lines, *["    0,"] * (length - len(numbers)), "]"])


def _is_same(a: object, b: object) -> bool:
    """Compare strictly: `true` equals 1 in Python, but not for C++'s `is_same`."""
    if isinstance(a, dict) and isinstance(b, dict):
        return all(_is_same(a.get(key), b.get(key)) for key in a | b)
    return type(a) is type(b) and a == b


def _lines(text: str) -> String:
    """TOML drops a line break after the opening quotes, so one is always put there."""
    if not _NOT_LITERAL.search(text):
        return String(StringType.MLL, text, f"\n{text}", Trivia())
    escaped = _NEEDS_ESCAPE.sub(lambda found: _escape(found[0]), text)
    return String(StringType.MLB, text, f"\n{escaped}", Trivia())


def _escape(character: str) -> str:
    return f"\\{character}" if character in '"\\' else f"\\u{ord(character):04x}"


def _comments(text: str) -> Counter[str]:
    return Counter(filter(None, _STRING_OR_COMMENT.findall(text)))
