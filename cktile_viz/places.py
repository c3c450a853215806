"""Where each dim of an encoding appears in the C++ source."""

import re

from cktile_engine.findings import Span
from cktile_engine.tile.encoding import DimId, Encoding, sourced


def dim_places(source: str, encoding: Encoding) -> dict[DimId, list[Span]]:
    """The spans of a dim's length, of the majors and minors that refer to it, and of its name."""
    places: dict[DimId, list[Span]] = {}
    for dim in encoding.dims.values():
        length = sourced(encoding.rhs[dim.id.major][dim.id.minor])
        claims = (claim.dim for claim in encoding.claims if claim.dim == dim.id)
        spans = [length.span, *(sourced(number).span for claim in claims for number in claim)]
        places[dim.id] = [span for span in spans if span]
        if length.name and length.span:
            places[dim.id] += _uses(source, length.name, length.span.start)
    return places


def _uses(source: str, name: str, end: int) -> list[Span]:
    """From its last definition on, since a header defines the same names in many functions."""
    uses, at = [], end
    pattern = re.compile(rf"\b{re.escape(name)}\b(\s*=(?!=))?")
    while (at := source.rfind(name, 0, at)) >= 0:
        if match := pattern.match(source, at):
            uses.append(Span(at, at + len(name)))
            if match[1]:
                break
    return uses
