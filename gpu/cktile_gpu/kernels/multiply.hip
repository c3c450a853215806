// ---- The multiply. A is M × K, B is N × K, and the accumulator M × N.

// How many values a thread has along X dim x.
template <class E>
CONSTEXPR int values_along(int x) {
    int values = 1;
    for (int y = 0; y < E::kNumY; ++y) values *= E::y_major(y) == x + 1 ? y_length<E>(y) : 1;
    return values;
}

// The register with a thread's `first`th value along X0 and its `second`th along X1.
template <class E>
DEVICE int register_with(int first, int second) {
    int nth[] = {0, first, second}, reg = 0;
#pragma unroll
    for (int y = E::kNumY - 1; y >= 0; --y) {
        reg += nth[E::y_major(y)] % y_length<E>(y) * register_step<E>(y);
        nth[E::y_major(y)] /= y_length<E>(y);
    }
    return reg;
}

// All windows of an LDS read go into one multiply, but only the first slice of anything else.
template <class S, class Accumulator>
struct Operand {
    using E = typename S::Held;
    static constexpr int kRowWindows = S::kReadsLds ? windows_along<S>(S::kIsTurned) : 1;
    static constexpr int kKWindows = S::kReadsLds ? windows_along<S>(!S::kIsTurned) : 1;
    static constexpr int kRows = values_along<E>(0), kKs = values_along<E>(1), kValues = kKs * kKWindows;
    static constexpr int kTileRows = tile_lengths<E>().at[0];
    static constexpr bool kIsOneWave = kThreadsOf<E> != kThreadsOf<Accumulator>;

    // A window of one wave is read by each wave at the row where its fragment starts. An operand
    // that is shorter than the other comes again, times 2, 3 and so on, to stand for new data.
    static DEVICE Cell value(const Block& block, int thread, int fragment, Offset start, int nth) {
        const int down = kIsOneWave ? start / kTileRows : fragment / kRows % kRowWindows;
        const int along = nth / kKs % kKWindows;
        const int window = S::kIsTurned ? along * kRowWindows + down : down * kKWindows + along;
        const int reg = register_with<E>(fragment % kRows, nth % kKs);
        return block.from[cell_of<S>(window, thread % kThreadsOf<E>, reg)] * (nth / kValues + 1);
    }
};

// The lanes that give the instruction one row of an operand, in the order of k and without copies.
template <class Warp>
DEVICE int lanes_with_row(Offset row, int* lanes) {
    int found = 0;
    Offset k = -1;
#pragma unroll 1
    for (int lane = 0; lane < kThreadsOf<Warp>; ++lane) {
        const Index first = element_of<Warp>(lane, 0);
        if (first.at[0] == row && first.at[1] > k) lanes[found++] = lane, k = first.at[1];
    }
    return found;
}

// The factor that a lane's nth scale stands for. Without scales it is 1.
template <class Scale, class Accumulator>
DEVICE int scale_factor(const Block& block, int thread, int fragment, Offset start, int nth) {
    if constexpr (Scale::kNumber < 0) return 1;
    else return 1 + int(Operand<Scale, Accumulator>::value(block, thread, fragment, start, nth % Operand<Scale, Accumulator>::kValues) & 1);
}

struct NoScale { static constexpr int kNumber = -1; };

