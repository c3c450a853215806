{% include "record.hip" %}
{% if not has_device_library %}
// What CK calls in ROCm's device library. Left as calls, these would distort the kernel.
#define CKTILE_VIZ_SUPPLY extern "C" __device__ __attribute__((always_inline))

CKTILE_VIZ_SUPPLY decltype(__ockl_get_local_id(0)) __ockl_get_local_id(unsigned dim) {
    return dim == 0   ? __builtin_amdgcn_workitem_id_x()
           : dim == 1 ? __builtin_amdgcn_workitem_id_y()
                      : __builtin_amdgcn_workitem_id_z();
}

CKTILE_VIZ_SUPPLY unsigned __ockl_mul_hi_u32(unsigned a, unsigned b) {
    return static_cast<unsigned long long>(a) * b >> 32;
}
{% endif %}
namespace cktile_viz {

// CK renamed a window's traits in 2025.
template <typename Window>
constexpr auto traits_of() {
    if constexpr (requires { typename Window::load_store_traits; })
        return typename Window::load_store_traits{};
    else
        return typename Window::Traits{};
}

// The vector's dim and width, the number of accesses, and the Y index where each one starts.
template <typename Window>
constexpr auto walk_of() {
    using Traits = decltype(traits_of<Window>());
    using Curve = typename Traits::SFC_Ys;

    Record<3 + Traits::NumAccess * Window::NDimY> record;
    record.add(Traits::VectorDimY);
    record.add(Traits::ScalarPerVector);
    record.add(Traits::NumAccess);
    ck_tile::static_for<0, Traits::NumAccess, 1>{}([&](auto access) {
        constexpr auto start = Curve::get_index(access);
        ck_tile::static_for<0, Window::NDimY, 1>{}([&](auto y) { record.add(start[y]); });
    });
    return record;
}

}  // namespace cktile_viz
