import io
import os
from pathlib import Path

import pytest
from msgspec.structs import replace

from cktile_engine import Document, InputError, Settings, resolve
from cktile_engine.document import Choice, resolve_path
from cktile_engine.document.stages import stage_document
from cktile_engine.document.storage import read_document, write_document
from cktile_engine.editing import path_steps as steps
from cktile_engine.editing.path_fitting import likely_warp_gemm, likely_waves, warp_gemm_in
from cktile_engine.editing.path_steps import Borrowed, Generated, Operand, Turn
from cktile_engine.editing.starters import new_layout
from cktile_engine.findings import Severity
from cktile_viz.gallery import gallery_document
from tests.support import NEEDS_CK_HEADERS, spell

MFMA = "WarpGemmMfmaF16F16F32M32N32K16"
AS_A, AS_B = (Operand(which, MFMA, (2, 2)) for which in "AB")
LOAD = gallery_document("gemm-a")  # kM × kK, 64 × 64
GEMM = gallery_document("gemm-path")
POLICY = "include/ck_tile/ops/gemm/pipeline/gemm_universal_pipeline_ag_bg_cr_policy.hpp"


def with_values(document, **values):
    return replace(document, parameters=document.parameters | values)


WIDE = with_values(LOAD, kM=32, kK=128)


def at(document, stage):
    return replace(document, stage=stage)


def names(document):
    return [spec.name for spec in document.stages]


def sound(document):
    """Its path, which a save must keep."""
    found = resolve_path(document)
    assert [each.message for each in found.findings if each.severity is Severity.ERROR] == []
    assert found.path.verdict in ("same", "transposed")
    assert read_document(io.BytesIO(write_document(document)), ".cktile") == document
    return found.path


def tile(path, name):
    return path[name].held.encoding.x_lengths


def test_a_whole_gemm_grows_from_one_load_and_follows_its_parameters():
    read = steps.read_back(steps.write_to_lds(LOAD, Generated.XOR), AS_A)
    whole = steps.store(steps.multiply(read, other=128), through_lds=True)
    assert ", ".join(names(whole)) == (
        "load, write, read, B load, B write, B read, multiply, C slice, C write, C read, C store"
    )
    assert whole.stage == "C store"
    assert tile(sound(whole), "multiply") == (64, 128)
    path = sound(with_values(whole, kM=256, kN=64, kK=32, WarpGemm=MFMA.replace("32N32", "16N16")))
    assert [tile(path, name) for name in ("read", "B read", "multiply", "C slice")] == [
        (256, 32),
        (64, 32),
        (256, 64),
        (32, 32),
    ]


def test_a_length_that_only_happens_to_equal_a_parameter_is_not_tied_to_it():
    fixed = Document(spell("", "4, 16 | 4, 8", "1 | 1, 2", "0 | 1, 0", "2", "1"), {"kM": 64})
    assert tile(sound(with_values(steps.read_back(fixed, AS_A), kM=128)), "read") == (64, 32)


def test_the_stage_on_show_may_be_b_and_the_other_operand_may_exist():
    b = steps.read_back(LOAD, AS_B)
    made = steps.multiply(b, other=128, which="B")
    assert sound(made)["multiply"].inputs == ("A read", "read")
    assert tile(sound(made), "multiply") == (128, 64)
    a = steps.read_back(steps.add_load(b, Borrowed(LOAD)), AS_A)
    assert sound(steps.multiply(a, other="read"))["multiply"].inputs == ("read 2", "read")
    assert a.source == LOAD.source not in a.sources.values()


@pytest.mark.parametrize(
    ("hs", "ps", "ys"),
    [
        ("2, 2, 32 | 2, 2, 8", ("0, 1 | 2, 1", "0, 1 | 1, 2"), ("1, 2, 2", "0, 0, 2")),
        ("2, 2, 32 | 2, 2, 8", ("1, 0 | 2, 1", "0, 0 | 1, 2"), ("1, 2, 2", "1, 0, 2")),
        ("2, 2, 32 | 2, 2, 8", ("0, 1 | 2, 1", "0, 0 | 1, 2"), ("1, 2, 2", "1, 0, 2")),
    ],
    ids=["waves go down first", "a wave has two neighbouring tiles", "both"],
)
def test_the_accumulator_and_the_epilogue_follow_the_waves_of_a_written_operand(hs, ps, ys):
    product = steps.multiply(Document(spell("2", hs, *ps, *ys)), other=128, warp_gemm=MFMA)
    sound(steps.store(product, through_lds=True))


def test_operands_that_do_not_fit_are_multiplied_all_the_same_and_the_finding_says_why():
    found = resolve_path(steps.multiply(with_values(LOAD, kM=128), other=128, warp_gemm=MFMA))
    assert "not-an-operand" in [each.code for each in found.stage("multiply").findings]


