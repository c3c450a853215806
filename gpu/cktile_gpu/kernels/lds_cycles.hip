// ---- Cycles per LDS instruction. Every wave of one block repeats the same instruction of the
// layout, so that the banks and not the latency set the pace.

// Volatile, so that each repeat is one instruction of exactly this width.
template <int Bytes, bool IsRead>
DEVICE unsigned touch_lds(unsigned byte, unsigned value) {
#if ON_NVIDIA
{% raw %}
    const unsigned at = unsigned(__cvta_generic_to_shared(lds_memory)) + byte;
    unsigned a = 0, b, c, d;
    if constexpr (IsRead && Bytes == 1) asm volatile("ld.volatile.shared.u8 %0, [%1];" : "=r"(a) : "r"(at));
    if constexpr (IsRead && Bytes == 2) asm volatile("ld.volatile.shared.u16 %0, [%1];" : "=r"(a) : "r"(at));
    if constexpr (IsRead && Bytes == 4) asm volatile("ld.volatile.shared.u32 %0, [%1];" : "=r"(a) : "r"(at));
    if constexpr (IsRead && Bytes == 8) asm volatile("ld.volatile.shared.v2.u32 {%0, %1}, [%2];" : "=r"(a), "=r"(b) : "r"(at));
    if constexpr (IsRead && Bytes == 16)
        asm volatile("ld.volatile.shared.v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(at));
    if constexpr (!IsRead && Bytes == 1) asm volatile("st.volatile.shared.u8 [%0], %1;" ::"r"(at), "r"(value));
    if constexpr (!IsRead && Bytes == 2) asm volatile("st.volatile.shared.u16 [%0], %1;" ::"r"(at), "r"(value));
    if constexpr (!IsRead && Bytes == 4) asm volatile("st.volatile.shared.u32 [%0], %1;" ::"r"(at), "r"(value));
    if constexpr (!IsRead && Bytes == 8) asm volatile("st.volatile.shared.v2.u32 [%0], {%1, %1};" ::"r"(at), "r"(value));
    if constexpr (!IsRead && Bytes == 16) asm volatile("st.volatile.shared.v4.u32 [%0], {%1, %1, %1, %1};" ::"r"(at), "r"(value));
{% endraw %}
    return a;
#else
    using Piece = typename Bits<Bytes>::type;
#ifdef __AMDGCN__  // a volatile access through a plain pointer would be a flat one
    auto* at = (volatile __attribute__((address_space(3))) Piece*)(reinterpret_cast<char*>(lds_memory) + byte);
#else
    auto* at = reinterpret_cast<volatile Piece*>(reinterpret_cast<char*>(lds_memory) + byte);
#endif
    if constexpr (IsRead) return same_bits<unsigned char>(Piece(*at));
    *at = Piece(Piece{} + value);
    return 0;
#endif
}

// A barrier that no thread reaches before it has `value`.
DEVICE void wait_for(unsigned value) {
#ifdef __AMDGCN__  // its __syncthreads_or would go through LDS
    asm volatile("" ::"v"(value));
    __syncthreads();
#else
    __syncthreads_or(value);
#endif
}

DEVICE Offset cycles_since(Offset start) {
#ifdef __GFX11__
    return (clock64() - start) & 0xfffff;  // its counter has 20 bits
#else
    return clock64() - start;
#endif
}

// An instruction goes by its first element. The number counts through positions, the card's waves,
// accesses and the elements of a vector, the last fastest.
template <class W>
DEVICE Place place_in_instruction(Offset instruction, int lane, int card_wave, bool is_moved) {
    const int waves = (W::kThreads + card_wave - 1) / card_wave;
    const int element = instruction % W::kVector, access = instruction / W::kVector % W::kAccesses;
    const int wave = instruction / W::kRegisters, thread = wave % waves * card_wave + lane;
    typename W::Walker walk;
#pragma unroll 1
    for (int earlier = 0; earlier < access; ++earlier) walk.advance();
    const Place place = W(is_moved ? read_origin(wave / waves) : Index{}, thread).place(walk.stop());
    return {place.offset + element, place.valid && thread < W::kThreads};
}

// Instruction -1 has its lanes side by side, which is free of conflicts on every card.
template <class W, int Bytes, bool IsRead>
DEVICE void time_instructions(const Offset* instructions, Offset count, int card_wave, int rounds, Offset* cycles) {
    const int lane = threadIdx.x % card_wave;
#pragma unroll 1
    for (int i = 0; i < count; ++i) {
        Place place = {lane * Bytes / kElementBytes, true};
        if (instructions[i] >= 0) place = place_in_instruction<W>(instructions[i], lane, card_wave, IsRead);
        const unsigned byte = unsigned(place.offset) * kElementBytes;
        unsigned seen = 0;
        wait_for(byte + place.valid);  // the address is ready before the clock starts
        const Offset start = clock64();
#pragma unroll 1
        for (int round = 0; round < rounds && place.valid; ++round) {
#pragma unroll
            for (int repeat = 0; repeat < {{ lds_round }}; ++repeat) seen ^= touch_lds<Bytes, IsRead>(byte, threadIdx.x);
        }
        wait_for(seen);  // and every read is back before it stops
        if (threadIdx.x == 0) cycles[i] = cycles_since(start);
    }
}

extern "C" __global__ void __launch_bounds__({{ lds_threads }})
time_lds_writes(const Offset* instructions, Offset count, Offset card_wave, Offset rounds, Offset* cycles) {
    time_instructions<WriteWindow, {{ write_bytes }}, false>(instructions, count, int(card_wave), int(rounds), cycles);
}

extern "C" __global__ void __launch_bounds__({{ lds_threads }})
time_lds_reads(const Offset* instructions, Offset count, Offset card_wave, Offset rounds, Offset* cycles) {
    time_instructions<ReadWindow, {{ read_bytes }}, true>(instructions, count, int(card_wave), int(rounds), cycles);
}
