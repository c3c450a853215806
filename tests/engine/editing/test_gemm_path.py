import itertools
import re

import numpy as np
import pytest
from msgspec.structs import replace

from cktile_engine import Encoding, InputError, Layout
from cktile_engine.advice import gemm_path
from cktile_engine.catalogue.warp_gemms import WARP_GEMM_NAMES, locate_warp_gemm
from cktile_engine.document import resolve_path
from cktile_engine.document.model import parameter_text
from cktile_engine.editing.path_steps import Operand, Turn, read_back, write_to_lds
from cktile_engine.editing.starters import new_layout
from cktile_engine.findings import Severity
from cktile_engine.hardware.dtypes import get_dtype
from cktile_gpu import Toolchain, Worker
from cktile_viz.gallery import gallery_document
from tests.reference.rows import each_row
from tests.reference.test_kernels import descriptor_of
from tests.support import needs_real_ck, sample_of

MFMA = "WarpGemmMfmaF16F16F32M32N32K16"


def sound(document):
    found = resolve_path(document)
    assert [each.message for each in found.findings if each.severity is Severity.ERROR] == []
    assert found.path.verdict == "same"
    return found.path


@pytest.mark.parametrize(
    "name", [name for name in WARP_GEMM_NAMES if not re.search("fp4|Smfmac", name)]
)
def test_every_element_arrives_with_every_warp_gemm(name):
    gemm, target = locate_warp_gemm(name, "gfx942")
    m, n, k = max(2 * gemm.m, 64), max(4 * gemm.n, 64), max(gemm.k, 32)
    path = sound(gemm_path((m, n, k), (2, 2), name, target))
    tiles = [path[each].layout.encoding.x_lengths for each in ("A load", "B read", "multiply")]
    assert tiles == [(m, k), (n, k), (m, n)]
    assert path.repeats("C store") * np.prod(path["C store"].layout.encoding.x_lengths) == m * n


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "target"),
    [
        (MFMA, "gfx908"),
        (f"{MFMA}TransposedCDistribution", "gfx950"),
        ("WarpGemmMfmaBf16Bf16F32M16N16K16", "gfx90a"),
        ("WarpGemmMfma_f32_32x32x16_fp8_bf8", "gfx942"),
        ("WarpGemmMfmaF32F32F32M16N16K4", "gfx942"),
        ("WarpGemmWmma_f32_16x16x16_f16_f16", "gfx1100"),
        ("WarpGemmWmma_f32_16x16x16_bf16_bf16<true>", "gfx1201"),
    ],
)
def test_every_element_arrives_with_many_shapes(name, target):
    tiles = (128, 128, 16), (256, 128, 32), (128, 256, 32), (128, 128, 48), (384, 128, 16)
    for tile, waves in itertools.product(tiles, [(1, 1), (2, 1), (2, 2), (1, 4), (4, 1)]):
        sound(
            gemm_path(
                tile, waves, name, target, raking=("warp_raked", "thread_raked")[waves[0] % 2]
            )
        )


@pytest.mark.parametrize("target", ["gfx942", "gfx950"])
@pytest.mark.parametrize("k", [32, 64, 128])
def test_a_new_path_has_no_conflict_in_its_main_loop(target, k):
    path = sound(gemm_path((128, 128, k), (2, 2), MFMA, target))
    assert {stage.lds_cost.ways for stage in path if stage.lds_cost and stage.name < "C"} == {1}


@pytest.mark.parametrize(
    "change",
    [
        {"kM": 64},
        {"kK": 64, "kN": 64},
        {"kMWaves": 4, "kNWaves": 1},
        {"kMWaves": 4},
        {"WarpGemm": "WarpGemmMfmaF16F16F32M16N16K32TransposedCDistribution"},
    ],
)
def test_a_changed_parameter_gives_the_path_that_would_be_made_for_it(change):
    first = gemm_path((256, 128, 32), (2, 2), MFMA)
    m, n, k, m_waves, n_waves, name, _ = (first.parameters | change).values()
    changed = sound(replace(first, parameters=first.parameters | change))
    fresh = sound(gemm_path((m, n, k), (m_waves, n_waves), name))
    assert list(changed) == list(fresh) != list(sound(first))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (((96, 128, 32), (2, 2), MFMA), "M = 96 is not a multiple of 64: each of the 2 waves"),
        (((128, 128, 24), (2, 2), MFMA), "K = 24 is not a multiple of 16"),
        (((96, 128, 32), (3, 1), MFMA), "B load cannot work.*kN = 128.*share the tile evenly"),
        (((512, 512, 64), (2, 2), MFMA), "need 128 KiB of LDS"),
        (((256, 256, 32), (8, 8), MFMA), "4096"),
        (((128, 128, 32), (2, 2), "WarpGemmSmfmacF16F16F32M32N32K16"), "sparse"),
        (((128, 128), (2, 2), MFMA), "M × N × K"),
        (((128, 128, 32), (0, 2), MFMA), "at least 1"),
        (((128, 128, 32), (2, 2), "Mfma"), "not one of CK's warp GEMMs"),
        (((128, 128, 32), (2, 2), MFMA, "gfx1201"), "gfx1201 has no MFMA"),
        (((128, 128, 32), (2, 2), MFMA, "gfx942", "fp8"), "multiplies fp16, not fp8"),
    ],
)
def test_what_cannot_work_is_refused_with_the_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        gemm_path(*arguments)


