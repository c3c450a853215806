{% import "constants.jinja" as constants %}
// ---- async_load_raw. The hardware lays the lanes' vectors side by side.

{{ constants.descriptor("Issues", issues) }}

// escapes[1] is set if the card's own instruction has placed the lanes.
extern "C" __global__ void __launch_bounds__(kThreads)
async_load_tile(Element* tensor, Offset first, Offset count, Offset moves, int* escapes, Element* image) {
    using W = GlobalWindow;
    constexpr int bytes = W::kVector * kElementBytes, spacing = (bytes == 12 ? 16 : bytes) / kLdsElementBytes;
    const Global memory = {tensor, first, count, escapes};
    const Lds lds = lds_of(Issues::kSize, escapes);
    in_phases(
        [&] { blank(lds); },
        [&] {
            global_window(moves).for_each_turn<kMostUnrolledInChecks>([&](const Turn& turn) {
                const Offset run = run_start<Issues>(turn.access, threadIdx.x / kWaveSize) / kPack;
                const Offset mine = run + threadIdx.x % kWaveSize * spacing + turn.piece * W::kPieceLength;
                if (kHasDirectLoad<bytes> && W::kPieceBytes >= 4 && turn.place.valid && run * kLdsElementBytes % 4 == 0) {
                    if (memory.admits(turn.place, W::kPieceLength) && turn.piece == 0) {
                        load_directly<bytes>(memory.at(turn.place), lds.at({run}));
                        escapes[1] = 1;
                    }
                    return;
                }
                const auto elements = same_bits<W::Unpacked>(memory.read<W>(turn.place));
                for (int i = 0; i < W::kPieceLength; ++i)
                    if (lds.admits({mine + i, true}, 1)) *lds.at({mine + i}) = elements.at[i];
            });
        },
        [&] { copy_out(lds, image); });
}
