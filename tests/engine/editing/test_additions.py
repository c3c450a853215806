import json

import msgspec
import pytest

from cktile_engine import Document, InputError, Settings, advice, resolve
from cktile_engine.editing import transformations
from cktile_engine.editing.additions import add_to_source
from cktile_engine.findings import has_errors
from cktile_viz.gallery import gallery_document
from tests.support import GEMM_A, SAMPLES

EXPECTED = json.loads((SAMPLES / "expected.json").read_text())


def reversed_ys(resolution):
    encoding = resolution.entry.encoding
    return transformations.shuffled(encoding, ",".join(map(str, reversed(range(len(encoding.ys))))))


@pytest.mark.parametrize("name", [name for name, each in EXPECTED.items() if "encodings" in each])
def test_the_result_is_written_into_any_sample_and_chosen_and_nothing_is_lost(name):
    params = {
        k: v if isinstance(v, str) else json.dumps(v) for k, v in EXPECTED[name]["params"].items()
    }
    before = resolve(Document((SAMPLES / name).read_text(), params))
    result = reversed_ys(before)
    after = resolve(add_to_source(before, result))
    assert after.entry.encoding == result.encoding
    remaining = iter(after.document.source)
    assert all(character in remaining for character in before.document.source)


def test_the_result_keeps_following_the_parameters():
    before = resolve(gallery_document("gemm-a"))
    document = add_to_source(before, reversed_ys(before))
    larger = msgspec.structs.replace(document, parameters=document.parameters | {"kM": 256})
    assert resolve(larger).layout.encoding.y_lengths == (8, 8)


def test_a_second_result_gets_another_name_and_a_reduce_drops_the_old_tensor():
    document = msgspec.structs.replace(
        gallery_document("gemm-a"), settings=Settings(lengths=(64, 64))
    )
    for name in ("ATileReduced", "ATileReduced2"):
        before = resolve(msgspec.structs.replace(document, encoding=None))
        document = add_to_source(before, transformations.reduced(before.entry.encoding, "1"))
        assert (document.encoding.name, resolve(document).layout.encoding.x_lengths) == (
            name,
            (64,),
        )


@pytest.mark.parametrize(
    ("operation", "keeps_buffer"),
    [
        (lambda encoding: transformations.reduced(encoding, "1"), False),
        (lambda encoding: transformations.repeated(encoding, "2,1", ""), False),
        (lambda encoding: transformations.sliced(encoding, ":,:"), True),
    ],
)
def test_an_lds_buffer_is_kept_only_if_the_result_fits_it(operation, keeps_buffer):
    plain = resolve(gallery_document("gemm-a"))
    before = resolve(
        advice.with_lds_buffer(plain.document, advice.find_cures(plain.layout).xor.buffer)
    )
    after = resolve(add_to_source(before, operation(before.entry.encoding)))
    assert not has_errors(after.findings)
    assert (after.layout.lds is not None) == keeps_buffer


@pytest.mark.parametrize("ranges", ["0 32:64, :", "0:32 64, :", "0x20:64, :"])
def test_a_range_with_a_number_too_many_is_refused(ranges):
    with pytest.raises(InputError, match="must be one number"):
        transformations.sliced(GEMM_A, ranges)
