#include <type_traits>
#include <utility>

#include "ck_tile/core.hpp"

namespace cktile_viz {

// Numbers that are worked out while compiling, and read back from the assembly.
template <int Capacity>
struct Record {
    long long size = 0;
    long long numbers[Capacity] = {};

    constexpr void add(long long number) { numbers[size++] = number; }
};

}  // namespace cktile_viz
