// Cycles per LDS instruction. Every warp of one block repeats the same instruction, so that LDS
// and not its latency sets the pace. A lane whose address is negative takes no part.

constexpr int kBytes = 48 << 10, kRepeats = 256;

template <int Width, bool IsRead>
__device__ __forceinline__ unsigned access(unsigned at, unsigned value) {
    unsigned a = 0, b, c, d;
    if constexpr (IsRead && Width == 1) asm volatile("ld.volatile.shared.u8 %0, [%1];" : "=r"(a) : "r"(at));
    if constexpr (IsRead && Width == 2) asm volatile("ld.volatile.shared.u16 %0, [%1];" : "=r"(a) : "r"(at));
    if constexpr (IsRead && Width == 4) asm volatile("ld.volatile.shared.u32 %0, [%1];" : "=r"(a) : "r"(at));
    if constexpr (IsRead && Width == 8)
        asm volatile("ld.volatile.shared.v2.u32 {%0, %1}, [%2];" : "=r"(a), "=r"(b) : "r"(at));
    if constexpr (IsRead && Width == 16)
        asm volatile("ld.volatile.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(at));
    if constexpr (!IsRead && Width == 1) asm volatile("st.volatile.shared.u8 [%0], %1;" :: "r"(at), "r"(value));
    if constexpr (!IsRead && Width == 2) asm volatile("st.volatile.shared.u16 [%0], %1;" :: "r"(at), "r"(value));
    if constexpr (!IsRead && Width == 4) asm volatile("st.volatile.shared.u32 [%0], %1;" :: "r"(at), "r"(value));
    if constexpr (!IsRead && Width == 8)
        asm volatile("st.volatile.shared.v2.u32 [%0], {%1, %1};" :: "r"(at), "r"(value));
    if constexpr (!IsRead && Width == 16)
        asm volatile("st.volatile.shared.v4.u32 [%0], {%1, %1, %1, %1};" :: "r"(at), "r"(value));
    return a;
}

template <int Width, bool IsRead>
__device__ void time_all(const int* addresses, float* cycles, long long count) {
    __shared__ alignas(128) unsigned char buffer[kBytes];
    const unsigned base = __cvta_generic_to_shared(buffer);
    unsigned sum = 0;
    for (long long i = 0; i < count; ++i) {
        const int address = addresses[i * 32 + threadIdx.x % 32];
        __syncthreads_or(address);  // the address has arrived before the clock starts
        const long long start = clock64();
        if (address >= 0) {
#pragma unroll 16
            for (int repeat = 0; repeat < kRepeats; ++repeat)
                sum ^= access<Width, IsRead>(base + address, threadIdx.x);
        }
        __syncthreads_or(sum);
        if (threadIdx.x == 0) cycles[i] = float(clock64() - start) / (kRepeats * blockDim.x / 32);
    }
}

#define KERNELS(W)                                                                                  \
    extern "C" __global__ void __launch_bounds__(1024) read_##W(const int* a, float* c, long long n) {  \
        time_all<W, true>(a, c, n);                                                                 \
    }                                                                                               \
    extern "C" __global__ void __launch_bounds__(1024) write_##W(const int* a, float* c, long long n) { \
        time_all<W, false>(a, c, n);                                                                \
    }
KERNELS(1) KERNELS(2) KERNELS(4) KERNELS(8) KERNELS(16)
