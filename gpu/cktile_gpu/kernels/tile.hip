// One layout as real kernels. It includes no header, so hiprtc, NVRTC and a host compiler all take
// it as it is. Only the encoding and the tensor are filled in: coordinates, the vector and the
// access order are worked out here, independently of the engine that they are checked against.
{% macro table(type, name, values) -%}
CONSTEXPR {{ type }} {{ name }}(int i) { constexpr {{ type }} t[] = { {{- (values or [0]) | join(", ") -}} }; return t[i]; }
{%- endmacro %}

#define CONSTEXPR __host__ __device__ constexpr
#if defined(__CUDACC_RTC__) || defined(__NVCC__)
#define ON_NVIDIA 1
#else
#define ON_NVIDIA 0
#endif

using Offset = long long;
template <int Bytes> struct Bits;
template <> struct Bits<1> { using type = unsigned char; };
template <> struct Bits<2> { using type = unsigned short; };
template <> struct Bits<4> { using type = unsigned int; };
template <> struct Bits<8> { using type = unsigned long long; };
#if ON_NVIDIA
template <> struct Bits<16> { using type = uint4; };
#else
template <> struct Bits<16> { typedef unsigned int type __attribute__((vector_size(16))); };
#endif

// Elements are only moved, so their bits stand in for {{ dtype }}.
constexpr int kElementBytes = {{ element_bytes }};
using Element = Bits<kElementBytes>::type;

constexpr int kWaveSize = {{ wave_size }};
constexpr bool kSnake = {{ snake | tojson }};

// ---- The encoding. Nested lists are flattened, and the *_begin tables say where each starts.

constexpr int kNumX = {{ lengths | length }};
constexpr int kNumP = {{ p_begin | length - 1 }};
constexpr int kNumY = {{ y_major | length }};
{{ table("int", "rh_begin", rh_begin) }}
{{ table("int", "rh_length", rh_length) }}
{{ table("int", "p_begin", p_begin) }}
{{ table("int", "p_major", p_major) }}
{{ table("int", "p_minor", p_minor) }}
{{ table("int", "y_major", y_major) }}
{{ table("int", "y_minor", y_minor) }}

// ---- The tensor view and the window's origin.

constexpr int kContiguousX = {{ contiguous_dim }};
constexpr Offset kPromisedLength = {{ vector_length }};
constexpr Offset kPromisedStride = {{ vector_stride }};
{{ table("Offset", "tensor_length", lengths) }}
{{ table("Offset", "tensor_stride", strides) }}
{{ table("Offset", "window_origin", origin) }}

// ---- What follows from them.

constexpr int kNumRH = rh_begin(kNumX + 1);

CONSTEXPR int dim_of_part(int part) { return rh_begin(p_major(part)) + p_minor(part); }
CONSTEXPR int dim_of_y(int y) { return rh_begin(y_major(y)) + y_minor(y); }

CONSTEXPR Offset gcd(Offset a, Offset b) {
    while (b != 0) {
        const Offset rest = a % b;
        a = b;
        b = rest;
    }
    return a < 0 ? -a : a;
}

CONSTEXPR int p_length(int p) {
    int length = 1;
    for (int part = p_begin(p); part < p_begin(p + 1); ++part) length *= rh_length(dim_of_part(part));
    return length;
}

CONSTEXPR int tile_length(int x) {
    int length = 1;
    for (int dim = rh_begin(x + 1); dim < rh_begin(x + 2); ++dim) length *= rh_length(dim);
    return length;
}

CONSTEXPR int count_threads() {
    int threads = 1;
    for (int p = 0; p < kNumP; ++p) threads *= p_length(p);
    return threads;
}

// How many registers one step of Y y skips; the step of Y -1 is the whole buffer.
CONSTEXPR int register_step(int y) {
    int step = 1;
    for (int later = y + 1; later < kNumY; ++later) step *= rh_length(dim_of_y(later));
    return step;
}

