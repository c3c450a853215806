"""The palettes, as people with and without colour blindness see them.

The matrices are those of Machado, Oliveira and Fernandes (2009) at full severity, for linear RGB.
A distance of 0.02 in Oklab is about the least that can be noticed.
"""

from itertools import combinations

import numpy as np
import pytest

from cktile_viz.colours import THEMES
from cktile_viz.pictures import palette

SIGHTS = {
    "usual": np.eye(3),
    "protanopia": [
        [0.152286, 1.052583, -0.204868],
        [0.114503, 0.786281, 0.099216],
        [-0.003882, -0.048116, 1.051998],
    ],
    "deuteranopia": [
        [0.367322, 0.860646, -0.227968],
        [0.280085, 0.672501, 0.047413],
        [-0.011820, 0.042940, 0.968881],
    ],
    "tritanopia": [
        [1.255528, -0.076749, -0.178779],
        [-0.078411, 0.930809, 0.147602],
        [0.004733, 0.691367, 0.303900],
    ],
}
each_sight = pytest.mark.parametrize("sight", SIGHTS)
each_theme = pytest.mark.parametrize("theme", THEMES.values(), ids=THEMES)


def seen(colours, sight):
    linear = palette.linear_rgb(colours) @ np.transpose(SIGHTS[sight])
    return palette.oklab_of(linear.clip(0, 1))


def least_distance(groups):
    return min(np.linalg.norm(a - b, axis=-1).min() for a, b in combinations(groups, 2))


def number(colour):
    return int(colour[1:], 16)


@each_sight
def test_the_same_lane_looks_different_in_every_wave(sight):
    waves = [seen(palette.shades(hue, 64), sight) for hue in palette.WAVE_HUES]
    assert least_distance(waves[:4]) > 0.07
    assert least_distance(waves) > 0.05


@each_sight
def test_lightness_alone_gives_the_order(sight):
    for hue in palette.WAVE_HUES:
        assert (np.diff(seen(palette.shades(hue, 8), sight)[:, 0]) < -0.02).all()
    assert (np.diff(seen(palette.ordered(8), sight)[:, 0]) > 0.02).all()
    assert (np.diff(seen(palette.two_way(8), sight)[..., 0]) > 0.02).all()


@each_sight
def test_neighbouring_vectors_and_the_ends_of_the_rows_differ(sight):
    assert (
        least_distance([seen(palette.shades(h, 8)[2:6], sight) for h in palette.VECTOR_HUES]) > 0.06
    )
    assert least_distance(seen(palette.two_way(8)[[0, -1]], sight)) > 0.1


@each_sight
@each_theme
def test_the_owners_colours_differ(theme, sight):
    assert (
        least_distance(seen([*map(number, (theme.wave, theme.lane, theme.register))], sight)) > 0.06
    )


@each_theme
def test_text_has_the_contrast_that_wcag_asks_for(theme):
    def luminance(colour):
        return palette.linear_rgb(number(colour)) @ [0.2126, 0.7152, 0.0722] + 0.05

    inks = [theme.text, theme.muted, theme.faint, theme.keyword, theme.literal, theme.good]
    for ink in [*inks, *theme.roles.values(), *theme.severities.values()]:
        ratio = luminance(ink) / luminance(theme.panel)
        assert max(ratio, 1 / ratio) >= 4.5, ink