def test_s_feeds_a_second_gemm_in_registers():
    swizzled = f"{MFMA}SwizzleBTransposedCDistribution"
    q = steps.read_back(with_values(LOAD, kM=128), Operand("A", swizzled, (4, 1)))
    p = steps.in_registers(steps.multiply(q, other=64), Operand("A", MFMA, (4, 1)))
    o = steps.store(steps.multiply(p, other=128))
    assert tile(sound(o), o.stage) == (128, 128)
    assert (o.parameters["WarpGemm"], o.parameters["WarpGemm1"]) == (swizzled, MFMA)
    assert (o.parameters["kN"], o.parameters["kN1"]) == (64, 128)


def test_a_cast_changes_the_type_of_what_follows():
    path = sound(steps.store(steps.in_registers(LOAD, dtype="fp8")))
    assert [stage.layout.dtype.name for stage in path] == ["fp16", "fp8", "fp8"]


def test_a_borrowed_reader_shares_the_values_of_the_same_name_unless_told_not_to():
    writer, reader = with_values(LOAD, kM=128), gallery_document("gemm-a-registers")
    assert reader.parameters["kK"] != 64
    shared = steps.read_back(writer, Borrowed(reader, "reader"))
    assert tile(sound(shared), "read") == (128, 64)
    assert tile(sound(with_values(shared, kM=256)), "read") == (256, 64)
    apart = steps.read_back(writer, Borrowed(reader, "reader", shares_values=False))
    assert tile(resolve_path(apart).path, "read") == resolve(reader).encoding.x_lengths


def test_a_reader_s_value_leaves_the_writer_s_default_alone():
    writer = Document(
        "template <index_t kRows = 64> struct P { "
        + spell("", "kRows | 8", "1", "0", "2", "0")
        + " };"
    )
    reader = Document(spell("", "kRows | 8, 1", "1, 2", "0, 0", "2", "1"), {"kRows": 8})
    path = sound(steps.read_back(writer, Borrowed(reader)))
    assert (tile(path, "load"), tile(path, "read")) == ((64, 8), (8, 8))


@pytest.mark.parametrize(
    "written",
    [
        steps.write_to_lds(WIDE),
        steps.write_to_lds(WIDE, Generated.XOR),
        steps.write_to_lds(WIDE.with_settings(lds_strides=(136, 1))),
        steps.write_to_lds(WIDE.with_settings(contiguous_dim=0)),
    ],
    ids=["packed", "XOR", "strides", "by columns"],
)
@pytest.mark.parametrize("layout", [Generated.ROWS, AS_A], ids=["rows", "operand"])
def test_a_generated_view_reads_any_buffer_transposed(written, layout):
    document = steps.read_back(written, layout, Turn.VIEW)
    for sized in (document, with_values(document, kM=64)):
        path = sound(sized)
        assert path.arrival("read").verdict == "transposed"
        assert tile(path, "read") == (128, sized.parameters["kM"])


def test_the_transposing_read_gets_the_window_and_the_accesses_that_it_needs():
    path = sound(steps.read_back(WIDE.with_settings(target="gfx950"), AS_A, Turn.INSTRUCTION))
    assert (tile(path, "read"), path.arrival("read").verdict) == ((128, 32), "transposed")
    assert path.instructions("read").mnemonic == "ds_read_b64_tr_b16"


def test_a_load_goes_directly_to_lds_unless_its_registers_are_used():
    direct = steps.write_to_lds(LOAD.with_settings(target="gfx950"), direct=True)
    path = sound(steps.read_back(direct, AS_A))
    assert [stage.role for stage in path] == ["direct-to-lds", "lds-read"]
    with pytest.raises(InputError, match="A write needs the registers that A load fills"):
        steps.write_to_lds(GEMM, direct=True)


def test_a_layout_s_own_buffer_becomes_its_one_write():
    chosen = replace(stage_document(GEMM, "A write"), role=None)
    assert sound(steps.read_back(chosen, AS_A))["write"].lds_cost.ways == 2
    assert names(steps.write_to_lds(chosen)) == ["load", "write"]
    assert resolve_path(steps.write_to_lds(chosen)).stage("write").lds_entry is None


def test_removing_every_step_gives_the_layout_back_as_format_1():
    document = steps.read_back(steps.write_to_lds(LOAD, Generated.XOR), AS_A)
    document = steps.store(steps.multiply(document, other=128), through_lds=True)
    while document.stages:
        document = steps.remove_stage(at(document, document.stages[-1].name))
    assert document == LOAD
    assert write_document(document).startswith(b"format = 1\n")


def test_a_removed_stage_hands_its_input_on_or_leaves_its_user_whole():
    shorter = steps.remove_stage(at(gallery_document("attention-path"), "V shuffle"))
    assert (sound(shorter)["V write"].inputs, shorter.stage) == (("V load",), "V load")
    before, after = (
        resolve_path(each).path for each in (GEMM, steps.remove_stage(at(GEMM, "B load")))
    )
    assert after["B write"].inputs == ()
    assert after["B write"].layout == before["B write"].layout
    assert after["B write"].descriptor == before["B write"].descriptor


def test_a_new_name_reaches_the_stage_s_users():
    renamed = steps.rename_stage(at(GEMM, "B read"), " weights ")
    assert (sound(renamed)["multiply"].inputs, renamed.stage) == (("A read", "weights"), "weights")


