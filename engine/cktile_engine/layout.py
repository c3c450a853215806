"""A `Layout` is an encoding with everything else that decides what a kernel does with it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import gcd
from operator import mul

import msgspec
import numpy as np

from cktile_engine import limits
from cktile_engine.access.accesses import Accesses
from cktile_engine.access.lds_schemes import GlobalSwizzle
from cktile_engine.access.lowering import as_compiled, lower
from cktile_engine.access.transfer import Buffer, Transfer, covering_origins, fits_in
from cktile_engine.findings import InputError
from cktile_engine.hardware.dtypes import DataType, get_dtype
from cktile_engine.hardware.memory_instructions import Operation, Space
from cktile_engine.hardware.targets import REGISTER_BYTES, Target, get_target
from cktile_engine.tile.descriptor import (
    TensorDescriptor,
    make_naive_tensor_descriptor,
    make_naive_tensor_descriptor_packed,
    pad_tensor_descriptor,
    transpose_tensor_descriptor,
)
from cktile_engine.tile.digits import Ints, memory_order, packed_strides
from cktile_engine.tile.distribution import TileDistribution
from cktile_engine.tile.encoding import Encoding
from cktile_engine.tile.placement import Placement
from cktile_engine.tile.transforms import UNKNOWN, Guarantee
from cktile_engine.tile.traversal import Order, Traversal
from cktile_engine.wording import count, point, shape

DEFAULT_CONTIGUOUS_LENGTH = 4096


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What the user chose. `None` stands for the default, which depends on the tile."""

    dtype: str = "fp16"
    target: str = "gfx942"
    order: Order = Order.SNAKE
    contiguous_dim: int | None = None
    lengths: tuple[int, ...] | None = None
    strides: tuple[int, ...] | None = None
    origin: tuple[int, ...] | None = None
    vector_length: int | None = None
    vector_stride: int | None = None
    pad: bool = False
    lds_strides: tuple[int, ...] | None = None
    linear_dims: tuple[int, ...] | None = None  # 0 or 1 per X dim, for a `tile_window_linear`
    swizzle: tuple[int, int, int] | None = None  # rows, packs and pack of a `GlobalSwizzle`

    def without_tensor(self) -> "Settings":
        """The settings without those that depend on the tile's rank."""
        return Settings(self.dtype, self.target, self.order)


@dataclass(frozen=True)
class Tensor:
    """The global tensor and the window's origin on it, in elements."""

    lengths: tuple[int, ...]
    strides: tuple[int, ...]
    origin: tuple[int, ...]
    contiguous_dim: int
    vector_length: int
    vector_stride: int
    vector_length_assumed: bool
    pad: bool

    @cached_property
    def descriptor(self) -> TensorDescriptor:
        stored = memory_order(len(self.lengths), self.contiguous_dim)
        naive = make_naive_tensor_descriptor(
            [self.lengths[x] for x in stored],
            [self.strides[x] for x in stored],
            self.vector_length,
            self.vector_stride,
        )
        return naive if stored == sorted(stored) else transpose_tensor_descriptor(naive, stored)

    @property
    def origin_offset(self) -> int:
        return sum(map(mul, self.origin, self.strides))

    @property
    def other_strides(self) -> list[int]:
        return [stride for x, stride in enumerate(self.strides) if x != self.contiguous_dim]


