// ---- Global memory to LDS to registers. It dumps the reader's registers, and LDS itself.

constexpr int kTripThreads = kThreads > ReadWindow::kThreads ? kThreads : ReadWindow::kThreads;

extern "C" __global__ void __launch_bounds__(kTripThreads)
through_lds(Element* tensor, Offset first, Offset count, Offset moves, int* escapes, Element* image, Element* dump) {
    const Lds lds = lds_of(Buffer::kSize, escapes);
    in_phases(
        [&] { blank(lds); },
        [&] {
            if (threadIdx.x >= kThreads) return;
            Element registers[kRegisters];
            load(global_window(moves), Global{tensor, first, count, escapes}, registers);
            store(WriteWindow(Index{}, threadIdx.x), lds, registers);
        },
        [&] {
            copy_out(lds, image);
            if (threadIdx.x >= ReadWindow::kThreads) return;
#pragma unroll 1
            for (int position = 0; position < kReadPositions; ++position) {
                const int row = position * ReadWindow::kThreads + threadIdx.x;
                load(ReadWindow(read_origin(position), threadIdx.x), lds, dump + row * ReadWindow::kRegisters);
            }
        });
}
