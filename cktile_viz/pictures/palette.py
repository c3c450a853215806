"""Cell colours as 0xAARRGGBB, mixed in Oklab so that equal steps look equal."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Colours = NDArray[np.uint32]
TRANSPARENT = 0
GREY = 0xFF70757E
MISMATCH = 0xFFFF3B3B


class Hue(NamedTuple):
    """In Oklch, for the middle of its shades."""

    lightness: float
    chroma: float
    degrees: float


# Okabe and Ito's hues, each moved so that all its shades stay apart under colour blindness too.
WAVE_HUES = (
    Hue(0.76, 0.15, 77),
    Hue(0.78, 0.12, 228),
    Hue(0.62, 0.13, 155),
    Hue(0.67, 0.13, 338),
    Hue(0.83, 0.103, 123),
    Hue(0.52, 0.131, 238),
    Hue(0.55, 0.144, 36),
    Hue(0.71, 0.013, 108),
)
VECTOR_HUES = Hue(0.76, 0.11, 190), Hue(0.66, 0.11, 280)
_VIRIDIS = (0x46327E, 0x365C8D, 0x277F8E, 0x1FA187, 0x4AC16D, 0xA0DA39, 0xFDE725)
_LIGHTNESS_RANGE = 0.16

_TO_CONES = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]
)
_TO_OKLAB = np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)
_SHIFTS = np.array([16, 8, 0], np.uint32)


@lru_cache
def shades(hue: Hue, steps: int) -> Colours:
    """One hue from light to dark."""
    turn, angle = np.linspace(1, -1, steps) if steps > 1 else np.zeros(1), np.radians(hue.degrees)
    lightness = hue.lightness + _LIGHTNESS_RANGE * turn
    chroma = hue.chroma * (1 - 0.2 * turn**2 - 0.15 * np.maximum(turn, 0))
    return _packed(np.stack([lightness, chroma * np.cos(angle), chroma * np.sin(angle)], axis=-1))


@lru_cache
def ordered(steps: int) -> Colours:
    """Viridis, for values that have an order."""
    # Two or three steps would otherwise be the scale's glaring ends.
    margin = 0.5 / (steps + 1)
    stops, places = oklab_of(linear_rgb(_VIRIDIS)), np.linspace(margin, 1 - margin, steps)
    known = np.linspace(0, 1, len(stops))
    return _packed(np.stack([np.interp(places, known, channel) for channel in stops.T], axis=-1))


@lru_cache
def two_way(steps: int) -> Colours:
    """`[down][across]`: from blue to orange going down, and from dark to light going across."""
    down, across = np.meshgrid(*[np.linspace(0, 1, steps)] * 2, indexing="ij")
    angle = np.radians(265 - 205 * down)
    return _packed(np.stack([0.5 + 0.36 * across, 0.1 * np.cos(angle), 0.115 * np.sin(angle)], -1))


def wants_dark_text(colours: ArrayLike) -> NDArray[np.bool_]:
    """Whether black has more contrast than white, by the WCAG formula."""
    luminance = linear_rgb(colours) @ np.array([0.2126, 0.7152, 0.0722])
    return np.asarray((luminance + 0.05) / 0.05 > 1.05 / (luminance + 0.05))


def faded(colours: Colours, ground: int, eighths: int = 2) -> Colours:
    """So many eighths of the colour over the ground."""
    rest = 0xFF000000 + (8 - eighths) * (ground >> 3 & 0x1F1F1F)
    return np.where(colours == TRANSPARENT, colours, eighths * (colours >> 3 & 0x1F1F1F) + rest)


def linear_rgb(colours: ArrayLike) -> NDArray[np.float64]:
    channels = (np.asarray(colours, np.uint32)[..., None] >> _SHIFTS & 0xFF) / 255
    return np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)


def oklab_of(linear: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(np.cbrt(linear @ _TO_CONES.T) @ _TO_OKLAB.T)


def _packed(oklab: NDArray[np.float64]) -> Colours:
    cones = (oklab @ np.linalg.inv(_TO_OKLAB).T) ** 3
    linear = np.clip(cones @ np.linalg.inv(_TO_CONES).T, 0, 1)
    channels = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    opaque = (np.rint(channels * 255).astype(np.uint32) << _SHIFTS).sum(axis=-1) | 0xFF000000
    return np.asarray(opaque, np.uint32)
