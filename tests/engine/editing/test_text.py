"""What the everyday edits do to the text, line for line."""

from difflib import ndiff

import pytest
from msgspec.structs import replace

from cktile_engine import Document, Settings, resolve
from cktile_engine.codegen.encoding import export_ck
from cktile_engine.document import Choice
from cktile_engine.editing.apply import NeedsExpansion, apply_edit, expand, is_editable
from cktile_engine.editing.edits import (
    NEW_WAVE,
    Add,
    AddX,
    Merge,
    Move,
    Remove,
    RemoveX,
    Rename,
    Resize,
    Row,
    RowKind,
    Split,
)
from cktile_engine.findings import InputError
from cktile_engine.tile.encoding import DimId
from cktile_viz.gallery import gallery_document
from tests.engine.editing.sources import sample
from tests.support import spell

X0, X1, R = Row(RowKind.X, 0), Row(RowKind.X, 1), Row(RowKind.R)
WAVE, LANE, Y = Row(RowKind.P, 0), Row(RowKind.P, 1), Row(RowKind.Y)
M0, M1, M2, K0, K1 = DimId(1, 0), DimId(1, 1), DimId(1, 2), DimId(2, 0), DimId(2, 1)
GEMM = gallery_document("gemm-a")


def after(document, *edits):
    for edit in edits:
        document = apply_edit(resolve(document), edit).document
    return document


def new_lines(document, *edits):
    """Those that were not there before, without their margins."""
    lines = ndiff(document.source.splitlines(), after(document, *edits).source.splitlines())
    return [line[2:].strip() for line in lines if line.startswith("+ ")]


def row(lengths, before=""):
    """A lane dim and a Y."""
    return Document(before + spell("", lengths, "1", "0", "1", "1"))


def lengths_of(document):
    return document.source.rpartition("<sequence<>, tuple<sequence<")[2].partition(">>, tuple")[0]


@pytest.mark.parametrize(
    ("edit", "lines"),
    [
        (
            Move(K0, Y, 1),
            [
                "tuple<sequence<1>, sequence<1>>,",
                "tuple<sequence<1>, sequence<2>>,",
                "sequence<1, 2, 2>,",
                "sequence<0, 0, 1>>;",
            ],
        ),
        (
            Move(M0, X0, 3),
            [
                "tuple<sequence<M1, M2, M0>, sequence<K0, K1>>,",
                "tuple<sequence<0>, sequence<1, 0>>,",
                "sequence<2, 1>>;",
            ],
        ),
        (
            Move(M1, LANE, 0),
            ["tuple<sequence<1, 1, 2>>,", "tuple<sequence<1, 2, 0>>,"],
        ),
        (
            Resize(M0, 4),
            ["constexpr index_t M0b = 4;", "tuple<sequence<M0b, M1, M2>, sequence<K0, K1>>,"],
        ),
        (
            Split(K1, 2),
            [
                "constexpr index_t K1b = 2;",
                "constexpr index_t K1a = K1 / K1b;",
                "tuple<sequence<M0, M1, M2>, sequence<K0, K1a, K1b>>,",
                "sequence<1, 2, 2>,",
                "sequence<0, 1, 2>>;",
            ],
        ),
        (
            Merge(K0),
            ["tuple<sequence<M0, M1, M2>, sequence<K0 * K1>>,", "sequence<1>,", "sequence<0>>;"],
        ),
        (
            Add(R, 1, 2, WAVE),
            [
                "sequence<1, 2>,",
                "tuple<sequence<0, 1>, sequence<1, 2>>,",
                "tuple<sequence<1, 1>, sequence<2, 0>>,",
            ],
        ),
        (
            Rename(K1, "KVec"),
            [
                "constexpr index_t KVec = 16 / sizeof(DataType);",
                "constexpr index_t K0 = kK / KVec;",
                "tuple<sequence<M0, M1, M2>, sequence<K0, KVec>>,",
            ],
        ),
        (
            Rename(DimId(0, 0), "Copies"),
            ["constexpr index_t Copies = 1;", "sequence<Copies>,"],
        ),
    ],
)
def test_an_edit_changes_only_the_lines_that_it_concerns(edit, lines):
    assert new_lines(GEMM, edit) == lines
    assert after(GEMM, edit).parameters == GEMM.parameters


@pytest.mark.parametrize(
    "edits",
    [
        (Split(K0, 2), Merge(K0)),
        (Split(K0, 4), Split(DimId(2, 1), 2), Merge(DimId(2, 1)), Merge(K0)),
        (Move(M0, X1, 0), Move(DimId(2, 0), X0, 0)),
        (Move(M1, Y, 0), Move(M1, NEW_WAVE, 0)),
        (AddX(1), RemoveX(1)),
        (Add(X0, 3, 2, Y), Remove(DimId(1, 3))),
    ],
)
def test_the_opposite_edit_gives_the_same_text_back(edits):
    assert after(GEMM, *edits) == GEMM


