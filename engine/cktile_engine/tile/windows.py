"""CK's three kinds of `tile_window`, running all threads at once on numpy memory.

They do what CK does, even where that is wrong, and then raise a `FindingWarning` that says so.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cktile_engine.findings import Finding, InputError, announce, warning, worst_first
from cktile_engine.hardware.memory_instructions import direct_lane_bytes
from cktile_engine.tile.digits import Ints, Mask
from cktile_engine.tile.distributed_tensor import (
    StaticDistributedTensor,
    make_static_distributed_tensor,
)
from cktile_engine.tile.distribution import TileDistribution
from cktile_engine.tile.hazards import check_placement, check_store, check_update, check_vector
from cktile_engine.tile.placement import Placement
from cktile_engine.tile.transforms import Guarantee
from cktile_engine.tile.traversal import Order, y_guarantees
from cktile_engine.tile.validation import check_encoding
from cktile_engine.tile.view import Array, MemoryOperation, TensorView
from cktile_engine.wording import count, point, shape

_START = 0, 0, 0


@dataclass(eq=False)
class TileWindowWithStaticLengths:
    view: TensorView
    lengths: tuple[int, ...]
    origin: tuple[int, ...]

    def __post_init__(self) -> None:
        self.lengths = self._per_dim("lengths", self.lengths)
        self.set_window_origin(self.origin)

    def get_num_of_dimension(self) -> int:
        return len(self.view.descriptor.lengths)

    def get_bottom_tensor_view(self) -> TensorView:
        return self.view

    def get_window_lengths(self) -> tuple[int, ...]:
        return self.lengths

    def get_window_origin(self) -> tuple[int, ...]:
        return self.origin

    def set_window_origin(self, origin: Sequence[int]) -> None:
        self.origin = self._per_dim("origin", origin)

    def move(self, step: Sequence[int]) -> None:
        self.set_window_origin(np.add(self.origin, self._per_dim("step", step)).tolist())

    def set_bottom_tensor_view_data_ptr(self, memory: Array) -> None:
        self.view = replace(self.view, memory=memory)

    def _per_dim(self, what: str, numbers: Sequence[int]) -> tuple[int, ...]:
        given, rank = np.asarray(numbers), self.get_num_of_dimension()
        if given.shape != (rank,) or given.dtype.kind not in "iu":
            raise InputError(f"the {what} must be {count(rank, 'whole number')}, not {numbers}")
        return tuple(map(int, numbers))


@dataclass(eq=False)
class TileWindowWithStaticDistribution(TileWindowWithStaticLengths):
    distribution: TileDistribution
    order: Order = Order.SNAKE

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lengths != (tile := self.placement.distribution.encoding.x_lengths):
            message = f"The window is {shape(self.lengths)}, but its distribution {shape(tile)}"
            fix = "CK does not compare them, and moves what the distribution covers."
            announce([warning("window-lengths-differ", message, fix=fix)])

    @property
    def placement(self) -> Placement:
        return Placement(self.view.descriptor, self.origin, self.distribution, self.order)

    def findings(self) -> tuple[Finding, ...]:
        """All findings for the window where it stands, such as why its vector is narrow."""
        placement = self.placement
        n_bytes = placement.traversal.scalar_per_vector * self.view.memory.itemsize
        vector = check_vector(placement, n_bytes)
        return worst_first(
            [*check_encoding(self.distribution.encoding), *check_placement(placement), *vector]
        )

    def get_tile_distribution(self) -> TileDistribution:
        return self.distribution

    def get_num_of_access(self) -> int:
        return self.placement.traversal.num_access

    def get_window_adaptor_ys_safe_vector_length_strides(self) -> tuple[Guarantee, ...]:
        return y_guarantees(self.distribution.encoding, self.view.descriptor.guarantees)

    def load(
        self, into: StaticDistributedTensor | None = None, *, oob_conditional_check: bool = True
    ) -> StaticDistributedTensor:
        """Load the window into a distributed tensor. Masked elements are 0."""
        into = into or make_static_distributed_tensor(self.view.memory.dtype, self.distribution)
        self._require_fitting(into).initialize(0)
        self._read(into, oob_conditional_check)
        return into

    def load_raw(
        self, into: StaticDistributedTensor, *, oob_conditional_check: bool = True
    ) -> None:
        """Load into an existing tensor. Masked elements keep what their registers held."""
        traversal, encoding = self.placement.traversal, self.distribution.encoding
        if (traversal.registers[:, 0] % traversal.scalar_per_vector).any():
            name = encoding.labels[encoding.ys[traversal.vector_dim_y]]
            raise InputError(
                f"a raw load needs each vector in aligned, adjacent registers, which CK asserts; "
                f"make {name} the last Y"
            )
        self._read(self._require_fitting(into), oob_conditional_check)

    def async_load(
        self, lds: TileWindowWithStaticLengths, *, oob_conditional_check: bool = True
    ) -> None:
        """Load directly into an LDS window of the tile's shape, at its origin.

        Masked elements are 0.

        A window of issues × waves × lanes is taken as `async_load_raw` takes it.
        """
        vectors, tile = self._vectors(oob_conditional_check), self.distribution.encoding.x_lengths
        lanes = self.distribution.encoding.num_lanes
        if len(lds.lengths) == len(_START) and lds.lengths != tile:
            place_in_lds(vectors, lanes, lds.view, lds.origin)
        elif len(lds.lengths) == len(tile):
            starts = self.distribution.coords_of(self.placement.traversal.registers[:, 0])
            described = lds.view.descriptor.calculate_offset(starts + lds.origin)
            _place_from_first_lanes(vectors, lanes, lds.view, described)
        else:
            raise InputError(f"the LDS window must be {shape(tile)}, or issues × waves × lanes")

    def async_load_raw(self, lds: TileWindowWithStaticLengths) -> None:
        """Load into an LDS window of issues × waves × lanes. CK's raw form ignores the padding."""
        lanes = self.distribution.encoding.num_lanes
        place_in_lds(self._vectors(is_checked=False), lanes, lds.view, lds.origin)

    def _vectors(self, is_checked: bool) -> Array:
        loaded = self.load(oob_conditional_check=is_checked).thread_buffer
        return loaded[:, self.placement.traversal.registers]

    def store(self, tensor: StaticDistributedTensor, *, oob_conditional_check: bool = True) -> None:
        """Store a distributed tensor.

        If replicas differ, the last thread wins; on a GPU any may.
        """
        self._write(tensor, oob_conditional_check, add=False)

    def store_raw(self, tensor: StaticDistributedTensor) -> None:
        self.store(tensor)

    def update(
        self, tensor: StaticDistributedTensor, *, oob_conditional_check: bool = True
    ) -> None:
        announce(check_update(self.placement, self.view))
        self._write(tensor, oob_conditional_check, self.view.operation is not MemoryOperation.SET)

    update_raw = update

    def _read(self, into: StaticDistributedTensor, is_checked: bool) -> None:
        if into.distribution != self.distribution:
            message = "The tensor's distribution is not the window's, so elements are misplaced"
            announce([warning("distribution-differs", message, fix="Give both the same one.")])
        placement, made = self._accesses(is_checked)
        np.copyto(into.thread_buffer, self.view.read(placement.accessed_offsets), where=made)

    def _write(self, tensor: StaticDistributedTensor, is_checked: bool, add: bool) -> None:
        if self._require_fitting(tensor).distribution != self.distribution:
            raise InputError("the tensor's distribution is not the window's")
        placement, made = self._accesses(is_checked)
        announce(check_store(placement))
        turns = placement.traversal.registers.ravel()
        made, offsets = made[:, turns], placement.accessed_offsets[:, turns]
        self.view.write(offsets[made], tensor.thread_buffer[:, turns][made], add=add)

    def _accesses(self, is_checked: bool) -> tuple[Placement, Mask]:
        placement = self.placement
        announce(self.findings())
        valid = placement.valid[:, placement.traversal.access_of_register]
        if not (is_checked or valid.all()):
            message = "The padding is not checked, so what it should mask is read or written"
            announce([warning("padding-ignored", message, fix="Use the checked form at the edge.")])
        return placement, valid | (not is_checked)

    def _require_fitting(self, tensor: StaticDistributedTensor) -> StaticDistributedTensor:
        if not isinstance(tensor, StaticDistributedTensor):
            raise InputError(
                "a window moves a distributed tensor; see StaticDistributedTensor.from_tile"
            )
        buffer, encoding = tensor.thread_buffer, self.distribution.encoding
        if buffer.dtype != self.view.memory.dtype:
            raise InputError(f"the tensor is {buffer.dtype}, but the view {self.view.memory.dtype}")
        if buffer.shape != (wanted := (encoding.num_threads, encoding.thread_buffer_size)):
            raise InputError(
                f"the window moves {shape(wanted)} registers, not {shape(buffer.shape)}"
            )
        return tensor


