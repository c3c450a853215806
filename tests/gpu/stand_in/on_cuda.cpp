// HIP's entry points forwarded to the CUDA driver and NVRTC, so hip-python drives a real card.
#include <dlfcn.h>

#include "common.h"

template <class... Arguments>
static int call(const char* library, const char* name, Arguments... arguments) {
    auto function = (int (*)(Arguments...))dlsym(dlopen(library, RTLD_NOW), name);
    return function ? function(arguments...) : kUnknown;
}

// The two APIs number their common errors alike, and the bindings reject numbers they do not know.
template <class... Arguments>
static int cu(const char* name, Arguments... arguments) {
    const int status = call("libcuda.so.1", name, arguments...);
    return status <= kOutOfMemory || status == kNotFound || status == 700 ? status : kUnknown;
}

static std::string fetch(void* program, const char* get_size, const char* get) {
    size_t size = 0;
    call(NVRTC, get_size, program, &size);
    std::string data(size, '\0');
    call(NVRTC, get, program, data.data());
    return data;
}

static bool build(Program& program, const std::string& arch) {
    void* inner = nullptr;
    const std::string flag = "--gpu-architecture=" + arch;
    const char* options[] = {flag.c_str(), "-std=c++17"};
    call(NVRTC, "nvrtcCreateProgram", &inner, program.source.c_str(), "tile.hip", 0, nullptr, nullptr);
    const bool built = call(NVRTC, "nvrtcCompileProgram", inner, 2, options) == kSuccess;
    program.log = fetch(inner, "nvrtcGetProgramLogSize", "nvrtcGetProgramLog");
    if (built) program.code = fetch(inner, "nvrtcGetCUBINSize", "nvrtcGetCUBIN");
    call(NVRTC, "nvrtcDestroyProgram", &inner);
    return built;
}

static int attribute(int which, int device) {
    int value = 0;
    cu("cuDeviceGetAttribute", &value, which, device);
    return value;
}

extern "C" {

int hipSetDevice(int device) {
    void* context = nullptr;
    return cu("cuInit", 0) ?: cu("cuDevicePrimaryCtxRetain", &context, device) ?: cu("cuCtxSetCurrent", context);
}

int hipGetDevicePropertiesR0600(char* properties, int device) {
    constexpr int kL2CacheSize = 38, kMajor = 75, kMinor = 76, kMostSharedMemory = 97;
    char name[200] = {};
    const int status = cu("cuDeviceGetName", name, 200, device);
    const int capability = 10 * attribute(kMajor, device) + attribute(kMinor, device);
    describe(properties, name, "sm_" + std::to_string(capability), attribute(kL2CacheSize, device),
             attribute(kMostSharedMemory, device));
    return status;
}

int hipModuleLaunchKernel(void* function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                          unsigned bz, unsigned shared, void* stream, void** kernel_params, void** extra) {
    if (!is_packed(kernel_params, extra)) return kInvalidValue;
    constexpr int kMaxDynamicSharedSize = 8;  // HIP need not be asked for more than 48 KiB
    if (shared) cu("cuFuncSetAttribute", function, kMaxDynamicSharedSize, shared);
    void* packed[] = {extra[0], extra[1], extra[2], extra[3], nullptr};  // CUDA ends the list with 0
    return cu("cuLaunchKernel", function, gx, gy, gz, bx, by, bz, shared, stream, nullptr, packed);
}

int hipDeviceSynchronize() { return cu("cuCtxSynchronize"); }
int hipMemGetInfo(size_t* free, size_t* total) { return cu("cuMemGetInfo_v2", free, total); }
int hipMalloc(void** pointer, size_t size) { return cu("cuMemAlloc_v2", pointer, size); }
int hipFree(void* pointer) { return cu("cuMemFree_v2", pointer); }
int hipMemcpyHtoD(void* to, void* from, size_t size) { return cu("cuMemcpyHtoD_v2", to, from, size); }
int hipMemcpyDtoH(void* to, void* from, size_t size) { return cu("cuMemcpyDtoH_v2", to, from, size); }
int hipMemcpyDtoDAsync(void* to, void* from, size_t size, void* stream) { return cu("cuMemcpyDtoDAsync_v2", to, from, size, stream); }
int hipModuleLoadData(void** module, const void* code) { return cu("cuModuleLoadData", module, code); }
int hipModuleUnload(void* module) { return cu("cuModuleUnload", module); }
int hipModuleGetFunction(void** function, void* module, const char* name) { return cu("cuModuleGetFunction", function, module, name); }
int hipEventCreate(void** event) { return cu("cuEventCreate", event, 0); }
int hipEventDestroy(void* event) { return cu("cuEventDestroy_v2", event); }
int hipEventRecord(void* event, void* stream) { return cu("cuEventRecord", event, stream); }
int hipEventSynchronize(void* event) { return cu("cuEventSynchronize", event); }
int hipEventElapsedTime(float* ms, void* start, void* stop) { return cu("cuEventElapsedTime", ms, start, stop); }
}
