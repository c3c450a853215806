// ---- A thread's accesses through a descriptor D, in the order of CK's tile_window.

// Only the last H of an X inherits the descriptor's promise.
template <class E, class D>
CONSTEXPR int safe_vector_length(int y) {
    if (y >= E::kNumY) return 1;
    const int x = E::y_major(y) - 1;
    if (x < 0 || dim_of_y<E>(y) != E::rh_begin(x + 2) - 1) return 1;
    if (D::promised_stride(x) != 1 || D::promised_length(x) < 1) return 1;
    return int(common_factor(D::promised_length(x), y_length<E>(y)));
}

template <class E, class D>
CONSTEXPR int find_vector_y() {
    int best = 0;
    for (int y = 1; y < E::kNumY; ++y)
        if (safe_vector_length<E, D>(y) > safe_vector_length<E, D>(best)) best = y;
    return best;
}

// One access: the register that it starts at, and how far it lies from the thread's first, in the
// tile and, if the descriptor is affine, in memory.
struct Stop { int first_register; Index step; Offset distance; };

// An odometer over the Ys. In a snake a wheel turns round at its end instead of jumping back.
template <class E, class D>
struct Walk {
    static constexpr int kVectorY = find_vector_y<E, D>();
    static constexpr int kVector = safe_vector_length<E, D>(kVectorY);
    static constexpr int kAccesses = register_step<E>(-1) / kVector;
    static constexpr bool kSnake = E::kSnake && !D::kLinear;

    Ys<E> ys = {};
    bool backwards[E::kNumY + 1] = {};

    CONSTEXPR Stop stop() const {
        int d = 0;
#pragma unroll
        for (int y = 0; y < E::kNumY; ++y) d = d * y_length<E>(y) + ys.at[y];
        const Index step = locate<E>(0, ys);
        return {d, step, D::place(step.at).offset - D::place(Index{}.at).offset};
    }

    CONSTEXPR void advance() {
        bool carry = true;
#pragma unroll
        for (int y = E::kNumY - 1; y >= 0; --y) {
            if (!carry) continue;
            const int stride = y == kVectorY ? kVector : 1;
            const int next = ys.at[y] + (backwards[y] ? -stride : stride);
            carry = next < 0 || next >= y_length<E>(y);
            if (!carry) ys.at[y] = next;
            else if (kSnake) backwards[y] = !backwards[y];
            else ys.at[y] = 0;
        }
    }
};

template <class W> struct Route { Stop stops[W::kAccesses]; };

template <class W>
CONSTEXPR Route<W> plan_route() {
    Route<W> route = {};
    W walk;
    for (int access = 0; access < W::kAccesses; ++access, walk.advance()) route.stops[access] = walk.stop();
    return route;
}

// What one instruction moves. Its elements belong in every kRegisterStep-th register.
struct Turn { int access, piece, first_register; Place place; };

// Every vector starts at a multiple of Alignment, and moves in aligned pieces of up to 16 bytes. Through
// a buffer it moves as in CK: whole if it is misaligned, and merged where the compiler can do that.
// From here on, registers and offsets count Elements.
template <class E, class D, int Alignment, bool IsBuffer = false>
struct Window {
    using Walker = Walk<E, D>;
    static constexpr int kThreads = count_threads<E>();
    static constexpr int kRegisters = register_step<E>(-1) / kPack;
    static constexpr int kVector = Walker::kVector / kPack, kAccesses = Walker::kAccesses;
    static constexpr int kRegisterStep = register_step<E>(Walker::kVectorY);
    static constexpr int kWholeLength = int(common_factor(kVector, 16 / kElementBytes));
    static constexpr int kAlignedLength = int(common_factor(kWholeLength, Alignment));
    static constexpr int kPieceLength = IsBuffer ? kWholeLength : kAlignedLength;
    static constexpr int kPieceBytes = kPieceLength * kElementBytes, kPieces = kVector / kPieceLength;
    using Piece = typename Bits<kPieceBytes>::type;
    struct Unpacked { Element at[kPieceLength]; };

    Index start;  // of the thread's first access
    Offset start_offset;

    DEVICE Window(const Index& origin, unsigned thread)
        : start(origin + locate<E>(thread, Ys<E>{})), start_offset(D::place(start.at).offset) {}

    DEVICE void move(const Index& step) {
        start = start + step;
        start_offset = D::place(start.at).offset;
    }

    // As in CK, a vector's first element decides for all of it whether it is valid.
    DEVICE Place place(const Stop& stop) const {
        Place place = {start_offset + stop.distance, true};
        if constexpr (D::kMasks || !D::kAffine) place = D::place((start + stop.step).at);
        if constexpr (D::kLinear) place.offset = linear_offset(stop.step);
        return {place.offset / kPackedSize * (kPackedSize / kPack), place.valid};
    }

    // Calls visit(turn) for all that this thread moves, in order. CK unrolls the walk while
    // compiling; past MostUnrolled instructions it runs as a loop here.
    template <int MostUnrolled, class Visit>
    DEVICE void for_each_turn(Visit visit) const {
        if constexpr (kAccesses * kPieces <= MostUnrolled) {
            // Not static: on the host, every layout that is loaded would share the first one's.
            constexpr Route<Walker> route = plan_route<Walker>();
#pragma unroll
            for (int access = 0; access < kAccesses; ++access) visit_pieces(access, route.stops[access], visit);
        } else {
            Walker walk;
#pragma unroll 1
            for (int access = 0; access < kAccesses; ++access, walk.advance()) visit_pieces(access, walk.stop(), visit);
        }
    }

private:
    // tile_window_linear adds a constant for the steps along linear dims. Unless all dims are
    // linear, it takes that constant from the tile's lengths and not from the descriptor.
    DEVICE Offset linear_offset(const Index& step) const {
        constexpr Index tile = tile_lengths<E>();
        Index along = {}, across = {};
        Offset packed = 0;
        bool all_linear = true;
#pragma unroll
        for (int x = 0; x < kNumX; ++x) {
            (D::is_linear(x) ? along : across).at[x] = step.at[x];
            packed = packed * tile.at[x] + along.at[x];
            all_linear = all_linear && D::is_linear(x);
        }
        return D::place((start + across).at).offset + (all_linear ? D::place(along.at).offset : packed);
    }

    template <class Visit>
    DEVICE void visit_pieces(int access, const Stop& stop, Visit& visit) const {
        const Place first = place(stop);
#pragma unroll
        for (int piece = 0; piece < kPieces; ++piece) {
            const int element = piece * kPieceLength;
            visit(Turn{access, piece, stop.first_register / kPack + element * kRegisterStep, {first.offset + element, first.valid}});
#ifdef __AMDGCN__
            if constexpr (!IsBuffer) asm volatile("" ::: "memory");  // or the compiler would fuse neighbours into a wider access
#endif
        }
    }
};

// Where a raw direct-to-LDS load puts a wave. CK takes only two strides from issues × waves × lanes.
template <class Issues>
DEVICE Offset run_start(int issue, int wave) {
    const Offset zero[] = {0, 0, 0}, next_issue[] = {1, 0, 0}, next_wave[] = {0, 1, 0};
    const Offset base = Issues::place(zero).offset;
    return base + issue * (Issues::place(next_issue).offset - base) + wave * (Issues::place(next_wave).offset - base);
}
