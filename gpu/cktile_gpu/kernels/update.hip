// ---- update_tile, through a view whose memory operation is atomic_add. It uses a buffer atomic
// for the types and targets that CK does.

{% if add.cpp %}
DEVICE void add_atomically(Element* to, const Element* values) {
    atomicAdd(reinterpret_cast<{{ add.cpp }}*>(to), same_bits<{{ add.cpp }}>(values[0]));
}
{% else %}
{% set shift, scale = 23 - add.finfo.nmant, 126 + add.finfo.minexp %}
// A short float is a float's upper bits, rescaled.
// Exact for the small whole numbers that are added here, which is all that is needed.
DEVICE float widen(Element bits) { return same_bits<float>(unsigned(bits) << {{ shift }}) * 0x1p{{ scale }}f; }
DEVICE unsigned narrow(float number) { return same_bits<unsigned>(number * 0x1p-{{ scale }}f) >> {{ shift }}; }

// A word at a time, as in CK. Not every target has a packed add, but all can compare and swap.
DEVICE void add_atomically(Element* to, const Element* values) {
    unsigned* word = reinterpret_cast<unsigned*>(to);
    for (unsigned seen = 0, assumed = 1; seen != assumed;) {
        assumed = seen;
        unsigned sums = 0;
        for (int i = 0; i < {{ add.per_add }}; ++i) {
            const int place = 8 * kElementBytes * i;
            sums |= narrow(widen(Element(assumed >> place)) + widen(values[i])) << place;
        }
        seen = atomicCAS(word, assumed, sums);
    }
}
{% endif %}

extern "C" __global__ void __launch_bounds__(kThreads)
update_tile(Element* tensor, Offset first, Offset count, Offset moves, int* escapes, const Element* contents) {
    const Global memory = {tensor, first, count, escapes};
    global_window(moves).for_each_turn<kMostUnrolledInChecks>([&](const Turn& turn) {
        const auto elements = gather<GlobalWindow>(contents + threadIdx.x * kRegisters, turn);
        const bool is_admitted = memory.admits(turn.place, GlobalWindow::kPieceLength);
#pragma unroll
        for (int i = 0; i < GlobalWindow::kPieceLength; i += {{ add.per_add }}) {
#ifdef ADDS_{{ dtype }}
            Word_{{ dtype }} word;
            __builtin_memcpy(&word, elements.at + i, sizeof word);
            buffer_add(word, memory.view().resource, GlobalView::byte_of(memory.in_view(turn.place)), i * kElementBytes, 0);
#else
            if (is_admitted) add_atomically(memory.at(turn.place) + i, elements.at + i);
#endif
        }
    });
}
