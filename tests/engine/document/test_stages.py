"""Documents with stages: format 2, a stage as a layout, and resolving after an edit."""

import io

import pytest
from msgspec.structs import replace

from cktile_engine import Document, InputError, Settings, resolve, resolve_path
from cktile_engine.document import Choice
from cktile_engine.document.stages import as_path, stage_document, with_stage_edited
from cktile_engine.document.storage import read_document, write_document
from cktile_engine.document.type_parameters import with_parameter
from cktile_engine.reports.paths import path_report
from cktile_viz.gallery import gallery_document
from tests.support import GEMM_PATH

TEXT = GEMM_PATH.read_text()


def opened(text=TEXT):
    return read_document(io.BytesIO(text.encode()), "a.cktile")


def test_a_path_is_saved_whole_as_format_2():
    document = replace(opened(), stage="B read").with_stage("B write", base=20480)
    saved = write_document(document).decode()
    assert (saved.startswith("format = 2\n"), opened(saved)) == (True, document)


def test_a_save_changes_only_the_stage_that_differs():
    commented = TEXT.replace('name = "B write"', 'name = "B write"  # after A')
    document = opened(commented).with_stage("B write", base=20480)
    saved = write_document(document, commented.encode()).decode()
    assert saved.replace("base = 20480\n", "") == commented


@pytest.mark.parametrize("keep", [slice(0, 3), slice(3, None)], ids=["the last go", "the first go"])
def test_comments_outlast_the_removal_of_other_stages(keep):
    commented = TEXT.replace('name = "B write"', 'name = "B write"  # B').replace(
        '"A write"\n', '"A write"  # A\n'
    )
    document = replace(opened(), stages=opened().stages[keep])
    saved = write_document(document, commented.encode()).decode()
    assert opened(saved) == document
    assert ('"A write"  # A' if keep.start == 0 else '"B write"  # B') in saved


def test_the_format_follows_what_the_document_needs():
    plain = gallery_document("gemm-a")
    first = write_document(plain)
    second = write_document(as_path(plain), first)
    assert [each[:10] for each in (first, second)] == [b"format = 1", b"format = 2"]
    assert write_document(plain, second).rstrip() == first.rstrip()


def test_a_descriptor_from_another_text_is_saved_with_that_text():
    source = "auto Lds = make_naive_tensor_descriptor(make_tuple(64, 64), make_tuple(kPitch, 1));"
    holder = Document(source, {"kPitch": 72})
    document = replace(gallery_document("gemm-a"), lds=Choice("Lds"), lds_from=holder)
    path = resolve_path(opened(write_document(document).decode())).path
    assert path["write"].descriptor.offset_at([1, 0]) == 72


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("format = 2", "format = 1", "needs format = 2"),
        ('name = "B load"', 'name = "A load"', "two stages are called 'A load'"),
        ('source = "epilogue"', 'source = "ending"', "reads 'ending', which is not in [sources]"),
        ('role = "registers"', 'role = "shuffle"', "'shuffle'"),
        ('title = "GEMM"', 'stage = "D"', "there is no stage 'D'; choose from 'A load'"),
        ("[parameters]", "[settings]\npad = true\n[parameters]", "belong to each stage"),
        ('warp_gemm = "WarpGemm"', "base = -1", "base"),
        ('warp_gemm = "WarpGemm"', 'settings = { target = "gfx950" }', "unknown field `target`"),
    ],
)
def test_a_damaged_path_names_its_cause(old, new, words):
    with pytest.raises(InputError) as refusal:
        opened(TEXT.replace(old, new))
    assert words in str(refusal.value)


def test_types_run_along_the_path():
    document = opened().with_settings(dtype="bf16")
    types = {
        spec.name: stage_document(document, spec.name).settings.dtype for spec in document.stages
    }
    assert (types.pop("multiply"), set(types.values())) == ("fp32", {"bf16"})


def test_an_edit_of_a_stage_goes_to_what_owns_it():
    document = opened()
    write = stage_document(document, "B write")
    edited = replace(
        write.with_settings(target="gfx950", lds_strides=(40, 1)),
        source=write.source + "// mine",
        parameters=write.parameters | {"kRows": 64, "kK": 64},
        lds=None,
    )
    after = with_stage_edited(document, "B write", edited)
    assert stage_document(after, "B write") == edited
    assert (after.spec("B load").parameters, after.parameters["kK"]) == ({"kRows": 64}, 64)
    assert (after.spec("A load"), after.spec("A write")) == (
        document.spec("A load"),
        document.spec("A write"),
    )
    for spec in document.stages:
        assert (
            with_stage_edited(document, spec.name, stage_document(document, spec.name)) == document
        )


def test_a_parameter_is_shared_unless_the_stage_has_its_own():
    document = replace(opened(), stage="B write")
    assert with_parameter(document, "kK", "64").parameters["kK"] == "64"
    own = with_parameter(document, "kRows", "64")
    assert (own.parameters, own.spec("B load").parameters) == (document.parameters, {"kRows": "64"})


def test_resolve_gives_the_stage_on_show_and_asks_only_what_applies():
    operand = resolve(replace(opened(), stage="A read"))
    assert (operand.entry.name, operand.findings) == ("MakeA", ())
    alone = resolve(replace(operand.document, role=None, settings=Settings()))
    assert "uncoalesced" in [each.code for each in alone.findings]


def test_a_broken_text_costs_only_its_own_stages():
    document = opened()
    broken = resolve_path(
        document.with_text("epilogue", "using Slice = tile_distribution_encoding<")
    )
    assert [each.name for each in broken.path if each.layout is None] == [
        "C slice",
        "C write",
        "C read",
        "C store",
    ]
    assert (broken.path.verdict, broken.path.arrival("multiply").verdict) == (None, "same")
    assert broken.own_findings("C slice")
    assert broken.own_findings("C write") == ()


def test_a_renamed_function_is_followed_and_a_replaced_text_is_not_guessed_at():
    before = resolve_path(opened())
    text = before.document.sources["operands"]
    renamed = resolve_path(
        before.document.with_text("operands", text.replace("MakeB", "MakeB2")), before
    )
    assert (renamed.document.spec("B read").encoding, renamed.path.verdict) == (
        Choice("MakeB2"),
        "same",
    )
    other = resolve_path(
        before.document.with_text("operands", gallery_document("mfma-a").source), before
    )
    assert [each.code for each in other.own_findings("B read")] == ["chosen-encoding"]


EDITS = [
    lambda d: with_parameter(d, "kK", "64"),
    lambda d: d.with_stage("B write", base=64),
    lambda d: d.with_stage("A write", lds=None),
    lambda d: d.with_stage("A read", inputs=("B write",)),
    lambda d: d.with_stage("multiply", warp_gemm="WarpGemmMfmaF16F16F32M16N16K16"),
    lambda d: d.with_stage("multiply", warp_gemm="Nothing"),
    lambda d: d.with_text("", d.source.replace("thread_raked", "warp_raked")),
    lambda d: d.with_text("epilogue", ""),
    lambda d: d.with_settings(target="gfx950"),
    lambda d: replace(d, stages=d.stages[1:]),
    lambda d: replace(d, stages=d.stages[:1] + d.stages[2:]),
]


@pytest.mark.parametrize("edit", EDITS)
def test_what_is_kept_from_before_an_edit_changes_no_answer(edit):
    before = resolve_path(opened())
    original, edited = path_report(before, ""), edit(before.document)
    after = resolve_path(edited, before)
    assert path_report(after, "") == path_report(resolve_path(edited), "") != original
    assert path_report(resolve_path(before.document, after), "") == original
