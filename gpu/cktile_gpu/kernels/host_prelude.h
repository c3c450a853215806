// Lets a host compiler build the kernels. Threads run one after another, a phase at a time.

#define ON_HOST 1
#define __global__
#define __host__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(threads)

static struct { unsigned x; } threadIdx, blockIdx, blockDim, gridDim;
alignas(16) static unsigned char lds_memory[256 << 10];
static unsigned current_phase, phase_count;

template <class... Phases>
void in_phases(Phases... phases) {
    phase_count = sizeof...(phases);
    unsigned phase = 0;
    ((phase++ == current_phase ? phases() : void()), ...);
}

template <class T>
T atomicAdd(T* to, T value) {
    const T old = *to;
    *to += value;
    return old;
}

inline void atomicOr(unsigned* to, unsigned bits) { *to |= bits; }
inline void atomicAnd(unsigned* to, unsigned bits) { *to &= bits; }

inline unsigned atomicCAS(unsigned* to, unsigned assumed, unsigned value) {
    const unsigned old = *to;
    if (old == assumed) *to = value;
    return old;
}

// Only the timing of LDS uses these two. It can be stepped through here, but it times nothing.
inline int __syncthreads_or(int mine) { return mine; }
inline long long clock64() {
    static long long calls;
    return ++calls;
}

// Every kernel argument is a pointer or a 64-bit integer, and 64-bit ABIs pass both alike.
using Argument = unsigned long long;
using Kernel = void (*)(Argument, Argument, Argument, Argument, Argument, Argument, Argument, Argument);

extern "C" void launch_on_host(Kernel kernel, unsigned blocks, unsigned threads,
                               const Argument* arguments, unsigned count) {
    Argument a[8] = {};
    for (unsigned i = 0; i < count; ++i) a[i] = arguments[i];
    gridDim.x = blocks;
    blockDim.x = threads;
    for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x)
        for (current_phase = 0, phase_count = 1; current_phase < phase_count; ++current_phase)
            for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x)
                kernel(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
}
