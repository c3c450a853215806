// ---- update_tile, through a view whose memory operation is atomic_add.

{% if sum.cpp is defined %}
DEVICE void add_atomically(Element* to, const Element* values) {
    atomicAdd(reinterpret_cast<{{ sum.cpp }}*>(to), same_bits<{{ sum.cpp }}>(values[0]));
}
{% else %}
// Exact for the small whole numbers that are added here, which is all that is needed.
DEVICE float widen(Element bits) { return same_bits<float>(unsigned(bits) << {{ sum.shift }}) * 0x1p{{ sum.scale }}f; }
DEVICE unsigned narrow(float number) { return same_bits<unsigned>(number * 0x1p-{{ sum.scale }}f) >> {{ sum.shift }}; }

// A word at a time, as in CK. Not every target has a packed add, but all can compare and swap.
DEVICE void add_atomically(Element* to, const Element* values) {
    unsigned* word = reinterpret_cast<unsigned*>(to);
    for (unsigned seen = 0, assumed = 1; seen != assumed;) {
        assumed = seen;
        unsigned sums = 0;
        for (int i = 0; i < {{ sum.per_add }}; ++i) {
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
        if (!memory.admits(turn.place, GlobalWindow::kPieceLength)) return;
        for (int i = 0; i < GlobalWindow::kPieceLength; i += {{ sum.per_add }})
            add_atomically(memory.at(turn.place) + i, elements.at + i);
    });
}
