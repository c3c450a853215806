"""How many waves of a kernel a SIMD holds at once."""

from typing import NamedTuple

from cktile_engine.hardware.targets import KIB, TARGETS
from cktile_gpu.reports import Occupancy

_SIMDS = 4  # that share one LDS: a CDNA compute unit, an RDNA workgroup processor or an SM


class _Unit(NamedTuple):
    pool: int  # registers per lane, shared by a SIMD's waves
    granule: int
    slots: int
    lds_bytes: int
    confirmed: bool = True


_UNITS = {
    "gfx908": _Unit(256, 4, 10, 64 * KIB),
    "gfx90a": _Unit(512, 8, 8, 64 * KIB),
    "gfx942": _Unit(512, 8, 8, 64 * KIB),
    "gfx950": _Unit(512, 8, 8, 160 * KIB, confirmed=False),  # the granule
    "gfx1100": _Unit(1536, 24, 16, 128 * KIB),
    "gfx1201": _Unit(1536, 24, 16, 128 * KIB),
    "sm_90": _Unit(512, 8, 16, 228 * KIB),
}


def occupancy(arch: str, registers: int, threads: int, lds_bytes: int) -> Occupancy | None:
    """Only whole blocks are resident, and the figure is that of the fullest SIMD."""
    if (unit := _UNITS.get(arch)) is None:
        return None
    target = TARGETS[arch]
    waves = -(-threads // target.wave_size)
    by_registers = unit.pool // (max(-(-registers // unit.granule), 1) * unit.granule)
    blocks = {
        "wave slots": unit.slots * _SIMDS // waves,
        "registers": by_registers * _SIMDS // waves,
    }
    if lds_bytes:
        blocks["LDS"] = unit.lds_bytes // lds_bytes if lds_bytes <= target.lds_bytes else 0
    limit = min(blocks, key=blocks.__getitem__)
    resident = -(-blocks[limit] * waves // _SIMDS)
    if limit == "wave slots" and resident < unit.slots:
        limit = "block size"
    return Occupancy(resident, unit.slots, limit, unit.confirmed)
