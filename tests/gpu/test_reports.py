import json

import msgspec
import pytest

from benchmarks.random_cases import random_case
from cktile_engine import InputError
from cktile_gpu import LayoutSpec, read_report
from cktile_gpu.isa import occupancy
from tests.gpu.faults import faulty_worker
from tests.gpu.test_operations import SWIZZLED
from tests.support import needs_compiler


def test_a_spec_survives_json_and_builds_the_same_placement():
    for seed in range(100):
        case, _ = random_case(seed)
        spec = LayoutSpec.of(case)
        back = msgspec.json.decode(msgspec.json.encode(spec), type=LayoutSpec)
        built = back.build_case()
        assert back == spec == LayoutSpec.of(built)
        for old, new in (
            (case.placements[-1], built.placements[-1]),
            (case.lds_write, built.lds_write),
        ):
            assert (old.accessed_offsets == new.accessed_offsets).all()
            assert (old.bounds == new.bounds).all()


@pytest.fixture(scope="module")
def failed():
    with pytest.MonkeyPatch.context() as patch, faulty_worker("no xor") as worker:
        patch.setenv("CKTILE_CACHE_DIR", "")
        return worker.verify(SWIZZLED, "host")


@needs_compiler
def test_a_report_is_read_back_with_its_buffer_and_reader(failed):
    report = read_report(b"\xef\xbb\xbf" + msgspec.json.encode(failed))
    assert report == failed
    assert report.layout.build_case() == SWIZZLED


@needs_compiler
@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        ("type", "Device", "Invalid value"),
        ("ops", [], "length >= 1"),
        ("elements", [4096], "outside its layout"),
        ("observed.0.slots.0", 4096, "outside its layout"),
        ("observed.0.found", [], "outside its layout"),
        ("layout.encoding.hs", "8", "hs is not valid"),
        ("layout.encoding.ys_major", [9, 9], "Y0 has major 9"),
        ("layout.settings.target", "gfx1", "unknown target"),
        ("layout.moves", [[1]], "a move is 2"),
        ("layout.lds.guarantees", [], "one guarantee"),
        ("layout.lds.steps.1.0.kind", "system()", "no transform"),
        ("layout.lds.steps.1.0.constants.lengths", 3, "no transform"),
        ("layout.lds.steps.1.0.constants.lengths", [0, 0], "length under 1"),
        ("layout.lds.steps.1.0.lower", [7, 8], "each of 4 dims"),
    ],
)
def test_a_damaged_report_is_refused(failed, path, value, words):
    fields = inner = json.loads(msgspec.json.encode(failed))
    *outer, last = (int(key) if key.isdigit() else key for key in path.split("."))
    for key in outer:
        inner = inner[key]
    inner[last] = value
    with pytest.raises(InputError, match=f"not a report from verify.*{words}"):
        read_report(json.dumps(fields).encode())


@pytest.mark.parametrize("data", [b"", b"\xff\xfe", b"[]", b'{"passed": true}', b"[" * 9999])
def test_other_text_is_no_report(data):
    with pytest.raises(InputError, match="not a report"):
        read_report(data)


@pytest.mark.parametrize(
    ("arch", "registers", "threads", "lds", "waves", "limit"),
    [
        # The first four are LLVM's own figures.
        ("gfx908", 100, 64, 0, 2, "registers"),
        ("gfx942", 100, 64, 0, 4, "registers"),
        ("gfx1100", 100, 32, 0, 12, "registers"),
        ("gfx942", 170, 64, 0, 2, "registers"),
        ("gfx942", 16, 256, 0, 8, "wave slots"),
        ("gfx942", 16, 256, 32 << 10, 2, "LDS"),
        ("gfx942", 16, 768, 0, 6, "block size"),
        ("gfx942", 170, 1024, 0, 0, "registers"),
        ("gfx1100", 16, 256, 96 << 10, 0, "LDS"),
    ],
)
def test_occupancy_names_what_limits_it(arch, registers, threads, lds, waves, limit):
    found = occupancy(arch, registers, threads, lds)
    assert (found.waves_per_simd, found.limit) == (waves, limit)
