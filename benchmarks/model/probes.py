"""Seeded LDS instructions that tell one grouping of lanes from another."""

import numpy as np

from cktile_engine.analysis.banks import IDLE
from cktile_engine.tile.digits import Ints

WIDTHS = (1, 2, 4, 8, 16)
_EACH = 40


def probes(width: int) -> dict[str, Ints]:
    """Byte addresses `[instruction][lane]`, by family."""
    random, lanes = np.random.default_rng(width), np.arange(32)

    def scattered(span: int = 1024) -> Ints:
        return random.integers(span // width, size=(_EACH, 32)) * width

    def copying(source: Ints) -> Ints:
        return scattered()[:, source]

    families = {
        "scattered": scattered(),
        "crowded": scattered(256),
        "permuted": random.permuted(np.tile(lanes * width, (_EACH, 1)), axis=1),
        **{f"as lane XOR {bit}": copying(lanes & ~bit) for bit in (1, 2, 4, 8, 16)},
        "as lanes XOR 1 and 2": copying(lanes & ~3),
        "as lane XOR 3": copying(np.minimum(lanes, lanes ^ 3)),
        "half in pairs": copying(np.where(lanes < 16, lanes & ~1, lanes)),
        "halves in different pairs": copying(np.where(lanes < 16, lanes & ~1, lanes & ~2)),
        "all the same": copying(lanes * 0),
    }
    return families | {
        "some idle": np.where(random.random((_EACH, 32)) < 0.3, IDLE, scattered()),
        "odd lanes idle": np.where(lanes % 2, IDLE, scattered()),
        "upper half idle": np.where(lanes >= 16, IDLE, scattered()),
    }