@dataclass(eq=False)
class TileWindowLinear(TileWindowWithStaticDistribution):
    """CK's `tile_window_linear`: constant steps along the linear dims, in row-major order."""

    order: Order = field(default=Order.ROW_MAJOR, init=False)
    linear_dims: tuple[bool, ...] = ()

    @property
    def placement(self) -> Placement:
        return replace(super().placement, linear_dims=self.linear_dims)


def place_in_lds(
    vectors: Array, lanes: int, lds: TensorView, origin: Sequence[int], spacing: int = 0
) -> None:
    """Where a raw direct-to-LDS load puts its `vectors`, which are `[thread][access][element]`.

    CK takes only the strides of issues and waves from the descriptor. The hardware packs the lanes.
    """
    if len(lds.descriptor.lengths) != len(_START):
        raise InputError("the LDS window must be issues × waves × lanes")
    per_issue, per_wave, _ = lds.descriptor.steps_at(_START)
    thread, issue, element = np.ix_(*map(np.arange, vectors.shape))
    wave, lane = np.divmod(thread, lanes)
    offsets = lds.descriptor.calculate_offset(_START) + issue * per_issue + wave * per_wave
    offsets = offsets + lane * (spacing or _lane_spacing(vectors)) + element
    _write_lanes(vectors, lanes, lds, offsets)
    announce(_ignored(vectors.shape[2], lds, origin))


