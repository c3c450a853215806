"""What tests of several packages share."""

import importlib.util
import os
import shutil
import warnings
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import strategies as st

from cktile_engine import Encoding, FindingWarning, resolve
from cktile_engine.tile.algebra import assemble
from cktile_engine.tile.encoding import DimId
from cktile_gpu import BackendMissing, Toolchain
from cktile_gpu.real_ck.toolchain import find_compiler
from cktile_viz import display
from cktile_viz.gallery import gallery_document

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "tests/engine/cpp/samples"
GEMM_PATH = ROOT / "tests/engine/path/gemm.cktile"
NEEDS_A_GPU = "needs a GPU"
GEMM_A = Encoding([1], [[2, 4, 8], [8, 8]], [[1], [1, 2]], [[1], [2, 0]], [1, 2], [0, 1])


def has_module(name):
    return importlib.util.find_spec(name.partition(".")[0]) and importlib.util.find_spec(name)


def qt_problem():
    if not (has_module("PySide6") and has_module("pytestqt")):
        return "needs PySide6 and pytest-qt"
    missing = display.missing_libraries(window=False) + display.missing_fonts()
    return f"needs Qt's system libraries: {' '.join(missing)}" if missing else None


def real_ck_problem():
    try:
        find_compiler(Toolchain())
    except BackendMissing as missing:
        return str(missing)
    return None


ROCM = Path(os.environ.get("ROCM_PATH") or "/opt/rocm")
needs_qt = pytest.mark.skipif(qt_problem() is not None, reason=qt_problem() or "")
needs_compiler = pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")
needs_hip_python = pytest.mark.skipif(not has_module("rocm.bindings"), reason="needs hip-python")
needs_rocm = pytest.mark.skipif(
    not ((ROCM / "lib/libhiprtc.so").exists() and has_module("rocm.comgr")),
    reason="needs ROCm's hiprtc under ROCM_PATH, and the isa extra",
)
needs_nvrtc = pytest.mark.skipif(not has_module("cuda.bindings"), reason="needs the cuda extra")
needs_nvidia = pytest.mark.skipif(
    not (shutil.which("nvidia-smi") and has_module("cuda.bindings")), reason=NEEDS_A_GPU
)
needs_real_ck = pytest.mark.skipif(bool(_problem := real_ck_problem()), reason=_problem or "")
CLANG_22 = os.environ.get("CLANG_22", "")
needs_clang_22 = pytest.mark.skipif(
    bool(_problem or not CLANG_22), reason=_problem or "needs clang 22 in CLANG_22, for gfx950"
)
needs_amd = pytest.mark.skipif(not Path("/dev/kfd").exists(), reason=NEEDS_A_GPU)
NEEDS_CK_HEADERS = "needs CK's headers in CK_ROOT"
_TOOLCHAINS = needs_compiler, needs_rocm, needs_nvrtc, needs_real_ck, needs_nvidia, needs_amd
_TOOLCHAINS += (needs_clang_22,)


def needs_a_toolchain(test):
    return any(
        mark.kwargs.get("reason") == NEEDS_CK_HEADERS or mark in (each.mark for each in _TOOLCHAINS)
        for mark in test.iter_markers("skipif")
    )


def sample_of(cases, step):
    """For cases that each take long. With CKTILE_THOROUGH=1 all of them are taken."""
    return list(cases)[:: 1 if os.environ.get("CKTILE_THOROUGH") else step]


@contextmanager
def heard():
    """The codes of the findings that the block raises as warnings."""
    codes = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", FindingWarning)
        yield codes
    codes += (each.message.finding.code for each in caught)


def gallery_layout(name):
    return resolve(gallery_document(name)).layout


def spell(rs, hs, ps_major, ps_minor, ys_major, ys_minor):
    """C++ for an encoding whose lists are given as text; `|` separates a tuple's sequences."""

    def sequences(text):
        return ", ".join(f"sequence<{part.strip()}>" for part in text.split("|"))

    tuples = ", ".join(f"tuple<{sequences(text)}>" for text in (hs, ps_major, ps_minor))
    return (
        f"using E = tile_distribution_encoding<{sequences(rs)}, {tuples}, "
        f"{sequences(ys_major)}, {sequences(ys_minor)}>;"
    )


@st.composite
def encodings(draw):
    """Well-formed encodings: every dim has exactly one owner."""
    lengths = st.sampled_from([1, 2, 2, 3, 4])
    rs = draw(st.lists(lengths, max_size=2))
    hs = draw(st.lists(st.lists(lengths, min_size=1, max_size=3), min_size=1, max_size=3))
    hs[0].append(draw(lengths))
    dims = [DimId(major, minor) for major, h in enumerate(hs, 1) for minor in range(len(h))]
    dims = draw(st.permutations(dims))
    num_ys = draw(st.integers(1, min(len(dims) - 1, 6)))
    parts = draw(st.permutations([*dims[num_ys:], *(DimId(0, r) for r in range(len(rs)))]))
    cut = draw(st.integers(0, len(parts) - 1))
    return assemble([rs, *hs], [p for p in (parts[:cut], parts[cut:]) if p], dims[:num_ys])
