// HIP's entry points over the host compiler and host memory. It refuses what a driver would.
#include <dlfcn.h>
#include <unistd.h>

#include <chrono>
#include <fstream>
#include <map>
#include <sstream>

#include "common.h"

using Clock = std::chrono::steady_clock;
struct Function { void *module, *kernel; };

constexpr size_t kMemory = 32 << 20, kLds = 64 << 10;
static std::map<char*, size_t> allocations;

static size_t free_bytes() {
    size_t used = 0;
    for (auto [address, size] : allocations) used += size;
    return kMemory - used;
}

static bool on_device(const void* pointer, size_t size) {
    auto next = allocations.upper_bound((char*)pointer);
    return next-- != allocations.begin() && (char*)pointer + size <= next->first + next->second;
}

static std::string new_path() {
    static int serial = 0;
    return std::string(getenv("TMPDIR")) + "/kernel" + std::to_string(serial++);
}

// The "code object" is the size of a shared library, and then its bytes.
static bool build(Program& program, const std::string& arch) {
    const std::string stem = new_path();
    std::ofstream(stem + ".cpp") << program.source;
    const std::string command = "c++ -std=c++17 -O1 -w -fno-strict-aliasing -shared -fPIC -include '" PRELUDE "' '" +
                                stem + ".cpp' -o '" + stem + ".so' 2>'" + stem + ".log'";
    const bool built = arch == "host:xnack-" && system(command.c_str()) == 0;
    std::stringstream log;
    log << std::ifstream(stem + ".log").rdbuf();
    program.log = log.str();
    std::stringstream library;
    library << std::ifstream(stem + ".so").rdbuf();
    const size_t size = library.str().size();
    program.code = std::string((const char*)&size, sizeof size) + library.str();
    return built;
}

extern "C" {

int hipSetDevice(int device) { return device == 0 ? kSuccess : kInvalidValue; }
int hipDeviceSynchronize() { return planted(__func__); }
int hipMemGetInfo(size_t* free, size_t* total) { return *free = free_bytes(), *total = kMemory, kSuccess; }

int hipGetDevicePropertiesR0600(char* properties, int) {
    describe(properties, "CPU", "host:xnack-", 2 << 20, kLds);
    return kSuccess;
}

int hipMalloc(char** pointer, size_t size) {
    if (int status = planted(__func__)) return status;
    if (size > free_bytes()) return kOutOfMemory;
    *pointer = (char*)aligned_alloc(256, (size + 255) / 256 * 256);
    allocations[*pointer] = size;
    return logged(__func__);
}

int hipFree(char* pointer) {
    if (!allocations.erase(pointer)) return kInvalidValue;
    free(pointer);
    return logged(__func__);
}

static int copy(void* to, const void* from, size_t size, bool to_device, bool from_device) {
    if (on_device(to, size) != to_device || on_device(from, size) != from_device) return kInvalidValue;
    return memcpy(to, from, size), kSuccess;
}
int hipMemcpyHtoD(void* to, void* from, size_t size) { return copy(to, from, size, true, false); }
int hipMemcpyDtoH(void* to, void* from, size_t size) { return copy(to, from, size, false, true); }
int hipMemcpyDtoDAsync(void* to, void* from, size_t size, void*) { return copy(to, from, size, true, true); }

int hipModuleLoadData(void** module, const char* code) {
    const std::string path = new_path() + ".so";
    std::ofstream(path).write(code + sizeof(size_t), *(const size_t*)code);
    return (*module = dlopen(path.c_str(), RTLD_NOW)) ? logged(__func__) : kUnknown;
}
int hipModuleUnload(void* module) { return dlclose(module) ? kUnknown : logged(__func__); }

int hipModuleGetFunction(Function** function, void* module, const char* name) {
    *function = new Function{module, dlsym(module, name)};
    return (*function)->kernel ? kSuccess : kNotFound;
}

int hipModuleLaunchKernel(Function* function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                          unsigned threads, unsigned block_y, unsigned block_z, unsigned lds, void*,
                          void** kernel_params, void** extra) {
    if (!is_packed(kernel_params, extra) || threads > 1024 || lds > kLds || grid_y * grid_z * block_y * block_z != 1)
        return kInvalidValue;
    auto launch = (void (*)(void*, unsigned, unsigned, void*, unsigned))dlsym(function->module, "launch_on_host");
    launch(function->kernel, blocks, threads, extra[1], *(size_t*)extra[3] / 8);
    return logged(__func__);
}

int hipEventCreate(Clock::time_point** event) { return *event = new Clock::time_point, logged(__func__); }
int hipEventDestroy(Clock::time_point* event) { return delete event, logged(__func__); }
int hipEventRecord(Clock::time_point* event, void*) { return *event = Clock::now(), kSuccess; }
int hipEventSynchronize(void*) { return kSuccess; }

int hipEventElapsedTime(float* milliseconds, Clock::time_point* start, Clock::time_point* stop) {
    return *milliseconds = std::chrono::duration<float, std::milli>(*stop - *start).count(), kSuccess;
}
}
