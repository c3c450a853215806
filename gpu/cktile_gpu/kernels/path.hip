// ---- What the stages of a data path do. S is a stage, as stages.hip describes it.
//
// Registers are modelled as cells in global memory, so that the host can inspect them all. A stage
// fills its cells in `to`, and the next one reads `from`. If these are two arrays, every link
// starts from known values. If they are the same, the values pass along the whole path.

#if ON_NVIDIA
#define STEP __device__ __noinline__  // NVRTC takes ten times as long over one large function
#else
#define STEP DEVICE
#endif

using Cell = unsigned long long;

// The `count` bytes from byte `first`. Outside them nothing is written, and 0 is read. Values go by
// the bit that they start at. Bits are set atomically, as several threads may write a pack at once.
struct Memory {
    unsigned char* data;
    Offset first, count;

    DEVICE bool has(Offset bit, int bits) const { return bit >= 8 * first && bit + bits <= 8 * (first + count); }

    DEVICE Cell read(Offset bit, int bits) const {
        Cell value = 0;
        const int step = bits % 8 ? 1 : 8;
        for (int i = 0; i < bits && has(bit, bits); i += step) {
            const Offset at = bit + i - 8 * first;
            value |= Cell(data[at / 8] >> at % 8 & ((1 << step) - 1)) << i;
        }
        return value;
    }

    DEVICE void write(Offset bit, int bits, Cell value) const {
        for (int i = 0; i < bits && has(bit, bits); i += bits % 8 ? 1 : 8) {
            const Offset at = bit + i - 8 * first;
            if (bits % 8 == 0) data[at / 8] = value >> i;
            else if (value >> i & 1) atomicOr(reinterpret_cast<unsigned*>(data) + at / 32, 1u << at % 32);
            else atomicAnd(reinterpret_cast<unsigned*>(data) + at / 32, ~(1u << at % 32));
        }
    }
};

struct Block {
    const Cell* from;
    Cell* to;
    Offset* places;  // for each cell, the bit of LDS that it went to or came from
    Memory lds;
    int* is_real;  // for each stage, whether the card's own instruction for it ran
    unsigned char* staging;  // 16 bytes of global memory for each thread
};

// Where the value at an offset starts, when packs are PackBytes apart.
template <class S, int PackBytes>
CONSTEXPR Offset bit_of(Offset offset) {
    const int place = int(offset % S::kPackedSize);
    return offset / S::kPackedSize * PackBytes * 8 + (S::kIsHighFirst ? S::kPackedSize - 1 - place : place) * S::kBits;
}

// CK rounds a vector's offset down to a whole pack.
template <class S>
CONSTEXPR Offset in_vector(Offset start, int nth) { return start - start % S::kPackedSize + nth; }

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
            .template for_each_turn<0>([&](Turn turn) {
                turn.place.offset = in_vector<S>(turn.place.offset - turn.piece, turn.piece);
                visit(window, turn);
            });
}

// ---- Global memory.

template <class S>
STEP void global_load(const Block& block, const Memory& tensor) {
    for_each_element<S, typename S::Tensor>(S::origin(), [&](int window, const Turn& turn) {
        block.to[cell_of<S>(window, threadIdx.x, turn.first_register)] =
            turn.place.valid ? tensor.read(bit_of<S, S::kBytes>(turn.place.offset), S::kBits) : 0;
    });
}

template <class S>
STEP void global_store(const Block& block, const Memory& tensor) {
    for_each_element<S, typename S::Tensor>(S::origin(), [&](int window, const Turn& turn) {
        const Cell value = block.from[cell_of<S>(window, threadIdx.x, turn.first_register)];
        if (turn.place.valid) tensor.write(bit_of<S, S::kBytes>(turn.place.offset), S::kBits, value);
    });
}

// ---- LDS. All buffers lie in one allocation, each at its base.

template <class S> CONSTEXPR Offset lds_bit(Offset offset) { return 8 * S::kBase + bit_of<S, S::kLdsBytes>(offset); }

template <class S>
DEVICE void put(const Block& block, Offset cell, Place place) {
    if (!place.valid) return;
    block.places[cell] = lds_bit<S>(place.offset);
    block.lds.write(block.places[cell], S::kBits, block.from[cell]);
}

