import numpy as np

from cktile_engine import Encoding, TileDistribution, check_encoding
from cktile_engine.ck import EncodingDetail
from tests.reference.rows import assert_array, each_row, plain

FIELDS = (
    "x_lengths",
    "p_lengths",
    "y_lengths",
    "thread_buffer_size",
    "span_lengths",
)


@each_row("distributions")
def test_distribution_matches_ck(row):
    encoding = Encoding(**row["encoding"])
    assert {name: plain(getattr(encoding, name)) for name in FIELDS} == {n: row[n] for n in FIELDS}
    detail = EncodingDetail(encoding)
    assert plain(detail.ps_over_rs_derivative) == row["ps_over_rs_derivative"]
    assert plain(detail.does_p_own_r) == row["does_p_own_r"]
    distribution = TileDistribution(encoding)
    assert_array(distribution.coords, row, "coords")

    codes = {finding.code for finding in check_encoding(encoding)}
    assert ("too-many-p" in codes) == ("adaptor_only" in row)
    assert bool(codes - {"too-many-p"}) == ("malformed" in row)

    # The inverse lists every register once, under the element that CK says it holds.
    held = ~distribution.holes
    slots = distribution.first_slots[held][:, None] + distribution.replica_steps
    coords = distribution.coords.reshape(-1, len(encoding.hs))
    assert sorted(slots.ravel().tolist()) == list(range(len(coords)))
    assert (coords[slots] == np.argwhere(held)[:, None]).all()
