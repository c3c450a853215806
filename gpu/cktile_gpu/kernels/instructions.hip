// ---- Instructions that only some GPUs have. Where one is missing or cannot handle the case, its
// caller emulates it with ordinary instructions, and reports that.

#ifdef __gfx950__
constexpr bool kOnGfx950 = kWaveSize == 64;
#define HAS_DIRECT_LOAD 1
#else
constexpr bool kOnGfx950 = false;
#if defined(__gfx942__) && defined(__has_builtin)
#if __has_builtin(__builtin_amdgcn_global_load_lds)
#define HAS_DIRECT_LOAD 1
#endif
#endif
#endif

#define IN_GLOBAL_MEMORY __attribute__((address_space(1)))
#define IN_LDS __attribute__((address_space(3)))

template <int Bytes>
#ifdef HAS_DIRECT_LOAD
constexpr bool kHasDirectLoad = kWaveSize == 64 && (Bytes == 4 || (kOnGfx950 && (Bytes == 12 || Bytes == 16)));
#else
constexpr bool kHasDirectLoad = false;
#endif

// `run` is the same in all lanes. The hardware adds each lane's own place to it.
template <int Bytes>
DEVICE void load_directly(void* from, void* run) {
#ifdef HAS_DIRECT_LOAD
    __builtin_amdgcn_s_waitcnt(0);
    if constexpr (Bytes == 4) __builtin_amdgcn_global_load_lds((IN_GLOBAL_MEMORY void*)from, (IN_LDS void*)run, 4, 0, 0);
#ifdef __gfx950__
    if constexpr (Bytes == 12) __builtin_amdgcn_global_load_lds((IN_GLOBAL_MEMORY void*)from, (IN_LDS void*)run, 12, 0, 0);
    if constexpr (Bytes == 16) __builtin_amdgcn_global_load_lds((IN_GLOBAL_MEMORY void*)from, (IN_LDS void*)run, 16, 0, 0);
#endif
    __builtin_amdgcn_s_waitcnt(0);
#endif
}

// The 8 bytes that this lane is dealt. All lanes of the wave must call it together.
template <int ElementBits>
DEVICE unsigned long long read_transposed(void* at) {
#ifdef __gfx950__
    typedef short Shorts __attribute__((vector_size(8)));
    typedef int Ints __attribute__((vector_size(8)));
    using Dealt = unsigned long long;
    if constexpr (ElementBits == 16) return same_bits<Dealt>(__builtin_amdgcn_ds_read_tr16_b64_v4i16((IN_LDS Shorts*)at));
    if constexpr (ElementBits == 8) return same_bits<Dealt>(__builtin_amdgcn_ds_read_tr8_b64_v2i32((IN_LDS Ints*)at));
    if constexpr (ElementBits == 4) return same_bits<Dealt>(__builtin_amdgcn_ds_read_tr4_b64_v2i32((IN_LDS Ints*)at));
#endif
    return 0;
}

// A lane's 32 values of an f8f6f4 operand. The formats are fp8, bf8, fp6, bf6 and fp4, from 0.
struct NarrowFloats { unsigned words[8]; };

// From the two bits of each number that start at `shift`. Every format holds 0 to 3 exactly.
template <int Format>
DEVICE NarrowFloats two_bits_of(const unsigned long long* numbers, int shift) {
    constexpr unsigned codes[] = {0x44403800, 0x42403c00, 0x14100800, 0x12100c00, 0x05040200};
    constexpr int bits = Format < 2 ? 8 : Format < 4 ? 6 : 4;
    NarrowFloats floats = {};
#pragma unroll
    for (int slot = 0; slot < 32; ++slot) {
        const unsigned code = codes[Format] >> 8 * (numbers[slot] >> shift & 3) & 0xff, at = slot * bits;
        floats.words[at / 32] |= code << at % 32;
        if (at % 32 + bits > 32) floats.words[at / 32 + 1] |= code >> (32 - at % 32);
    }
    return floats;
}

template <int Side> struct Sums { float at[Side * Side / 64]; };

template <int Side, int FormatA, int FormatB>
DEVICE Sums<Side> scaled_mfma(const NarrowFloats& a, const NarrowFloats& b, int scale_a, int scale_b) {
#ifdef __gfx950__
    typedef int Operand __attribute__((vector_size(32)));
    typedef float Few __attribute__((vector_size(16)));
    typedef float Many __attribute__((vector_size(64)));
    const Operand left = same_bits<Operand>(a), right = same_bits<Operand>(b);
    if constexpr (Side == 16)
        return same_bits<Sums<Side>>(__builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(left, right, Few{}, FormatA, FormatB, 0, scale_a, 0, scale_b));
    else
        return same_bits<Sums<Side>>(__builtin_amdgcn_mfma_scale_f32_32x32x64_f8f6f4(left, right, Many{}, FormatA, FormatB, 0, scale_a, 0, scale_b));
#endif
    return {};
}
