// ---- update_tile, through a view whose memory operation is atomic_add.

{% if dtype in ("fp32", "int32") %}
using Number = {{ "float" if dtype == "fp32" else "int" }};

DEVICE void add_atomically(Element* to, const Element* values) {
    atomicAdd(reinterpret_cast<Number*>(to), same_bits<Number>(values[0]));
}
{% else %}
// Exact for the small whole numbers that are added here, which is all that is needed.
{% if dtype == "bf16" %}
DEVICE float widen(unsigned bits) { return same_bits<float>(bits << 16); }
DEVICE unsigned narrow(float number) { return same_bits<unsigned>(number) >> 16; }
{% else %}
DEVICE float widen(unsigned bits) { return same_bits<float>(bits << 13) * 0x1p112f; }
DEVICE unsigned narrow(float number) { return same_bits<unsigned>(number * 0x1p-112f) >> 13; }
{% endif %}

// A pair at a time, as in CK. Not every target has a packed add, but all can compare and swap.
DEVICE void add_atomically(Element* to, const Element* values) {
    unsigned* pair = reinterpret_cast<unsigned*>(to);
    for (unsigned seen = 0, assumed = 1; seen != assumed;) {
        assumed = seen;
        const unsigned low = narrow(widen(assumed & 0xffff) + widen(values[0]));
        const unsigned high = narrow(widen(assumed >> 16) + widen(values[1]));
        seen = atomicCAS(pair, assumed, high << 16 | low);
    }
}
{% endif %}

extern "C" __global__ void __launch_bounds__(kThreads)
update_tile(Element* tensor, Offset first, Offset count, Offset moves, int* escapes, const Element* contents) {
    const Global memory = {tensor, first, count, escapes};
    global_window(moves).for_each_turn<kMostUnrolledInChecks>([&](const Turn& turn) {
        const auto elements = gather<GlobalWindow>(contents + threadIdx.x * kRegisters, turn);
        if (!memory.admits(turn.place, GlobalWindow::kPieceLength)) return;
        for (int i = 0; i < GlobalWindow::kPieceLength; i += 4 / kElementBytes)
            add_atomically(memory.at(turn.place) + i, elements.at + i);
    });
}
