"""Measurements as they are committed: a JSON line for the card, then one for each case."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from cktile_engine import Encoding, Layout, Settings
from cktile_engine.access.lds_schemes import Padding, Scheme, XorSwizzle

MEASURED = Path(__file__).parent / "measured"
Record = dict[str, Any]


def describe(layout: Layout) -> Record:
    return {"encoding": layout.encoding.to_dict(), "settings": msgspec.to_builtins(layout.settings)}


def layout_of(record: Record) -> Layout:
    return Layout(Encoding(**record["encoding"]), msgspec.convert(record["settings"], Settings))


def scheme_of(record: Record) -> Scheme | None:
    if (fields := record["scheme"]) is None:
        return None
    return Padding(**fields) if "gap" in fields else XorSwizzle(**fields)


def write(path: Path, card: Record, records: Iterable[Record]) -> None:
    lines = (json.dumps(record, separators=(",", ":")) for record in (card, *records))
    path.write_text("".join(f"{line}\n" for line in lines))


def read(name: str) -> tuple[Record, list[Record]]:
    card, *records = map(json.loads, (MEASURED / f"{name}.jsonl").read_text().splitlines())
    return card, records
