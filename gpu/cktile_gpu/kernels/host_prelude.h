// Lets a host compiler build a HIP source whose threads never wait for one another.

#define __global__
#define __host__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(threads)

static struct { unsigned x; } threadIdx, blockIdx, blockDim, gridDim;

// Every kernel argument is a pointer or a 64-bit integer, and 64-bit ABIs pass both alike.
using Argument = unsigned long long;
using Kernel = void (*)(Argument, Argument, Argument, Argument, Argument, Argument);

extern "C" void launch_on_host(Kernel kernel, unsigned blocks, unsigned threads,
                               const Argument* arguments, unsigned count) {
    Argument a[6] = {};
    for (unsigned i = 0; i < count; ++i) a[i] = arguments[i];
    gridDim.x = blocks;
    blockDim.x = threads;
    for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x)
        for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x)
            kernel(a[0], a[1], a[2], a[3], a[4], a[5]);
}
