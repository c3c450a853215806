from importlib.resources import files

import numpy as np
import pytest

from cktile_engine import Layout, resolve
from cktile_engine.catalogue.patterns import Pattern2D, Raking
from cktile_engine.catalogue.warp_gemms import find_warp_gemm
from cktile_engine.codegen.encoding import EDITOR_COLUMNS
from cktile_engine.document.storage import SUFFIX
from cktile_engine.editing.apply import apply_edit
from cktile_engine.editing.edits import Move, Release, Row, RowKind
from cktile_engine.tile.encoding import DimId
from cktile_viz.gallery import (
    FIRST,
    MISTAKES,
    SECTIONS,
    gallery_document,
    gallery_names,
    layout_names,
)
from tests.support import gallery_layout


def test_every_file_is_in_one_section_and_the_mistakes_come_last():
    shipped = [file.name for file in (files("cktile_assets") / "gallery").iterdir()]
    shipped = [name for name in shipped if not name.endswith(".cpp")]  # the kernels' sources
    sections = list(SECTIONS.values())
    assert sorted(name + SUFFIX for name in gallery_names()) == sorted(shipped)
    assert gallery_names() == [name for names in sections for name in names]
    assert gallery_names()[0] == FIRST
    assert set(MISTAKES) == {name for name in sections[-1] if name.startswith("mistake-")}


@pytest.mark.parametrize("name", gallery_names())
def test_a_layout_says_what_it_teaches_and_fits_the_editor(name):
    document = gallery_document(name)
    assert document.title
    assert document.about.endswith(".")
    texts = "".join([document.source, *document.sources.values()])
    assert max(map(len, texts.splitlines())) <= EDITOR_COLUMNS
    assert bool(document.stages) == (name not in layout_names())


@pytest.mark.parametrize(
    ("name", "gemm", "operand"),
    [
        ("mfma-a", "WarpGemmMfmaF16F16F32M32N32K8", "a"),
        ("mfma-b", "WarpGemmMfmaF16F16F32M16N16K16", "b"),
        ("mfma-c", "WarpGemmMfmaF16F16F32M32N32K8", "c"),
        ("wmma-a", "WarpGemmWmma_f32_16x16x16_f16_f16", "a"),
        ("wmma-a-gfx12", "WarpGemmWmma_f32_16x16x16_f16_f16", "a"),
    ],
)
def test_an_operand_is_the_one_that_ck_has(name, gemm, operand):
    layout = gallery_layout(name)
    assert layout.encoding == getattr(find_warp_gemm(gemm, layout.target.name), operand)


@pytest.mark.parametrize("raking", [Raking.THREAD, Raking.WARP])
def test_a_raked_load_is_ck_s_pattern(raking):
    layout = gallery_layout(f"gemm-b-{raking.replace('_', '-')}")
    assert layout.encoding == Pattern2D(raking, 256, 128, 64, 8).encoding()


def test_no_element_of_the_transpose_changes_thread():
    resolution = resolve(gallery_document("transpose"))
    load, store = (
        Layout(entry.encoding).distribution.elements for entry in resolution.reading.entries
    )
    rows, columns = resolution.reading.entries[0].encoding.x_lengths
    turned = load % columns * rows + load // columns
    assert np.array_equal(np.sort(turned), np.sort(store))
    assert resolution.entry.name == "Store"


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("mistake-hole", Move(DimId(1, 0), Row(RowKind.Y), 0)),
        ("mistake-used-twice", Release(4)),
        ("mistake-lost-vector", Move(DimId(2, 0), Row(RowKind.X, 1), 2)),
    ],
)
def test_the_fix_that_a_mistake_suggests_gives_the_everyday_load(name, edit):
    fixed = resolve(apply_edit(resolve(gallery_document(name)), edit).document)
    assert fixed.findings == ()
    assert fixed.layout.encoding == gallery_layout(FIRST).encoding
