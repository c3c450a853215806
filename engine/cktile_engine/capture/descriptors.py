"""A window's chain of transforms as a `TensorDescriptor`, and what that says about its tensor."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import gcd

import msgspec
import numpy as np

from cktile_engine.access.lds_schemes import GlobalSwizzle
from cktile_engine.capture.calls import WindowState
from cktile_engine.capture.ir import NotUnderstood
from cktile_engine.capture.tile_types import Field, Number, TransformType, Vector
from cktile_engine.document import StageSettings
from cktile_engine.document.captured import RUN_TIME_STRIDES
from cktile_engine.findings import InputError
from cktile_engine.layout import DEFAULT_CONTIGUOUS_LENGTH, Layout, Settings, strides_overlap
from cktile_engine.limits import MAX_INDEX
from cktile_engine.tile import transforms
from cktile_engine.tile.descriptor import (
    TensorDescriptor,
    make_naive_tensor_descriptor,
    transform_and_check,
)
from cktile_engine.tile.digits import Ints
from cktile_engine.tile.transforms import UNKNOWN, Embed, Guarantee, Transform, Unmerge

_Numbers = dict[str, tuple[int, ...]]
_MAKERS: dict[str, Callable[[_Numbers], Transform]] = {
    "pass_through": lambda n: transforms.PassThrough(*n["up_lengths"]),
    "embed": lambda n: Embed(n["up_lengths"], n["coefficients"]),
    "unmerge": lambda n: Unmerge(n["up_lengths"]),
    "merge": lambda n: transforms.Merge(n["low_lengths"]),
    "xor_t": lambda n: transforms.Xor(n["up_lengths"]),
    "replicate": lambda n: transforms.Replicate(n["up_lengths"]),
    "insert": lambda n: transforms.Replicate(n["up_lengths"]),
    "freeze": lambda n: transforms.Freeze(*n["low_idx"]),
    "offset": lambda n: transforms.offset(n["up_lengths"][0], n["offset_length"][0]),
    "slice": lambda n: transforms.Slice(n["slice_end"][0], n["slice_begin"][0], n["slice_end"][0]),
    "right_pad": lambda n: transforms.RightPad(n["low_length"][0], n["right_pad_length"][0]),
    "pad": lambda n: _pad(n["up_lengths"][0], n["left_pad_length"][0], n["right_pad_length"][0]),
    "left_pad": lambda n: _pad(n["up_lengths"][0], n["left_pad_length"][0], 0),
}
_LENGTH_IN_MANY_DIMS = 256
_LENGTHS = ("up_lengths", "low_lengths", "low_length", "slice_end")


@dataclass(frozen=True)
class Described:
    descriptor: TensorDescriptor
    guarantee: Guarantee  # that the naive descriptor was made with
    offset: int = 0  # in elements, of a descriptor that was made `with_offset`


def lds_descriptor(state: WindowState) -> Described:
    chain = state.window.chain
    for each in (
        number for t in chain.transforms for _, numbers in t.members for number in numbers
    ):
        if isinstance(each, Field) and each not in state.values:
            raise NotUnderstood("its LDS descriptor has a length or stride that is not a constant")
    return _built(state, DEFAULT_CONTIGUOUS_LENGTH)


def tensor_settings(
    state: WindowState, vector: Vector | None, *, is_direct: bool = False
) -> tuple[StageSettings, tuple[str, ...]]:
    """The strided tensor that a global window lies on, and what had to be assumed about it."""
    window, assumed = state.window, list[str]()
    try:
        along, guarantee, strides, swizzle = _strided(state, assumed, is_direct)
    except NotUnderstood as failure:
        assumed.append(f"the tensor is assumed to be row-major, because {failure}")
        along, guarantee, strides, swizzle = len(window.origin) - 1, UNKNOWN, None, None
    encoding = window.tile.encoding
    origin = tuple(max(each or 0, 0) for each in origin_of(state))  # a run-time one counts as 0
    lengths = np.add(origin, encoding.x_lengths).tolist()
    lengths[along] = max(lengths[along], 0 if strides else DEFAULT_CONTIGUOUS_LENGTH)
    own = StageSettings(
        window.tile.dtype,
        contiguous_dim=None if along == len(encoding.hs) - 1 else along,
        lengths=tuple(lengths) if strides or any(origin) else None,
        origin=origin if any(origin) else None,
        strides=strides,
        vector_stride=1 if strides and strides[along] != 1 else None,
        linear_dims=window.linear_dims,
        swizzle=swizzle and (swizzle.rows, swizzle.packs, swizzle.pack),
    )
    # CK's own vector decides, should the guarantees that we have rebuilt give another.
    for length in (guarantee, *([vector.length] if vector else ())):
        own = msgspec.structs.replace(own, vector_length=length)
        found = Layout(
            encoding, Settings(**msgspec.structs.asdict(own))
        ).traversal.scalar_per_vector
        if vector is None or found == vector.length:
            return own, tuple(assumed)
    raise NotUnderstood(f"its vector of {length} elements cannot be derived from its tensor")


def _strided(
    state: WindowState, assumed: list[str], is_direct: bool
) -> tuple[int, int, tuple[int, ...] | None, GlobalSwizzle | None]:
    """The contiguous dim, its guaranteed vector, the strides unless they are the default, and the
    swizzle of a direct-to-LDS load.

    Run-time lengths are taken to be 4096, or 256 in a tensor of more than two dims. Run-time
    strides are taken to pack the tensor, and a convolution's to be 1.
    """
    window, tile = state.window, state.window.tile.encoding.x_lengths
    is_matrix = len(window.chain.transforms[0].upper) <= 2
    length = DEFAULT_CONTIGUOUS_LENGTH if is_matrix else _LENGTH_IN_MANY_DIMS
    one, other = (_built(state, length * n).descriptor for n in (1, 2))
    start = [extent.start for extent in one.extents]
    strides = one.steps_at(start)
    promised = [x for x, each in enumerate(one.guarantees) if each.stride == 1]
    along = min(promised or range(len(tile)), key=lambda x: (abs(strides[x]) or np.inf, -x))
    given = (n for t in window.chain.transforms for n in dict(t.members).get("coefficients", ()))
    is_constant = strides == other.steps_at(start) and None not in (_value(n, state) for n in given)
    assumed += [RUN_TIME_STRIDES] * (not is_constant)
    index = np.moveaxis(np.indices(tile), 0, -1)
    offsets, swizzle = one.calculate_offset(index + start) - one.offset_at(start), None
    is_strided = (offsets == index @ strides).all()
    if is_direct and not is_strided and (swizzle := _swizzle_in(offsets, along)):
        strides[1 - along] = int(offsets.min(axis=along)[1])
    elif not is_strided:
        assumed.append("the descriptor is not strided, so the strides are those at its origin")
    if window.is_gathered:
        assumed.append("the gathered rows are assumed to be consecutive")
    is_usual = sorted(strides) == [1, DEFAULT_CONTIGUOUS_LENGTH][: len(tile)]
    is_senseless = np.dot(tile, strides) > MAX_INDEX or (
        strides_overlap(tile, strides) and 0 not in strides
    )
    is_open = (
        window.is_gathered or min(strides) < 0 or (not is_constant and (is_usual or is_senseless))
    )
    return along, one.guarantees[along].length, None if is_open else tuple(strides), swizzle


def _swizzle_in(offsets: Ints, along: int) -> GlobalSwizzle | None:
    """Infer a swizzle from a tile's offsets. The first element of each row reveals its XOR key."""
    if offsets.ndim != 2 or len(by_rows := offsets if along else offsets.T) < 2:
        return None
    rows, columns = np.indices(by_rows.shape)
    places = by_rows - rows * by_rows[1].min()
    if not (places[:, 0] > 0).any():
        return None
    period = int((places[:, 0] > 0).argmax())
    pack = int(places[period, 0])
    packs = int(places[:, 0].max()) // pack + 1
    is_xor = (places == columns ^ rows // period % packs * pack).all()
    is_whole = len(by_rows) % (period * packs) == by_rows.shape[1] % (packs * pack) == 0
    return GlobalSwizzle(period, packs, pack) if is_xor and is_whole else None


def origin_of(state: WindowState) -> tuple[int | None, ...]:
    return tuple(_value(each, state) for each in state.window.origin)


def _built(state: WindowState, stand_in: int) -> Described:
    chain = state.window.chain
    first, *others = chain.transforms
    offset, below = 0, Guarantee()
    try:
        if first.kind == "offset" and others:
            offset = _numbers(first, state, stand_in)["offset_length"][0]
            below, (first, *others) = chain.guarantees[first.upper[0]], others
        bottom = _transform(first, state, stand_in)
        if not isinstance(bottom, Embed | Unmerge):
            raise NotUnderstood(f"its descriptor starts with a {first.kind}")
        guarantee, lengths = chain.guarantees[first.upper[-1]], bottom.lengths
        if isinstance(bottom, Unmerge) and guarantee.stride == UNKNOWN:
            length = gcd(below.length, lengths[-1]) if below.length > 0 else UNKNOWN
            guarantee = Guarantee(length, below.stride)
        known = [_value(each, state) for each in dict(first.members).get("coefficients", ())]
        strides = _packed_around(known or [None] * len(lengths), lengths)
        made, visible = make_naive_tensor_descriptor(lengths, strides, *guarantee), first.upper
        for step in _steps(others, first.upper):
            after = sorted(dim for each in step for dim in each.upper)
            after = list(chain.top) if step[-1] is others[-1] else after
            made, _ = transform_and_check(
                made,
                [_transform(each, state, stand_in) for each in step],
                [[visible.index(dim) for dim in each.lower] for each in step],
                [[after.index(dim) for dim in each.upper] for each in step],
            )
            visible = tuple(after)
    except (InputError, ValueError, KeyError) as failure:
        raise NotUnderstood(f"its descriptor cannot be rebuilt ({failure})") from None
    return Described(made, guarantee, offset)


def _steps(chain: list[TransformType], visible: tuple[int, ...]) -> Iterator[list[TransformType]]:
    """Each `transform_tensor_descriptor` takes all the dims that the one before it made."""
    step: list[TransformType] = []
    for each in chain:
        if not set(each.lower) <= set(visible):
            yield step
            step, visible = [], tuple(dim for made in step for dim in made.upper)
        step.append(each)
    yield from [step] * bool(step)


def _transform(kind: TransformType, state: WindowState, stand_in: int) -> Transform:
    maker = _MAKERS.get(kind.kind.partition("_v")[0])
    if maker is None:
        raise NotUnderstood(f"its descriptor has an unsupported transform, {kind.kind}")
    return maker(_numbers(kind, state, stand_in))


def _numbers(kind: TransformType, state: WindowState, stand_in: int) -> _Numbers:
    def known_or(number: Number, default: int) -> int:
        return default if (value := _value(number, state)) is None else value

    return {
        name: tuple(
            known_or(each, stand_in if name in _LENGTHS else int(name == "coefficients"))
            for each in numbers
        )
        for name, numbers in kind.members
    }


def _packed_around(known: list[int | None], lengths: Sequence[int]) -> tuple[int, ...]:
    """Fill in the unknown strides so that the tensor is packed around the known ones."""
    strides = {x: stride for x, stride in enumerate(known) if stride is not None}
    for x in reversed(range(len(known))):
        if x not in strides:
            strides[x] = max([1, *(stride * lengths[at] for at, stride in strides.items())])
    return tuple(strides[x] for x in range(len(known)))


def _value(number: Number, state: WindowState) -> int | None:
    return state.values.get(number) if isinstance(number, Field) else number


def _pad(padded: int, left: int, right: int) -> Transform:
    return transforms.Pad(padded - left - right, left, right)
