import re

import pytest

from cktile_engine.catalogue.warp_gemms import WARP_GEMM_NAMES, find_warp_gemm
from cktile_engine.findings import InputError
from cktile_gpu import Toolchain, Worker
from cktile_gpu.real_ck.toolchain import find_compiler
from tests.support import needs_real_ck

pytestmark = needs_real_ck
SOURCE = """
enum class Side { left = 3 };
template <index_t N>
struct Policy {
    static_assert(N > 1, "too small");
    static constexpr index_t kTwice = 2 * N;
    using Rows = tile_distribution_encoding<sequence<2>, tuple<sequence<16>, sequence<3, N>>,
        tuple<sequence<0, 1>>, tuple<sequence<0, 0>>, sequence<2, 2>, sequence<1, 0>>;
    CK_TILE_DEVICE static auto Make() { return make_static_tile_distribution(Rows{}); }
};
constexpr int deeper(int n) { return deeper(n + 1); }
constexpr int spin(int n) { while (n) {} return n; }
template <int N> struct Deeper { static constexpr int value = Deeper<N + 1>::value; };
template <int N> struct Share { static constexpr int value = deeper(N); };
"""
ROWS = {
    "rs": [2],
    "hs": [[16], [3, 4]],
    "ps_major": [[0, 1]],
    "ps_minor": [[0, 0]],
    "ys_major": [2, 2],
    "ys_minor": [1, 0],
}
ENCODINGS = [
    "Policy<4>::Rows",
    "Policy<4>::Rows{};",
    "Policy<4>::Make()",
    "make_static_distributed_tensor<float>(Policy<4>::Make())",
    "make_tile_window(make_naive_tensor_view_packed<address_space_enum::global>("
    "(float*)nullptr, make_tuple(16, 12)), make_tuple(number<16>{}, number<12>{}), {0, 0}, "
    "Policy<4>::Make())",
]
NUMBERS = {
    "Policy<3>::kTwice": "6",
    "get_warp_size()": "32",
    "number<5>{}": "5",
    "Side::left": "3",
    "0": "0",
    "-7": "-7",
    "~0ull": str(2**64 - 1),
    "sizeof(half_t) == 2": "true",
}
ERRORS = {
    "Policy<1>::Make()": "source:5: static assertion failed due to requirement '1 > 1': too small",
    "kMissing": "expression:1: use of undeclared identifier 'kMissing'",
    "deeper(0)": "source:11: constexpr evaluation exceeded maximum depth of 512 calls",
    "spin(1)": "source:12: constexpr evaluation hit maximum step limit of 1048576",
    "number<Deeper<0>::value>": "source:13: recursive template instantiation exceeded maximum "
    "depth of 1024",
    "number<Share<0>::value>": "source:14: constexpr variable 'value' must be initialized by a "
    "constant expression (source:11: constexpr evaluation exceeded maximum depth of 512 calls)",
    "1.5": "the expression is not an encoding",
}


@pytest.fixture(scope="module")
def results():
    with Worker() as worker:
        asked = [*ERRORS, *ENCODINGS, *NUMBERS]
        return {r.expression: r for r in worker.evaluate_all(SOURCE, asked, Toolchain(), "gfx1100")}


@pytest.mark.parametrize("expression", ENCODINGS)
def test_whatever_has_an_encoding_gives_it(results, expression):
    assert results[expression].encoding == ROWS


@pytest.mark.parametrize(("expression", "text"), NUMBERS.items())
def test_a_number_is_the_targets(results, expression, text):
    assert results[expression].text == str(results[expression].number).lower() == text


@pytest.mark.parametrize(("expression", "error"), ERRORS.items())
def test_an_error_is_its_own_expressions(results, expression, error):
    assert results[expression].error.startswith(error)
    assert results[expression].text is None


def catalogued(name, operand, target):
    """None for what the target lacks, which CK must then refuse as well."""
    try:
        return getattr(find_warp_gemm(name, target), operand).to_dict()
    except InputError:
        return None


@pytest.mark.parametrize(
    ("target", "family", "least"),
    [("gfx942", "Mfma", 60), ("gfx1100", "Wmma", 7), ("gfx1201", "Wmma", 7)],
)
def test_the_catalogue_has_cks_warp_gemms(worker, target, family, least):
    headers = [f"ck_tile/ops/gemm/warp/{name}.hpp" for name in ("warp_gemm", "warp_wmma_gemm")]
    source = "".join(f'#include "{header}"\n' for header in headers)
    text = "".join((find_compiler(Toolchain()).ck_include / h).read_text() for h in headers)
    expected = {}
    for template, name in re.findall(r"(>\n)?using (WarpGemm\w+) =", text):
        if name in WARP_GEMM_NAMES and family in name:
            for operand in "abc":
                expression = f"{name}{'<>' * bool(template)}::{operand.upper()}WarpDstrEncoding"
                expected[expression] = catalogued(name, operand, target)
    assert sum(map(bool, expected.values())) >= 3 * least
    results = worker.evaluate_all(source, [*expected], Toolchain(), target)
    assert {each.expression: each.encoding for each in results} == expected
