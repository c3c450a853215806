// ---- Global memory. An AMD card is given the buffer instructions that CK would give it.

#if defined(__GFX8__) || defined(__GFX9__)
#define BUFFER_FORMAT 0x00020000
#elif defined(__GFX10__)
#define BUFFER_FORMAT 0x31014000
#elif defined(__GFX11__) || defined(__gfx1200__) || defined(__gfx1201__)
#define BUFFER_FORMAT 0x31004000
#endif

#ifdef BUFFER_FORMAT
constexpr bool kUsesBuffers = true;
typedef unsigned Resource __attribute__((vector_size(16)));  // an address, a size and a format

#ifdef __AMDGCN__
// LLVM's own names for the instructions, since older compilers have no builtins for them.
#define VECTOR_OF(Scalar, n) Scalar __attribute__((ext_vector_type(n)))
#define BUFFER_MOVES(bytes, Type, suffix) \
    typedef Type Moved##bytes; \
    __device__ Moved##bytes load_##bytes(Resource, int, int, int) __asm("llvm.amdgcn.raw.buffer.load." suffix); \
    __device__ void store_##bytes(Moved##bytes, Resource, int, int, int) __asm("llvm.amdgcn.raw.buffer.store." suffix); \
    DEVICE void buffer_load(Bits<bytes>::type& to, Resource from, int byte) { to = same_bits<Bits<bytes>::type>(load_##bytes(from, byte, 0, 0)); } \
    DEVICE void buffer_store(Bits<bytes>::type from, Resource to, int byte, int more) { store_##bytes(same_bits<Moved##bytes>(from), to, byte, more, 0); }
#define BUFFER_ADD(Name, Type, name) \
    typedef Type Name; \
    __device__ Name buffer_add(Name, Resource, int, int, int) __asm("llvm.amdgcn.raw.buffer.atomic." name);
BUFFER_MOVES(1, char, "i8")
BUFFER_MOVES(2, short, "i16")
BUFFER_MOVES(4, int, "i32")
BUFFER_MOVES(8, VECTOR_OF(int, 2), "v2i32")
BUFFER_MOVES(12, VECTOR_OF(int, 3), "v3i32")
BUFFER_MOVES(16, VECTOR_OF(int, 4), "v4i32")
BUFFER_ADD(Word_int32, int, "add.i32")
#if defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__) || defined(__GFX12__)
#define ADDS_fp32 1
#define ADDS_fp16 1
BUFFER_ADD(Word_fp32, float, "fadd.f32")
BUFFER_ADD(Word_fp16, VECTOR_OF(_Float16, 2), "fadd.v2f16")
#endif
#ifdef __gfx950__
#define ADDS_bf16 1
BUFFER_ADD(Word_bf16, VECTOR_OF(__bf16, 2), "fadd.v2bf16")
#endif
#define ADDS_int32 1
#endif

// The hardware drops what lies beyond a buffer. As in CK, a masked write is sent there, and a
// masked read is made and then replaced by 0.
struct GlobalView {
    static constexpr unsigned kBeyond = 1u << 31;
    Resource resource;

    DEVICE GlobalView(const Element* data, Offset count = kBeyond / kElementBytes) {
        const auto address = reinterpret_cast<unsigned long long>(data);
        resource = Resource{unsigned(address), unsigned(address >> 32), unsigned(count * kElementBytes), BUFFER_FORMAT};
    }

    static DEVICE int byte_of(Place place) { return unsigned(place.offset) * kElementBytes + (place.valid ? 0 : kBeyond); }

    template <class Piece>
    DEVICE Piece read(Place place) const {
        Piece piece;
        buffer_load(piece, resource, byte_of({place.offset, true}));
        return place.valid ? piece : Piece{};
    }

    template <class Piece>
    DEVICE void write(Place place, Piece piece) const {
        constexpr int bytes = sizeof(Piece) < {{ widest_store }} ? sizeof(Piece) : {{ widest_store }};  // as CK splits {{ dtype }}
        struct Parts { typename Bits<bytes>::type at[sizeof(Piece) / bytes]; };
        const Parts parts = same_bits<Parts>(piece);
#pragma unroll
        for (int i = 0; i < sizeof(Piece) / bytes; ++i) buffer_store(parts.at[i], resource, byte_of(place), i * bytes);
    }
};
#else
constexpr bool kUsesBuffers = false;

struct GlobalView {
    Element* data;

    DEVICE GlobalView(const Element* data, Offset = 0) : data(const_cast<Element*>(data)) {}

    template <class Piece>
    DEVICE Piece read(Place place) const {
        Piece piece = {};
        if (place.valid) piece = *reinterpret_cast<const Piece*>(data + place.offset);
        return piece;
    }

    template <class Piece>
    DEVICE void write(Place place, Piece piece) const {
        if (place.valid) store_global(data + place.offset, piece);
    }
};
#endif
