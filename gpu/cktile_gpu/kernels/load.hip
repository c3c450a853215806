// ---- load_tile. It dumps every register, and which access filled it.

extern "C" __global__ void __launch_bounds__(kThreads)
load_tile(Element* tensor, Offset first, Offset count, Offset moves, int* escapes, Element* dump, int* accesses) {
    const GlobalWindow window = global_window(moves);
    load(window, Global{tensor, first, count, escapes}, dump + threadIdx.x * kRegisters);
    window.for_each_turn<0>([&](const Turn& turn) {
        for (int i = 0; i < GlobalWindow::kPieceLength; ++i)
            accesses[threadIdx.x * kRegisters + turn.first_register + i * GlobalWindow::kRegisterStep] = turn.access;
    });
}