def test_a_later_stage_may_become_an_input():
    cast = steps.in_registers(at(GEMM, "A load"))
    rewired = steps.set_inputs(at(cast, "A write"), ["A registers"])
    assert sound(rewired)["A write"].inputs == ("A registers",)


def test_a_base_and_a_descriptor_can_be_changed():
    overlapping = resolve_path(steps.set_base(at(GEMM, "B write"), 8192))
    assert "buffers-overlap" in [each.code for each in overlapping.findings]
    sound(steps.set_buffer(gallery_document("mistake-path"), None))
    packed = steps.set_buffer(steps.write_to_lds(LOAD, Generated.XOR), None)
    assert packed == steps.write_to_lds(LOAD)


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (lambda: steps.store(at(GEMM, "A write")), "an LDS write, which fills no registers"),
        (lambda: steps.multiply(at(GEMM, "A read"), "B write"), "fills no registers"),
        (lambda: steps.multiply(at(GEMM, "A read"), 0), "N must be at least 1"),
        (lambda: steps.read_back(gallery_document("batched-fp8"), AS_A), "2 X dims"),
        (lambda: steps.read_back(Document("nothing"), AS_A), "no tile yet"),
        (lambda: steps.read_back(LOAD, Borrowed(Document("int x;"))), "no tile_distribution"),
        (lambda: steps.read_back(LOAD, Operand("A", "Mfma", (2, 2))), "not one of CK's"),
        (lambda: steps.rename_stage(GEMM, "B load"), "two stages are called"),
        (lambda: steps.rename_stage(GEMM, " "), "needs a name"),
        (lambda: steps.set_inputs(at(GEMM, "A write"), ["A read"]), "after itself"),
        (lambda: steps.set_inputs(at(GEMM, "A read"), ["B load"]), "cannot feed"),
        (lambda: steps.set_base(GEMM, 0), "does not use LDS"),
        (lambda: steps.set_base(at(GEMM, "A write"), -1), "must lie in 0 to"),
    ],
)
def test_a_step_that_makes_no_sense_is_refused(step, cause):
    with pytest.raises(InputError, match=cause):
        step()


@pytest.mark.parametrize(
    ("dtype", "target", "name", "waves"),
    [
        ("fp16", "gfx942", MFMA, (2, 2)),
        ("fp8", "gfx942", "WarpGemmMfma_f32_32x32x32_fp8_fp8", (2, 2)),
        ("bf16", "gfx1201", "WarpGemmWmma_f32_16x16x16_bf16_bf16", (4, 2)),
    ],
)
def test_the_likely_instruction_and_waves_fit_the_tile(dtype, target, name, waves):
    found = resolve_path(new_layout([128, 32], dtype, 256, target))
    assert likely_warp_gemm(found, "load") == name
    assert likely_waves(found, "load", "A", 128, warp_gemm_in(found.document, name)) == waves


@pytest.mark.skipif(not os.environ.get("CK_ROOT"), reason=NEEDS_CK_HEADERS)
def test_ck_s_own_policy_is_read_back_as_an_operand_and_transposed():
    values = {
        "std::tuple_element_t<number<0>{},remove_cvref_t<Problem::AsLayoutTuple>>": "RowMajor",
        "has_a_tile_access_pattern<Derived>::value": False,
        "Problem::kBlockSize": 256,
        "Problem::BlockGemmShape::kM": 256,
        "Problem::BlockGemmShape::kK": 32,
        "Problem::NumWaveGroups": 1,
        "Problem::FixedVectorSize": True,
        "Problem::VectorSizeA": 8,
        "Problem::ADataType": "fp16",
        "BlockGemm::Traits::KPack": 8,
    }
    source = (Path(os.environ["CK_ROOT"]) / POLICY).read_text()
    policy = Document(source, values, Settings(), lds=Choice("MakeALdsBlockDescriptor", 1))
    read = steps.read_back(policy, AS_A)
    path = sound(read)
    assert (path["write"].lds_cost.ways, path["read"].lds_cost.ways) == (2, 1)
    assert tile(sound(with_values(read, **{"Problem::BlockGemmShape::kM": 128})), "read") == (
        128,
        32,
    )
    turned = sound(steps.read_back(policy, Generated.ROWS, Turn.VIEW))
    assert turned.arrival("read").verdict == "transposed"


def test_a_borrowed_text_shares_a_value_that_it_knows_by_two_names():
    writer = Document(
        spell("", "64 | Problem::Shape::kK", "1", "0", "2", "0"), {"Problem::Shape::kK": 8}
    )
    text = "using Shape = typename Problem::Shape;" + spell(
        "", "64 | Shape::kK", "1", "0", "2", "0"
    )
    path = steps.read_back(writer, Borrowed(Document(text, {"Shape::kK": 8}), "reader", False))
    assert list(path.parameters) == ["Problem::Shape::kK"]
    assert tile(sound(with_values(path, **{"Problem::Shape::kK": 16})), "read") == (64, 16)
