// Stands in for AMD's buffer instructions, so that the kernels' code for them runs on the CPU.

#include <cstring>

#define BUFFER_FORMAT 0

// Null if the access would leave the buffer, in which case a load gives 0 and a store is dropped.
template <class Resource>
char* in_buffer(const Resource& buffer, unsigned byte, unsigned bytes) {
    char* start = reinterpret_cast<char*>(buffer[0] | (unsigned long long)(buffer[1] & 0xffff) << 32);
    return (unsigned long long)byte + bytes <= buffer[2] ? start + byte : nullptr;
}

template <class Piece, class Resource>
void buffer_load(Piece& to, const Resource& from, int byte) {
    to = Piece{};
    if (const char* at = in_buffer(from, byte, sizeof to)) memcpy(&to, at, sizeof to);
}

template <class Piece, class Resource>
void buffer_store(Piece from, const Resource& to, int byte, int more) {
    if (char* at = in_buffer(to, byte, sizeof from)) memcpy(at + more, &from, sizeof from);
}

#define ADDS_int32 1
#define ADDS_fp32 1
using Word_int32 = int;
using Word_fp32 = float;

template <class Word, class Resource>
void buffer_add(Word word, const Resource& to, int byte, int more, int) {
    if (char* at = in_buffer(to, byte, sizeof word)) *reinterpret_cast<Word*>(at + more) += word;
}