// By the f8f6f4 instruction itself. Its types are too narrow for the numbers, so it multiplies two
// bits of each at a time, and the products are shifted and added up.
template <class S, class A, class B, class ScaleA, class ScaleB>
DEVICE void multiply_for_real(const Block& block) {
    using C = typename S::Layout;
    constexpr int rows = values_along<typename S::WarpC>(0), side = tile_lengths<typename S::WarpC>().at[0];
    constexpr int across = values_along<C>(1), values = A::kValues > B::kValues ? A::kValues : B::kValues;
#pragma unroll 1
    for (int fragment = 0; fragment < values_along<C>(0) / rows * across; ++fragment) {
        const int m = fragment / across, n = fragment % across;
        const Index start = element_of<C>(threadIdx.x / 64 * 64, register_with<C>(m * rows, n));
        Cell sums[rows] = {}, a[32], b[32];
#pragma unroll 1
        for (int step = 0; step < values / 32; ++step) {
            for (int slot = 0; slot < 32; ++slot) {
                a[slot] = A::value(block, threadIdx.x, m, start.at[0], 32 * step + slot);
                b[slot] = B::value(block, threadIdx.x, n, start.at[1], 32 * step + slot);
            }
            const int scale_a = 126 + scale_factor<ScaleA, C>(block, threadIdx.x, m, start.at[0], step);
            const int scale_b = 126 + scale_factor<ScaleB, C>(block, threadIdx.x, n, start.at[1], step);
#pragma unroll 1
            for (int of_a = 0; of_a < 64; of_a += 2)
#pragma unroll 1
                for (int of_b = 0; of_a + of_b < 64; of_b += 2) {
                    const auto made = scaled_mfma<side, S::kFormatA, S::kFormatB>(
                        two_bits_of<S::kFormatA>(a, of_a), two_bits_of<S::kFormatB>(b, of_b), scale_a, scale_b);
                    for (int row = 0; row < rows; ++row) sums[row] += Cell(made.at[row]) << (of_a + of_b);
                }
        }
        for (int row = 0; row < rows; ++row) block.to[cell_of<S>(0, threadIdx.x, register_with<C>(m * rows + row, n))] = sums[row];
    }
    block.is_real[S::kNumber] = 1;
}

// Each register of the instruction's C stands for one (m, n). It is the sum, over the lanes that
// hold row m of A and row n of B, of the products of the values that have the same place in the
// instruction. No index of the tile plays a part.
//
// A lane gives the instruction kSlots values, which take their places in runs of kRunA or kRunB,
// lane after lane. Every 32 places share a scale.
template <class S, class StageA, class StageB, class ScaleA = NoScale, class ScaleB = NoScale>
STEP void multiply(const Block& block) {
    using C = typename S::Layout;
    using WarpC = typename S::WarpC;
    using A = Operand<StageA, C>;
    using B = Operand<StageB, C>;
    constexpr int lanes = kThreadsOf<WarpC>, rows = values_along<WarpC>(0), columns = values_along<WarpC>(1);
    constexpr int down = values_along<C>(0) / rows, across = values_along<C>(1) / columns;
    constexpr int values = A::kValues > B::kValues ? A::kValues : B::kValues;
    if (threadIdx.x >= kThreadsOf<C>) return;
    if constexpr (S::kMayBeReal && kOnGfx950) return multiply_for_real<S, A, B, ScaleA, ScaleB>(block);
    const int lane = threadIdx.x % lanes, lane0 = threadIdx.x - lane;
#pragma unroll 1
    for (int made = 0; made < rows * columns; ++made) {
        const int row = made / columns, column = made % columns;
        const Index mn = element_of<WarpC>(lane, register_with<WarpC>(row, column));
        int of_a[lanes], of_b[lanes];
        const int groups = lanes_with_row<typename S::WarpA>(mn.at[0], of_a);
        if (lanes_with_row<typename S::WarpB>(mn.at[1], of_b) != groups) continue;
        const int places = groups * S::kSlots;
#pragma unroll 1
        for (int fragment = 0; fragment < down * across; ++fragment) {
            const int m = fragment / across, n = fragment % across;
            const Index start = element_of<C>(lane0, register_with<C>(m * rows, n * columns));
            Cell sum = 0;
#pragma unroll 1
            for (int term = 0; term < groups * values; ++term) {
                const int step = term / places, place = term % places;
                const auto nth = [&](int run) { return step * S::kSlots + place / (run * groups) * run + place % run; };
                // In an MFMA each lane of a row has one of its scales. In a WMMA the first has them all.
                const int holder = lanes == 64 ? place / 32 : 0, scale = lanes == 64 ? step : term / 32;
                sum += A::value(block, lane0 + of_a[place / S::kRunA % groups], m, start.at[0], nth(S::kRunA)) *
                       B::value(block, lane0 + of_b[place / S::kRunB % groups], n, start.at[1], nth(S::kRunB)) *
                       scale_factor<ScaleA, C>(block, lane0 + of_a[holder], m, start.at[0], scale) *
                       scale_factor<ScaleB, C>(block, lane0 + of_b[holder], n, start.at[1], scale);
            }
            block.to[cell_of<S>(0, threadIdx.x, register_with<C>(m * rows + row, n * columns + column))] = sum;
        }
    }
}
