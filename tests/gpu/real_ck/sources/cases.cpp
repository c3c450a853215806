// Kernels that are each right or wrong in one known way. They share a file to share a compile.
#include "cases.hpp"

__global__ void reads_with_another_pitch(half_t* from, half_t* to, int pitch)
{
    __shared__ half_t smem[64 * 72];
    put(in_lds<72>(smem), load_tile(in_memory(from, pitch)));
    block_sync_lds();
    put(in_memory(to, pitch), load_tile(in_lds<64>(smem)));
}

__global__ void overlaps(half_t* a, half_t* b, int pitch)
{
    __shared__ half_t smem[2 * 64 * 64];
    put(in_lds<64>(smem), load_tile(in_memory(a, pitch)));
    put(in_lds<64>(smem + 48 * 64), load_tile(in_memory(b, pitch)));
    block_sync_lds();
    put(in_memory(b, pitch), load_tile(in_lds<64>(smem)));
    put(in_memory(a, pitch), load_tile(in_lds<64>(smem + 48 * 64)));
}

__global__ void takes_turns(half_t* a, half_t* b, int pitch)
{
    __shared__ half_t smem[64 * 64];
    const auto first = load_tile(in_memory(a, pitch)), second = load_tile(in_memory(b, pitch));
    put(in_lds<64>(smem), first);
    block_sync_lds();
    put(in_memory(b, pitch), load_tile(in_lds<64>(smem)));
    block_sync_lds();
    put(in_lds<64>(smem), second);
    block_sync_lds();
    put(in_memory(a, pitch), load_tile(in_lds<64>(smem)));
}

__global__ void overruns(half_t* from, half_t* to, int pitch)
{
    __shared__ half_t smem[64 * 64];
    put(in_lds<72>(smem), load_tile(in_memory(from, pitch)));
    block_sync_lds();
    put(in_memory(to, pitch), load_tile(in_lds<72>(smem)));
}

__global__ void double_buffered(half_t* from, half_t* to, int pitch, int steps)
{
    __shared__ half_t smem[2 * 64 * 64];
    auto in = in_memory(from, pitch), out = in_memory(to, pitch);
    put(in_lds<64>(smem), load_tile(in));
    load_tile(in_memory(to, pitch));  // never used
    for(int step = 0; step < steps; ++step)
    {
        static_for<0, 2, 1>{}([&](auto turn) {
            move_tile_window(in, {0, 64});
            put(in_lds<64>(smem + (1 - turn) * 64 * 64), load_tile(in));
            block_sync_lds();
            put(out, load_tile(in_lds<64>(smem + turn * 64 * 64)));
            move_tile_window(out, {0, 64});
        });
    }
}

__global__ void raw_and_gathered(half_t* from, half_t* to, int pitch, int* rows)
{
    auto in = in_memory(from, pitch);
    auto tile = make_static_distributed_tensor<half_t>(in.get_tile_distribution());
    load_tile_raw(tile, in);
    buffer_load_fence();
    const statically_indexed_array<index_t, 2> offsets{rows[0], rows[1]};
    make_tile_scatter_gather(
        in_memory(to, pitch).get_bottom_tensor_view(), kTile, {0, 0}, Policy::MakeRows(), offsets)
        .store(tile);
}

__global__ void has_a_run_time_pitch_in_lds(half_t* from, half_t* to, int pitch)
{
    __shared__ half_t smem[64 * 80];
    const auto view = make_naive_tensor_view<address_space_enum::lds>(
        &smem[0], kTile, make_tuple(pitch, number<1>{}), number<8>{}, number<1>{});
    auto window = make_tile_window(view, kTile, {0, 0}, Policy::MakeRows());
    put(window, load_tile(in_memory(from, 4096)));
    block_sync_lds();
    put(in_memory(to, 4096), load_tile(window));
}

__global__ void uses_a_pointer_too(half_t* from, float* sums, int pitch)
{
    const auto tile = load_tile(in_memory(from, pitch));
    sums[threadIdx.x] = float(tile.get_thread_buffer()[number<0>{}]);
}

__global__ void has_no_tile(float* data) { data[threadIdx.x] = 0; }

__global__ void reads_past_what_was_written(half_t* from, half_t* to, int pitch)
{
    __shared__ half_t smem[128 * 64];
    auto window = in_lds<64, 128>(smem);
    put(window, load_tile(in_memory(from, pitch)));
    block_sync_lds();
    move_tile_window(window, {32, 0});
    put(in_memory(to, pitch), load_tile(window));
}

__global__ void fills_from_either(half_t* a, half_t* b, int pitch)
{
    __shared__ half_t smem[64 * 64];
    put(in_lds<64>(smem), load_tile(in_memory(a, pitch)));
    block_sync_lds();
    if(blockIdx.x % 2)
        put(in_lds<64>(smem), load_tile(in_memory(b, pitch)));
    block_sync_lds();
    put(in_memory(a, pitch), load_tile(in_lds<64>(smem)));
}

__global__ void fills_the_rest_by_hand(half_t* from, half_t* to, int pitch)
{
    __shared__ half_t smem[128 * 64];
    for(int at = threadIdx.x; at < 64 * 64; at += 256)
        smem[64 * 64 + at] = 0;
    put(in_lds<64>(smem), load_tile(in_memory(from, pitch)));
    block_sync_lds();
    put(in_memory(to, pitch), load_tile(in_lds<64>(smem + 32 * 64)));
}

__global__ __launch_bounds__(128) void has_too_few_threads(half_t* from, half_t* to, int pitch)
{
    auto in = in_memory(from, pitch);
    move_tile_window(in, {0, 8});
    put(in_memory(to, pitch), load_tile(in));
}