// Only the last H of the contiguous dim inherits the view's promise.
CONSTEXPR int safe_vector_length(int y) {
    const bool inherits = y_major(y) == kContiguousX + 1 && dim_of_y(y) == rh_begin(kContiguousX + 2) - 1;
    if (!inherits || kPromisedStride != 1 || kPromisedLength < 1) return 1;
    return int(gcd(kPromisedLength, rh_length(dim_of_y(y))));
}

CONSTEXPR int find_vector_y() {
    int best = 0;
    for (int y = 1; y < kNumY; ++y)
        if (safe_vector_length(y) > safe_vector_length(best)) best = y;
    return best;
}

CONSTEXPR Offset origin_offset() {
    Offset offset = 0;
    for (int x = 0; x < kNumX; ++x) offset += window_origin(x) * tensor_stride(x);
    return offset;
}

constexpr int kThreads = count_threads();
constexpr int kRegisters = register_step(-1);
constexpr int kVectorY = find_vector_y();
constexpr int kVector = kNumY > 0 ? safe_vector_length(kVectorY) : 1;
constexpr int kVectorRegisterStep = register_step(kVectorY);
constexpr int kAccesses = kRegisters / kVector;
constexpr Offset kOriginOffset = origin_offset();

// A vector moves in the widest pieces, of up to 16 bytes, that are aligned wherever it may start.
CONSTEXPR int find_piece_length() {
    Offset length = gcd(gcd(kVector, 16 / kElementBytes), kOriginOffset);
    for (int x = 0; x < kNumX; ++x)
        if (x != kContiguousX) length = gcd(length, tensor_stride(x));
    return int(length);
}

constexpr int kPieceLength = find_piece_length();
constexpr int kPieceBytes = kPieceLength * kElementBytes;
constexpr int kPieces = kVector / kPieceLength;
using Piece = Bits<kPieceBytes>::type;

struct Unpacked { Element at[kPieceLength]; };

template <class To, class From>
__device__ __forceinline__ To same_bits(const From& from) {
    union { From from; To to; } bits = {from};
    return bits.to;
}

__device__ __forceinline__ void store_piece(Element* to, Piece piece) {
#if ON_NVIDIA
    __stwb(reinterpret_cast<Piece*>(to), piece);  // NVRTC breaks up some plain vector stores
#else
    *reinterpret_cast<Piece*>(to) = piece;
#endif
}

// ---- From P and Y indices to memory.

struct Ys { int at[kNumY + 1]; };

// The offset of an element from the window's origin. As in CK, the digits are filled in for the Ys
// and then for the Ps from last to first, and a P's leading digit takes whatever is left over.
CONSTEXPR Offset locate(int wave, int lane, const Ys& ys) {
    int digits[kNumRH + 1] = {};
#pragma unroll
    for (int y = 0; y < kNumY; ++y) digits[dim_of_y(y)] = ys.at[y];
#pragma unroll
    for (int p = kNumP - 1; p >= 0; --p) {
        int rest = p == kNumP - 1 ? lane : p == 0 ? wave : wave % p_length(p);
        if (p > 0 && p < kNumP - 1) wave /= p_length(p);
        int step = p_length(p);
#pragma unroll
        for (int part = p_begin(p); part < p_begin(p + 1); ++part) {
            step /= rh_length(dim_of_part(part));
            digits[dim_of_part(part)] = unsigned(rest) / step;
            rest = unsigned(rest) % step;
        }
    }
    Offset offset = 0;
#pragma unroll
    for (int x = 0; x < kNumX; ++x) {
        int coordinate = 0;
#pragma unroll
        for (int dim = rh_begin(x + 1); dim < rh_begin(x + 2); ++dim)
            coordinate = coordinate * rh_length(dim) + digits[dim];
        offset += coordinate * tensor_stride(x);
    }
    return offset;
}