@dataclass(frozen=True)
class Layout:
    """
    >>> rows = Encoding([], [[8], [8, 16]], [[1, 2]], [[0, 0]], [2], [1])
    >>> Layout(rows).traversal.scalar_per_vector
    8
    >>> Layout(rows, Settings(contiguous_dim=0)).traversal.scalar_per_vector
    1
    """

    encoding: Encoding
    settings: Settings = Settings()  # noqa: RUF009 (frozen)
    lds: TensorDescriptor | None = field(default=None, hash=False)  # in place of the LDS strides
    lds_problem: str = ""  # why the chosen buffer cannot be used; nothing is then said about LDS
    instruction: str | None = field(default=None, kw_only=True)
    """The instruction that a compiler chose for the global load or store, if known."""

    def __post_init__(self) -> None:
        # Fail here rather than at first use; none of these allocates.
        _ = self.target, self.placement, self.lds_problem or self.lds_descriptor

    def require_lds(self) -> None:
        if self.lds_problem:
            raise InputError(self.lds_problem)

    @cached_property
    def dtype(self) -> DataType:
        return get_dtype(self.settings.dtype)

    @cached_property
    def target(self) -> Target:
        return get_target(self.settings.target)

    @cached_property
    def distribution(self) -> TileDistribution:
        return TileDistribution(self.encoding)

    @cached_property
    def tensor(self) -> Tensor:
        return _settle_tensor(self.distribution.encoding.x_lengths, self.dtype, self.settings)

    @property
    def swizzle(self) -> GlobalSwizzle | None:
        return GlobalSwizzle(*self.settings.swizzle) if self.settings.swizzle else None

    @cached_property
    def fetched_elements(self) -> Ints:
        """The elements that each register fetches: the distribution's, after any global swizzle."""
        if self.swizzle is None:
            return self.distribution.elements
        tile = make_naive_tensor_descriptor_packed(self.encoding.x_lengths)
        swizzled = self.swizzle.applied_to(tile, self.tensor.contiguous_dim)
        return swizzled.calculate_offset(self.distribution.coords)

    @cached_property
    def global_transfer(self) -> Transfer:
        descriptor, order = self.tensor.descriptor, self.settings.order
        if self.tensor.pad:
            descriptor = pad_tensor_descriptor(descriptor, self.encoding.x_lengths)
        if self.swizzle:
            _require_whole_periods(self.swizzle, descriptor, self)
            descriptor = self.swizzle.applied_to(descriptor, self.tensor.contiguous_dim)
        buffer = Buffer(Space.GLOBAL, descriptor, self.dtype)
        origins = np.array([self.tensor.origin], np.int64)
        if (flags := self.settings.linear_dims) is None:
            return Transfer(Operation.LOAD, self.distribution, buffer, origins, order)
        if not set(flags) <= {0, 1}:
            raise InputError(f"the linear dims must be a 0 or 1 for each X dim, not {point(flags)}")
        linear = tuple(map(bool, flags))
        return Transfer(Operation.LOAD, self.distribution, buffer, origins, Order.ROW_MAJOR, linear)

    @cached_property
    def loads(self) -> Accesses:
        return as_compiled(lower(self.global_transfer, self.target), self.instruction)

    @cached_property
    def stores(self) -> Accesses:
        transfer = replace(self.global_transfer, operation=Operation.STORE)
        return as_compiled(lower(transfer, self.target), self.instruction)

    @cached_property
    def lds_writes(self) -> Accesses:
        return self._lds_accesses(Operation.STORE, self)

    def lds_reads(self, reader: "Layout | None" = None) -> Accesses:
        """The reader's accesses. A smaller tile is moved over the whole buffer, as in a GEMM."""
        return self._lds_accesses(Operation.LOAD, reader or self)

    def _lds_accesses(self, operation: Operation, user: "Layout") -> Accesses:
        origins = covering_origins(self.encoding.x_lengths, user.encoding)
        order = user.settings.order
        transfer = Transfer(operation, user.distribution, self.lds_buffer, origins, order)
        return lower(transfer, self.target)

    @property
    def placement(self) -> Placement:
        return self.global_transfer.placement

    @property
    def traversal(self) -> Traversal:
        return self.placement.traversal

    @cached_property
    def lds_strides(self) -> tuple[int, ...]:
        tile = self.encoding.x_lengths
        packed = _packed_along(tile, self.tensor.contiguous_dim)
        strides = _per_dim("LDS strides", self.settings.lds_strides, packed, least=1)
        if strides_overlap(tile, strides):
            raise InputError(f"the LDS strides {point(strides)} make the tile's elements overlap")
        return strides

    @cached_property
    def lds_descriptor(self) -> TensorDescriptor:
        self.require_lds()
        tile = self.encoding.x_lengths
        if self.lds is None:
            return make_naive_tensor_descriptor(tile, self.lds_strides)
        if not fits_in(tile, self.lds.lengths):
            raise InputError(
                f"the {shape(tile)} tile does not fit the {shape(self.lds.lengths)} LDS descriptor"
            )
        if self.lds.element_space_size > limits.MAX_OFFSET:
            raise InputError("the LDS descriptor's offsets are over the limit of 2^56")
        return self.lds

    @cached_property
    def lds_buffer(self) -> Buffer:
        """The LDS buffer.

        Plain strides are assumed to guarantee the longest possible vector.
        """
        descriptor, widest = self.lds_descriptor, self.dtype.widest_vector
        if self.lds is None:
            strides = self.lds_strides
            lengths = (gcd(widest, *strides[:x], *strides[x + 1 :]) for x in range(len(strides)))
            descriptor = replace(descriptor, guarantees=tuple(map(Guarantee, lengths, strides)))
        return Buffer(Space.LDS, descriptor, self.dtype)

    @property
    def vector_bytes(self) -> int:
        return self.global_transfer.vector_bytes

    @property
    def instruction_bytes(self) -> int:
        """What one lane moves in one instruction of the global load."""
        return self.loads.bytes_per_lane

    @property
    def num_vgprs(self) -> int:
        """The 32-bit registers that one thread's elements fill."""
        return -(-self.dtype.bits * self.encoding.thread_buffer_size // (8 * REGISTER_BYTES))


def strides_overlap(lengths: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether some dim steps into what the dims of smaller stride span."""
    reach = 1
    for stride, length in sorted(zip(strides, lengths, strict=True)):
        if length > 1 and stride < reach:
            return True
        reach += (length - 1) * stride
    return False


def _settle_tensor(tile: tuple[int, ...], dtype: DataType, settings: Settings) -> Tensor:
    along = len(tile) - 1 if settings.contiguous_dim is None else settings.contiguous_dim
    if not 0 <= along < len(tile):
        raise InputError(
            f"the contiguous dim is {along}, but the tile has {count(len(tile), 'X dim')}, "
            "counted from 0"
        )
    default_lengths = list(tile)
    default_lengths[along] *= -(-DEFAULT_CONTIGUOUS_LENGTH // tile[along])
    lengths = _per_dim("lengths", settings.lengths, default_lengths, least=1)
    strides = _per_dim("strides", settings.strides, _packed_along(lengths, along), least=0)
    origin = _per_dim("origin", settings.origin, [0] * len(tile), least=-limits.MAX_INDEX)
    reaches = zip(lengths, tile, origin, strides, strict=True)
    if sum((n + t + abs(start)) * stride for n, t, start, stride in reaches) > limits.MAX_OFFSET:
        raise InputError("the tensor's offsets are over the limit of 2^56")
    others = [stride for x, stride in enumerate(strides) if x != along]
    widest = gcd(dtype.widest_vector, lengths[along], origin[along], *others)
    return Tensor(
        lengths,
        strides,
        origin,
        along,
        _guarantee("vector length", settings.vector_length, widest),
        _guarantee("vector stride", settings.vector_stride, strides[along]),
        vector_length_assumed=settings.vector_length is None,
        pad=settings.pad,
    )


def _require_whole_periods(
    swizzle: GlobalSwizzle, tensor: TensorDescriptor, layout: Layout
) -> None:
    """Require whole swizzle periods, so that the swizzle permutes every tile in the same way."""
    tile, along = layout.encoding.x_lengths, layout.tensor.contiguous_dim
    if len(tile) != 2 or min(swizzle) < 1 or swizzle.packs.bit_count() != 1:
        raise InputError(
            "a swizzle is for a tile of 2 X dims, and is three positive numbers: the rows that "
            "share a key, a power of two of packs, and the length of a pack"
        )
    for x in (0, 1):
        period = swizzle.packs * (swizzle.pack if x == along else swizzle.rows)
        if any(each[x] % period for each in (tile, tensor.lengths, layout.tensor.origin)):
            raise InputError(
                f"the swizzle repeats every {period} elements along X{x}, "
                "so the tile, the tensor and the origin must be multiples of that"
            )


def _per_dim(
    what: str, given: Sequence[int] | None, default: Sequence[int], least: int
) -> tuple[int, ...]:
    if given is None:
        return tuple(default)
    if len(given) != len(default):
        raise InputError(
            f"the tile has {count(len(default), 'X dim')}, so the {what} must be "
            f"{count(len(default), 'number')}, not {len(given)}"
        )
    for number in given:
        if not least <= number <= limits.MAX_INDEX:
            raise InputError(f"the {what} must lie in {least} to {limits.MAX_INDEX}, not {number}")
    return tuple(given)


def _guarantee(what: str, given: int | None, default: int) -> int:
    if given is not None and given != UNKNOWN and not 1 <= given <= limits.MAX_INDEX:
        raise InputError(
            f"the {what} must lie in 1 to {limits.MAX_INDEX}, or be -1 for none, not {given}"
        )
    return default if given is None else given


def _packed_along(lengths: Sequence[int], contiguous_dim: int) -> list[int]:
    stored = memory_order(len(lengths), contiguous_dim)
    strides = packed_strides([lengths[x] for x in stored])
    return [strides[stored.index(x)] for x in range(len(lengths))]
