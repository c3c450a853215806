// ---- From a thread and its Y indices to a coordinate in the tile. E is an encoding.

template <class E> CONSTEXPR int dim_of_part(int part) { return E::rh_begin(E::p_major(part)) + E::p_minor(part); }
template <class E> CONSTEXPR int dim_of_y(int y) { return E::rh_begin(E::y_major(y)) + E::y_minor(y); }
template <class E> CONSTEXPR int y_length(int y) { return E::rh_length(dim_of_y<E>(y)); }

template <class E>
CONSTEXPR int p_length(int p) {
    int length = 1;
    for (int part = E::p_begin(p); part < E::p_begin(p + 1); ++part) length *= E::rh_length(dim_of_part<E>(part));
    return length;
}

template <class E>
CONSTEXPR Index tile_lengths() {
    Index lengths = {};
    for (int x = 0; x < kNumX; ++x) {
        lengths.at[x] = 1;
        for (int dim = E::rh_begin(x + 1); dim < E::rh_begin(x + 2); ++dim) lengths.at[x] *= E::rh_length(dim);
    }
    return lengths;
}

template <class E>
CONSTEXPR int count_threads() {
    int threads = 1;
    for (int p = 0; p < E::kNumP; ++p) threads *= p_length<E>(p);
    return threads;
}

// How many registers one step of Y y skips; the step of Y -1 is the whole buffer.
template <class E>
CONSTEXPR int register_step(int y) {
    int step = 1;
    for (int later = y + 1; later < E::kNumY; ++later) step *= y_length<E>(later);
    return step;
}

template <class E> struct Ys { int at[E::kNumY + 1]; };

// As in CK, the digits are filled in for the Ys and then for the Ps from last to first, and a P's
// leading digit takes whatever is left over.
template <class E>
CONSTEXPR Index locate(unsigned thread, const Ys<E>& ys) {
    unsigned wave = thread / kWaveSize;
    const unsigned lane = thread % kWaveSize;
    int digits[E::rh_begin(kNumX + 1) + 1] = {};
#pragma unroll
    for (int y = 0; y < E::kNumY; ++y) digits[dim_of_y<E>(y)] = ys.at[y];
#pragma unroll
    for (int p = E::kNumP - 1; p >= 0; --p) {
        unsigned rest = p == E::kNumP - 1 ? lane : p == 0 ? wave : wave % p_length<E>(p);
        if (p > 0 && p < E::kNumP - 1) wave /= p_length<E>(p);
        unsigned step = p_length<E>(p);
#pragma unroll
        for (int part = E::p_begin(p); part < E::p_begin(p + 1); ++part) {
            step /= E::rh_length(dim_of_part<E>(part));
            digits[dim_of_part<E>(part)] = rest / step;
            rest %= step;
        }
    }
    Index index = {};
#pragma unroll
    for (int x = 0; x < kNumX; ++x) {
        int coordinate = 0;
#pragma unroll
        for (int dim = E::rh_begin(x + 1); dim < E::rh_begin(x + 2); ++dim)
            coordinate = coordinate * E::rh_length(dim) + digits[dim];
        index.at[x] = coordinate;
    }
    return index;
}