template <class S>
DEVICE void fetch(const Block& block, Offset cell, Place place) {
    if (place.valid) block.places[cell] = lds_bit<S>(place.offset);
    block.to[cell] = place.valid ? block.lds.read(block.places[cell], S::kBits) : 0;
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
    constexpr int bytes = W::kVector * S::kBits / 8, spacing = bytes == 12 ? 16 * S::kPackedSize / S::kLdsBytes : W::kVector;
    const int wave = threadIdx.x / kWaveSize, lane = threadIdx.x % kWaveSize;
    for_each_element<S, typename S::Tensor>(S::origin(), [&](int window, const Turn& turn) {
        Offset run;
        if constexpr (S::kIsRaw) {
            run = run_start<Buffer>(turn.access, wave);
        } else {
            const int first = turn.first_register - turn.piece * W::kRegisterStep;
            run = Buffer::place(element_of<typename S::Layout>(wave * kWaveSize, first).at).offset;
        }
        run = in_vector<S>(run, 0);
        const Offset cell = cell_of<S>(window, threadIdx.x, turn.first_register), mine = run + lane * spacing;
        if constexpr (S::kMayBeReal && kHasDirectLoad<bytes>) {
            // The instruction takes its values from global memory, so they are gathered there first.
            const Memory staging = {block.staging + 16 * threadIdx.x, 0, 16};
            staging.write(bit_of<S, S::kBytes>(turn.piece), S::kBits, block.from[cell]);
            if (turn.piece < W::kVector - 1) return;
            load_directly<bytes>(staging.data, block.lds.data + lds_bit<S>(run) / 8);
            for (int nth = 0; nth < W::kVector; ++nth) {
                const Offset at = lds_bit<S>(mine + nth);
                const bool is_there = block.lds.read(at, S::kBits) == staging.read(bit_of<S, S::kBytes>(nth), S::kBits);
                if (is_there) block.places[cell - (turn.piece - nth) * W::kRegisterStep] = at;
            }
            block.is_real[S::kNumber] = 1;
        } else {
            put<S>(block, cell, {mine + turn.piece, true});
        }
    });
}

// Which of 16 lanes asks for the run that has this row and column of their block.
template <class S>
CONSTEXPR int asker_of(int row, int column) {
    if (!S::kIsForGfx1250) return (row * 16 + column) / S::kRun;
    return S::kBits == 16 ? column / 8 * 8 + row : row / 4 * 8 + column / 8 * 4 + row % 4;
}

// Every lane asks for a run of elements in a row. What 16 lanes ask for makes rows of 16 elements,
// and lane i gets column i.
template <class S>
STEP void transposing_read(const Block& block) {
    using E = typename S::Layout;
    constexpr int run = S::kRun, windows = count_windows<S>();
    if (threadIdx.x >= kThreadsOf<E>) return;
    const int column = threadIdx.x % 16;
#pragma unroll 1
    for (int window = 0; window < windows; ++window)
#pragma unroll 1
        for (int reg = 0; reg < kRegistersOf<E>; ++reg) {
            const int row = reg % run;
            const auto asked_by = [&](int thread) { return S::Buffer::place((origin_of<S>(window) + element_of<E>(thread, reg - row)).at); };
            const Place asked = asked_by(threadIdx.x - column + asker_of<S>(row, column));
            const Offset cell = cell_of<S>(window, threadIdx.x, reg);
            fetch<S>(block, cell, {in_vector<S>(asked.offset, column % run), asked.valid});
            if constexpr (S::kMayBeReal && kOnGfx950) {
                const Cell dealt = read_transposed<S::kBits>(block.lds.data + lds_bit<S>(asked_by(threadIdx.x).offset) / 8);
                block.to[cell] = dealt >> row * S::kBits & ((1 << S::kBits) - 1);
                block.is_real[S::kNumber] = 1;
            }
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

// A compiler picks one register-to-register mapping for all threads. Here thread 0's elements
// decide it, and where that thread lacks an element, the registers are copied in order.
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
