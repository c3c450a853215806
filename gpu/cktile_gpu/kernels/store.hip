// ---- store_tile.

extern "C" __global__ void __launch_bounds__(kThreads)
store_tile(Element* tensor, Offset first, Offset count, Offset moves, int* escapes, const Element* contents) {
    store(global_window(moves), Global{tensor, first, count, escapes}, contents + threadIdx.x * kRegisters);
}
