from hypothesis import given

from cktile_engine import export_ck, read_source
from cktile_engine.codegen.policy import as_override
from tests.support import encodings, gallery_layout, spell


def read_back(text):
    (entry,) = read_source(text).entries
    return entry.encoding


@given(encodings())
def test_an_export_reads_back_as_the_same_encoding(encoding):
    assert read_back(export_ck(encoding)) == encoding


def test_names_survive_an_embed_and_an_export():
    encoding = gallery_layout("gemm-a-registers").encoding
    names = "NWarp MIter MWarp MLane KIter KLane KVec"
    assert " ".join(read_back(export_ck(encoding)).names.values()) == names


def test_one_name_with_two_values_is_declared_once():
    source = "struct A { static const int k = 64; }; struct B { static const int k = 2; };"
    encoding = read_back(source + spell("", "A::k, B::k", "1", "0", "1", "1"))
    assert read_back(export_ck(encoding)).hs == ((64, 2),)


def test_a_function_that_leaves_cks_namespace_keeps_cks_constexpr_min():
    function = (
        "template <typename P>\nstatic constexpr auto F()\n{\n  return min(P::a, x.min(1));\n}\n"
    )
    assert "return ck_tile::min(P::a, x.min(1));" in as_override([function], "Policy", [], [])