__device__ __forceinline__ Offset thread_start() {
    const int wave = threadIdx.x / kWaveSize;
    const int lane = threadIdx.x % kWaveSize;
    return kOriginOffset + locate(wave, lane, Ys{});
}

// An odometer over the Ys. In a snake a wheel turns round at its end instead of jumping back.
struct Walk {
    Ys ys = {};
    bool backwards[kNumY + 1] = {};

    CONSTEXPR int first_register() const {
        int d = 0;
#pragma unroll
        for (int y = 0; y < kNumY; ++y) d = d * rh_length(dim_of_y(y)) + ys.at[y];
        return d;
    }

    // Moves on to the next access, and returns how far that is in memory.
    CONSTEXPR Offset step() {
        const Offset before = locate(0, 0, ys);
        bool carry = true;
#pragma unroll
        for (int y = kNumY - 1; y >= 0; --y) {
            if (!carry) continue;
            const int stride = y == kVectorY ? kVector : 1;
            const int next = ys.at[y] + (backwards[y] ? -stride : stride);
            carry = next < 0 || next >= rh_length(dim_of_y(y));
            if (!carry) ys.at[y] = next;
            else if (kSnake) backwards[y] = !backwards[y];
            else ys.at[y] = 0;
        }
        return locate(0, 0, ys) - before;
    }
};

// CK unrolls the walk while compiling. Past this size the registers spill anyway, so it runs as a loop.
constexpr bool kUnrolled = kRegisters <= 512;

struct Route {
    int first_register[kUnrolled ? kAccesses : 1];
    Offset step[kUnrolled ? kAccesses : 1];
};

CONSTEXPR Route plan_route() {
    Route route = {};
    Walk walk;
    for (int access = 0; kUnrolled && access < kAccesses; ++access) {
        route.first_register[access] = walk.first_register();
        route.step[access] = walk.step();
    }
    return route;
}

constexpr Route kRoute = plan_route();

template <class Move>
__device__ __forceinline__ void move_vector(int access, int d, Offset offset, Move& move) {
#pragma unroll
    for (int piece = 0; piece < kPieces; ++piece) {
        move(access, piece, d + piece * kPieceLength * kVectorRegisterStep, offset + piece * kPieceLength);
#ifdef __AMDGCN__
        asm volatile("" ::: "memory");  // or the compiler would fuse neighbours into a wider access
#endif
    }
}

template <int First, int Count, class Move>
__device__ __forceinline__ void follow_route(Offset& offset, Move& move) {
    if constexpr (Count == 1) {
        constexpr int d = kRoute.first_register[First];
        constexpr Offset step = kRoute.step[First];
        move_vector(First, d, offset, move);
        offset += step;
    } else {
        follow_route<First, Count / 2>(offset, move);
        follow_route<First + Count / 2, Count - Count / 2>(offset, move);
    }
}

// Calls move(access, piece, first register, offset) for all that this thread moves, in order.
template <class Move>
__device__ __forceinline__ void for_each_piece(Offset offset, Move move) {
    if constexpr (kUnrolled) {
        follow_route<0, kAccesses>(offset, move);
    } else {
        Walk walk;
#pragma unroll 1
        for (int access = 0; access < kAccesses; ++access) {
            move_vector(access, walk.first_register(), offset, move);
            offset += walk.step();
        }
    }
}

{% if placement -%}
// ---- Placement. `tensor` holds the `count` elements from offset `first`. As with AMD's buffer
// instructions, a load outside them gives 0 and a store outside them is dropped.

__device__ __forceinline__ bool is_inside(Offset offset, Offset first, Offset count) {
    return offset >= first && offset + kPieceLength <= first + count;
}