def assert_is_as_recorded(path, row, *others):
    """`others` are recorded as one warp tile, where the path has the whole block's."""
    for name in row["stages"].keys() - set(others):
        recorded, stage = row["stages"][name], path[name]
        theirs = Layout(Encoding(**recorded["encoding"])).distribution
        assert np.array_equal(stage.held.elements, theirs.elements), name
        if "descriptor" in recorded:
            every = np.argwhere(np.ones(stage.descriptor.lengths))
            offsets = descriptor_of(recorded).calculate_offset(every)
            assert np.array_equal(stage.descriptor.calculate_offset(every), offsets), name


@each_row("kernels", id="gemm")
def test_the_gallery_s_gemm_is_ck_s_kernel(row):
    path = sound(gallery_document("gemm-path"))
    assert_is_as_recorded(path, row, "multiply")
    ways = [path[f"{x} {step}"].lds_cost.ways for x in "AB" for step in ("write", "read")]
    assert (ways, path.lds_bytes) == ([2, 1, 2, 1], row["lds_bytes"])


@each_row("kernels", id="fmha")
def test_the_gallery_s_attention_is_ck_s_kernel(row):
    path = sound(gallery_document("attention-path"))
    assert_is_as_recorded(path, row, "K read", "V read", "S", "O")
    assert (path["P"].role, path["P"].inputs, path["O"].inputs[0]) == ("registers", ("S",), "P")


@pytest.mark.parametrize(("name", "verdict"), [("transpose", "transposed"), ("mistake", "wrong")])
def test_the_gallery_s_other_verdicts(name, verdict):
    path = resolve_path(gallery_document(f"{name}-path")).path
    assert [path.arrival(each.name).verdict for each in path if each.role.reads_lds] == [verdict]


def declarations(document):
    def declared(name, value):
        value = parameter_text(value).replace(
            "dtype", get_dtype(document.settings.dtype).ck_names[0]
        )
        if value.isdigit():
            return f"constexpr index_t {name} = {value};\n"
        return f"using {name} = {value}{'<>' * bool(TEMPLATED.search(value))};\n"

    return "".join(itertools.starmap(declared, document.parameters.items()))


TEMPLATED = re.compile(r"(K16|K16TransposedCDistribution)$")
COLUMNS = write_to_lds(new_layout([32, 128], "fp16", 256, "gfx942"))
DOCUMENTS = {
    **{name: gallery_document(f"{name}-path") for name in ("gemm", "attention", "transpose")},
    "long rows": gemm_path((64, 64, 192), (1, 2), MFMA),
    "view": read_back(COLUMNS, Operand("A", MFMA, (2, 2)), Turn.VIEW),
    "transposing": read_back(COLUMNS, Operand("B", MFMA, (2, 2)), Turn.INSTRUCTION),
}


@needs_real_ck
@pytest.mark.parametrize("name", sample_of(DOCUMENTS, 5))
def test_real_ck_compiles_the_texts_to_the_same_encodings_and_offsets(name):
    document = DOCUMENTS[name]
    found, spaces, wanted = resolve_path(document), {}, {}
    for stage in found.path:
        own = found.stage(stage.name)
        space = spaces.setdefault(own.document.source, f"text{len(spaces)}")
        wanted[f"{space}::{own.entry.name}"] = own.entry.encoding.to_dict()
        if own.lds_entry:
            text = (own.document.lds_from or own.document).source
            call = f"{spaces.setdefault(text, f'text{len(spaces)}')}::{own.lds_entry.name}()"
            for at in (3, 9), (21, 30):
                offset = stage.descriptor.offset_at(at)
                wanted[f"{call}.calculate_offset(make_multi_index{at})"] = offset
    source = '#include "ck_tile/ops/gemm.hpp"\n' + declarations(document)
    source += "".join(f"namespace {space} {{\n{text}}}\n" for text, space in spaces.items())
    with Worker() as worker:
        results = worker.evaluate_all(source, list(wanted), Toolchain(), document.settings.target)
    assert [each.error or each.encoding or each.number for each in results] == [*wanted.values()]
