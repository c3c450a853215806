// Lets a plain clang build the kernels for an AMD target, without HIP's headers or libraries.

#define __global__ __attribute__((global))
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))

struct Position { unsigned x; };
#define threadIdx (Position{__builtin_amdgcn_workitem_id_x()})
#define blockIdx (Position{__builtin_amdgcn_workgroup_id_x()})
#define blockDim (Position{__builtin_amdgcn_workgroup_size_x()})
#define gridDim (Position{__builtin_amdgcn_grid_size_x() / blockDim.x})
#define clock64() static_cast<long long>(__builtin_readcyclecounter())

#define RELAXED __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT
#define atomicAdd(to, value) __hip_atomic_fetch_add(to, value, RELAXED)
#define atomicOr(to, bits) __hip_atomic_fetch_or(to, bits, RELAXED)
#define atomicAnd(to, bits) __hip_atomic_fetch_and(to, bits, RELAXED)

__device__ __forceinline__ unsigned atomicCAS(unsigned* to, unsigned assumed, unsigned value) {
    __hip_atomic_compare_exchange_strong(to, &assumed, value, __ATOMIC_RELAXED, RELAXED);
    return assumed;
}

__device__ __forceinline__ void __syncthreads() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
