// ---- Bandwidth. The blocks cover a batch of tensors with tiles, in memory order.

// A block of a small tile would measure how fast blocks start. So it holds kGroups copies of the
// layout's threads, and each of them moves kRounds tiles at once. The block does that kSteps times,
// walking along the contiguous dim, so that it does not share cache lines with its neighbours.
constexpr int kGroups = {{ packing.groups }}, kRounds = {{ packing.rounds }}, kSteps = {{ packing.steps }};
constexpr int kBlockThreads = kGroups * kThreads;
constexpr int kMostUnrolledInTiming = 512;  // past this the registers spill anyway
constexpr int kChecksums = {{ checksums }};
constexpr int kContiguousX = {{ contiguous_dim }};
constexpr bool kHasMasks = kUsesBuffers && {{ is_padded | tojson }};

// The test data is made in aligned grains. A piece has several only if it is misaligned.
using Piece = GlobalWindow::Piece;
constexpr int kGrainLength = GlobalWindow::kAlignedLength, kGrains = GlobalWindow::kPieceLength / kGrainLength;
using Grain = Bits<kGrainLength * kElementBytes>::type;
constexpr int kWordBytes = sizeof(Grain) < 4 ? sizeof(Grain) : 4, kWords = sizeof(Grain) / kWordBytes;
using Word = Bits<kWordBytes>::type;
struct Words { Word at[kWords]; };
struct Grains { Words at[kGrains]; };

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

// Where a tile's tensor starts, and where the tile starts in that.
struct TileStart { Offset tensor, tile; };

DEVICE TileStart tile_start(unsigned tile, Offset batch_stride) {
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
    return {tile * batch_stride, Tensor::place(corner.at).offset / kPack};
}

// Calls visit(round, turn, base, place) for every piece of this thread's tiles in one step. The place
// counts from the base, which is the same in the whole block, as a buffer's address must be.
template <class Visit>
DEVICE void for_each_piece(int step, Offset batch_stride, Visit visit) {
    const unsigned group = kGroups > 1 ? threadIdx.x / kThreads : 0;
    const GlobalWindow window(window_origin(), threadIdx.x - group * kThreads);
#pragma unroll
    for (int round = 0; round < kRounds; ++round) {
        const unsigned first = ((blockIdx.x * kSteps + step) * kRounds + round) * kGroups;
        const Offset base = kUsesBuffers ? tile_start(first, batch_stride).tensor : 0;
        const TileStart start = tile_start(first + group, batch_stride);
        const Offset own = window.start_offset / kPack, own_start = start.tensor - base + start.tile + own;
        int in_buffer = int(own_start);
#ifdef __AMDGCN__  // as in CK, the thread's first offset is known only at run time
        asm("" : "+v"(in_buffer));
#endif
        window.for_each_turn<kMostUnrolledInTiming>([&](const Turn& turn) {
            const Offset offset = kUsesBuffers ? in_buffer + int(turn.place.offset - own) : own_start + (turn.place.offset - own);
            // No tile here is masked. But CK's compiler cannot know that of a padded view, and nor may ours.
            visit(round, turn, base, Place{offset, !kHasMasks || in_buffer != turn.access - int(batch_stride)});
        });
    }
}

extern "C" __global__ void __launch_bounds__(kBlockThreads)
copy_tiles(const Element* __restrict__ source, Element* __restrict__ target, Offset batch_stride) {
#pragma unroll 1
    for (int step = 0; step < kSteps; ++step) {
        Piece held[kRounds][GlobalWindow::kAccesses][GlobalWindow::kPieces];
        for_each_piece(step, batch_stride, [&](int round, const Turn& turn, Offset base, Place place) {
            held[round][turn.access][turn.piece] = GlobalView(source + base).read<Piece>(place);
        });
        for_each_piece(step, batch_stride, [&](int round, const Turn& turn, Offset base, Place place) {
            GlobalView(target + base).write(place, held[round][turn.access][turn.piece]);
        });
    }
}

