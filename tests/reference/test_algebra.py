import pytest

from cktile_engine import Encoding, InputError
from cktile_engine.tile.algebra import (
    make_embed_tile_distribution_encoding,
    make_reduce_tile_distribution_encoding,
    tile_distribution_encoding_shuffle,
)
from tests.reference.rows import each_row


@each_row("algebra", op="embed")
def test_embed_matches_ck(row):
    outer, inner = Encoding(**row["outer"]), Encoding(**row["inner"])
    if row["expect"] is None:
        with pytest.raises(InputError):
            make_embed_tile_distribution_encoding(outer, inner)
    else:
        assert make_embed_tile_distribution_encoding(outer, inner).to_dict() == row["expect"]


@each_row("algebra", op="reduce")
def test_reduce_matches_ck(row):
    encoding = Encoding(**row["encoding"])
    reduced = make_reduce_tile_distribution_encoding(encoding, row["dims"])
    assert reduced.p_lengths == encoding.p_lengths
    if row["expect"] is not None:
        assert reduced.to_dict() == row["expect"]


@each_row("algebra", op="shuffle")
def test_shuffle_matches_ck(row):
    shuffled = tile_distribution_encoding_shuffle(Encoding(**row["encoding"]), row["order"])
    assert shuffled.to_dict() == row["expect"]
