"""Times LDS instructions on a card, beside the engine's prediction, as a table for the docs.

Usage: python -m benchmarks.lds_on_card [auto|hip|cuda]
"""

import sys
from dataclasses import replace

from cktile_engine import Encoding, Layout, Settings
from cktile_engine.access.lds_schemes import LdsBuffer, Padding, XorSwizzle
from cktile_gpu import Case, Worker
from cktile_gpu.reports import LdsTiming

ROW = 32  # words, so that each row of the 64 × 32 fp32 tile starts in bank 0


def cases() -> list[Case]:
    """The writer's lanes run along the rows, and the reader's down the columns."""
    made = []
    for vector in (1, 2, 4):
        lanes = ROW // vector
        rows = [[lanes, 64 // lanes], [lanes, vector]]
        writer = Layout(Encoding([], rows, [[1, 2]], [[1, 0]], [1, 2], [0, 1]), Settings("fp32"))
        reader = Layout(Encoding([], [[64], [lanes, vector]], [[1]], [[0]], [2, 2], [0, 1]))
        schemes = {
            "packed": None,
            "padded": Padding(ROW, vector),
            "XOR": XorSwizzle(ROW, lanes, vector),
        }
        for name, scheme in schemes.items():
            buffer = LdsBuffer((64, ROW), 1, writer.dtype, scheme)
            made.append(Case(replace(writer, lds=buffer.descriptor), reader, name))
    return made


def cells(timing: LdsTiming | None) -> str:
    assert timing
    return f"{timing.cycles:.2f} | {timing.ways:.2f} | {timing.predicted_ways or '–'}"


def main(backend: str = "auto") -> int:
    with Worker() as worker:
        passed = all(worker.verify(case, backend, ["lds"]).passed for case in cases())
        report = worker.bench(cases(), backend, ["lds"])
    print(f"{report.device}, back end {report.backend}\n")
    print("| Bytes | Buffer | Write, cycles | Ways | Predicted | Read, cycles | Ways | Predicted |")
    print("|--:|---|--:|--:|--:|--:|--:|--:|")
    for each in report.results:
        assert each.lds_read
        row = f"{each.name} | {cells(each.lds_write)} | {cells(each.lds_read)}"
        print(f"| {each.lds_read.bytes_per_lane} | {row} |")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
