{% import "constants.jinja" as constants %}
// ---- async_load. The hardware lays the lanes' vectors side by side.

{{ constants.descriptor("Issues", issues) }}

#if (defined(__gfx942__) || defined(__gfx950__)) && defined(__has_builtin)
#if __has_builtin(__builtin_amdgcn_global_load_lds)
#define HAS_DIRECT_LOAD 1
#endif
#endif

// Where the card has a direct-to-LDS load for the vector, that places the lanes itself. Elsewhere
// the kernel follows the same rule with an ordinary load and store.
#ifdef HAS_DIRECT_LOAD
constexpr bool kIsDirect = GlobalWindow::kPieces == 1 && GlobalWindow::kPieceBytes == 4 && kWaveSize == 64;
DEVICE void load_directly(Element* from, Element* run) {
    __builtin_amdgcn_global_load_lds(
        (__attribute__((address_space(1))) void*)from, (__attribute__((address_space(3))) void*)run, 4, 0, 0);
    __builtin_amdgcn_s_waitcnt(0);
}
#else
constexpr bool kIsDirect = false;
DEVICE void load_directly(Element*, Element*) {}
#endif

extern "C" __global__ void __launch_bounds__(kThreads)
async_load_tile(Element* tensor, Offset first, Offset count, Offset moves, int* escapes, Element* image) {
    using W = GlobalWindow;
    const Global memory = {tensor, first, count, escapes};
    const Lds lds = lds_of(Issues::kSize, escapes);
    in_phases(
        [&] { blank(lds); },
        [&] {
            global_window(moves).for_each_turn<kMostUnrolledInChecks>([&](const Turn& turn) {
                const Offset run = run_start<Issues>(turn.access, threadIdx.x / kWaveSize);
                const Offset mine = run + threadIdx.x % kWaveSize * W::kVector + turn.piece * W::kPieceLength;
                if (kIsDirect && turn.place.valid && run * kElementBytes % 4 == 0) {
                    if (memory.admits(turn.place, W::kPieceLength)) load_directly(memory.at(turn.place), lds.data + run);
                    return;
                }
                const auto elements = same_bits<W::Unpacked>(memory.read<W>(turn.place));
                for (int i = 0; i < W::kPieceLength; ++i)
                    if (lds.admits({mine + i, true}, 1)) lds.data[mine + i] = elements.at[i];
            });
        },
        [&] { copy_out(lds, image); });
}
