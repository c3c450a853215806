// ---- What the stages of a data path do. S is a stage, as stages.hip describes it.
//
// A register is a cell in global memory, so that all of them can be looked at afterwards. A stage
// fills its cells in `to`, and whatever uses them reads `from`. With two arrays every link starts
// from known values, and with one the values pass along the whole path.

#if ON_NVIDIA
#define STEP __device__ __noinline__  // NVRTC takes ten times as long over one large function
#else
#define STEP DEVICE
#endif

using Cell = unsigned long long;

// The `count` bytes from byte `first`. Outside them nothing is written, and 0 is read.
struct Memory {
    unsigned char* data;
    Offset first, count;

    DEVICE bool has(Offset byte, int bytes) const { return byte >= first && byte + bytes <= first + count; }

    DEVICE Cell read(Offset byte, int bytes) const {
        Cell value = 0;
        for (int i = 0; i < bytes && has(byte, bytes); ++i) value |= Cell(data[byte - first + i]) << 8 * i;
        return value;
    }

    DEVICE void write(Offset byte, int bytes, Cell value) const {
        for (int i = 0; i < bytes && has(byte, bytes); ++i) data[byte - first + i] = value >> 8 * i;
    }
};

struct Block {
    const Cell* from;
    Cell* to;
    Offset* places;  // for each cell, the byte of LDS that it went to or came from
    Memory lds;
};

// ---- Registers and windows.

template <class E> constexpr int kRegistersOf = register_step<E>(-1);
template <class E> constexpr int kThreadsOf = count_threads<E>();

template <class E>
DEVICE Index element_of(unsigned thread, int reg) {
    Ys<E> ys = {};
#pragma unroll
    for (int y = E::kNumY - 1; y >= 0; --y) ys.at[y] = reg % y_length<E>(y), reg /= y_length<E>(y);
    return locate<E>(thread, ys);
}

// How many of the stage's windows fit side by side in its area.
template <class S> CONSTEXPR int windows_along(int x) { return S::area(x) / tile_lengths<typename S::Layout>().at[x]; }

template <class S>
CONSTEXPR int count_windows() {
    int windows = 1;
    for (int x = 0; x < kNumX; ++x) windows *= windows_along<S>(x);
    return windows;
}

template <class S>
DEVICE Index origin_of(int window) {
    Index origin = {};
#pragma unroll
    for (int x = kNumX - 1; x >= 0; --x) {
        origin.at[x] = window % windows_along<S>(x) * tile_lengths<typename S::Layout>().at[x];
        window /= windows_along<S>(x);
    }
    return origin;
}

template <class S>
CONSTEXPR Offset cell_of(int window, int thread, int reg) {
    return S::kFirstCell + (Offset(window) * kThreadsOf<typename S::Layout> + thread) * kRegistersOf<typename S::Layout> + reg;
}

// Calls visit(window, turn) for each element that this thread moves through D, in CK's vectors.
template <class S, class D, class Visit>
DEVICE void for_each_element(const Index& corner, Visit visit) {
    if (threadIdx.x >= kThreadsOf<typename S::Layout>) return;
    constexpr int windows = count_windows<S>();
#pragma unroll 1
    for (int window = 0; window < windows; ++window)
        Window<typename S::Layout, D, 1>(corner + origin_of<S>(window), threadIdx.x)
            .template for_each_turn<0>([&](const Turn& turn) { visit(window, turn); });
}

// ---- Global memory.

template <class S>
STEP void global_load(const Block& block, const Memory& tensor) {
    for_each_element<S, typename S::Tensor>(S::origin(), [&](int window, const Turn& turn) {
        block.to[cell_of<S>(window, threadIdx.x, turn.first_register)] =
            turn.place.valid ? tensor.read(turn.place.offset * S::kBytes, S::kBytes) : 0;
    });
}

template <class S>
STEP void global_store(const Block& block, const Memory& tensor) {
    for_each_element<S, typename S::Tensor>(S::origin(), [&](int window, const Turn& turn) {
        const Cell value = block.from[cell_of<S>(window, threadIdx.x, turn.first_register)];
        if (turn.place.valid) tensor.write(turn.place.offset * S::kBytes, S::kBytes, value);
    });
}

// ---- LDS. All buffers lie in one allocation, each at its base.

template <class S>
DEVICE void put(const Block& block, Offset cell, Place place) {
    if (!place.valid) return;
    block.places[cell] = S::kBase + place.offset * S::kBytes;
    block.lds.write(block.places[cell], S::kBytes, block.from[cell]);
}

template <class S>
DEVICE void fetch(const Block& block, Offset cell, Place place) {
    if (place.valid) block.places[cell] = S::kBase + place.offset * S::kBytes;
    block.to[cell] = place.valid ? block.lds.read(block.places[cell], S::kBytes) : 0;
}

template <class S>
STEP void lds_write(const Block& block) {
    for_each_element<S, typename S::Buffer>(Index{}, [&](int window, const Turn& turn) {
        put<S>(block, cell_of<S>(window, threadIdx.x, turn.first_register), turn.place);
    });
}

template <class S>
STEP void lds_read(const Block& block) {
    for_each_element<S, typename S::Buffer>(Index{}, [&](int window, const Turn& turn) {
        fetch<S>(block, cell_of<S>(window, threadIdx.x, turn.first_register), turn.place);
    });
}

