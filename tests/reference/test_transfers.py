import numpy as np

from cktile_engine import Encoding, TileDistribution, ck
from tests.reference.rows import assert_array, descriptor_of, each_row
from tests.support import heard

FIRST_VALUE = 100_000


@each_row("transfers")
def test_transfer_matches_ck_and_is_warned_about_if_it_goes_wrong(row):
    expect, descriptor = row["expect"], descriptor_of(row["tensor"])
    distribution = TileDistribution(Encoding(**row["encoding"]))
    tile = distribution.encoding.x_lengths
    memory = np.arange(1, descriptor.element_space_size + 1, dtype=np.int32)
    view = ck.make_tensor_view(memory, descriptor, "atomic_add", outside=-1)
    if row["pad"]:
        view = ck.pad_tensor_view(view, tile, row["pad"])
    place = view, tile, row["origin"], distribution
    if row["window"] == "tile_window":
        window = ck.make_tile_window(*place)
    else:
        window = ck.make_tile_window_linear(*place, linear_dims=row["linear_dims"])
    for step in row["moves"]:
        ck.move_tile_window(window, step)
    assert window.placement.traversal.scalar_per_vector == expect["scalar_per_vector"]
    assert [*view.descriptor.lengths] == expect["view_lengths"]
    assert descriptor.element_space_size == expect["element_space_size"]

    with heard() as codes:
        if row["op"] == "load":
            loaded = ck.load_tile(window).thread_buffer
        else:
            values = FIRST_VALUE + np.arange(distribution.elements.size)
            values = values.reshape(distribution.elements.shape)
            tensor = ck.make_static_distributed_tensor(np.int32, distribution, values)
            getattr(ck, f"{row['op']}_tile")(window, tensor)
    if row["op"] == "load":
        assert_array(loaded, expect, "buffers")
        index = distribution.coords + window.origin
        inside = ((index >= 0) & (index < descriptor.lengths)).all(axis=-1)
        meant = np.where(inside, descriptor.calculate_offset(index) + 1, 0)
        went_wrong = (loaded != meant).any()
        assert bool(set(codes) - {"false-alignment-guarantee", "odd-vector"}) == went_wrong
    else:
        assert_array(memory, expect, "memory")
        assert window.placement.stray_offsets.tolist() == expect["stray_offsets"]
        assert codes or not expect["stray_offsets"]
