// Stands in for gfx950's builtins, so that the kernels' code for them runs on the CPU. It follows
// the instructions' published rules, and so tests our use of them and not the hardware.
//
// Each thread is a coroutine, because these instructions pass values between lanes.

#include <cmath>
#include <cstring>
#include <ucontext.h>
#include <vector>

#define __gfx950__ 1
#define __syncthreads() wait_for(0, blockDim.x)
#define __builtin_amdgcn_s_waitcnt(what)

static ucontext_t scheduler, contexts[1024];
static unsigned long long arrivals[17][1024];  // at the block's barrier, and at each wave's

static void wait_for(int barrier, unsigned count) {
    const unsigned me = threadIdx.x, first = barrier ? me / 64 * 64 : 0;
    const auto mine = ++arrivals[barrier][me];
    for (unsigned other = first; other < first + count; ++other)
        while (arrivals[barrier][other] < mine) swapcontext(&contexts[me], &scheduler);
}

// Shows `mine` to the wave, and lets `use` look at what all its lanes show.
template <class T, class Use>
auto with_wave(const T& mine, Use use) {
    static T shown[1024];
    shown[threadIdx.x] = mine;
    wait_for(1 + threadIdx.x / 64, 64);
    const auto result = use(shown + threadIdx.x / 64 * 64, threadIdx.x % 64);
    wait_for(1 + threadIdx.x / 64, 64);
    return result;
}

static unsigned field(const void* data, int nth, int bits) {
    unsigned value = 0;
    for (int i = 0, at = nth * bits; i < bits; ++i, ++at)
        value |= (static_cast<const unsigned char*>(data)[at / 8] >> at % 8 & 1) << i;
    return value;
}

static void __builtin_amdgcn_global_load_lds(void* from, void* run, int bytes, int, int) {
    char* base = with_wave(static_cast<char*>(run), [](char** runs, int) { return runs[0]; });
    memcpy(base + threadIdx.x % 64 * (bytes == 4 ? 4 : 16), from, bytes);
}

static unsigned long long dealt(void* at, int bits) {
    return with_wave(at, [=](void** asked, int lane) {
        const int n = 64 / bits, i = lane % 16;
        unsigned long long result = 0;
        for (int j = 0; j < n; ++j)
            result |= (unsigned long long)field(asked[lane - i + j * (16 / n) + i / n], i % n, bits) << j * bits;
        return result;
    });
}
#define __builtin_amdgcn_ds_read_tr16_b64_v4i16(at) dealt(at, 16)
#define __builtin_amdgcn_ds_read_tr8_b64_v2i32(at) dealt(at, 8)
#define __builtin_amdgcn_ds_read_tr4_b64_v2i32(at) dealt(at, 4)

struct Inputs { unsigned a[8], b[8]; int scale_a, scale_b; };

// Formats 0 to 4 are e4m3, e5m2, e2m3, e3m2 and e2m1. The kernels use no negative number.
static double at_k(const Inputs* lanes, bool is_a, int format, int side, int row, int k) {
    const int exponents[] = {4, 5, 2, 3, 2}, mantissas[] = {3, 2, 3, 2, 1}, half = 1024 / side;
    const int e = exponents[format], m = mantissas[format], bias = (1 << (e - 1)) - 1;
    const int group = format < 2 ? k % half / 16 : k / 32, slot = format < 2 ? k / half * 16 + k % 16 : k % 32;
    const Inputs &holder = lanes[group * side + row], &scaler = lanes[k / 32 * side + row];
    const int code = field(is_a ? holder.a : holder.b, slot, 1 + e + m), exponent = code >> m;
    const int scale = ((is_a ? scaler.scale_a : scaler.scale_b) & 0xff) - 127;
    return std::ldexp((code & ((1 << m) - 1)) + (exponent ? 1 << m : 0), (exponent ? exponent : 1) - bias - m + scale);
}

template <class Operand, class Sums>
Sums scaled(const Operand& a, const Operand& b, Sums sums, int format_a, int format_b, int, int scale_a, int, int scale_b) {
    constexpr int side = sizeof(Sums) == 16 ? 16 : 32;
    Inputs mine = {{}, {}, scale_a, scale_b};
    memcpy(mine.a, &a, 32), memcpy(mine.b, &b, 32);
    static double values[16][2][32][128];
    auto& of_wave = values[threadIdx.x / 64];
    return with_wave(mine, [&](const Inputs* lanes, int lane) {
        for (int k = lane / side * 32, row = lane % side; k < lane / side * 32 + 32; ++k) {
            of_wave[0][row][k] = at_k(lanes, true, format_a, side, row, k);
            of_wave[1][row][k] = at_k(lanes, false, format_b, side, row, k);
        }
        wait_for(1 + threadIdx.x / 64, 64);
        for (int slot = 0; slot < side * side / 64; ++slot)
            for (int k = 0; k < 2048 / side; ++k)
                sums[slot] += of_wave[0][slot / 4 * 8 + lane / side * 4 + slot % 4][k] * of_wave[1][lane % side][k];
        return sums;
    });
}
#define __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4 scaled
#define __builtin_amdgcn_mfma_scale_f32_32x32x64_f8f6f4 scaled

#define in_phases(...) [](auto... phases) { ((phases(), __syncthreads()), ...); }(__VA_ARGS__)

extern "C" void launch_on_host(Kernel kernel, unsigned, unsigned threads, const Argument* arguments, unsigned count) {
    static Argument a[8];
    static Kernel running;
    static unsigned left;
    memcpy(a, arguments, count * sizeof(Argument)), memset(arrivals, 0, sizeof(arrivals));
    running = kernel, left = blockDim.x = threads, gridDim.x = 1;
    constexpr int stack_bytes = 128 << 10;
    std::vector<char> stacks(threads * stack_bytes);
    for (unsigned thread = 0; thread < threads; ++thread) {
        getcontext(&contexts[thread]);
        contexts[thread].uc_stack = {&stacks[thread * stack_bytes], 0, stack_bytes};
        makecontext(&contexts[thread], [] {
            running(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
            for (--left;;) swapcontext(&contexts[threadIdx.x], &scheduler);
        }, 0);
    }
    while (left)
        for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x) swapcontext(&scheduler, &contexts[threadIdx.x]);
}
