// ---- The cycles for which one LDS instruction keeps the banks busy. All waves of a block repeat it.
//
// Timed alone, an instruction with few conflicts is limited by the data port, not by the banks. So
// each repeat is paired with a ballast: a read that keeps the banks busy and barely uses the port.
// The time that the instruction adds to the ballast's is its own use of the banks.

constexpr int kLdsRound = {{ lds_round }}, kBallastStride = {{ ballast_stride }};

template <int Bytes> struct Fetched { typename Bits<(Bytes < 4 ? Bytes : 4)>::type words[(Bytes + 3) / 4]; };

// Each call is one instruction of exactly this width, in the lanes whose byte is not negative.
template <int Bytes, bool IsRead>
DEVICE void touch_lds(int byte, Fetched<Bytes>& held) {
#if ON_NVIDIA
{% raw %}
#define TOUCH(instruction) \
    asm volatile("{ .reg .pred p; .reg .b32 b, c, d; setp.ge.s32 p, %2, 0; @p " instruction "; }" : "+r"(word) : "r"(at), "r"(byte))
    const unsigned at = unsigned(__cvta_generic_to_shared(lds_memory)) + byte;
    unsigned word = held.words[0];
    if constexpr (IsRead && Bytes == 1) TOUCH("ld.volatile.shared.u8 %0, [%1]");
    if constexpr (IsRead && Bytes == 2) TOUCH("ld.volatile.shared.u16 %0, [%1]");
    if constexpr (IsRead && Bytes == 4) TOUCH("ld.volatile.shared.u32 %0, [%1]");
    if constexpr (IsRead && Bytes == 8) TOUCH("ld.volatile.shared.v2.u32 {%0, b}, [%1]");
    if constexpr (IsRead && Bytes == 16) TOUCH("ld.volatile.shared.v4.u32 {%0, b, c, d}, [%1]");
    if constexpr (!IsRead && Bytes == 1) TOUCH("st.volatile.shared.u8 [%1], %0");
    if constexpr (!IsRead && Bytes == 2) TOUCH("st.volatile.shared.u16 [%1], %0");
    if constexpr (!IsRead && Bytes == 4) TOUCH("st.volatile.shared.u32 [%1], %0");
    if constexpr (!IsRead && Bytes == 8) TOUCH("st.volatile.shared.v2.u32 [%1], {%0, %0}");
    if constexpr (!IsRead && Bytes == 16) TOUCH("st.volatile.shared.v4.u32 [%1], {%0, %0, %0, %0}");
{% endraw %}
    held.words[0] = word;
#else
    if (byte < 0) return;
    char* at = reinterpret_cast<char*>(lds_memory) + byte;
    if constexpr (Bytes == 12) {
        // A vector of three words would be widened to four, so the compiler is left to join them.
        struct alignas(16) Three { unsigned a, b, c; };
        Three& three = *reinterpret_cast<Three*>(at);
        if constexpr (IsRead) held = { {three.a, three.b, three.c} };
        else three.a = held.words[0], three.b = held.words[1], three.c = held.words[2];
        asm volatile("" ::: "memory");
    } else {
        using Piece = typename Bits<Bytes>::type;
#ifdef __AMDGCN__  // a volatile access through a plain pointer would be a flat one
        auto* piece = (volatile __attribute__((address_space(3))) Piece*)at;
#else
        auto* piece = reinterpret_cast<volatile Piece*>(at);
#endif
        if constexpr (IsRead) held = same_bits<Fetched<Bytes>>(Piece(*piece));
        else *piece = same_bits<Piece>(held);
    }
#endif
}

// Every word stays alive until here. If one did not, its register would be reused at once, and the
// wave would have to wait for each read before it could start the next.
template <int Bytes>
DEVICE unsigned use(const Fetched<Bytes>& held) {
#ifdef __AMDGCN__
#pragma unroll
    for (int i = 0; i < (Bytes + 3) / 4; ++i) asm volatile("" ::"v"(unsigned(held.words[i])));
#endif
    return held.words[0];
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

// A lane whose byte is negative takes part in the ballast only.
template <int Bytes, bool IsRead>
DEVICE void time_instruction(int byte, unsigned lane, int rounds, Offset* cycles) {
    Fetched<Bytes> held[kLdsRound] = {};
    Fetched<4> ballast[kLdsRound] = {};
    unsigned seen = 0;
    wait_for(byte);  // the address is ready before the clock starts
    const Offset start = clock64();
#pragma unroll 1
    for (int round = 0; round < rounds; ++round) {
#pragma unroll
        for (int repeat = 0; repeat < kLdsRound; ++repeat) {
            touch_lds<4, true>(lane % 64 * kBallastStride, ballast[repeat]);
#ifdef __AMDGCN__  // or the idle lanes would be given a loop, and a ballast, of their own
            asm volatile("" : "+v"(byte));
#endif
            touch_lds<Bytes, IsRead>(byte, held[repeat]);
        }
#pragma unroll
        for (int repeat = 0; repeat < kLdsRound; ++repeat) seen ^= use(ballast[repeat]) ^ use(held[repeat]);
    }
    wait_for(seen);  // and every read is back before it stops
    if (threadIdx.x == 0) *cycles = cycles_since(start);
}

// For calibrating: each instruction's bytes are given, lane by lane.
#define TIME_PATTERNS(name, Bytes, IsRead) \
    extern "C" __global__ void __launch_bounds__({{ lds_threads }}) \
    name(const Offset* bytes, Offset count, Offset card_wave, Offset rounds, Offset* cycles) { \
        const int lane = threadIdx.x % unsigned(card_wave); \
        _Pragma("unroll 1") for (int i = 0; i < count; ++i) \
            time_instruction<Bytes, IsRead>(int(bytes[i * card_wave + lane]), lane, int(rounds), cycles + i); \
    }
{% for name, width, is_read in patterns %}
TIME_PATTERNS({{ name }}, {{ width }}, {{ is_read | tojson }})
{% endfor %}