def _place_from_first_lanes(vectors: Array, lanes: int, lds: TensorView, described: Ints) -> None:
    """Place each wave's lanes consecutively from its first lane's address, as the hardware does."""
    lane = np.arange(len(described)) % lanes
    starts = described[np.arange(len(described)) - lane] + lane[:, None] * _lane_spacing(vectors)
    _write_lanes(vectors, lanes, lds, starts[..., None] + np.arange(vectors.shape[2]))
    if len(astray := np.argwhere(starts != described)):
        at = thread, _ = tuple(astray[0])
        message = (
            "A direct-to-LDS load puts a wave's lanes one after the other, whatever the descriptor "
            f"says: thread {thread} lands at offset {starts[at]}, not {described[at]}"
        )
        fix = "Pad only between the blocks that whole waves write, or swizzle the global side."
        announce([warning("async-lds-ignored", message, fix=fix)])


def _lane_spacing(vectors: Array) -> int:
    return direct_lane_bytes(vectors.shape[2] * vectors.itemsize) // vectors.itemsize


def _write_lanes(vectors: Array, lanes: int, lds: TensorView, offsets: Ints) -> None:
    if lds.memory.dtype != vectors.dtype:
        raise InputError(f"the LDS is {lds.memory.dtype}, but the view {vectors.dtype}")
    threads, issues, _ = offsets.shape
    if offsets.max() >= lds.memory.size or len(np.unique(offsets)) < offsets.size:
        needed = issues, threads // lanes, lanes * _lane_spacing(vectors)
        message = f"The load needs {shape(needed)} elements of LDS, and they overlap or overrun"
        fix = "Give each wave of each issue a run of lanes × vector elements."
        announce([warning("async-lds-too-small", message, fix=fix)])
    lds.write(offsets, vectors)


def _ignored(width: int, lds: TensorView, origin: Sequence[int]) -> Iterator[Finding]:
    if any(origin):
        yield warning(
            "async-lds-ignored",
            f"CK ignores the LDS window's origin, {point(origin)}",
            fix="Choose the buffer with set_bottom_tensor_view_data_ptr.",
        )
    # The last dim counts either elements or whole lanes.
    if (step := lds.descriptor.steps_at(_START)[2]) not in (1, width):
        yield warning(
            "async-lds-ignored",
            f"The hardware packs the lanes, and ignores the LDS window's last stride of {step}",
            fix="Pad between waves instead.",
        )
