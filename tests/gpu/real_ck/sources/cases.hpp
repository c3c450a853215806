#pragma once
#include "ck_tile/core.hpp"

using namespace ck_tile;
constexpr auto kTile = make_tuple(number<64>{}, number<64>{});

struct Policy
{
    CK_TILE_HOST_DEVICE static constexpr auto MakeRows()
    {
        constexpr index_t K1 = 8;
        constexpr index_t K0 = 64 / K1;
        constexpr index_t M2 = 64 / K0, M1 = 4, M0 = 64 / (M1 * M2);
        return make_static_tile_distribution(
            tile_distribution_encoding<sequence<>,
                                       tuple<sequence<M0, M1, M2>, sequence<K0, K1>>,
                                       tuple<sequence<1>, sequence<1, 2>>,
                                       tuple<sequence<1>, sequence<2, 0>>,
                                       sequence<1, 2>,
                                       sequence<0, 1>>{});
    }
};

__device__ inline auto in_memory(half_t* data, int pitch)
{
    const auto view = make_naive_tensor_view<address_space_enum::global>(
        data, make_tuple(64, pitch), make_tuple(pitch, 1), number<8>{}, number<1>{});
    return make_tile_window(view, kTile, {0, 0}, Policy::MakeRows());
}

template <index_t Pitch, index_t Rows = 64>
__device__ auto in_lds(half_t* data)
{
    const auto view = make_naive_tensor_view<address_space_enum::lds>(
        data, make_tuple(number<Rows>{}, number<64>{}), make_tuple(number<Pitch>{}, number<1>{}),
        number<8>{}, number<1>{});
    return make_tile_window(view, kTile, {0, 0}, Policy::MakeRows());
}

template <typename Window, typename Tile>
__device__ void put(Window window, const Tile& tile)
{
    store_tile(window, tile);
}
