"""The interface's colours by role, once for each theme. The cells' colours suit both."""

from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct

from cktile_engine.findings import Severity, Tone
from cktile_engine.tile.encoding import Role


class Scheme(StrEnum):
    DARK = "dark"
    LIGHT = "light"


class Theme(Struct, frozen=True):
    window: str
    panel: str
    field: str
    button: str
    edge: str  # of a button
    card: str  # of a stage
    border: str
    text: str
    muted: str
    faint: str
    accent: str
    link: str
    good: str
    warning: str
    bad: str
    alarm: str  # behind an error's text
    keyword: str
    literal: str
    tensor: str
    # None of the three is a wave's hue.
    wave: str
    lane: str
    register: str

    @property
    def roles(self) -> Mapping[Role, str]:
        owned = {Role.WAVE: self.wave, Role.LANE: self.lane, Role.REGISTER: self.register}
        return owned | {Role.UNUSED: self.bad}

    @property
    def tones(self) -> Mapping[Tone, str]:
        return dict(zip(Tone, (self.good, self.text, self.warning, self.bad), strict=True))

    @property
    def severities(self) -> Mapping[Severity, str]:
        return {Severity.ERROR: self.bad, Severity.WARNING: self.warning, Severity.NOTE: self.link}


THEMES = {
    Scheme.DARK: Theme(
        window="#16181c",
        panel="#1f2228",
        field="#17191e",
        button="#2e323b",
        edge="#2e323b",
        card="#282c34",
        border="#3a3f4a",
        text="#e4e7ec",
        muted="#9aa1ad",
        faint="#838b99",
        accent="#2f6feb",
        link="#8fb8f5",
        good="#5fd39a",
        warning="#f2c14e",
        bad="#ff6b6b",
        alarm="#3a2326",
        keyword="#8296b3",
        literal="#f0d9b5",
        tensor="#39404d",
        wave="#b493ff",
        lane="#c9e05a",
        register="#8ff3f3",
    ),
    Scheme.LIGHT: Theme(
        window="#e6e8ec",
        panel="#fcfcfd",
        field="#ffffff",
        button="#f3f4f7",
        edge="#d3d7de",
        card="#f3f4f7",
        border="#c5cad3",
        text="#1b1f27",
        muted="#555d6b",
        faint="#6d7482",
        accent="#2563d9",
        link="#1c56c4",
        good="#12784a",
        warning="#8f5f00",
        bad="#c4262e",
        alarm="#fde7e7",
        keyword="#52678a",
        literal="#8a4b12",
        tensor="#c3cad6",
        wave="#6a1fc9",
        lane="#5f7a00",
        register="#004f66",
    ),
}