def test_a_split_keeps_following_the_parameters():
    split = after(GEMM, Split(K0, 2))
    wider = replace(split, parameters=split.parameters | {"kK": 128})
    assert resolve(wider).layout.encoding.hs[1] == (8, 2, 8)


@pytest.mark.parametrize(
    ("before", "edit", "expected"),
    [
        ("64, 8", Split(M1, 2), "64, 4, 2"),
        ("64, 8", Merge(M0), "512, 1"),
        ("64, kN", Split(M1, 2), "64, kN / 2, 2"),
        ("64, kN + 2", Split(M1, 2), "64, (kN + 2) / 2, 2"),
        ("64, 2 * kN", Split(M1, 8), "64, 2, kN"),
        ("64, 2 * kN", Split(M1, 4), "64, 2 * kN / 4, 4"),
        ("kN + 1, kN / 3", Merge(M0), "(kN + 1) * (kN / 3), 1"),
        ("kN / 2, 2", Merge(M0), "kN, 1"),
        ("64, number<8>{}", Resize(M1, 4), "64, number<4>{}"),
        ("64, W < 9 ? 2 : 4", Move(M1, X0, 0), "W < 9 ? 2 : 4, 64"),
        ("64, /* vector */ 8", Move(M1, X0, 0), "/* vector */ 8, 64"),
    ],
)
def test_lengths_are_written_as_expressions_where_they_were(before, edit, expected):
    document = replace(row(before, "constexpr int W = 8;"), parameters={"kN": 8})
    assert lengths_of(after(document, edit)) == expected


@pytest.mark.parametrize(
    ("definition", "length"),
    [
        ("constexpr index_t V = @;", "V"),
        ("constexpr index_t A = 1, V = @, B = 8;", "V"),
        ("constexpr index_t W = @; constexpr auto V = number<W>{};", "V.value"),
        ("struct Other { static constexpr int V = 8; }; struct S { enum { V = @ }; };", "S::V"),
        ("void f() { constexpr int V = 8; } constexpr int V = @;", "V"),
        ("#if 0\n#define V 8\n#else\n#define V (@)\n#endif\n", "V"),
    ],
)
def test_a_resize_edits_the_literal_behind_the_name(definition, length):
    before, expected = (row(f"64, {length}", definition.replace("@", n)) for n in ("8", "4"))
    assert after(before, Resize(M1, 4)) == expected


@pytest.mark.parametrize(
    ("definition", "length", "given", "name"),
    [
        ("", "kN", {"kN": 8}, "kN"),
        ("constexpr int kN = Problem::Shape::kN;", "kN", {"Problem::Shape::kN": 8}, None),
        ("template <index_t Width = 8>", "Width", {}, "Width"),
    ],
)
def test_a_resize_sets_the_parameter_behind_the_name(definition, length, given, name):
    before = replace(row(f"64, {length}", definition), parameters=given)
    expected = replace(before, parameters={name or next(iter(given)): 4})
    assert after(before, Resize(M1, 4)) == expected


def test_derived_lengths_follow_a_resize_unless_that_breaks_them():
    before = row("Lanes, V", "constexpr int V = 8, Lanes = 512 / V;")
    assert resolve(after(before, Resize(M1, 16))).layout.encoding.hs == ((32, 16),)
    assert lengths_of(after(before, Resize(M1, 1024))) == "Lanes, Vb"


def test_an_alias_is_edited_where_it_is_defined_unless_it_is_shared():
    assert new_lines(sample("alias_arguments.hpp"), Move(K0, X1, 2)) == [
        "typedef sequence<8, 4> ColSplit;",
        "tuple<sequence<0>, sequence<1, 1>>,",
        "sequence<0, 0>>;",
    ]
    shared = replace(sample("members_of_other_encoding.hpp"), encoding=Choice("Swapped"))
    loaded, swapped = after(shared, Move(M0, X0, 3)).read().entries
    assert loaded.encoding == shared.read().entries[0].encoding
    assert swapped.encoding.hs == ((2, 16, 2), (4, 8))


def test_a_major_keeps_its_name_for_as_long_as_it_is_right():
    names = "constexpr int Rows = 1, Cols = 2; constexpr bool flip = false;"
    before = Document(names + spell("", "8 | 8, 4", "flip ? 2 : 1, Cols", "0, 0", "Cols", "1"))
    assert "sequence<Cols, flip ? 2 : 1>" in after(before, Move(K0, WAVE, 0)).source
    assert "sequence<flip ? 2 : 1, 1>" in after(before, Move(K0, X0, 1)).source


def test_new_sequences_are_spelled_like_the_others():
    (line,) = new_lines(sample("paste_short_aliases_undeclared.txt"), AddX(2))
    assert "seq<2, 8>, seq<1>>" in line
    assert "ck_tile::sequence<1> >," in new_lines(sample("paste_qualified.hpp"), AddX(1))[0]
    assert "<2,64,3,2>" in after(sample("paste_bare_type.txt"), Split(M2, 2)).source


