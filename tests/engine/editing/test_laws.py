"""Runs of random edits: the text reads back as the pure edit, and loses nothing of the user's."""

import random
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from cktile_engine import Document, resolve
from cktile_engine.codegen.encoding import export_ck
from cktile_engine.editing.apply import apply_edit, expand, is_editable
from cktile_engine.editing.draft import edited
from cktile_engine.editing.edits import Merge, Rename, Resize
from cktile_engine.findings import InputError
from cktile_viz.gallery import gallery_document, layout_names
from tests.engine.editing.random_edits import random_edit
from tests.engine.editing.sources import CK, GOOD_SAMPLES, REAL_POLICIES, real_policy, sample
from tests.support import encodings

COMMENT = re.compile(r"//[^\r\n]*|/\*.*?\*/", re.DOTALL)


def lines_without_sequences(resolution):
    """Those before the encoding's name or after its statement that have no list on them."""
    source, entry = resolution.document.source, resolution.entry
    head, tail = source[: entry.span.start], source[entry.statement.end :]
    lines = head.split("\n")[:-1] + tail.split("\n")[1:]
    return [line for line in lines if not re.search("sequence|tuple", line)]


def check_edits(document, seed, number):
    rng, before = random.Random(seed), resolve(document)
    if not is_editable(before):
        before = resolve(expand(before))
    for _ in range(number):
        edit = random_edit(before.entry.encoding, rng)
        try:
            result = apply_edit(before, edit)
        except InputError:
            # An alias template has no statement in which its parameters could be named.
            assert isinstance(edit, Rename)
            assert "template" in before.document.source
            continue
        after = resolve(result.document, result.reading)
        check_edit(before, edit, after)
        before = after
    assert resolve(before.document).entry.encoding == before.entry.encoding


def check_edit(before, edit, after):
    old, new = before.document.source, after.document.source
    found, wanted = after.entry.encoding, edited(before.entry.encoding, edit)
    assert (after.entry.name, after.entry.ordinal) == (before.entry.name, before.entry.ordinal)
    if isinstance(edit, Resize):
        assert found.length_of(edit.dim) == edit.length
        assert found.claims == wanted.claims
        # A derived length gets a constant of its own, and besides that one line changes.
        name = after.entry.encoding.names[edit.dim]
        if not re.search(rf"\b{name}\b", old):
            new = re.sub(rf"\s+[\w: ]+ {name} = {edit.length};", "", new)
        assert sum(a != b for a, b in zip(old.split("\n"), new.split("\n"), strict=False)) <= 1
    else:
        assert found == wanted, (edit, old)
        assert after.document.parameters == before.document.parameters
    assert Counter(COMMENT.findall(new)) == Counter(COMMENT.findall(old)), (edit, old)
    if "\r\n" in old:
        assert new.count("\n") == new.count("\r\n")
    # These three may also change or delete a constant's definition.
    if not isinstance(edit, Resize | Rename | Merge):
        remaining = iter(new.split("\n"))
        assert all(line in remaining for line in lines_without_sequences(before)), (edit, old)


@pytest.mark.parametrize("name", layout_names())
@pytest.mark.slow
def test_on_the_gallery(name):
    check_edits(gallery_document(name), name, 16)


@pytest.mark.parametrize("name", GOOD_SAMPLES)
@pytest.mark.slow
def test_on_the_reader_s_samples(name):
    check_edits(sample(name), name, 16)


@pytest.mark.parametrize("name", ["gemm-a", "gemm-c-block", "rmsnorm"])
def test_with_windows_line_ends(name):
    document = gallery_document(name)
    check_edits(replace(document, source=document.source.replace("\n", "\r\n")), name, 30)


@pytest.mark.skipif(not (CK / "include/ck_tile").is_dir(), reason="needs CK's headers in CK_ROOT")
@pytest.mark.parametrize("row", REAL_POLICIES, ids=lambda row: row["id"])
def test_on_ck_s_own_policies(row):
    check_edits(real_policy(row), row["id"], 3)


@settings(max_examples=40, deadline=None)
@given(encodings(), st.integers(0, 1 << 32))
def test_on_any_exported_encoding(encoding, seed):
    check_edits(Document(export_ck(encoding)), seed, 4)
