import numpy as np
import pytest

from cktile_engine import Encoding, InputError, TileDistribution, ck
from tests.reference.rows import each_row
from tests.support import heard


@each_row("algebra", op="embed")
def test_embed_matches_ck(row):
    outer, inner = Encoding(**row["outer"]), Encoding(**row["inner"])
    if row["expect"] is None:
        with pytest.raises(InputError):
            ck.make_embed_tile_distribution_encoding(outer, inner)
    else:
        assert ck.make_embed_tile_distribution_encoding(outer, inner).to_dict() == row["expect"]


@each_row("algebra", op="reduce")
def test_reduce_matches_ck_or_warns_that_ck_refuses(row):
    encoding = Encoding(**row["encoding"])
    with heard() as codes:
        reduced = ck.make_reduce_tile_distribution_encoding(encoding, row["dims"])
    if row["expect"] is None:
        assert set(codes) == {"ck-refuses-reduce"}
        assert reduced.p_lengths == encoding.p_lengths
    else:
        assert (reduced.to_dict(), codes) == (row["expect"], [])


@each_row("algebra", op="shuffle")
def test_shuffle_matches_ck(row):
    shuffled = ck.tile_distribution_encoding_shuffle(Encoding(**row["encoding"]), row["order"])
    assert shuffled.to_dict() == row["expect"]


@each_row("algebra", op="y_unpacks")
def test_y_unpacks_match_ck(row):
    if row["expect"] is None:
        with pytest.raises(InputError, match="does not divide"):
            ck.get_y_unpacks_from_x_unpacks(row["y_lengths"], row["x_unpacks"])
    else:
        assert [*ck.get_y_unpacks_from_x_unpacks(row["y_lengths"], row["x_unpacks"])] == row[
            "expect"
        ]


def is_held_alike_by_all_threads(encoding, begins, ends):
    """Whether the same registers of every thread hold exactly this rectangle."""
    ends = np.where(np.equal(ends, -1), encoding.x_lengths, ends)
    if not ((np.array(begins) >= 0) & (begins < ends) & (ends <= encoding.x_lengths)).all():
        return False
    coords = TileDistribution(encoding).coords
    inside = ((coords >= begins) & (coords < ends)).all(axis=-1)
    return (inside == inside[0]).all()


@each_row("algebra", op="slice")
def test_a_slice_is_ck_s_where_that_is_right_and_else_right_with_a_warning_or_refused(row):
    encoding, begins = Encoding(**row["encoding"]), row["begins"]
    if not is_held_alike_by_all_threads(encoding, begins, row["ends"]):
        assert not row.get("faithful")
        with pytest.raises(InputError):
            ck.slice_distribution_from_x(encoding, begins, row["ends"])
        return
    part = ck.slice_distribution_from_x(encoding, begins, row["ends"])
    held = TileDistribution(encoding).coords[:, part.registers]
    assert (held == TileDistribution(part.encoding).coords + begins).all()
    codes = [finding.code for finding in part.findings]
    if row["expect"] is None:
        assert codes == ["ck-refuses-slice"]
    elif not row["faithful"]:
        assert codes == ["ck-slice-differs"]
    else:
        ours = [part.encoding.to_dict(), [*part.y_origins], [*part.y_lengths]]
        assert ours == [row["expect"][key] for key in ("encoding", "y_origins", "y_lengths")]
        assert codes == []
