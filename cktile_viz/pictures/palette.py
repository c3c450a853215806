"""Cell colours as 0xAARRGGBB, mixed in Oklab so that equal steps look equal."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Colours = NDArray[np.uint32]
TRANSPARENT = 0

# Okabe and Ito's hues, which stay apart under colour blindness, with grey in place of black.
WAVE_HUES = (0xE69F00, 0x56B4E9, 0x009E73, 0xCC79A7, 0xF0E442, 0x0072B2, 0xD55E00, 0x999999)
VECTOR_HUES = (0x2FA7A0, 0x7D86C9)
_VIRIDIS = (0x46327E, 0x365C8D, 0x277F8E, 0x1FA187, 0x4AC16D, 0xA0DA39, 0xFDE725)
_LIGHTNESS_RANGE = 0.17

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


def shades(hue: int, steps: int) -> Colours:
    """One hue from light to dark."""
    lightness, a, b = _oklab(hue)
    middle = np.clip(lightness, 0.62, 0.76)
    turn = np.linspace(1, -1, steps) if steps > 1 else np.zeros(1)
    chroma = 0.92 - 0.22 * turn**2 - 0.2 * np.maximum(turn, 0)
    return _packed(np.stack([middle + _LIGHTNESS_RANGE * turn, a * chroma, b * chroma], axis=-1))


def ordered(steps: int) -> Colours:
    """Viridis, for values that have an order."""
    # Two or three steps would otherwise be the scale's glaring ends.
    margin = 0.5 / (steps + 1)
    stops, places = _oklab(_VIRIDIS), np.linspace(margin, 1 - margin, steps)
    known = np.linspace(0, 1, len(stops))
    return _packed(np.stack([np.interp(places, known, channel) for channel in stops.T], axis=-1))


def wants_dark_text(colours: ArrayLike) -> NDArray[np.bool_]:
    """Whether black has more contrast than white, by the WCAG formula."""
    luminance = _linear(colours) @ np.array([0.2126, 0.7152, 0.0722])
    return np.asarray((luminance + 0.05) / 0.05 > 1.05 / (luminance + 0.05))


def faded(colours: Colours) -> Colours:
    """About a quarter of the colour over a dark grey."""
    return np.where(colours == TRANSPARENT, colours, (colours >> 2 & 0x3F3F3F) + 0xFF1A1C20)


def _linear(colours: ArrayLike) -> NDArray[np.float64]:
    channels = (np.asarray(colours, np.uint32)[..., None] >> _SHIFTS & 0xFF) / 255
    return np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)


def _oklab(colours: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(np.cbrt(_linear(colours) @ _TO_CONES.T) @ _TO_OKLAB.T)


def _packed(oklab: NDArray[np.float64]) -> Colours:
    cones = (oklab @ np.linalg.inv(_TO_OKLAB).T) ** 3
    linear = np.clip(cones @ np.linalg.inv(_TO_CONES).T, 0, 1)
    channels = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    opaque = (np.rint(channels * 255).astype(np.uint32) << _SHIFTS).sum(axis=-1) | 0xFF000000
    return np.asarray(opaque, np.uint32)
