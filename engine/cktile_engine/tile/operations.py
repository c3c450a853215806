"""CK's free functions on windows and distributed tensors."""

from collections.abc import Sequence
from typing import overload

from cktile_engine.findings import InputError, announce, warning
from cktile_engine.tile.distributed_tensor import StaticDistributedTensor
from cktile_engine.tile.distribution import TileDistribution
from cktile_engine.tile.slicing import slice_distribution_from_x
from cktile_engine.tile.traversal import Order
from cktile_engine.tile.view import TensorView
from cktile_engine.tile.windows import TileWindowLinear
from cktile_engine.tile.windows import TileWindowWithStaticDistribution as DistributedWindow
from cktile_engine.tile.windows import TileWindowWithStaticLengths as Window
from cktile_engine.wording import point

Index = Sequence[int]


@overload
def make_tile_window(source: TensorView, lengths: Index, origin: Index, /) -> Window: ...
@overload
def make_tile_window(
    source: TensorView,
    lengths: Index,
    origin: Index,
    tile: TileDistribution,
    /,
    *,
    order: str = ...,
) -> DistributedWindow: ...
@overload
def make_tile_window(source: Window, origin: Index, /) -> Window: ...
@overload
def make_tile_window(
    source: Window, origin: Index, tile: TileDistribution, /, *, order: str = ...
) -> DistributedWindow: ...
@overload
def make_tile_window(
    source: Window, tile: TileDistribution, /, *, order: str = ...
) -> DistributedWindow: ...
def make_tile_window(
    source: TensorView | Window, *arguments: Index | TileDistribution, order: str = "snake"
) -> Window:
    """From a view, lengths and an origin, or from a window and perhaps a new origin.

    A distribution as the last argument gives a window that can load and store.
    """
    indices = [tuple(each) for each in arguments if not isinstance(each, TileDistribution)]
    if isinstance(source, TensorView) and len(indices) == 2:
        view, (lengths, origin) = source, indices
    elif isinstance(source, Window) and len(indices) <= 1 <= len(arguments):
        view, lengths, origin = source.view, source.lengths, (*indices, source.origin)[0]
    else:
        raise InputError("give a view, lengths and an origin, or a window and what is to change")
    if isinstance(tile := arguments[-1], TileDistribution):
        return DistributedWindow(view, lengths, origin, tile, Order(order))
    return Window(view, lengths, origin)


make_tile_window_raw = make_tile_window  # it differs only by preparing a buffer resource


def make_tile_window_linear(
    source: TensorView | Window,
    *arguments: Index | TileDistribution,
    linear_dims: Sequence[int] | None = None,
) -> TileWindowLinear:
    """As `make_tile_window`. By default the last dim is linear, as for CK's global memory."""
    window = make_tile_window(source, *arguments)  # type: ignore[arg-type]
    if not isinstance(window, DistributedWindow):
        raise InputError("a linear window needs a distribution")
    flags = [*[0] * (len(window.lengths) - 1), 1] if linear_dims is None else linear_dims
    return TileWindowLinear(
        window.view, window.lengths, window.origin, window.distribution, tuple(map(bool, flags))
    )


def move_tile_window(window: Window, step: Index) -> None:
    window.move(step)


def load_tile(window: DistributedWindow) -> StaticDistributedTensor:
    return window.load()


def load_tile_raw(tensor: StaticDistributedTensor, window: DistributedWindow) -> None:
    window.load_raw(tensor)


def async_load_tile(lds: Window, window: DistributedWindow) -> None:
    window.async_load(lds)


def async_load_tile_raw(lds: Window, window: DistributedWindow) -> None:
    window.async_load_raw(lds)


def store_tile(window: Window, tensor: StaticDistributedTensor) -> None:
    _distributed(window, tensor).store(tensor)


def store_tile_raw(window: Window, tensor: StaticDistributedTensor) -> None:
    _distributed(window, tensor).store_raw(tensor)


def update_tile(window: Window, tensor: StaticDistributedTensor) -> None:
    _distributed(window, tensor).update(tensor)


def update_tile_raw(window: Window, tensor: StaticDistributedTensor) -> None:
    _distributed(window, tensor).update_raw(tensor)


@overload
def get_slice_tile(tile: Window, begins: Index, ends: Index) -> Window: ...
@overload
def get_slice_tile(
    tile: StaticDistributedTensor, begins: Index, ends: Index
) -> StaticDistributedTensor: ...
def get_slice_tile(
    tile: Window | StaticDistributedTensor, begins: Index, ends: Index
) -> Window | StaticDistributedTensor:
    """For a tensor, a copy of the slice's registers. For a window, one whose origin is `begins`."""
    if isinstance(tile, StaticDistributedTensor):
        part = slice_distribution_from_x(tile.distribution.encoding, begins, ends)
        announce(part.findings)
        registers = tile.thread_buffer.take(part.registers, axis=1)
        return StaticDistributedTensor(TileDistribution(part.encoding), registers)
    if isinstance(tile, DistributedWindow):
        raise InputError("CK slices only windows that have no distribution")
    if len(begins) != len(ends) or any(b >= e for b, e in zip(begins, ends, strict=True)):
        raise InputError(
            f"{list(begins)} to {list(ends)} is no slice; a window's ends cannot be -1"
        )
    if any(tile.origin):
        message = (
            f"The slice starts at {point(begins)}, and the origin {point(tile.origin)} is lost"
        )
        fix = "Add the window's origin to the slice, or move the slice afterwards."
        announce([warning("slice-replaces-origin", message, fix=fix)])
    return Window(tile.view, tuple(e - b for b, e in zip(begins, ends, strict=True)), tuple(begins))


def set_slice_tile(
    target: StaticDistributedTensor, source: StaticDistributedTensor, begins: Index, ends: Index
) -> None:
    part = slice_distribution_from_x(target.distribution.encoding, begins, ends)
    if source.distribution.encoding != part.encoding:
        raise InputError(f"the source must have the slice's distribution, {part.encoding}")
    announce(part.findings)
    target.thread_buffer[:, part.registers] = source.thread_buffer


def _distributed(window: Window, tensor: StaticDistributedTensor) -> DistributedWindow:
    if isinstance(window, DistributedWindow):
        return window
    return make_tile_window(window, tensor.distribution)
