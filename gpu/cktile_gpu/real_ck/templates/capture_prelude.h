// Comes before a captured source, and supplies what a machine without ROCm lacks.
#include <cmath>

// CK calls these through std, where the C++ library of GCC 13 and older does not have them.
namespace std {
using ::acosf, ::acoshf, ::asinf, ::asinhf, ::atanf, ::atanhf, ::ceilf, ::cosf, ::coshf;
using ::expf, ::expm1f, ::floorf, ::logf, ::powf, ::sinf, ::sinhf, ::sqrtf, ::tanf, ::tanhf;
}  // namespace std

// Every kernel needs these of the device library. As calls, they would distort its registers.
#ifdef CKTILE_VIZ_NO_DEVICE_LIBRARY
#define CKTILE_VIZ_BY_AXIS(name, builtin)                                            \
    extern "C" __device__ inline __attribute__((const)) size_t name(unsigned axis) { \
        return axis == 0 ? builtin##_x() : axis == 1 ? builtin##_y() : builtin##_z(); \
    }
CKTILE_VIZ_BY_AXIS(__ockl_get_local_id, __builtin_amdgcn_workitem_id)
CKTILE_VIZ_BY_AXIS(__ockl_get_group_id, __builtin_amdgcn_workgroup_id)
CKTILE_VIZ_BY_AXIS(__ockl_get_local_size, __builtin_amdgcn_workgroup_size)
CKTILE_VIZ_BY_AXIS(__ockl_get_global_size, __builtin_amdgcn_grid_size)
#undef CKTILE_VIZ_BY_AXIS

extern "C" __device__ inline __attribute__((const)) size_t __ockl_get_num_groups(unsigned axis) {
    return (__ockl_get_global_size(axis) - 1) / __ockl_get_local_size(axis) + 1;
}

extern "C" __device__ inline __attribute__((const)) unsigned __ockl_mul_hi_u32(unsigned a, unsigned b) {
    return static_cast<unsigned long long>(a) * b >> 32;
}

#define CKTILE_VIZ_MATH(name, result) \
    extern "C" __device__ inline float __ocml_##name##_f32(float x) { return result; }
CKTILE_VIZ_MATH(exp, __builtin_expf(x))
CKTILE_VIZ_MATH(exp2, __builtin_exp2f(x))
CKTILE_VIZ_MATH(log, __builtin_logf(x))
CKTILE_VIZ_MATH(log2, __builtin_log2f(x))
CKTILE_VIZ_MATH(sqrt, __builtin_sqrtf(x))
#undef CKTILE_VIZ_MATH
#endif
