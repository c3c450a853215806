"""CK's free functions on windows and distributed tensors."""

from collections.abc import Sequence
from typing import overload

from cktile_engine.findings import InputError, announce, warning
from cktile_engine.tile.distributed_tensor import StaticDistributedTensor
from cktile_engine.tile.distribution import TileDistribution
from cktile_engine.tile.encoding import Encoding
from cktile_engine.tile.slicing import slice_distribution_from_x
from cktile_engine.tile.traversal import Order
from cktile_engine.tile.view import TensorView
from cktile_engine.tile.windows import TileWindowLinear
from cktile_engine.tile.windows import TileWindowWithStaticDistribution as DistributedWindow
from cktile_engine.tile.windows import TileWindowWithStaticLengths as Window
from cktile_engine.wording import one_of, point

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
    source: TensorView | Window, *arguments: Index | TileDistribution, order: str | None = None
) -> Window:
    """Make a window from a view, lengths and an origin, or from a window and maybe a new origin.

    A distribution as the last argument gives a window that can load and store.
    """
    view, lengths, origin, tile = _parts(source, arguments)
    if tile is None:
        return Window(view, lengths, origin)
    inherited = source.order if isinstance(source, DistributedWindow) else Order.SNAKE
    return DistributedWindow(view, lengths, origin, tile, one_of(Order, order or inherited))


make_tile_window_raw = make_tile_window  # it differs only by preparing a buffer resource


def make_tile_window_linear(
    source: TensorView | Window,
    *arguments: Index | TileDistribution,
    linear_dims: Sequence[int] | None = None,
) -> TileWindowLinear:
    """As `make_tile_window`. By default the last dim is linear, as for CK's global memory."""
    view, lengths, origin, tile = _parts(source, arguments)
    if tile is None:
        raise InputError("a linear window needs a distribution")
    flags = [*[0] * (len(lengths) - 1), 1] if linear_dims is None else linear_dims
    return TileWindowLinear(view, lengths, origin, tile, tuple(map(bool, flags)))


def move_tile_window(window: Window, step: Index) -> None:
    window.move(step)


def load_tile(
    *arguments: StaticDistributedTensor | Window, oob_conditional_check: bool = True
) -> StaticDistributedTensor:
    """`load_tile(window)`, or `load_tile(tensor, window)` to fill a tensor."""
    match arguments:
        case (DistributedWindow() as window,):
            return window.load(oob_conditional_check=oob_conditional_check)
        case (StaticDistributedTensor() as tensor, DistributedWindow() as window):
            return window.load(tensor, oob_conditional_check=oob_conditional_check)
    raise InputError("load_tile takes a window that has a distribution, optionally after a tensor")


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
    """Slice a tensor (a copy of those registers) or a window (one whose origin is `begins`)."""
    if isinstance(tile, StaticDistributedTensor):
        part = slice_distribution_from_x(tile.distribution.encoding, begins, ends)
        announce(part.findings)
        registers = tile.thread_buffer.take(part.registers, axis=1)
        return StaticDistributedTensor(TileDistribution(part.encoding), registers)
    if isinstance(tile, DistributedWindow):
        raise InputError("CK slices only windows that have no distribution")
    if len(begins) != len(ends) or any(b >= e for b, e in zip(begins, ends, strict=True)):
        raise InputError(
            f"{list(begins)} to {list(ends)} is not a valid slice; a window's ends cannot be -1"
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
    if (given := source.thread_buffer.dtype) != target.thread_buffer.dtype:
        raise InputError(f"the source is {given}, but the target {target.thread_buffer.dtype}")
    announce(part.findings)
    target.thread_buffer[:, part.registers] = source.thread_buffer


def _parts(
    source: TensorView | Window, arguments: Sequence[Index | TileDistribution]
) -> tuple[TensorView, tuple[int, ...], tuple[int, ...], TileDistribution | None]:
    if any(isinstance(each, Encoding) for each in arguments):
        raise InputError("a window takes make_static_tile_distribution(encoding), not the encoding")
    indices = [tuple(each) for each in arguments if not isinstance(each, TileDistribution)]
    tile = next((each for each in arguments if isinstance(each, TileDistribution)), None)
    if isinstance(source, TensorView) and len(indices) == 2:
        return source, indices[0], indices[1], tile
    if isinstance(source, Window) and len(indices) <= 1 <= len(arguments):
        return source.view, source.lengths, (*indices, source.origin)[0], tile
    raise InputError(
        "give a view, lengths and an origin, or a window and a new origin or distribution"
    )


def _distributed(window: Window, tensor: StaticDistributedTensor) -> DistributedWindow:
    if not (isinstance(window, Window) and isinstance(tensor, StaticDistributedTensor)):
        raise InputError("give a window, and then a distributed tensor")
    if isinstance(window, DistributedWindow):
        return window
    return make_tile_window(window, tensor.distribution)
