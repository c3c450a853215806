// What both stand-ins for ROCm share. They are test fixtures: neither is AMD hardware.
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

constexpr int kSuccess = 0, kInvalidValue = 1, kOutOfMemory = 2, kNotFound = 500, kUnknown = 999;
constexpr int kCompilationFailed = 6;

struct Program {
    std::string source, code, log;
};

// Builds program.code, or leaves the reason in program.log.
static bool build(Program& program, const std::string& arch);

// HIP packs the arguments as {1, buffer, 2, &size, 3}.
static bool is_packed(void** kernel_params, void** extra) {
    return !kernel_params && extra && extra[0] == (void*)1 && extra[2] == (void*)2 && extra[4] == (void*)3;
}

// The offsets are those of hipDeviceProp_tR0600 in HIP's own header.
static void describe(char* properties, const std::string& name, const std::string& arch, int l2, size_t lds) {
    constexpr int kSize = 1472, kL2CacheSize = 616, kGcnArchName = 1160;
    constexpr int kSharedMemPerBlock = 296, kWarpSize = 308, kMaxThreadsPerBlock = 320;
    const int wave = 32, threads = 1024;
    memset(properties, 0, kSize);
    memcpy(properties + kSharedMemPerBlock, &lds, sizeof lds);
    memcpy(properties + kWarpSize, &wave, sizeof wave);
    memcpy(properties + kMaxThreadsPerBlock, &threads, sizeof threads);
    snprintf(properties, 256, "%s (HIP stand-in)", name.c_str());
    memcpy(properties + kL2CacheSize, &l2, sizeof l2);
    snprintf(properties + kGcnArchName, 256, "%s", arch.c_str());
}

// One line per call that takes or releases something, so that a test can pair them up.
static int logged(const char* call) {
    if (const char* path = getenv("STAND_IN_LOG")) {
        FILE* file = fopen(path, "a");
        fprintf(file, "%s\n", call);
        fclose(file);
    }
    return kSuccess;
}

// While the file that STAND_IN_FAULT names holds "CALL N SKIP", that call returns status N, or
// raises signal -N, after it has worked SKIP times.
static int planted(const char* call) {
    static int seen = 0;
    const char* path = getenv("STAND_IN_FAULT");
    FILE* file = path ? fopen(path, "r") : nullptr;
    if (!file) return kSuccess;
    char name[64];
    int status, skip;
    const bool is_due = fscanf(file, "%63s %d %d", name, &status, &skip) == 3 && !strcmp(name, call) && seen++ >= skip;
    fclose(file);
    if (is_due && status < 0) raise(-status);
    return is_due ? status : kSuccess;
}

extern "C" {

int hiprtcVersion(int* major, int* minor) { return *major = *minor = 0, kSuccess; }

int hiprtcCreateProgram(Program** program, const char* source, const char*, int, const char**, const char**) {
    *program = new Program{source, "", ""};
    return logged(__func__);
}

int hiprtcCompileProgram(Program* program, int count, const char** options) {
    if (int status = planted(__func__)) return status;
    const std::string flag = "--offload-arch=";
    for (int i = 0; i < count; ++i)
        if (std::string(options[i]).rfind(flag, 0) == 0)
            return build(*program, options[i] + flag.size()) ? kSuccess : kCompilationFailed;
    return kCompilationFailed;
}

int hiprtcGetProgramLogSize(Program* program, size_t* size) { return *size = program->log.size(), kSuccess; }
int hiprtcGetProgramLog(Program* program, char* log) { return program->log.copy(log, -1), kSuccess; }
int hiprtcGetCodeSize(Program* program, size_t* size) { return *size = program->code.size(), kSuccess; }
int hiprtcGetCode(Program* program, char* code) { return program->code.copy(code, -1), kSuccess; }

int hiprtcDestroyProgram(Program** program) {
    delete *program;
    return logged(__func__);
}
}
