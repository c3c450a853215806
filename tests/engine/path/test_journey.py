"""One element's way along a path, against places worked out by hand."""

import numpy as np
import pytest

from cktile_engine import InputError, resolve_path
from cktile_engine.path.journey import Spot, journey
from cktile_viz.gallery import gallery_document

GEMM = resolve_path(gallery_document("gemm-path")).path


def test_an_element_of_a_becomes_a_row_of_c():
    stops = journey(GEMM, Spot("A load", (4, 8)))
    # Rows 4 and 5 share line 2 of 128 bytes, in which the XOR moves pack 1 to 1 ^ 2.
    assert stops["A write"].addresses.tolist() == [2 * 128 + (1 ^ 2) * 16]
    # The MFMA has row 4, k 8-15 in lane 36, and both waves along N read it.
    assert stops["A read"].threads.tolist() == [36, 64 + 36]
    assert np.argwhere(stops["multiply"].elements).tolist() == [[4, n] for n in range(128)]
    assert not any(name.startswith("B") for name in stops)
    assert not any(stop.is_wrong for stop in stops.values())


def test_an_element_of_c_comes_from_a_row_of_a_and_one_of_b():
    stops = journey(GEMM, Spot("multiply", (70, 100)))
    for name, row in (("A load", 70), ("B load", 100)):
        assert np.argwhere(stops[name].elements).tolist() == [[row, k] for k in range(32)]
    # Slices are 64 × 64, two to a row.
    assert stops["C slice"].spot == Spot("C slice", (6, 36), 3)
    assert stops["C store"].spot.element == (6, 36)


def test_through_a_transposed_view_the_coordinates_change_places():
    path = resolve_path(gallery_document("transpose-path")).path
    first, *_, last = journey(path, Spot("load", (3, 5))).values()
    assert (first.spot.element, last.spot.element) == ((3, 5), (5, 3))


def test_on_a_wrong_link_it_shows_what_really_arrives():
    path = resolve_path(gallery_document("mistake-path")).path
    first = path.arrival("A read").first
    stops = journey(path, Spot("A read", first.wanted))
    assert (stops["A read"].is_wrong, stops["A load"].spot.element) == (True, first.got)


def test_a_window_that_is_not_there_is_refused():
    with pytest.raises(InputError, match="1 window"):
        journey(GEMM, Spot("A load", (0, 0), 1))