// The hardware takes one address for each wave, and lays the lanes' vectors side by side from
// there. A vector of 12 bytes takes the room of 16.
template <class S>
STEP void direct_to_lds(const Block& block) {
    using W = Window<typename S::Layout, typename S::Tensor, 1>;
    using Buffer = typename S::Buffer;
    constexpr int spacing = W::kVector * S::kBytes == 12 ? 16 / S::kBytes : W::kVector;
    const int wave = threadIdx.x / kWaveSize, lane = threadIdx.x % kWaveSize;
    for_each_element<S, typename S::Tensor>(S::origin(), [&](int window, const Turn& turn) {
        Offset run;
        if constexpr (S::kIsRaw) {
            run = run_start<Buffer>(turn.access, wave);
        } else {
            const int first = turn.first_register - turn.piece * W::kRegisterStep;
            run = Buffer::place(element_of<typename S::Layout>(wave * kWaveSize, first).at).offset;
        }
        put<S>(block, cell_of<S>(window, threadIdx.x, turn.first_register), {run + lane * spacing + turn.piece, true});
    });
}

// Every lane asks for 8 bytes in a row. What 16 lanes ask for, laid end to end, is taken as rows
// of 16 elements, and lane i gets column i.
template <class S>
STEP void transposing_read(const Block& block) {
    using E = typename S::Layout;
    constexpr int run = 8 / S::kBytes, windows = count_windows<S>();
    if (threadIdx.x >= kThreadsOf<E>) return;
    const int column = threadIdx.x % 16;
#pragma unroll 1
    for (int window = 0; window < windows; ++window)
#pragma unroll 1
        for (int reg = 0; reg < kRegistersOf<E>; ++reg) {
            const int row = reg % run, asker = threadIdx.x - column + (row * 16 + column) / run;
            const Place asked = S::Buffer::place((origin_of<S>(window) + element_of<E>(asker, reg - row)).at);
            fetch<S>(block, cell_of<S>(window, threadIdx.x, reg), {asked.offset + column % run, asked.valid});
        }
}

// ---- From registers to registers.

// Whether `held`, in the source's tile, is the element that the stage calls `wanted`.
template <class S, class Source>
DEVICE bool is_meant(const Index& wanted, const Index& held) {
    constexpr Index tile = tile_lengths<typename Source::Held>();
    Offset mine = 0, theirs = 0;
    bool is_equal = true;
#pragma unroll
    for (int x = 0; x < kNumX; ++x) {
        mine = mine * S::area(x) + wanted.at[x];
        theirs = theirs * tile.at[S::axis(x)] + held.at[S::axis(x)];
        is_equal = is_equal && wanted.at[x] == held.at[S::axis(x)];
    }
    return S::kReshapes ? mine == theirs : is_equal;
}

// A compiler settles once for all threads which register is copied to which. Here thread 0's
// elements settle it, and where that thread lacks one, the buffer is copied in its order.
template <class S, class Source>
STEP void take(const Block& block) {
    using E = typename S::Layout;
    constexpr int size = kRegistersOf<typename Source::Held>, copies = count_windows<S>() * kRegistersOf<E>;
#pragma unroll 1
    for (int copy = threadIdx.x; copy < copies; copy += blockDim.x) {
        const int window = copy / kRegistersOf<E>, reg = copy % kRegistersOf<E>;
        const Index wanted = origin_of<S>(window) + element_of<E>(0, reg);
        int found = 0;
        while (found < size && !is_meant<S, Source>(wanted, element_of<typename Source::Held>(0, found))) ++found;
        if (found == size) found = copy % size;
#pragma unroll 1
        for (int thread = 0; thread < kThreadsOf<E>; ++thread)
            block.to[cell_of<S>(window, thread, reg)] = block.from[cell_of<Source>(0, thread, found)];
    }
}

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

// Each register of the instruction's C stands for one (m, n). It is the sum, over the lanes that
// hold row m of A and row n of B, of their nth values' products. No index of the tile plays a part.
template <class S, class StageA, class StageB>
STEP void multiply(const Block& block) {
    using C = typename S::Layout;
    using WarpC = typename S::WarpC;
    using A = Operand<StageA, C>;
    using B = Operand<StageB, C>;
    constexpr int lanes = kThreadsOf<WarpC>, rows = values_along<WarpC>(0), columns = values_along<WarpC>(1);
    constexpr int down = values_along<C>(0) / rows, across = values_along<C>(1) / columns;
    constexpr int values = A::kValues > B::kValues ? A::kValues : B::kValues;
    if (threadIdx.x >= kThreadsOf<C>) return;
    const int lane = threadIdx.x % lanes, lane0 = threadIdx.x - lane;
#pragma unroll 1
    for (int made = 0; made < rows * columns; ++made) {
        const int row = made / columns, column = made % columns;
        const Index mn = element_of<WarpC>(lane, register_with<WarpC>(row, column));
        int of_a[lanes], of_b[lanes];
        const int groups = lanes_with_row<typename S::WarpA>(mn.at[0], of_a);
        if (lanes_with_row<typename S::WarpB>(mn.at[1], of_b) != groups) continue;
#pragma unroll 1
        for (int fragment = 0; fragment < down * across; ++fragment) {
            const int m = fragment / across, n = fragment % across;
            const Index start = element_of<C>(lane0, register_with<C>(m * rows, n * columns));
            Cell sum = 0;
#pragma unroll 1
            for (int term = 0; term < groups * values; ++term)
                sum += A::value(block, lane0 + of_a[term / values], m, start.at[0], term % values) *
                       B::value(block, lane0 + of_b[term / values], n, start.at[1], term % values);
            block.to[cell_of<S>(0, threadIdx.x, register_with<C>(m * rows + row, n * columns + column))] = sum;
        }
    }
}