def test_a_tuple_with_a_line_for_each_sequence_gets_a_new_line():
    source = after(gallery_document("rmsnorm"), AddX(2)).source
    assert "NVec>,\n          sequence<1>>,\n" in source


def test_a_comment_on_a_dim_s_own_line_moves_with_it():
    source = row("64, // lanes\n 8").source.replace("8>>, ", "8>>, // vector\n")
    moved = after(Document(source), Move(M1, X0, 0)).source
    assert "<8, // vector\n 64>>, // lanes\n" in moved


def test_a_column_of_comments_stays_straight():
    source = after(Document(export_ck(resolve(GEMM).layout.encoding)), Move(K0, Y, 0)).source
    assert len({line.index("//") for line in source.splitlines()[-6:]}) == 1


def test_a_paste_keeps_its_marks():
    assert new_lines(sample("paste_diff.txt"), Resize(K1, 2)) == ["+constexpr index_t kVec = 2;"]
    assert new_lines(sample("paste_line_numbers.txt"), Move(M0, X0, 3))[:3] == [
        "100     tuple<sequence<2,",
        "101                    4,",
        "102                    3>,",
    ]


def test_a_numbered_listing_gets_no_length_on_a_line_without_a_number():
    assert new_lines(sample("paste_line_numbers.txt"), Add(X0, 2, 5, None))[0].endswith(" 2, 5,")


def test_a_rename_leaves_members_alone_and_refuses_a_name_in_use():
    before = replace(row("64, V", "constexpr int V = Shape::V;"), parameters={"Shape::V": 8})
    assert after(before, Rename(M1, "Vec")).source.startswith("constexpr int Vec = Shape::V;")
    with pytest.raises(InputError, match="K0 already means something"):
        after(GEMM, Rename(K1, "K0"))


@pytest.mark.parametrize("keyword", ["register", "xor", "switch", "union"])
def test_a_dim_cannot_be_named_after_a_keyword(keyword):
    with pytest.raises(InputError, match="already means something"):
        after(GEMM, Rename(K1, keyword))


def test_a_member_that_is_used_from_outside_keeps_its_name():
    inner = row("64, V", "static constexpr int V = 8;\n").source
    before = Document(f"struct Policy {{\n{inner}\n}};\nint size = Policy::V;")
    assert new_lines(before, Rename(M1, "Vec"))[0] == "static constexpr int Vec = V;"


def test_a_length_that_only_a_template_knows_cannot_be_named():
    before = replace(row("64, N / 2", "template <index_t N> "), parameters={"N": 8})
    with pytest.raises(InputError, match="no place where a constant Vec"):
        after(before, Rename(M1, "Vec"))


def test_the_focus_follows_the_dim():
    resolution = resolve(GEMM)
    edits = Move(M0, X1, 2), Move(K0, Y, 0), Remove(M2), Add(R, 0, 2, None), AddX(0), RemoveX(0)
    found = [apply_edit(resolution, edit).dim for edit in edits]
    assert found == [(2, 2), K0, M1, (0, 0), (1, 0), None]


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (Resize(M0, 4), Settings("bf16", contiguous_dim=0, lengths=(128, 64))),
        (Resize(M0, 8), Settings("bf16", contiguous_dim=0)),
        (AddX(0), Settings("bf16")),
    ],
)
def test_a_tensor_that_no_longer_fits_is_dropped(edit, expected):
    before = replace(GEMM, settings=Settings("bf16", contiguous_dim=0, lengths=(128, 64)))
    assert after(before, edit).settings == expected


@pytest.mark.parametrize("name", ["gemm-a-registers", "gemm-c-block", "attention-row-max"])
def test_a_composed_layout_is_expanded_with_its_names_and_parameters(name):
    before = resolve(gallery_document(name))
    assert not is_editable(before)
    with pytest.raises(NeedsExpansion):
        apply_edit(before, AddX(0))
    document = expand(before)
    plain = resolve(document)
    assert is_editable(plain)
    assert document.source.startswith(before.document.source.rstrip())
    assert plain.layout.encoding == before.layout.encoding
    assert plain.layout.encoding.names == before.layout.encoding.names
    taller = replace(document, parameters=document.parameters | {"kM": 256})
    assert resolve(taller).layout.encoding.x_lengths[0] == 256


def test_an_encoding_with_an_if_among_its_arguments_is_expanded_first():
    before = resolve(row("64,\n#if WIDE\n8\n#else\n4\n#endif\n* 1"))
    assert not is_editable(before)
    assert resolve(after(expand(before), Resize(M1, 2))).layout.encoding.hs == ((64, 2),)


def test_a_source_without_a_layout_has_nothing_to_edit():
    resolution = resolve(row("64, kOpen"))
    assert not is_editable(resolution)
    with pytest.raises(InputError, match="no layout to edit"):
        apply_edit(resolution, AddX(0))
