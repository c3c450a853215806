// A {{ tile }} tile of {{ dtype }} over {{ threads }} threads, exported by cktile-viz. Build and run it with
//
//     hipcc -O3 -std=c++17 tile.hip -o tile && ./tile
//     nvcc -O3 -std=c++17 -arch=native -x cu tile.hip -o tile && ./tile

#ifdef __NVCC__
#define RUNTIME(name) cuda##name
using DeviceProperties = cudaDeviceProp;
#else
#include <hip/hip_runtime.h>
#define RUNTIME(name) hip##name
using DeviceProperties = hipDeviceProp_t;
#endif

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>
