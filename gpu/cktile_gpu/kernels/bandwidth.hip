// ---- Bandwidth. The blocks cover a batch of tensors with tiles, in memory order.

// A block of a small tile would measure how fast blocks start. So it holds kGroups copies of the
// layout's threads, and each of them moves kRounds tiles.
constexpr int kGroups = {{ packing.groups }}, kRounds = {{ packing.rounds }};
constexpr int kBlockThreads = kGroups * kThreads;
constexpr int kMostUnrolledInTiming = 512;  // past this the registers spill anyway
constexpr int kChecksums = {{ checksums }};
constexpr int kContiguousX = {{ contiguous_dim }};

using Piece = GlobalWindow::Piece;
constexpr int kPieceLength = GlobalWindow::kPieceLength;
constexpr int kWordBytes = sizeof(Piece) < 4 ? sizeof(Piece) : 4, kWords = sizeof(Piece) / kWordBytes;
using Word = Bits<kWordBytes>::type;
struct Words { Word at[kWords]; };

// What belongs at an offset: bits that neither repeat nor compress.
DEVICE Words pattern(Offset offset, unsigned seed) {
    Words words;
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
        const unsigned bits = (unsigned(offset) * kWords + i + seed) * 0x9e3779b1u;
        words.at[i] = Word(bits ^ bits >> 15);
    }
    return words;
}

DEVICE unsigned sum_of(const Words& words) {
    unsigned sum = 0;
#pragma unroll
    for (int i = 0; i < kWords; ++i) sum += words.at[i];
    return sum;
}

DEVICE Offset tile_start(unsigned tile, Offset batch_stride) {
    constexpr Index lengths = { { {{- lengths | join(", ") -}} } }, origin = window_origin(), size = tile_lengths<Layout>();
    Index corner = {};
#pragma unroll
    for (int turn = 0; turn < kNumX; ++turn) {
        const int x = turn == 0 ? kContiguousX : kNumX - turn - (kNumX - turn <= kContiguousX);
        const Offset fitting = (lengths.at[x] - origin.at[x]) / size.at[x];
        const unsigned tiles = fitting > 0 ? unsigned(fitting) : 1;
        corner.at[x] = Offset(tile % tiles) * size.at[x];
        tile /= tiles;
    }
    return Tensor::place(corner.at).offset / kPack + tile * batch_stride;
}

// Calls visit(round, turn, offset) for every piece of this thread's tiles.
template <class Visit>
DEVICE void for_each_piece(Offset batch_stride, Visit visit) {
    const unsigned group = kGroups > 1 ? threadIdx.x / kThreads : 0;
    const GlobalWindow window(window_origin(), threadIdx.x - group * kThreads);
#pragma unroll
    for (int round = 0; round < kRounds; ++round) {
        const Offset start = tile_start((blockIdx.x * kRounds + round) * kGroups + group, batch_stride);
        window.for_each_turn<kMostUnrolledInTiming>([&](const Turn& turn) { visit(round, turn, start + turn.place.offset); });
    }
}

extern "C" __global__ void __launch_bounds__(kBlockThreads)
copy_tiles(const Element* __restrict__ source, Element* __restrict__ target, Offset batch_stride) {
    Piece held[kRounds][GlobalWindow::kAccesses][GlobalWindow::kPieces];
    for_each_piece(batch_stride, [&](int round, const Turn& turn, Offset offset) {
        held[round][turn.access][turn.piece] = *reinterpret_cast<const Piece*>(source + offset);
    });
    for_each_piece(batch_stride, [&](int round, const Turn& turn, Offset offset) {
        store_global(target + offset, held[round][turn.access][turn.piece]);
    });
}

// Every bit that is read decides whether the sum is kept, so no load can be dropped or narrowed. A
// mask of 0 keeps every sum, for the check; a full one keeps next to none, for the timing.
extern "C" __global__ void __launch_bounds__(kBlockThreads)
read_tiles(const Element* __restrict__ source, unsigned* checksums, Offset batch_stride, Offset mask) {
    unsigned sum = 0;
    for_each_piece(batch_stride, [&](int, const Turn&, Offset offset) {
        const Piece piece = *reinterpret_cast<const Piece*>(source + offset);
        sum += sum_of(same_bits<Words>(piece));
    });
    if ((sum & unsigned(mask)) == unsigned(mask)) atomicAdd(checksums + (blockIdx.x * kBlockThreads + threadIdx.x) % kChecksums, sum);
}

extern "C" __global__ void __launch_bounds__(kBlockThreads)
write_tiles(Element* __restrict__ target, Offset batch_stride, Offset seed) {
    for_each_piece(batch_stride, [&](int, const Turn&, Offset offset) {
        store_global(target + offset, same_bits<Piece>(pattern(offset, unsigned(seed))));
    });
}

template <class Visit>
DEVICE void for_each_in_grid(Offset elements, Visit visit) {
    const Offset thread = Offset(blockIdx.x) * blockDim.x + threadIdx.x;
#pragma unroll 1
    for (Offset offset = thread * kPieceLength; offset < elements; offset += Offset(gridDim.x) * blockDim.x * kPieceLength) visit(offset);
}

// The pattern, or with `flip` all ones its complement, so that nothing matches by chance.
extern "C" __global__ void fill_pattern(Element* memory, Offset elements, Offset seed, Offset flip) {
    for_each_in_grid(elements, [&](Offset offset) {
        Words words = pattern(offset, unsigned(seed));
        for (int i = 0; i < kWords; ++i) words.at[i] ^= Word(flip);
        store_global(memory + offset, same_bits<Piece>(words));
    });
}

// Totals the elements that hold the pattern, those that hold neither it nor its complement, and the
// checksum of the first.
extern "C" __global__ void tally_pattern(const Element* memory, Offset elements, Offset seed, unsigned long long* totals) {
    unsigned long long written = 0, damaged = 0, sum = 0;
    for_each_in_grid(elements, [&](Offset offset) {
        const Piece piece = *reinterpret_cast<const Piece*>(memory + offset);
        const Words found = same_bits<Words>(piece), due = pattern(offset, unsigned(seed));
        bool is_written = true, is_untouched = true;
        for (int i = 0; i < kWords; ++i) {
            is_written = is_written && found.at[i] == due.at[i];
            is_untouched = is_untouched && found.at[i] == Word(~due.at[i]);
        }
        if (is_written) written += kPieceLength, sum += sum_of(found);
        else if (!is_untouched) damaged += kPieceLength;
    });
    atomicAdd(totals, written);
    atomicAdd(totals + 1, damaged);
    atomicAdd(totals + 2, sum);
}
