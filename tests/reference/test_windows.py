import pytest

from cktile_engine import Encoding, Order, TileDistribution
from cktile_engine.tile.placement import Placement
from cktile_engine.tile.traversal import y_guarantees
from tests.reference.rows import assert_array, descriptor_of, each_row

VECTOR = ("vector_dim_y", "scalar_per_vector", "num_access")


@each_row("windows")
@pytest.mark.parametrize("order", Order)
def test_window_matches_ck(row, order):
    encoding, descriptor = Encoding(**row["encoding"]), descriptor_of(row["tensor"])
    window = Placement(descriptor, tuple(row["origin"]), TileDistribution(encoding), order)
    newer = row["ck2025"]
    # Packed views follow CK of 2025 in either order.
    vector = newer if order is Order.ROW_MAJOR or row["tensor"].get("packed") else row
    assert [getattr(window.traversal, name) for name in VECTOR] == [vector[n] for n in VECTOR]
    lengths, strides = zip(*y_guarantees(encoding, descriptor.guarantees), strict=True)
    assert [*lengths] == vector["ys_vector_lengths"]
    assert [*strides] == vector["ys_vector_strides"]

    access_ys = window.traversal.access_ys.tolist()
    if order is Order.ROW_MAJOR:
        assert access_ys == newer["access_ys"]
        assert_array(window.offsets, newer, "offsets")
    elif all(row[name] == vector[name] for name in VECTOR):
        assert access_ys == row["access_ys"]
        assert_array(window.offsets, row, "offsets")
    else:
        # No CK walks this vector in a snake, but the accesses are those of 2025, reordered.
        turns = [access_ys.index(start) for start in newer["access_ys"]]
        assert_array(window.offsets[:, turns], newer, "offsets")
