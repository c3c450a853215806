"""Edits that a user could make, at random."""

import random
from math import prod

from cktile_engine.editing.draft import edited
from cktile_engine.editing.edits import (
    NEW_WAVE,
    Add,
    AddX,
    Edit,
    Merge,
    Move,
    Release,
    Remove,
    RemoveX,
    Rename,
    Resize,
    Split,
    dims_in,
    rows_of,
)
from cktile_engine.findings import InputError
from cktile_engine.tile.encoding import Encoding

# Threads × registers, elements, X dims and dims: a long run of edits must stay quick to draw.
_BOUNDS = (1 << 15, 1 << 15, 4, 14)


def random_edit(encoding: Encoding, rng: random.Random) -> Edit:
    """One that `edited` accepts, and that does not let the layout grow without bound."""
    while True:
        edit = any_edit(encoding, rng)
        try:
            after = edited(encoding, edit)
        except InputError:
            continue
        bounds = zip(_sizes(after), _sizes(encoding), _BOUNDS, strict=True)
        if all(now <= max(before, bound) for now, before, bound in bounds):
            return edit


def any_edit(encoding: Encoding, rng: random.Random) -> Edit:
    """It may be one that is refused."""
    dim = rng.choice(list(encoding.dims))
    rows = rows_of(encoding)
    owners = [*(row for row in rows if row.is_owner), NEW_WAVE]
    home, owner = rng.choice([row for row in rows if not row.is_owner]), rng.choice(owners)
    length = encoding.length_of(dim)
    uses = [index for index, claim in enumerate(encoding.claims) if claim.dim == dim]

    def place(row):
        return rng.randint(0, len(dims_in(encoding, row)))

    weighted = {
        Move(dim, home, place(home)): 4,
        Move(dim, owner, place(owner), rng.choice([None, *uses])): 6,
        Release(rng.randrange(max(len(encoding.claims), 1))): 1,
        Split(dim, rng.choice([n for n in range(2, length) if length % n == 0] or [1])): 3,
        Merge(dim): 3,
        Resize(dim, rng.choice([1, 2, 3, 4, 8, 16])): 3,
        Rename(dim, f"Dim{rng.getrandbits(32):x}"): 1,
        Add(home, place(home), rng.choice([1, 2, 3, 4]), rng.choice([None, *owners])): 2,
        Remove(dim): 1,
        AddX(rng.randint(0, len(encoding.hs))): 0.5,
        RemoveX(rng.randrange(len(encoding.hs))): 0.5,
    }
    return rng.choices(list(weighted), list(weighted.values()))[0]


def _sizes(encoding: Encoding) -> tuple[int, ...]:
    slots = encoding.num_threads * encoding.thread_buffer_size
    return slots, prod(encoding.x_lengths), len(encoding.hs), len(encoding.dims)
