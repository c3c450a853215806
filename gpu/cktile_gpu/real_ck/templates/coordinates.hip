// A program for the CPU that writes what CK's adaptor and tensor view give for every thread and register.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "ck_tile/core.hpp"

namespace cktile_viz {

using ck_tile::index_t;

template <typename Encoding>
index_t p_length(index_t p) {
    index_t length = 1;
    ck_tile::static_for<0, Encoding::NDimP, 1>{}([&](auto each) {
        const auto majors = Encoding::ps_to_rhss_major_[each];
        const auto minors = Encoding::ps_to_rhss_minor_[each];
        constexpr auto lengths = Encoding::detail::rhs_lengthss_;
        for (index_t part = 0; each == p && part < majors.size(); ++part)
            length *= lengths[majors[part]][minors[part]];
    });
    return length;
}

// Three sizes, and then the coordinates as [thread][register][x].
template <typename Distribution>
std::vector<index_t> coordinates_of(Distribution distribution) {
    constexpr index_t kPs = Distribution::NDimP, kYs = Distribution::NDimY;
    constexpr index_t kXs = Distribution::NDimX;
    const auto& ys_to_register = distribution.get_ys_to_d_descriptor();

    index_t lengths[kPs + kYs], threads = 1;
    for (index_t p = 0; p < kPs; ++p)
        threads *= lengths[p] = p_length<typename Distribution::DstrEncode>(p);
    ck_tile::static_for<0, kYs, 1>{}(
        [&](auto y) { lengths[kPs + y] = ys_to_register.get_length(y); });
    const index_t registers = ys_to_register.get_element_space_size();

    std::vector<index_t> numbers{threads, registers, kXs};
    numbers.resize(3 + threads * registers * kXs, -1);
    for (index_t turn = 0; turn < threads * registers; ++turn) {
        ck_tile::array<index_t, kPs + kYs> ps_and_ys;
        ck_tile::array<index_t, kYs> ys;
        for (index_t dim = kPs + kYs - 1, rest = turn; dim >= 0; rest /= lengths[dim--])
            ps_and_ys[dim] = rest % lengths[dim];
        for (index_t y = 0; y < kYs; ++y) ys[y] = ps_and_ys[kPs + y];

        // Which register a Y index stands for is CK's to say, too.
        const index_t slot = turn / registers * registers + ys_to_register.calculate_offset(ys);
        const auto xs = distribution.get_ps_ys_to_xs_adaptor().calculate_bottom_index(ps_and_ys);
        ck_tile::static_for<0, kXs, 1>{}([&](auto x) { numbers.at(3 + slot * kXs + x) = xs[x]; });
    }
    return numbers;
}

inline bool write(const std::vector<index_t>& numbers, const char* path) {
    std::FILE* file = std::fopen(path, "wb");
    if (!file || !std::fwrite(numbers.data(), sizeof(index_t) * numbers.size(), 1, file) ||
        std::fclose(file))
        std::exit(EXIT_FAILURE);
    return true;
}

// A window exists only in device code. This takes its place, and keeps what it was made from.
template <typename View, typename Distribution>
struct Window {
    View view;
    ck_tile::multi_index<Distribution::NDimX> origin;
    Distribution distribution;
};

template <typename View, typename Lengths, typename Distribution>
Window<View, Distribution> make_window(const View& view, const Lengths&,
                                       const ck_tile::multi_index<Distribution::NDimX>& origin,
                                       const Distribution& distribution) {
    return {view, origin, distribution};
}

// Three sizes, and then each register's offset in the tensor and whether it is valid.
template <typename View, typename Distribution>
bool write_places(const Window<View, Distribution>& window, const char* path) {
    const std::vector<index_t> coordinates = coordinates_of(window.distribution);
    const auto& descriptor = window.view.get_tensor_descriptor();
    std::vector<index_t> numbers{coordinates[0], coordinates[1], 2};
    for (std::size_t at = 3; at < coordinates.size();) {
        auto index = window.origin;
        for (index_t x = 0; x < Distribution::NDimX; ++x) index[x] += coordinates[at++];
        const auto place = ck_tile::make_tensor_coordinate(descriptor, index);
        numbers.push_back(place.get_offset());
        numbers.push_back(ck_tile::coordinate_has_valid_offset_assuming_top_index_is_valid(descriptor, place));
    }
    return write(numbers, path);
}

}  // namespace cktile_viz

#undef CK_TILE_DEVICE
#define CK_TILE_DEVICE
#define make_tile_window cktile_viz::make_window

// Each case writes its file while it is initialised, so that any of them can be left out.
int main() {}
