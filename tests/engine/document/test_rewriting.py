"""A save changes what was edited, and leaves the rest of the file as its author wrote it."""

import io

import pytest
from msgspec.structs import replace

from cktile_engine import Document, InputError, Settings
from cktile_engine.document import Choice, Run
from cktile_engine.document.storage import first_undecodable_line, read_document, write_document

FILE = b"""# top
source = "// # not a comment"  # the text
format = 1

[parameters]
kN = 0x40  # columns
kM = 64  # rows
kOn = 1

# which one
[encoding]
name = 'A'  # the load

[settings]
target = 'gfx942'
lengths = [
    1_000,  # tall
    20,  # narrow
]
"""
COMMENTS = [
    b"# top",
    b"# the text",
    b"# columns",
    b"# rows",
    b"# which one",
    b"# the load",
    b"# tall",
]


def opened(data):
    return read_document(io.BytesIO(data), "a.cktile")


def saved(data=FILE, **changes):
    return write_document(replace(opened(data), **changes), data)


@pytest.mark.parametrize(("mark", "line_end"), [(b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n")])
def test_only_what_changed_is_written(mark, line_end):
    data = mark + FILE.replace(b"\n", line_end)
    assert saved(data) == data
    given = {"kN": 64, "kM": 32, "kOn": True, "A::b": 2}
    wanted = data.replace(b"kM = 64", b"kM = 32")
    wanted = wanted.replace(b"kOn = 1", b"kOn = true" + line_end + b'"A::b" = 2')
    assert saved(data, parameters=given) == wanted
    assert saved(data, settings=Settings(lengths=(1000, 8))) == data.replace(b"20,", b"8,")


@pytest.mark.parametrize(
    "changes",
    [
        {"source": "\na\\\n''"},
        {"source": "'''\r\n\"\"\"\x1b\\"},
        {"parameters": {}},
        {"encoding": None, "lds": Choice("L", 1)},
        {"settings": Settings()},
        {"settings": Settings(lengths=(1, 2, 3), pad=True), "title": "T"},
        {"runs": (Run("{}", pinned=True), Run("[]"))},
    ],
)
def test_no_change_loses_a_comment(changes):
    data = saved(**changes)
    assert opened(data) == replace(opened(FILE), **changes)
    assert [data.count(each) for each in COMMENTS] == [1] * len(COMMENTS)


@pytest.mark.parametrize(
    ("typed", "written"),
    [("128", b"128"), ("-1", b"-1"), ("true", b"true"), ("010", b'"010"'), ("2 * N", b'"2 * N"')],
)
def test_a_typed_value_is_quoted_only_if_it_must_be_or_was(typed, written):
    given = opened(FILE).parameters | {"kM": typed}
    assert saved(parameters=given) == FILE.replace(b"kM = 64", b"kM = " + written)
    quoted = FILE.replace(b"kM = 64", b'kM = "64"')
    assert saved(quoted, parameters=given) == quoted.replace(b'"64"', f'"{typed}"'.encode())


@pytest.mark.parametrize("lengths", [(), (7,), (1000, 20, 3), (1, -2, 3, 4)])
@pytest.mark.parametrize("last", [b"20,  # narrow\n", b"20  # narrow\n", b"# narrow\n20"])
def test_an_array_of_another_length_keeps_its_comments_inside(lengths, last):
    before = FILE.replace(b"20,  # narrow\n]", last + b"]  # after")
    data = saved(before, settings=Settings(lengths=lengths))
    assert opened(data).settings.lengths == lengths
    assert data.index(b"# tall") < data.index(b"# narrow") < data.rindex(b"]  # after")


def test_a_longer_array_gets_a_line_for_each_new_number():
    wanted = FILE.replace(b"# narrow\n", b"# narrow\n    3,\n")
    assert saved(settings=Settings(lengths=(1000, 20, 3))) == wanted


def test_mixed_line_ends_become_the_commoner_one():
    windows = FILE.replace(b"\n", b"\r\n")
    assert saved(windows.replace(b"\r\n", b"\n", 1)) == windows
    assert saved(FILE.replace(b"\n", b"\r\n", 1)) == FILE


def test_a_header_lends_nothing_to_its_document():
    document = Document("#pragma once\n")
    assert write_document(document, b"#pragma once\r\n") == write_document(document)


def test_the_limit_names_the_document():
    with pytest.raises(InputError, match="the document with its GPU runs is over the limit of 4"):
        write_document(Document("", runs=(Run("x" * (4 << 20)),)))


def test_bytes_that_are_not_utf_8_are_placed():
    assert first_undecodable_line("a\r\n\n\xe9".encode("latin-1")) == 3
    assert first_undecodable_line("\ufffd é".encode()) is None