// Every bit that is read decides whether the sum is kept, so no load can be dropped or narrowed. A
// mask of 0 keeps every sum, for the check; a full one keeps next to none, for the timing.
extern "C" __global__ void __launch_bounds__(kBlockThreads)
read_tiles(const Element* __restrict__ source, unsigned* checksums, Offset batch_stride, Offset mask) {
    unsigned sum = 0;
#pragma unroll 1
    for (int step = 0; step < kSteps; ++step)
        for_each_piece(step, batch_stride, [&](int, const Turn&, Offset base, Place place) {
            const Grains grains = same_bits<Grains>(GlobalView(source + base).read<Piece>(place));
#pragma unroll
            for (int i = 0; i < kGrains; ++i) sum += sum_of(grains.at[i]);
        });
    if ((sum & unsigned(mask)) == unsigned(mask)) atomicAdd(checksums + (blockIdx.x * kBlockThreads + threadIdx.x) % kChecksums, sum);
}

extern "C" __global__ void __launch_bounds__(kBlockThreads)
write_tiles(Element* __restrict__ target, Offset batch_stride, Offset seed) {
#pragma unroll 1
    for (int step = 0; step < kSteps; ++step)
        for_each_piece(step, batch_stride, [&](int, const Turn&, Offset base, Place place) {
            Grains grains;
#pragma unroll
            for (int i = 0; i < kGrains; ++i) grains.at[i] = pattern(base + place.offset + i * kGrainLength, unsigned(seed));
            GlobalView(target + base).write(place, same_bits<Piece>(grains));
        });
}

// The baseline besides the driver's copy: neighbouring threads move neighbouring 16 bytes.
extern "C" __global__ void __launch_bounds__({{ plain_threads }})
copy_plainly(const Bits<16>::type* __restrict__ source, Bits<16>::type* __restrict__ target) {
    const Offset own = Offset(blockIdx.x) * {{ plain_threads }} + threadIdx.x;
    store_global(reinterpret_cast<Element*>(target + own), source[own]);
}

template <class Visit>
DEVICE void for_each_in_grid(Offset elements, Visit visit) {
    const Offset thread = Offset(blockIdx.x) * blockDim.x + threadIdx.x;
#pragma unroll 1
    for (Offset offset = thread * kGrainLength; offset < elements; offset += Offset(gridDim.x) * blockDim.x * kGrainLength) visit(offset);
}

// The pattern, or with `flip` all ones its complement, so that nothing matches by chance.
extern "C" __global__ void fill_pattern(Element* memory, Offset elements, Offset seed, Offset flip) {
    for_each_in_grid(elements, [&](Offset offset) {
        Words words = pattern(offset, unsigned(seed));
        for (int i = 0; i < kWords; ++i) words.at[i] ^= Word(flip);
        store_global(memory + offset, same_bits<Grain>(words));
    });
}

// Totals the elements that hold the pattern, those that hold neither it nor its complement, and the
// checksum of the first.
extern "C" __global__ void tally_pattern(const Element* memory, Offset elements, Offset seed, unsigned long long* totals) {
    unsigned long long written = 0, damaged = 0, sum = 0;
    for_each_in_grid(elements, [&](Offset offset) {
        const Grain grain = *reinterpret_cast<const Grain*>(memory + offset);
        const Words found = same_bits<Words>(grain), due = pattern(offset, unsigned(seed));
        bool is_written = true, is_untouched = true;
        for (int i = 0; i < kWords; ++i) {
            is_written = is_written && found.at[i] == due.at[i];
            is_untouched = is_untouched && found.at[i] == Word(~due.at[i]);
        }
        if (is_written) written += kGrainLength, sum += sum_of(found);
        else if (!is_untouched) damaged += kGrainLength;
    });
    atomicAdd(totals, written);
    atomicAdd(totals + 1, damaged);
    atomicAdd(totals + 2, sum);
}
