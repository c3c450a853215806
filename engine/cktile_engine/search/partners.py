"""The LDS cost of a suggested layout and its partner, the layout at the other end of the buffer."""

from dataclasses import dataclass, replace
from itertools import chain
from math import gcd, prod

from cktile_engine.access.accesses import Accesses
from cktile_engine.access.lds_schemes import LdsBuffer, Scheme
from cktile_engine.analysis.banks import BANK_BYTES, LdsCost, lds_cost
from cktile_engine.layout import Layout
from cktile_engine.search.requests import Request
from cktile_engine.search.swizzle import best_schemes, packed_buffer, paddings, xor_swizzles
from cktile_engine.tile.digits import divisors
from cktile_engine.tile.encoding import Encoding
from cktile_engine.tile.hazards import register_run

_BUFFERS_OF_A_KIND = 3


@dataclass(frozen=True)
class LdsRoundTrip:
    """The cost of writing a tile to LDS and reading it back."""

    buffer: LdsBuffer | None  # `None` for the request's own
    write: LdsCost
    read: LdsCost

    @property
    def cycles(self) -> int:
        return self.write.total_cycles + self.read.total_cycles


class Partnership:
    def __init__(self, request: Request, partner: Layout) -> None:
        self._request, self._partner = request, partner.encoding
        self._packed = packed_buffer(request.sample)
        self._trips: dict[object, LdsRoundTrip] = {}
        is_given = request.lds or request.settings.lds_strides
        vectors = divisors(self._packed.vector_length)
        self._buffers = {vector: [None] if is_given else self._suited(vector) for vector in vectors}
        self._partner_costs = {
            buffer: lds_cost(self._accesses(self._partner, buffer, request.partner_writes))
            for buffer in set(chain(*self._buffers.values()))
        }

    @property
    def least_cycles(self) -> float:
        """A lower bound on a trip's cycles: the partner at its best, and no other conflicts."""
        sample, is_reader = self._request.sample, self._request.partner_writes
        rules = sample.target.lds_reads if is_reader else sample.target.lds_writes
        per_cycle = max(rule.banks for rule in rules.values()) * BANK_BYTES
        own = sample.dtype.bytes_of(prod(self._request.tile)) / per_cycle
        return own + min(cost.total_cycles for cost in self._partner_costs.values())

    def trip(self, encoding: Encoding) -> LdsRoundTrip:
        # Who owns the remaining dims changes only the order of the instructions.
        lanes = tuple((d.x, d.length, d.step) for d in map(encoding.dims.get, encoding.ps[-1]) if d)
        runs = tuple(register_run(encoding, x) for x in range(len(encoding.hs)))
        key = lanes, runs, prod(encoding.rs)
        if key not in self._trips:
            buffers = self._buffers[gcd(runs[self._packed.along], self._packed.vector_length)]
            trips = (self._trip(encoding, buffer) for buffer in buffers)
            self._trips[key] = min(trips, key=lambda trip: trip.cycles)
        return self._trips[key]

    def _trip(self, encoding: Encoding, buffer: LdsBuffer | None) -> LdsRoundTrip:
        is_reader = self._request.partner_writes
        own = lds_cost(self._accesses(encoding, buffer, not is_reader))
        other = self._partner_costs[buffer]
        return LdsRoundTrip(buffer, other, own) if is_reader else LdsRoundTrip(buffer, own, other)

    def _suited(self, vector: int) -> list[LdsBuffer | None]:
        """The packed buffer, then swizzles and paddings that suit the partner and the vector."""
        packed, target = self._packed, self._request.sample.target
        partner = self._accesses(self._partner, packed, self._request.partner_writes)
        buffers = [packed]
        for kind in (xor_swizzles, paddings):
            schemes = list[Scheme](kind(packed, max(vector, partner.elements_per_lane), target))
            best = best_schemes(schemes, [partner], _BUFFERS_OF_A_KIND)
            buffers += (replace(packed, scheme=scheme) for scheme in best if scheme)
        return [each for each in buffers if each.n_bytes <= max(target.lds_bytes, packed.n_bytes)]

    def _accesses(self, encoding: Encoding, buffer: LdsBuffer | None, writes: bool) -> Accesses:
        request = self._request
        descriptor = buffer.descriptor if buffer else request.lds
        if writes:
            return Layout(encoding, request.settings, descriptor).lds_writes
        reader = Layout(encoding, request.settings.without_tensor())
        return replace(request.sample, lds=descriptor).lds_reads(reader)
