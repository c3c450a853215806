"""What `suggest` finds, and how a suggestion becomes a document or joins one."""

from dataclasses import dataclass
from functools import cached_property

import msgspec

from cktile_engine.analysis.coalescing import Coalescing, coalescing
from cktile_engine.codegen.encoding import export_ck
from cktile_engine.document import Document, Resolution, resolve
from cktile_engine.editing.additions import add_to_source, with_lds_buffer
from cktile_engine.editing.adoption import adopted_formulas
from cktile_engine.editing.formulas import axis_names, write_with_formulas
from cktile_engine.editing.transformations import Transformed
from cktile_engine.layout import Layout
from cktile_engine.search.partners import LdsRoundTrip
from cktile_engine.search.reasons import reason_for
from cktile_engine.search.requests import Request
from cktile_engine.tile.algebra import assemble
from cktile_engine.tile.encoding import Encoding, SourceInt, sourced


@dataclass(frozen=True)
class Suggestion:
    request: Request
    layout: Layout  # with the trip's buffer, if there is one
    cost: float  # lower is better; 1 is a copy at the card's own speed
    trip: LdsRoundTrip | None

    @cached_property
    def coalescing(self) -> Coalescing:
        return coalescing(self.layout)

    @cached_property
    def reason(self) -> str:
        return reason_for(self.layout, self.coalescing, self.request.operand, self.trip)

    @cached_property
    def document(self) -> Document:
        """A new document, whose lengths are named and follow the tile's."""
        encoding, settings = self.layout.encoding, self.layout.settings
        if operand := self.request.operand:
            remark = f"// Operand {operand.which} of\n// {operand.gemm}.\n"
            document = Document(remark + export_ck(encoding, f"{operand.which}Block"), {}, settings)
        else:
            rank, along = len(encoding.hs), self.layout.tensor.contiguous_dim
            axes = axis_names(rank)
            remark = f"Suggested for {self.layout.dtype.name} on {self.layout.target.name}."
            document = Document(*write_with_formulas(encoding, axes, along, remark), settings)
        return self._with_buffer(document)

    @cached_property
    def named_encoding(self) -> Encoding:
        """With the names that `document` gives its lengths."""
        entry = resolve(self.document).entry
        assert entry and entry.encoding
        rhs = [[SourceInt(n, sourced(n).name) for n in row] for row in entry.encoding.rhs]
        return assemble(rhs, entry.encoding.ps, entry.encoding.ys)

    def added_to(self, resolution: Resolution) -> Document:
        """The user's own document, with this written beside its encoding and chosen."""
        result = Transformed(self.named_encoding, "Suggested", "as suggest would write it")
        formulas = adopted_formulas(resolution, result.encoding, self.layout.tensor.contiguous_dim)
        # An operand's lengths are its instruction's, and follow neither the tile nor the wave.
        document = add_to_source(resolution, result, () if self.request.operand else formulas)
        return self._with_buffer(msgspec.structs.replace(document, settings=self.layout.settings))

    def _with_buffer(self, document: Document) -> Document:
        buffer = self.trip.buffer if self.trip else None
        return with_lds_buffer(document, buffer) if buffer and buffer.scheme else document


@dataclass(frozen=True)
class Suggestions:
    candidates: tuple[Suggestion, ...]  # the best first
    considered: int
    is_complete: bool  # false if the search stopped at its limit
    doubts: tuple[str, ...]  # the unconfirmed facts that the order rests on
