// ---- What the checking kernels share.

constexpr int kMostUnrolledInChecks = 16;  // so that they compile quickly

// The `count` elements from offset `first`. An access that leaves them, or would fault for being
// misaligned, is counted and not made, so that a wrong kernel is a failed check and no fault.
template <bool IsGlobal>
struct Guarded {
    static constexpr bool kIsBuffer = IsGlobal && kUsesBuffers;  // the hardware then keeps it inside

    Element* data;
    Offset first, count;
    int* escapes;

    DEVICE Element* at(Place place) const {
        const Offset byte = (place.offset - first) * (IsGlobal ? kElementBytes : kLdsElementBytes);
        return reinterpret_cast<Element*>(reinterpret_cast<char*>(data) + byte);
    }

    DEVICE bool admits(Place place, int length) const {
        if (!place.valid) return false;
        const Offset index = place.offset - first;
        if (index >= 0 && index + length <= count && (kIsBuffer || index % length == 0)) return true;
        atomicAdd(escapes, 1);
        return false;
    }

    // What is masked reads as 0.
    template <class W>
    DEVICE typename W::Piece read(Place place) const {
        const bool is_admitted = admits(place, W::kPieceLength);
        if constexpr (kIsBuffer) return view().template read<typename W::Piece>(in_view(place));
        typename W::Piece piece = {};
        if (is_admitted) piece = *reinterpret_cast<const typename W::Piece*>(at(place));
        return piece;
    }

    template <class W>
    DEVICE void write(Place place, typename W::Piece piece) const {
        if (!admits(place, W::kPieceLength) && !kIsBuffer) return;
        if constexpr (IsGlobal) view().write(in_view(place), piece);
        else *reinterpret_cast<typename W::Piece*>(at(place)) = piece;
    }

    DEVICE GlobalView view() const { return {data, count}; }
    DEVICE Place in_view(Place place) const { return {place.offset - first, place.valid}; }
};

using Global = Guarded<true>;
using Lds = Guarded<false>;

template <class W>
DEVICE typename W::Unpacked gather(const Element* registers, const Turn& turn) {
    typename W::Unpacked elements;
#pragma unroll
    for (int i = 0; i < W::kPieceLength; ++i) elements.at[i] = registers[turn.first_register + i * W::kRegisterStep];
    return elements;
}

template <class W, class Memory>
DEVICE void load(const W& window, const Memory& memory, Element* registers) {
    window.template for_each_turn<kMostUnrolledInChecks>([&](const Turn& turn) {
        const auto elements = same_bits<typename W::Unpacked>(memory.template read<W>(turn.place));
#pragma unroll
        for (int i = 0; i < W::kPieceLength; ++i) registers[turn.first_register + i * W::kRegisterStep] = elements.at[i];
    });
}

template <class W, class Memory>
DEVICE void store(const W& window, const Memory& memory, const Element* registers) {
    window.template for_each_turn<kMostUnrolledInChecks>([&](const Turn& turn) {
        memory.template write<W>(turn.place, same_bits<typename W::Piece>(gather<W>(registers, turn)));
    });
}

// The window after its first `moves` moves.
DEVICE GlobalWindow global_window(Offset moves) {
    GlobalWindow window(window_origin(), threadIdx.x);
{% for step in moves %}
    if (moves > {{ loop.index0 }}) window.move({ { {{- step | join(", ") -}} } });
{% endfor %}
    return window;
}

DEVICE Lds lds_of(Offset values, int* escapes) {
    return {reinterpret_cast<Element*>(lds_memory), 0, (values + kPack - 1) / kPack, escapes};
}

DEVICE void blank(const Lds& lds) {
    for (int i = threadIdx.x; i < lds.count; i += blockDim.x) *lds.at({i}) = Element{};
}

DEVICE void copy_out(const Lds& lds, Element* image) {
    for (int i = threadIdx.x; i < lds.count; i += blockDim.x) image[i] = *lds.at({i});
}
