// One layout as real kernels. They include no header, so hiprtc, NVRTC and a host compiler all take
// them as they are. Only encodings and the constants of transforms are filled in: coordinates,
// offsets, the vector and the access order are worked out here, independently of the engine.

#define CONSTEXPR __host__ __device__ constexpr
#define DEVICE __device__ __forceinline__
#if defined(__CUDACC_RTC__) || defined(__NVCC__)
#define ON_NVIDIA 1
#else
#define ON_NVIDIA 0
#endif

using Offset = long long;
template <int Bytes> struct Bits;
template <> struct Bits<1> { using type = unsigned char; };
template <> struct Bits<2> { using type = unsigned short; };
template <> struct Bits<4> { using type = unsigned int; };
template <> struct Bits<8> { using type = unsigned long long; };
template <> struct Bits<12> { struct type { unsigned words[3]; }; };
#if ON_NVIDIA
template <> struct Bits<16> { using type = uint4; };
#else
template <> struct Bits<16> { typedef unsigned int type __attribute__((vector_size(16))); };
#endif

// Bits stand in for {{ dtype }}. An Element is the least that can be addressed, and has kPack values.
// Encodings and descriptors count values. CK rounds their offsets down to whole packs of kPackedSize.
constexpr int kElementBytes = {{ element_bytes }}, kLdsElementBytes = {{ lds_element_bytes }}, kPack = {{ pack }}, kPackedSize = {{ packed_size }};
using Element = Bits<kElementBytes>::type;

constexpr int kWaveSize = {{ wave_size }};  // the target's, whichever card runs this
constexpr int kNumX = {{ origin | length }};

struct Index { Offset at[kNumX]; };
struct Place { Offset offset; bool valid; };

CONSTEXPR Index operator+(Index a, const Index& b) {
#pragma unroll
    for (int x = 0; x < kNumX; ++x) a.at[x] += b.at[x];
    return a;
}

CONSTEXPR Offset common_factor(Offset a, Offset b) {
    while (b != 0) {
        const Offset rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

template <class To, class From>
DEVICE To same_bits(const From& from) {
    union { From from; To to; } bits = {from};
    return bits.to;
}

template <class Piece>
DEVICE void store_global(Element* to, Piece piece) {
#if ON_NVIDIA
    if constexpr (sizeof(Piece) == 12) *reinterpret_cast<Piece*>(to) = piece;
    else __stwb(reinterpret_cast<Piece*>(to), piece);  // NVRTC breaks up some plain vector stores
#else
    *reinterpret_cast<Piece*>(to) = piece;
#endif
}

#ifndef ON_HOST
extern __shared__ Bits<16>::type lds_memory[];

// Runs each phase, with a barrier after it. Nothing but memory may pass between phases, so that the
// host can take all threads through one phase before the next.
template <class... Phases>
DEVICE void in_phases(Phases... phases) {
    ((phases(), __syncthreads()), ...);
}
#endif