extern "C" __global__ void __launch_bounds__(kThreads)
load_tile(const Element* tensor, Element* dump, int* turns, Offset first, Offset count) {
    Element registers[kRegisters];
    for_each_piece(thread_start(), [&](int access, int, int d, Offset offset) {
        Piece piece = {};
        if (is_inside(offset, first, count))
            piece = *reinterpret_cast<const Piece*>(tensor + (offset - first));
        const Unpacked elements = same_bits<Unpacked>(piece);
#pragma unroll
        for (int i = 0; i < kPieceLength; ++i) {
            registers[d + i * kVectorRegisterStep] = elements.at[i];
            turns[threadIdx.x * kRegisters + d + i * kVectorRegisterStep] = access;
        }
    });
    for (int d = 0; d < kRegisters; ++d) dump[threadIdx.x * kRegisters + d] = registers[d];
}

extern "C" __global__ void __launch_bounds__(kThreads)
store_tile(Element* tensor, const Element* contents, Offset first, Offset count) {
    Element registers[kRegisters];
    for (int d = 0; d < kRegisters; ++d) registers[d] = contents[threadIdx.x * kRegisters + d];
    for_each_piece(thread_start(), [&](int, int, int d, Offset offset) {
        Unpacked elements;
#pragma unroll
        for (int i = 0; i < kPieceLength; ++i) elements.at[i] = registers[d + i * kVectorRegisterStep];
        if (is_inside(offset, first, count))
            store_piece(tensor + (offset - first), same_bits<Piece>(elements));
    });
}
{% endif %}
{% if bandwidth -%}
// ---- Bandwidth. One block copies one tile, and the blocks cover a batch of tensors in memory order.

__device__ __forceinline__ Offset tile_start(Offset batch_stride) {
    unsigned rest = blockIdx.x;
    Offset offset = 0;
#pragma unroll
    for (int turn = kNumX; turn >= 0; --turn) {
        if (turn == kContiguousX) continue;
        const int x = turn == kNumX ? kContiguousX : turn;
        const Offset fitting = (tensor_length(x) - window_origin(x)) / tile_length(x);
        const unsigned tiles = fitting > 0 ? unsigned(fitting) : 1;
        offset += Offset(rest % tiles) * tile_length(x) * tensor_stride(x);
        rest /= tiles;
    }
    return offset + rest * batch_stride;
}

extern "C" __global__ void __launch_bounds__(kThreads)
copy_tiles(const Element* __restrict__ source, Element* __restrict__ target, Offset batch_stride) {
    const Offset start = tile_start(batch_stride) + thread_start();
    Piece held[kAccesses][kPieces];
    for_each_piece(start, [&](int access, int piece, int, Offset offset) {
        held[access][piece] = *reinterpret_cast<const Piece*>(source + offset);
    });
    for_each_piece(start, [&](int access, int piece, int, Offset offset) {
        store_piece(target + offset, held[access][piece]);
    });
}

// Random bits for the source and their complement for the target, so nothing matches by chance.
extern "C" __global__ void
fill_random(unsigned long long* source, unsigned long long* target, Offset words, Offset seed) {
    const Offset step = Offset(gridDim.x) * blockDim.x;
    for (Offset i = Offset(blockIdx.x) * blockDim.x + threadIdx.x; i < words; i += step) {
        unsigned long long bits = (unsigned long long)(i + seed) * 0x9e3779b97f4a7c15ull;
        for (int round = 0; round < 2; ++round) bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93ull;
        source[i] = bits ^ bits >> 32;
        target[i] = ~source[i];
    }
}

// Each thread counts the elements that were copied, and those that are neither copied nor untouched.
extern "C" __global__ void
count_copied(const Element* source, const Element* target, Offset* counts, Offset elements) {
    const Offset thread = Offset(blockIdx.x) * blockDim.x + threadIdx.x;
    Offset copied = 0, damaged = 0;
    for (Offset i = thread; i < elements; i += Offset(gridDim.x) * blockDim.x) {
        copied += target[i] == source[i];
        damaged += target[i] != source[i] && target[i] != Element(~source[i]);
    }
    counts[2 * thread] = copied;
    counts[2 * thread + 1] = damaged;
}
{% endif -%}
